"""Rényi-2 entropy, squared-loss mutual information and dependence."""

from .api import (
    IndependenceResult,
    LowerBoundWarning,
    entropy,
    independence_test,
    maximal_correlation,
    smi,
)

__all__ = [
    "IndependenceResult",
    "LowerBoundWarning",
    "entropy",
    "independence_test",
    "maximal_correlation",
    "smi",
]
