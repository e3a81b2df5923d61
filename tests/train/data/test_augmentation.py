from dataclasses import replace

import numpy as np
import pytest

from gearsift.train.data.augmentation import Augmentation
from gearsift.train.data.examples import Examples

LENGTH, CYCLES, RPM = 2500, 400, 1500.0
NOTHING = Augmentation(
    speed_change=0,
    noisy_share=0,
    noise_tilt_db=0,
    tilt_db=0,
    axis_gain_db=0,
    gain_db=0,
    rescaled_share=0,
    unknown_speed_share=0,
)


def tones(count):
    """Two axes, one ten times the other."""
    tone = np.sin(2 * np.pi * CYCLES * np.arange(LENGTH) / LENGTH)
    windows = np.tile([tone, 10 * tone], (count, 1, 1)).astype(np.float32)
    return Examples(windows, np.arange(count), np.full(count, RPM))


def test_the_stated_speed_follows_the_stretch():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(40):
        varied = replace(NOTHING, speed_change=0.1)(tones(1), rng)
        cycles = np.abs(np.fft.rfft(varied.windows[0, 0], 16 * LENGTH)).argmax() / 16
        assert cycles / CYCLES == pytest.approx(varied.rpm[0] / RPM, abs=1e-3)
        ratios.append(cycles / CYCLES)
    assert 0.89 < min(ratios) < 0.98
    assert 1.02 < max(ratios) < 1.12


def test_noise_has_the_stated_ratio_to_each_axis():
    clean = tones(20)
    varied = replace(NOTHING, noisy_share=1, snr_db=(-4, -4))(clean, np.random.default_rng(0))
    ratio = clean.windows.std(axis=(0, 2)) / (varied.windows - clean.windows).std(axis=(0, 2))
    assert 20 * np.log10(ratio) == pytest.approx(-4, abs=0.1)


@pytest.mark.parametrize("setting", ["gain_db", "axis_gain_db", "tilt_db"])
def test_levels_vary_by_about_the_stated_decibels(setting):
    varied = replace(NOTHING, **{setting: 3})(tones(300), np.random.default_rng(0))
    change_db = 20 * np.log10(varied.windows[:, 0].std(axis=1) * 2**0.5)
    assert 2 < change_db.std() < 4
    assert abs(change_db.mean()) < 0.6


def test_some_speeds_are_withheld_and_the_originals_are_left_alone():
    clean = tones(300)
    varied = Augmentation()(clean, np.random.default_rng(0))
    assert 0.1 < np.isnan(varied.rpm).mean() < 0.3
    assert varied.windows.shape == clean.windows.shape
    assert np.array_equal(varied.classes, clean.classes)
    assert np.array_equal(clean.windows, tones(300).windows)
    assert (clean.rpm == RPM).all()
