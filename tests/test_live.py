import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

import renyi
from renyi._arrays import in_parallel, raise_if_abandoned
from renyi._modulations.result import pooled
from renyi._modulations.tuning import Tuning
from renyi._recordings import Pace
from renyi._survey import Surveyor
from renyi._waveform import live
from renyi._waveform.follower import Follower
from renyi.cli._meter import Meter
from waveforms import received, shaped, waveform

RATE, BLOCK = 48000, 2400


@pytest.fixture
def clock(monkeypatch):
    """Stands in for the wall clock of a `Pace`."""
    now = [0.0]
    monkeypatch.setattr("renyi._recordings.pace.time", type("", (), {"monotonic": lambda: now[0]}))
    return now


def stream(x, clock, speed=1):
    """Each step of a stream that comes at that many times real time, with its time."""

    def blocks():
        for start in range(0, len(x), BLOCK):
            clock[0] = (start + BLOCK) / RATE / speed
            yield from (x[start : start + BLOCK], x[:0])

    follower = Follower("auto", Tuning(RATE))
    return [(clock[0], step) for step in live.follow(follower, "auto", blocks(), None)]


@pytest.mark.parametrize(("name", "sps", "lead_s"), [("qpsk", 5, 0), ("bpsk", 40, 0.77)])
def test_a_live_stream_reads_within_a_second_and_then_twice_a_second(clock, name, sps, lead_s):
    rng = np.random.default_rng(0)
    clean = np.r_[np.zeros(int(lead_s * RATE)), shaped(rng, name, 3 * RATE // sps, sps)]
    steps = stream(received(rng, clean, 12, sps, 0.3), clock)
    shown = [(time, s.now.snr_db) for time, s in steps if s.now and s.now.status == "ok"]
    times, levels = np.array(shown).T
    assert times[0] - lead_s < 1 and np.diff([*times, lead_s + 3]).max() <= 0.5
    np.testing.assert_allclose(levels, 12, atol=1.2)
    windows = [window for _, step in steps for window in step.windows]
    assert pooled([window.result for window in windows]).snr_db == pytest.approx(12, abs=0.3)
    assert sum(w.length for w in windows if w.result.status == "ok") > 0.9 * 3 * RATE


def test_a_live_stream_finds_the_rate_of_the_next_signal(clock):
    rng = np.random.default_rng(1)
    x = np.r_[waveform(rng, "qpsk", 15, 9600, 5), waveform(rng, "bpsk", 10, 9600, 20)]
    last = [window for _, step in stream(x, clock) for window in step.windows][-2].result
    assert (last.symbol_rate, last.snr_db) == pytest.approx((2400, 10), abs=1)


def test_a_recording_in_a_pipe_reads_as_it_does_from_a_file(clock):
    x = waveform(np.random.default_rng(2), "qpsk", 15, 12400, 5)
    steps = [step for _, step in stream(x, clock, speed=50)]
    whole = renyi.waveform_snr(x, "auto", RATE)
    assert pooled([w.result for step in steps for w in step.windows]).snr_db == whole.snr_db


def test_a_stalled_pipe_is_read_without_more_samples(clock):
    pace = Pace(RATE, 0.3)
    assert not pace.is_due(np.zeros(10 * RATE)) and not pace.is_due(np.zeros(0))
    clock[0] = 1.1
    assert pace.is_due(np.zeros(0)) and not pace.is_due(np.zeros(0))


def test_the_meter_holds_its_peak(capsys, monkeypatch):
    monkeypatch.setattr("renyi.cli._meter._SHORTEST_S", 0)
    rng, meter = np.random.default_rng(3), Meter()
    for snr_db in (17.5, 8.5, -30):
        meter.show(renyi.snr(received(rng, rng.choice([1, -1], 20_000) + 0j, snr_db, 1), "bpsk"))
    high, low, none = capsys.readouterr().err.splitlines()
    assert (high.count("#"), low.count("#"), high.index("|")) == (17, 8, low.index("|"))
    assert re.search(r"8\.\d \+/- 0\.1 dB .* peak 17\.\d", low) and "No reading" in none


@pytest.mark.parametrize("kind", ["cf32", "wav"])
def test_an_open_pipe_shows_a_meter_and_ctrl_c_gives_the_summary(tmp_path, kind):
    x = waveform(np.random.default_rng(4), "qpsk", 15, 9600, 5) / 4
    soundfile.write(tmp_path / "a.wav", x.view(np.float32).reshape(-1, 2), RATE)
    endless = bytearray(Path(tmp_path, "a.wav").read_bytes())
    endless[4:8] = endless[40:44] = b"\xff\xff\xff\x7f"
    ours, theirs = pty.openpty()
    line = f"gr-renyi snr - --format {kind} --sample-rate 48k --symbol-rate auto --json"
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(line.split(), preexec_fn=restore, **streams) as process:
        os.close(theirs)
        guard = threading.Timer(60, process.kill)
        guard.start()
        process.stdin.write(endless if kind == "wav" else x.tobytes())
        process.stdin.flush()
        seen = b""
        while b"peak 1" not in seen:
            seen += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        out = json.loads(process.stdout.read())
        guard.cancel()
    os.close(ours)
    assert (process.returncode, out["interrupted"]) == (0, True)
    assert out["snr_db"] == pytest.approx(15, abs=0.3) and b"\n" not in seen


def test_ctrl_c_before_any_window_still_gives_a_summary(command, monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Follower, "push", interrupt)
    np.ones(999, np.complex64).tofile(tmp_path / "a.cf32")
    status, out, _ = command("snr", tmp_path / "a.cf32", "--sample-rate", 8, "--symbol-rate", 1)
    assert status == 0 and "no reading: interrupted" in out


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_does_not_wait_for_the_core_and_stops_the_rest(workers):
    release, ended, started = threading.Event(), threading.Semaphore(0), []

    def work(part):
        started.append(part)
        if part.start == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)  # As a call into the core, which no signal ends.
        with contextlib.suppress(KeyboardInterrupt):
            raise_if_abandoned()
            started.append("went on")
        ended.release()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_parallel(work, 100, workers, 2**24)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not ended.acquire(blocking=False)
    release.set()
    assert ended.acquire(timeout=60) and "went on" not in started and len(started) <= workers


def test_ctrl_c_while_a_survey_reads_a_carrier_keeps_what_it_has_seen(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    x = waveform(np.random.default_rng(6), "qpsk", 15, 9600, 5).astype(np.complex64)
    surveyor = Surveyor(Tuning(RATE), None)
    assert not list(surveyor.push(x)) and surveyor.catch_up()[0].ongoing
    monkeypatch.setattr(surveyor, "_read", interrupt)
    with pytest.raises(KeyboardInterrupt):
        list(surveyor.read_all([x]))
    (carrier,) = surveyor.abandon()
    assert carrier.cn0_dbhz == pytest.approx(15 + 10 * np.log10(9600), abs=0.3)


def test_a_hurried_survey_gives_each_signal_once():
    rng = np.random.default_rng(5)
    clean = np.r_[np.zeros(60_000), shaped(rng, "qpsk", 30_000, 5), np.zeros(90_000)]
    x, surveyor, ended = received(rng, clean, 15, 5), Surveyor(Tuning(RATE), "auto"), []
    for start in range(0, len(x), 2 * RATE):
        assert not list(surveyor.push(x[start : start + 2 * RATE]))
        ended += [found for found in surveyor.catch_up() if not found.ongoing]
    (found,) = ended
    assert (found.start, found.stop) == pytest.approx((60_000, 210_000), abs=100)
    assert found.cn0_dbhz == pytest.approx(15 + 10 * np.log10(9600), abs=0.2)
    assert surveyor.finish() == []
