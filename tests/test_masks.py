"""No call reads the values under a mask."""

import numpy as np
import pytest

import renyi

Z = np.random.default_rng(0).normal(size=(2, 4096, 2)) @ [1, 1j]
PAIRS = ["coherence", "coherence_spectrum", "smi", "maximal_correlation", "independence_test"]
CALLS = {name: lambda x, name=name: getattr(renyi, name)(Z[1], x) for name in PAIRS} | {
    "variance": renyi.variance,
    "entropy": renyi.entropy,
    "snr": lambda x: renyi.snr(x, "qpsk"),
    "rows of covariance": lambda x: renyi.covariance([Z[1], x]),
    "known symbols": lambda x: renyi.data_aided_snr(Z[1], x),
    "waveform_snr": lambda x: renyi.waveform_snr(x, "qpsk", 48e3, symbol_rate=9600),
    "survey": lambda x: renyi.survey(x, 48e3),
    "information_potential": lambda x: renyi.information_potential(x, 1.0),
    "constellation": lambda x: renyi.snr(Z[1], x[:4]),
}


@pytest.mark.parametrize("call", CALLS)
def test_masked_values_are_refused(call):
    with pytest.raises(TypeError, match="masked values"):
        CALLS[call](np.ma.array(Z[0], mask=np.arange(4096) == 2))


def test_a_mask_that_hides_nothing_is_no_obstacle():
    assert renyi.variance(np.ma.array(Z[0], mask=False)) == renyi.variance(Z[0])
