import io
import json
import os
import tarfile
import zipfile
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from renyi._recordings import archives, expand, open_recording
from renyi._recordings.raw import Layout, decode

NOON = datetime(2026, 1, 31, 12, 0, 5, tzinfo=timezone.utc)
PAIRS = np.random.default_rng(0).normal(0, 0.1, (30_000, 2)).astype(np.float32)
IQ = PAIRS.view(np.complex64)[:, 0]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def samples(name, *kind, **options):
    return np.concatenate(list(open_recording(name, *kind, **options).blocks(7001)))[:, 0]


def meta(captures=({"core:sample_start": 0},), **fields):
    fields = {"datatype": "cf32_le", "sample_rate": 1000, "version": "1.2.0"} | fields
    fields = {f"core:{key}": value for key, value in fields.items()}
    return json.dumps({"global": fields, "captures": captures, "annotations": []}).encode()


def pack(name, files):
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for inner, data in files.items():
                archive.writestr(inner, data)
        return
    with tarfile.open(name, "w:" + name.partition(".sigmf")[2][1:]) as archive:
        for inner, data in files.items():
            info = tarfile.TarInfo(inner)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))


@pytest.mark.parametrize(
    ("name", "dtype", "zero", "full"),
    [
        ("a.c64", "<f4", 0, 1),
        ("a.cf64", "<f8", 0, 1),
        ("a.complex32s", "<i2", 0, 2**15),
        ("a.complex32u", "<u2", 2**15, 2**15),
        ("a.uc8", "u1", 128, 128),
        ("gqrx_20260131_120005_437000000_48000_fc.raw", "<f4", 0, 1),
        ("2026-01-31_12-00-05_48000SPS_437000000Hz.s16", "<i2", 0, 2**15),
        ("2026-01-31_12-00-05_48000SPS_437000000Hz.s8", "i1", 0, 128),
    ],
)
def test_raw_formats_give_back_what_was_written(name, dtype, zero, full):
    (PAIRS if full == 1 else np.floor(PAIRS * full) + zero).astype(dtype).tofile(name)
    np.testing.assert_allclose(samples(name), IQ, atol=0 if full == 1 else 1.5 / full)


def test_flac_is_exact_and_ogg_is_close():
    soundfile.write("a.flac", PAIRS, 48000)
    np.testing.assert_allclose(samples("a.flac"), IQ, atol=1e-4)
    tone = 0.3 * np.sin(0.1 * np.arange(30_000))
    soundfile.write("a.ogg", tone, 48000)
    assert np.std(samples("a.ogg") - tone) < 0.02
    assert "lossy" in open_recording("a.ogg").assumed[0] and not open_recording("a.flac").assumed


@pytest.mark.parametrize(
    ("name", "rate", "frequency", "time"),
    [
        ("gqrx_20260131_120005_437505000_1800000_fc.raw", 1.8e6, 437.505e6, NOON),
        ("g001_433.92M_250k.cs16", 250e3, 433.92e6, None),
        ("baseband_137100000Hz_12-00-05_31-01-2026.wav", 8000, 137.1e6, None),  # Local time.
        ("SDRSharp_20260131_120005Z_137500000Hz_IQ.wav", 8000, 137.5e6, NOON),
        ("SDRSharp_20260131_120005Z_7100kHz_IQ.wav", 8000, 7.1e6, NOON),
        ("2026-01-31_12-00-05_6000000SPS_1701300000Hz.cf32", 6e6, 1701.3e6, NOON),
        ("2026-01-31_12-00-05-250_6SPS_17Hz.f32", 6, 17, NOON.replace(microsecond=250_000)),
        ("2026-01-31_12-00-05-1769860805.000000_2400000SPS_17Hz.wav", 8000, 17, NOON),
        ("gqrx_20269999_120005_0_48000_fc.raw", 48000, None, None),
        ("qpsk_9600_5k.cf32", None, None, None),
    ],
)
def test_a_recorders_name_gives_rate_frequency_and_time(name, rate, frequency, time):
    soundfile.write(name, PAIRS, 8000) if name.endswith(".wav") else PAIRS.tofile(name)
    recording = open_recording(name)
    assert (recording.sample_rate, *recording.captures[0][1:3]) == (rate, frequency, time)
    assert not recording.real


@pytest.mark.parametrize(
    "name",
    [
        "gqrx_20260131_120005_437505000.wav",
        "audio_137100000Hz_12-00-05_31-01-2026.wav",
        "SDRSharp_20260131_120005Z_137500000Hz_AF.wav",
        "satnogs_123_2026-01-31T12-00-05.ogg",
    ],
)
def test_a_recorders_audio_is_not_taken_for_iq(name):
    soundfile.write(name, PAIRS, 8000)
    recording = open_recording(name)
    assert (recording.real, recording.channels, recording.captures[0].frequency) == (True, 2, None)


def test_stereo_with_equal_channels_is_audio():
    mono = np.r_[np.zeros(70_000, np.float32), PAIRS[:, 0]]
    soundfile.write("a.wav", np.c_[mono, mono], 8000, "FLOAT")
    np.testing.assert_array_equal(samples("a.wav"), mono)
    assert open_recording("a.wav", iq=False).channels == 2


@pytest.mark.parametrize("gains", [(1, 0.9), (1, 0), (0, 1), (-0.5, 1)])
def test_one_sound_at_two_levels_is_audio(gains):
    stereo = np.outer(PAIRS[:, 0], gains) + 1e-3 * PAIRS[::-1] + [0.01, -0.02]
    soundfile.write("a.wav", stereo, 8000, "FLOAT")
    np.testing.assert_allclose(samples("a.wav"), stereo[:, np.argmax(gains)], atol=1e-6)


def test_a_click_or_strong_bpsk_at_0_hz_does_not_make_iq_audio():
    click = PAIRS * 1e-5
    click[0] = 1
    bpsk = np.outer(np.sign(PAIRS[::-1, 0]), [0.4, 0.3]) + 0.1 * PAIRS
    for pairs in (click, bpsk):
        soundfile.write("a.wav", pairs, 8000, "FLOAT")
        assert not open_recording("a.wav").real


@pytest.mark.parametrize("name", ["a.raw", "a.iq", "a.s16", "a.f32"])
def test_a_disputed_extension_asks_for_the_format(name):
    PAIRS.tofile(name)
    with pytest.raises(ValueError, match=r"tools disagree.*--format"):
        open_recording(name)


@pytest.mark.parametrize("level", [0.7, 3, 20, 50])
def test_samples_in_the_other_8_bit_format_are_refused(level):
    codes = np.floor(PAIRS * 10 * level).clip(-128, 127)
    codes.astype("i1").tofile("signed.cu8")
    (codes + 128).astype("u1").tofile("unsigned.cs8")
    for name, right in (("signed.cu8", "cs8"), ("unsigned.cs8", "cu8")):
        with pytest.raises(ValueError, match=f"--format {right}"):
            samples(name)
        assert len(samples(name, right)) == len(IQ)


@pytest.mark.parametrize("level", [120, 126, 127, 200])
def test_a_full_scale_or_clipped_signal_is_not_taken_for_the_other_format(level):
    tone = np.exp(0.1234j * np.arange(len(IQ))).view(float)
    for values in (tone, PAIRS * 10, 0.8 * np.sign(PAIRS[::-1]) + PAIRS):
        np.round(level * values).clip(-128, 127).astype("i1").tofile("a.cs8")
        assert len(samples("a.cs8")) == len(IQ)


@pytest.mark.parametrize("stated", [0, 1200])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("kind", ["WAV", "RF64", "W64"])
def test_a_wav_that_understates_its_size_is_read_whole(kind, subtype, stated):
    for name, count in (("whole.wav", len(PAIRS)), ("start.wav", stated)):
        soundfile.write(name, PAIRS[:count], 8000, subtype, format=kind)
    whole, start = Path("whole.wav").read_bytes(), Path("start.wav").read_bytes()
    header = whole.index(b"data") + (24 if kind == "W64" else 8)
    Path("a.wav").write_bytes(start[:header] + whole[header:])
    with pytest.warns(UserWarning, match="understates"):
        np.testing.assert_allclose(samples("a.wav"), samples("whole.wav"), atol=0.006)


def test_a_wav_over_4_gb_is_read_past_its_wrapped_size():
    soundfile.write("a.wav", PAIRS, 8000)
    os.truncate("a.wav", os.path.getsize("a.wav") + 2**32)
    with pytest.warns(UserWarning, match="understates"):
        assert open_recording("a.wav").length == len(IQ) + 2**30


@pytest.mark.parametrize("trailer", [b"LIST\4\0\0\0INFO", b"TAG" + bytes(125)])
def test_what_follows_the_samples_of_a_wav_is_not_read(trailer):
    soundfile.write("a.wav", PAIRS, 8000)
    Path("a.wav").write_bytes(Path("a.wav").read_bytes() + trailer)
    assert len(samples("a.wav")) == len(IQ)


@pytest.mark.parametrize("name", ["a.rf64", "a.w64", "a.flac", "a.ogg"])
def test_truncated_audio_says_so_and_gives_what_is_there(name):
    soundfile.write(name, np.tile(PAIRS, (4, 1)), 48000)
    os.truncate(name, os.path.getsize(name) // 2)
    with pytest.warns(UserWarning, match="truncated"):
        assert len(IQ) < len(samples(name)) <= 2 * len(IQ)


@pytest.mark.parametrize("end", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_each_recording_of_an_archive_keeps_its_own_samples(end):
    whole = np.round(PAIRS * 2**15).astype(">i2")
    files = {"x/._a.sigmf-meta": b"\0\5", "x/a.sigmf-data": IQ[:99].tobytes()}
    files |= {"x/a.sigmf-meta": meta(), "x/b.sigmf-meta": meta(datatype="ci16_be", sample_rate=5)}
    pack(f"p{end}", files | {"x/b.sigmf-data": whole.tobytes(), "x/._b.sigmf-data": b"\0\5"})
    a, b = (entry.name for entry in expand([f"p{end}"]))
    assert (a, open_recording(a).sample_rate, open_recording(b).sample_rate) == (
        f"p{end}#x/a",
        1000,
        5,
    )
    np.testing.assert_array_equal(samples(a), IQ[:99])
    np.testing.assert_allclose(samples(b), IQ, atol=1e-4)
    with pytest.raises(ValueError, match="2 recording"):
        open_recording(f"p{end}")


@pytest.mark.parametrize("end", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
@pytest.mark.parametrize("fault", ["cut", "flipped"])
def test_a_damaged_archive_gets_a_message(end, fault):
    pack(f"p{end}", {"a.sigmf-meta": meta(), "a.sigmf-data": IQ.tobytes()})
    data = bytearray(Path(f"p{end}").read_bytes())
    if fault == "cut":
        del data[len(data) // 2 :]
    else:
        data[1030 if end == ".sigmf" else len(data) // 2] ^= 0xFF  # A plain tar checks its headers.
    Path(f"p{end}").write_bytes(data)
    with pytest.raises(ValueError, match="truncated, or is not valid"):
        samples(f"p{end}")


@pytest.mark.parametrize("end", [".sigmf.gz", ".sigmf.zip"])
def test_an_archive_that_unpacks_past_the_limit_is_refused(end, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED", 10**5)
    pack(f"p{end}", {"a.sigmf-meta": meta(), "a.sigmf-data": bytes(10**6)})
    with pytest.raises(ValueError, match="limit"):
        open_recording(f"p{end}")


def test_a_collection_and_a_folder_give_each_recording_once():
    Path("d").mkdir()
    for name in "ab":
        Path(f"d/{name}.sigmf-meta").write_bytes(meta())
        IQ.tofile(f"d/{name}.sigmf-data")
    streams = [{"name": "a", "hash": ""}, ["b", ""]]
    Path("d/c.sigmf-collection").write_text(json.dumps({"collection": {"core:streams": streams}}))
    for name in ("d", "d/c.sigmf-collection"):
        assert [entry.name for entry in expand([name])] == ["d/a.sigmf-meta", "d/b.sigmf-meta"]


@pytest.mark.parametrize("offset", [0, 5000])
def test_captures_give_headers_retunes_and_times(offset):
    captures = [
        {"core:header_bytes": 4, "core:frequency": 1e8, "core:datetime": "2026-01-31T12:00:05Z"},
        {"core:header_bytes": 6},
        {"core:frequency": 2e8},
        {"core:datetime": "2026-01-31T13:00:05.000000000Z"},
    ]
    for capture, start in zip(captures, (0, 500, 9000, 20_000), strict=True):
        capture["core:sample_start"] = offset + start
    Path("a.sigmf-meta").write_bytes(meta(captures, offset=offset, dataset="a.x", trailing_bytes=3))
    Path("a.x").write_bytes(b"head" + IQ[:500].tobytes() + b"header" + IQ[500:].tobytes() + b"end")
    np.testing.assert_array_equal(samples("a.sigmf-meta"), IQ)
    recording = open_recording("a.sigmf-meta")
    found = [
        (c.start, c.frequency, (c.time - NOON).total_seconds(), sum(map(len, blocks)))
        for c, blocks in recording.stretches(recording.blocks(4500))
    ]
    assert found == [(0, 1e8, 0, 9000), (9000, 2e8, 9, 11_000), (20_000, 2e8, 3600, 10_000)]


@given(st.lists(st.none() | st.integers(1, 50), max_size=40), st.integers(1, 9))
def test_how_bytes_arrive_does_not_change_the_samples(arrivals, count):
    source, sizes = io.BytesIO(IQ[:99].tobytes()), iter(arrivals)

    def fill(buffer):
        size = next(sizes, 1000)
        return size and source.readinto(buffer[:size])

    blocks = list(decode("a", fill, Layout("cf32_le", 1), count))
    np.testing.assert_array_equal(np.concatenate(blocks)[:, 0], IQ[:99])
