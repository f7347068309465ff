"""SNR, coherence and dependence with error bars, from Gaussian kernels over pairs of samples."""

from importlib import import_module as _import
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._api import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Loads the API and the testbed on first use, so that the command starts at once."""
    if name == "testbed":
        return _import(".testbed", __name__)
    if name == "__all__" or not name.startswith("_"):
        public = {k: v for k, v in vars(_import("._api", __name__)).items() if k[0] != "_"}
        globals().update(public, __all__=sorted(public))
    if name not in globals():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    __getattr__("__all__")
    return sorted({*globals(), "testbed"})
