"""Why a link is bad: a budget of its impairments, and the error rates that follow from it."""

from .call import diagnose
from .result import Diagnosis, Term

__all__ = ["Diagnosis", "Term", "diagnose"]
