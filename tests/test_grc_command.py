"""`gr-renyi grc`, run from copies of the install in a home folder of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import renyi

SOURCE = Path(__file__).parents[1]
GRC_PYTHON = Path(sys.base_prefix, "bin", "python3")
PACKAGES = "lib/python/site-packages"
BLOCKS = "share/gnuradio/grc/blocks"
PROBE = "renyi_probe_snr_c.block.yml"


class User:
    def __init__(self, home):
        self.home = home
        self.folder = home / "blocks" / "gr-renyi"
        version = "python{}.{}".format(*sys.version_info)
        self.pth = home / ".local/lib" / version / "site-packages/gr-renyi.pth"
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"]}
        self.env["GRC_HIER_PATH"] = str(self.folder.parent)
        # A sanitizer's runtime must reach every process that loads the modules.
        self.env |= {k: os.environ[k] for k in ("LD_PRELOAD", "ASAN_OPTIONS") if k in os.environ}
        home.mkdir()

    def run(self, *command):
        return subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True)

    def grc(self, prefix, *flags):
        code = (
            "import sys; sys.path.insert(0, sys.argv.pop(1));"
            "from renyi.cli import main; sys.exit(main())"
        )
        return self.run(sys.executable, "-c", code, prefix / PACKAGES, "grc", *flags)

    def files(self):
        """Each link and file, apart from GNU Radio's own settings."""
        found = [*self.folder.parent.rglob("*"), *self.pth.parent.glob("*")]
        return {
            path: os.readlink(path) if path.is_symlink() else path.read_text()
            for path in found
            if path.is_symlink() or path.is_file()
        }


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "a user's hôme")


@pytest.fixture
def install(tmp_path):
    def copy(name="venv"):
        prefix = tmp_path / name
        for package in ("renyi", "gnuradio/renyi"):
            shutil.copytree(Path(renyi.__file__).parents[1] / package, prefix / PACKAGES / package)
        shutil.copytree(SOURCE / "grc", prefix / BLOCKS)
        return prefix

    return copy


def test_grc_compiles_and_runs_a_flowgraph_with_nothing_activated(user, install):
    prefix = install()
    done = user.grc(prefix)
    assert done.returncode == 0, done.stderr
    done = user.run("grcc", "-o", ".", SOURCE / "examples/snr_to_console.grc")
    assert done.returncode == 0, done.stdout + done.stderr
    done = user.run(GRC_PYTHON, "snr_to_console.py")
    assert done.returncode == 0 and "snr_db" in done.stdout, done.stderr


def test_a_second_install_takes_over_from_one_that_is_gone(user, install):
    old, new = install("old"), install("new")
    (old / BLOCKS / "renyi_retired.block.yml").touch()
    assert user.grc(old).returncode == 0
    shutil.rmtree(old)
    assert user.grc(new).returncode == 0
    links = [path for path in user.files() if path.is_symlink()]
    assert {path.name for path in links} == {"renyi", *os.listdir(SOURCE / "grc")}
    assert all(path.exists() and path.resolve().is_relative_to(new) for path in links)


@pytest.mark.parametrize("kind", ["file", "link", "pth"])
def test_a_file_of_the_users_in_the_way_stops_it_before_any_change(user, install, kind):
    mine = user.pth if kind == "pth" else user.folder / PROBE
    mine.parent.mkdir(parents=True)
    if kind == "link":
        mine.symlink_to(SOURCE / "grc" / PROBE)
    else:
        mine.write_text("# mine\n")
    before = user.files()
    done = user.grc(install())
    assert done.returncode == 2 and f"{mine} is in the way" in done.stderr
    assert user.files() == before


def test_remove_leaves_only_what_the_user_added_or_changed(user, install):
    prefix = install()
    assert user.grc(prefix).returncode == 0
    (user.folder / PROBE).unlink()
    mine = {user.folder / PROBE: "changed", user.folder / "notes.txt": "added"}
    for path, text in mine.items():
        path.write_text(text)
    assert user.grc(prefix, "--remove").returncode == 0
    assert user.files() == mine
    assert (prefix / BLOCKS / PROBE).exists() and (prefix / PACKAGES / "renyi/cli").exists()


def test_an_install_without_blocks_says_what_its_build_lacked(user, install):
    prefix = install()
    shutil.rmtree(prefix / PACKAGES / "gnuradio")
    done = user.grc(prefix)
    assert done.returncode == 2 and "gnuradio-dev" in done.stderr
    assert not user.files()


def test_it_names_another_copy_that_flowgraphs_would_load_instead(user, install):
    other = install("other") / PACKAGES
    user.env["PYTHONPATH"] = str(other)
    done = user.grc(install())
    assert done.returncode == 2 and str(other / "renyi") in done.stderr
