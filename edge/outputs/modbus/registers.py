"""The status as registers. docs/outputs.md has the map."""

from gearsift.edge.core.events import JointStatus, Status
from gearsift.edge.outputs.fields import FIELDS, UNKNOWN
from gearsift.edge.outputs.listener import is_valid

MAP_VERSION = 1
BLOCK = 16  # registers for the gateway, then for each joint; those not yet used read 0

_TOTALS = range(4, 14)  # addresses
_PROBLEMS = 6
_NOT_VALID = 0  # as a state: what a PLC's memory holds before its first read


def status_registers(joints: int, status: Status | None, age_s: float) -> list[int]:
    """Every register from address 0, given the latest status and its age."""
    gateway = [0] * BLOCK
    gateway[1:4] = status.heartbeat & 0xFFFF if status else 0, MAP_VERSION, joints
    if status is None or not is_valid(status, age_s):
        gateway[_TOTALS.start : _TOTALS.stop] = [UNKNOWN] * len(_TOTALS)
        return gateway + [_NOT_VALID, *[UNKNOWN] * (BLOCK - 1)] * joints
    gateway[0], gateway[_PROBLEMS] = 1, len(status.problems)
    for field in FIELDS:
        if field.total:
            values = (field.of(joint) for joint in status.joints)
            gateway[field.total] = sum(value is not None and value is not False for value in values)
    return gateway + [word for joint in status.joints for word in _joint(joint, status, age_s)]


def _joint(joint: JointStatus, status: Status, age_s: float) -> list[int]:
    block = [0] * BLOCK
    for field in FIELDS:
        if not (register := field.register):
            continue
        unknown = (1 << 16 * register.words) - 1
        if (value := field.of(joint, age_s)) is None:
            number = unknown if register.unset is None else register.unset
        else:
            value = register.number(value, joint, status) if register.number else value
            number = max(round(value * register.scale), 0)
            number = number & unknown if register.wraps else min(number, unknown - 1)
        words = divmod(number, 0x10000)[-register.words :]  # the high word first
        block[register.offset : register.offset + register.words] = words
    return block
