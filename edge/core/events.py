"""What the monitor tells its history and its outputs. docs/outputs.md shows them as JSON.

Times are UTC, and for people only: the clock may jump, so nothing is ordered or timed by them.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeAlias

import msgspec

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.results import Bands, Finding, Grade, Result, Verdict

# `starting` lasts until the first window. `waiting`: no learned condition, held steadily.
State: TypeAlias = Verdict | Literal["starting", "waiting", "learning", "not-monitored", "shelved"]
AlarmKind: TypeAlias = Literal["gearbox", "changed", "sensor", "not-monitored", "test"]
Level: TypeAlias = Literal["warning", "alarm"]
Action: TypeAlias = Literal["acknowledge", "shelve", "unshelve", "accept", "relearn", "test"]
Cause: TypeAlias = Literal[
    # Of a gearbox alarm,
    "sustained",
    "drift",
    "impacts",
    "recurring",
    "worn",
    # of `changed`,
    "different",
    "unlearned-speed",
    # of a sensor alarm,
    "unavailable",
    "silent",
    "gaps",
    "stuck",
    "repeating",
    "no-vibration",
    "loose",
    "bundle",
    "analysis",
    # of `not-monitored`,
    "unjudged",
    "standstill",
    "controller-silent",
    "unrecognised",
    "no-baseline",
    "history-lost",
    # and of a test.
    "test",
]

LONGEST_REASON = 500  # characters


class Command(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a person asks of a joint's alarms."""

    action: Action
    joint: str
    reason: Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_REASON)]
    until: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    sudo_user: Annotated[str, msgspec.Meta(max_length=64)] | None = None  # believed only of root


class _Event(msgspec.Struct, frozen=True, kw_only=True, tag_field="event"):
    time: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))


class Alarm(_Event, frozen=True, kw_only=True, tag="alarm"):
    """An alarm as it stands after a change. A joint has one alarm of each kind."""

    id: int = 0  # of this change; ascends across restarts
    incident: int = 0  # the id of the change that raised it
    joint: str
    kind: AlarmKind
    active: bool
    level: Level = "alarm"
    cause: Cause | None = None
    onset: Literal["sudden", "gradual"] | None = None
    transmitted_from: str | None = None  # a joint that shows the same change, sooner or more
    acknowledged: bool = False
    shelved_until: datetime | None = None
    action: Action | None = None  # if a person made this change: what they did, who and why
    user: str | None = None
    reason: str | None = None
    bundle: str | None = None  # the id of the bundle in use
    label: str | None = None  # the fault's class; None if it is unknown, or the sensor's
    bands: Bands = ()  # what differed from the baseline as it was raised
    condition: str | None = None  # in which that was
    excess_db: float | None = None  # the strongest evidence, over what a sound joint would show
    impacts_hz: float | None = None  # how often new impacts repeat
    component: str | None = None  # the suspect, as in `findings`
    part: str | None = None
    message: str
    findings: list[Finding] = []  # strongest first, if the joint has a machine file


class StateChange(_Event, frozen=True, kw_only=True, tag="state"):
    joint: str
    state: State
    label: str | None = None


class Summary(_Event, frozen=True, kw_only=True, tag="summary"):
    """One joint since its previous summary."""

    joint: str
    span_s: float
    windows: dict[State, int]  # by verdict, and `waiting` for those not at constant speed
    faults: dict[str, int]  # windows by class
    rms: float | None  # of the judged windows, in the bundle's unit
    novelty: float | None = None  # their mean distance from the baseline
    bands: Bands = ()  # of the most novel window, if that was past the threshold
    conditions: dict[str, float] = {}  # mean novelty by condition, such as "routine 3, -1500 rpm"
    bundle: str | None = None
    lost_samples: int
    dropped_samples: int


class JointStatus(msgspec.Struct, frozen=True, kw_only=True):
    """Counts run from the start of the service."""

    joint: str
    state: State
    grade: Grade = "not-judged"
    label: str | None  # the fault's class, while the state is `fault`
    labels: tuple[str, ...] = ()  # the classes of the bundle in use
    gearbox_alarm: bool  # at the level `alarm`
    gearbox_warning: bool = False  # at either level
    changed_notice: bool = False
    sensor_alarm: bool
    not_monitored_alarm: bool = False
    test_alarm: bool = False
    acknowledged: bool = False  # every alarm that stands
    shelved_until: datetime | None = None
    learned: float | None = None  # while learning: how far, from 0 to 1
    bundle: str | None = None
    problem: str | None  # what is wrong with the sensor
    data_age_s: float | None  # since the latest sample; None before the first
    judged_age_s: float | None  # since a window was last judged
    novelty: float | None = None  # the mean of the latest judged windows
    bands: Bands = ()  # what changed, while that is past the threshold
    latency_ms: float | None  # the longest recent wait from a window's last sample to its verdict
    analysis_ms: float | None  # recent mean time spent on one window
    budget_ms: float  # a window's duration, which the analysis must stay below
    rate_hz: float | None  # as measured
    rpm: float | None  # as the controller reports it
    windows: int
    lost_samples: int  # by the sensor or its driver
    dropped_samples: int  # because the analysis fell behind

    @property
    def alarm_names(self) -> list[str]:
        """Of the alarms that stand."""
        standing = {
            "gearbox": self.gearbox_alarm,
            "gearbox warning": self.gearbox_warning and not self.gearbox_alarm,
            "changed": self.changed_notice,
            "sensor": self.sensor_alarm,
            "not-monitored": self.not_monitored_alarm,
            "test": self.test_alarm,
        }
        return [name for name, active in standing.items() if active]


class Status(_Event, frozen=True, kw_only=True, tag="status"):
    """Sent twice a second, and after each change."""

    heartbeat: int  # rises by one with each status, for as long as the monitor is `working`
    working: bool  # every joint is processing windows, or reporting why its sensor gives none
    joints: list[JointStatus]  # in the order of the configuration file
    dropped_events: dict[str, int] = {}  # by output, because it fell behind
    problems: dict[str, str] = {}  # by output, link or other part


@dataclass(frozen=True)
class Judged:
    """Every window's result; sent only if the configuration asks for them."""

    results: list[Result]


@dataclass(frozen=True)
class Waveform:
    """The samples around the moment at which an alarm was raised."""

    alarm_id: int
    info: SignalInfo
    samples: Float32  # (channels, n), without a gap
    alarm_s: float  # that moment, counted from the first sample


Event: TypeAlias = Alarm | StateChange | Summary | Status | Judged | Waveform
