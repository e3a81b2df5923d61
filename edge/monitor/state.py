"""All that a joint remembers across restarts. It is stored whole, with its alarm events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import msgspec

from gearsift.edge.core.events import Alarm, AlarmKind, Cause
from gearsift.edge.model.grading.cusum import Cusum
from gearsift.edge.model.grading.stillness import Stillness
from gearsift.edge.model.grading.tally import Tally
from gearsift.edge.monitor.course import Course

VERSION = 2
TEST_S = 60.0  # for which a test alarm stands


class Evidence(Tally):
    """A test for each thing that can be wrong."""

    worn: Cusum = msgspec.field(default_factory=Cusum)  # a bearing's impacts, new or not
    no_signal: Cusum = msgspec.field(default_factory=Cusum)  # none, or none that is real
    no_vibration: Cusum = msgspec.field(default_factory=Cusum)  # although the joint moves
    loose: Cusum = msgspec.field(default_factory=Cusum)
    unrecognised: Cusum = msgspec.field(default_factory=Cusum)  # running like nothing learned

    @property
    def sensor_has_failed(self) -> bool:
        return self.no_signal.active or self.no_vibration.active


class AlarmState(msgspec.Struct, kw_only=True):
    """Once loaded, only `AlarmMachine` changes it. Durations count while the monitor runs."""

    standing: dict[AlarmKind, Alarm] = {}
    evidence: Evidence = msgspec.field(default_factory=Evidence)
    signal_fault: tuple[Cause, str | None] = ("silent", None)  # behind `no_signal`, with a detail
    bundle_fault: tuple[Literal["warning", "alarm"], str] | None = None
    baseline_withheld: str | None = None  # why it may not learn until a person says so
    history_lost: bool = False
    lapse: Cause | None = None  # why it has gone unwatched for too long

    course: Course = msgspec.field(default_factory=Course)
    changes: int = 0  # of its work that were noticed; numbers what is gathered for `accept`
    acceptable: bool = False  # the latest of those has not been added to the baseline
    accepting: bool = False  # and a person has asked for that

    clock_s: float = 0.0
    judged: bool = False  # the latest window that was watched was judged, not learned from
    unwatched_s: float = 0.0  # since that window
    unwatched_running_s: float = 0.0  # the same, less standstill
    unheard_s: float = 0.0  # since the controller's latest report, less standstill
    listened_s: float = 0.0  # since that report, or the latest gap in the signal
    stillness: Stillness = msgspec.field(default_factory=Stillness)

    shelved_until: datetime | None = None
    shelved_s: float = 0.0  # that remain
    test_s: float = 0.0  # that remain


class OwnBaseline(msgspec.Struct):
    """One that the joint has learned or is learning."""

    round: int  # from 0; names its file
    learned: bool = False
    watched: bool = False  # coarsely, by what it had learned so far
    vouched_s: float = 0.0  # of its learning: up to there, what looks like damage is its work
    loudest_rms: float = 0.0  # that its work made while it learned, bangs and all


class Mounting(msgspec.Struct, frozen=True):
    """Where a joint's signal comes from, by which it is known again under another name."""

    source: str
    device: str  # a digest of the source's table
    channels: tuple[str | int, ...] | None

    def is_same(self, other: "Mounting | None") -> bool:
        if other is None or self.channels != other.channels:
            return False
        return self.source == other.source or self.device == other.device


class JointState(msgspec.Struct, kw_only=True):
    version: int = VERSION
    joint: str
    former_names: list[str] = []
    mounting: Mounting | None = None
    last_id: int = 0  # of its latest alarm event
    alarms: AlarmState = msgspec.field(default_factory=AlarmState)
    baselines: dict[str, OwnBaseline] = {}  # by the id of the configured bundle; "" for none
    rounds: int = 0  # of learning that have begun
    idle_rms: float = 0.0  # by its latest bundle, which still tells a dead sensor while it relearns
    judged_by: str | None = None  # the id of the bundle that its evidence comes from

    @property
    def has_past(self) -> bool:
        """Whether starting afresh would lose a baseline, or take known damage for health."""
        return bool(self.baselines) or self.is_damaged

    @property
    def is_damaged(self) -> bool:
        return self.alarms.evidence.shows_damage


@dataclass(frozen=True)
class Checkpoint:
    """A joint's state and the alarm events that led to it, to be stored together or not at all."""

    joint: str
    state: bytes  # a JointState, as JSON
    alarms: list[Alarm]
    replaces: str | None = None  # a name that the joint has just given up

    @classmethod
    def of(cls, state: JointState, alarms: list[Alarm]) -> "Checkpoint":
        state.last_id = max([state.last_id, *(alarm.id for alarm in alarms)])
        return cls(state.joint, msgspec.json.encode(state, enc_hook=float), alarms)


class SaveSchedule:
    """When to save: soon after a start, as the power may go again, and then ever more seldom."""

    _SOONEST_S = 2.0

    def __init__(self, longest_s: float) -> None:
        self._longest_s = longest_s
        self._running_s, self._due_s = 0.0, min(self._SOONEST_S, longest_s)

    def is_due_after(self, seconds: float) -> bool:
        self._running_s += seconds
        if self._running_s < self._due_s:
            return False
        interval_s = min(max(self._running_s / 2, self._SOONEST_S), self._longest_s)
        self._due_s = self._running_s + interval_s
        return True
