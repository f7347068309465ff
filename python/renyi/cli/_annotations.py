"""Signals as SigMF annotations, beside those that are there already."""

import filecmp
import heapq
import json
import os
import shutil
import tempfile
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from .._recordings import ARCHIVES, Recording
from .._survey import Signal

_GENERATOR = "gr-renyi survey"
_START = "core:sample_start"


def label(signal: Signal) -> str:
    row = signal.row()
    name = f"{row['modulation'].upper()} {row['symbol_rate']:.5g} Bd, " if row["modulation"] else ""
    return name + (f"eye {row['snr_db']:.1f} dB" if row["eye"] else f"{signal.cn0_dbhz:.1f} dB-Hz")


class Annotations:
    """Collects signals on disk, and replaces the file only once the new one is whole.

    The annotations of the recording and of an existing file are kept, except an earlier survey's.
    """

    def __init__(self, path: Path, recording: Recording, rate: float) -> None:
        self._path = path.resolve()
        self._metadata = _metadata(path, recording, rate)
        self._recording = recording
        self._first = self._metadata["global"].get("core:offset", 0)
        self._starts, self._places = array("q"), array("q")

    def __enter__(self) -> "Annotations":
        self._spool = tempfile.TemporaryFile()
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, signal: Signal) -> None:
        start = self._first + signal.start
        tuned = self._recording.capture_at(signal.start).frequency or 0
        row = signal.row()
        comment = (
            "C/N0 {cn0_dbhz:.2f} dB-Hz (standard error {cn0_std_db:.2f}), in-band SNR "
            "{band_snr_db:.2f} dB, power {power_db:.2f} dBFS"
        ) + ", Es/N0 {snr_db:.2f} dB" * bool(row["modulation"])
        if row["eye"]:
            comment = "Eye SNR {snr_db:.2f} dB, power {power_db:.2f} dBFS"
        annotation = {
            _START: start,
            "core:sample_count": signal.stop - signal.start,
            "core:freq_lower_edge": tuned + signal.center - signal.bandwidth / 2,
            "core:freq_upper_edge": tuned + signal.center + signal.bandwidth / 2,
            "core:label": label(signal),
            "core:comment": comment.format(**row),
            "core:generator": f"{_GENERATOR} {__version__}",
        }
        self._starts.append(start)
        self._places.append(self._spool.tell())
        self._spool.write(json.dumps(annotation).encode() + b"\n")

    def _ours(self) -> Iterator[tuple[int, str]]:
        for i in np.argsort(self._starts, kind="stable"):
            self._spool.seek(self._places[i])
            yield self._starts[i], self._spool.readline().decode().rstrip()

    def finish(self) -> None:
        """SigMF wants annotations in order of their start."""
        metadata = dict(self._metadata)
        kept = sorted(metadata.pop("annotations"), key=lambda a: a[_START])
        merged = heapq.merge(
            ((a[_START], json.dumps(a)) for a in kept), self._ours(), key=lambda pair: pair[0]
        )
        partial = self._path.with_name(f".{self._path.name}.{os.getpid()}")
        try:
            with partial.open("x", encoding="utf-8") as file:
                file.write(json.dumps(metadata, indent=4)[:-2] + ',\n    "annotations": [')
                for i, (_, text) in enumerate(merged):
                    file.write(f"{',' * bool(i)}\n        {text}")
                file.write("\n    ]\n}\n")
            if self._path.exists():
                shutil.copymode(self._path, partial)
            partial.replace(self._path)
        finally:
            partial.unlink(missing_ok=True)


def _point_at_samples(fields: dict[str, Any], path: Path, recording: Recording) -> None:
    """Names the file of samples, unless it is the one that goes with `path` anyway."""
    samples = recording.paths[-1] if recording.paths else None
    data = path.with_suffix(".sigmf-data")
    if data.exists():
        if samples is None or not filecmp.cmp(samples, data):
            raise ValueError(f"--annotate {path} belongs to another recording, {data}")
        fields.pop("core:dataset", None)
    elif samples is not None and samples.is_file() and not samples.name.endswith(ARCHIVES):
        fields["core:dataset"] = samples.name


def _metadata(path: Path, recording: Recording, rate: float) -> dict[str, Any]:
    """What the file will hold besides the new annotations. Refuses what it cannot keep."""
    import jsonschema
    import sigmf

    if path.exists() and not path.is_file():
        raise ValueError(f"--annotate needs a regular file, not {path}")
    metadata = recording.sigmf()
    if recording.format != "sigmf":
        known = {
            "core:frequency": recording.captures[0].frequency,
            "core:datetime": recording.utc(0),
        }
        metadata["captures"][0] |= {key: value for key, value in known.items() if value}
    own = path.exists() and any(p.exists() and p.samefile(path) for p in recording.paths)
    if not own:
        _point_at_samples(metadata["global"], path, recording)
        metadata["global"]["core:sample_rate"] = rate
    try:
        annotations = list(metadata.get("annotations", []))
        if path.exists() and path.stat().st_size and not own:
            earlier = json.loads(path.read_bytes())
            annotations += [a for a in earlier.get("annotations", []) if a not in annotations]
        annotations = [
            a for a in annotations if not str(a.get("core:generator")).startswith(_GENERATOR)
        ]
        metadata = {"global": metadata["global"], "captures": []} | metadata
        metadata["annotations"] = sorted(annotations, key=lambda a: a[_START])
        jsonschema.validate(metadata, sigmf.schema.get_schema())
    except (ValueError, KeyError, TypeError, AttributeError, jsonschema.ValidationError) as error:
        cause = getattr(error, "message", error)
        raise ValueError(
            f"--annotate cannot keep metadata that is not valid SigMF: {cause}"
        ) from None
    return metadata
