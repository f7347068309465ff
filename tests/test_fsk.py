"""FSK from IQ and SSB audio, and the choice between it and the other families."""

import json

import numpy as np
import pytest
import sigmf
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

import renyi
from flowgraphs import run
from gnuradio import blocks as stock
from gnuradio import digital, gr
from gnuradio import renyi as blocks
from renyi.cli import main
from renyi.testbed import fsk_bound, fsk_waveform
from signals import noise
from waveforms import fsk, received, shaped, voice

BAUD = 4800
KINDS = [(0.5, 0.3, 2), (0.32, 0.5, 2), (1, None, 2), (4, None, 2), (0.33, 0.5, 4), (1, None, 4)]


def read(x, ratio, constellation="auto", symbol_rate=BAUD, **options):
    return renyi.waveform_snr(x, constellation, ratio * BAUD, symbol_rate=symbol_rate, **options)


def keyed(bits, ratio, index, bt):
    tones = ndimage.gaussian_filter1d(np.repeat(2.0 * bits - 1, ratio), ratio * 0.1325 / bt)
    return np.exp(1j * np.pi * index * np.cumsum(tones) / ratio)


@pytest.mark.parametrize(("snr_db", "rate"), [(7, BAUD), (28, BAUD), (12, None)])
@pytest.mark.parametrize(("index", "bt", "levels"), KINDS)
def test_fsk_has_its_name_es_n0_deviation_and_carrier(index, bt, levels, snr_db, rate):
    rng = np.random.default_rng(0)
    x = received(rng, fsk(rng, 9000, 10, index, bt, levels), snr_db, 10, 0.7)
    result = read(x, 10, symbol_rate=rate, code_rate=0.5)
    assert (result.constellation, result.eye) == ("fsk" if levels == 2 else "4fsk", False)
    assert result.snr_db == pytest.approx(snr_db, abs=0.5)
    assert result.cn0_dbhz == pytest.approx(result.snr_db + 10 * np.log10(BAUD), abs=0.01)
    assert result.ebn0_db == pytest.approx(result.snr_db - 10 * np.log10(levels / 4), abs=0.02)
    assert result.deviation == pytest.approx(index * (levels - 1) / 2 * BAUD, rel=0.1)
    assert result.carrier_hz == pytest.approx(0.7 * BAUD, abs=0.02 * BAUD)
    assert result.symbol_rate == pytest.approx(BAUD, rel=1e-3)


@pytest.mark.parametrize("rate", [BAUD, None])
@pytest.mark.parametrize("ratio", [2, 8])
@pytest.mark.parametrize("name", ["gmsk_mod", "gfsk_mod"])
def test_gnu_radios_modulators_read_right(name, ratio, rate):
    rng, graph, sink = np.random.default_rng(1), gr.top_block(), stock.vector_sink_c()
    source = stock.vector_source_b(rng.integers(256, size=1125).tolist())
    graph.connect(source, getattr(digital, name)(ratio), sink)
    graph.run()
    result = read(received(rng, np.array(sink.data()), 15, ratio, 0.05), ratio, symbol_rate=rate)
    assert (result.constellation, result.snr_db) == ("fsk", pytest.approx(15, abs=0.4))
    # gfsk_mod turns by one radian a sample.
    deviation = 0.25 if name == "gmsk_mod" else ratio / 2 / np.pi
    assert result.deviation == pytest.approx(deviation * BAUD, rel=0.1)


def test_intervals_cover_and_the_error_is_above_the_bound():
    rng, errors, stds = np.random.default_rng(2), [], []
    for i in range(120):
        index, bt, levels = KINDS[i % len(KINDS)]
        x = fsk_waveform(index, 14, 2000, 8.3, bt=bt, levels=levels, offset=0.2, seed=rng)
        result = read(x, 8.3, "fsk,4fsk")
        errors.append(result.snr_db - 14)
        stds.append(result.std_db)
    assert 0.9 <= np.mean(np.abs(errors) < 1.96 * np.array(stds)) <= 0.99
    assert abs(np.mean(errors)) < 0.05
    assert fsk_bound(14, 2000, 8.3) < np.std(errors) < 0.2


def test_the_bound_with_the_phase_known_is_that_of_a_mean_and_a_variance():
    variance = (2 / 10 + 1 / 8) / 1000
    assert fsk_bound(10, 1000, 8) == pytest.approx(10 / np.log(10) * np.sqrt(variance))
    assert fsk_bound(10, 1000, 8, kind="envelope") > fsk_bound(10, 1000, 8)


@pytest.fixture(scope="module")
def gmsk():
    rng = np.random.default_rng(3)
    return received(rng, fsk(rng, 12_400, 8, 0.5, 0.4), 15, 8, 0.1)


@settings(max_examples=5)
@given(st.floats(-15, 15), st.floats(0, 6.3))
def test_gain_and_phase_change_only_the_power(gmsk, decades, phase):
    plain, other = read(gmsk, 8), read(gmsk.astype(complex) * 10**decades * np.exp(1j * phase), 8)
    assert other.snr_db == pytest.approx(plain.snr_db, abs=0.01)
    assert other.power_db == pytest.approx(plain.power_db + 20 * decades, abs=0.01)


@pytest.mark.parametrize("name", ["fsk", "GMSK", "msk", "gfsk", "qpsk, gmsk", ["4fsk", "fsk"]])
def test_every_name_of_two_levels_reads_them(gmsk, name):
    assert read(gmsk, 8, name).constellation == "fsk"


def test_a_name_or_a_rate_that_does_not_fit_leaves_only_the_cn0(gmsk):
    rng = np.random.default_rng(4)
    qpsk, four = shaped(rng, "qpsk", 5000, 8), fsk(rng, 5000, 8, 0.5, 0.5, levels=4)
    results = [read(received(rng, x, 15, 8), 8, "fsk") for x in (qpsk, four)]
    results += [read(gmsk, 8, symbol_rate=BAUD * factor) for factor in (0.5, 0.9, 2)]
    for result in results:
        assert result.status == "mismatch"
        assert result.cn0_dbhz == pytest.approx(15 + 10 * np.log10(BAUD), abs=0.4)


@pytest.mark.parametrize("rate", [BAUD, None])
@pytest.mark.parametrize(
    ("bits", "index"),
    [
        (np.random.default_rng(5).random(6000) < 0.2, 0.5),
        (np.random.default_rng(5).random(6000) < 0.15, 3),
        (np.r_[[0, 1] * 1500, np.random.default_rng(5).integers(2, size=2500)], 1),
        (np.ravel([(b, 1 - b) for b in np.random.default_rng(5).integers(2, size=3000)]), 1),
    ],
    ids=["unbalanced", "unbalanced and wide", "long preamble", "Manchester"],
)
def test_unscrambled_data_reads_as_two_levels(bits, index, rate):
    x = received(np.random.default_rng(6), keyed(bits, 10, index, 0.5), 22, 10, 0.3)
    result = read(x, 10, symbol_rate=rate)
    assert (result.constellation, result.snr_db) == ("fsk", pytest.approx(22, abs=0.5))
    assert result.symbol_rate == pytest.approx(BAUD, rel=1e-3)


@pytest.mark.parametrize("trouble", ["tone at 0 Hz", "DC", "neighbour", "Doppler", "SSB"])
def test_a_receivers_troubles_do_not_move_the_reading(trouble):
    rng, time = np.random.default_rng(7), np.arange(90_000)
    offset = {"tone at 0 Hz": 0.5, "Doppler": (time / 90_000 - 0.5) / 2, "SSB": 2.5}.get(
        trouble, 0.1
    )
    x = received(
        rng, fsk(rng, 9000, 10, 1 if trouble == "tone at 0 Hz" else 0.5, 0.5), 25, 10, offset
    )
    if trouble == "neighbour":
        x = x + fsk(rng, 9000, 10, 0.5, 0.4) * np.exp(0.54j * np.pi * time)
    # Real audio has the noise of both sidebands.
    x, loss_db = (x.real, 3.01) if trouble == "SSB" else (x + 0.3 * (trouble == "DC"), 0)
    result = read(x, 10, center=0 if trouble == "neighbour" else None)
    assert (result.constellation, result.eye) == ("fsk", False)
    assert result.snr_db == pytest.approx(25 - loss_db, abs=0.4)


def unkeyed(kind, rng, count=48_000):
    time = np.arange(count)
    if kind == "OFDM":
        bins = np.pad(1j ** rng.integers(4, size=(count // 320, 52)), ((0, 0), (0, 204)))
        symbols = np.fft.ifft(bins) * 256 / np.sqrt(52)
        return np.hstack([symbols[:, -64:], symbols]).ravel()
    chips = time / 5 + rng.integers(128, size=count)[time // 640]
    frequency = {
        "voice": 0.03 * voice(rng, count),
        "noise": 0.1 * signal.lfilter(*signal.butter(4, 0.1), rng.normal(size=count)),
        "tone": 0.03 * np.sin(np.pi * time / 10),
        "chirps": (chips % 128 / 128 - 0.5) / 5,
        "carrier": 0 * time,
    }[kind]
    return np.exp(2j * np.pi * np.cumsum(frequency))


@pytest.mark.parametrize("rate", [BAUD, None])
@pytest.mark.parametrize("kind", ["voice", "noise", "tone", "chirps", "carrier", "OFDM"])
def test_what_is_not_keyed_gets_no_name_and_no_es_n0(kind, rate):
    rng = np.random.default_rng(8)
    result = read(received(rng, unkeyed(kind, rng), 20, 10, 0.7), 10, symbol_rate=rate)
    assert result.status == "mismatch"
    assert np.isfinite(result.cn0_dbhz)


@pytest.mark.parametrize("name", ["bpsk", "qpsk", "8psk"])
@pytest.mark.parametrize("snr_db", [7, 25])
def test_psk_in_audio_that_leaves_no_floor_is_not_fsk(name, snr_db):
    rng = np.random.default_rng(9)
    x = received(rng, shaped(rng, name, 6000, 4), snr_db + 3, 4, 1).real
    assert read(x, 4).constellation == name


def test_the_block_and_the_command_read_fsk(gmsk, tmp_path, capsys):
    reports = run(blocks.waveform_snr_c("auto", 8 * BAUD, BAUD), gmsk)["report"]
    assert [report["constellation"] for report in reports] == ["fsk"] * 3
    assert [report["snr_db"] for report in reports] == pytest.approx([15] * 3, abs=0.4)
    assert [report["deviation"] for report in reports] == pytest.approx([1200] * 3, rel=0.05)
    gmsk.tofile(tmp_path / "x.cf32")
    line = ["snr", str(tmp_path / "x.cf32"), "--sample-rate", "38400", "--symbol-rate", "auto"]
    main([*line, "--json", "--plot", str(tmp_path / "x.svg")])
    summary = json.loads(capsys.readouterr().out)
    assert (summary["snr_db"], summary["eye"]) == (pytest.approx(15, abs=0.3), False)
    main(line)
    assert f"deviation {summary['deviation']:.0f} Hz" in capsys.readouterr().out


def test_the_block_stops_naming_fsk_that_turns_into_a_voice():
    rng = np.random.default_rng(10)
    x = np.r_[fsk(rng, 8200, 10, 0.5, 0.5), unkeyed("noise", rng, 90_000)]
    block = blocks.waveform_snr_c("auto", 10 * BAUD, BAUD)
    statuses = [report["status"] for report in run(block, received(rng, x, 20, 10))["report"]]
    assert statuses[:2] == ["ok", "ok"]
    assert set(statuses[2:]) == {"mismatch"}


@pytest.mark.parametrize("added_db", [None, 15, 8])
def test_dmr_is_four_level_fsk_and_follows_added_noise(recordings, added_db):
    path = recordings / "iq" / "dmr_capacity_plus_48k.sigmf-meta"
    x = sigmf.fromfile(str(path)).read_samples()
    result = clean = renyi.waveform_snr(x, "auto", 48_000)
    expected = 17.6  # Against the floor beside it.
    if added_db is not None:
        added = noise(
            np.random.default_rng(11), len(x), 10 * clean.signal_power / 10 ** (added_db / 10)
        )
        result = renyi.waveform_snr(x + added, "auto", 48_000, symbol_rate=4800)
        expected = -10 * np.log10(10 ** (-clean.snr_db / 10) + 10 ** (-added_db / 10))
    assert (result.constellation, result.symbol_rate) == ("4fsk", pytest.approx(4800, rel=1e-3))
    assert result.snr_db == pytest.approx(expected, abs=1 if added_db is None else 0.7)
    assert result.deviation == pytest.approx(1944, rel=0.15)  # ETSI TS 102 361-1


@pytest.mark.parametrize("blind", [False, True])
def test_urh_and_aero_bursts_have_their_family_and_rate(recordings, blind):
    urh = np.fromfile(recordings / "iq" / "fsk.complex", np.complex64), 1e6
    aero = soundfile.read(recordings / "iq" / "1200bps_burst_sample1.wav")
    for (x, rate), baud in ((urh, 10_000), (aero, 1200)):
        result = renyi.waveform_snr(x, "auto", rate, symbol_rate=None if blind else baud)
        assert (result.constellation, result.eye) == ("fsk", False)
        assert result.symbol_rate == pytest.approx(baud, rel=0.01)


@pytest.mark.parametrize("rate", [BAUD, None])
@pytest.mark.parametrize("ripple", ["echo", "unequal tones"])
def test_a_ripple_in_the_envelope_is_named_and_is_no_noise(ripple, rate):
    rng = np.random.default_rng(12)
    bits = rng.integers(2, size=6000)
    x = keyed(bits, 10, 0.7 if ripple == "echo" else 2, 0.5)
    x = x + 0.2j * np.roll(x, 6) if ripple == "echo" else x * 1.26 ** np.repeat(bits, 10)
    result = read(received(rng, x / x.std(), 27, 10, 0.3), 10, symbol_rate=rate)
    assert (result.constellation, result.snr_db) == ("fsk", pytest.approx(27, abs=0.5))
    assert {"isi", "interference"} & set(result.impairments)


@pytest.mark.parametrize("snr_db", [10, 16, 27])
@pytest.mark.parametrize("echo", [0, 0.2j])
def test_an_echo_is_no_noise_where_a_channel_filter_hides_the_floor(echo, snr_db):
    rng = np.random.default_rng(16)
    x = fsk(rng, 5000, 8, 0.5, 0.3)
    x = x + echo * np.roll(x, 8)
    x = signal.oaconvolve(received(rng, x / x.std(), snr_db, 8), signal.firwin(201, 0.29), "same")
    result = read(x + 1e-3 * noise(rng, len(x)), 8)
    assert (result.constellation, result.snr_db) == ("fsk", pytest.approx(snr_db, abs=1))
    assert snr_db < 16 or ("isi" in result.impairments) == bool(echo)


@pytest.mark.parametrize("rate", [BAUD, None])
@pytest.mark.parametrize("snr_db", [9, 16])
@pytest.mark.parametrize("kind", ["Manchester", "smoothed phase"])
def test_bpsk_with_a_level_envelope_is_not_fsk(kind, snr_db, rate):
    rng = np.random.default_rng(13)
    signs = rng.choice([-1.0, 1.0], 3000)
    x = np.kron(signs, np.repeat([1, -1], 8)) + 0j
    if kind == "smoothed phase":
        x = np.exp(0.5j * np.pi * ndimage.gaussian_filter1d(np.repeat(signs, 8), 1))
    result = read(received(rng, x, snr_db, 8, 0.3), 8, symbol_rate=rate)
    assert result.constellation in ("bpsk", "")


def test_a_sideband_of_fm_with_two_tones_is_not_psk():
    rng, time = np.random.default_rng(14), np.arange(48_000) / 48_000
    audio = np.sin(2 * np.pi * 1000 * time) + 0.3 * np.sin(2 * np.pi * 88.5 * time)
    x = received(rng, np.exp(2j * np.pi * 2500 / 48_000 * np.cumsum(audio)), 21, 10, 0.3)
    result = read(x, 10, symbol_rate=None)
    assert (result.status, result.constellation) == ("mismatch", "")
    assert result.cn0_dbhz == pytest.approx(21 + 10 * np.log10(BAUD), abs=0.5)


def test_a_refusal_advises_only_what_has_not_been_tried(gmsk):
    rng = np.random.default_rng(15)
    eight = read(received(rng, fsk(rng, 3000, 16, 1, levels=8), 27, 16), 16)
    assert (eight.status, eight.constellation) == ("mismatch", "")
    assert "auto" not in eight.cause
    assert "try auto" in read(gmsk, 8, "qpsk").cause
    carrier = received(rng, np.ones(96_000), 20, 10, 0.7)
    assert "bare carrier" in read(carrier, 10, symbol_rate=None).cause


def test_weak_wide_tones_read_right_behind_a_close_channel_filter():
    rng = np.random.default_rng(17)
    x = received(rng, fsk(rng, 9000, 16, 4), 10, 16)
    x = signal.oaconvolve(x, signal.firwin(201, 2.9 / 8), "same") + 1e-3 * noise(rng, len(x))
    assert read(x, 16).snr_db == pytest.approx(10, abs=0.5)
