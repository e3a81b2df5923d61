import itertools
from datetime import UTC, datetime

import numpy as np
import pytest

from gearsift.edge import Block, Diagnoser, SignalInfo
from gearsift.edge.controllers.track import Track
from gearsift.edge.core.blocks import MotionReport
from gearsift.edge.core.results import Band
from gearsift.edge.model.grading.votes import Symptom
from gearsift.edge.monitor import suspects
from gearsift.edge.monitor.joint import Joint, Now
from gearsift.edge.monitor.state import JointState
from gearsift.edge.service.config import load_config
from gearsift.edge.store.reader import HistoryReader
from support.machines import SIMULATED
from support.signals import RATE, vibration


@pytest.fixture
def config(tmp_path, bundle):
    def write(keys):
        (tmp_path / "m.toml").write_text(SIMULATED)
        (tmp_path / "a.toml").write_text(
            "[source.axis]\ntype = 'simulator'\nrealtime = false\nseconds = 5\nfault = 'outer'\n"
            f"[joint.axis]\nbundle = '{bundle}'\nmachine = 'm.toml'\n{keys}"
        )
        return tmp_path / "a.toml"

    return write


def alarms(outcome):
    return [each for each in outcome.objects() if each["event"] == "alarm"]


def test_an_alarm_names_the_part_and_the_history_keeps_it(gearsift, config, tmp_path):
    [alarm] = alarms(gearsift("run", "--config", config("rpm = 2950")))
    assert [finding["part"] for finding in alarm["findings"]] == ["outer"]
    assert (alarm["component"], alarm["part"]) == ("bearing", "outer")
    assert alarm["message"].startswith("axis, outer race (bearing): severe damage. Stop soon")
    [kept] = HistoryReader(tmp_path / "a.state").alarms(9)
    assert kept.findings[0].part == "outer"


def test_a_failure_never_loses_the_alarm(gearsift, config, monkeypatch):
    monkeypatch.setattr(suspects, "findings_in", lambda *_: 1 / 0)
    [alarm] = alarms(gearsift("run", "--config", config("rpm = 3000")))
    assert (alarm["active"], alarm["label"], alarm["findings"]) == (True, "outer", [])


def test_a_machine_needs_a_speed(gearsift, config):
    assert "`machine` needs the motor's speed" in gearsift("run", "--config", config("")).refusal()


def test_only_samples_at_the_controllers_speed_count(config, bundle):
    settings = load_config(config("motion = true\n[modbus]\n[alarm]\nraise_after_s = 1"))
    tables, state, now = settings.tables, JointState(joint="axis"), Now(0, datetime.now(UTC))
    joint = Joint(settings.joints[0], tables.alarm, 60, state, Track(tables.motion), now)
    joint.judge_by(Diagnoser.load(bundle))
    moving, steady = 3 * vibration("inner", seconds=2), vibration("outer", seconds=2)
    for index, samples in enumerate(np.split(np.hstack([moving, steady]), 40, axis=1)):
        joint.track.add(MotionReport(index / 10, 3000.0 * (index >= 20)), "mqtt")
        joint.receive(SignalInfo(RATE, "g", ("x",)), Block(samples, index / 10))
        list(joint.take_events(itertools.count(1), now))
    assert [finding.part for finding in state.alarms.standing["gearbox"].findings] == ["outer"]


def symptom(low_hz, added_rms, impacts_hz=None):
    bands = (Band("x", low_hz, low_hz + 300, 9),)
    return [Symptom(bands=bands, added_rms=added_rms, impacts_hz=impacts_hz)]


@pytest.mark.parametrize(
    ("first", "second", "sources"),
    [
        (symptom(1100, 0.1), symptom(1000, 0.3), ["second", None]),
        (symptom(1000, 0.3), symptom(3000, 0.1), [None, None]),
        (symptom(1000, 0.1, 180), symptom(1100, 0.3, 361), [None, "first"]),
        (symptom(1000, 0.3, 180), symptom(1100, 0.1, 270), [None, None]),
    ],
    ids=["stronger", "other bands", "the same impacts", "impacts of its own"],
)
def test_another_joint_is_named_as_the_source_only_on_evidence(first, second, sources):
    joints = {"first": first, "second": second}
    assert [suspects.transmitting_joint(name, joints) for name in joints] == sources
