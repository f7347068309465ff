"""Trace an intermodulation product to its transmitter, where coherence sees nothing.

Two transmitters mix in an overdriven amplifier, and the third-order product at 2 f1 - f2 lands in
a victim channel. Its phase is scrambled by the second transmitter, so it is uncorrelated with the
first. Its envelope still follows the first.
"""

import numpy as np
import pmt
from numpy.typing import NDArray
from scipy import signal

from gnuradio import blocks, gr, renyi

WINDOW, WINDOWS = 4096, 50
rng = np.random.default_rng(0)


def channel() -> NDArray:
    """A noise-like signal of unit power, such as OFDM, at two samples per hertz of bandwidth."""
    samples = signal.resample_poly([1, 1j] @ rng.normal(size=(2, WINDOW * WINDOWS // 2)), 2, 1)
    return samples / samples.std()


def detections(detector: gr.basic_block, *streams: NDArray) -> int:
    """How many windows a detector flags."""
    top, reports = gr.top_block(), blocks.message_debug()
    for port, stream in enumerate(streams):
        top.connect(blocks.vector_source_c(stream), (detector, port))
    top.msg_connect(detector, "report", reports, "store")
    top.run()
    messages = map(reports.get_message, range(reports.num_messages()))
    return sum(pmt.to_python(message)["detected"] for message in messages)


def main() -> None:
    suspect, other, bystander, noise = (channel() for _ in range(4))
    product = suspect**2 * other.conj()
    victim = noise + product / product.std()

    print(f"Windows flagged, of {WINDOWS}, with the product as strong as the noise")
    print(f"{'Victim against':<16}{'Coherence':>10}{'Dependence':>12}")
    for name, reference in (("suspect", suspect), ("bystander", bystander)):
        coherent = detections(renyi.coherence_detector_c(2, WINDOW), reference, victim)
        dependent = detections(renyi.dependence_detector(complex, WINDOW), reference, victim)
        print(f"{name:<16}{coherent:>10}{dependent:>12}")


if __name__ == "__main__":
    main()
