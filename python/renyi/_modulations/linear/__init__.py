"""PSK, QAM and APSK with a root-raised-cosine pulse."""

from ..family import Family
from .rates import guesses
from .receiver import LinearReceiver

LINEAR = Family(guesses, LinearReceiver)
