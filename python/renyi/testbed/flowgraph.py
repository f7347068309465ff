"""Channels that GNU Radio runs. It is imported only when one of them is applied."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._checks import require_count, require_within
from .channels import Channel

__all__ = ["ChannelModel", "Flowgraph"]


@dataclass(frozen=True)
class Flowgraph(Channel):
    """Sends each row through new GNU Radio blocks, with one complex input and output.

    `make(seed)` returns a block, a hierarchical block or a list to connect in line. The row is
    extended periodically by `settle` samples before it and `settle + n` after, so that filters are
    full and a resampler has enough, and `n` outputs are kept after the first `settle`.
    """

    make: Callable[[int], Any]
    settle: int = 256

    def __post_init__(self) -> None:
        require_count("settle", self.settle, 0)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        from gnuradio import blocks, gr  # type: ignore[attr-defined]

        n, out = x.shape[-1], np.empty(x.shape, np.complex64)
        for row in np.ndindex(x.shape[:-1]):
            extended = np.pad(x[row].astype(complex), (self.settle, self.settle + n), "wrap")
            made = self.make(int(rng.integers(1, 2**31)))  # to some blocks, 0 means the clock
            line = made if isinstance(made, list | tuple) else [made]
            head, sink = blocks.head(gr.sizeof_gr_complex, self.settle + n), blocks.vector_sink_c()
            graph = gr.top_block()
            graph.connect(blocks.vector_source_c(extended.tolist()), *line, head, sink)
            graph.run()
            received = sink.data()[self.settle :]
            if len(received) < n:
                raise ValueError(
                    f"the flowgraph gave {len(received)} samples for a window of {n}: it must give "
                    "about one output per input"
                )
            out[row] = received
        return out


@dataclass(frozen=True)
class ChannelModel(Channel):
    """GNU Radio's `channels.channel_model`, with its parameters.

    `noise_voltage` is the noise's RMS, `frequency_offset` is in cycles per sample, `epsilon` is the
    ratio of the two sample clocks, and `taps` are the multipath.
    """

    noise_voltage: float = 0.0
    frequency_offset: float = 0.0
    epsilon: float = 1.0
    taps: tuple[complex, ...] = (1,)

    def __post_init__(self) -> None:
        require_within("noise_voltage", self.noise_voltage, 0)
        require_within("frequency_offset", self.frequency_offset)
        require_within("epsilon", self.epsilon, 0.5, 1.5)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        from gnuradio.channels import channel_model

        settings = self.noise_voltage, self.frequency_offset, self.epsilon, list(self.taps)
        return Flowgraph(lambda seed: channel_model(*settings, seed)).apply(x, rng)
