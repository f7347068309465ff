"""PSK, QAM and APSK with any pulse, and with any offset between I and Q."""

from ..family import Family
from .rates import guesses
from .receiver import LinearReceiver

LINEAR = Family(guesses, LinearReceiver)
