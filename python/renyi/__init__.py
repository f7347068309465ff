"""SNR, coherence and dependence with error bars, from Gaussian kernels over pairs of samples."""

from ._coherence import *  # noqa: F403
from ._constellations import *  # noqa: F403
from ._data_aided import *  # noqa: F403
from ._information import *  # noqa: F403
from ._potential import *  # noqa: F403
from ._snr import *  # noqa: F403
from ._snr_result import *  # noqa: F403
from ._waveform import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Loads the testbed on first use, since it brings in SciPy."""
    if name == "testbed":
        from importlib import import_module

        return import_module(".testbed", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
