from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels import Survey, survey


def plain_survey(x):
    values, counts = np.unique(x, return_counts=True)
    padded = np.r_[0, counts, 0]
    return {
        Survey.RMS: x.std(),
        Survey.LOW: values[0],
        Survey.HIGH: values[-1],
        Survey.AT_LOW: counts[0],
        Survey.AT_HIGH: counts[-1],
        Survey.NEXT_TO_LOW: padded[2] if counts[0] >= 3 else 0,
        Survey.NEXT_TO_HIGH: padded[-3] if counts[-1] >= 3 else 0,
        Survey.LONGEST_RUN: max(len(list(run)) for _, run in groupby(x)),
    }


@given(
    arrays.arrays(
        np.int8, st.tuples(st.just(2), st.just(3), st.integers(1, 150)), elements=st.integers(-4, 4)
    )
)
def test_fields_match_their_definitions(isa, windows):
    fields = survey(windows)
    for index in np.ndindex(2, 3):
        expected = plain_survey(windows[index])
        assert_allclose(fields[index], [expected[field] for field in Survey], rtol=1e-12)


@pytest.mark.parametrize(("size", "offset"), [(1, 2.0**50), (1e-310, 0), (1e-200, 0), (5e307, 0)])
def test_rms_survives_big_offsets_and_extreme_sizes(isa, size, offset):
    x = np.random.default_rng(0).integers(-3, 4, 274)
    assert_allclose(survey([[x * size + offset]])[0, 0, Survey.RMS], x.std() * size, rtol=1e-11)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_non_finite_sample_marks_only_its_own_axis(isa, value):
    windows = np.ones((37, 2, 37))
    windows[np.arange(37), 1, np.arange(37)] = value
    assert_allclose(survey(windows)[..., Survey.RMS], [[0, np.nan]] * 37)


@pytest.mark.parametrize("shape", [(274,), (1, 274), (1, 1, 0)])
def test_a_wrong_shape_is_refused(shape):
    with pytest.raises(InputError, match="count, axes, length"):
        survey(np.zeros(shape))
