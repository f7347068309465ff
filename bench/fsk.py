"""The error of FSK's Es/N0 beside its bound and beside codec2's, and that of an eye's SNR."""

import ctypes
import sys
from ctypes import c_float, c_int, c_void_p
from ctypes.util import find_library

import numpy as np

import renyi
from renyi.testbed import discriminator_audio, eye_bound, fsk_bound, fsk_waveform

SYMBOLS = 9000
BAUD, RATIO = 1200, 16
SNRS_DB = (5, 7, 10, 20, 28)
KINDS = {
    "GMSK, BT 0.3": (0.5, 0.3, 2),
    "GFSK, index 0.32": (0.32, 0.5, 2),
    "FSK, index 1": (1, None, 2),
    "FSK, index 2": (2, None, 2),
    "FSK, index 4": (4, None, 2),
    "4FSK, index 1": (1, None, 4),
}


class Modem(ctypes.Structure):
    """codec2's `struct FSK`, as far as its estimate."""

    _fields_ = (
        ("sizes", c_int * 12),
        ("smoothing", c_float),
        ("search", c_int * 3),
        ("tables", c_void_p * 2),
        ("oscillators", c_float * 8),
        ("buffers", c_void_p * 2),
        ("timing", c_float * 3),
        ("estimate_db", c_float),
    )


def codec2_snr(library: ctypes.CDLL, x: np.ndarray, index: float, levels: int) -> float:
    """The median of its `EbNodB`, which is per symbol, once its tones have settled."""
    library.fsk_create.restype = ctypes.POINTER(Modem)
    modem = library.fsk_create(BAUD * RATIO, BAUD, levels, BAUD, round(index * BAUD))
    bits, start, estimates = (ctypes.c_uint8 * 256)(), 0, []
    while start + (count := library.fsk_nin(modem)) <= len(x):
        library.fsk_demod(modem, bits, c_void_p(x[start:].ctypes.data))
        estimates.append(modem.contents.estimate_db)
        start += count
    library.fsk_destroy(modem)
    return float(np.median(estimates[10:]))


def rms(errors: list[float]) -> float:
    return float(np.sqrt(np.nanmean(np.square(errors))))


def heading(title: str, snrs_db: tuple[int, ...]) -> None:
    print(f"\n| {title} |", " | ".join(f"{snr} dB" for snr in snrs_db), "|")
    print("|---" * (1 + len(snrs_db)) + "|")


def fsk_table(rng: np.random.Generator, trials: int) -> None:
    name = find_library("codec2")
    if name is None:
        sys.exit("bench/fsk.py needs libcodec2")
    library, results = ctypes.CDLL(name), []
    heading("RMS error in dB, ours / codec2's", SNRS_DB)
    for kind, (index, bt, levels) in KINDS.items():
        cells = []
        for snr_db in SNRS_DB:
            ours, theirs = [], []
            for _ in range(trials):
                shape = {"bt": bt, "levels": levels, "offset": rng.uniform(3.5, 4.5), "seed": rng}
                x = fsk_waveform(index, snr_db, SYMBOLS, RATIO, **shape)
                result = renyi.waveform_snr(x, "auto", BAUD * RATIO, symbol_rate=BAUD)
                read = result.constellation == ("fsk" if levels == 2 else "4fsk") and result.ok
                ours.append(result.snr_db - snr_db if read else np.nan)
                theirs.append(codec2_snr(library, x, index, levels) - snr_db)
                results.append((abs(ours[-1]), result.std_db))
            cells.append(f"{rms(ours):.2f} / {rms(theirs):.2f}")
        print(f"| {kind} |", " | ".join(cells), "|", flush=True)
    bounds = fsk_bound(SNRS_DB, SYMBOLS, RATIO)
    print("| Bound, with the phase known |", " | ".join(f"{b:.2f}" for b in bounds), "|")
    errors, stds = np.transpose(results)
    read = np.isfinite(errors)
    print(f"\nRead {read.mean():.1%}, and {np.mean(errors < 0.5):.1%} within 0.5 dB.", end=" ")
    print(f"The 95% intervals cover {np.mean(errors[read] < 1.96 * stds[read]):.1%}.")


def eye_table(rng: np.random.Generator, trials: int, count: int = 2000) -> None:
    snrs_db = (10, 17, 25, 35)
    heading("RMS error of the eye in dB, ours / bound", snrs_db)
    for levels in (2, 4):
        cells = []
        for snr_db in snrs_db:
            audio = (
                discriminator_audio(snr_db, count, 5, levels=levels, seed=rng)
                for _ in range(trials)
            )
            results = [renyi.waveform_snr(x, "auto", 48_000) for x in audio]
            errors = [result.snr_db - snr_db for result in results if result.eye]
            cells.append(
                f"{rms(errors):.2f} / {eye_bound(snr_db, count, levels):.2f}"
                if errors
                else "closed"
            )
        print(f"| {levels} levels |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    trials, *seed = map(int, sys.argv[1:] or [20])
    rng = np.random.default_rng(*seed)
    fsk_table(rng, trials)
    eye_table(rng, trials)
