"""The commands' figures."""

from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .._constellations import VARIANTS
from .._snr import fit_symbols
from ._report import Z95, Log, megahertz, snr_label

_MOST = 20_000
"""More windows than this are thinned, as no page can show them."""


def _timeline(axes: Any, log: Log, sample_rate: float | None) -> tuple[slice, NDArray]:
    """Labels the time axis, and returns which windows to draw and when each starts."""
    drawn = slice(None, None, -(-log.windows // _MOST))
    axes.set_xlabel("Time (s)" if sample_rate else "Sample")
    axes.grid(alpha=0.3)
    return drawn, log["offset"][drawn] / (sample_rate or 1)


def title(figure: Figure, text: str) -> None:
    # File names are text, whatever dollar signs or undecodable bytes they hold.
    figure.suptitle(text.encode(errors="replace").decode(), parse_math=False)


def plot_snr(
    path: str,
    summary: dict[str, Any],
    log: Log,
    counted: NDArray,
    example: tuple[int, NDArray, str] | None,
) -> None:
    """Es/N0 against time with its interval, beside the symbols of one window."""
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    moves = summary.get("carrier_hz") is not None
    places = [["line", "symbols"], ["line", "symbols"], ["doppler" if moves else "line", "symbols"]]
    axes = figure.subplot_mosaic(places, width_ratios=(2, 1))  # type: ignore[arg-type]
    line, scatter = axes["line"], axes["symbols"]
    bottom = axes.get("doppler", line)
    drawn, time = _timeline(bottom, log, summary["sample_rate"])
    if summary["start_utc"] and summary["sample_rate"]:
        bottom.set_xlabel(f"Time (s) in the recording, which starts at {summary['start_utc']}")
    if moves:
        line.sharex(bottom)
        line.tick_params(labelbottom=False)
        line.grid(alpha=0.3)
        _plot_doppler(bottom, summary, log, counted, drawn, time)
    measured = counted[drawn]
    snr_db, half = np.where(measured, log["snr_db"][drawn], np.nan), Z95 * log["std_db"][drawn]
    bars = (values[measured] for values in (time, snr_db - half, snr_db + half))
    line.vlines(*bars, alpha=0.35, lw=2, label="95% interval")
    line.plot(time, snr_db, ".-", lw=0.8, ms=4, label=snr_label(summary))
    if "other_signals" in summary:  # A waveform's windows follow its bursts.
        line.hlines(snr_db, time, time + log["duration"][drawn], lw=1.5)
    idle, along = log["idle"][drawn] & ~measured, line.get_xaxis_transform()
    if idle.any():
        # Each window lasts until the next, and the last as long as the one before it.
        ends = np.append(time, 2 * time[-1] - time[-2] if len(time) > 1 else time[-1] + 1)
        shade = {"step": "post", "color": "0.9", "lw": 0, "zorder": 0, "label": "idle"}
        limits = line.get_ylim()
        line.fill_between(ends, np.append(idle, idle[-1]), transform=along, **shade)
        line.set_ylim(limits)
    if len(missing := time[~measured & ~idle]):
        line.plot(missing, np.full(len(missing), 0.02), "|C3", transform=along, label="no reading")
    reading = "no reading"
    if summary["reliable"]:
        line.axhline(summary["snr_db"], color="C1", ls="--", lw=1, label="median")
        reading = f"{summary['constellation'].upper()}, {summary['snr_db']:.2f} dB"
    if summary.get("threshold_db") is not None:
        line.axhline(summary["threshold_db"], color="C3", ls=":", lw=1.2, label="threshold")
    line.set_ylabel(f"{snr_label(summary)} (dB)")
    line.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, columnspacing=1, frameon=False)
    title(figure, f"{Path(summary['file']).name}: {reading}")

    scatter.set(xlabel="I", ylabel="Q", aspect="equal", xlim=(-2, 2), ylim=(-2, 2))
    if example is not None:
        offset, symbols, name = example
        if name.endswith("fsk"):
            scatter.plot(symbols.real, ".", ms=1.5, alpha=0.5)
            scatter.set(xlabel="Symbol", ylabel="Frequency (deviations)", aspect="auto")
            scatter.set_xlim(0, len(symbols))
        else:
            symbols = fit_symbols(
                symbols[np.isfinite(symbols)], VARIANTS.get(name, name) or "auto"
            ).symbols
            scatter.plot(symbols.real, symbols.imag, ".", ms=1.5, alpha=0.5)
        rate = summary["sample_rate"]
        where = f"{offset / rate:.4g} s" if rate else f"sample {offset}"
        scatter.set_title(f"Window at {where}", fontsize="medium")
    figure.savefig(path, dpi=120)


def _plot_doppler(
    axes: Any, summary: dict[str, Any], log: Log, counted: NDArray, drawn: slice, time: NDArray
) -> None:
    """The carrier about its median, through any retunes that followed it."""
    name = "carrier_hz" if summary["frequency_hz"] is None else "frequency_hz"
    middle = summary[name]
    shift = log[name][drawn] - middle
    shown = counted[drawn] & (abs(shift) < summary["sample_rate"])
    axes.plot(time, np.where(shown, shift, np.nan), ".-C2", lw=0.8, ms=4)
    about = f"{middle:.0f} Hz" if name == "carrier_hz" else megahertz(middle)
    axes.set_ylabel(f"Doppler (Hz) about\n{about}", fontsize="small")


def plot_coherence(path: str, summary: dict[str, Any], log: Log, channels: list[int]) -> None:
    """The MSC against time, over each channel's phase where it shares the signal."""
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    drawn, time = _timeline(bottom, log, summary["sample_rate"])
    msc, detected = log["msc"][drawn], log["detected"][drawn]
    top.plot(time, msc, "-", color="0.6", lw=0.8, label="every window")
    top.plot(time[detected], msc[detected], ".C3", ms=4, label="detected")
    top.set(ylabel="MSC", ylim=(0, None))
    top.grid(alpha=0.3)
    for i in channels:
        phase = np.degrees(log[f"phase_{i}"][drawn])
        shares = log[f"channel_detected_{i}"][drawn]
        bottom.plot(time[shares], phase[shares], ".", ms=4, label=f"channel {i}")
    bottom.set(
        ylabel=f"Phase over channel {summary['reference']} (degrees)",
        ylim=(-185, 185),
        yticks=range(-180, 181, 90),
    )
    for axes in (top, bottom):
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, frameon=False)
    title(figure, shorten(", ".join(Path(name).name for name in summary["files"]), 90))
    figure.savefig(path, dpi=120)
