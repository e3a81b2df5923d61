import numpy as np
import pytest

from gearsift.edge import Diagnoser
from gearsift.edge.dsp.repetition import Repetition
from support.signals import vibration, write_wav

RATE, WINDOW = 10_000, 500


def flags(samples, windows_at_once):
    repetition, size = Repetition(RATE), windows_at_once * WINDOW
    edges = list(range(0, size + 1, WINDOW))
    return np.concatenate([repetition(piece, edges) for piece in samples.reshape(-1, size)])


@pytest.mark.parametrize("period", [7, 333, 4096, 18_000])
def test_a_buffer_is_found_within_seconds_and_forgotten_when_it_ends(period):
    live = np.random.default_rng(0).normal(size=30 * RATE)
    live[10 * RATE : 20 * RATE] = np.resize(live[10 * RATE :][:period], 10 * RATE)
    found = flags(live, 1)
    by_second = found.reshape(30, -1)
    assert not by_second[:10].any()
    assert by_second[13:20].all()
    assert not by_second[22:].any()
    np.testing.assert_array_equal(flags(live, 200), found)


@pytest.mark.parametrize("noise", [0.2, 0.35, 0.6, 3])
def test_a_coarse_converter_does_not_repeat_by_chance(noise):
    assert not flags(np.random.default_rng(0).normal(0, noise, 300 * RATE).round(), 20).any()


def test_a_file_of_one_buffer_is_a_sensor_fault(bundle, tmp_path):
    path = write_wav(tmp_path / "a.wav", np.resize(vibration()[0, :4096], 10 * RATE))
    results = list(Diagnoser.load(bundle).diagnose_file(path))
    assert {(one.verdict, one.sensor_fault) for one in results[20:]} == {
        ("sensor-fault", "repeating")
    }
