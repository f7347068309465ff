"""SigMF recordings, alone or in an archive or a collection."""

import contextlib
import functools
import hashlib
import json
import math
import re
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from numpy.typing import NDArray

from . import archives
from .names import COLLECTION
from .raw import Layout, decode, from_spans, with_sign_checked
from .recording import MAX_CHANNELS, Capture, Recording

META, DATA = ".sigmf-meta", ".sigmf-data"
MAX_METADATA = 2**28
_START = "core:sample_start"

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@contextlib.contextmanager
def _valid(name: object) -> Iterator[None]:
    """Explains the errors that come of trusting the metadata's shape."""
    import sigmf

    try:
        yield
    except KeyError as error:
        raise ValueError(f"{name} is not valid SigMF: it lacks {error}") from None
    except (TypeError, AttributeError):
        raise ValueError(f"{name} is not valid SigMF: a field has the wrong type") from None
    except (sigmf.error.SigMFError, json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"{name} is truncated, or is not valid SigMF: {error}") from None


def _load(name: object, opener: Opener, size: int) -> Any:
    if size > MAX_METADATA:
        raise ValueError(f"the metadata of {name} pass the limit of {MAX_METADATA >> 20} MiB")
    with opener() as file:
        return json.loads(file.read())


def _opener(path: Path) -> tuple[Opener, int]:
    return lambda: path.open("rb"), path.stat().st_size


def streams_of(collection: Path) -> list[Path]:
    """The metadata files that a collection names, as objects or as (name, hash) pairs."""
    with _valid(collection):
        streams = _load(collection, *_opener(collection))["collection"]["core:streams"]
        names = [s[0] if isinstance(s, list) and s else s["name"] for s in streams]
        return [collection.parent / (name.removesuffix(META) + META) for name in names]


def recordings_in(archive: Path) -> list[str]:
    """Their paths within it, without an extension."""
    names = (name for name in archives.members(archive) if name.endswith((META, DATA)))
    found = sorted({name[: -len(META)] for name in names})
    if not found:
        raise ValueError(f"{archive} is not valid SigMF: it holds no {META} file")
    return found


def open_pair(name: str, path: Path) -> Recording:
    import sigmf

    if path.name.lower().endswith(COLLECTION):
        raise ValueError(f"{name} is a collection of {len(streams_of(path))} recordings: name one")
    names = sigmf.sigmffile.get_sigmf_filenames(path)
    meta = path if path.suffix.lower() == META else names["meta_fn"]
    if not meta.exists():
        raise ValueError(f"{meta} is missing: restore it, or give --format")
    with _valid(name):
        metadata = _load(name, *_opener(meta))
        data = sigmf.sigmffile.get_dataset_filename_from_metadata(meta, metadata)
        if data is None:
            raise ValueError(f"{names['data_fn']} is missing: {name} holds only metadata")
        return _recording(name, (path, meta, data), metadata, *_opener(data))


def open_archived(name: str, path: Path, stem: str | None) -> Recording:
    stems, members = recordings_in(path), archives.members(path)
    if stem not in stems and (stem is not None or len(stems) > 1):
        raise ValueError(f"{path} holds {len(stems)} recording(s): name one, as {path}#{stems[0]}")
    stem = stem or stems[0]

    def member(inner: str) -> tuple[Opener, int]:
        if inner not in members:
            raise ValueError(f"{inner} is missing from {path}")
        return functools.partial(archives.open_member, path, members[inner]), members[inner].size

    with _valid(name):
        metadata = _load(name, *member(stem + META))
        other = metadata["global"].get("core:dataset")
        conforms = stem + DATA in members or not other
        data = stem + DATA if conforms else str(PurePosixPath(stem).parent / other)
        return _recording(name, (path,), metadata, *member(data))


def _number(name: str, fields: dict, key: str, low: float, high: float, default: Any = None) -> Any:
    """A field in that range. With a default, it is whole, though JSON may spell it as 1.0."""
    value, whole = fields.get(key), default is not None
    if value is None:
        return default
    if type(value) not in (int, float) or not low <= value <= high or (whole and value % 1):
        got = f"{value!r}" + ", or a number in quotes" * isinstance(value, str)
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{key} in {name} must be {kind} from {low:g} to {high:g}, not {got}")
    return int(value) if whole else value


def _recording(
    name: str, paths: tuple[Path, ...], metadata: dict[str, Any], opener: Opener, size: int
) -> Recording:
    fields = metadata["global"]
    datatype = fields["core:datatype"]
    if not re.fullmatch(r"[cr](f32|f64|[iu](8|16|32))(_[lb]e)?", datatype):
        raise ValueError(f"core:datatype in {name} must be spelled like cf32_le, not {datatype!r}")
    layout = Layout(datatype, _number(name, fields, "core:num_channels", 1, MAX_CHANNELS, 1))
    rate = _number(name, fields, "core:sample_rate", 1e-6, 1e12)
    captures, headers = _captures(name, metadata, rate)
    end = size - _number(name, fields, "core:trailing_bytes", 0, size, 0)
    spans = _spans(name, headers, layout.frame, end)
    length = sum(count for _, count in spans) // layout.frame
    # The stated hash covers any headers and trailer too.
    stated = fields.get("core:sha512") if spans == [(0, size)] else None

    def read(count: int, _prompt: bool) -> Iterator[NDArray]:
        # The hash takes about as long as the analysis, so another thread works it out meanwhile.
        digest, pending = hashlib.sha512(), []

        def seen(data: memoryview) -> None:
            pending.append(pool.submit(digest.update, bytes(data)))
            if len(pending) > 2:
                pending.pop(0).result()

        with opener() as file, ThreadPoolExecutor(1) as pool:
            blocks = decode(name, from_spans(file, spans, seen if stated else None), layout, count)
            yield from with_sign_checked(name, blocks, layout, sigmf=True)
        if stated and digest.hexdigest() != str(stated).lower():
            warnings.warn(f"{name} is truncated or altered: core:sha512 differs", stacklevel=1)

    return Recording(
        name, paths, rate, layout.channels, layout.real, length, read, lambda: metadata, captures
    )


def _captures(
    name: str, metadata: dict[str, Any], rate: float | None
) -> tuple[tuple[Capture, ...], dict[int, int]]:
    """The captures, and the header bytes before each sample that has some."""
    listed = metadata.get("captures") or [{}]
    listed = sorted(listed, key=lambda fields: _number(name, fields, _START, 0, 2**63, 0))
    # Indices are absolute, but some writers count them from the file's start whatever its offset.
    first = _number(name, metadata["global"], "core:offset", 0, 2**63, 0)
    first = first if listed[0].get(_START, 0) >= first else 0
    captures, headers = {0: Capture()}, {0: 0}
    for fields in listed:
        start, before = int(fields.get(_START, 0)) - first, next(reversed(captures.values()))
        index = _number(name, fields, "core:global_index", 0, 2**63, start + first + before.lost)
        lost = index - start - first
        time = _time(name, fields.get("core:datetime"))
        time = time or before.time_at(start + lost - before.lost, rate)
        frequency = _number(name, fields, "core:frequency", -1e12, 1e12)
        frequency = before.frequency if frequency is None else frequency
        captures[start] = Capture(start, frequency, time, lost)
        if header := _number(name, fields, "core:header_bytes", 0, 2**63, 0):
            headers[start] = headers.get(start, 0) + header
    return tuple(captures.values()), headers


def _time(name: str, text: Any) -> Any:
    from sigmf.utils import parse_iso8601_datetime

    try:
        return None if text is None else parse_iso8601_datetime(text.replace("+00:00", "Z"))
    except (ValueError, AttributeError):
        message = f"core:datetime in {name} is passed over: {text!r} is not as 2026-01-31T12:00:00Z"
        warnings.warn(message, stacklevel=1)
        return None


def _spans(name: str, headers: dict[int, int], frame: int, end: int) -> list[tuple[int, int]]:
    """The offset and the size of the bytes between the headers."""
    spans, offset = [], 0
    for (start, header), stop in zip(headers.items(), [*list(headers)[1:], math.inf], strict=True):
        offset += header
        if offset > end:
            warnings.warn(f"{name} is truncated: it ends before its last capture", stacklevel=1)
            break
        spans.append((offset, int(min((stop - start) * frame, end - offset))))
        offset += spans[-1][1]
    return spans
