"""A diagnosis on one page."""

import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .._diagnosis.budget import Trace
from .._diagnosis.result import TERMS, Diagnosis
from .._fft import power
from ._plots import title
from ._report import Z95, Log

_DOTS = 4096
_SEGMENT = 256
"""Symbols per periodogram of the error."""
_FEWEST_WINDOWS = 8
"""With fewer, the error over time is drawn within one window."""
_PAGE = [["budget", "budget", "before", "after"], ["echoes", "response", "spectrum", "time"]]


def _db(powers: NDArray) -> NDArray:
    return 10 * np.log10(np.maximum(powers, 1e-9))


def plot_diagnosis(
    path: str, summary: dict[str, Any], found: Diagnosis, trace: Trace | None, log: Log
) -> None:
    figure = Figure(figsize=(13, 7.2), layout="constrained")
    title(figure, textwrap.fill(f"{Path(summary['file']).name}: {found.summary}", 135))
    if trace is not None and math.isfinite(found.ser):
        axes: Any = figure.subplot_mosaic(_PAGE)  # type: ignore[arg-type]
        _budget(axes["budget"], found)
        for name, symbols in (("before", trace.received), ("after", trace.corrected)):
            axes[name].plot(symbols.real[:_DOTS], symbols.imag[:_DOTS], ".", ms=1.5, alpha=0.5)
            axes[name].set(title=f"{name.capitalize()} correction", xlabel="I", ylabel="Q")
            axes[name].set(aspect="equal", xlim=(-2, 2), ylim=(-2, 2))
        _channel(axes["echoes"], axes["response"], trace)
        _spectrum(axes["spectrum"], trace, found)
        _time(axes["time"], trace, log, summary["sample_rate"])
        for name in _PAGE[1]:
            axes[name].grid(alpha=0.3)
    elif found.terms:
        _budget(figure.subplots(), found)
    figure.savefig(path, dpi=110)


def _budget(axes: Any, found: Diagnosis) -> None:
    floor = 5 * math.floor(min(term.level_db for term in found.terms.values()) / 5) - 5
    floor = max(floor, 5 * math.floor(-found.mer_db / 5) - 35)
    for place, (name, term) in enumerate(found.terms.items()):
        if term.detected:
            colour = "C3" if name == found.limiting else "C0"
            axes.barh(
                place, term.level_db - floor, left=floor, xerr=Z95 * term.std_db, color=colour
            )
        else:
            axes.plot(max(term.level_db, floor + 0.5), place, "<", color="0.5")
    axes.plot([], [], "<", color="0.5", label="upper limit")
    axes.axvline(
        -found.mer_db, color="k", ls="--", lw=1, label=f"all: a MER of {found.mer_db:.1f} dB"
    )
    axes.set_yticks(range(len(found.terms)), [TERMS[name] for name in found.terms])
    axes.set(
        title="Budget",
        xlabel="Level (dBc)",
        xlim=(floor, None),
        ylim=(len(found.terms) - 0.4, -0.6),
    )
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False)


def _channel(echoes: Any, response: Any, trace: Trace) -> None:
    lags = np.arange(len(trace.channel)) - len(trace.channel) // 2
    echoes.vlines(lags, -50, np.maximum(_db(power(trace.channel)), -50))
    echoes.set(title="Paths", xlabel="Delay (symbols)", ylabel="Level (dB)", ylim=(-50, 3))
    frequencies = np.linspace(-0.5, 0.5, 257)
    levels = _db(power(np.exp(-2j * np.pi * np.outer(frequencies, lags)) @ trace.channel))
    response.plot(frequencies, levels)
    response.set(title="Channel", xlabel="Frequency (cycles per symbol)", ylabel="Gain (dB)")
    response.set_ylim(min(levels.min() - 1, -3), max(levels.max() + 1, 3))


def _spectrum(axes: Any, trace: Trace, found: Diagnosis) -> None:
    from scipy.signal import welch

    axes.set(
        title="Error's spectrum", xlabel="Frequency (cycles per symbol)", ylabel="Density (dBc)"
    )
    if np.isfinite(trace.error).any():
        error = np.nan_to_num(trace.error) * trace.carrier
        frequencies, density = welch(
            error, nperseg=min(_SEGMENT, len(error)), return_onesided=False, detrend=False
        )
        axes.plot(np.fft.fftshift(frequencies), np.fft.fftshift(_db(density)), lw=0.8)
        axes.axhline(-found.thermal_snr_db, color="C1", ls="--", lw=1, label="noise")
        axes.legend()


def _time(axes: Any, trace: Trace, log: Log, sample_rate: float | None) -> None:
    axes.set(title="Error over time", ylabel="Level (dBc)")
    if log.windows >= _FEWEST_WINDOWS:
        time = log["offset"] / (sample_rate or 1)
        axes.plot(time, -log["mer_db"], ".-", lw=0.8, ms=3, label="all")
        axes.plot(time, -log["thermal_snr_db"], ".--", lw=0.8, ms=3, label="noise")
        if (jumped := log["slips"] > 0).any():
            axes.plot(time[jumped], -log["mer_db"][jumped], "xC3", label="jumps")
        axes.set_xlabel("Time (s)" if sample_rate else "Sample")
        axes.legend()
        return
    step = max(len(trace.error) // 200, 8)
    powers = np.ma.masked_invalid(power(trace.error[: len(trace.error) // step * step]))
    means = powers.reshape(-1, step).mean(axis=1).filled(np.nan)
    axes.plot(np.arange(len(means)) * step, _db(means), lw=0.8)
    if len(aside := np.flatnonzero(np.isnan(trace.error))):
        rug = axes.get_xaxis_transform()
        axes.plot(aside, np.full(len(aside), 0.03), "|C3", transform=rug, label="set aside")
        axes.legend(loc="upper right")
    axes.set_xlabel("Symbol of one window")
