"""On-off keying, whether or not the carrier's phase carries on from pulse to pulse."""

from ..family import Family
from .receiver import OnOffReceiver, guesses

ON_OFF = Family(guesses, OnOffReceiver, ("ook",))
