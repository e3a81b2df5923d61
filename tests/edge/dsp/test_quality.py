import numpy as np
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.dsp.quality import Quality, assess
from support.signals import WINDOW, vibration

SIGNAL = vibration()[0, :WINDOW]
SIGNAL = (SIGNAL - SIGNAL.mean()) / SIGNAL.std()


def condition(*axes, full_scale=None):
    return assess(
        np.array([axes], dtype=float), idle_rms=0.1, full_scales=full_scale and [full_scale]
    )[0]


def held(start, stop, value):
    samples = SIGNAL.copy()
    samples[start:stop] = value
    return samples


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        pytest.param(SIGNAL, Quality.USABLE, id="ordinary"),
        pytest.param(SIGNAL + 1e4, Quality.USABLE, id="large offset"),
        pytest.param(SIGNAL * 0.05 + 1, Quality.IDLE, id="standing, with gravity"),
        pytest.param(np.zeros(WINDOW), Quality.BROKEN, id="flat"),
        pytest.param(np.full(WINDOW, 2.5), Quality.BROKEN, id="flat at a bias"),
        pytest.param(held(200, None, 0.3), Quality.BROKEN, id="sticks part way"),
        pytest.param(held(50, 100, 9), Quality.BROKEN, id="pinned for a while"),
        pytest.param(np.minimum(SIGNAL, -0.5), Quality.BROKEN, id="mostly at one rail"),
        pytest.param(np.clip(SIGNAL, -1.5, 1.5), Quality.OVER_RANGE, id="clipped"),
        pytest.param(np.minimum(SIGNAL, 1.3), Quality.OVER_RANGE, id="clipped on one side"),
        pytest.param(
            np.clip(9 * np.sin(np.arange(WINDOW) / 20), -1, 1),
            Quality.OVER_RANGE,
            id="slow and heavy, resting at both rails",
        ),
    ],
)
def test_condition(samples, expected):
    assert condition(samples) is expected


def test_a_rail_that_one_window_shows_counts_for_the_others():
    windows = np.minimum(np.random.default_rng(0).normal(size=(200, 1, WINDOW)), 2.3)
    touching = (windows == 2.3).any(axis=(1, 2)).tolist()
    assert [found is Quality.OVER_RANGE for found in assess(windows, idle_rms=0)] == touching


def test_one_dead_axis_breaks_the_window():
    assert condition(SIGNAL, np.ones(WINDOW), SIGNAL) is Quality.BROKEN


def test_a_known_range_shows_a_single_clipped_sample_and_a_noisy_rail():
    assert condition(held(9, 10, 8), full_scale=8) is Quality.OVER_RANGE
    assert condition(7.99 + SIGNAL / 1000, full_scale=8) is Quality.BROKEN
    assert condition(SIGNAL, full_scale=8) is Quality.USABLE


@pytest.mark.parametrize("steps_per_sigma", [2, 5, 20, 100])
def test_a_coarse_converter_is_not_taken_for_clipping(steps_per_sigma):
    noise = np.random.default_rng(0).normal(size=(2000, 1, WINDOW))
    conditions = assess(np.round(noise * steps_per_sigma), idle_rms=0)
    assert conditions.count(Quality.USABLE) >= 1996


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_sample_that_is_not_finite_is_named(value):
    with pytest.raises(InputError, match="sample 41 of channel 1"):
        condition(SIGNAL, held(41, 42, value))
