import csv
import json
import math
from datetime import datetime, timezone

import numpy as np
import pmt
import pytest

from flowgraphs import run
from gnuradio import blocks, gr, renyi
from signals import noise, symbols

X = symbols(np.random.default_rng(0), "qpsk", 15, 2048)


def log(path, *messages, **options):
    logger = renyi.report_logger(path, **options)
    for message in messages:
        logger._handle(pmt.to_pmt(message) if isinstance(message, dict) else message)
    return logger


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, restval="missing"))


def test_every_field_of_every_block_reaches_both_formats(tmp_path):
    def makers():
        return [
            renyi.probe_snr_c("qpsk", 1024),
            renyi.coherence_detector_c(2),
            renyi.entropy_probe(complex, 2048),
        ]

    streams = [[X], [X, X + noise(np.random.default_rng(1), 2048)], [X]]
    reports = [r for b, s in zip(makers(), streams, strict=True) for r in run(b, *s)["report"]]
    for block, inputs in zip(makers(), streams, strict=True):
        top = gr.top_block()
        for index, stream in enumerate(inputs):
            top.connect(blocks.vector_source_c(stream), (block, index))
        for name in ("log.csv", "log.jsonl"):
            top.msg_connect(block, "report", renyi.report_logger(tmp_path / name), "report")
        top.run()
    lines = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    for report, line, row in zip(reports, lines, rows_of(tmp_path / "log.csv"), strict=True):
        assert list(line) == ["logged", *report]
        assert "missing" not in row.values()
        age = datetime.now(timezone.utc) - datetime.fromisoformat(row["logged"])
        assert age.total_seconds() >= 0
        for name, value in report.items():
            if isinstance(value, float) and math.isfinite(value):
                assert line[name] == float(row[name]) == value
        if "covariance" in report:
            assert line["covariance"] == json.loads(row["covariance"])
            assert list(np.array(line["covariance"]) @ [1, 1j]) == list(report["covariance"])


def test_text_stays_text_and_what_is_missing_is_empty(tmp_path):
    report = {"a": math.nan, "b": -1.5, "c": '=1+1,"\n', "d": ("x", "y"), "e": {"f": 2}}
    log(tmp_path / "log.csv", report)
    (row,) = rows_of(tmp_path / "log.csv")
    del row["logged"]
    assert row == {"a": "", "b": "-1.5", "c": "'=1+1,\"\n", "d": "x y", "e.f": "2"}
    log(tmp_path / "log.txt", report)
    line = json.loads((tmp_path / "log.txt").read_text(), parse_constant=pytest.fail)
    assert (line["a"], line["c"], line["e"]) == (None, report["c"], {"f": 2})


def test_a_pdu_gives_its_metadata_and_other_messages_do_no_harm(capsys):
    metadata = pmt.dict_add(pmt.to_pmt({"n": 1}), pmt.intern("odd"), pmt.init_s64vector(1, [1]))
    messages = [pmt.PMT_NIL, pmt.intern("text"), pmt.cons(metadata, pmt.init_u8vector(1, [0]))]
    logger = log("-", *messages, pmt.cons(pmt.intern("freq"), pmt.from_double(2)))
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [list(line.items())[1:] for line in lines] == [[("n", 1)], [("freq", 2)]]
    assert logger.count() == 2


def test_a_line_that_was_cut_short_spoils_no_other(tmp_path):
    (path := tmp_path / "log.jsonl").write_text('{"logged": "20')
    log(path, {"n": 1})
    assert json.loads(path.read_text().splitlines()[1])["n"] == 1


def test_a_log_may_be_moved_away_or_fail_for_a_while(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    logger = log(folder / "log.csv", {"n": 1})
    folder.rename(tmp_path / "old")
    logger._handle(pmt.to_pmt({"n": 2}))
    folder.mkdir()
    logger._handle(pmt.to_pmt({"n": 3}))
    assert [row["n"] for row in rows_of(folder / "log.csv")] == ["3"]
    assert logger.count() == 2


def test_a_file_of_another_kind_is_refused_and_kept(tmp_path):
    X.tofile(path := tmp_path / "capture.cf32")
    with pytest.raises(ValueError, match="not a jsonl log"):
        renyi.report_logger(path)
    assert path.read_bytes() == X.tobytes()
    with pytest.raises(ValueError, match="must be a file"):
        renyi.report_logger(tmp_path)
    with pytest.raises(FileNotFoundError):
        renyi.report_logger(tmp_path / "absent" / "log.csv")


def test_csv_has_no_snr_where_there_is_no_signal(tmp_path):
    log(
        tmp_path / "a.csv",
        {"status": "no_signal", "snr_db": -10.0},
        {"status": "ok", "snr_db": 7.5},
    )
    assert [row["snr_db"] for row in rows_of(tmp_path / "a.csv")] == ["", "7.5"]
