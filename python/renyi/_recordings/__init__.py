"""Recordings as streams of blocks: SigMF, WAV, FLAC, Ogg, raw samples and standard input."""

from .audio import FORMATS as AUDIO_FORMATS
from .names import ARCHIVES, EXTENSIONS, format_of
from .opening import Entry, expand, open_recording, split_member
from .pace import Pace
from .recording import BLOCK, Capture, Recording, iso

__all__ = [
    "ARCHIVES",
    "AUDIO_FORMATS",
    "BLOCK",
    "EXTENSIONS",
    "Capture",
    "Entry",
    "Pace",
    "Recording",
    "expand",
    "format_of",
    "iso",
    "open_recording",
    "split_member",
]
