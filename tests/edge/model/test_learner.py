import numpy as np
import pytest

from gearsift.edge import Diagnoser, InputError
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.novelty.learner import Learner

SIGNAL = SignalSpec(rate=8000, band_hz=3600, unit="g", channels=("x", "y"), window=1024)
TIME_S = np.arange(SIGNAL.window) / SIGNAL.rate


def noise(count, level=1.0, rpm=None, seed=0, tone=(0, 0)):
    """`tone` is a frequency and an amplitude, on the second axis."""
    samples = np.random.default_rng(seed).normal(size=(count, 2, SIGNAL.window)) * level
    samples[:, 1] += tone[1] * np.sin(2 * np.pi * tone[0] * TIME_S)
    return Windows(samples, samples, [0.0] * count).at(rpm)


def learned(*periods, **options):
    learner = Learner(SIGNAL)
    for number, windows in enumerate(periods):
        learner.add(windows, number)
    return Diagnoser(SIGNAL, None, None, learner.fit(**options).baseline).diagnose_windows


def verdicts(results):
    return {result.verdict for result in results}


def test_fresh_healthy_windows_stay_below_the_threshold_and_wear_keeps_rising():
    judge = learned(noise(40))
    assert verdicts(judge(noise(2000, seed=1))) == {"healthy"}
    trend = [judge(noise(1, seed=1, tone=(1500, size)))[0] for size in (0, 1, 3, 10, 100)]
    novelty = [result.novelty for result in trend]
    assert novelty == sorted(novelty)
    assert [result.verdict == "unknown" for result in trend] == [value > 1 for value in novelty]
    assert novelty[-1] > 2


def test_one_new_tone_is_noticed_among_all_the_other_bands():
    judge = learned(noise(100))
    assert verdicts(judge(noise(50, seed=1, tone=(1500, 1.5)))) == {"unknown"}  # about 20 dB


def test_a_change_is_named_by_its_axis_band_and_size():
    judge = learned(noise(200, tone=(1500, 2)))
    [result] = judge(noise(1, seed=1, tone=(1500, 200)))
    band = result.bands[0]
    assert (result.verdict, band.channel) == ("unknown", "y")
    assert 1300 < band.low_hz < 1500 < band.high_hz < 1700
    assert band.change_db == pytest.approx(40, abs=1)
    assert judge(noise(1, seed=1, tone=(1500, 2)))[0].bands == ()


def test_a_louder_signal_is_not_taken_for_another_speed():
    judge = learned(noise(40, 1, 1000), noise(40, 3, 2000))
    for rpm in (2000, 1960, -2000, None):
        assert verdicts(judge(noise(20, 3, rpm, seed=1))) == {"healthy"}
    assert verdicts(judge(noise(20, 3, 1000, seed=1))) == {"unknown"}


def test_the_level_is_interpolated_between_speeds_and_nothing_is_healthy_far_outside():
    judge = learned(noise(40, 1, 1000), noise(40, 4, 2000))
    assert verdicts(judge(noise(20, 2, 1414, seed=1))) == {"healthy"}
    assert verdicts(judge(noise(20, 8, 1414, seed=1))) == {"unknown"}
    assert verdicts(judge(noise(20, 4.5, 2200, seed=1))) == {"healthy"}
    [far] = judge(noise(1, 4, 3000, seed=1))
    assert (far.verdict, far.unlearned_speed, far.novelty) == ("unknown", True, None)


def test_each_direction_has_its_own_baseline_once_both_are_learned():
    judge = learned(noise(40, 1, 1000), noise(40, 3, -1000))
    assert verdicts(judge(noise(20, 3, -1000, seed=1))) == {"healthy"}
    assert verdicts(judge(noise(20, 3, 1000, seed=1))) == {"unknown"}


def test_what_lies_between_loads_is_healthy_and_what_lies_beyond_is_not():
    judge = learned(*(noise(30, level, seed=level) for level in (1, 5, 25, 125)))
    for level, verdict in ((1, "healthy"), (2.2, "healthy"), (56, "healthy"), (300, "unknown")):
        assert verdicts(judge(noise(20, level, seed=9))) == {verdict}


def test_whole_stretches_allow_for_the_change_from_one_to_the_next():
    days = [noise(30, 1.5**day, seed=day) for day in range(3)]
    next_day = noise(20, 1.5**4, seed=9)
    assert verdicts(learned(*days)(next_day)) == {"unknown"}
    assert verdicts(learned(*days, whole_periods=True)(next_day)) == {"healthy"}


def test_standing_still_is_not_learned_as_healthy():
    samples = np.concatenate([noise(40).samples, noise(60, 0.01).samples])
    judge = learned(Windows(samples, samples, [0.0] * 100))
    assert verdicts(judge(noise(5, 0.01, seed=1))) == {"idle"}


def test_memory_is_bounded_and_a_brief_load_is_kept_through_a_restart(tmp_path):
    first, second = Learner(SIGNAL), Learner(SIGNAL)
    first.add(noise(12, 4, 900), 0)
    np.savez(tmp_path / "kept.npz", *first.kept[Condition(900)])
    with np.load(tmp_path / "kept.npz", allow_pickle=False) as saved:
        second.resume({Condition(900): tuple(saved.values())})
    for seed in range(12):
        second.add(noise(500, 1, 900, seed), 1)
    assert len(second.kept[Condition(900)].windows) == 2000
    judge = Diagnoser(SIGNAL, None, None, second.fit().baseline).diagnose_windows
    assert verdicts(judge(noise(20, 4, 900, seed=99))) == {"healthy"}


def test_too_little_data_is_said_plainly():
    with pytest.raises(InputError, match=r"too little healthy data \(0.9 s;"):
        learned(noise(7))
    with pytest.raises(InputError, match="flat or stuck"):
        learned(noise(20, level=0))
    learner = Learner(SIGNAL)
    learner.add(noise(20, rpm=500), 0)
    learner.add(noise(3, rpm=900), 1)
    scarce, brief = learner.fit().notices
    assert "not learned (0.38 s at 900 rpm" in scarce
    assert "little data (2.6 s at 500 rpm)" in brief
