"""The base of every Python block, which gives it the lifetime of a C++ block.

GNU Radio's side of a Python block calls the Python object without owning it, so the object must
last for as long as a flowgraph holds the block.
"""

from typing import Any

from gnuradio import gr  # type: ignore[attr-defined]

from . import _flowgraphs
from ._blocks import _holders

_flowgraphs.end_safely()

_orphans: set["PythonBlock"] = set()
"""Blocks that only a flowgraph holds."""


class PythonBlock(gr.basic_block):
    """A `gr.basic_block` that may be dropped once it is connected, and need not be stopped."""

    def __init__(self, name: str, in_sig: Any, out_sig: Any) -> None:
        _orphans.difference_update([block for block in _orphans.copy() if not block._is_held()])
        super().__init__(name, in_sig, out_sig)

    def __del__(self) -> None:
        # Python lets a finaliser keep its object. The next new block frees those that are done.
        if self._is_held():
            _orphans.add(self)

    def _is_held(self) -> bool:
        gateway = vars(self).get("gateway")  # A block whose arguments were refused has none.
        return gateway is not None and _holders(gateway) > 1
