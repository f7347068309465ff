"""From oversampled IQ or audio to Es/N0: one front end for the array call, block and command."""

from .._modulations.result import WaveformResult
from .call import waveform_snr

__all__ = ["WaveformResult", "waveform_snr"]
