"""The terms that the sent symbols predict beside their echoes: mirror images and warps."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from .._equaliser import Symbols
from .._fft import phasor, power
from .._units import DB
from .lines import line_in
from .regression import Echoes, Group, regressed
from .sent import Paths

_FELT = 0.003
"""Echoes of this power have distortion of their own that matters."""


class Distortion(NamedTuple):
    error: Symbols
    """What is left, and 0 where the samples are not used."""
    dc: Symbols
    gain: complex
    """That of the warp's linear part."""
    image: Group
    image_figures: dict[str, Any]
    warp: Group
    warp_figures: dict[str, Any]


def distortion_of(
    x: Symbols, paths: Paths, symbols: Symbols, gain: Symbols, skewed: bool
) -> Distortion:
    """The transmitter's distortion passes through the echoes, and the receiver's acts on them.

    The `symbols` go with an unbroken carrier, `gain`. The main path has unit gain.
    """
    echoes, leak, mask = paths.echoes, paths.sent.leak, paths.used.astype(np.complex64)
    arrived, wanted, energies = paths.output * mask, gain * symbols, power(symbols)
    error, mirrored = x * mask - arrived, arrived.conj()
    share = np.vdot(mirrored, error) / np.vdot(mirrored, mirrored)
    images, warps, squares = [], [], symbols * symbols
    if abs(squares.mean()) < energies.mean() / 2:  # Real symbols are their own image.
        images = _tuned_in(gain * symbols.conj(), error - share * mirrored)
        warps = _tuned_in(gain * squares, error)
    kurtosis = float(energies @ energies / energies.sum())
    if varies := kurtosis > 1.01 * energies.sum() / np.count_nonzero(energies):
        cubic = wanted * energies
        warps = [cubic, cubic * energies, *warps, *_tuned_in(gain * (energies - 1), error)]
    images, warps = ([echoes.filtered(f, _FELT / 4) * mask for f in fs] for fs in (images, warps))
    if power(echoes.taps).sum() - 1 > _FELT:
        warps.append(arrived * power(arrived))
    groups = [[arrived], [mask, leak * mask], [mirrored, *images], warps]
    (linear, offsets, image, warp), error = regressed(groups, error)
    if skewed:
        skew, before = Echoes(wanted.conj(), echoes.span), float(np.vdot(error, error).real)
        for _ in range(2):
            error = error - skew.improve(error) * mask
        energy = image.energy + before - float(np.vdot(error, error).real)
        image = image._replace(energy=energy, free=image.free + len(skew.taps))
    fixed, turning = offsets.weights.astype(np.complex64)
    return Distortion(
        error,
        fixed + turning * (leak - leak.mean()),
        complex(1 + linear.weights[0]),
        image,
        _image_figures(image, abs(np.mean(np.square(gain[::7]))) < 0.5),
        warp,
        _warp_figures(complex(warp.weights[0]), kurtosis) if varies else _warp_figures(0, 1),
    )


def _tuned_in(feature: Symbols, error: Symbols) -> list[Symbols]:
    """The feature at the frequency where the error holds it, if it does.

    Even-order distortion and images lie about the local oscillator of the stage that made them.
    """
    frequency, _ = line_in(error * feature.conj())
    return [] if frequency is None else [feature * phasor(frequency * np.arange(len(feature)))]


def _image_figures(group: Group, turning: bool) -> dict[str, Any]:
    """Only a carrier offset parts the two ends' images."""
    stronger = int(abs(group.weights).argmax())
    image = complex(group.weights[stronger])
    end = ("receiver", "transmitter")[stronger] if turning else "either"
    return {
        "end": end,
        "gain_imbalance_db": 2
        * DB
        * abs(math.log((1 + image.real) / max(abs(1 - image.real), 1e-9)))
        if abs(image) < 1
        else math.nan,
        "quadrature_error_deg": math.degrees(2 * abs(math.atan(image.imag))),
    }


def _warp_figures(cubic: complex, kurtosis: float) -> dict[str, Any]:
    """The gain at the mean power over that of a small signal."""
    gain = (1 + cubic * (1 - kurtosis)) / (1 - cubic * kurtosis)
    return {
        "am_am_db": 2 * DB * math.log(abs(gain) + 1e-9),
        "am_pm_deg": math.degrees(cmath.phase(gain)),
    }
