"""What the controller has said of one joint's speed, and when."""

import math
import threading
from collections import deque
from dataclasses import dataclass
from typing import Annotated

import msgspec

from gearsift.edge.core.blocks import Condition, MotionReport
from gearsift.edge.core.settings import Seconds, Settings

_REMEMBERED = 1024  # cruises; more than fit into the longest margin
_CONFLICT_SHOWN_S = 15.0


class MotionSettings(Settings, frozen=True, kw_only=True):
    timeout_s: Seconds = 2.0
    margin_s: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.1
    silent_after_s: Seconds = 600.0


@dataclass
class _Cruise:
    """A time of constant speed."""

    condition: Condition
    route: str
    start_s: float
    end_s: float  # when it was withdrawn, or will expire


class Track:
    """Times are on the gateway's clock, as the blocks' are. Any thread may report or ask.

    Reports may come by several routes. An inhibit by any of them overrules every speed, but a
    speed belongs to the route that gave it.
    """

    def __init__(self, settings: MotionSettings) -> None:
        self.settings = settings
        self.reports = 0  # that show the controller to be there
        self._cruises: deque[_Cruise] = deque(maxlen=_REMEMBERED)
        self._speeds: dict[str, tuple[Condition, float]] = {}  # by route, with when each expires
        self._inhibits: dict[str, float] = {}  # by route: when it expires
        self._conflict: tuple[str, float] | None = None  # and when it was last seen
        self._mirrored = 0  # a link's reports
        self._lock = threading.Lock()

    def add(self, report: MotionReport, route: str) -> None:
        """It expires after its `valid_s`, and at the latest after the configured timeout."""
        now_s = report.at_s
        until_s = now_s + min(self.settings.timeout_s, report.valid_s)
        with self._lock:
            inhibiting = report.inhibit or self._inhibits.pop(route, -math.inf) > now_s
            if report.inhibit:
                self._inhibits[route] = until_s
            self._speeds.pop(route, None)
            rivals = [name for name, (_, end_s) in self._speeds.items() if end_s > now_s]
            if report.rpm and not report.inhibit:
                self._speeds[route] = Condition(report.rpm, report.routine), until_s
            if rivals and not inhibiting and not self._agree(route, rivals[0]):
                self._conflict = f"{route} contradicts the speed that {rivals[0]} gives", now_s
            # Zeros from a stranger must not hide that the controller has gone.
            speaker = self._cruises[-1].route if self._cruises else route
            self.reports += bool(report.rpm or report.inhibit or route == speaker)
            self._update(now_s)

    def withdraw(self, at_s: float, route: str) -> None:
        """End this route's speed, without taking that for a word from the controller."""
        with self._lock:
            self._speeds.pop(route, None)
            self._update(at_s)

    def mirror(self, link: "Track", now_s: float, at_s: float) -> None:
        """For a replay that outruns the clock: repeat at its time what `link` says now."""
        if (condition := link.condition_at(now_s)) or link.reports != self._mirrored:
            rpm, routine = condition or Condition()
            self.add(MotionReport(at_s, rpm or 0, routine or 0), "the link")
        self._mirrored = link.reports

    def condition_at(self, at_s: float) -> Condition | None:
        return self._during(at_s, at_s)[0]

    def condition_during(self, start_s: float, end_s: float) -> Condition | None:
        """None unless one held from a margin before `start_s` to a margin after `end_s`.

        Ask only once that margin has passed, as a withdrawal may still be on its way.
        """
        return self._during(start_s - self.settings.margin_s, end_s + self.settings.margin_s)[0]

    def steady_since(self, at_s: float) -> float:
        """When the speed that held at `at_s` had settled."""
        return self._during(at_s, at_s)[1] + self.settings.margin_s

    def problem(self, now_s: float) -> str | None:
        if (conflict := self._conflict) and now_s - conflict[1] < _CONFLICT_SHOWN_S:
            return f"{conflict[0]}: report this joint's speed by one route only"
        return None

    def _agree(self, route: str, other: str) -> bool:
        mine, theirs = self._speeds.get(route), self._speeds[other]
        return bool(mine and mine[0].is_same(theirs[0]))

    def _update(self, now_s: float) -> None:
        """Go on with the latest cruise, or end it and perhaps begin another."""
        speeds = {route: speed for route, speed in self._speeds.items() if speed[1] > now_s}
        route = max(speeds, key=lambda name: speeds[name][1], default=None)
        if route and not all(self._agree(route, other) for other in speeds):
            route = None
        if any(until_s > now_s for until_s in self._inhibits.values()):
            route = None
            self._speeds.clear()  # the end of an inhibit counts only with the next report
        if self._cruises and (latest := self._cruises[-1]).end_s > now_s:
            if route and speeds[route][0].is_same(latest.condition):
                latest.route, latest.end_s = route, speeds[route][1]
                return
            latest.end_s = now_s
        if route:
            self._cruises.append(_Cruise(speeds[route][0], route, now_s, speeds[route][1]))

    def _during(self, start_s: float, end_s: float) -> tuple[Condition | None, float]:
        with self._lock:
            for cruise in reversed(self._cruises):
                if cruise.start_s <= start_s:
                    return cruise.condition if end_s < cruise.end_s else None, cruise.start_s
        return None, start_s
