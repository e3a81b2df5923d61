"""Signals that could hide an alarm or fake one, through `gearsift run` with default settings."""

import numpy as np
import pytest
import soundfile

from support.floor import LEARNING_S, hiss, rumble, running, scaled
from support.signals import RATE, vibration, write_wav

GEARBOX = ("J1", "gearbox")
WINDOW = 2048


def tooth(seconds):
    """Healthy running, with a chipped tooth's ringing as loud as itself."""
    knock = np.exp(-np.arange(200) / 25) * np.sin(2 * np.pi * 1300 / RATE * np.arange(200))
    sound = running(seconds)
    return sound + scaled(np.resize(knock, len(sound)), 0, sound)


def test_pauses_on_a_rumbling_floor_neither_hide_a_tooth_nor_raise_anything(cell):
    def pausing(samples, seed):
        working = np.arange(len(samples)) % (8 * RATE) >= RATE // 2
        return samples * working + rumble(len(samples) / RATE, -6, seed)

    cell.run(running(LEARNING_S + 2) + rumble(LEARNING_S + 2, -6))
    assert not cell.run(pausing(running(400), 1)).alarms
    cell.run(pausing(tooth(40), 2))
    assert cell.in_force == {GEARBOX: "alarm"}


@pytest.fixture
def bearing(cell, gearsift, real_data):
    """Plays real windows, healthy or with an inner race fault, to a baseline of other ones."""
    healthy, inner = (
        soundfile.read(real_data / f"cwru/{name}_1hp.wav")[0] for name in ("healthy", "inner_021")
    )
    cut = len(healthy) * 7 // 10
    path = write_wav(cell.folder / "healthy.wav", healthy[:cut], 12_000)
    assert gearsift("baseline", path, "--unit", "g", "--out", cell.folder / "a.gsift").status == 0
    rng = np.random.default_rng(0)

    def play(pattern, seconds):
        sources = [
            (healthy[cut:], inner)[bad] for bad in np.resize(pattern, seconds * 12_000 // WINDOW)
        ]
        windows = [each[rng.integers(len(each) - WINDOW) :][:WINDOW] for each in sources]
        dither = rng.normal(0, 1e-5, len(windows) * WINDOW)  # or they would be a repeated buffer
        return cell.run(np.concatenate(windows) + dither, joint="bundle = 'a.gsift'", rate=12_000)

    return play


@pytest.mark.parametrize(("bad", "good"), [(1, 5), (1, 9), (15, 102)])
def test_a_real_fault_that_comes_and_goes_is_a_warning_at_least(cell, bearing, bad, good):
    run = bearing([1] * bad + [0] * good, 120)
    assert GEARBOX in cell.in_force
    assert all(alarm["active"] for alarm in run.alarms)
    assert run.states[-1] != "healthy"


def test_a_lone_knock_raises_nothing_and_one_bad_window_in_twelve_clears_nothing(cell, bearing):
    assert not bearing([0] * 100 + [1] * 3 + [0] * 600, 120).alarms
    bearing([1], 5)
    assert not bearing([1] + [0] * 11, 300).alarms
    bearing([0], 40)
    assert not cell.in_force


def stop(kind, seconds, decibels, seed=0):
    if kind == "floor":
        return rumble(seconds, decibels, seed)
    return scaled(hiss(seconds, 1, seed), decibels, running(1))


@pytest.mark.parametrize("speed", ["rpm = 3000", ""])
@pytest.mark.parametrize("weekend", [True, False])
@pytest.mark.parametrize(("kind", "decibels"), [("floor", -10), ("floor", -19), ("hiss", -10)])
def test_a_stop_is_idle_and_neither_raises_nor_clears(cell, speed, weekend, kind, decibels):
    week = running(LEARNING_S + 2)
    if weekend:
        week[25 * RATE : 42 * RATE] = stop(kind, 17, decibels)
    assert not cell.run(week, joint=speed).alarms
    run = cell.run(running(5), stop(kind, 120, decibels, 1), joint=speed)
    assert (run.alarms, run.states) == ([], ["healthy", "idle"])
    run = cell.run(tooth(5), stop(kind, 120, decibels, 2), joint=speed)
    assert (cell.in_force, run.states[-1]) == ({GEARBOX: "alarm"}, "idle")


def test_a_classifiers_joint_may_stop_too(cell, bundle):
    run = cell.run(running(5), rumble(60, -10), joint=f"bundle = '{bundle}'")
    assert (run.alarms, run.states) == ([], ["healthy", "idle"])


def test_a_weekend_raises_nothing(learned):
    """Its recording has a few seconds of each hour."""
    hours = [running(3), *(rumble(3, -15, hour) for hour in range(62)), running(3)]
    times = np.add.outer(3600 * np.arange(len(hours)), np.arange(3 * RATE) / RATE)
    np.savez(learned.folder / "J1.npz", time=times.ravel(), x=np.concatenate(hours))
    learned.config.write_text(learned.config.read_text().replace("J1.wav", "J1.npz"))
    run = learned.run_again()
    assert (run.alarms, run.states) == ([], ["healthy", "idle", "healthy"])


def test_a_loose_sensor_at_a_fixed_speed_is_not_taken_for_a_stop(learned):
    spectrum = np.fft.rfft(running(20))
    spectrum /= 1 + (np.fft.rfftfreq(20 * RATE, 1 / RATE) / 600) ** 2
    [alarm] = learned.run(np.fft.irfft(spectrum)).alarms
    assert (alarm["kind"], "mounting" in alarm["message"]) == ("sensor", True)


@pytest.mark.parametrize("length", [256, 1000, 4096, 16_384])
def test_a_repeated_buffer_is_a_sensor_alarm_and_clears_nothing(learned, length):
    learned.run(tooth(5), np.resize(running(2)[:length], 60 * RATE))
    assert learned.in_force == {GEARBOX: "alarm", ("J1", "sensor"): "alarm"}
    learned.run(running(10))
    assert learned.in_force == {GEARBOX: "alarm"}


@pytest.mark.parametrize(
    ("quiet", "robot", "alarms"),
    [
        (hiss(30, 0.001), "", {("J1", "sensor"): "alarm"}),
        (hiss(30, 0.001), "robot = 'other'", {}),
        (rumble(30, -19), "", {}),
    ],
    ids=["dead", "another robot", "resting"],
)
def test_a_sensor_that_feels_nothing_while_the_others_move_has_failed(cell, quiet, robot, alarms):
    names = ("J1", "J2", "J3")
    cell.configure(dict.fromkeys(names, running(LEARNING_S + 2)))
    cell.run_again()
    cell.configure(dict.fromkeys(names, hiss(30, 0.001)))
    assert not cell.run_again().alarms
    joints = dict.fromkeys(names, "rpm = 3000") | {"J1": f"rpm = 3000\n{robot}"}
    cell.configure(dict.fromkeys(names, running(30)) | {"J1": quiet}, joints)
    cell.run_again()
    assert cell.in_force == alarms


@pytest.mark.parametrize("option", [(), ("--json",)])
def test_a_file_that_is_scaled_down_is_not_passed_over_in_silence(
    gearsift, bundle, tmp_path, option
):
    path = write_wav(tmp_path / "a.wav", vibration("worn") / 30)
    told = gearsift("diagnose", bundle, path, *option).err
    assert all(word in told for word in ("scale", "unit", "sensor"))


def test_the_notice_of_a_wrong_rpm_clears_once_that_is_corrected(learned):
    [alarm] = learned.run(running(10), joint="rpm = 300").alarms
    assert alarm["kind"] == "changed"
    assert "speed" in alarm["message"]
    learned.run(running(35))
    assert not learned.in_force


def test_joints_that_share_a_source_must_choose_their_channels(gearsift, tmp_path):
    (tmp_path / "a.toml").write_text(
        "[source.robot]\ntype = 'robot'\nrealtime = false\ndays = 1e-5\n[joint.J1]\n[joint.J2]"
    )
    outcome = gearsift("run", "--config", tmp_path / "a.toml")
    assert (outcome.status, outcome.out) == (2, "")
    assert "`channels` must be set" in outcome.err


def test_a_neighbours_noise_while_learning_does_not_turn_running_into_standstill(cell):
    week = running(LEARNING_S + 2)
    for start_s in (10, 30, 50):
        week[start_s * RATE :][:RATE] += scaled(hiss(1, 1, start_s), 10, week)
    assert cell.run(week).states == ["learning", "healthy"]
    cell.run(tooth(8))
    assert cell.in_force == {GEARBOX: "alarm"}


def test_knocks_that_ring_out_at_a_standstill_and_a_lone_burst_raise_nothing(learned):
    ringing = scaled(hiss(1, 1) * np.exp(-np.arange(RATE) / (0.15 * RATE)), 20, running(1))
    knocks = [each for n in range(30) for each in (rumble(5, -15, n), ringing + rumble(1, -15, n))]
    assert not learned.run(*knocks).alarms
    assert not learned.run(running(9), 10 * tooth(2.5), running(20)).alarms


def test_strong_bursts_are_found_on_a_joint_that_keeps_starting_and_stopping(cell):
    def moves(seconds, burst=0.0):
        phase_s = np.arange(seconds * RATE) / RATE % 1.8
        impacts = burst * tooth(seconds) * (abs(phase_s - 0.5) < 0.05)
        return (running(seconds) + impacts) * (phase_s < 1.1) + hiss(seconds, 0.01)

    cell.run(moves(LEARNING_S + 2), joint="")
    assert not (sound := cell.run(moves(60), joint="")).alarms
    assert "waiting" in sound.states
    cell.run(moves(120, burst=20), joint="")
    assert GEARBOX in cell.in_force
