"""One window's error, split into its terms. Powers are over the signal's main path's."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols
from .._fft import power, spectrum_of
from .._snr.fields import Impairment
from .._units import DB
from .alphabet import Alphabet
from .carrier import hidden_slips, path_of
from .decisions import SHORT, Decisions
from .distortion import distortion_of
from .further import further_paths
from .impulses import impulses_in
from .lines import lines_in
from .predictions import Model, gaussian
from .remainder import remainder_of
from .sent import SPAN, Sent, paths_of, sent_of
from .share import LEAST_EFFECT, SURE, Share, fitted_share
from .unknown import LONGEST_IMPULSE, is_burst, unknown_in

_FEWEST_SLIPPING = 3
"""A slip leaves at least so many symbols far from their points."""
_CLOSED = 0.1
"""Under more ISI than this, only the equaliser's output shows the points."""
_SKIRTS = 0.1
"""A tone that is not quite steady leaves up to this share of its power beside it."""
_MODELLED = 4096
"""The most symbols on which the predictions rest."""
_LEAST_NOISE = 1e-5
"""Readings end at 50 dB."""
_COUNTED = ("isi", "iq_imbalance", "compression", "phase_noise", "tones", "interference")
_ROUGH = 0.25
"""The relative error of the core's terms among merged points."""
_FOLLOWED_FADE = 0.015
"""Twice this share of the error is the least fade that the core follows."""


class Trace(NamedTuple):
    """One window as the plot shows it, at unit power and with the carrier out."""

    received: Symbols
    corrected: Symbols
    error: Symbols
    """NaN where the sent symbol is unknown."""
    carrier: Symbols
    channel: NDArray[np.complex128]
    """A tap per symbol, with the main one in the middle."""


class Budget(NamedTuple):
    length: int
    error: float
    """All that counts against `snr_db`."""
    rest: float
    """The part of it that no term predicts: noise, fast phase noise and interference."""
    equalised: float
    variance: float
    """Of the log of each of those."""
    shares: dict[str, Share]
    wander: float
    """The part of the phase noise that the fit followed, and that is no part of `error`."""
    doubt: float
    """How far wrong decisions, through the echoes, may have moved `rest`."""
    ripple: float
    """The part of the fading that the fit did not follow, and that is part of `error`."""
    slips: int
    model: Model | None
    trace: Trace | None


def _plain_budget(x: Symbols, decisions: Decisions, alphabet: Alphabet | None) -> Budget:
    """Where the symbols can't be decided: the core's own terms, and the equaliser's ISI."""
    fit = decisions.fit
    levels = {name: math.exp(level / DB) for name, level in fit.terms.items() if name in _COUNTED}
    shares = {name: Share(p, (_ROUGH * p) ** 2, SURE, {}) for name, p in levels.items()}
    error = filtered = math.exp(-fit.result.snr_db / DB)
    rest = math.exp(-fit.thermal_snr_db / DB) if levels else error
    rest += levels.get("phase_noise", 0) + levels.get("interference", 0)
    variance, y = (fit.result.std_db / DB) ** 2, np.nan_to_num(fit.symbols)
    x = (x - x.mean()) / np.float32(x.std())
    if decisions.blanked is not None:  # The fit is that of the equaliser's output.
        span = min(SPAN, len(x) // 4)
        likeness = power(np.correlate(x, y[span:-span]) / power(y[span:-span]).sum())
        error = max(1 / (float(likeness.max()) * (1 + filtered) ** 2) - 1, filtered)
        spread = variance * filtered**2 + 4 * error / len(x)
        shares["isi"] = Share(error - filtered + levels.get("isi", 0), spread, SURE, {})
        variance = spread / error**2
    equalised = math.exp(-decisions.short_db / DB)
    equalised = equalised if equalised < error else error
    trace = Trace(x, fit.symbols, np.full_like(x, np.nan), np.ones_like(x), np.ones(1, complex))
    model = None if alphabet is None else gaussian(alphabet, error)
    return Budget(len(x), error, rest, equalised, variance, shares, 0, 0, 0, 0, model, trace)


def budget_of(
    x: Symbols, decisions: Decisions, alphabet: Alphabet | None, reference: Symbols | None
) -> Budget:
    sent = sent_of(decisions, alphabet, reference)
    if sent is None:
        return _plain_budget(x, decisions, alphabet)
    window = _Window(x, decisions, sent, alphabet)
    slips, result = window.path.slips, decisions.fit.result
    hidden = window.hidden_slips(alphabet) if alphabet is not None and reference is None else []
    shares = window.shares() | {
        "fading": window.fading(Impairment.FADING in result.impairments),
        "impulses": window.impulses(alphabet, hidden),
    }
    long = window.has_far_echoes()
    equalised = math.exp(-(decisions.equalised_db if long else decisions.short_db) / DB)
    return Budget(
        len(x),
        window.error,
        window.rest + window.spurs,
        equalised if equalised < window.error else window.error,
        max((result.std_db / DB) ** 2, 1 / window.count),
        shares,
        window.wander,
        sent.doubt * min(shares["isi"].power, 1),
        window.ripple,
        max(slips, len(hidden)),
        None if alphabet is None else window.model(alphabet, shares),
        window.trace(),
    )


def _dc_in(x: Symbols, sent: Sent) -> Symbols:
    """The fit of an equaliser's output knows the shape of the carrier's leak, but not its size."""
    weights = sent.known.astype(np.float32) / np.float32(sent.known.sum())
    dc: Symbols = np.dot(x, weights)
    if not sent.leak.any():
        return dc
    leak = sent.leak - sent.leak @ weights
    size = np.vdot(leak * weights, x - dc) / (power(leak) @ weights + np.float32(1e-12))
    return dc + leak * np.complex64(size)


class _Window:
    """The samples less all that the sent symbols predict, and what that leaves."""

    def __init__(
        self, x: Symbols, decisions: Decisions, sent: Sent, alphabet: Alphabet | None
    ) -> None:
        fit = decisions.fit
        x = x - (fit.dc if decisions.blanked is None else _dc_in(x, sent))
        paths = paths_of(x, sent)
        self._sent, self._echoes, self._used = sent, echoes, used = (
            paths.sent,
            paths.echoes,
            paths.used,
        )
        scale = np.complex64(1 / echoes.taps[echoes.span])
        x, paths = x * scale, paths._replace(output=paths.output * scale)
        echoes.taps *= scale
        self.count = int(used.sum())

        self._idle, self._bursts, self._lost = unknown_in(x, sent, alphabet)
        self._lost[: echoes.span] = self._lost[len(x) - echoes.span :] = False  # No neighbours.
        least = LEAST_EFFECT * math.exp(-fit.result.snr_db / DB)
        self._symmetry = round(1 / fit.result.frequency_ambiguity)
        self.path = path_of(sent.gain, self._symmetry, self._idle | self._bursts, least)
        self._sizes = sizes = abs(sent.gain) + np.float32(1e-12)
        wanted, back = sent.gain * sent.symbols, self.path.carrier.conj() * (1 / sizes)
        self._symbols = symbols = wanted * back

        self._distortion = found = distortion_of(
            x, paths, symbols, self.path.carrier * sizes, decisions.skewed
        )
        x -= found.dc
        echoes.taps *= found.gain
        # The taps have taken a little of each term, and give it back once that term is out.
        error = found.error - echoes.improve(found.error) * used
        self._further = further_paths(error, echoes, wanted, used)
        error = self._further.error
        if self._further.free:
            error -= echoes.improve(error) * used
        self._tones, tones, lines = lines_in(error, used)
        if self._tones.shows:
            error -= tones * used
            error -= echoes.improve(error) * used
        modulation, ripple, _ = lines_in(error * wanted.conj(), used)
        if modulation.shows:
            error -= ripple * wanted * used
            error -= echoes.improve(error) * used
        if self._tones.shows or modulation.shows:
            lines = power(spectrum_of(error, len(lines)))
        self._remainder = remainder_of(error, x - error - tones, used, lines)

        # The warp has a linear part, so the main path is only now known.
        self._main = echoes.main()
        self._unit, self._kept = abs(self._main) ** -2, used & ~self._remainder.struck
        self._fitted = min(
            (len(echoes.taps) + self._further.free + 3 + found.image.free + found.warp.free)
            / self.count,
            0.5,
        )
        self.rest = max(self._remainder.power * self._unit / (1 - self._fitted), _LEAST_NOISE)
        self._ripple = ripple = ripple * np.complex64(1 / self._main)
        self.ripple = self.spurs = 0.0
        if modulation.shows:
            self.ripple = float(abs(1 + ripple).var())
            self.spurs = max(float(ripple.var()) - self.ripple, 0)
        self._isi = (echoes.power_beyond(0) + self._further.power) * self._unit
        weights = self._kept.astype(np.float32) / np.float32(max(self._kept.sum(), 1))
        self.error = max(
            float(power(x * np.complex64(1 / self._main) - wanted) @ weights), _LEAST_NOISE
        )
        back *= np.complex64(1 / self._main)
        lost = np.flatnonzero(self._lost)
        self._received, self._scatter = x * back, error * back
        self._alone = (x[lost] - paths.output[lost] - tones[lost]) * back[lost]
        self.wander = 0.0
        if (wander := self.path.wander) is not None:  # It and what it left are not independent.
            left = (self._scatter * symbols.conj()).imag + ripple.imag
            variance = max(float((wander * (wander + 2 * left)) @ weights), 0)
            self.wander = math.expm1(min(variance, 1))

    def shares(self) -> dict[str, Share]:
        """Of the terms that last throughout."""
        echoes, found, each = self._echoes, self._distortion, self.rest / self.count
        # The taps take a part of every other term, which comes back as if it were noise.
        unit = self._unit / (1 - self._fitted) ** 2
        free, figures = len(echoes.taps) - 1 + self._further.free, echoes.figures(each)
        shares = {"isi": fitted_share(self._isi, free, each, **figures)}
        for name, group, figures in (
            ("iq_imbalance", found.image, found.image_figures),
            ("compression", found.warp, found.warp_figures),
        ):
            shares[name] = fitted_share(
                group.energy * unit / self.count, group.free, each, **figures
            )
        other = self._remainder.interference
        for name, share in (
            ("phase_noise", self._remainder.phase_noise),
            ("tones", self._tones),
            (
                "interference",
                other
                if other.power > max(_SKIRTS * self._tones.power, _LEAST_NOISE)
                else other._replace(log_p=0),
            ),
        ):
            shares[name] = share._replace(
                power=share.power * unit, variance=share.variance * unit**2
            )
        if self.spurs > LEAST_EFFECT * self.rest:
            jitter = shares["phase_noise"]
            shares["phase_noise"] = jitter._replace(power=jitter.power + self.spurs, log_p=SURE)
        # Soft decisions follow a part of the error, which then shows nothing.
        clarity = min(max(1 - self._sent.doubt / self.rest, 0.05), 1)
        return {
            name: s._replace(variance=s.variance / clarity**2 + 2 * s.power**2 / self.count)
            for name, s in shares.items()
        }

    def fading(self, shows: bool) -> Share:
        sizes, doubt = self._sizes[~self._idle], (_FOLLOWED_FADE * self.rest) ** 2
        if self.ripple > LEAST_EFFECT * self.rest:
            sizes = sizes * abs(1 + self._ripple[~self._idle])
        elif not shows:
            return Share(0, doubt, 0, {})
        level = float(sizes.var() / sizes.mean() ** 2)
        figures = {"depth_db": 2 * DB * math.log(sizes.max() / sizes.min())}
        return Share(level, level * self.rest / len(sizes) + doubt, SURE, figures)

    def hidden_slips(self, alphabet: Alphabet) -> list[slice]:
        """Those among the clusters of symbols that fit badly."""
        places = np.flatnonzero(
            (~self._sent.known | self._remainder.struck) & ~self._idle & ~self._bursts
        )
        clusters = np.split(places, np.flatnonzero(np.diff(places) > LONGEST_IMPULSE) + 1)
        runs = [slice(c[0], c[-1] + 1) for c in clusters if len(c) >= _FEWEST_SLIPPING]
        runs = [run for run in runs if run.start > 0 and run.stop < len(self._idle)]
        runs = [r for r in runs if not is_burst(abs(self._received[r]), alphabet, self.error)]
        if not runs or self._isi > _CLOSED:
            return []
        return hidden_slips(self._received, runs, alphabet.points, self._symmetry)

    def impulses(self, alphabet: Alphabet | None, slips: list[slice]) -> Share:
        steady = np.ones(len(self._idle), bool)
        for run in slips:
            steady[run] = False
        struck = np.flatnonzero(self._remainder.struck & steady)
        lost, count = steady & self._lost, int(np.count_nonzero(~self._idle))
        alone, errors = self._alone[steady[self._lost]], self._scatter[struck]
        noise = max(self.rest, self.error - self._isi - self._tones.power * self._unit)
        # The points are those of the fit's own carrier.
        places = np.r_[np.flatnonzero(lost), struck]
        turn = self.path.carrier[places] * self._sent.gain[places].conj() / self._sizes[places]
        hit = np.r_[alone, self._symbols[struck] + errors] * turn
        if (given := self._sent.given) is not None:
            return impulses_in(hit - given[places], None, count, noise)
        return impulses_in(hit, alphabet, count, noise)

    def has_far_echoes(self) -> bool:
        """Whether an equaliser of `SHORT` taps is too short for the channel."""
        reach, echoes = SHORT // 4, self._echoes
        count = 2 * max(echoes.span - reach, 0)
        far = fitted_share(
            max(echoes.power_beyond(reach), 0) * self._unit, count, self.rest / self.count
        )
        # Wrong decisions follow the equaliser's own far taps.
        return far.shows and far.power > LEAST_EFFECT * self.rest + self._sent.doubt

    def model(self, alphabet: Alphabet, shares: dict[str, Share]) -> Model | None:
        some = np.flatnonzero(self._kept)[:: -(-self.count // _MODELLED)]
        if not len(some):
            return None
        spread, other = (
            max(shares[n].power, 0) * shares[n].shows for n in ("phase_noise", "interference")
        )
        spread = max(spread - self.spurs, 0)  # The means hold those.
        ring, rest = other * self._remainder.ringed, self._remainder.power * self._unit
        means = self._received[some] - self._scatter[some]
        if self.path.wander is not None and self.wander > LEAST_EFFECT * self.error:
            means *= np.exp(1j * self.path.wander[some])
        # The points' labels are those of the fit's own carrier.
        means *= self.path.carrier[some] * self._sent.gain[some].conj() / self._sizes[some]
        levels = self._sizes[some] if shares["fading"].shows else None
        noise = max(rest - spread - ring, rest / 20, _LEAST_NOISE)
        return Model(
            alphabet, alphabet.nearest(self._sent.symbols[some]), means, levels, noise, spread, ring
        )

    def trace(self) -> Trace:
        corrected = self._sent.equalised
        if self._isi <= _CLOSED:
            corrected = np.where(self._used, self._symbols + self._scatter, self._received)
        error = np.where(self._sent.known, self._received - self._symbols, np.nan)
        return Trace(
            self._received, corrected, error, self.path.carrier, self._echoes.taps / self._main
        )
