"""SNR, coherence and dependence with error bars, from Gaussian kernels over pairs of samples."""

__version__ = "0.1.0"
