"""FSK of two or four levels, with any index and any Gaussian filter, from IQ or SSB audio."""

from ..family import Family
from .rates import guesses
from .receiver import LEVELS_OF, FrequencyReceiver

FREQUENCY = Family(guesses, FrequencyReceiver, tuple(LEVELS_OF))
"""A constant envelope, which tells MSK from OQPSK and pi/2-BPSK. So it is asked first."""
