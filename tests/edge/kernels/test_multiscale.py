import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels import MultiScaleEmd, emd, using_instruction_set
from support.msemd_reference import msemd_reference


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def share_agreeing(got, expected):
    """In float32 an extremum now and then lands on another sample, so a few windows may differ."""
    return np.mean(np.abs(got - expected).max(axis=(1, 2)) < 1e-4)


def test_it_matches_scipy_and_the_emd_oracle(isa):
    window, scales = noise(2, 274) + 9.81, [0.5, 3]
    standardizing = {"mean": np.linspace(-1, 1, 8), "std": np.linspace(0.5, 2, 8)}
    channels = MultiScaleEmd(274, scales, **standardizing)([window])
    assert channels.dtype == np.float32
    assert_allclose(channels, [msemd_reference(window, scales, **standardizing)], atol=1e-5)


@pytest.mark.parametrize(
    ("length", "options"),
    [
        (64, {}),
        (257, {"max_imfs": 1}),
        (512, {"max_imfs": 12, "sifts": 3}),
        (1009, {"factors": (1, 3, 100), "energy_kept": 0.9}),
        (274, {"energy_kept": 1}),
        (274, {"factors": ()}),
    ],
)
def test_other_settings_match_the_reference(isa, length, options):
    windows = noise(20, 1, length)
    expected = [msemd_reference(window, [1], emd, **options) for window in windows]
    assert share_agreeing(MultiScaleEmd(length, [1], **options)(windows), expected) >= 0.95


def test_the_longest_window_matches_the_reference_on_nearly_all_samples(isa):
    window = noise(1, 65536) + 2 * np.sin(np.arange(65536) / 9)
    error = MultiScaleEmd(65536, [1])([window])[0] - msemd_reference(window, [1], emd)
    assert np.quantile(np.abs(error), 0.99) < 1e-4


def test_real_windows_match_the_reference(isa, real_windows):
    windows = np.array([[window / window.std()] for window in real_windows(274, 50)])
    expected = [msemd_reference(window, [1], emd) for window in windows]
    assert share_agreeing(MultiScaleEmd(274, [1])(windows), expected) >= 0.99


def test_instruction_sets_agree(isa):
    front_end, windows = MultiScaleEmd(274, [1]), noise(2000, 1, 274)
    with using_instruction_set("baseline"):
        expected = front_end(windows)
    assert share_agreeing(front_end(windows), expected) >= 0.995


def test_a_window_gives_the_same_alone_in_a_batch_and_in_a_thread():
    front_end, windows = MultiScaleEmd(274, [1, 2, 3]), noise(64, 3, 274)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(front_end, windows[:, None]))
        batch = pool.submit(front_end, windows).result()
    assert_array_equal(np.concatenate(alone), batch)
    assert front_end(windows[:0]).shape == (0, 12, 274)


@pytest.mark.parametrize("size", [1e-6, 1e-2, 1e3, 1e30])
def test_the_log_transform_is_accurate_at_any_level(isa, size):
    x = size * (noise(274) - noise(274).mean())
    expected = np.sign(x) * np.log1p(np.abs(x))
    assert_allclose(MultiScaleEmd(274, [1])([[x + 1e4 * size]])[0, 0], expected, rtol=1e-6)


def test_flat_spiky_and_extreme_windows_stay_finite(isa):
    spike, square = np.eye(274)[100], np.sign(np.sin(np.arange(274) / 5 + 1))
    windows = [[0 * spike], [0 * spike + 0.9], [spike], [1e-300 * square], [1.7e308 * square]]
    channels = MultiScaleEmd(274, [0.1])(windows)
    assert np.isfinite(channels).all()
    assert_allclose(channels[:2], 0, atol=1e-9)


def test_any_dtype_and_stride_gives_the_same():
    counts = (noise(274, 2, 5) * 1000).astype(np.int16).T
    front_end = MultiScaleEmd(274, [100, 100])
    assert_array_equal(front_end(counts), front_end(counts.astype(float, order="C")))


def test_it_can_be_sent_to_another_process():
    front_end = MultiScaleEmd(99, [2], factors=[3], max_imfs=2, mean=[1, 2], std=[3, 4])
    windows = noise(3, 1, 99)
    assert_array_equal(pickle.loads(pickle.dumps(front_end))(windows), front_end(windows))


def test_bad_windows_are_refused(isa):
    front_end, windows = MultiScaleEmd(100, [1, 1]), noise(3, 2, 100)
    with pytest.raises(InputError, match=r"\(count, 2, 100\), not \(2, 100\)"):
        front_end(windows[0])
    windows[2, 1, 99] = np.inf
    with pytest.raises(InputError, match=r"infinity at index \(2, 1, 99\)"):
        front_end(windows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 63}, "length must be a whole number from 64 to 65,536"),
        ({"log_scale": []}, "axes"),
        ({"log_scale": [0]}, "positive"),
        ({"factors": [2, 35]}, "factor must be a whole number from 1 to 34"),
        ({"factors": [2] * 9}, "at most 8 factors"),
        ({"factors": None}, "each factor"),
        ({"max_imfs": None}, "max_imfs"),
        ({"energy_kept": 50}, "energy_kept"),
        ({"mean": [0, 0]}, "one value per output channel: 4, not 2"),
        ({"mean": [0, 0, np.nan, 0]}, "each mean"),
        ({"std": [1, 1, 0, 1]}, "each std"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        MultiScaleEmd(**{"length": 274, "log_scale": [1]} | options)
