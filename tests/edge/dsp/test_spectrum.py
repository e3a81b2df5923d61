import numpy as np
import pytest

from gearsift.edge.dsp.frontends import Spectrum
from gearsift.edge.model.verification import deviation

LENGTH = 3000
SPEED = 0.002  # turns per sample
SHAPE, LINES, ENVELOPE, LEVEL = slice(0, 128), slice(128, 384), slice(384, 512), -3


def noise(count=1, axes=1, length=LENGTH, seed=0):
    return np.random.default_rng(seed).normal(size=(count, axes, length))


def fitted(axes=1, length=LENGTH, speed=SPEED):
    return Spectrum().fitted(noise(64, axes, length, 1), np.full(64, speed)).transform(length)


def tone(turns_per_sample):
    return np.cos(2 * np.pi * turns_per_sample * np.arange(LENGTH))


@pytest.mark.parametrize("speed", [0.7 * SPEED, SPEED, 1.6 * SPEED])
def test_lines_and_modulation_keep_their_order_at_any_speed(speed):
    transform, speeds = fitted(), np.array([speed])
    meshing = transform(noise() + tone(40 * speed), speeds)[0]
    assert (meshing[LINES].argmax() + 1) / 2 == 40
    assert meshing[SHAPE].argmax() == pytest.approx(40 * speed / 0.45 * 128, abs=1)

    rattling = transform(noise() * (1 + tone(5.4 * speed)), speeds)[0]
    edges = np.geomspace(4.5, 132, 129) - 4
    assert edges[rattling[ENVELOPE].argmax()] == pytest.approx(5.4, abs=0.4)


@pytest.mark.parametrize("gain", [1e-20, 1e-3, 1e25])
def test_scale_and_offset_change_the_level_alone(gain):
    transform, windows = fitted(axes=3), noise(2, 3)
    change = transform(gain * (windows + 1000)) - transform(windows)
    assert np.abs(np.delete(change, LEVEL, axis=1)).max() < 1e-3
    assert change[:, LEVEL] == pytest.approx(np.clip(np.log(gain), -8, 8), abs=0.05)


@pytest.mark.parametrize("unusable", [np.nan, 0, np.inf])
def test_the_usual_speed_stands_in_for_an_unknown_one(unusable):
    transform, windows = fitted(), noise(2)
    mixed = transform(windows, np.array([unusable, SPEED]))
    assert np.array_equal(mixed[0], transform(windows)[0])
    assert mixed[1, :-1] == pytest.approx(transform(windows)[1, :-1], abs=1e-4)
    assert mixed[1, -1] - mixed[0, -1] == 1


def test_a_model_that_never_had_a_speed_ignores_one():
    transform = fitted(speed=np.nan)
    assert np.array_equal(transform(noise(), np.array([SPEED])), transform(noise()))


@pytest.mark.parametrize("length", [64, 67, 4267])
@pytest.mark.parametrize("speed", [1e-12, SPEED, 1e6])
def test_features_stay_finite_with_a_dead_axis_at_any_length_and_speed(length, speed):
    windows = noise(2, 2, length)
    windows[0, 1] = windows[1] = 0
    features = fitted(2, length)(windows, np.full(2, speed))
    assert features.shape == (2, 2 * 512 + 3)
    assert features.dtype == np.float32
    assert np.abs(features).max() <= 8


def test_a_window_gives_the_same_features_alone_or_in_a_batch():
    transform, windows, speeds = fitted(axes=2), noise(3, 2), SPEED * np.array([0.5, 1, 2])
    alone = np.concatenate([transform(windows[[n]], speeds[[n]]) for n in range(3)])
    assert deviation(transform(windows.astype(np.float32), speeds), alone) < Spectrum.tolerance / 10
