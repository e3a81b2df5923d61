"""What an alarm says: what changed, and what to check."""

import re
from pathlib import Path

from gearsift.edge.core.events import Level
from gearsift.edge.core.results import Result, describe_bands

STUCK = "the signal is flat, stuck or pinned at a rail"
LOOSE = "the sensor seems loose, as the high frequencies have faded"

_RESTORE = "restore it and restart, or inspect the joint and relearn"
_CAUSES = {
    "sudden": "It came suddenly: look for a collision, a loose part or a changed tool or program",
    "gradual": "It grew gradually, as wear does: check the grease for metal, and the backlash",
}


def gearbox(level: Level, label: str | None, example: Result | None, onset: str | None) -> str:
    change = ""
    if example and example.bands:
        where = f", in {example.condition}" if example.condition else ""
        change = f" ({describe_bands(example.bands)}{where})"
    if label:
        message = f"the vibration keeps matching the fault '{label}'{change}: inspect the gearbox"
    elif level == "warning":
        message = f"the vibration is leaving its healthy baseline{change}: plan an inspection"
    elif change:
        message = f"the vibration has left its healthy baseline{change}: inspect the joint"
    elif example and example.unlearned_speed:
        message = "the joint runs at a speed that its baseline lacks: learn that speed too"
    else:
        message = "the vibration is over range, or unlike anything learned: inspect the joint"
    return f"{message}. {_CAUSES[onset]}" if onset else message


def damaged_baseline(path: Path) -> str:
    return f"its baseline {path} is damaged or missing: {_RESTORE}"


def sensor(problem: str | None) -> str:
    if problem and problem.endswith(_RESTORE):
        return f"the gearbox is not being watched: {problem}"
    remedy = "its mounting" if problem == LOOSE else "the sensor and its cable"
    return f"the gearbox is not being watched: {problem}; check {remedy}"


def transmitted(message: str, source: str | None) -> str:
    """`message`, with this source of the vibration in place of any that it named."""
    own = re.sub(r"^possibly transmitted from .*?, so check that first: ", "", message)
    return f"possibly transmitted from {source}, so check that first: {own}" if source else own


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.0f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:.3g} s"
