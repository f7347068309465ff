"""The Es/N0 that a link needs."""

import math
import re

_RATES = ("1/4", "1/3", "2/5", "1/2", "3/5", "2/3", "3/4", "4/5", "5/6", "8/9", "9/10")
_DVB_S2 = {
    "qpsk": (-2.35, -1.24, -0.30, 1.00, 2.23, 3.10, 4.03, 4.68, 5.18, 6.20, 6.42),
    "8psk": (5.50, 6.62, 7.91, None, 9.35, 10.69, 10.98),
    "16apsk": (8.97, 10.21, 11.03, 11.61, 12.89, 13.13),
    "32apsk": (12.73, 13.64, 14.28, 15.69, 16.05),
}
"""Quasi-error-free with normal frames, from ETSI EN 302 307-1, table 13. Each row ends at 9/10."""
MODES = {
    f"{name}-{rate}": level
    for name, levels in _DVB_S2.items()
    for rate, level in zip(_RATES[-len(levels) :], levels, strict=True)
    if level is not None
}


def threshold_db(given: float | str | None) -> float:
    """A number of dB, or a DVB-S2 mode such as "8psk-3/4". None gives NaN."""
    if given is None:
        return math.nan
    if isinstance(given, str):
        text = given.lower().replace("\N{MINUS SIGN}", "-").strip()
        mode = re.fullmatch(r"(?:dvb-?s2[-_:\s]*)?(\w+?psk)[-_\s]*(\d+)\s*[/_]\s*(\d+)", text)
        if mode and (name := "{}-{}/{}".format(*mode.groups())) in MODES:
            return MODES[name]
        given = text.removesuffix("db")
    try:
        level = float(given)
    except ValueError:
        level = math.nan
    if not math.isfinite(level):
        raise ValueError(
            f"the threshold must be a number of dB or a DVB-S2 mode, not {given!r}. "
            f"The modes are {', '.join(MODES)}"
        )
    return level
