import csv
import json
import math
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
import threadpoolctl

from renyi import testbed as tb
from renyi.testbed.scenarios import Trials

GRID = {"constellation": ["qpsk", "16qam"], "snr_db": [5, 20]}
CALLS = []


def small(**options):
    link = tb.Link(n=100, offset="any", impulse_rate=0.01)
    return tb.sweep(link, GRID, ["renyi", "m6", "em"], **{"trials": 6, "seed": 3} | options)


def same(a, b):
    return json.dumps(a.rows) == json.dumps(b.rows)


@dataclass(frozen=True)
class Level(tb.Scenario):
    level: float = 2.0
    n: int = 25

    def draw(self, rng, trials):
        return Trials((rng.normal(self.level, 1, (trials, self.n)),), self.level)

    def bounds(self):
        return {"bound": self.n**-0.5}


def average(x, shift=0.0):
    CALLS.append(x)
    return tb.Reading(x.mean() + shift, len(x) ** -0.5, x[0] < 2)


def stuck_or_broken(x):
    if x.mean() > 50:
        raise ZeroDivisionError
    time.sleep(600)


def test_numbers_are_identical_on_one_worker_two_threads_and_dask():
    alone = small(workers=1)
    assert same(alone, small(workers=2))
    with ThreadPoolExecutor(2) as threads:
        assert same(alone, small(executor=threads))
    with tb.local_dask(2) as cluster:
        assert same(alone, small(executor=cluster))
    assert not same(alone, small(workers=1, seed=4))


def test_linear_algebra_runs_on_one_thread_so_that_it_rounds_alike_everywhere():
    def threads(x):
        return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())

    with threadpoolctl.threadpool_limits(2):
        assert tb.sweep(Level(), {}, threads, trials=2)["mean"] == 1


def test_a_rival_that_cant_read_a_constellation_leaves_the_others_running():
    results = tb.sweep(tb.Link([0, 1], 15, 2000), {}, ["m2m4", "m6", "thesis"], trials=2, workers=1)
    assert list(results["failed"]) == [2, 0, 0]  # on-off keying has the kurtosis of noise
    assert results["mean"][1:] == pytest.approx(15, abs=0.7)


def test_a_cell_does_not_depend_on_the_rest_of_the_sweep():
    link = tb.Link("16qam", 20.0, n=100, offset="any", impulse_rate=0.01)
    one = tb.sweep(link, {}, ["em"], trials=6, seed=3)
    among = small(workers=1).where(constellation="16qam", snr_db=20, estimator="em")
    assert one["rmse"] == among["rmse"]


def test_an_interrupted_sweep_keeps_its_cells_and_resumes(tmp_path):
    def fragile(x):
        if len(CALLS) == 25 and not (tmp_path / "mended").exists():
            raise KeyboardInterrupt
        return average(x)

    def run(**options):
        CALLS.clear()
        return tb.sweep(Level(), {"level": [1, 2, 3, 4]}, fragile, trials=10, workers=1, **options)

    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path / "cells")
    with (tmp_path / "cells").open("a") as file:
        file.write('["a line cut sh')
    (tmp_path / "mended").touch()
    resumed = run(checkpoint=tmp_path / "cells")
    assert len(CALLS) == 20
    assert same(resumed, run(checkpoint=tmp_path / "cells")) and not CALLS
    assert same(resumed, run())


def test_a_checkpoint_is_not_reused_for_other_settings_or_edited_code(tmp_path):
    def mean(estimator, scenario=Level(), **options):
        found = tb.sweep(scenario, {}, {"a": estimator}, checkpoint=tmp_path / "cells", **options)
        return found["mean"][0]

    means = [
        mean(lambda x: x[0]),
        mean(lambda x: x[1]),
        mean(lambda x: x[0], seed=1),
        mean(lambda x: x[0], trials=50),
        mean(lambda x: x[0], Level(3)),
    ]
    assert len(set(means)) == len(means)


def test_another_file_is_not_taken_for_a_checkpoint(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="not a sweep's checkpoint"):
        small(checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_an_error_in_one_worker_ends_the_others():
    before = set(multiprocessing.active_children())
    with pytest.raises(ZeroDivisionError):
        tb.sweep(Level(), {"level": [0, 100, 1]}, stuck_or_broken, workers=2)
    assert set(multiprocessing.active_children()) <= before


def test_intervals_cover_the_known_statistics_of_a_sample_mean():
    results = tb.sweep(
        lambda repeat: Level(2 + repeat * 1e-9),
        {"repeat": range(200), "average.shift": 0.1},
        average,
        trials=100,
        workers=1,
    )
    # The error is N(0.1, 0.2²), so 1.96 standard errors cover Φ(1.46) - Φ(-2.46) of the trials.
    known = {"mean": 2.1, "bias": 0.1, "mse": 0.05, "rmse": 0.05**0.5, "nmse": 0.05 / 4}
    known |= {"mse_over_bound": 1.25, "coverage": 0.9209, "flagged": 0.5}
    for name, value in known.items():
        inside = (results[f"{name}_low"] <= value) & (value <= results[f"{name}_high"])
        assert 0.9 <= inside.mean() <= 0.99, name
        assert results[name].mean() == pytest.approx(value, rel=0.04), name


def test_missing_answers_are_counted():
    results = tb.sweep(Level(), {}, lambda x: x[0] if x[1] > 2 else math.nan, trials=400)
    assert results["failed"] == pytest.approx(200, abs=35)
    assert "failed" in results.markdown()
    assert tb.sweep(Level(), {}, lambda x: math.nan)["failed"] == 200


def test_refusals_are_flagged_and_only_sure_readings_count_as_wrong():
    def reader(x, constellation):
        # The truth is 10 dB. Only the third and the last are ok and off by over 1 dB + 3 std.
        values = [10, 11.2, 8.6, 15, 15, math.nan, math.nan, 11.1]
        stds = [0.1, 0.1, 0.1, 2, 0.1, math.nan, math.nan, math.nan]
        return tb.Reading(np.array(values), np.array(stds), np.array([1, 1, 1, 1, 0, 0, 0, 1]))

    (row,) = tb.sweep(tb.Link(), {}, tb.Estimator(reader, batched=True), trials=8)
    assert (row["confident_wrong"], row["flagged"], row["failed"]) == (2 / 8, 3 / 8, 2)


def test_power_is_that_of_a_correlation_test():
    """Fisher's z has mean atanh(r) and variance 1 / (n - 3)."""
    results = tb.sweep(
        tb.Relation("linear", n=100),
        {"noise": [3, 1e6]},
        lambda x, y: np.corrcoef(x, y)[0, 1],
        trials=1500,
        workers=1,
    )
    z = np.arctanh(28**-0.5) * 97**0.5 - 1.645
    assert results["power"] == pytest.approx([0.5 * math.erfc(-z / 2**0.5), 0.05], abs=0.05)


@pytest.mark.parametrize(
    ("scenario", "within"),
    [
        (tb.Link("qpsk", 15, 300), 0.8),
        (tb.Noise(), 0.15),
        (tb.Antennas(0.8), 0.06),
        (tb.Density("gaussian"), 0.08),
        (tb.MixturePair(0.1, n=400), 0.45),
    ],
)
def test_every_built_in_estimator_reads_its_quantity(scenario, within):
    results = tb.sweep(scenario, trials=3, workers=1)
    assert results.distinct("estimator") == list(tb.estimators(scenario.quantity))
    assert max(abs(results["bias"])) < within


def test_every_measure_of_dependence_finds_a_clear_line():
    assert min(tb.sweep(tb.Relation("linear", 0.1, 100), trials=5, workers=1)["power"]) == 1


def test_results_survive_json_and_csv_with_text_kept_as_text(tmp_path):
    label = '=1+1, "$\\oops$" | x'
    results = tb.sweep(Level(), {"level": [-1, 1]}, {label: np.mean, "_b": np.median}, workers=1)
    results.save(tmp_path / "r.json")
    assert same(tb.Results.load(tmp_path / "r.json"), results)
    assert "NaN" not in (tmp_path / "r.json").read_text()
    results.save(tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["level"], row["estimator"], row["coverage"]) == ("-1", f"'{label}", "")
    assert float(row["rmse"]) == results["rmse"][0]
    assert r"\| x" in results.markdown()
    figure = tb.plot(results, tmp_path / "r.png", title="$\\oops$")
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == [label, "_b", "bound"]
    figure.savefig(tmp_path / "again.svg")


def test_a_plot_has_a_panel_per_value_and_shows_the_results():
    results = small(workers=1)
    panels = tb.plot(results, x="snr_db").axes
    assert [axes.get_title() for axes in panels] == [
        f"constellation = {c}" for c in GRID["constellation"]
    ]
    ours, _, _, bound, _ = (line.get_ydata() for line in panels[1].lines)
    assert ours == pytest.approx(results.where(constellation="16qam", estimator="renyi")["rmse"])
    assert bound == pytest.approx(tb.snr_bound("16qam", [5, 20], 100))


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (({"snr": [1]},), {}, "no parameter snr: it has constellation"),
        (({"snr_db": []},), {}, "no values"),
        (({"em.lags": [1]}, ["renyi"]), {}, "em in em.lags"),
        (({}, ["m3"]), {}, "not an estimator of snr"),
        (({}, [lambda x, c: 1, lambda x, c: 2]), {}, "same name"),
        (({}, ["m6", lambda x, c: 1]), {"workers": 2}, "top level of a module"),
        (({}, lambda x, c: x), {}, "one real number per window"),
        (({"n": range(16, 1000), "snr_db": range(200)},), {}, "at most 100000"),
        ((), {"trials": 1}, "trials"),
        ((), {"workers": 0}, "workers"),
    ],
)
def test_bad_sweeps_are_refused_by_cause(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        tb.sweep(tb.Link(), *arguments, **options)
