"""Estimators from the literature, for comparison with this package's own."""
