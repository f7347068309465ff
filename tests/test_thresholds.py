import math

import pytest

from renyi._core import Thresholds


def test_the_level_rises_at_a_threshold_and_falls_a_hysteresis_below_it():
    counter = Thresholds([0, 10], 1)
    values = [-0.5, 0, -1, -1.1, 20, 9, math.nan, 8.9, 9.9, math.inf, -math.inf]
    assert [counter.update(v) for v in values] == [0, 1, 1, 0, 2, 2, 2, 1, 1, 2, 0]


def test_new_settings_keep_the_level_and_reset_clears_it():
    counter = Thresholds([0, 10, 20], 1)
    counter.update(30)
    counter.configure([0, 10], 2)
    assert counter.level == 2
    counter.reset()
    assert counter.update(-1) == 0


@pytest.mark.parametrize(
    ("thresholds", "hysteresis", "cause"),
    [([1, 1], 0, "ascending"), ([math.nan], 0, "finite"), ([1], -1, "hysteresis")],
)
def test_bad_settings_are_refused(thresholds, hysteresis, cause):
    with pytest.raises(ValueError, match=cause):
        Thresholds(thresholds, hysteresis)
