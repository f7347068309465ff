"""What a file's name says: the format, and what the recorder wrote into it."""

import re
from datetime import datetime, timezone
from typing import NamedTuple

ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
COLLECTION = ".sigmf-collection"
EXTENSIONS = {
    "sigmf": (".sigmf-meta", ".sigmf-data", *ARCHIVES, COLLECTION),
    "wav": (".wav", ".wave", ".rf64", ".w64"),
    "flac": (".flac",),
    "ogg": (".ogg", ".oga", ".opus"),
    "cf32": (".cf32", ".fc32", ".cfile", ".complex", ".c64", "_fc.raw"),
    "cf64": (".cf64", ".fc64"),
    "cs16": (".cs16", ".sc16", ".ci16", ".c16", ".complex32s"),
    "cu16": (".cu16", ".complex32u"),
    "cs8": (".cs8", ".sc8", ".ci8", ".c8", ".complex16s"),
    "cu8": (".cu8", ".uc8", ".complex16u"),
    "rf32": (".rf32",),
    "rs16": (".rs16",),
    "soft": (".soft",),
}
DISPUTED = {
    ".f32": ("cf32", "rf32"),
    ".s16": ("cs16", "rs16"),
    ".s8": ("cs8",),
    ".u8": ("cu8",),
    ".c32": ("cf32", "cs16"),
    **dict.fromkeys((".raw", ".iq", ".bin", ".dat"), ("cf32", "cs16", "cs8", "cu8")),
}
"""Extensions that tools use for different things, with the likely formats. SatDump's is first."""
_SATDUMPS = (".f32", ".s16", ".s8", ".u8")

_PACKED = r"(?P<Y>\d{4})(?P<m>\d\d)(?P<d>\d\d)_(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)"
_DAY = r"(?P<Y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)"
_TIME = r"(?P<H>\d\d)-(?P<M>\d\d)-(?P<S>\d\d)"
_NUMBER = r"\d{1,12}(?:\.\d{1,12})?"
_PATTERNS = (
    ("Gqrx", rf"{_PACKED}_(?P<Hz>{_NUMBER})_(?P<sps>{_NUMBER})_fc\b"),
    ("Gqrx", rf"gqrx_{_PACKED}_(?P<Hz>{_NUMBER})(?P<audio>\.wav)$"),
    ("rtl_433", rf"(?:^|_)(?P<MHz>{_NUMBER})M_(?P<ksps>{_NUMBER})k\."),
    (
        "SDR++",
        rf"(?:baseband|(?P<audio>audio))_(?P<Hz>{_NUMBER})Hz_{_TIME}_"
        r"(?P<d>\d\d)-(?P<m>\d\d)-(?P<Y>\d{4})",
    ),
    (
        "SDR#",
        rf"SDRSharp_{_PACKED}Z_(?:(?P<Hz>{_NUMBER})|(?P<kHz>{_NUMBER})k)Hz(?P<audio>_AF)?",
    ),
    (
        "SatDump",  # Some versions write the whole Unix time in place of the milliseconds.
        rf"{_DAY}_{_TIME}(?:-(?:\d+\.)?(?P<ms>\d{{3}})\d*)?_"
        rf"(?P<sps>{_NUMBER})SPS_(?P<Hz>{_NUMBER})Hz",
    ),
    ("SatNOGS", rf"(?P<audio>satnogs)_\d+_{_DAY}T{_TIME}\.ogg$"),
)
_LOCAL_TIME = ("SDR++",)
_FREQUENCIES, _RATES = {"Hz": 0, "kHz": 3, "MHz": 6}, {"sps": 0, "ksps": 3}


class Named(NamedTuple):
    """What a recorder's name for a file says."""

    recorder: str = ""
    sample_rate: float | None = None
    frequency: float | None = None
    time: datetime | None = None
    """Without a zone where the recorder writes local time."""
    audio: bool = False


def read_name(name: str) -> Named:
    """`name` has no directory."""
    for recorder, pattern in _PATTERNS:
        if match := re.search(pattern, name):
            parts = {key: text for key, text in match.groupdict().items() if text}
            rate, frequency = _scaled(parts, _RATES), _scaled(parts, _FREQUENCIES)
            time = _time(parts, None if recorder in _LOCAL_TIME else timezone.utc)
            return Named(recorder, rate, frequency, time, "audio" in parts)
    return Named()


def _scaled(parts: dict[str, str], exponents: dict[str, int]) -> float | None:
    """A recorder that does not know a value writes 0."""
    values = (float(f"{parts[unit]}e{power}") for unit, power in exponents.items() if unit in parts)
    return next(values, None) or None


def _time(parts: dict[str, str], zone: timezone | None) -> datetime | None:
    try:
        year, month, day, hour, minute, second = (int(parts[key]) for key in "YmdHMS")
        return datetime(
            year, month, day, hour, minute, second, 1000 * int(parts.get("ms", 0)), zone
        )
    except (KeyError, ValueError):
        return None


def disputed(name: str) -> str | None:
    """The extension, if it is one on which tools disagree."""
    return next((end for end in DISPUTED if name.lower().endswith(end)), None)


def format_of(name: str) -> str | None:
    """The format that a file's name stands for."""
    end = disputed(name)
    if end in _SATDUMPS and read_name(name.rpartition("/")[2]).recorder == "SatDump":
        return DISPUTED[end][0]
    return next((key for key, ends in EXTENSIONS.items() if name.lower().endswith(ends)), None)
