"""A joint that works differently, and one that breaks or is worn while it learns."""

import numpy as np
import pytest
import soundfile

from gearsift.edge.store.reader import HistoryReader
from support.floor import LEARNING_S, hiss, rumble, running, scaled
from support.machines import SIMULATED
from support.service import Service
from support.signals import RATE

GEARBOX, CHANGED = ("J1", "gearbox"), ("J1", "changed")


def heavier(seconds, fault=None):
    return 2 * running(seconds, fault)


def command(gearsift, cell, action, samples):
    """Gives it to a monitor that plays `samples`, and stops that."""
    config = cell.configure({"J1": samples}, source="")
    with Service(config) as service:
        service.until_joint(lambda joint: joint.windows)
        outcome = gearsift("alarm", action, "--config", config, "--joint", "J1", "--reason", "r")
        assert service.stop() == 0
    return outcome


def test_a_change_of_work_is_a_notice_and_accepting_it_costs_no_blind_time(gearsift, learned):
    [notice] = learned.run(heavier(20)).alarms
    assert (notice["kind"], notice["cause"]) == ("changed", "different")
    assert "gearsift alarm accept" in notice["message"]
    assert command(gearsift, learned, "accept", heavier(30)).status == 0

    run = learned.run(heavier(40)[20 * RATE :], running(10))
    assert (run.alarms, run.states[-1], learned.in_force) == ([], "healthy", {})
    assert {"learning", "unknown"}.isdisjoint(learned.run(heavier(5), running(5)).states)
    learned.run(heavier(5, "outer"))
    assert learned.in_force == {GEARBOX: "alarm"}
    assert "shows damage" in command(gearsift, learned, "accept", heavier(30, "outer")).refusal()
    assert (learned.state / "joints/J1/learned-1.gsift").exists()


def test_a_configured_bundle_is_left_as_it_is_and_only_what_was_seen_is_accepted(gearsift, cell):
    cell.configure({"J1": running(30)})
    bundle, joint = cell.folder / "a.gsift", "rpm = 3000\nbundle = 'a.gsift'"
    gearsift("baseline", cell.folder / "J1.wav", "--rpm", 3000, "--unit", "g", "--out", bundle)
    before = bundle.read_bytes()
    cell.run(heavier(20), joint=joint)
    config = cell.configure({"J1": heavier(30)}, joint, source="")
    with Service(config) as service:
        first = service.until_joint(lambda joint: joint.windows)
        assert (first.grade, first.changed_notice, first.gearbox_warning) == (
            "changed",
            True,
            False,
        )
        gearsift("alarm", "accept", "--config", config, "--joint", "J1", "--reason", "r")
        joint_now = service.until_joint(lambda joint: joint.grade == "good")
        assert joint_now.bundle != first.bundle
        assert service.stop() == 0
    assert bundle.read_bytes() == before
    assert not cell.run(heavier(10), joint=joint).alarms
    cell.run(2 * heavier(10), joint=joint)
    assert cell.in_force == {CHANGED: "warning"}


@pytest.mark.parametrize(("learned_at", "run_at"), [("low", "high"), ("high", "low")])
def test_a_real_gearbox_at_another_load_is_changed(gearsift, cell, real_data, learned_at, run_at):
    def take(load):
        paths = (real_data / f"gearbox/spur1_40hz_{load}_{run}.flac" for run in (1, 2))
        return np.concatenate([soundfile.read(path)[0][:, :2] for path in paths]).T

    cell.configure({"J1": take(learned_at)}, rate=20_000)
    options = "--rpm", 2380, "--unit", "g", "--out", cell.folder / "a.gsift"
    gearsift("baseline", cell.folder / "J1.wav", *options)
    cell.configure({"J1": np.tile(take(run_at), 4)}, "rpm = 2380\nbundle = 'a.gsift'", rate=20_000)
    assert [(each["kind"], each["active"]) for each in cell.run_again().alarms] == [
        ("changed", True)
    ]


@pytest.mark.parametrize("joint", ["rpm = 3000", ""])
@pytest.mark.parametrize("sound_s", [6, 43])
def test_damage_that_comes_while_learning_raises_the_alarm_and_is_not_learned(cell, sound_s, joint):
    run = cell.run(running(sound_s), running(8, "outer"), joint=joint)
    assert (GEARBOX in cell.in_force, run.states) == (True, ["learning"])
    cell.run(running(LEARNING_S + 5, "outer"), joint=joint)
    assert GEARBOX in cell.in_force
    cell.run(running(2 * LEARNING_S), joint=joint)
    assert not cell.in_force
    cell.run(running(5, "outer"), joint=joint)
    assert cell.in_force == {GEARBOX: "alarm"}


def test_damage_too_faint_for_the_coarse_watch_is_left_out_at_the_end_and_said(cell):
    knock = np.exp(-np.arange(140) / 12) * np.sin(2 * np.pi * 0.33 * np.arange(140))
    week = running(LEARNING_S + 8)
    week[40 * RATE :] += scaled(np.resize(knock, len(week) - 40 * RATE), -20, week)
    told, alarm = cell.run(week).alarms
    assert "signs of damage while it learned" in told["message"]
    assert (alarm["kind"], alarm["level"], alarm["cause"]) == ("gearbox", "warning", "impacts")
    assert alarm["impacts_hz"] == pytest.approx(RATE / 140, abs=3)


@pytest.mark.parametrize("night", [rumble(12, -20), hiss(12, 0.01)], ids=["floor", "hiss"])
def test_work_that_begins_after_a_first_night_of_standstill_is_no_damage(cell, night):
    run = cell.run(night, running(LEARNING_S))
    assert (run.alarms, run.states[-1]) == ([], "healthy")


def test_a_person_can_vouch_for_a_job_that_the_coarse_watch_took_for_damage(gearsift, cell):
    cell.run(running(6), running(5, "outer"))
    assert command(gearsift, cell, "accept", running(30, "outer")).status == 0
    assert not cell.run(running(8, "outer"), running(8), running(8, "outer")).alarms
    assert not cell.run(running(9)).alarms
    cell.run(running(20, "chipped"))  # from a restart on, and long after that person's word
    assert GEARBOX in cell.in_force


def test_a_bearing_that_is_worn_on_day_one_is_reported_and_a_gear_is_noted(cell):
    (cell.folder / "m.toml").write_text(SIMULATED)
    joints = dict.fromkeys(("J1", "J2", "J3"), "rpm = 3000\nmachine = 'm.toml'")
    faults = {"J1": "outer", "J2": "chipped", "J3": None}
    cell.configure(
        {name: running(LEARNING_S + 40, fault) for name, fault in faults.items()}, joints
    )
    events = {each["joint"]: each for each in cell.run_again().alarms}
    assert (cell.in_force, events.keys()) == ({GEARBOX: "warning"}, {"J1", "J2"})
    assert events["J1"]["message"].startswith("J1, outer race (bearing): already worn.")
    assert "driving gear" in events["J2"]["message"]


@pytest.mark.parametrize(("repaired", "source"), [(False, "J1"), (True, None)])
def test_a_joint_that_is_being_relearned_is_the_source_only_while_it_shows(
    gearsift, cell, repaired, source
):
    def play(first, second):
        cell.configure({"J1": first, "J2": second})
        return cell.run_again()

    play(running(LEARNING_S + 2), running(LEARNING_S + 2))
    play(running(5, "outer"), running(5))
    config = cell.configure({"J1": running(30, "outer"), "J2": running(30)}, source="")
    with Service(config) as service:
        service.until_joint(lambda joint: joint.windows)
        gearsift("alarm", "relearn", "--config", config, "--joint", "J1", "--reason", "r")
        assert service.stop() == 0
    echo = running(8) + 0.5 * (running(8, "outer") - running(8))
    play(running(8, None if repaired else "outer"), echo)
    [alarm] = HistoryReader(cell.state).active_alarms()
    assert (alarm.joint, alarm.transmitted_from) == ("J2", source)
