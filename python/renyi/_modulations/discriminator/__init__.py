"""The audio of an FM discriminator: FSK of two or four levels, and AFSK.

Its noise is loudest between bursts, so it has no bands that stand above a floor. Its bursts are
where an eye opens, and its reading is that eye's SNR.
"""

from .receiver import EyeReceiver

__all__ = ["EyeReceiver"]
