"""Speed beside SciPy, false alarms and detection of the coherence estimators, as Markdown.

It takes a seed, or draws one.
"""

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

SEED = int(sys.argv[1]) if sys.argv[1:] else int(np.random.default_rng().integers(10**9))
rng = np.random.default_rng(SEED)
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
    batched("The same, with a skew to take out", scenes.received(scenes.skewed(rng, x.shape, 0.4)))
    batched("The same, complex128", x.astype(complex))
    batched("The same, float32", x.real)
    batched("The same, `max_delay=32`", x, partial(renyi.coherence, max_delay=32))
    offset = partial(renyi.coherence, max_frequency_offset=0.002)
    batched("The same, `max_frequency_offset=0.002`", x, offset)
    batched("64 samples, batched", impulsive((4000, 2, 64)))
    batched("1e6 samples", impulsive((1, 2, 10**6)))
    batched("`coherence_spectrum`, 1e5 samples", impulsive((1, 2, 10**5)), renyi.coherence_spectrum)
    long = 1, 2, 10**5
    clean = scenes.received(scenes.correlated(rng, long, 0.1))
    batched("The same, without impulses", clean, renyi.coherence_spectrum)
    band = scenes.oversampled(rng, scenes.one_channel(long)) + scenes.impulses(rng, long)
    strong = scenes.received(10 * band + scenes.gaussian(rng, long))
    batched("The same, with a shared band at +26 dB", strong, renyi.coherence_spectrum)
    peer = partial(signal.coherence, x[:, 0], x[:, 1])
    block = partial(through_block, np.hstack(x[:16]), 10 * 500 * 1024)
    compare("`coherence_detector_c`, with its sources", 500 * 1024, block, peer, more=10)


def false_alarms() -> None:
    searched = "`max_delay=16`"
    headings = "1%", "0.1%", f"1%, {searched}", f"0.1%, {searched}", "1%, 4 channels"
    table("Alarms over `pfa`", *headings, f"1%, 4 channels, {searched}")
    for name, noise in scenes.SCENES.items():
        rates, short, rounds = np.zeros(6), 0.0, 4
        for _ in range(rounds):
            x = noise(rng, (1000, 6, 1024))
            pairs, reach = scenes.all_pairs(x), min(16, x.shape[2] // 4)
            plain, wide = renyi.coherence(pairs), renyi.coherence(pairs, max_delay=reach)
            fours = [renyi.coherence(x[:, :4], max_delay=d).pvalue for d in (0, reach)]
            rates[:4] += [np.mean(r.pvalue <= p) / p for r in (plain, wide) for p in (1e-2, 1e-3)]
            rates[4:] += np.mean(np.array(fours) <= 1e-2, axis=1) / 1e-2
            short += np.mean(plain.status == "too_short") / rounds
        note = f" ({short:.0%} `too_short`)" if short > 0.005 else ""
        row(name + note, *(f"{rate / rounds:.2f}" for rate in rates))


def bursts() -> None:
    levels = 0, 3, 6, 10, 20, 40, 60
    table("Bursts detected", *(f"+{level} dB" for level in levels))
    for length in 32, 64, 128, 256:
        seed, shape = rng.integers(2**32), (2000, 2, 1024)
        draws = (scenes.with_burst(np.random.default_rng(seed), shape, length, db) for db in levels)
        found = (renyi.coherence(scenes.received(x)).detected.mean() for x in draws)
        row(f"{length} samples", *(f"{share:.1%}" for share in found))


def alignment() -> None:
    table("Error over its bound; 95% intervals cover", "Delay", "Phase", "Frequency")
    for n, trials in (1024, 4000), (16384, 600):
        for name, hit in ("no impulses", 0), ("independent impulses", 2), ("the same impulses", 1):
            for reach, offset in (0, 0), (16, 0.002):
                truth = rng.uniform(-1, 1, (3, trials)) * [[reach or 0.5], [3], [offset]]
                x = scenes.skewed(rng, (trials, 2, n), *truth)
                x += scenes.impulses(rng, (trials, hit, n)) if hit else 0
                got = renyi.coherence(x, max_delay=reach, max_frequency_offset=offset)
                errors = (
                    np.array([got.fractional_delay, got.phase, got.frequency_offset])[..., 1]
                    - truth
                )
                errors[1] = np.angle(np.exp(1j * errors[1]))
                stds = np.array([got.delay_std, got.phase_std, got.frequency_std])[..., 1]
                ratios = np.sqrt(np.mean(errors**2, axis=1)) / scenes.bounds(n)
                covered = np.mean(abs(errors) <= 1.96 * stds, axis=1)
                cells = [f"{r:.2f}; {c:.1%}" for r, c in zip(ratios, covered, strict=True)]
                row(
                    f"{n}, {name}" + ", searched" * bool(reach),
                    *cells[:2],
                    cells[2] if offset else "",
                )


def accuracy() -> None:
    table("Figure", "Gaussian noise", "With impulses")
    shape = 3000, 2, 1024

    def both(label: str, x: np.ndarray, figure: Callable[[np.ndarray], str]) -> None:
        row(label, *(figure(scenes.received(y)) for y in (x, x + scenes.impulses(rng, x.shape))))

    def detected(x: np.ndarray, pfa: float = 1e-3) -> str:
        return f"{renyi.coherence(x, pfa=pfa).detected.mean():.1%}"

    both(
        "MSC 0.015 detected, `pfa=0.01`",
        scenes.correlated(rng, shape, 0.015),
        partial(detected, pfa=0.01),
    )
    narrow = scenes.skewed(rng, (500, 2, 16384), 0, width=0.005, centre=0.11, level_db=-20)
    both("0.5% of the band at -20 dB detected, in 16,384 samples", narrow, detected)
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
    print(f"Seed {SEED}")
    speed()
    false_alarms()
    accuracy()
    bursts()
    alignment()
    near_outliers()
