"""The course of a joint's trouble: how it began, and how strong it is beside its neighbours'."""

from collections import deque
from statistics import median
from typing import Literal

from gearsift.edge.core.results import Result

ALARM_DRIFT = 1.4  # a warning takes 1

_STEP = 0.6  # of severity, within a few windows of one condition,
_STEP_WITHIN_S = 12 * 3600  # which may lie a shift apart
_COMPARED = 8  # windows
_REMEMBERED = 16  # windows
_STEP_LASTS_S = 60.0  # of judged signal
_STRONGER = 1.2


class Course:
    def __init__(self) -> None:
        self._severities: dict[str | None, deque[tuple[float, float]]] = {}  # each with its time
        self._stepped_s = 0.0  # how much longer the latest step counts
        self._seen_healthy = False
        self._doubts: deque[Result] = deque(maxlen=_REMEMBERED)

    @property
    def example(self) -> Result | None:
        """Of the latest windows that looked wrong, the one that added the most vibration."""
        return max(reversed(self._doubts), key=lambda each: each.added_rms or 0, default=None)

    @property
    def onset(self) -> Literal["sudden", "gradual"] | None:
        """None without a baseline, or if the joint was like this from the start."""
        return "sudden" if self._stepped_s > 0 else "gradual" if self._seen_healthy else None

    def add(self, result: Result, window_s: float, *, doubted: bool) -> None:
        if doubted:
            self._doubts.append(result)
        if result.novelty is None:
            return
        self._stepped_s -= window_s
        latest = self._severities.setdefault(result.condition, deque(maxlen=_COMPARED))
        severity = ALARM_DRIFT * result.novelty if result.drift is None else result.drift
        latest.append((result.start_s, severity))
        if len(latest) == _COMPARED:
            self._seen_healthy = self._seen_healthy or not doubted
            times, values = zip(*latest, strict=True)
            quick = times[-1] - times[3] <= _STEP_WITHIN_S
            if doubted and quick and median(values[-3:]) - max(values[:4]) > _STEP:
                self._stepped_s = _STEP_LASTS_S


def outweighs(one: Result, other: Result) -> bool:
    """Whether `one` shows the change that `other` does, and more strongly.

    Added vibration is compared, not novelty: a faint echo stands out on a quiet joint.
    """
    alike = any(
        mine.low_hz < theirs.high_hz and theirs.low_hz < mine.high_hz
        for mine in one.bands
        for theirs in other.bands
        if min(mine.change_db, theirs.change_db) > 0
    )
    return alike and (one.added_rms or 0) > _STRONGER * (other.added_rms or 0)
