"""From a signal's band to its symbols, and so to its Es/N0."""
