"""The named constellations, and points from a file."""

import json

import numpy as np
import pmt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from flowgraphs import run, send
from gnuradio import blocks, dtv, gr, renyi
from renyi.cli import main
from signals import noise, symbols
from waveforms import FINE, fsk, pulse, received

# Our name, and the modulation and code rate of GNU Radio's modulator. An s marks a short frame.
DVB = """
8apsk-5/9-L 8APSK 100_180     8apsk-26/45-L 8APSK 104_180    16apsk-1/2-L 8_8APSK 90_180
16apsk-8/15-L 8_8APSK 96_180  16apsk-5/9-L 8_8APSK 100_180   16apsk-3/5-L 8_8APSK 18_30
16apsk-2/3-L 8_8APSK 20_30    16apsk-26/45 16APSK 26_45      16apsk-3/5 16APSK 3_5
16apsk-28/45 16APSK 28_45     16apsk-23/36 16APSK 23_36      16apsk-25/36 16APSK 25_36
16apsk-13/18 16APSK 13_18     16apsk-140/180 16APSK 140_180  16apsk-77/90 16APSK 154_180
16apsk-7/15 16APSK s7_15      16apsk-8/15 16APSK s8_15       16apsk-32/45 16APSK s32_45
32apsk-2/3-L 4_12_16APSK 2_3  32apsk-2/3-short 4_12_16APSK s2_3
32apsk-32/45-short 4_12_16APSK s32_45                        32apsk-32/45 4_8_4_16APSK 128_180
32apsk-11/15 4_8_4_16APSK 132_180                            32apsk-7/9 4_8_4_16APSK 140_180
64apsk-32/45-L 64APSK 128_180 64apsk-7/9 8_16_20_20APSK 7_9  64apsk-4/5 8_16_20_20APSK 4_5
64apsk-5/6 8_16_20_20APSK 5_6 64apsk-11/15 4_12_20_28APSK 132_180
128apsk-3/4 128APSK 135_180   128apsk-7/9 128APSK 140_180    256apsk-29/45-L 256APSK 116_180
256apsk-31/45 256APSK 124_180 256apsk-32/45 256APSK 128_180  256apsk-3/4 256APSK 135_180
256apsk-2/3-L 256APSK 20_30   256apsk-11/15-L 256APSK 22_30  16apsk-2/3 16APSK 2_3
32apsk-9/10 32APSK 9_10
"""
DVB = np.reshape(DVB.split(), (-1, 3)).tolist()


def dvb_points(modulation, rate, count):
    frame = dtv.FECFRAME_SHORT if rate.startswith("s") else dtv.FECFRAME_NORMAL
    settings = getattr(dtv, "C" + rate.lstrip("s")), getattr(dtv, "MOD_" + modulation)
    top, sink = gr.top_block(), blocks.vector_sink_c()
    source = blocks.vector_source_b(list(range(count)) * 64)
    modulator = dtv.dvbs2_modulator_bc(frame, *settings, dtv.INTERPOLATION_OFF)
    top.connect(source, modulator, sink)
    top.run()
    points = np.array(sink.data()[:count])
    return points / np.sqrt(np.mean(abs(points) ** 2))


@pytest.mark.parametrize(("name", "modulation", "rate"), DVB)
def test_the_points_are_those_of_the_stock_modulator_and_the_group_finds_them(
    name, modulation, rate
):
    ours = renyi.constellation(name)
    theirs = dvb_points(modulation, rate, int(name.partition("apsk")[0]))
    distances = abs(ours[:, None] - theirs)
    assert len(ours) == len(theirs)
    assert max(distances.min(0).max(), distances.min(1).max()) < 1e-3

    snr_db = 10 * np.log10(len(ours)) + 6
    x = symbols(np.random.default_rng(0), theirs, snr_db, 4096, offset=None)
    result = renyi.snr(x, "DVB-S2X")
    assert len(renyi.constellation(result.constellation)) == len(ours)
    assert result.snr_db == pytest.approx(snr_db, abs=0.6)


@pytest.mark.parametrize(
    ("name", "count", "snr_db"),
    [
        ("ook", 2, 12),
        ("4pam", 4, 15),
        ("8qam", 8, 14),
        ("32psk", 32, 26),
        ("512qam", 512, 33),
        ("4096qam", 4096, 42),
    ],
)
def test_the_other_names_read_at_any_offset(name, count, snr_db):
    assert len(renyi.constellation(name)) == count
    result = renyi.snr(
        symbols(np.random.default_rng(1), name, snr_db, (4, 4096), offset=None), name
    )
    assert result.snr_db == pytest.approx(snr_db, abs=0.4)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("QPSK 1/2", "qpsk"),
        ("8psk-3/5", "8psk"),
        ("qam64_5_6", "64qam"),
        ("256QAM R3/4", "256qam"),
        ("16APSK 6/8", "16apsk-3/4"),
        ("16apsk 1/2", "16apsk-1/2-l"),
    ],
)
def test_a_code_rate_may_follow_any_name(text, name):
    x = symbols(np.random.default_rng(0), name, 35, 1024)
    assert renyi.snr(x, text).constellation == name


@pytest.mark.parametrize(
    ("text", "words"), [("16apsk-1/3", "depend on the code rate"), ("64apsk", "64apsk-4/5")]
)
def test_a_name_that_fixes_no_points_says_which_would(text, words):
    with pytest.raises(ValueError, match=words):
        renyi.constellation(text)


@pytest.mark.parametrize("offset", [0, 1e-5, 3e-4, 0.21, -0.4])
@pytest.mark.parametrize("snr_db", [5, 15, 30])
def test_auto_tells_on_off_keying_from_bpsk_with_a_carrier(offset, snr_db):
    rng = np.random.default_rng(2)
    keyed = renyi.snr(symbols(rng, "ook", snr_db, (4, 4096), offset=offset), "auto")
    assert set(keyed.constellation) == {"ook"}
    assert keyed.snr_db == pytest.approx(snr_db, abs=0.5)
    for carrier in (0.4, 0.6j):
        gain_db = 10 * np.log10(1 + abs(carrier) ** 2)
        points = np.array([1, -1]) + carrier
        leaky = renyi.snr(symbols(rng, points, snr_db + gain_db, 4096, offset=offset), "auto")
        assert (leaky.constellation, leaky.snr_db) == ("bpsk", pytest.approx(snr_db, abs=0.5))


@pytest.mark.parametrize("asked", ["ook", "auto"])
@pytest.mark.parametrize("offset", [0, 0.08])
@pytest.mark.parametrize(("duty", "depth"), [(0.25, 0), (0.75, 0), (0.5, 0.4)])
def test_on_off_keying_reads_its_mean_power_at_any_duty_and_through_a_fade(
    duty, depth, offset, asked
):
    rng, t = np.random.default_rng(7), np.arange(4096)
    sent = (rng.random(4096) < duty) * (1 + depth * np.sin(t / 400)) * np.exp(1j * offset * t)
    result = renyi.snr(sent + noise(rng, 4096, 0.005), asked)
    assert result.snr_db == pytest.approx(10 * np.log10(np.mean(abs(sent) ** 2) / 0.005), abs=0.45)


@pytest.mark.parametrize(("name", "snr_db"), [("8apsk-5/9-L", 5), ("256apsk-11/15-L", 25)])
def test_the_scramblers_quarter_turns_leave_the_reading_and_the_name(name, snr_db):
    rng = np.random.default_rng(8)
    x = symbols(rng, name, snr_db, 4096) * 1j ** rng.integers(4, size=4096)
    result = renyi.snr(x, "dvbs2x")
    assert result.snr_db == pytest.approx(snr_db, abs=0.2 + 3 * result.std_db)
    assert len(renyi.constellation(result.constellation)) == int(name.partition("apsk")[0])


@given(st.permutations(["ook", "bpsk", "qpsk"]), st.sampled_from([0, 0.1]))
def test_the_fit_of_on_off_keying_lies_about_its_own_points(names, offset):
    x = symbols(np.random.default_rng(3), "ook", 30, 1024, offset=offset)
    fit = renyi.fit_symbols(x, names)
    assert abs(fit.symbols[:, None] - renyi.constellation("ook")).min(1).max() < 0.15


POINTS = renyi.constellation("16qam")
SHARES = np.exp(-(abs(POINTS) ** 2)) / np.exp(-(abs(POINTS) ** 2)).sum()
TABLES = {
    "plain": ("", "{0.real} {0.imag} {1}\n"),
    "complex": ("# shaped\n", "{0}, {1}\r\n\r\n"),
    "reordered": ("Index,Probability,Q,I\n", "7,{1},{0.imag},{0.real}\n"),
    "decimal commas": ("\ufeffMy points\nI;Q;P\n", "{0.real};{0.imag};{1}\n"),
}


@pytest.mark.parametrize("form", TABLES)
def test_the_command_takes_points_and_probabilities_from_a_file(form, tmp_path, capsys):
    head, row = TABLES[form]
    text = head + "".join(row.format(*pair) for pair in zip(POINTS, SHARES, strict=True))
    (tmp_path / "p.txt").write_text(text.replace(".", ",") if "commas" in form else text)
    x = symbols(np.random.default_rng(4), "16qam", 10, 4096, p=SHARES)
    x.tofile(tmp_path / "x.cf32")
    main(["snr", str(tmp_path / "x.cf32"), "--points", str(tmp_path / "p.txt"), "--json"])
    expected = renyi.snr(x, POINTS, probabilities=SHARES).snr_db
    assert json.loads(capsys.readouterr().out)["snr_db"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,0\n-1,O\n", "line 2: 'o'"),
        ("0,7,0,7\n", "unclear"),
        ("1 1\n1\n", "line 2"),
        ("", "no p"),
    ],
)
def test_a_bad_file_of_points_says_where(text, words, tmp_path, capsys):
    (tmp_path / "p.txt").write_text(text)
    with pytest.raises(SystemExit):
        main(["snr", "x.cf32", "--points", str(tmp_path / "p.txt")])
    assert words in capsys.readouterr().err


def test_waveforms_and_pdus_take_probabilities():
    rng = np.random.default_rng(5)
    sent = rng.choice(POINTS, 20_000, p=SHARES) / np.sqrt(SHARES @ abs(POINTS) ** 2)
    x = (
        noise(rng, 4 * len(sent), 4 * 10**-1.1)
        + signal.upfirdn(pulse(0.35)[:: FINE // 4], sent, 4)[: 4 * len(sent)]
    )
    read = renyi.waveform_snr(x, "16qam", 4, symbol_rate=1, probabilities=SHARES)
    assert read.snr_db == pytest.approx(11, abs=0.4)
    reports = run(renyi.waveform_snr_c("16qam", 4, 1, probabilities=SHARES), x)["report"]
    assert np.median([r["snr_db"] for r in reports]) == pytest.approx(11, abs=0.4)
    payload = pmt.to_pmt((sent + noise(rng, len(sent), 10**-1.1)).astype(np.complex64))
    block = renyi.pdu_snr("16qam", probabilities=SHARES)
    ((pdu,),) = send(block, "pdus", [pmt.cons(pmt.make_dict(), payload)], "pdus")
    assert pmt.to_python(pmt.car(pdu))["snr_db"] == pytest.approx(11, abs=0.3)


def test_a_code_rate_after_a_waveforms_name_gives_eb_n0():
    rng = np.random.default_rng(6)
    x = received(rng, fsk(rng, 3000, 8, 0.5, 0.5), 15, 8)
    read = renyi.waveform_snr(x, "GMSK 1/2", 8, symbol_rate=1)
    assert (read.snr_db, read.ebn0_db) == pytest.approx((15, 18.01), abs=0.5)
