import numpy as np
import pytest
import soxr

from gearsift.edge import Diagnoser
from gearsift.edge.recordings import ReadOptions
from gearsift.train.simulator.choices import LABELS
from support.signals import RATE, vibration, write_wav


@pytest.fixture
def judge(bundle, tmp_path):
    def results(samples, rate=RATE, unit="g"):
        path = write_wav(tmp_path / "a.wav", samples, rate)
        return list(Diagnoser.load(bundle).diagnose_file(path, ReadOptions(unit=unit)))

    return results


def unknown(results):
    return np.mean([result.verdict == "unknown" for result in results])


@pytest.mark.parametrize("condition", LABELS)
def test_an_unseen_gearbox_of_the_same_design_is_known(judge, condition):
    assert unknown(judge(vibration(condition, seconds=4))) < 0.05


def test_another_rate_and_unit_leave_it_known(judge):
    faster = soxr.resample(vibration(seconds=4)[0], RATE, 25_600)
    assert unknown(judge(9.80665 * (faster + 1), 25_600, "m/s^2")) < 0.02


@pytest.mark.parametrize("level", [0.1, 0.25, 1, 10])
def test_noise_is_unknown_but_still_gets_a_label(judge, level):
    results = judge(level * np.random.default_rng(0).normal(size=2 * RATE))
    assert unknown(results) == 1
    assert all(result.label and result.confidence for result in results)


def test_a_new_kind_of_fault_is_unknown(judge):
    whine = 0.5 * np.sin(2 * np.pi * 430 * np.arange(2 * RATE) / RATE)
    assert unknown(judge(vibration(seconds=2) + whine)) > 0.9
