"""A joint's state from format 1, which kept its alarms in the history and the rest in a file."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from gearsift.edge.core.events import Alarm, Cause
from gearsift.edge.model.grading.cusum import Cusum
from gearsift.edge.model.grading.votes import Symptom
from gearsift.edge.monitor.state import TEST_S, AlarmState, JointState, OwnBaseline
from gearsift.edge.store.joint_folder import JointFolder, read_json


class _File(msgspec.Struct, kw_only=True):
    unwatched_s: float = 0.0
    judged: bool = False
    unheard_s: float = 0.0
    shelved_until: datetime | None = None
    shelved_s: float = 0.0
    shown_in: dict[str, list[str | None]] = {}  # by "warning", "alarm" and "loose"
    round: int = 0
    relearning: bool = False
    learned: str | None = None
    in_place_of: str | None = None  # the id of the configured bundle


def migrate(folder: JointFolder, in_force: Sequence[Alarm], last_id: int) -> JointState:
    """With no usable file the latest baseline stays, as learning afresh takes wear for health."""
    old = read_json(folder.spare, _File, 1)
    if old is None:
        latest = folder.latest_round()
        learned = None if latest is None else folder.learned(latest).name
        old = _File(round=latest or 0, learned=learned)
    state = JointState(joint=folder.joint, last_id=last_id)
    if old.learned or old.relearning or (folder.progress.exists() and not old.in_place_of):
        state.baselines[old.in_place_of or ""] = OwnBaseline(old.round, learned=bool(old.learned))
    state.rounds = old.round + bool(state.baselines or folder.learned(old.round).is_file())
    state.alarms = AlarmState(
        judged=old.judged,
        unwatched_s=old.unwatched_s,
        unwatched_running_s=old.unwatched_s,
        unheard_s=old.unheard_s,
        shelved_until=old.shelved_until,
        shelved_s=old.shelved_s,
    )
    for alarm in in_force:
        if alarm.joint == folder.joint:
            cause = _restore(state.alarms, alarm, old.shown_in)
            state.alarms.standing[alarm.kind] = replace(alarm, cause=cause)
    return state


def _restore(state: AlarmState, alarm: Alarm, shown_in: dict[str, list[str | None]]) -> Cause:
    """Give the alarm the evidence that keeps it standing."""

    def active(case: str) -> Cusum:
        return Cusum(active=True, shown_in=list(filter(None, shown_in.get(case, ()))))

    evidence = state.evidence
    match alarm.kind:
        case "gearbox":
            state.course.symptoms = [Symptom(alarm.label, alarm.bands)]
            evidence.drift = active("warning")
            if alarm.level == "warning":
                return "drift"
            evidence.sustained = active("alarm")
            return "sustained"
        case "sensor" if shown_in.get("loose"):
            evidence.loose = active("loose")
            return "loose"
        case "sensor":
            evidence.no_signal.force()
            state.signal_fault = "unavailable", "the sensor had failed before the upgrade"
            return "unavailable"
        case "not-monitored":
            state.lapse = "unjudged"
            return "unjudged"
        case _:
            state.test_s = TEST_S
            return "test"
