"""A joint's state as every output shows it."""

from typing import get_args

from gearsift.edge.core.events import JointStatus, State

STATES: tuple[str, ...] = (
    *(s for literal in get_args(State) for s in get_args(literal)),
    "shelved",
)
_CALM = ("healthy", "idle", "waiting")


def shown_state(joint: JointStatus) -> str:
    """A joint that could raise no gearbox alarm never shows a calm state."""
    if joint.state in _CALM:
        if joint.not_monitored_alarm:
            return "not-monitored"
        if joint.shelved_until is not None:
            return "shelved"
        if joint.learned is not None:
            return "learning"
    return joint.state


def alarm_names(joint: JointStatus) -> list[str]:
    """Of the alarms that stand."""
    standing = {
        "gearbox": joint.gearbox_alarm,
        "gearbox warning": joint.gearbox_warning and not joint.gearbox_alarm,
        "sensor": joint.sensor_alarm,
        "not-monitored": joint.not_monitored_alarm,
        "test": joint.test_alarm,
    }
    return [name for name, active in standing.items() if active]


def is_unacknowledged(joint: JointStatus) -> bool:
    return bool(alarm_names(joint)) and not joint.acknowledged
