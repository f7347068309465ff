"""WAV, FLAC and Ogg through libsndfile, and the samples that a WAV header fails to count."""

import dataclasses
import math
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .raw import Layout, decode, from_pipe, from_spans, opened
from .recording import Recording, described

FORMATS = {"wav": "WAV", "flac": "FLAC", "ogg": "Ogg"}
_DATATYPES = {
    "PCM_U8": "u8",
    "PCM_16": "i16_le",
    "PCM_24": "i24_le",
    "PCM_32": "i32_le",
    "FLOAT": "f32_le",
    "DOUBLE": "f64_le",
}
_UNKNOWN_FRAMES = 2**62
"""libsndfile gives more than this for a FLAC or Ogg file that was never closed."""
_UNKNOWN_BYTES = 0x7F00_0000
"""A WAV header that is written to a pipe states no bytes, or nearly 2 or 4 GB."""
_MOST_TRAILER = 2**16
_GLANCE, _SIP = 2**16, 2**13
_LOSSY = "lossy Ogg, whose coding error counts as noise and can lower a reading by many dB"
_COPY = 1e-4
"""The share of the power that a sound card's two channels do not have in common. I and Q have so
little only for BPSK at exactly 0 Hz, 37 dB above all the noise in the sampled band."""
_PIECES = 16
"""Most of a glance's pieces must agree, so that a click does not decide."""


class _Data(NamedTuple):
    """Where a WAV file's samples are, in bytes. libsndfile does not tell."""

    offset: int
    stated: int
    held: int


def _chunks(file: IO[bytes], wide: bool) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, offset and size. Those of W64 are `wide`."""
    name, size, align = (16, 8, 8) if wide else (4, 4, 2)
    while len(head := file.read(name + size)) == name + size:
        offset = file.tell()
        count = max(int.from_bytes(head[name:], "little") - wide * len(head), 0)
        yield head[:4], offset, count
        file.seek(min(offset + count + -count % align, os.fstat(file.fileno()).st_size))


def _find_data(path: Path) -> _Data | None:
    end = path.stat().st_size
    with path.open("rb") as file:
        if (magic := file.read(4)) not in (b"RIFF", b"RF64", b"riff"):
            return None
        wide, large = magic == b"riff", None
        file.seek(40 if wide else 12)
        chunks = _chunks(file, wide)
        for name, offset, stated in chunks:
            if name == b"ds64":
                large = int.from_bytes(file.read(16)[8:], "little")
            elif name == b"data":
                stated = stated if large is None else large
                if offset + stated >= end:
                    return _Data(offset, stated, end - offset)
                file.seek(offset + stated + -stated % (8 if wide else 2))
                whole = _is_trailer(file, wide, end)
                return _Data(offset, stated, stated if whole else end - offset)
    return None


def _is_trailer(file: IO[bytes], wide: bool, end: int) -> bool:
    """Whether the rest of the file is chunks or an ID3 tag, rather than more samples."""
    for name, offset, size in _chunks(file, wide):
        if name.startswith((b"ID3", b"TAG")):
            break
        if not re.fullmatch(rb"\w[\w ]{3}", name) or offset + size > end:
            return False
    return True


def open_audio(name: str, path: Path | None, seekable: bool, kind: str, iq: bool) -> Recording:
    """With `iq`, an even number of channels are pairs of I and Q."""
    import soundfile

    pipe = None if seekable else opened(path)
    try:
        source = pipe.fileno() if pipe else os.fsencode(path or "")
        file = soundfile.SoundFile(source, closefd=seekable)
    except soundfile.LibsndfileError as error:
        cause = error.error_string
        raise ValueError(f"{name} is truncated, or is not {FORMATS[kind]}: {cause}") from None
    if seekable:
        file.close()  # What it has learnt stays.
    iq = iq and file.channels % 2 == 0
    channels, frames = file.channels // (2 if iq else 1), file.frames
    plain = file.format in ("WAV", "WAVEX", "RF64", "W64") and file.subtype in _DATATYPES
    plain = plain and file.endian != "BIG"
    layout = Layout("cr"[not iq] + _DATATYPES[file.subtype], channels) if plain else None
    data = _find_data(path) if path and seekable else None
    if data and data.held != data.stated:
        fault = "is truncated" if data.held < data.stated else "understates its size"
        if layout is None and data.held > data.stated:
            raise ValueError(f"{name} {fault}, and its {file.subtype} samples cannot be recovered")
        warnings.warn(
            f"{name} {fault}: it states {data.stated} bytes, and the {data.held} that it holds "
            "are read",
            stacklevel=1,
        )
    if data and layout:
        frames = data.held // layout.frame

    def read(count: int, prompt: bool) -> Iterator[NDArray]:
        if layout and pipe:
            yield from _read_pipe(name, pipe, layout, frames * layout.frame, count, prompt)
        elif layout and data and frames != file.frames:
            with opened(path) as whole:
                fill = from_spans(whole, [(data.offset, frames * layout.frame)])
                yield from decode(name, fill, layout, count)
        else:
            with soundfile.SoundFile(source) if seekable else file as fresh:
                trickles = prompt and not seekable
                for block in _read_coded(name, fresh, _SIP if trickles else count, seekable):
                    block = block.view(np.complex64) if iq else block
                    yield from (block, block[:0]) if trickles else (block,)

    def describe() -> dict[str, Any]:
        if layout is None or layout.width == 3:
            raise ValueError(f"SigMF cannot describe the {file.subtype} samples of {name}")
        if not (path and data):
            return described(*layout)
        trailer = path.stat().st_size - data.offset - frames * layout.frame
        return described(*layout, data.offset, trailer)

    length = frames if seekable and frames < _UNKNOWN_FRAMES else None
    paths = (path,) if path else ()
    recording = Recording(name, paths, file.samplerate, channels, not iq, length, read, describe)
    return dataclasses.replace(recording, assumed=(_LOSSY,) * (file.format == "OGG"))


def _ends_its_ogg_stream(path: bytes) -> bool:
    """Whether the last page is whole and flagged as the last (RFC 3533, section 6).

    Some versions of libsndfile take the last whole page for the end, and so miss a truncation.
    """
    header, longest_page, last_page_flag = 27, 65307, 4
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - longest_page, 0))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < header or not page[5] & last_page_flag:
        return False
    body = header + page[header - 1]
    return len(page) >= body + sum(page[header:body])


def _read_coded(name: str, file: Any, count: int, seekable: bool) -> Iterator[NDArray]:
    """Reads a little at a time, since damage costs the whole of the read that meets it."""
    import soundfile

    total, held, fault = 0, count, ""
    while held == count:
        block, held = np.empty((count, file.channels), np.float32), 0
        try:
            while held < count and (got := len(file.read(out=block[held : held + _SIP]))):
                held += got
        except soundfile.LibsndfileError as error:
            fault = f" ({error.error_string})"
        total += held
        if held:
            yield block[:held]
    # The length that an Ogg file states may be a little off.
    unended = seekable and file.format == "OGG" and not _ends_its_ogg_stream(file.name)
    if fault or unended or (seekable and total < file.frames - _SIP):
        message = f"{name} is truncated or damaged{fault}: {total} samples could be read"
        warnings.warn(message, stacklevel=1)


def _read_pipe(
    name: str, pipe: IO[bytes], layout: Layout, stated: int, count: int, prompt: bool
) -> Iterator[NDArray]:
    """libsndfile has read the header. It would wait for whole blocks, and through Ctrl-C."""
    with pipe:
        most = stated if 0 < stated < _UNKNOWN_BYTES else math.inf
        yield from decode(name, from_pipe(pipe, prompt, most), layout, count)
        more = 0
        while more <= _MOST_TRAILER and (rest := pipe.read(_MOST_TRAILER)):
            more += len(rest)
    if more > _MOST_TRAILER:
        message = f"{name} goes on past the size that it states: name the file to read it whole"
        warnings.warn(message, stacklevel=1)


def _only_channel(recording: Recording) -> int | None:
    """The louder channel, if the first sound in the other is a copy of it at any gain."""
    for block in recording.read(_GLANCE, False):
        pieces = np.array_split(block.view(np.float32), min(_PIECES, len(block)))
        with np.errstate(all="ignore"):
            spreads = np.array([np.cov(piece.T, bias=True) for piece in pieces])
        if not np.isfinite(spreads).all():
            return None
        if len(spreads := spreads[spreads.any(axis=(1, 2))]):
            minor, major = np.linalg.eigvalsh(spreads).T
            louder = int(spreads.sum(axis=0).diagonal().argmax())
            return louder if np.median(minor / major) < _COPY else None
    return 0


def as_mono(recording: Recording) -> Recording | None:
    """A stereo file with one sound in its two channels is audio, since Q has noise of its own."""
    if recording.length is None or recording.channels != (2 if recording.real else 1):
        return None
    if (channel := _only_channel(recording)) is None:
        return None

    def read(count: int, prompt: bool) -> Iterator[NDArray]:
        return (block.view(np.float32)[:, [channel]] for block in recording.read(count, prompt))

    def describe() -> dict[str, Any]:
        metadata = recording.sigmf()
        datatype = "r" + metadata["global"]["core:datatype"][1:]
        metadata["global"] |= {"core:datatype": datatype, "core:num_channels": 2}
        return metadata

    assumed = (*recording.assumed, "audio, as its two channels hold one sound")
    return dataclasses.replace(
        recording, channels=1, real=True, read=read, sigmf=describe, assumed=assumed
    )
