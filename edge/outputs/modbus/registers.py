"""What each register means. docs/outputs.md has the map; PLC programs depend on every number."""

import math
from collections.abc import Collection, Sequence

from gearsift.edge.core.events import JointStatus, Status
from gearsift.edge.outputs.base import OutputContext
from gearsift.edge.outputs.listener import is_valid
from gearsift.edge.outputs.states import is_unacknowledged, shown_state
from gearsift.edge.service.intake.motion import Motion

MAP_VERSION = 1
BLOCK = 16  # registers for the gateway, then for each joint; those not yet used read 0
MOTION_START = 2000
MOTION_BLOCK = 4  # rpm, sequence, routine, inhibit

_UNKNOWN = 0xFFFF
_UNKNOWN_LONG = [_UNKNOWN, _UNKNOWN]
_NOT_VALID = 0  # as a state: what a PLC's memory holds before its first read
_STATE_CODES = {
    "healthy": 1,
    "fault": 2,
    "unknown": 3,
    "idle": 4,
    "sensor-fault": 5,
    "starting": 6,
    "waiting": 7,
    "learning": 8,
    "not-monitored": 9,
    "shelved": 10,
}


def status_registers(context: OutputContext, status: Status | None, age_s: float) -> list[int]:
    """Every register from address 0, given the latest status and its age."""
    heartbeat = 0 if status is None else status.heartbeat & 0xFFFF
    if status is not None and is_valid(status, age_s):
        valid = 1
        totals = [
            sum(joint.gearbox_alarm for joint in status.joints),
            sum(joint.sensor_alarm for joint in status.joints),
            len(status.problems),
            sum(joint.gearbox_warning for joint in status.joints),
            sum(joint.not_monitored_alarm for joint in status.joints),
            sum(joint.test_alarm for joint in status.joints),
            sum(map(is_unacknowledged, status.joints)),
            sum(joint.shelved_until is not None for joint in status.joints),
            sum(joint.learned is not None for joint in status.joints),
        ]
        joints = [_joint(one, context.labels[one.joint], status, age_s) for one in status.joints]
    else:
        valid = 0
        totals = [_UNKNOWN] * 9
        joints = [[_NOT_VALID, *[_UNKNOWN] * (BLOCK - 1)]] * len(context.joints)
    gateway = [valid, heartbeat, MAP_VERSION, len(context.joints), *totals]
    return [word for block in [gateway, *joints] for word in block + [0] * (BLOCK - len(block))]


def _joint(joint: JointStatus, labels: Sequence[str], status: Status, age_s: float) -> list[int]:
    data_age_ms, judged_age_s, shelved_min = _UNKNOWN, _UNKNOWN_LONG, 0
    if joint.shelved_until is not None:
        left_min = math.ceil((joint.shelved_until - status.time).total_seconds() / 60)
        shelved_min = min(max(left_min, 1), _UNKNOWN - 1)
    if joint.data_age_s is not None:
        data_age_ms = min(max(round((joint.data_age_s + age_s) * 1000), 0), _UNKNOWN - 1)
    if joint.judged_age_s is not None:
        judged_age_s = _long(max(int(joint.judged_age_s + age_s), 0))
    return [
        _STATE_CODES[shown_state(joint)],
        int(joint.gearbox_alarm),
        int(joint.sensor_alarm),
        labels.index(joint.label) + 1 if joint.label in labels else 0,
        data_age_ms,
        *judged_age_s,
        *_long(joint.windows),
        _UNKNOWN if joint.novelty is None else min(round(100 * joint.novelty), _UNKNOWN - 1),
        int(joint.gearbox_warning),
        int(joint.not_monitored_alarm),
        int(joint.test_alarm),
        int(is_unacknowledged(joint)),
        shelved_min,
        _UNKNOWN if joint.learned is None else int(100 * joint.learned),
    ]


def _long(value: int) -> list[int]:
    """32 bits, the high word first."""
    return [value >> 16 & 0xFFFF, value & 0xFFFF]


def apply_motion_write(
    motion: Motion, before: Sequence[int], after: Sequence[int], written: Collection[int]
) -> None:
    """Pass on one write to a joint's motion block. `written` holds the offsets that it set.

    A PLC's network card may go on repeating its last values after the program has stopped.
    So once the PLC uses the sequence register, only a new number there renews the report.
    """
    rpm, sequence, routine, inhibit = after
    if inhibit or sequence != before[1] or (0 in written and not sequence):
        signed = float(rpm - 0x10000 if rpm & 0x8000 else rpm)
        motion.report(signed, routine=routine, inhibit=bool(inhibit), route="modbus")
    elif after != before:
        motion.report(None, route="modbus")
