"""Events and surroundings for testing an output without the monitor."""

import time
from pathlib import Path

from gearsift.edge.controllers.track import MotionSettings, Track
from gearsift.edge.core.events import Alarm, JointStatus, Status, Summary
from gearsift.edge.outputs.base import OutputContext

LABELS = ("healthy", "inner", "tooth")


class MemoryOutbox:
    def __init__(self):
        self.alarms = []
        self.delivered = 0

    def add(self, joint="J1"):
        """Store an alarm, as the history does before any output sees it."""
        self.alarms.append(alarm(len(self.alarms) + 1, joint))
        return self.alarms[-1]

    def undelivered(self, consumer, limit):
        return self.alarms[self.delivered :][:limit]

    def mark_delivered(self, consumer, alarm_id):
        self.delivered = alarm_id


class RecordedTrack(Track):
    """A real track with a long timeout, which also lists what it was told."""

    def __init__(self):
        super().__init__(MotionSettings(timeout_s=600, margin_s=0))
        self.told = []  # speeds; None for a withdrawal
        self.latest = None

    def add(self, report, route):
        super().add(report, route)
        self.told.append(report.rpm)
        self.latest = report.rpm, report.routine, report.inhibit

    def withdraw(self, at_s, route):
        super().withdraw(at_s, route)
        self.told.append(None)

    @property
    def rpm(self):
        condition = self.condition_at(self.clock())
        return condition and condition.rpm

    def clock(self):
        return time.monotonic()


def context(joints=("J1", "J2"), gated=(), site="plant", gateway="cell", folder=Path()):
    tracks = {joint: RecordedTrack() for joint in gated}
    return OutputContext(site, gateway, tuple(joints), tracks, folder, MemoryOutbox())


def alarm(alarm_id=1, joint="J1"):
    return Alarm(id=alarm_id, joint=joint, kind="gearbox", active=True, label="tooth", message="m")


def summary(joint="J1"):
    counts = {"windows": {"healthy": 3}, "faults": {}, "lost_samples": 0, "dropped_samples": 0}
    return Summary(joint=joint, span_s=60.0, rms=0.5, **counts)


def joint_status(joint="J1", **changes):
    fields = {
        "state": "healthy",
        "label": None,
        "labels": LABELS,
        "gearbox_alarm": False,
        "sensor_alarm": False,
        "problem": None,
        "data_age_s": 0.02,
        "judged_age_s": 0.1,
        "latency_ms": 40.0,
        "analysis_ms": 2.0,
        "budget_ms": 80.0,
        "rate_hz": 25_600.0,
        "rpm": None,
        "windows": 10,
        "lost_samples": 0,
        "dropped_samples": 0,
    }
    return JointStatus(joint=joint, **(fields | changes))


def status(*joints, heartbeat=1, working=True, **fields):
    listed = list(joints) or [joint_status("J1"), joint_status("J2")]
    return Status(heartbeat=heartbeat, working=working, joints=listed, **fields)


def rpm_throughout(track, start, end):
    condition = track.condition_during(start, end)
    return condition and condition.rpm
