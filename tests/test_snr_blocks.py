import dataclasses

import numpy as np
import pmt
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowgraphs import run, tag
from gnuradio import blocks, channels, digital, filter, gr, renyi
from links import dvbs2, ofdm
from signals import SIX, noise, symbols

BOTH = [renyi.probe_snr_c, renyi.carrier_robust_snr_cc]


def sink_for(make):
    return blocks.vector_sink_f() if make is renyi.probe_snr_c else blocks.vector_sink_c()


@given(st.sampled_from(BOTH), st.sampled_from([0, 300, 1700]), st.integers(1, 5000))
def test_any_buffer_size_gives_the_array_calls_values(make, hop, buffer):
    x = symbols(np.random.default_rng(hop), "16qam", 16, 6000, offset=0.02)
    reports = run(make("16qam", 1000, hop=hop), x, buffer=buffer, output=sink_for(make))["report"]
    assert [r["offset"] for r in reports] == list(range(0, 5001, hop or 1000))
    for report in reports:
        expected = dataclasses.asdict(renyi.snr(x[report["offset"] :][:1000], "16qam"))
        assert {key: report[key] for key in expected} == expected


def test_only_readings_reach_the_stock_ports_and_the_getters():
    rng = np.random.default_rng(1)
    x = 10 * np.r_[symbols(rng, "qpsk", 20, 3 * 4096), symbols(rng, "16qam", 25, 4096)]
    x[5000] = np.nan
    probe = renyi.probe_snr_c("qpsk")
    sent = run(probe, x, ports=("report", "snr", "signal", "noise"), output=blocks.vector_sink_f())
    assert [r["status"] for r in sent["report"]] == ["ok", "invalid", "ok", "mismatch"]
    for port, level in (("snr", 20), ("signal", 20), ("noise", 0)):
        assert sent[port] == pytest.approx([level, level], abs=0.3)
        assert getattr(probe, port)() == sent[port][-1]
    first, last = sent["snr"]
    np.testing.assert_allclose(sent["sink"].data(), [first, np.nan, last, np.nan], rtol=1e-6)
    assert probe.status() == "mismatch"


def test_the_in_line_block_adds_tags_and_changes_nothing_else():
    x = symbols(np.random.default_rng(2), "8psk", 18, 3500, offset=0.01)
    x[1500] = np.inf
    block = renyi.carrier_robust_snr_cc("8psk", 1000)
    sent = run(block, x, tags=[tag(7, "upstream", 1)], output=blocks.vector_sink_c(), buffer=1000)
    np.testing.assert_array_equal(sent["sink"].data(), x)
    tags = {(t.offset, str(t.key)): pmt.to_python(t.value) for t in sent["sink"].tags()}
    assert tags.pop((7, "upstream")) == 1
    assert tags.pop((2000, "snr_status")) == "invalid"
    for offset in (1000, 3000):
        assert tags.pop((offset, "snr")) == pytest.approx(18, abs=0.5)
        assert tags.pop((offset, "snr_std_db")) == pytest.approx(4.34 / 1000**0.5, rel=0.1)
        assert tags.pop((offset, "snr_status")) == "ok"
        assert tags.pop((offset, "snr_frequency_offset")) == pytest.approx(0.01, abs=1e-4)
    assert not tags


def test_before_the_carrier_loop_agrees_with_after_it():
    pulse = np.array(filter.firdes.root_raised_cosine(1, 4, 1, 0.35, 65))
    pulse /= np.linalg.norm(pulse)
    before, after = renyi.carrier_robust_snr_cc("qpsk"), renyi.probe_snr_c("qpsk")
    top = gr.top_block()
    top.connect(
        blocks.vector_source_c(symbols(np.random.default_rng(3), "qpsk", 99, 30000)),
        filter.interp_fir_filter_ccf(4, pulse),
        channels.channel_model(10 ** (-14 / 20), 0.0005, 1.00005, noise_seed=1),
        filter.fir_filter_ccf(1, pulse),
        digital.symbol_sync_cc(digital.TED_GARDNER, 4, 0.005),
        before,
        digital.costas_loop_cc(0.01, 4),
        after,
    )
    top.run()
    assert before.snr() == pytest.approx(after.snr(), abs=0.2)
    assert before.snr() == pytest.approx(14, abs=0.4)
    assert before.frequency_offset() == pytest.approx(0.002, abs=1e-5)
    assert (before.standing_still(), after.standing_still()) == (False, True)


@pytest.mark.parametrize(
    "given", [digital.constellation_16qam(), digital.constellation_16qam().base(), digital.qam_16()]
)
def test_gnuradio_constellations_are_accepted(given):
    x = symbols(np.random.default_rng(4), "16qam", 22, 4096)
    assert run(renyi.probe_snr_c(given), x)["report"][0]["snr_db"] == pytest.approx(22, abs=0.3)


@pytest.mark.parametrize("make", BOTH)
@pytest.mark.parametrize(
    "message",
    [
        pmt.intern("16QAM"),
        pmt.to_pmt(renyi.constellation("16qam").astype(np.complex64)),
        pmt.cons(pmt.intern("constellation"), pmt.intern("16qam")),
        digital.constellation_16qam().as_pmt(),
    ],
    ids=["name", "points", "pair", "object"],
)
def test_a_message_sets_the_constellation(make, message):
    block = make("bpsk")
    for sent in (message, pmt.intern("nonsense"), pmt.from_long(3)):
        block.to_basic_block()._post(pmt.intern("set_constellation"), sent)
    x = symbols(np.random.default_rng(5), "16qam", 22, 4096)
    (report,) = run(block, x, output=sink_for(make))["report"]
    assert (report["status"], round(report["snr_db"])) == ("ok", 22)


def test_setters_change_the_next_windows():
    probe = renyi.probe_snr_c("bpsk")
    probe.set_constellation("qpsk")
    probe.set_window(500)
    probe.set_hop(700)
    probe.set_lags(20)
    probe.set_refine(False)
    probe.set_carrier_locked(True)
    with pytest.raises(ValueError, match="window"):
        probe.set_window(5)
    x = symbols(np.random.default_rng(6), "qpsk", 12, 1300)
    expected = renyi.snr(x[700:1200], "qpsk", lags=20, refine=False, carrier_locked=True)
    assert run(probe, x)["report"][1]["snr_db"] == expected.snr_db


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"window": 31}, "window"),
        ({"window": 2**40}, "window"),
        ({"hop": -1}, "hop"),
        ({"lags": 10**7}, "lags"),
        ({"vlen": 0}, "vlen"),
        ({"vlen": 60000, "window": 2**20}, "GiB"),
        ({"smoothing": -2}, "smoothing"),
        ({"constellation": "fsk"}, "unknown constellation"),
        (
            {"constellation": digital.constellation_calcdist([1, -1, 1j, -1j], [], 1, 2)},
            "dimension",
        ),
    ],
)
def test_bad_parameters_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.probe_snr_c(**{"constellation": "qpsk"} | arguments)


@pytest.mark.parametrize("buffer", [None, 777])
def test_each_tagged_frame_gives_one_report(buffer):
    rng, frames, tags, truth = np.random.default_rng(7), [], [], []
    for name in rng.choice(SIX, 20):
        offset, length, snr_db = (
            sum(map(len, frames)),
            int(rng.integers(3000, 8000)),
            rng.uniform(18, 32),
        )
        frames += [
            symbols(rng, name, snr_db, length, offset=None),
            noise(rng, rng.integers(2) * 50),
        ]
        tags += [tag(offset, "length", length), tag(offset, "mode", str(name))]
        truth.append((offset, length, name, snr_db))
    probe = renyi.probe_snr_c("bpsk", length_tag_key="length", constellation_tag_key="mode")
    sent = run(
        probe, np.concatenate(frames), tags=tags, buffer=buffer, output=blocks.vector_sink_f()
    )
    assert [(r["offset"], r["length"], r["constellation"]) for r in sent["report"]] == [
        t[:3] for t in truth
    ]
    assert sent["sink"].data() == pytest.approx([t[3] for t in truth], abs=0.4)


def test_broken_frame_tags_cost_only_their_frames():
    lengths = {0: 5000, 1000: "text", 1500: -4, 1600: 2**50, 2000: 10, 3000: 500, 4000: 1000}
    tags = [tag(offset, "length", value) for offset, value in lengths.items()]
    probe = renyi.probe_snr_c("qpsk", length_tag_key="length", constellation_tag_key="mode")
    x = symbols(np.random.default_rng(8), "qpsk", 15, 5000)
    reports = run(probe, x, tags=[*tags, tag(3000, "mode", "nonsense"), tag(4000, "mode", "qpsk")])[
        "report"
    ]
    statuses = [(r["offset"], r["status"]) for r in reports]
    assert statuses == [(0, "ok"), (2000, "invalid"), (3000, "invalid"), (4000, "ok")]


def test_tags_that_repeat_the_constellation_keep_its_window_and_probabilities():
    p = np.exp(-1.2 * abs(renyi.constellation("64qam")) ** 2)
    x = symbols(np.random.default_rng(1), "64qam", 16, 8000, p=p / p.sum())
    probe = renyi.probe_snr_c("64qam", 4000, constellation_tag_key="mode", probabilities=p)
    reports = run(probe, x, tags=[tag(i, "mode", ["64QAM"]) for i in range(0, 8000, 500)])["report"]
    assert [r["snr_db"] for r in reports] == pytest.approx([16, 16], abs=0.7)


def test_smoothing_a_weak_signal_keeps_its_interval_honest():
    x = symbols(np.random.default_rng(2), "8psk", 3, 256 * 1000)
    reports = run(renyi.probe_snr_c("8psk", 256, smoothing=100), x)["report"]
    assert np.mean([abs(r["snr_db"] - 3) < 1.96 * r["std_db"] for r in reports]) > 0.9


def test_smoothing_shrinks_the_error_and_restarts_at_a_step():
    rng = np.random.default_rng(9)
    x = np.r_[symbols(rng, "qpsk", 12, 200 * 256), symbols(rng, "qpsk", 15, 3 * 256)]
    reports = run(renyi.probe_snr_c("qpsk", 256, smoothing=10), x)["report"]
    snr_db, std_db = np.array([(r["snr_db"], r["std_db"]) for r in reports]).T
    # An exponential mean with memory m has 1 / (2m - 1) of the variance.
    assert np.median(std_db[:200]) == pytest.approx(std_db[0] / 19**0.5, rel=0.1)
    assert np.mean(abs(snr_db[:200] - 12) < 1.96 * std_db[:200]) > 0.85
    assert snr_db[200] == pytest.approx(15, abs=0.9)


@pytest.mark.parametrize(
    ("name", "rate", "threshold_db"),
    [("qpsk", "1_2", 1), ("8psk", "3_5", 5.5), ("16apsk", "2_3", 9), ("32apsk", "3_4", 12.7)],
)
def test_dvb_s2_headers_and_pilots_are_not_read_as_noise(name, rate, threshold_db):
    rng = np.random.default_rng(10)
    sent = dvbs2(rng, name, rate, 16 * 4096) * np.exp(0.3j * np.arange(16 * 4096))
    name += f"-{rate.replace('_', '/')}" * ("apsk" in name)
    for snr_db in np.linspace(threshold_db, 25, 5):
        x = sent + noise(rng, len(sent), 10 ** (-snr_db / 10))
        result = renyi.snr(x.reshape(16, -1), name)
        assert result.ok.all()
        assert np.median(result.snr_db) == pytest.approx(snr_db, abs=0.3)


def test_each_ofdm_subcarrier_agrees_with_the_data_aided_value():
    qpsk = digital.constellation_qpsk()
    sent, received = ofdm(np.random.default_rng(11), qpsk, 1.0, 64, 16)
    probe = renyi.probe_snr_c(qpsk, 512, vlen=48)
    got = run(probe, received, vlen=48, output=blocks.vector_sink_f(48))
    known = renyi.data_aided_snr(received.reshape(2, 512, 48), sent.reshape(2, 512, 48), axis=1)
    snr_db, std_db = (np.array([r[key] for r in got["report"]]) for key in ("snr_db", "std_db"))
    assert np.ptp(known.snr_db) > 8  # two paths of 1 and 0.5 span 9.5 dB
    assert np.mean(abs(snr_db - known.snr_db) < 1.96 * std_db) >= 0.93
    np.testing.assert_allclose(got["sink"].data(), snr_db.ravel(), rtol=1e-6)
    np.testing.assert_array_equal(probe.subcarrier_snr(), snr_db[-1])


def subcarriers(x):
    """A probe that has read one window of `x`, which has a row per subcarrier."""
    probe = renyi.probe_snr_c("qpsk", x.shape[1], vlen=len(x))
    run(probe, x.T, vlen=len(x), ports=())
    return probe


def test_many_subcarriers_of_noise_are_no_signal():
    probe = subcarriers(noise(np.random.default_rng(20), (1024, 512)))
    assert probe.status() == "no_signal"
    assert "noise" in probe.cause()


def test_subcarriers_pool_to_the_median_of_those_with_a_signal():
    rng = np.random.default_rng(21)
    x = noise(rng, (64, 2048))
    x[:5] = [symbols(rng, "qpsk", snr_db, 2048) for snr_db in (8, 10, 15, 30, 35)]
    probe = subcarriers(x)
    assert (probe.status(), probe.cause()) == ("ok", "")
    assert probe.snr() == pytest.approx(15, abs=0.4)
    assert probe.signal() - probe.noise() == pytest.approx(probe.snr())


@pytest.mark.parametrize(
    ("make", "sink"),
    [
        (renyi.probe_snr_c, blocks.vector_sink_f),
        (renyi.carrier_robust_snr_cc, blocks.vector_sink_c),
    ],
)
def test_the_cause_is_the_last_windows_and_the_impairments_the_last_readings(make, sink):
    rng = np.random.default_rng(22)
    x = symbols(rng, "qpsk", 20, 4096).astype(np.complex64)
    x[::100] += 30 * noise(rng, 41)
    block, expected = make("qpsk"), renyi.snr(x, "qpsk")
    assert (block.window(), block.hop(), block.impairments()) == (4096, 0, ())
    assert np.isnan(block.rejected_fraction())
    reports = run(block, np.r_[x, x * np.nan], output=sink())["report"]
    assert block.cause() == reports[1]["cause"] != ""
    assert block.impairments() == expected.impairments
    assert block.rejected_fraction() == expected.rejected_fraction
    assert block.rejected_fraction() == pytest.approx(0.01, abs=0.002)
