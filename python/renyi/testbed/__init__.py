"""The channel testbed: every estimator against its rivals and its bound."""
