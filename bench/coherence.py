"""Speed beside SciPy, false alarms and detection of the coherence estimators, as Markdown."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

import renyi
from timing import cpu_seconds, row, table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import coherence_scenes as scenes

rng = np.random.default_rng()
Call = Callable[[], object]


def impulsive(shape: tuple[int, int, int], msc: float = 0.1) -> np.ndarray:
    return scenes.received(scenes.correlated(rng, shape, msc) + scenes.impulses(rng, shape))


def one_by_one(function: Callable, x: np.ndarray) -> None:
    for window in x:
        function(*window)


def through_block(x: np.ndarray, samples: int) -> None:
    from gnuradio import blocks, gr
    from gnuradio import renyi as renyi_blocks

    top, detector = gr.top_block(), renyi_blocks.coherence_detector_c()
    for index, stream in enumerate(x):
        source = blocks.vector_source_c(stream, True)
        top.connect(source, blocks.head(gr.sizeof_gr_complex, samples), (detector, index))
    top.run()


def speed() -> None:
    """The rows that compare `renyi.coherence` with `scipy.signal.coherence` on the same samples."""
    warnings.filterwarnings("ignore", "Input data is complex")
    table("Two channels", "MS/s", "SciPy, MS/s", "Ratio")

    def compare(label: str, samples: int, ours: Call, theirs: Call, more: int = 1) -> None:
        own, peer = cpu_seconds(ours, theirs)
        own /= more
        row(label, f"{samples / own / 1e6:.1f}", f"{samples / peer / 1e6:.1f}", f"{peer / own:.2g}")

    def batched(label: str, x: np.ndarray, function: Callable = renyi.coherence) -> None:
        a, b = x[:, 0].copy(), x[:, 1].copy()
        peer = partial(signal.coherence, a, b, nperseg=min(256, a.shape[-1] // 2))
        compare(label, a.size, partial(function, a, b), peer)

    x = impulsive((500, 2, 1024))
    calls = [partial(one_by_one, f, x[:200]) for f in (renyi.coherence, signal.coherence)]
    compare("1024 samples, one window per call", 200 * 1024, *calls)
    batched("1024 samples, batched", x)
    batched("The same, 4 times oversampled", scenes.received(scenes.oversampled(rng, x.shape)))
    batched("The same, complex128", x.astype(complex))
    batched("The same, float32", x.real)
    batched("The same, `max_delay=32`", x, partial(renyi.coherence, max_delay=32))
    batched("64 samples, batched", impulsive((4000, 2, 64)))
    batched("1e6 samples", impulsive((1, 2, 10**6)))
    batched("`coherence_spectrum`, 1e5 samples", impulsive((1, 2, 10**5)), renyi.coherence_spectrum)
    long = 1, 2, 10**5
    band = scenes.oversampled(rng, scenes.one_channel(long)) + scenes.impulses(rng, long)
    strong = scenes.received(10 * band + scenes.gaussian(rng, long))
    batched("The same, with a shared band at +26 dB", strong, renyi.coherence_spectrum)
    peer = partial(signal.coherence, x[:, 0], x[:, 1])
    block = partial(through_block, np.hstack(x[:16]), 10 * 500 * 1024)
    compare("`coherence_detector_c`, with its sources", 500 * 1024, block, peer, more=10)


def false_alarms() -> None:
    table(
        "Noise; nominal 1%",
        "2 channels",
        "4 channels",
        "`max_delay=16`",
        "4 channels, `max_delay=16`",
        "2 groups of 2",
    )
    for name, noise in scenes.NOISES.items():
        rates = np.zeros(5)
        for _ in range(5):
            x = scenes.received(noise(rng, (1000, 4, 1024)))
            pairs, test = x.reshape(-1, 2, 1024), partial(renyi.coherence, pfa=0.01)
            results = (
                test(pairs),
                test(x),
                test(pairs, max_delay=16),
                test(x, max_delay=16),
                test(x, groups=[[0, 1], [2, 3]]),
            )
            rates += [result.detected.mean() / 5 for result in results]
        row(name, *(f"{rate:.2%}" for rate in rates))


def accuracy() -> None:
    table("Figure", "Gaussian noise", "With impulses")
    shape = 3000, 2, 1024

    def both(label: str, x: np.ndarray, figure: Callable[[np.ndarray], str]) -> None:
        row(label, *(figure(scenes.received(y)) for y in (x, x + scenes.impulses(rng, shape))))

    def detected(x: np.ndarray, pfa: float = 1e-3) -> str:
        return f"{renyi.coherence(x, pfa=pfa).detected.mean():.1%}"

    both(
        "MSC 0.015 detected, `pfa=0.01`",
        scenes.correlated(rng, shape, 0.015),
        partial(detected, pfa=0.01),
    )
    for length in 256, 128, 64:
        both(
            f"+20 dB burst of {length} samples detected",
            scenes.with_burst(rng, shape, length),
            detected,
        )
    for msc in 0.5, 0.95:
        both(
            f"Mean reading of MSC {msc}",
            scenes.correlated(rng, shape, msc),
            lambda x: f"{renyi.coherence(x).msc.mean():.4f}",
        )
    both(
        "Error of the mean variance",
        scenes.gaussian(rng, shape),
        lambda x: f"{10 * np.log10(renyi.variance(x[:, 0]).mean()):+.3f} dB",
    )


def near_outliers() -> None:
    levels, shape = (8, 12, 16, 20), (300, 1024)
    table("Outliers", *(f"+{level} dB" for level in levels))
    for share in 0.01, 0.05, 0.1, 0.25:
        noise, hit = scenes.gaussian(rng, shape), rng.random(shape) < share
        kinds = scenes.gaussian(rng, shape), rng.choice([-1, 1], shape)
        powers = [
            [renyi.variance(noise + hit * kind * 10 ** (level / 20)).mean() for kind in kinds]
            for level in levels
        ]
        row(f"{share:.0%}", *(f"{gaussian:.2f}, {fixed:.2f}" for gaussian, fixed in powers))


if __name__ == "__main__":
    speed()
    false_alarms()
    accuracy()
    near_outliers()
