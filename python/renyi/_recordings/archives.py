"""The members of a SigMF archive, read where they lie.

The sigmf package unpacks an archive into memory, and pairs its last metadata with its first data.
"""

import contextlib
import functools
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

MAX_UNPACKED = 2**31
"""The most bytes that a compressed archive may hold."""
MAX_MEMBERS = 10_000
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    OSError,  # gzip's, or a seek to where a damaged zip points.
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,  # zipfile's, for a password or an unknown compression.
)


class Member(NamedTuple):
    size: int
    info: Any


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "filename", None):
            raise
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it ends early"
        raise ValueError(f"{path} is truncated, or is not valid SigMF: {cause}") from None


def _is_zip(path: Path) -> bool:
    return path.name.lower().endswith(".zip")


def members(path: Path) -> dict[str, Member]:
    """The files in an archive, without those that macOS adds."""
    status = path.stat()
    return _members(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(maxsize=8)  # To list a compressed tar is to unpack it.
def _members(path: Path, _version: object) -> dict[str, Member]:
    with _explained(path):
        if _is_zip(path):
            with zipfile.ZipFile(path) as packed:
                infos = packed.infolist()
            return _listed(path, ((i.filename, i.file_size, i, not i.is_dir()) for i in infos))
        with tarfile.open(path) as tar:
            found = _listed(path, ((i.name, i.size, i, i.isfile()) for i in tar))
            # tarfile takes a damaged header for the end, and stops short of gzip's checksum.
            rest = tar.fileobj.read(2**24)  # type: ignore[union-attr]
            if not rest or rest.strip(b"\0"):
                raise tarfile.ReadError("its list of members breaks off")
            return found


def _listed(path: Path, entries: Iterable[tuple[str, int, Any, bool]]) -> dict[str, Member]:
    found, total, limit = {}, 0, max(MAX_UNPACKED, path.stat().st_size)
    for count, (name, size, info, is_file) in enumerate(entries, 1):
        total += size
        if total > limit:
            raise ValueError(
                f"{path} unpacks past the limit of {MAX_UNPACKED / 2**30:g} GiB: unpack it first"
            )
        if count > MAX_MEMBERS:
            raise ValueError(f"{path} passes the limit of {MAX_MEMBERS} members: unpack it first")
        if is_file and not PurePosixPath(name).name.startswith("._"):
            found[str(PurePosixPath(name))] = Member(size, info)
    return found


@contextlib.contextmanager
def open_member(path: Path, member: Member) -> Iterator[IO[bytes]]:
    with _explained(path):
        if _is_zip(path):
            with zipfile.ZipFile(path) as packed, packed.open(member.info) as file:
                yield file
        else:
            with tarfile.open(path) as tar:
                yield tar.extractfile(member.info)  # type: ignore[misc]
