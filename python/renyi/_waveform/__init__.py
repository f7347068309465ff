"""From oversampled IQ or audio to Es/N0: one front end for the array call, block and command."""

from .call import waveform_snr
from .result import WaveformResult

__all__ = ["WaveformResult", "waveform_snr"]
