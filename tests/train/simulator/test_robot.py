import tomllib
from functools import cache
from itertools import pairwise

import msgspec
import numpy as np
import pytest

from gearsift.edge.machine.drivetrain import describe
from gearsift.train.simulator.robot.programs import TEST_ROUTINE, TEST_RPM
from gearsift.train.simulator.robot.shifts import DAY_S, SHIFT_S
from gearsift.train.simulator.robot.source import RobotSettings

RATE = 10_000


def robot(**table):
    return RobotSettings(**{"realtime": False, "sample_s": 0.3, "days": 0.33, **table})


@cache
def play(settings):
    with settings.open(None) as stream:
        return list(stream.blocks)


def between(blocks, start_s, seconds):
    near = [block for block in blocks if start_s - 0.1 < block.start_s < start_s + seconds]
    first = round((start_s - near[0].start_s) * RATE)
    return np.hstack([block.samples for block in near])[:, first : first + round(seconds * RATE)]


def reports(blocks, joint):
    return [each for block in blocks for each in block.reports if each.joint == joint]


def cruise(settings, joint, shift=0):
    """Every channel, while one joint makes its test move: (channels, direction, n)."""
    blocks = play(settings)
    mine = [r for r in reports(blocks, joint) if r.routine == TEST_ROUTINE]
    mine = [r for r in mine if r.at_s // SHIFT_S == shift]
    starts = [next(r.at_s for r in mine if r.rpm == rpm) for rpm in (TEST_RPM, -TEST_RPM)]
    return np.stack([between(blocks, start, 1.5) for start in starts], axis=1)


def power(x, low, high):
    hz = np.fft.rfftfreq(x.shape[-1], 1 / RATE)
    return (np.abs(np.fft.rfft(x)) ** 2)[..., (low <= hz) & (hz <= high)].sum()


def orders(settings, joint):
    machine = describe(tomllib.loads(settings.machine_file(joint)))
    return {tone.part: tone.order for tone in machine.tones}


def test_sampling_keeps_true_time_and_marks_each_jump():
    blocks = play(robot(days=0.66, sample_s=6))
    assert max(block.samples.shape[1] for block in blocks) == RATE // 10
    for before, block in pairwise(blocks):
        jump = block.start_s - before.start_s - before.samples.shape[1] / RATE
        assert jump > 1 if block.after_gap else abs(jump) < 1e-6
        assert all(block.start_s <= r.at_s < block.start_s + 0.1 for r in block.reports)
    resumed = [block.start_s for block in blocks if block.after_gap]
    assert len(resumed) == 7
    assert resumed[3] == SHIFT_S


def test_without_sampling_every_axis_plays_on():
    with RobotSettings(days=2 / DAY_S, axes=3, rate=12_800).open(None) as stream:
        blocks = list(stream.blocks)
    assert stream.info.names[:4] == ("j1x", "j1y", "j1z", "j2x")
    assert np.hstack([block.samples for block in blocks]).shape == (18, 25_600)
    assert not any(block.after_gap for block in blocks)


def test_the_tones_are_where_the_machine_file_says_and_reach_the_neighbours():
    felt, expected = cruise(robot(seed=1), 2)[:, 0], orders(robot(seed=1), 3)
    for part in ("mesh", "pin mesh"):
        hz = expected[part] * TEST_RPM / 60
        assert power(felt[2], hz - 2, hz + 2) > 0.05 * power(felt[2], 0, RATE)
    levels = felt.std(axis=1)
    assert levels[2] > 2 * levels[3] > 2.4 * levels[5]
    assert expected != orders(robot(seed=2), 3)


@pytest.mark.parametrize(
    ("fault", "part"), [("tooth", "sun"), ("bearing", "outer"), ("inner", "inner")]
)
def test_the_truth_matches_the_stream(fault, part):
    healthy = cruise(robot(seed=1), 1)[1]
    quick = robot(seed=1, fault=fault, fault_joint=2, fault_growth_days=1).truth()
    assert quick.band_6_db_s == DAY_S < quick.rms_half_more_s / 1.3

    moves = [r for r in reports(play(robot(seed=1)), 1) if r.routine == TEST_ROUTINE and r.rpm]
    early, late = (
        cruise(robot(seed=1, fault=fault, fault_joint=2, fault_growth_days=days), 1)[1]
        for days in (moves[0].at_s / quick.band_6_db_s, moves[0].at_s / quick.rms_half_more_s)
    )
    rise = power(early, *quick.band_hz) / power(healthy, *quick.band_hz)
    assert 10 * np.log10(rise) == pytest.approx(6, abs=1.5)
    assert late.std() / healthy.std() == pytest.approx(1.5, abs=0.15)

    envelope = np.abs(np.fft.rfft(late[0] ** 2 - healthy[0] ** 2, 10 * RATE))
    hz = orders(robot(seed=1), 2)[part] * TEST_RPM / 60
    assert envelope[round(10 * hz)] > 8 * np.median(envelope[100:3000])


def test_a_step_leaves_the_earlier_signal_alone():
    stepped = robot(days=0.66, fault="bearing", fault_joint=4, fault_day=0.3, fault_growth_days=0)
    healthy, band = robot(days=0.66), stepped.truth().band_hz
    np.testing.assert_array_equal(cruise(stepped, 3), cruise(healthy, 3))
    assert power(cruise(stepped, 3, 1)[3], *band) > 8 * power(cruise(healthy, 3, 1)[3], *band)


def test_a_cold_robot_is_louder_on_the_same_move():
    blocks = play(robot(sample_s=90))
    changes = [b for a, b in pairwise(reports(blocks, 1)) if b.rpm and not a.rpm]
    cold = max((r for r in changes if r.at_s < 25), key=lambda r: abs(r.rpm))
    warm = [r for r in changes if r.rpm == cold.rpm][-1]
    assert warm.at_s > SHIFT_S / 2
    cold, warm = (between(blocks, r.at_s, 0.1)[1] for r in (cold, warm))
    assert power(cold, 0, RATE) > 1.1 * power(warm, 0, RATE)


def test_the_controller_repeats_itself_and_inhibits_while_the_arc_crackles():
    blocks = play(robot(sample_s=90))
    early = [r for r in reports(blocks, 5) if r.at_s < 29]
    assert 0 < min(np.diff([r.at_s for r in early])) < max(np.diff([r.at_s for r in early])) < 0.52
    assert {np.sign(r.rpm) for r in early} == {-1, 0, 1}
    assert {1, 2, 3} <= {r.routine for r in early}
    weld = next(r for r in early if r.inhibit and r.rpm)
    arc = between(blocks, weld.at_s, 0.9)[5]
    assert np.mean(arc**4) / arc.var() ** 2 > 10


def test_the_controller_can_fall_silent():
    assert not reports(play(robot(controller=False)), 0)
    heard = reports(play(robot(days=0.66, controller_stops_day=1 / 3)), 0)
    assert 0 < heard[-1].at_s < SHIFT_S


def test_a_loose_sensor_loses_the_higher_tones():
    firm, loose = (cruise(robot(**table), 0) for table in ({}, {"loose_joint": 1}))
    hz = 2 * orders(robot(), 1)["mesh"] * TEST_RPM / 60
    assert power(loose[0], hz - 5, hz + 5) < 0.1 * power(firm[0], hz - 5, hz + 5)
    np.testing.assert_array_equal(loose[1:], firm[1:])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"fault": "rust", "fault_joint": 1}, "choose from tooth, bearing"),
        ({"fault": "tooth"}, "both fault and fault_joint"),
        ({"fault": "tooth", "fault_joint": 0}, "fault_joint is 0"),
        ({"loose_day": 2}, "loose_joint is not"),
        ({"sample_s": 30}, "realtime = false"),
        ({"days": float("nan")}, "days is nan"),
        ({"rate": 2000}, "rate is 2000"),
    ],
)
def test_bad_settings_are_refused_when_read(table, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert(table, RobotSettings)
