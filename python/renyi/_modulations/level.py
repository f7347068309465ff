"""A signal's C/N0, from its band and from its symbols."""

import math

import numpy as np
from numpy.typing import NDArray

from .._constellations import VARIANTS
from .._signals.spectrogram import Band, Seen
from .._signals.stream import Chunk
from .._signals.structure import signal_share
from .._snr.fields import Impairment, Status
from .._snr.fit import fit_symbols
from .._snr.result import READINGS, changed
from .._units import DB
from .choice import is_found
from .family import NO_SYMBOLS, Window
from .reading import is_level
from .result import FrontCause, at_snr, refused, with_impairment

_FLOOR_ERROR_DB = 0.1
"""What the floor's unknown shape under a signal adds to the error of its C/N0."""
_UNMODELLED_DB = 1.0
"""A distorted signal's error holds up to this much that no term of the fit explains."""
_CROWD_DB = 2.5
"""A band with this much more power and width than its symbols have holds other signals too."""
_LEAST_SHARE, _OWN_SHARE = 0.6, 0.015
"""An envelope or a prefix shows in-band SNRs from 2 dB to 18, where a filter's ringing ends it."""
_DISTORTIONS = set(Impairment) - {Impairment.GAPS, Impairment.IMPULSES}


def band_levels(band: Band, sample_rate: float) -> dict[str, float]:
    """The fields in `LEVELS`, from the band alone."""
    return {
        "cn0_dbhz": DB * math.log(band.power / band.noise * sample_rate),
        "cn0_std_db": math.hypot(DB * math.sqrt(band.variance), _FLOOR_ERROR_DB),
        "band_snr_db": DB * math.log(band.snr),
        "bandwidth": float(band.box.width * sample_rate),
        "power_db": DB * math.log(band.power),
    }


class Level:
    """A signal's C/N0, from its band and from its symbols.

    The symbols' error holds noise and distortion. So theirs is the C/N0, unless the floor shows
    that the noise is plainly less. The floor under a carrier is never seen, and a filter may have
    lowered that beside it, so there the noise is at least what the symbols' fit leaves over.
    """

    def __init__(self, band: Band, windows: list[Window], chunk: Chunk, sample_rate: float) -> None:
        self.band = band
        """With the symbols' noise, where they show that the floor beside it is not its own."""
        self._sample_rate = sample_rate
        self._levels = levels = band_levels(band, sample_rate)
        self.power_db = math.nan
        """The symbols' mean power while the band was measured."""
        self.distorted = self._crowded = self._sideband = self._rippled = False
        read = [window for window in windows if window.result.status in READINGS]
        if read:
            lengths = [window.length for window in read]
            powers = np.array([window.result.power_db for window in read])
            self.power_db = _mean_db(powers, lengths)
            noise_db = _mean_db(powers - [window.result.cn0_dbhz for window in read], lengths)
            error = np.median([window.result.std_db for window in read]) / math.sqrt(len(read))
            excess = levels["cn0_dbhz"] - (self.power_db - noise_db)
            hidden = band.seen in (Seen.BESIDE, Seen.BEYOND_CLIFFS)
            width = np.median([window.result.bandwidth for window in read])
            more = levels["power_db"] - self.power_db > _CROWD_DB
            self._crowded = more and DB * math.log(levels["bandwidth"] / width) > _CROWD_DB
            # Several signals would beat. So these symbols are one sideband of FM with a tone.
            self._sideband = self._crowded and is_level(chunk, band)
            sure = band.seen is not Seen.BETWEEN and len(read) == len(windows) and not self._crowded
            self._rippled = not (hidden or self._crowded) and any(map(_is_rippled, read))
            if self._rippled:
                self.distorted = True
            elif excess > 3 * math.hypot(levels["cn0_std_db"], error) and not self._crowded:
                explained = _distortion_db(read) if hidden else math.inf
                self.distorted = explained > 0
                allowed = explained + min(explained / 4, _UNMODELLED_DB)
                if excess > allowed:
                    noise = band.noise * math.exp((excess - allowed) / DB)
                    spread = math.hypot(error, _UNMODELLED_DB / 2 if self.distorted else 0)
                    self.band = band._replace(noise=noise, variance=(spread / DB) ** 2)
                    if self.distorted:
                        self._levels = band_levels(self.band, sample_rate)
            elif sure and excess < -3 * math.hypot(_FLOOR_ERROR_DB, error):
                # The symbols' error is no less than the noise, so skirts have raised the floor.
                noise = band.noise * math.exp(excess / DB)
                self.band = band._replace(noise=noise, variance=float(error / DB) ** 2)
        elif band.seen is Seen.BEYOND_CLIFFS and not any(is_found(w.result) for w in windows):
            self.band = _within_cliffs(band, chunk)
            self._levels = band_levels(self.band, sample_rate)

    def onto(self, window: Window) -> Window:
        result, levels = window.result, self._levels
        if result.status is Status.INVALID:
            return window
        if self._sideband:
            result = refused(result, FrontCause.UNKEYED)
            window = window._replace(symbols=NO_SYMBOLS)
        if result.status is Status.MISMATCH:
            center = (
                result.center if len(window.symbols) else self.band.box.center * self._sample_rate
            )
            return window._replace(result=changed(result, **levels, center=center))
        if self._crowded:
            return window
        cn0_dbhz, cn0_std_db = float(result.cn0_dbhz), float(result.cn0_std_db)
        if self.distorted:
            by_floor = levels["cn0_dbhz"] + result.power_db - self.power_db
            cn0_dbhz = by_floor if self._rippled else max(cn0_dbhz, by_floor)
            cn0_std_db = levels["cn0_std_db"]
            if math.isfinite(result.deviation):  # The Es/N0 of FSK is that of the noise alone.
                result = at_snr(result, cn0_dbhz - DB * math.log(result.symbol_rate), cn0_std_db)
                if not _is_rippled(window):
                    result = with_impairment(result, Impairment.INTERFERENCE)
        bandwidth = levels["bandwidth"]
        band_snr_db = cn0_dbhz - DB * math.log(bandwidth)
        values = {"cn0_dbhz": cn0_dbhz, "cn0_std_db": cn0_std_db, "band_snr_db": band_snr_db}
        return window._replace(result=changed(result, **values, bandwidth=bandwidth))


def _within_cliffs(band: Band, chunk: Chunk) -> Band:
    """An unread carrier, with the noise that its own samples show, if that is far more.

    Echoes or the sender's own filter look the same as noise that a channel filter has left. So the
    95% interval reaches the C/N0 that the floor beyond the cliffs gives.
    """
    box = band.box.later(-chunk.offset)
    samples = chunk.samples[int(box.start) : int(box.stop)]
    if not np.isfinite(samples).all():
        return band
    share = signal_share(samples / np.float32(math.sqrt(band.power)), box)
    if share < _LEAST_SHARE or 1 - share < 4 / (1 + band.snr) + _OWN_SHARE:
        return band
    total = band.power + band.noise * box.width
    own = band._replace(power=share * total, noise=(1 - share) * total / box.width)
    return own._replace(variance=(math.log(band.snr / own.snr) / 1.9) ** 2)


def is_distorted(windows: list[Window]) -> bool:
    """Whether most of these windows are refused, or may have errors that are not noise alone."""
    count = sum(
        _has_distortion(w) or w.above_floor or w.result.status is Status.MISMATCH for w in windows
    )
    return 2 * count >= len(windows)


def _is_rippled(window: Window) -> bool:
    """Whether it is FSK whose envelope shows the noise less well than a floor does."""
    return math.isfinite(window.result.deviation) and Impairment.ISI in window.result.impairments


def _has_distortion(window: Window) -> bool:
    return not _DISTORTIONS.isdisjoint(window.result.impairments)


def _distortion_db(read: list[Window]) -> float:
    """How much of these windows' error the fit's terms explain, judged from a typical one."""
    distorted = list(filter(_has_distortion, read))
    if 2 * len(distorted) < len(read) or math.isfinite(distorted[0].result.deviation):
        return 0
    window = sorted(distorted, key=lambda w: w.result.snr_db)[(len(distorted) - 1) // 2]
    name = window.result.constellation
    fit = fit_symbols(window.symbols, "auto" if name == "custom" else VARIANTS.get(name, name))
    explained = fit.thermal_snr_db - (fit.result if fit.result.ok else window.result).snr_db
    least = 0 if fit.result.ok else 2 * _UNMODELLED_DB  # Its terms do not hold the distortion.
    return float(explained) if explained > least else least


def _mean_db(levels_db: NDArray, weights: list[int]) -> float:
    top = levels_db.max()
    return float(top + DB * math.log(np.average(np.exp((levels_db - top) / DB), weights=weights)))
