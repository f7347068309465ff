"""The diagnosis against the truth: its budget, its equaliser, its predictions and its speed."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

import renyi
from renyi import testbed
from timing import block_seconds, call_seconds, interleaved, row, table

N = 4096
NAMES = ("qpsk", "8psk", "16qam", "16apsk", "32apsk", "64qam")
Stage = Callable[[NDArray, float, Generator], NDArray]


def db(power: float) -> float:
    return 10 * np.log10(power)


def impulses(x: NDArray, level_db: float, rng: Generator) -> NDArray:
    hits = (rng.random(len(x)) < 0.005) * (rng.normal(size=(len(x), 2)) @ [1, 1j])
    return x + hits * np.sqrt(10 ** (level_db / 10) / np.mean(abs(hits) ** 2))


def stock(make: Callable) -> Stage:
    """A block of gr-channels, made from the RMS error that it should cause."""

    def stage(x: NDArray, level_db: float, rng: Generator) -> NDArray:
        from gnuradio import blocks, channels, gr

        skip = int(rng.integers(200, 20_000))  # The blocks' own noise has a fixed seed.
        top, sink = gr.top_block(), blocks.vector_sink_c()
        block = make(channels, 10 ** (level_db / 20))
        top.connect(blocks.vector_source_c(np.pad(x, (skip, 16))), block, sink)
        top.run()
        y = np.array(sink.data())[skip : skip + len(x)]
        return y * np.vdot(x, x) / np.vdot(x, y)

    return stage


OURS: dict[str, Stage] = {
    "compression": lambda x, level, rng: testbed.Compression(level)(x, rng),
    "iq_imbalance": lambda x, level, rng: testbed.IQImbalance(level)(x, rng),
    "isi": lambda x, level, rng: testbed.Echo(level, int(rng.integers(1, 9)))(x, rng),
    "phase_noise": lambda x, level, rng: testbed.PhaseJitter(level)(x, rng),
    "tones": lambda x, level, rng: testbed.Tone(level)(x, rng),
    "interference": lambda x, level, rng: testbed.Interferer(level)(x, rng),
    "impulses": impulses,
}
STOCK: dict[str, Stage] = {
    "compression": stock(lambda channels, rms: channels.distortion_3_gen(-1.8 * rms)),
    "iq_imbalance": stock(lambda channels, rms: channels.iqbal_gen(0, np.degrees(2 * rms))),
    "isi": lambda x, level, rng: x + 1j * 10 ** (level / 20) * np.roll(x, 2),
    "phase_noise": stock(lambda channels, rms: channels.phase_noise_gen(4.4 * rms, 0.1)),
}
SLOW = STOCK | {
    "phase_noise": stock(lambda channels, rms: channels.phase_noise_gen(14.1 * rms, 0.01))
}
"""With the phase noise of the `impairments` block."""


def impairable(stages: dict[str, Stage], name: str) -> list[str]:
    return [term for term in stages if term != "compression" or name[-4:] not in ("qpsk", "8psk")]


def received(x: NDArray, snr_db: float, rng: Generator) -> NDArray:
    return (testbed.CarrierOffset("any", "any") | testbed.AWGN(snr_db))(x, rng)


def through_channel_model(x: NDArray, snr_db: float, rng: Generator) -> NDArray:
    offset = rng.uniform(-0.5, 0.5)
    return testbed.ChannelModel(noise_voltage=10 ** (-snr_db / 20), frequency_offset=offset)(x, rng)


def budget(stages: dict[str, Stage], channel: Stage, trials: int, rng: Generator) -> None:
    """Two impairments from 5 dB below the noise to 6 dB above, and 1 to 9 dB of margin."""
    held = defaultdict(list)
    for _ in range(trials):
        name = str(rng.choice(NAMES))
        terms = impairable(stages, name)
        chosen, above = np.sort(rng.choice(len(terms), 2, replace=False)), rng.uniform(-5, 6, 2)
        snr_db = testbed.working_snr_db(name) + rng.uniform(1, 9) + db(1 + sum(10 ** (above / 10)))
        x, truth = rng.choice(renyi.constellation(name), N), {"noise": -snr_db}
        for i, level in zip(chosen, above - snr_db, strict=True):
            before, x = x, stages[terms[i]](x, level, rng)
            truth[terms[i]] = db(np.var(x - before))
        found = renyi.diagnose(channel(x, snr_db, rng), name)
        shown = {n: term.level_db for n, term in found.terms.items() if term.detected}
        for term in list(truth)[1:]:
            held[f"`{term}` within 1 dB"].append(abs(shown.get(term, np.inf) - truth[term]) < 1)
            held["Any term within 1 dB"].append(held[f"`{term}` within 1 dB"][-1])
        held["Thermal SNR within 0.5 dB"].append(abs(found.thermal_snr_db - snr_db) < 0.5)
        total = db(sum(10 ** (level / 10) for level in shown.values()) or np.nan)
        held["Terms add up to the MER within 0.3 dB"].append(abs(total + found.mer_db) < 0.3)
        *_, second, first = sorted(truth, key=truth.__getitem__)
        if truth[first] > truth[second] + 3:
            held["`limiting` right, where it leads by 3 dB"].append(found.limiting == first)
    table("Budget", "Share of links")
    for label, values in sorted(held.items()):
        row(label, f"{np.mean(values):.1%}")


def clean(trials: int, rng: Generator) -> None:
    blamed = 0
    for name in rng.choice(NAMES, trials).tolist():
        snr_db = testbed.working_snr_db(name) + rng.uniform(0, 20)
        found = renyi.diagnose(testbed.symbols(name, snr_db, N, offset="any", seed=rng))
        blamed += found.slips > 0 or sum(term.detected for term in found.terms.values()) != 1
    print(f"\nClean links blamed for anything: {blamed} of {trials}")


def equaliser(rms: list[float], trials: int, rng: Generator) -> None:
    """Four Gaussian taps with these RMS sizes. If there are only three, a tap of 1 leads them."""
    table(
        f"Equaliser, {rms}",
        "Symbols",
        "Es/N0, dB",
        "Within 0.7 dB of 21 taps that know the channel",
    )
    for name, count, low in (
        ("qpsk", 1000, 12),
        ("16qam", 1000, 20),
        ("32apsk", N, 24),
        ("64qam", N, 26),
    ):
        held = []
        for snr_db in rng.uniform(low, low + 10, trials):
            taps = np.r_[1, rng.normal(size=(len(rms), 2)) @ [1, 1j] * np.array(rms) / 2**0.5][-4:]
            taps /= np.linalg.norm(taps)
            x = np.convolve(rng.choice(renyi.constellation(name), count + 3), taps, "valid")
            rows = np.array([np.pad(taps, (i, 20 - i)) for i in range(21)])
            errors = np.linalg.inv(np.eye(24) + rows.conj().T @ rows * 10 ** (snr_db / 10))
            best_db = db(1 / errors.diagonal().real.min() - 1)
            held.append(
                abs(renyi.diagnose(received(x, snr_db, rng), name).equalized_snr_db - best_db) < 0.7
            )
        row(name.upper(), count, f"{low} to {low + 10}", f"{np.mean(held):.0%}")


def counted(y: NDArray, sent: NDArray, points: NDArray, cell: float) -> tuple[float, float, float]:
    """The two error rates of square QAM, and the information from a histogram with such cells."""
    decided = KDTree(np.c_[points.real, points.imag]).query(np.c_[y.real, y.imag])[1]
    i, q = (np.unique(part.round(6), return_inverse=True)[1] for part in (points.real, points.imag))
    labels = ((i ^ i >> 1) << 4 | q ^ q >> 1).astype(np.uint8)
    bits = np.unpackbits(labels[sent] ^ labels[decided]).sum() / len(y) / np.log2(len(points))
    cells = np.floor(y.real / cell).astype(int) * 10**5 + np.floor(y.imag / cell).astype(int)

    def entropy(keys: NDArray) -> float:
        shares = np.unique(keys, return_counts=True)[1] / len(keys)
        return -shares @ np.log2(shares) + (len(shares) - 1) / (2 * len(keys) * np.log(2))

    information = entropy(cells) + entropy(sent) - entropy(cells * len(points) + sent)
    return float(np.mean(sent != decided)), bits, information


def predicted(term: str, trials: int, rng: Generator) -> Iterator[list[float]]:
    """From 4096 symbols, against the count over 500,000."""
    for name in rng.choice(
        ["16qam", "64qam"] + ["qpsk"] * (term != "compression"), trials
    ).tolist():
        points, above = renyi.constellation(name), rng.uniform(-2, 6)
        snr_db = testbed.working_snr_db(name) + rng.uniform(-1, 4.5) + db(1 + 10 ** (above / 10))
        sent = rng.integers(len(points), size=500_000)
        y = testbed.AWGN(snr_db)(OURS[term](points[sent], above - snr_db, rng), rng)
        y *= len(y) / np.vdot(points[sent], y)
        ser, ber, bits = counted(y, sent, points, 0.4 * 10 ** (-snr_db / 20))
        found = renyi.diagnose(testbed.CarrierOffset("any", "any")(y[:N], rng), name)
        if 1e-4 < ser < 0.1:
            yield [found.ser / ser, found.ber / ber, found.mutual_information - bits]


def predictions(trials: int, rng: Generator) -> None:
    table(
        "Predictions under",
        "Links",
        "Both error rates within a factor of 1.5",
        "Information within 0.05 bit",
    )
    for term in OURS:
        found = np.array(list(predicted(term, trials, rng)))
        rates = np.all(abs(np.log(found[:, :2])) < np.log(1.5), axis=1)
        row(
            f"`{term}`",
            len(found),
            f"{rates.mean():.0%}",
            f"{np.mean(abs(found[:, 2]) < 0.05):.0%}",
        )


def speed(rng: Generator) -> None:
    from gnuradio import digital
    from gnuradio import renyi as blocks

    count = 2**21
    x = testbed.Echo(-14, 2)(rng.choice(renyi.constellation("16qam"), count), rng)
    x = received(x, 22, rng).astype(np.complex64)

    def cma() -> float:
        algorithm = digital.adaptive_algorithm_cma(digital.constellation_16qam(), 1e-4, 1).base()
        return block_seconds(digital.linear_equalizer(21, 1, algorithm, True, [], ""), x, count)

    timers = {
        "GNU Radio's CMA equaliser, 21 taps": cma,
        "`diagnose`, 2^21 symbols": lambda: (
            call_seconds(lambda: renyi.diagnose(x, "16qam")) / count
        ),
        "The same with `auto`": lambda: call_seconds(lambda: renyi.diagnose(x)) / count,
        "`diagnose`, 4096 symbols": lambda: (
            call_seconds(lambda: renyi.diagnose(x[:N], "16qam")) / N
        ),
        "`link_analyzer_c`": lambda: block_seconds(blocks.link_analyzer_c("16qam"), x, count),
    }
    seconds = interleaved(*timers.values(), rounds=3)
    table("16QAM with an echo", "Million symbols per CPU second", "Against the CMA")
    for label, each in zip(timers, seconds, strict=True):
        row(label, 1e-6 / each, seconds[0] / each)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--only", choices=("budget", "stock", "equaliser", "predictions", "speed"))
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    if args.only in (None, "budget"):
        budget(OURS, received, args.trials, random)
        clean(args.trials, random)
    if args.only in (None, "stock"):
        budget(STOCK, through_channel_model, args.trials // 4, random)
        budget(SLOW, through_channel_model, args.trials // 4, random)
    if args.only in (None, "equaliser"):
        equaliser([0.45, 0.3, 0.2], args.trials // 10, random)
        equaliser([1, 1, 1, 1], args.trials // 10, random)
    if args.only in (None, "predictions"):
        predictions(args.trials // 50, random)
    if args.only in (None, "speed"):
        speed(random)
