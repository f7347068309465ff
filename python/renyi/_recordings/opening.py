"""From the names that a user gives to recordings."""

import dataclasses
import os
import stat
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from . import audio, sigmf_files
from .names import ARCHIVES, COLLECTION, DISPUTED, EXTENSIONS, Named, disputed, format_of, read_name
from .raw import DATATYPES, open_raw
from .recording import MAX_CHANNELS, Capture, Recording, iso


class Entry(NamedTuple):
    """One recording, as `open_recording` takes it."""

    name: str
    kind: str | None


def expand(names: Iterable[str], kind: str | None = None) -> list[Entry]:
    """An entry for each recording in these files, folders, archives and collections.

    In a folder, `kind` holds only for the files whose names do not settle their format.
    """
    entries: dict[str, Entry] = {}
    for name in names:
        found = _walk(name, kind) if name != "-" and os.path.isdir(name) else [Entry(name, kind)]
        for entry in (inner for outer in found for inner in _within(outer)):
            # The two files of a SigMF recording count once.
            key = entry.name if entry.kind else entry.name.replace(".sigmf-data", ".sigmf-meta")
            entries[os.path.abspath(key)] = entry
    return list(entries.values())


def _walk(folder: str, kind: str | None) -> list[Entry]:
    entries, others = [], []
    unreadable = lambda error: entries.append(Entry(error.filename, kind))  # noqa: E731
    for root, folders, files in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        others += [name for name in folders if os.path.islink(os.path.join(root, name))]
        for name in sorted(name for name in files if not name.startswith(".")):
            path = os.path.join(root, name)
            special = os.path.exists(path) and not os.path.isfile(path)  # A pipe would never end.
            if not special and (format_of(name) or disputed(name) or (kind and "." not in name)):
                entries.append(Entry(path, None if format_of(name) else kind))
            else:
                others.append(name)
    if not entries:
        raise ValueError(f"the directory {folder} holds no file with a recording's extension")
    if others:
        some = ", ".join(others[:3]) + (f" and {len(others) - 3} more" if others[3:] else "")
        warnings.warn(f"passed over in {folder}, as no recordings: {some}", stacklevel=1)
    return entries


def _within(entry: Entry) -> list[Entry]:
    """An archive or a collection that cannot be listed stays whole, and fails when it is opened."""
    name, path = entry.name, Path(entry.name)
    try:
        if entry.kind in (None, "sigmf") and name.lower().endswith(COLLECTION):
            return [Entry(str(meta), None) for meta in sigmf_files.streams_of(path)] or [entry]
        if entry.kind in (None, "sigmf") and name.lower().endswith(ARCHIVES):
            stems = sigmf_files.recordings_in(path)
            return [Entry(f"{name}#{stem}", None) for stem in stems] if stems[1:] else [entry]
    except (ValueError, OSError):
        pass
    return [entry]


def split_member(name: str) -> tuple[str, str | None]:
    """The file and the recording within it, where the name is as "archive.sigmf#recording"."""
    places = (i for i, letter in enumerate(name) if letter == "#")
    cut = next((i for i in places if name[:i].lower().endswith(ARCHIVES)), None)
    return (name, None) if cut is None or os.path.exists(name) else (name[:cut], name[cut + 1 :])


def open_recording(
    name: str, kind: str | None = None, *, channels: int = 1, iq: bool | None = None
) -> Recording:
    """The recording in a file, or on standard input for "-".

    `kind` overrides the extension. `channels` says how many a raw file interleaves. `iq` says
    whether a stereo file holds I and Q, which is otherwise so unless its name or its look is that
    of audio.
    """
    if not 1 <= channels <= MAX_CHANNELS:
        raise ValueError(f"--channels must be from 1 to {MAX_CHANNELS}, not {channels}")
    file, member = split_member(name)
    path = None if name == "-" else Path(file)
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("standard input holds no samples: pipe them in, or name a file")
    name = name if path else "standard input"
    size = _size(name, path)
    kind = kind or (format_of(file) if path else "cf32")
    named = read_name(path.name) if path else Named()
    if kind is None and (end := disputed(file)):
        likely = " or ".join(DISPUTED[end])
        raise ValueError(f"tools disagree on what {end} holds: give {name} a --format, as {likely}")
    if kind is None:
        raise ValueError(
            f"{name} has an unknown format: name it with --format ({', '.join(EXTENSIONS)})"
        )
    if kind in DATATYPES:
        recording = open_raw(name, path, size, kind, channels)
    elif channels != 1:
        raise ValueError(f"--channels is for raw files, and {name} states its own")
    elif kind in audio.FORMATS:
        pairs = not named.audio if iq is None else iq
        recording = audio.open_audio(name, path, size is not None, kind, pairs)
        recording = (iq is None and audio.as_mono(recording)) or recording
    elif path is None:
        raise ValueError("SigMF cannot come from standard input: name the file")
    elif file.lower().endswith(ARCHIVES):
        recording = sigmf_files.open_archived(name, path, member)
    else:
        recording = sigmf_files.open_pair(name, path)
    recording = dataclasses.replace(recording, format=kind)
    return _with_name(recording, named) if named.recorder and kind != "sigmf" else recording


def _size(name: str, path: Path | None) -> int | None:
    """None for a pipe or a device."""
    status = path.stat() if path else os.fstat(sys.stdin.fileno())
    if path and stat.S_ISDIR(status.st_mode):
        os.listdir(path)  # Says why, if it could not be listed.
        raise ValueError(f"{name} is a directory, not a recording")
    if not (path and stat.S_ISREG(status.st_mode)):
        return None
    if not status.st_size:
        raise ValueError(f"{name} is empty: it holds no samples")
    return status.st_size


def _with_name(recording: Recording, named: Named) -> Recording:
    """Adds what the name says and the file does not."""
    rate = recording.sample_rate or named.sample_rate
    # Audio does not say which sideband or which demodulator it came through.
    frequency = None if recording.real else named.frequency
    time = named.time if named.time and named.time.tzinfo else None

    def facts() -> Iterator[str]:
        if named.audio and recording.real:
            yield "audio"
        if recording.sample_rate is None and rate:
            yield f"{rate:.10g} S/s"
        if named.frequency:
            yield f"{named.frequency / 1e6:.12g} MHz"
        if named.time:
            yield iso(time) if time else f"{named.time} in the recorder's own time zone"

    assumed = (f"{', '.join(facts())}, from its {named.recorder} name", *recording.assumed)
    captures = (Capture(0, frequency, time),)
    return dataclasses.replace(recording, sample_rate=rate, captures=captures, assumed=assumed)
