from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels import emd, instruction_sets, using_instruction_set
from support.msemd_reference import oracle_emd

seeds = st.integers(0, 2**32)


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def assert_matches_oracle(x, **options):
    expected = oracle_emd(x, **options)
    for name in instruction_sets():
        with using_instruction_set(name):
            assert_allclose(emd(x, **options), expected, rtol=0, atol=1e-9 * x.std(), err_msg=name)


def without_opening_plateau(x):
    """The oracle mishandles a plateau that starts at index 0 or 1."""
    while x[0] == x[1] or x[1] == x[2]:
        x = x[1:]
    return x


@pytest.mark.parametrize(("length", "count"), [(137, 3), (1024, 1), (4096, 1)])
def test_real_windows_match_the_oracle(real_windows, length, count):
    for window in real_windows(length, count):
        assert_matches_oracle(without_opening_plateau(window))


def test_every_end_rule_matches_the_oracle():
    # Short random walks have few, unevenly spaced extrema, so they reach every way of mirroring.
    for seed in range(400):
        assert_matches_oracle(noise(5 + seed % 30, seed).cumsum(), max_imfs=1, sifts=1)


@pytest.mark.parametrize("length", [63, 64, 65, 1009])
def test_noise_matches_the_oracle(length):
    assert_matches_oracle(noise(length))


@pytest.mark.parametrize("seed", range(4))
def test_plateaus_of_a_coarsely_quantized_signal_match_the_oracle(seed):
    x = np.round(2 * np.sin(np.arange(300) / 3) + noise(300, seed))
    assert_matches_oracle(without_opening_plateau(x), max_imfs=3)


def test_an_opening_plateau_is_treated_like_a_closing_one(isa):
    x = np.r_[0, 3, 3, 3, noise(40)]
    assert_allclose(emd(x), emd(x[::-1])[:, ::-1], atol=1e-12)


@pytest.mark.parametrize(
    "x", [[7.0], [1, 2], np.zeros(100), np.full(100, 0.1), np.arange(100), [0, 1, 1, -1, 0]]
)
def test_a_signal_with_fewer_than_three_extrema_is_its_own_residue(isa, x):
    assert_array_equal(emd(x), [x])


def test_a_square_wave_is_one_imf(isa):
    square = np.tile(np.repeat([1.0, -1.0], 7), 20)
    assert_allclose(emd(square + 2), [square, np.full(280, 2)], atol=1e-12)


@pytest.mark.parametrize("offset", [0, 5, 1e6])
def test_rounding_noise_is_not_decomposed(isa, offset):
    assert len(emd(np.cos(2 * np.pi * np.arange(999) / 16) + offset)) == 2


def test_two_tones_come_apart(isa):
    tones = np.sin(np.arange(6000) / [[3], [31]])
    middle = slice(2000, 4000)  # the ends disturb several periods
    assert_allclose(emd(tones.sum(axis=0))[:2, middle], tones[:, middle], atol=0.02)


@pytest.mark.parametrize("max_imfs", [1, 2, 5])
def test_max_imfs_gives_that_many_rows_and_the_residue(max_imfs):
    x = noise(1000)
    rows = emd(x, max_imfs)
    assert rows.shape == (max_imfs + 1, 1000)
    assert_array_equal(rows[:-1], emd(x)[:max_imfs])


def test_a_huge_max_imfs_is_no_limit():
    assert_array_equal(emd(noise(100), 10**9), emd(noise(100)))


@pytest.mark.parametrize("tolerance", [1e-2, 1e-4])
def test_tolerance_stops_at_the_first_small_sift(isa, tolerance):
    x = noise(500)
    steps = np.array([emd(x, 1, sifts)[0] for sifts in range(1, 200)])
    removed = (np.diff(steps, axis=0) ** 2).sum(axis=1) / (steps[1:] ** 2).sum(axis=1)
    expected = steps[1:][removed <= tolerance][0]
    assert_array_equal(emd(x, 1, 1000, tolerance=tolerance)[0], expected)


def test_sifts_caps_the_convergence_rule():
    assert_array_equal(emd(noise(500), sifts=4, tolerance=1e-30), emd(noise(500), sifts=4))


@given(
    x=arrays.arrays(
        st.sampled_from(["?", "u1", "i2", ">i4", "i8", "f2", "f4", "f8", ">f8"]).map(np.dtype),
        st.integers(1, 300),
        elements={"allow_nan": False, "allow_infinity": False},
    ),
    step=st.sampled_from([1, 2, -1, -3]),
)
def test_rows_sum_to_the_input_for_any_length_dtype_and_stride(isa, x, step):
    if x.dtype.itemsize == 8 and x.dtype.kind == "f":
        x = x.clip(-1e300, 1e300).astype(x.dtype)
    rows, exact = emd(x[::step]), x[::step].astype(float)
    assert_array_equal(rows, emd(exact))
    assert_allclose(rows.sum(axis=0), exact, rtol=0, atol=1e-11 * np.abs(exact).max() + 1e-320)


@given(
    seed=seeds,
    length=st.integers(5, 600),
    scale=st.sampled_from([1e-300, 1e-5, -1, 3, 1e300]),
    offset=st.sampled_from([0, 5, -1000]),
    tolerance=st.sampled_from([None, 1e-3]),
)
def test_scale_and_offset_change_nothing_else(isa, seed, length, scale, offset, tolerance):
    x = noise(length, seed)
    rows = emd((x + offset) * scale, tolerance=tolerance) / scale
    rows[-1] -= offset
    assert_allclose(rows, emd(x, tolerance=tolerance), rtol=0, atol=1e-9)


def test_full_scale_int16_does_not_overflow():
    x = np.tile(np.int16([32767, -32768]), 50)
    assert_allclose(emd(x), [x + 0.5, np.full(100, -0.5)])


def test_read_only_and_misaligned_input_is_left_as_it_was():
    x = noise(100)
    misaligned = np.frombuffer(b"." + x.tobytes(), offset=1)
    assert_array_equal(emd(misaligned), emd(x))
    assert_array_equal(x, noise(100))


def test_threads_do_not_disturb_each_other():
    signals = [noise(3000, seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for x, rows in zip(signals, pool.map(emd, signals), strict=True):
            assert_allclose(rows, emd(x), rtol=0, atol=1e-9)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("index", [0, 41, 98])
def test_a_non_finite_sample_is_named_by_index(isa, value, word, index):
    x = noise(99)
    x[index] = value
    with pytest.raises(InputError, match=f"{word} at index {index}:"):
        emd(x)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "not 0"),
        (3.0, {}, "one signal"),
        (np.zeros((2, 50)), {}, r"not \(2, 50\): call it once per channel"),
        (np.zeros(2**24 + 1), {}, "1 to 16,777,216 samples"),
        ([[1, 2], [3]], {}, "ragged"),
        ([1j, 2], {}, "real numbers"),
        (["1", "2"], {}, "real numbers"),
        (None, {}, "real numbers"),
        (np.ma.masked_equal([1, 2, 3], 2), {}, "masked"),
        (np.sign(noise(99)) * (1.7e308 - 1e308 * (np.arange(99) % 5 == 0)), {}, "too large"),
        ([1, 2], {"max_imfs": 0}, "max_imfs"),
        ([1, 2], {"max_imfs": 2.5}, "max_imfs"),
        ([1, 2], {"sifts": 10**9}, "sifts"),
        ([1, 2], {"tolerance": np.nan}, "tolerance"),
        ([1, 2], {"tolerance": "tight"}, "tolerance"),
    ],
)
def test_bad_arguments_are_refused(x, options, message):
    with pytest.raises(InputError, match=message):
        emd(x, **options)
