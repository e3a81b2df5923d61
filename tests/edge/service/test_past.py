"""A joint keeps its baseline and its alarms through renaming, damaged files and power cuts."""

import os
import resource
import shutil
import signal
from dataclasses import replace

import pytest

from gearsift.edge.model.bundle.archive import read_bundle, write_bundle
from support.floor import LEARNING_S, hiss, running
from support.service import Service

GEARBOX = ("J1", "gearbox")


def worn(seconds):
    return running(seconds, "worn")


@pytest.fixture
def alarmed(learned):
    learned.run(worn(8))
    assert learned.in_force == {GEARBOX: "alarm"}
    return learned


@pytest.fixture
def command(gearsift, cell):
    return lambda action, joint="J1": gearsift(
        "alarm", action, "--config", cell.config, "--joint", joint, "--reason", "order 7"
    )


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_renamed_joint_on_the_same_sensor_keeps_its_past(alarmed, gearsift):
    [before] = alarmed.status()["alarms"]
    edit(alarmed.config, "[joint.J1]", "[joint.shoulder]")
    run = alarmed.run_again()
    [after] = alarmed.status()["alarms"]
    assert (after["joint"], after["incident"]) == ("shoulder", before["incident"])
    assert "learning" not in run.states
    assert any("was called J1" in alarm["message"] for alarm in run.alarms)
    assert not alarmed.run_again().alarms
    [ranked] = gearsift("status", alarmed.state, "--json").objects()
    assert [row["joint"] for row in ranked["joints"]] == ["shoulder"]


def test_a_joint_that_may_have_been_renamed_waits_to_be_told(alarmed):
    alarmed.configure({"shoulder": worn(LEARNING_S + 5)})
    run = alarmed.run_again()
    assert alarmed.in_force == {("shoulder", "not-monitored"): "alarm"}
    assert 'formerly = "J1"' in run.alarms[-1]["message"]
    assert not list(alarmed.state.glob("joints/shoulder/*.gsift"))
    alarmed.configure({"shoulder": running(2)}, "rpm = 3000\nformerly = 'J1'")
    alarmed.run_again()
    assert alarmed.in_force == {("shoulder", "gearbox"): "alarm"}


def test_a_truly_new_joint_learns_once_a_person_says_so(learned, command):
    with Service(learned.configure({"J9": running(9)}, source="repeat = 0")) as service:
        service.until_state("not-monitored")
        assert command("relearn", "J9").status == 0
        assert not service.until_state("learning").not_monitored_alarm


def test_a_renamed_configuration_does_not_start_afresh(alarmed, gearsift):
    config = alarmed.config.rename(alarmed.folder / "line-2.toml")
    assert "cell.state holds" in gearsift("run", "--config", config).refusal()
    alarmed.state.rename(config.with_suffix(".state"))
    alarmed.config = config
    assert "learning" not in alarmed.run_again().states
    assert alarmed.in_force == {GEARBOX: "alarm"}


def test_a_bundle_that_is_tried_and_removed_costs_neither_baseline_nor_alarm(alarmed, bundle):
    alarmed.run(worn(2), joint=f"bundle = '{bundle}'")
    assert set(alarmed.run(worn(LEARNING_S + 5)).states) == {"unknown"}
    assert alarmed.in_force == {GEARBOX: "alarm"}


def test_a_damaged_joint_does_not_learn_when_its_bundle_is_removed(cell, bundle):
    cell.run(worn(8), joint=f"bundle = '{bundle}'")
    cell.run(worn(LEARNING_S + 5))
    assert cell.in_force.keys() == {GEARBOX, ("J1", "not-monitored")}
    assert not list(cell.state.glob("joints/J1/*.gsift"))


def test_removing_a_joints_folder_starts_it_afresh_and_says_so(learned):
    shutil.rmtree(learned.state / "joints/J1")
    run = learned.run(running(2))
    assert (run.states, learned.in_force) == (["learning"], {})
    assert "folder has been removed" in run.alarms[0]["message"]


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def falsify(path):
    good = read_bundle(path)
    write_bundle(
        replace(good, references=good.references._replace(logits=-good.references.logits)), path
    )


@pytest.mark.parametrize("damage", [truncate, falsify, os.unlink])
def test_a_bad_bundle_is_an_alarm_for_its_joint_alone(cell, bundle, damage):
    own = cell.folder / "own.gsift"
    shutil.copy(bundle, own)
    joints = {"J1": "bundle = 'own.gsift'", "J2": f"bundle = '{bundle}'"}
    config = cell.configure(dict.fromkeys(joints, running(9)), joints, source="repeat = 0")
    with Service(config) as service:
        service.until_state("healthy")
        damage(own)
        service.process.send_signal(signal.SIGHUP)
        joint = service.until_joint(lambda joint: joint.sensor_alarm)
        assert (joint.state, "own.gsift" in joint.problem) == ("healthy", True)
    with Service(config) as service:
        assert not service.until_state("healthy", 1).sensor_alarm
        assert "own.gsift" in service.until_state("sensor-fault").problem
        assert service.status().working
        shutil.copy(bundle, own)
        service.process.send_signal(signal.SIGHUP)
        assert not service.until_state("healthy").sensor_alarm


DAMAGE = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size - 4096),
    "removed": os.unlink,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_lost_history_is_announced_and_its_alarms_restored(alarmed, gearsift, damage):
    [before] = alarmed.status()["alarms"]
    damage(alarmed.state / "history.sqlite")
    assert "no alarm in force" not in gearsift("status", "--config", alarmed.config).out
    run = alarmed.run(running(2))
    [after] = alarmed.status()["alarms"]
    assert (after["incident"], after["id"] > before["id"]) == (before["incident"], True)
    assert "history was damaged or lost" in run.alarms[0]["message"]
    assert "damaged-1.sqlite" in alarmed.status()["problems"]
    assert not alarmed.run(running(2)).alarms


def test_an_older_copy_of_the_history_does_not_undo_an_alarm(learned):
    older = (learned.state / "history.sqlite").read_bytes()
    learned.run(worn(8))
    (learned.state / "history.sqlite").write_bytes(older)
    learned.run(running(2))
    assert learned.in_force == {GEARBOX: "alarm"}


def test_a_loss_that_cannot_be_restored_stands_until_it_is_acknowledged(alarmed, command):
    for name in ("history.sqlite", "joints/J1/ledger.json"):
        os.truncate(alarmed.state / name, 0)
    assert alarmed.run(running(40)).states == ["not-monitored"]
    with Service(alarmed.configure({"J1": running(9)}, source="repeat = 0")) as service:
        service.until_state("not-monitored")
        assert command("acknowledge").status == 0
        service.until_state("healthy")


def test_evidence_adds_up_across_restarts(learned):
    for _ in range(4):
        learned.run(worn(1.1))
    assert learned.in_force == {GEARBOX: "alarm"}


def test_evidence_adds_up_across_power_cuts(learned):
    config = learned.configure({"J1": worn(9)}, source="repeat = 0")
    for _ in range(4):
        with Service(config) as service:
            service.until_joint(lambda joint: joint.windows >= 5)
    assert learned.in_force[GEARBOX]


def test_learning_goes_on_through_frequent_power_cuts(cell):
    """Each run lasts for a quarter of the time between two saves in steady running."""
    config = cell.configure({"J1": running(9)}, source="repeat = 0")
    edit(config, str(LEARNING_S / 86_400), str(1200 / 86_400))
    shares = []
    for _ in range(3):
        with Service(config) as service:
            shares.append(service.until_joint(lambda joint: joint.windows >= 15).learned)
    assert shares[2] >= shares[0] + 0.003


def test_on_a_full_disk_relearning_is_refused_and_acknowledging_says_that_it_may_not_last(
    alarmed, command
):
    with Service(alarmed.configure({"J1": worn(9)}, source="repeat = 0")) as service:
        service.until_state("unknown")
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert "nothing was done" in command("relearn").refusal()
        assert "a restart would undo" in command("acknowledge").refusal()
        joint = service.until_joint(lambda joint: joint.acknowledged)
        assert (joint.gearbox_alarm, joint.learned) == (True, None)


def test_an_incident_leads_to_its_waveform_after_it_was_acknowledged(alarmed, command, gearsift):
    with Service(alarmed.configure({"J1": worn(9)}, source="repeat = 0")) as service:
        service.until_state("unknown")
        command("acknowledge")
    [alarm] = alarmed.status()["alarms"]
    assert (alarm["incident"], alarm["id"] > 1) == (1, True)
    assert "#1 " in gearsift("status", "--config", alarmed.config).out
    for number in (alarm["incident"], alarm["id"]):
        options = "--waveform", number, "--out", alarmed.folder / "a.wav"
        assert gearsift("status", "--config", alarmed.config, *options).status == 0


def test_a_renamed_configuration_is_noticed_beside_other_files_and_with_a_new_joint_name(
    alarmed, gearsift
):
    (alarmed.folder / "cell.log").touch()
    edit(alarmed.config, "[joint.J1]", "[joint.shoulder]")
    config = alarmed.config.rename(alarmed.folder / "line-2.toml")
    assert "cell.state holds" in gearsift("run", "--config", config).refusal()


def test_joints_that_swap_channels_are_asked_about(cell, gearsift):
    def configure(first, second):
        joints = f"[joint.J1]\nchannels = {first}\n[joint.J2]\nchannels = {second}"
        cell.config.write_text(
            f"[source.rig]\ntype = 'simulator'\naxes = 2\nrealtime = false\nseconds = 1\n{joints}"
        )
        return gearsift("run", "--config", cell.config)

    assert configure("[0]", "[1]").status == 0
    assert "J1 has the channels that J2 had" in configure("[1]", "[0]").refusal()
    assert configure("[1]\nformerly = 'J1'", "[0]\nformerly = 'J2'").status == 0
    assert configure("[1]", "[0]").status == 0


def test_a_bundle_that_has_come_not_to_suit_its_sensor_stops_no_other_joint(cell, bundle):
    joint = f"bundle = '{bundle}'"
    cell.configure(dict.fromkeys(("J1", "J2"), running(2)), joint)
    cell.run_again()
    cell.configure({"J1": [running(2), running(2)], "J2": worn(5)}, joint)
    cell.run_again()
    assert cell.in_force.keys() == {("J1", "sensor"), ("J2", "gearbox")}


def test_a_sensor_that_is_left_off_after_a_repair_is_not_learned(cell, command):
    names = ("J1", "J2", "J3")
    cell.configure(dict.fromkeys(names, running(LEARNING_S + 2)))
    cell.run_again()
    with Service(cell.configure(dict.fromkeys(names, running(9)), source="repeat = 0")) as service:
        service.until_state("healthy")
        assert command("relearn").status == 0
    cell.configure(dict.fromkeys(names, running(80)) | {"J1": hiss(80, 0.001)})
    cell.run_again()
    assert cell.in_force == {("J1", "sensor"): "alarm"}
    assert not (cell.state / "joints/J1/learned-2.gsift").exists()


def test_a_baseline_that_is_all_that_is_left_shows_that_more_was_lost(alarmed):
    for name in ("history.sqlite", "last-alarm-id", "joints/J1/ledger.json"):
        (alarmed.state / name).unlink()
    assert alarmed.run(running(2)).alarms[-1]["cause"] == "history-lost"
