"""What one window shows, and what the latest windows show together."""

from collections import Counter
from typing import NamedTuple

from gearsift.edge.core.events import State
from gearsift.edge.core.results import Result
from gearsift.edge.dsp.quality import Quality, assess
from gearsift.edge.dsp.windows import Windows

JUDGED = ("healthy", "fault", "unknown")

_SPAN_S = 1.0  # of signal: the state is the commonest verdict in so long


class Finding(NamedTuple):
    state: State
    label: str | None = None  # of a fault


def finding_of(result: Result, *, speed_varies: bool) -> Finding:
    """Where the speed varies, one that was not learned is no sign of a fault."""
    if speed_varies and result.unlearned_speed and result.verdict == "unknown":
        return Finding("waiting")
    return Finding(result.verdict, result.label if result.verdict == "fault" else None)


def unjudged(windows: Windows | None, state: State) -> list[Finding]:
    """The sensor is watched even while the gearbox is not."""
    if not (windows and windows.start_s):
        return []
    return [
        Finding("sensor-fault" if condition is Quality.BROKEN else state)
        for condition in assess(windows.as_sampled, 0, windows.full_scales)
    ]


class Poll:
    def __init__(self) -> None:
        self.outcome = Finding("starting")
        self.votes: Counter[Finding] = Counter()

    def close_if_due(self, window_s: float, *, early: bool) -> bool:
        """Faults of different classes vote together, so that they cannot lose by splitting."""
        early = early or self.outcome.state == "starting"
        if not (self.votes and (early or self.votes.total() * window_s >= _SPAN_S)):
            return False
        states: Counter[State] = Counter()
        for finding, count in self.votes.items():
            states[finding.state] += count
        state = states.most_common(1)[0][0]
        self.outcome = next(each for each, _ in self.votes.most_common() if each.state == state)
        self.votes.clear()
        return True
