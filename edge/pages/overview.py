"""How a gateway stands, in the words that the terminal and the reports share."""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from gearsift.edge.core.events import Alarm, JointStatus
from gearsift.edge.core.results import describe_bands

STALE_AFTER_S = 5.0  # ten statuses have failed to come
JOINT_HEADINGS = (
    "joint",
    "state",
    "alarms",
    "novelty",
    "judged",
    "data age",
    "latency",
    "analysis/budget",
    "lost",
    "dropped",
)

_DONE = {
    "acknowledge": "acknowledged",
    "shelve": "shelved",
    "unshelve": "unshelved",
    "accept": "accepted",
    "relearn": "set to relearn",
    "test": "tested",
}


class Overview(msgspec.Struct, frozen=True):
    monitor: Literal["running", "stalled", "stopped"]
    headline: str
    joints: list[JointStatus]  # none unless the monitor answered
    alarms: list[Alarm] | None  # those in force; None if the history cannot be read
    problems: dict[str, str]
    dropped_events: dict[str, int]

    def state_of(self, joint: JointStatus) -> str:
        """A stalled monitor's last word stands only for the joints that it is still judging."""
        judging = joint.judged_age_s is not None and joint.judged_age_s <= STALE_AFTER_S
        return joint.state if self.monitor == "running" or judging else "stale"

    def as_json(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.to_builtins(self)
        for joint, fields in zip(self.joints, document["joints"], strict=True):
            fields["state"] = self.state_of(joint)
        return document

    def joint_row(self, joint: JointStatus) -> list[str]:
        """Under JOINT_HEADINGS."""
        state = self.state_of(joint)
        if joint.label and state == "fault":
            state += f" ({joint.label})"
        elif joint.learned is not None and state == "learning":
            state += f" ({int(100 * joint.learned)}%)"
        elif joint.grade == "changed" and not joint.changed_notice:
            state += " (accepting)"
        alarms = ", ".join(joint.alarm_names).upper()
        if alarms and joint.acknowledged:
            alarms += " (acknowledged)"
        analysis = "-" if joint.analysis_ms is None else f"{joint.analysis_ms:.1f}"
        over = " OVER" if (joint.analysis_ms or 0) > joint.budget_ms else ""
        return [
            joint.joint,
            state,
            alarms or "-",
            "-" if joint.novelty is None else f"{joint.novelty:.2f}",
            "never" if joint.judged_age_s is None else f"{duration(joint.judged_age_s)} ago",
            "-" if joint.data_age_s is None else duration(joint.data_age_s),
            "-" if joint.latency_ms is None else f"{joint.latency_ms:.0f} ms",
            f"{analysis}/{joint.budget_ms:.1f} ms{over}",
            f"{joint.lost_samples:,}",
            f"{joint.dropped_samples:,}",
        ]

    def problem_lines(self) -> list[str]:
        dropped = self.dropped_events.items()
        return [
            *(f"{joint.joint}: {joint.problem}" for joint in self.joints if joint.problem),
            *(f"{one.joint}: {describe_bands(one.bands)}" for one in self.joints if one.bands),
            *(
                f"{joint.joint}: shelved until {moment(joint.shelved_until)}"
                for joint in self.joints
                if joint.shelved_until
            ),
            *(f"{part}: {problem}" for part, problem in self.problems.items()),
            *(f"{output}: {count:,} events dropped" for output, count in dropped if count),
        ]


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def title(alarm: Alarm) -> str:
    """Such as "gearbox warning"."""
    return "changed" if alarm.kind == "changed" else f"{alarm.kind} {alarm.level}"


def wording(alarm: Alarm) -> str:
    """Its message, followed by whatever else a reader should know of it."""
    remarks = [
        alarm.impacts_hz and f"new impacts at {alarm.impacts_hz:.0f} Hz",
        describe_bands(alarm.bands) + (f", in {alarm.condition}" if alarm.condition else "")
        if alarm.bands
        else None,
        alarm.onset and f"{alarm.onset} onset",
        alarm.transmitted_from and f"possibly transmitted from {alarm.transmitted_from}",
        alarm.acknowledged and alarm.action != "acknowledge" and "acknowledged",
        alarm.shelved_until and f"shelved until {moment(alarm.shelved_until)}",
        alarm.action
        and f"{_DONE[alarm.action]} by {alarm.user or 'someone'}"
        + (f": {alarm.reason}" if alarm.reason else ""),
    ]
    said = "; ".join(remark for remark in remarks if remark)
    return f"{alarm.message} [{said}]" if said else alarm.message


def change(alarm: Alarm) -> str:
    return _DONE[alarm.action] if alarm.action else "raised" if alarm.active else "cleared"
