import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels import quantize_int8


@given(scale=st.floats(1e-4, 10), zero_point=st.integers(-128, 127), count=st.integers(0, 1200))
def test_it_rounds_half_to_even_and_saturates(isa, scale, zero_point, count):
    halves = np.random.default_rng(count).integers(-600, 600, count) / 2
    values, out = np.float32(halves * scale), np.empty((1, count), np.int8)
    quantize_int8(values, scale, zero_point, out)
    assert_array_equal(out[0], np.clip(np.rint(values / np.float32(scale)) + zero_point, -128, 127))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": [0, 1, np.nan, 3]}, "NaN at index 2"),
        ({"scale": 0}, "positive"),
        ({"zero_point": 128}, "zero point"),
        ({"zero_point": 0.5}, "zero point"),
        ({"out": np.empty(3, np.int8)}, "4 elements"),
        ({"out": np.empty(4, np.uint8)}, "int8"),
        ({"out": np.empty(8, np.int8)[::2]}, "contiguous"),
        ({"out": np.frombuffer(b"abcd", np.int8)}, "writable"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    good = {"values": np.ones(4), "scale": 1, "zero_point": 0, "out": np.empty(4, np.int8)}
    with pytest.raises(InputError, match=message):
        quantize_int8(**good | change)
