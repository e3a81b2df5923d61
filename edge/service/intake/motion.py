"""When the robot controller says that a joint is turning at constant speed."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass

from gearsift.edge.core.blocks import Condition, same_speed

_REMEMBERED = 64  # stretches; the analysis is never more than a few seconds behind


@dataclass
class _Stretch:
    rpm: float
    routine: int
    start: float  # seconds
    end: float  # when it was withdrawn, or will expire


class Motion:
    """One joint's stretches of constant speed. Any thread may report or ask.

    Times are on the monotonic clock, unless every report is noted with a time of its own.
    """

    def __init__(self, timeout_s: float, margin_s: float) -> None:
        self._timeout_s = timeout_s
        self._margin_s = margin_s
        self._stretches: deque[_Stretch] = deque(maxlen=_REMEMBERED)
        self._inhibits: dict[str, float] = {}  # by route: when it expires
        self._lock = threading.Lock()
        self.reports = 0  # of any content: they show that the controller is there

    def report(
        self,
        rpm: float | None,
        valid_s: float | None = None,
        *,
        routine: int = 0,
        inhibit: bool = False,
        route: str = "",
    ) -> None:
        """The joint is at `rpm` from now on; None or 0 means that it is not at constant speed.

        The report expires after `valid_s`, and at the latest after the configured timeout. Until
        then an `inhibit` overrules every speed, and only a report by its own `route` withdraws it.
        """
        self.note(time.monotonic(), rpm, routine, valid_s, inhibit=inhibit, route=route)

    def note(
        self,
        now: float,
        rpm: float | None,
        routine: int,
        valid_s: float | None = None,
        *,
        inhibit: bool = False,
        route: str = "",
    ) -> None:
        end = now + min(self._timeout_s, math.inf if valid_s is None else valid_s)
        with self._lock:
            self.reports += 1
            self._inhibits[route] = end if inhibit else -math.inf
            if max(self._inhibits.values()) > now:
                rpm = None
            if self._stretches and (latest := self._stretches[-1]).end > now:
                if same_speed(rpm, latest.rpm) and routine == latest.routine:
                    latest.end = end
                    return
                latest.end = now
            if rpm:
                self._stretches.append(_Stretch(rpm, routine, now, end))

    def rpm_at(self, now: float) -> float | None:
        """The speed that is in force."""
        with self._lock:
            in_force = self._stretches and self._stretches[-1].end > now
            return self._stretches[-1].rpm if in_force else None

    def stretch_at(self, moment: float) -> tuple[float, float] | None:
        """The speed last reported by `moment`, and since when it had been constant."""
        with self._lock:
            begun = (each for each in reversed(self._stretches) if each.start <= moment)
            return next(((each.rpm, each.start + self._margin_s) for each in begun), None)

    def throughout(self, start: float, end: float) -> Condition | None:
        """The condition, if it held from a margin before `start` to a margin after `end`."""
        with self._lock:
            for stretch in reversed(self._stretches):
                if stretch.start <= start - self._margin_s:
                    held = end + self._margin_s <= stretch.end
                    return Condition(stretch.rpm, stretch.routine) if held else None
        return None
