"""What an alarm says: what changed, and what to check. Nothing reads these words back."""

from gearsift.edge.analysis.wording import impacts
from gearsift.edge.core.events import Alarm, AlarmKind, Cause, Level
from gearsift.edge.core.results import describe_bands

TEST = "this is a test: there is nothing to check"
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
        "it runs, but like nothing that it learned",
        "inspect the joint and its sensor, and relearn if its program has changed",
    ),
    "unjudged": (
        "it has not run steadily in a known condition for {}",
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
_ONSETS = {
    "sudden": "It came suddenly: look for a collision, a loose part or a changed tool or program",
    "gradual": "It grew gradually, as wear does: check the grease for metal, and the backlash",
}


def gearbox(alarm: Alarm) -> str:
    change = ""
    if alarm.bands:
        where = f", in {alarm.condition}" if alarm.condition else ""
        change = f" ({describe_bands(alarm.bands)}{where})"
    advice = "plan an inspection" if alarm.level == "warning" else "inspect the joint"
    if alarm.cause == "recurring":
        what = f"matches the fault '{alarm.label}'" if alarm.label else "looks wrong"
        message = f"the vibration {what} in short bursts that keep coming{change}: {advice}"
    elif alarm.label:
        message = f"the vibration keeps matching the fault '{alarm.label}'{change}: {advice}"
    elif alarm.cause == "unlearned-speed":
        message = "the joint runs at a speed that its baseline lacks: check `rpm`, or learn it too"
    elif alarm.level == "warning":
        message = f"the vibration is leaving its healthy baseline{change}: {advice}"
    elif change:
        message = f"the vibration has left its healthy baseline{change}: {advice}"
    else:
        message = f"the vibration is over range, or unlike anything learned: {advice}"
    if alarm.onset and alarm.cause in ("sustained", "drift"):
        message += f". {_ONSETS[alarm.onset]}"
    if alarm.findings:
        message += f"; {impacts(alarm.findings)}"
    if alarm.transmitted_from:
        return f"possibly transmitted from {alarm.transmitted_from}, so check that first: {message}"
    return message


def storable(text: str) -> str:
    """A driver's message may be of any length, and may quote a path that is not Unicode."""
    return text[:_LONGEST_DETAIL].encode(errors="backslashreplace").decode()


def problem(cause: Cause, detail: str | None) -> str:
    return _TROUBLES[cause][0].format(detail)


def trouble(level: Level, cause: Cause, detail: str | None) -> str:
    """The message of a sensor or not-monitored alarm."""
    if cause == "test":
        return TEST
    lead = "the gearbox is not being watched: "
    if level == "warning":
        lead = "the old bundle serves only until the next restart: "
    return f"{lead * (cause != 'history-lost')}{problem(cause, detail)}; {_TROUBLES[cause][1]}"


def cured(kind: AlarmKind, cause: Cause | None) -> str:
    return "the bundle can be used again" if cause == "bundle" else _CURES[kind]


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.0f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:.3g} s"
