"""Variance, covariance and coherence that ignore impulses and DC."""

from .covariance import covariance, covariance_determinant, variance
from .detector import CoherenceResult, coherence
from .spectrum import coherence_spectrum

__all__ = [
    "CoherenceResult",
    "coherence",
    "coherence_spectrum",
    "covariance",
    "covariance_determinant",
    "variance",
]
