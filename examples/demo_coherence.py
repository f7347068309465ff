"""Two antennas under the same impulses, and a weak signal that comes and goes."""

import numpy as np
import pmt

from gnuradio import blocks, gr, renyi

WINDOW = 2048
WINDOWS = 60
SIGNAL_ON = slice(20 * WINDOW, 40 * WINDOW)


def antennas() -> np.ndarray:
    """Unit noise, a shared signal at -5 dB, impulses at +30 dB, DC, and gains 40 dB apart."""
    rng, n = np.random.default_rng(0), WINDOW * WINDOWS
    signal, impulses, *noise = (rng.normal(size=(4, n)) + 1j * rng.normal(size=(4, n))) / 2**0.5
    shared = impulses * 10 ** (30 / 20) * (rng.random(n) < 0.05)
    shared[SIGNAL_ON] += signal[SIGNAL_ON] * 10 ** (-5 / 20)
    return (shared + noise + 2) * [[1], [100j]]


def main() -> None:
    x = antennas()
    top, messages = gr.top_block(), blocks.message_debug()
    detector = renyi.coherence_detector_c(2, WINDOW, pfa=1e-4)
    for index, stream in enumerate(x):
        top.connect(blocks.vector_source_c(stream), (detector, index))
    top.msg_connect(detector, "detection", messages, "store")
    top.run()

    print("Two antennas, gains 40 dB apart; impulses at +30 dB hit 5% of the samples in both.")
    print(f"They share a signal at -5 dB from sample {SIGNAL_ON.start} to {SIGNAL_ON.stop}.")
    for index in range(messages.num_messages()):
        report = pmt.to_python(messages.get_message(index))
        print(f"  sample {report['offset']}: detection {'starts' if report['active'] else 'stops'}")

    quiet, busy = x[:, : SIGNAL_ON.start], x[:, SIGNAL_ON]
    print(f"\n{'':18}{'truth':>8}{'robust':>8}{'plain':>8}")
    for label, truth, measure in (
        ("MSC, no signal", 0, lambda m: renyi.coherence(quiet, method=m).msc),
        ("MSC, signal", (1 + 10**0.5) ** -2, lambda m: renyi.coherence(busy, method=m).msc),
        ("Noise power", 1, lambda m: renyi.variance(quiet[0], method=m)),
    ):
        print(f"{label:18}{truth:8.3f}{measure('weighted'):8.3f}{measure('sample'):8.3f}")


if __name__ == "__main__":
    main()
