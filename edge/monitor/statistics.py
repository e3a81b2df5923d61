"""The running totals behind a joint's summaries and its status."""

import math
from collections import Counter, deque
from datetime import datetime

from gearsift.edge.core.events import State, Summary
from gearsift.edge.core.results import Bands, Result

_RECENT_BATCHES = 50  # about five seconds
_RECENT_WINDOWS = 25


class Statistics:
    def __init__(self, joint: str, now_s: float) -> None:
        self._joint = joint
        self.windows = self.lost_samples = self.dropped_samples = 0  # since the service started
        self.timings: deque[tuple[float, float]] = deque(maxlen=_RECENT_BATCHES)  # latency, cost
        self.latest: deque[Result] = deque(maxlen=_RECENT_WINDOWS)  # that were judged
        self._begin(now_s)

    def _begin(self, now_s: float) -> None:
        self._began_s = now_s
        self._losses_before = (self.lost_samples, self.dropped_samples)
        self._states: Counter[State] = Counter()
        self._faults: Counter[str] = Counter()
        self._signal_s = self._energy = self._novelty_sum = 0.0
        self._judged = self._compared = 0
        self._conditions: dict[str, tuple[int, float]] = {}  # windows, and their sum of novelty
        self._most_novel: tuple[float, Bands] = (0.0, ())

    def add(self, state: State, label: str | None, seconds: float) -> None:
        self.windows += 1
        self._signal_s += seconds
        self._states[state] += 1
        if label:
            self._faults[label] += 1

    def add_judged(self, result: Result, power: float) -> None:
        self.latest.append(result)
        self._energy += power
        self._judged += 1
        if result.novelty is not None:
            self._novelty_sum += result.novelty
            self._compared += 1
            if result.condition:
                count, total = self._conditions.get(result.condition, (0, 0.0))
                self._conditions[result.condition] = count + 1, total + result.novelty
            if result.novelty > self._most_novel[0]:
                self._most_novel = result.novelty, result.bands

    def recent_novelty(self) -> tuple[float | None, Bands]:
        """The mean, and past the threshold the latest bands that changed."""
        values = [result.novelty for result in self.latest if result.novelty is not None]
        mean = round(sum(values) / len(values), 3) if values else None
        changes = (result.bands for result in reversed(self.latest) if result.bands)
        return mean, next(changes, ()) if mean and mean > 1 else ()

    def timings_ms(self) -> tuple[float, float] | tuple[None, None]:
        """The longest recent latency, and the mean time spent on a window."""
        if not self.timings:
            return None, None
        latencies, costs = zip(*self.timings, strict=True)
        return round(1000 * max(latencies), 1), round(1000 * sum(costs) / len(costs), 3)

    def span_s(self, now_s: float) -> float:
        """Since the last summary. A fast replay counts by its signal, and silence by the clock."""
        return max(self._signal_s, now_s - self._began_s)

    def summarize(self, now_s: float, time: datetime, bundle: str | None) -> Summary:
        """Close this summary and begin the next."""
        summary = Summary(
            time=time,
            joint=self._joint,
            span_s=round(self.span_s(now_s), 3),
            windows=dict(self._states),
            faults=dict(self._faults),
            rms=float(f"{math.sqrt(self._energy / self._judged):.5g}") if self._judged else None,
            novelty=round(self._novelty_sum / self._compared, 3) if self._compared else None,
            bands=self._most_novel[1],
            conditions={
                name: round(total / count, 3)
                for name, (count, total) in sorted(self._conditions.items())
            },
            bundle=bundle,
            lost_samples=self.lost_samples - self._losses_before[0],
            dropped_samples=self.dropped_samples - self._losses_before[1],
        )
        self._begin(now_s)
        return summary
