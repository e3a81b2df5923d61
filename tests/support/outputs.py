"""Events and surroundings for testing an output without the monitor."""

import time
from pathlib import Path

from gearsift.edge.core.events import Alarm, JointStatus, Status, Summary
from gearsift.edge.outputs.base import OutputContext
from gearsift.edge.service.intake.motion import Motion

LABELS = ("healthy", "inner", "tooth")


class MemoryOutbox:
    def __init__(self):
        self.alarms = []
        self.delivered = 0

    def add(self, joint="J1"):
        """Store an alarm, as the history does before any output sees it."""
        self.alarms.append(alarm(len(self.alarms) + 1, joint))
        return self.alarms[-1]

    def undelivered(self, limit):
        return self.alarms[self.delivered :][:limit]

    def mark_delivered(self, alarm_id):
        self.delivered = alarm_id


class RecordedMotion(Motion):
    """A real gate with a long timeout, which also lists what it was told."""

    def __init__(self):
        super().__init__(timeout_s=600, margin_s=0)
        self.told = []
        self.latest = None

    def report(self, rpm, valid_s=None, *, routine=0, inhibit=False, route=""):
        super().report(rpm, valid_s, routine=routine, inhibit=inhibit, route=route)
        self.told.append(rpm)
        self.latest = rpm, routine, inhibit

    @property
    def rpm(self):
        now = time.monotonic()
        return rpm_throughout(self, now, now)


def context(joints=("J1", "J2"), gated=(), site="plant", gateway="cell", folder=Path()):
    labels = dict.fromkeys(joints, LABELS)
    motion = {joint: RecordedMotion() for joint in gated}
    return OutputContext(site, gateway, tuple(joints), labels, motion, folder, MemoryOutbox())


def alarm(alarm_id=1, joint="J1"):
    return Alarm(id=alarm_id, joint=joint, kind="gearbox", active=True, label="tooth", message="m")


def summary(joint="J1"):
    counts = {"windows": {"healthy": 3}, "faults": {}, "lost_samples": 0, "dropped_samples": 0}
    return Summary(joint=joint, span_s=60.0, rms=0.5, **counts)


def joint_status(joint="J1", **changes):
    fields = {
        "state": "healthy",
        "label": None,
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


def rpm_throughout(motion, start, end):
    condition = motion.throughout(start, end)
    return condition and condition.rpm
