"""Decibels."""

import math

DB = 10 / math.log(10)
"""Decibels per unit of a power's natural logarithm, and so per unit of a small relative error."""
