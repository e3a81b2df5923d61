"""What an alarm says: the joint, the part, how bad, and what to do. Nothing reads these back."""

from gearsift.edge.analysis.wording import named
from gearsift.edge.core.events import Alarm, AlarmKind, Cause, Level

ACCEPTED = "this way of working is accepted as sound, and is added to the baseline"
AS_LEARNED = "the joint runs as its baseline has learned"
DAMAGE_NOW = "this notice gives way to a gearbox alarm, as there are signs of damage now"
RELEARNING = "the joint is learning a new baseline"
HISTORY_RESTORED = "the history was damaged or lost; this joint's alarms have been restored"
SUSPECT_SIGNAL = "the signal is flat, stuck, repeating or too faint"

_LONGEST_DETAIL = 1000  # characters
_CABLE = "check the sensor and its cable"
# What is wrong, with a place for the detail, and what to do.
_TROUBLES: dict[Cause, tuple[str, str]] = {
    "silent": ("the sensor has gone silent", _CABLE),
    "unavailable": ("{}", _CABLE),
    "gaps": ("the signal has too many gaps to fill a window", _CABLE),
    "analysis": ("{}", "see the journal"),
    "stuck": ("the signal is flat, stuck or pinned at a rail", _CABLE),
    "repeating": ("the same samples come again and again", "check the sensor and its driver"),
    "no-vibration": ("the sensor feels no vibration while the robot moves", _CABLE),
    "loose": ("the sensor seems loose, as the high frequencies have faded", "check its mounting"),
    "bundle": ("{}", "replace the file, and reload the service"),
    "controller-silent": ("the controller has sent nothing for {}", "check its program and link"),
    "unrecognised": (
        "it runs like nothing that it learned",
        "check it and its sensor, or accept its new program",
    ),
    "unjudged": (
        "no steady running in a known condition for {}",
        "run its test move, and check its sensor",
    ),
    "standstill": ("it has not been seen to run for {}", "if it did run, check its sensor"),
    "no-baseline": ("{}", "or, if the joint is sound, run 'gearsift alarm relearn'"),
    "history-lost": (
        "the history was damaged or lost, and an alarm may have gone with it",
        "inspect the joint, and then acknowledge this",
    ),
}
_CURES: dict[AlarmKind, str] = {
    "sensor": "the sensor works again",
    "not-monitored": "the gearbox is being watched again",
    "test": "the test is over",
}
# By part, or by a classifier's type of fault: what a warning calls for, and what an alarm does.
_BEARING = "Grease the bearing, and plan to replace it", "Stop soon, and replace the bearing"
_TEETH = (
    "Plan to inspect its teeth, and check the grease for metal",
    "Stop soon, inspect its teeth, and change the grease",
)
_REDUCER = (
    "Check backlash and grease, and order a spare reducer",
    "Stop soon, and plan to replace the reducer",
)
_ADVICE = {
    **dict.fromkeys(("inner", "outer", "ball", "cage", "bearing"), _BEARING),
    **dict.fromkeys(("driver", "driven", "sun", "planet", "ring", "chipped", "tooth"), _TEETH),
    **dict.fromkeys(("crank", "pin", "flexspline", "circular_spline"), _REDUCER),
}
_UNKNOWN_PART = (
    "Plan an inspection: check the grease for metal, and the backlash",
    "Stop soon, and check the grease for metal, and the backlash",
)
_IMPACTS = (
    "Plan to inspect its bearings and teeth, as one of them knocks",
    "Stop soon, and inspect its bearings and teeth",
)
_SUDDEN = (
    "Look for a collision or a loose part at the next stop",
    "Stop soon, and look for a collision or a loose part",
)
_HOW_BAD: dict[Cause | None, str] = {"recurring": "damage shows in bursts", "worn": "already worn"}


def gearbox(alarm: Alarm) -> str:
    severe, kind = alarm.level == "alarm", alarm.part or (alarm.label or "").partition("/")[0]
    part = f"fault '{alarm.label}'" if alarm.label else "gearbox"
    if alarm.component and alarm.part:
        part = named(alarm.component, alarm.part)
    mild = "sudden damage" if alarm.onset == "sudden" else "early damage"
    how_bad = "severe damage" if severe else _HOW_BAD.get(alarm.cause, mild)
    unnamed = (
        _IMPACTS if alarm.impacts_hz else _SUDDEN if alarm.onset == "sudden" else _UNKNOWN_PART
    )
    advice = _ADVICE.get(kind.lower(), unnamed)[severe]
    if alarm.transmitted_from:
        advice = f"Check {alarm.transmitted_from} first, as it may come from there"
    return f"{alarm.joint}, {part}: {how_bad}. {advice}."


def changed(joint: str, cause: Cause) -> str:
    if cause == "unlearned-speed":
        how, check = "far from its learned speeds", "If `rpm` is right"
    else:
        how, check = "unlike its baseline", "If its work has changed"
    return f"{joint} runs {how}, with no sign of damage. {check}, run 'gearsift alarm accept'."


def storable(text: str) -> str:
    """A driver's message may be of any length, and may quote a path that is not Unicode."""
    return text[:_LONGEST_DETAIL].encode(errors="backslashreplace").decode()


def problem(cause: Cause, detail: str | None) -> str:
    return _TROUBLES[cause][0].format(detail)


def trouble(joint: str, level: Level, cause: Cause, detail: str | None) -> str:
    """The message of a sensor, not-monitored or test alarm."""
    if cause == "test":
        return f"{joint}: this is a test. There is nothing to check."
    lead, advice = " is not being watched" * (cause != "history-lost"), _TROUBLES[cause][1]
    if level == "warning":
        lead = "'s old bundle serves only until the next restart"
    return f"{joint}{lead}: {problem(cause, detail)}; {advice}."


def cured(kind: AlarmKind, cause: Cause | None) -> str:
    return "the bundle can be used again" if cause == "bundle" else _CURES[kind]


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.0f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:.3g} s"
