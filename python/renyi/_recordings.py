"""Recordings as streams of blocks: SigMF, WAV, raw IQ and standard input."""

import functools
import hashlib
import json
import math
import os
import re
import stat
import sys
import tarfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 2**19
"""Samples per block, over all channels."""
MAX_CHANNELS = 1024

# The type of I and of Q, the value that means zero, and full scale.
_RAW = {
    "cf32": ("<f4", 0, 1),
    "cs16": ("<i2", 0, 32768),
    "cs8": ("i1", 0, 128),
    "cu8": ("u1", 127.5, 128),
    "soft": ("i1", 0, 128),
}
_DATATYPES = {"cf32": "cf32_le", "cs16": "ci16_le", "cs8": "ci8", "cu8": "cu8", "soft": "ci8"}
# SigMF's name for each kind of WAV sample that it has one for, and its bytes.
_WAV_DATATYPES = {
    "PCM_U8": ("u8", 1),
    "PCM_16": ("i16_le", 2),
    "PCM_32": ("i32_le", 4),
    "FLOAT": ("f32_le", 4),
    "DOUBLE": ("f64_le", 8),
}
EXTENSIONS = {
    "sigmf": (".sigmf-meta", ".sigmf-data", ".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"),
    "wav": (".wav", ".wave", ".rf64", ".w64"),
    "cf32": (".cf32", ".fc32", ".cfile", ".complex"),
    "cs16": (".cs16", ".sc16", ".ci16", ".c16"),
    "cs8": (".cs8", ".sc8", ".ci8", ".c8", ".complex16s"),
    "cu8": (".cu8", ".complex16u"),
    "soft": (".soft",),
}


@dataclass(frozen=True)
class Recording:
    """Samples at a full scale of 1, read a block at a time."""

    name: str
    paths: tuple[Path, ...]
    """Every file that belongs to it."""
    sample_rate: float | None
    channels: int
    real: bool
    length: int | None
    """Samples per channel; None for a pipe, which can be read only once."""
    read: Callable[[int], Iterator[NDArray]]
    """Gives float32 or complex64 blocks of shape (so many samples, channels), then the rest."""
    sigmf: Callable[[], dict[str, Any]]
    """Gives its SigMF metadata: a SigMF recording's own, or else what describes the file."""

    def blocks(self, size: int) -> Iterator[NDArray]:
        empty = True
        for block in self.read(size):
            empty = False
            yield block
        if empty:
            raise ValueError(f"{self.name} is empty: it holds no samples")


def format_of(name: str) -> str | None:
    """The format that a file's extension stands for."""
    return next((key for key, ends in EXTENSIONS.items() if name.lower().endswith(ends)), None)


def open_recording(
    name: str, kind: str | None = None, *, channels: int = 1, iq: bool = True
) -> Recording:
    """The recording in a file, or on standard input for "-".

    `kind` overrides the extension. `channels` says how many a raw file interleaves. With `iq`, a
    WAV file with an even number of channels holds pairs of I and Q.
    """
    if not 1 <= channels <= MAX_CHANNELS:
        raise ValueError(f"--channels must be from 1 to {MAX_CHANNELS}, not {channels}")
    path = None if name == "-" else Path(name)
    size = None
    if path is None:
        name, kind = "standard input", kind or "cf32"
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("standard input holds no samples: pipe them in, or name a file")
    else:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ValueError(f"{name} is a directory, not a recording")
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        if size == 0:
            raise ValueError(f"{name} is empty: it holds no samples")
        kind = kind or format_of(name)
    if kind is None:
        raise ValueError(
            f"{name} has an unknown format: name it with --format ({', '.join(EXTENSIONS)})"
        )
    if kind in _RAW:
        return _raw(name, path, size, kind, channels)
    if channels != 1:
        raise ValueError(f"--channels is for raw files, and {name} states its own")
    if kind == "wav":
        return _wav(name, path, size is not None, iq)
    if path is None:
        raise ValueError("SigMF cannot come from standard input: name the file")
    return _sigmf(name, path)


def _raw(name: str, path: Path | None, size: int | None, kind: str, channels: int) -> Recording:
    part, zero, full = _RAW[kind]
    frame = 2 * channels * np.dtype(part).itemsize

    def read(count: int) -> Iterator[NDArray]:
        with open(path or sys.stdin.fileno(), "rb", closefd=path is not None) as file:
            while True:
                parts = np.empty(2 * channels * count, part)
                whole, spare = divmod(file.readinto(parts.data), frame)
                if spare:
                    warnings.warn(
                        f"{name} is truncated, or is not {kind}: its last sample has {spare} of "
                        f"{frame} bytes",
                        stacklevel=1,
                    )
                if not whole:
                    return
                values = parts[: 2 * channels * whole].astype(np.float32, copy=False)
                if full != 1:
                    values -= zero
                    values *= 1 / full
                yield values.view(np.complex64).reshape(whole, channels)

    length = None if size is None else size // frame
    describe = functools.partial(_described, _DATATYPES[kind], channels)
    return Recording(name, (path,) if path else (), None, channels, False, length, read, describe)


def _described(datatype: str, channels: int, header: int = 0, trailer: int = 0) -> dict[str, Any]:
    """SigMF metadata for a file of another format."""
    fields = {"core:datatype": datatype, "core:num_channels": channels, "core:version": "1.2.0"}
    fields |= {"core:trailing_bytes": trailer} if trailer else {}
    capture = {"core:sample_start": 0} | ({"core:header_bytes": header} if header else {})
    return {"global": fields, "captures": [capture], "annotations": []}


def _wav(name: str, path: Path | None, seekable: bool, iq: bool) -> Recording:
    import soundfile

    try:
        source = os.fsencode(path) if path else sys.stdin.fileno()
        file = soundfile.SoundFile(source, closefd=path is not None)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{name} is truncated, or is not WAV: {error.error_string}") from None
    # libsndfile reads what is there, and logs a data chunk that claims more.
    if short := re.search(r"^data : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE):
        warnings.warn(
            f"{name} is truncated: it holds {short[2]} of the {short[1]} bytes that it states",
            stacklevel=1,
        )
    iq = iq and file.channels % 2 == 0

    def read(count: int) -> Iterator[NDArray]:
        try:
            if seekable:
                file.seek(0)
            while len(block := file.read(count, "float32", always_2d=True)):
                yield block.view(np.complex64) if iq else block
        except soundfile.LibsndfileError as error:
            raise ValueError(f"{name} is damaged: {error.error_string}") from None

    channels, length = file.channels // (2 if iq else 1), file.frames if seekable else None

    def describe() -> dict[str, Any]:
        if file.subtype not in _WAV_DATATYPES or file.format not in ("WAV", "WAVEX", "RF64"):
            raise ValueError(f"SigMF cannot describe the {file.subtype} samples of {name}")
        datatype, size = _WAV_DATATYPES[file.subtype]
        header = trailer = 0
        if path is not None and seekable:
            header = _wav_header(path)
            trailer = max(path.stat().st_size - header - file.frames * file.channels * size, 0)
        return _described(("c" if iq else "r") + datatype, channels, header, trailer)

    paths = (path,) if path else ()
    return Recording(name, paths, file.samplerate, channels, not iq, length, read, describe)


def _wav_header(path: Path) -> int:
    """The bytes before the samples, which libsndfile does not tell."""
    with path.open("rb") as file:
        file.seek(12)
        while len(head := file.read(8)) == 8 and head[:4] != b"data":
            size = int.from_bytes(head[4:], "little")
            file.seek(size + size % 2, os.SEEK_CUR)
        return file.tell()


def _sigmf(name: str, path: Path) -> Recording:
    import jsonschema
    import sigmf

    names = sigmf.sigmffile.get_sigmf_filenames(path)
    if path.suffix == ".sigmf-data" and not names["meta_fn"].exists():
        raise ValueError(f"{names['meta_fn']} is missing: restore it, or give --format")
    try:
        file = sigmf.fromfile(name, skip_checksum=True)
        rate, channels = file.get_global_field("core:sample_rate"), file.num_channels
    # sigmf lets the errors of json, tarfile and NumPy through, and trusts the metadata's types.
    except (
        sigmf.error.SigMFError,
        tarfile.TarError,
        zipfile.BadZipFile,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ZeroDivisionError,
    ) as error:
        causes = {
            KeyError: f"it lacks {error}",
            TypeError: "a field has the wrong type, such as a number in quotes",
            ZeroDivisionError: "core:num_channels is 0",
        }
        cause = causes.get(type(error), error)
        raise ValueError(f"{name} is truncated, or is not valid SigMF: {cause}") from None
    except jsonschema.ValidationError as error:
        raise ValueError(f"{name} is not valid SigMF: {error.message}") from None
    if file.data_file is None and file.data_buffer is None:
        raise ValueError(f"{names['data_fn']} is missing: {name} holds only metadata")
    if rate is not None and (type(rate) not in (int, float) or not 0 < rate < math.inf):
        raise ValueError(f"core:sample_rate in {name} must be a positive number, not {rate!r}")
    if channels not in range(1, MAX_CHANNELS + 1):
        raise ValueError(f"core:num_channels in {name} must be from 1 to {MAX_CHANNELS}")
    channels = int(channels)  # JSON may spell it 1.0.
    file.set_global_field("core:num_channels", channels)
    # sigmf would read CF32_LE, for one, as real integers.
    if not re.fullmatch(
        r"[cr][fiu]\d+(_[lb]e)?", datatype := file.get_global_field("core:datatype")
    ):
        raise ValueError(f"core:datatype in {name} must be spelled like cf32_le, not {datatype!r}")
    if any(capture.get("core:header_bytes") for capture in file.get_captures()[1:]):
        raise ValueError(f"{name} has headers between its captures, which are not supported")
    length = int(file.sample_count)
    # The stated hash covers any header and trailer too, and a compressed archive has its own check.
    bare = not file.get_global_field("core:dataset") and not file.get_global_field(
        "core:trailing_bytes"
    )
    stated = file.get_global_field("core:sha512") if bare and file.data_file else None

    def read(count: int) -> Iterator[NDArray]:
        # The hash takes about as long as the analysis, so another thread works it out meanwhile.
        digest, frame = hashlib.sha512(), file.get_sample_size() * channels
        with open(file.data_file or path, "rb") as data, ThreadPoolExecutor(1) as pool:
            data.seek(file.data_offset)
            for first in range(0, length, count):
                taken = min(count, length - first)
                if stated:
                    pool.submit(lambda size: digest.update(data.read(size)), taken * frame)
                yield file.read_samples(first, taken).reshape(-1, channels)
        if stated and digest.hexdigest() != str(stated).lower():
            warnings.warn(f"{name} is truncated or altered: core:sha512 differs", stacklevel=1)

    paths = (path, names["meta_fn"], file.data_file or path)

    def metadata() -> dict[str, Any]:
        if path.name.lower().endswith((".sigmf-meta", ".sigmf-data")):
            return json.loads(names["meta_fn"].read_bytes())  # As it is, with nothing added.
        return dict(file.ordered_metadata())

    return Recording(name, paths, rate, channels, not file.is_complex_data, length, read, metadata)
