"""Events for the history's tests, and a configuration to read them back with."""

import dataclasses
import itertools
from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec.structs import replace

from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.events import Alarm, JointStatus, Status, Summary, Waveform
from gearsift.edge.monitor.state import Checkpoint, JointState
from gearsift.edge.store.history import History
from gearsift.edge.store.settings import HistorySettings

START = datetime(2026, 3, 2, tzinfo=UTC)


class HistoryWithMonitor(History):
    """Takes bare alarms and waveforms, and numbers and stores them as the monitor does."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._ids = itertools.count(self.recalled.last_id + 1)
        self._raised = self.recalled.last_id

    def record(self, event):
        if isinstance(event, Waveform):
            event = dataclasses.replace(event, alarm_id=self._raised)
        if not isinstance(event, Alarm):
            super().record(event)
            return event
        state = self.recalled.states.setdefault(event.joint, JointState(joint=event.joint))
        number, before = next(self._ids), state.alarms.standing.pop(event.kind, None)
        event = replace(event, id=number, incident=before.incident if before else number)
        if event.active:
            state.alarms.standing[event.kind] = event
            self._raised = self._raised if event.action else number
        super().record(Checkpoint.of(state, [event]))
        return event

    def recalled_alarms(self):
        states = self.recalled.states.values()
        return sorted(
            (a for each in states for a in each.alarms.standing.values()), key=lambda a: a.id
        )


def open_history(folder, max_mb=200, consumers=("mqtt",), **names):
    return HistoryWithMonitor(folder, HistorySettings(max_mb=max_mb), consumers=consumers, **names)


def at(minutes):
    return START + timedelta(minutes=minutes)


def alarm(joint="j1", active=True, **fields):
    return Alarm(joint=joint, active=active, **{"kind": "gearbox", "message": "worn"} | fields)


def summary(joint="j1", minute=0, **fields):
    usual = {"span_s": 60.0, "windows": {"healthy": 100}, "faults": {}, "rms": 1.0}
    losses = {"lost_samples": 0, "dropped_samples": 0}
    return Summary(joint=joint, time=at(minute), **usual | losses | fields)


def waveform(length=1000, names=("x", "y")):
    samples = np.arange(len(names) * length, dtype=np.float32).reshape(len(names), length)
    return Waveform(0, SignalInfo(1000.0, "g", names), samples, length / 2000)


def joint_status(joint="j1", **fields):
    usual = {
        "state": "healthy",
        "label": None,
        "gearbox_alarm": False,
        "sensor_alarm": False,
        "problem": None,
        "data_age_s": 0.1,
        "judged_age_s": 0.1,
        "latency_ms": 52.0,
        "analysis_ms": 1.5,
        "budget_ms": 40.0,
        "rate_hz": 25_600.0,
        "rpm": None,
        "windows": 10,
        "lost_samples": 0,
        "dropped_samples": 0,
    }
    return JointStatus(joint=joint, **usual | fields)


def status(*joints, **fields):
    return Status(joints=list(joints), **{"heartbeat": 1, "working": True} | fields)


def write_config(folder, joints=("j1",)):
    """Its state folder is `state`, beside it. Joints' names must not hold a single quote."""
    tables = "".join(f"[joint.'{joint}']\nbundle = 'b.gsift'\n" for joint in joints)
    source = "[source.file]\ntype = 'replay'\npath = 'a.wav'\n"
    path = folder / "gearsift.toml"
    path.write_text(f"gateway = 'cell-4'\nstate_dir = 'state'\n{source}{tables}")
    return path
