import time

import numpy as np
import pytest

from gearsift.edge import Diagnoser
from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.events import Alarm
from gearsift.edge.service.alarming import suspects
from gearsift.edge.service.config import load_config
from gearsift.edge.service.intake.inbox import Delivery
from gearsift.edge.service.joint import Joint
from gearsift.edge.service.memory.ledger import Clerk, LedgerFile
from gearsift.edge.service.memory.model import Model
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
    assert alarm["message"].endswith("impacts point to outer race (bearing)")
    [kept] = HistoryReader(tmp_path / "a.state").alarms(9)
    assert kept.findings[0].part == "outer"


def test_a_failure_never_loses_the_alarm(gearsift, config, monkeypatch):
    monkeypatch.setattr(suspects, "examine", lambda *_: 1 / 0)
    [alarm] = alarms(gearsift("run", "--config", config("rpm = 3000")))
    assert (alarm["active"], alarm["label"], alarm["findings"]) == (True, "outer", [])


def test_a_machine_needs_a_speed(gearsift, config):
    assert "`machine` needs the motor's speed" in gearsift("run", "--config", config("")).refusal()


def test_only_samples_at_the_controllers_speed_count(config, bundle, monkeypatch):
    settings = load_config(config("motion = true\n[modbus]\n[alarm]\nraise_after_s = 1"))
    events, now = [], 100.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    [axis], tables, clerk = settings.joints, settings.tables, Clerk(patient=True)
    ledger = LedgerFile(settings.state_dir, "axis", clerk)
    model = Model(axis, Diagnoser.load(bundle), ledger, tables.learning)
    joint = Joint(axis, tables, model, ledger, [], events.append)
    moving, steady = 3 * vibration("inner", seconds=2), vibration("outer", seconds=2)
    for index, samples in enumerate(np.split(np.hstack([moving, steady]), 40, axis=1)):
        joint.gate.link.report(3000.0 if index >= 20 else None, 1)
        now += 0.1
        joint.receive(
            Delivery("axis", SignalInfo(RATE, "g", ("x",)), Block(samples, index / 10), now)
        )
    clerk.close()
    [alarm] = [event for event in events if isinstance(event, Alarm)]
    assert [finding.part for finding in alarm.findings] == ["outer"]
