"""The one table of a joint's status fields, from which every output takes its own form.

docs/outputs.md lists them. PLC programs and alert rules depend on every number and name.
"""

import math
from collections.abc import Callable
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple, get_args

from gearsift.edge.core.events import JointStatus, State, Status
from gearsift.edge.core.results import Grade

STATES: tuple[State, ...] = tuple(one for literal in get_args(State) for one in get_args(literal))
UNKNOWN = 0xFFFF  # in a register

_STATE_CODES: dict[State, int] = {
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


class Metric(NamedTuple):
    name: str
    help: str
    scale: float = 1
    counter: bool = False
    label: str | None = None  # for a value in words: the label that carries it
    choices: Callable[[JointStatus], tuple[str, ...]] = lambda joint: ()  # each is shown, as 0 or 1


class Register(NamedTuple):
    offset: int  # in the joint's block
    scale: float = 1
    words: int = 1
    wraps: bool = False  # otherwise it stops one short of unknown
    unset: int | None = None  # for no value, in place of unknown
    number: Callable[[Any, JointStatus, Status], float] | None = None  # where it is no number


class StatusField(NamedTuple):
    key: str  # in JSON; `read` gives one that is derived, and is not there
    metric: Metric | None = None
    register: Register | None = None
    total: int | None = None  # the address of the number of joints in which it is set
    prompt: bool = False  # a change is sent at once
    ages: bool = False  # it is a time since something, and grows as the status gets older
    read: Callable[[JointStatus], Any] | None = None

    def of(self, joint: JointStatus, age_s: float = 0.0) -> Any:
        value = (self.read or attrgetter(self.key))(joint)
        return round(value + age_s, 3) if self.ages and value is not None else value


def _flag(key: str, meaning: str, offset: int, total: int, **more: Any) -> StatusField:
    return StatusField(
        key, Metric(key, f"1 while {meaning}"), Register(offset), total, True, **more
    )


def _counter(key: str, meaning: str, register: Register | None = None) -> StatusField:
    return StatusField(key, Metric(key, meaning, counter=True), register)


def _class_number(label: str, joint: JointStatus, status: Status) -> int:
    return joint.labels.index(label) + 1 if label in joint.labels else 0


def _minutes_left(until: datetime, joint: JointStatus, status: Status) -> int:
    return max(math.ceil((until - status.time).total_seconds() / 60), 1)


def _is_unacknowledged(joint: JointStatus) -> bool:
    return bool(joint.alarm_names) and not joint.acknowledged


FIELDS = (
    StatusField("joint"),
    StatusField(
        "state",
        Metric("state", "1 for the joint's present state", label="state", choices=lambda _: STATES),
        Register(0, number=lambda state, *_: _STATE_CODES[state]),
        prompt=True,
    ),
    StatusField(
        "grade",
        Metric(
            "grade", "1 for the joint's grade", label="grade", choices=lambda _: get_args(Grade)
        ),
        prompt=True,
    ),
    StatusField(
        "label",
        Metric(
            "fault",
            "1 for the class of the present fault",
            label="label",
            choices=attrgetter("labels"),
        ),
        Register(3, unset=0, number=_class_number),
        prompt=True,
    ),
    StatusField("labels"),
    _flag("gearbox_alarm", "the gearbox alarm is active", 1, total=4),
    _flag("gearbox_warning", "the gearbox has a warning or an alarm", 10, total=7),
    StatusField(
        "changed_notice",
        Metric("changed_notice", "1 while it runs unlike its baseline, with no sign of damage"),
        total=13,
        prompt=True,
    ),
    _flag("sensor_alarm", "the sensor alarm is active", 2, total=5),
    _flag("not_monitored_alarm", "it has gone unjudged too long", 11, total=8),
    _flag("test_alarm", "a test alarm is active", 12, total=9),
    _flag(
        "unacknowledged", "an alarm awaits acknowledgement", 13, total=10, read=_is_unacknowledged
    ),
    StatusField("acknowledged"),
    StatusField(
        "shelved_until",
        Metric("shelved_until_timestamp_seconds", "When the shelving ends"),
        Register(14, unset=0, number=_minutes_left),
        total=11,
        prompt=True,
    ),
    StatusField(
        "learned",
        Metric("learned_ratio", "How far learning has come"),
        Register(15, number=lambda share, *_: int(100 * share)),
        total=12,
    ),
    StatusField(
        "bundle", Metric("bundle_info", "The id of the bundle in use", label="bundle"), prompt=True
    ),
    StatusField("problem", prompt=True),
    StatusField(
        "data_age_s",
        Metric("data_age_seconds", "Time since the latest sample"),
        Register(4, 1000),
        ages=True,
    ),
    StatusField(
        "judged_age_s",
        Metric("judged_age_seconds", "Time since a window was last judged"),
        Register(5, words=2, number=lambda seconds, *_: int(seconds)),
        ages=True,
    ),
    StatusField(
        "novelty",
        Metric("novelty", "Distance from the healthy baseline; 1 at the threshold"),
        Register(9, 100),
    ),
    StatusField("bands"),
    StatusField(
        "latency_ms", Metric("latency_seconds", "Longest recent wait from sample to verdict", 1e-3)
    ),
    StatusField(
        "analysis_ms", Metric("analysis_seconds", "Recent mean time spent on one window", 1e-3)
    ),
    StatusField("budget_ms", Metric("budget_seconds", "A window's duration", 1e-3)),
    StatusField("rate_hz", Metric("sample_rate_hertz", "The sensor's measured rate")),
    StatusField("rpm", Metric("speed_rpm", "The speed that the controller reports")),
    _counter("windows", "Windows processed", Register(7, words=2, wraps=True)),
    _counter("lost_samples", "Samples lost by the sensor or its driver"),
    _counter("dropped_samples", "Samples dropped because the analysis fell behind"),
)
