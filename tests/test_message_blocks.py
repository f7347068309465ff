from types import SimpleNamespace

import numpy as np
import pmt
import pytest

from flowgraphs import send
from gnuradio import digital, renyi
from signals import noise, symbols


def pdu(samples, **metadata):
    return pmt.cons(pmt.to_pmt(metadata), pmt.to_pmt(np.asarray(samples, np.complex64)))


def metadata_of(block, pdus):
    (forwarded,) = send(block, "pdus", pdus, "pdus")
    assert all(pmt.eq(pmt.cdr(a), pmt.cdr(b)) for a, b in zip(pdus, forwarded, strict=True))
    return [pmt.to_python(pmt.car(message)) for message in forwarded]


def test_the_payload_is_read_and_the_metadata_kept():
    rng = np.random.default_rng(1)
    payload = symbols(rng, "16qam", 20, 256, offset=0.2)
    burst = np.r_[noise(rng, 40), payload, noise(rng, 9)]
    block = renyi.pdu_snr("qpsk", skip=40, length=256)
    expected = renyi.snr(payload, "16qam")
    assert metadata_of(block, [pdu(burst, constellation="16QAM", source=5)]) == [
        {
            "constellation": "16QAM",
            "source": 5,
            "snr_db": expected.snr_db,
            "snr_std_db": expected.std_db,
            "snr_status": "ok",
        }
    ]


def test_it_works_from_64_symbols():
    bursts = symbols(np.random.default_rng(2), "qpsk", 15, (50, 64), offset=None)
    found = metadata_of(renyi.pdu_snr("qpsk"), [pdu(burst) for burst in bursts])
    assert np.mean([abs(m["snr_db"] - 15) < 2.5 * m["snr_std_db"] for m in found]) > 0.9


def test_a_pdu_with_no_estimate_is_forwarded_with_a_status_alone():
    good = symbols(np.random.default_rng(3), "qpsk", 15, 100)
    pdus = [
        pdu(good[:10], snr_db=3.0),
        pdu([]),
        pdu(good * np.nan),
        pdu(good, constellation="nonsense"),
        pdu(good, constellation=7),
        pmt.cons(pmt.PMT_NIL, pmt.init_u8vector(3, [1, 2, 3])),
    ]
    for metadata in metadata_of(renyi.pdu_snr("qpsk"), pdus):
        assert metadata["snr_status"] == "invalid"
        assert "snr_db" not in metadata


@pytest.mark.parametrize("kind", ["f32", "f64", "s8", "s16", "s32"])
def test_floats_and_signed_integers_are_real_soft_symbols(kind):
    rng = np.random.default_rng(5)
    soft = np.round(rng.choice([-50, 50], 2000) + rng.normal(0, 10, 2000)).astype(int).tolist()
    payload = getattr(pmt, f"init_{kind}vector")(len(soft), soft)
    (found,) = metadata_of(renyi.pdu_snr("bpsk"), [pmt.cons(pmt.PMT_NIL, payload)])
    assert found["snr_db"] == pytest.approx(20 * np.log10(50 / 10), abs=0.4)


def test_a_warning_does_not_quote_the_payload(monkeypatch):
    warned = []
    block = renyi.pdu_snr("bpsk")
    monkeypatch.setattr(block, "logger", SimpleNamespace(warn=warned.append))
    packet = pmt.cons(pmt.PMT_NIL, pmt.init_u8vector(5000, [7] * 5000))
    metadata_of(block, [packet, pdu(np.ones(100), constellation="x" * 5000)])
    assert len(warned) == 2 and max(map(len, warned)) < 250


def test_a_constellation_object_is_read_and_unknown_metadata_is_passed_over():
    payload = symbols(np.random.default_rng(4), "16qam", 20, 512)
    foreign = {
        "constellation": digital.constellation_16qam().as_pmt(),
        "counts": pmt.init_s64vector(2, [1, 2]),
        "equalizer": digital.constellation_bpsk().as_pmt(),
        "rx_time": pmt.make_tuple(pmt.from_uint64(7), pmt.from_double(0.5)),
    }
    metadata = pmt.dict_add(pmt.make_dict(), pmt.from_long(1), pmt.PMT_T)
    for key, value in foreign.items():
        metadata = pmt.dict_add(metadata, pmt.intern(key), value)
    burst = pmt.cons(metadata, pmt.cdr(pdu(payload)))
    ((forwarded,),) = send(renyi.pdu_snr("qpsk"), "pdus", [burst], "pdus")

    def field(key):
        return pmt.dict_ref(pmt.car(forwarded), pmt.intern(key), pmt.PMT_NIL)

    assert pmt.to_double(field("snr_db")) == pytest.approx(20, abs=0.6)
    assert all(pmt.eq(field(key), value) for key, value in foreign.items())
    ((mode,),) = send(renyi.snr_thresholds([10, 17, 23]), "report", [forwarded], "mode")
    assert pmt.to_long(mode) == 2


def test_other_messages_pass_unchanged():
    junk = [
        pmt.PMT_NIL,
        pmt.intern("text"),
        pmt.from_long(1),
        pmt.cons(pmt.from_long(1), pmt.PMT_T),
    ]
    (forwarded,) = send(renyi.pdu_snr("qpsk"), "pdus", junk, "pdus")
    assert all(pmt.equal(a, b) for a, b in zip(junk, forwarded, strict=True))


def report(snr_db, std_db=0.0, status="ok"):
    return pmt.to_pmt({"snr_db": snr_db, "std_db": std_db, "status": status})


def test_the_mode_follows_the_intervals_lower_end_with_hysteresis():
    steps = [
        (report(10.1), 1),
        (report(9.6), 1),
        (report(9.4), 0),
        (report(21.0, 1.0), 1),
        (report(22.0, 1.0), 2),
        (report(3.0, status="mismatch"), None),
        (pmt.intern("junk"), None),
        (pmt.to_pmt({"other": 1}), None),
        (pmt.from_double(float("nan")), None),
        (report(30.0, status="no_signal"), 0),
        (report(50.0, status="above_range"), 2),
        (pmt.from_double(15.0), 1),
        (pdu([1], snr_db=25.0, snr_std_db=9.0, snr_status="ok"), 0),
        (pdu([1], snr_db=15.0, snr_std_db=0.1, snr_status="ok"), 1),
    ]
    block = renyi.snr_thresholds([10, 20])
    modes, pairs = send(block, "report", [message for message, _ in steps], "mode", "index")
    expected = [mode for _, mode in steps if mode is not None]
    assert [pmt.to_long(m) for m in modes] == [pmt.to_long(pmt.cdr(p)) for p in pairs] == expected
    assert block.mode() == 1


def test_each_subcarrier_gets_its_own_mode():
    message = report(np.array([5.0, 15, 25]), np.zeros(3), ["ok", "ok", "no_signal"])
    ((modes,),) = send(renyi.snr_thresholds([10, 20]), "report", [message], "mode")
    assert list(pmt.to_python(modes)) == [0, 1, 0]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: renyi.snr_thresholds([]), "empty"),
        (lambda: renyi.snr_thresholds([2, 1]), "ascending"),
        (lambda: renyi.snr_thresholds([1], hysteresis_db=-1), "hysteresis"),
        (lambda: renyi.pdu_snr("qpsk", skip=-1), "skip"),
        (lambda: renyi.pdu_snr("qpsk", length=5), "length"),
        (lambda: renyi.pdu_snr("5qam"), "unknown constellation"),
    ],
)
def test_bad_parameters_name_their_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
