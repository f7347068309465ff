import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from renyi._windows import Windows


@given(st.integers(32, 90), st.integers(0, 200), st.integers(1, 400))
def test_windows_do_not_depend_on_how_the_stream_arrives(window, hop, piece):
    x = np.arange(1000, dtype=np.float32)
    cutter = Windows(window, hop, np.float32, channels=2)
    found = [
        pair
        for i in range(0, len(x), piece)
        for batch in cutter.push(x[i : i + piece], -x[i : i + piece])
        for pair in zip(*batch, strict=True)
    ]
    assert [offset for offset, _ in found] == list(range(0, 1001 - window, hop or window))
    for offset, samples in found:
        expected = x[offset : offset + window]
        np.testing.assert_array_equal(samples, [expected, -expected])


@pytest.mark.parametrize(
    ("window", "hop", "channels", "cause"),
    [(31, 0, 1, "window"), (2**40, 0, 1, "window"), (64, -1, 1, "hop"), (2**24, 0, 16, "GiB")],
)
def test_sizes_past_the_limits_are_refused(window, hop, channels, cause):
    with pytest.raises(ValueError, match=cause):
        Windows(window, hop, np.complex64, channels)
