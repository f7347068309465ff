"""`gr-renyi grc`: show GNU Radio Companion an install that lies outside the folders it searches.

GRC reads block descriptions from a folder of the user's, and runs flowgraphs with its own Python,
whichever venv is active. So the descriptions are linked into that folder, and a .pth file shows
that Python this project's two packages, and nothing else of the venv.
"""

import argparse
import json
import os
import site
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PACKAGES = Path(__file__).resolve().parents[2]
_BLOCKS = "share/gnuradio/grc/blocks"
_RECORD = "made-by-gr-renyi.json"

Entries = dict[str, dict[str, str]]
"""What each path holds: {"link": target} or {"text": content}."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--remove", action="store_true", help="take away what an earlier run put in place"
    )


def run(args: argparse.Namespace) -> int:
    try:
        from gnuradio.gr import prefix
        from gnuradio.grc.core.Config import Config
    except ImportError as error:
        raise ValueError(
            f"this Python cannot import GNU Radio ({error}). A venv must be made from GNU Radio's "
            "Python, with --system-site-packages, and keep the system's NumPy"
        ) from None
    folder = Path(Config.hier_block_lib_dir).absolute() / "gr-renyi"
    if args.remove:
        print(f"Removed {_replace(folder, {})} links and files.")
        return 0
    wanted = _block_links(folder, Path(prefix())) | _package_links(folder)
    _replace(folder, wanted)
    _check_flowgraphs_find_this_install()
    if wanted:
        print(f"Linked this install into {folder}. To undo: gr-renyi grc --remove")
    print("Start or restart GNU Radio Companion: the blocks are under Renyi.")
    return 0


def _block_links(folder: Path, gnuradio_prefix: Path) -> Entries:
    for prefix in (PACKAGES, *PACKAGES.parents):
        if descriptions := sorted(prefix.glob(f"{_BLOCKS}/renyi_*.yml")):
            break
    if not descriptions or not (PACKAGES / "gnuradio/renyi").is_dir():
        raise ValueError(
            "this install has no blocks, since its build did not find GNU Radio. Install GNU "
            "Radio's development files (gnuradio-dev on Debian), then install gr-renyi again"
        )
    searched = gnuradio_prefix.resolve()
    if prefix == searched or (prefix, searched) == (Path("/usr/local"), Path("/usr")):
        return {}
    # One link a file, because GRC does not follow links to folders.
    return {str(folder / path.name): {"link": str(path)} for path in descriptions}


def _package_links(folder: Path) -> Entries:
    user_site = site.getusersitepackages()
    searched = [user_site, *site.getsitepackages([sys.base_prefix])]
    if PACKAGES in [Path(path).resolve() for path in searched]:
        return {}
    # Every Python of this version reads the user's site folder, and the build suits only one.
    shown = str(folder / "python")
    line = f"import sys; sys.base_prefix == {sys.base_prefix!a} and sys.path.append({shown!a})\n"
    return {
        f"{shown}/renyi": {"link": str(PACKAGES / "renyi")},
        f"{shown}/gnuradio/renyi": {"link": str(PACKAGES / "gnuradio/renyi")},
        f"{user_site}/gr-renyi.pth": {"text": line},
    }


def _held(name: str) -> dict[str, str] | None:
    path = Path(name)
    if path.is_symlink():
        return {"link": os.readlink(path)}
    return {"text": path.read_text(errors="replace")} if path.is_file() else None


def _replace(folder: Path, wanted: Entries) -> int:
    """Puts `wanted` in place of what the last run made, and returns how much of that there was.

    Whatever differs from the record of the last run is the user's, and stays.
    """
    record = folder / _RECORD
    try:
        recorded: Entries = json.loads(record.read_text()) if record.exists() else {}
        ours = {
            name for name, entry in [*recorded.items(), *wanted.items()] if _held(name) == entry
        }
    except (ValueError, AttributeError):
        raise ValueError(f"{record} is damaged: delete its folder and run this again") from None
    for name in wanted:
        if os.path.lexists(name) and name not in ours:
            raise ValueError(f"{name} is in the way, so nothing was changed: move it and try again")

    for name in ours:
        os.unlink(name)
    record.unlink(missing_ok=True)
    for emptied in (folder / "python/gnuradio", folder / "python", folder):
        with suppress(OSError):
            emptied.rmdir()

    if wanted:
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(wanted, indent=1))
    for name, entry in wanted.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if "link" in entry:
            os.symlink(entry["link"], name)
        else:
            Path(name).write_text(entry["text"])
    return len(ours)


def _check_flowgraphs_find_this_install() -> None:
    python = Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
    code = "import scipy, gnuradio.renyi, renyi; print(renyi.__file__)"
    done = subprocess.run([python, "-c", code], capture_output=True, text=True, cwd="/")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise ValueError(
            f"GRC runs flowgraphs with {python}, which cannot load the blocks: {cause}"
        )
    found = Path(done.stdout.splitlines()[-1]).resolve().parent
    if found != PACKAGES / "renyi":
        raise ValueError(f"GRC would load another gr-renyi, in {found}: uninstall that one")
