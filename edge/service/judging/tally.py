"""The running totals behind a joint's summaries and its status."""

import math
from collections import Counter, deque
from collections.abc import Iterable

from gearsift.edge.core.events import State, Summary
from gearsift.edge.core.results import Bands, Result
from gearsift.edge.service.judging.states import Finding

_RECENT_BATCHES = 50  # about five seconds
_RECENT_WINDOWS = 25


class Tally:
    def __init__(self, joint: str, now: float) -> None:
        self._joint = joint
        self.windows = self.lost_samples = self.dropped_samples = 0  # since the service started
        self._timings: deque[tuple[float, float]] = deque(maxlen=_RECENT_BATCHES)
        self._latest: deque[Result] = deque(maxlen=_RECENT_WINDOWS)  # that were judged
        self._begin(now)

    def _begin(self, now: float) -> None:
        self._began = now
        self._losses_before = (self.lost_samples, self.dropped_samples)
        self._findings: Counter[Finding] = Counter()
        self._signal_s = self._energy = 0.0
        self._judged = self._compared = 0
        self._novelty_sum = 0.0
        self._conditions: dict[str, tuple[int, float]] = {}  # windows, and their sum of novelty
        self._most_novel: tuple[float, Bands] = (0.0, ())

    def add(self, findings: list[Finding], window_s: float, powers: Iterable[float]) -> None:
        """`powers` holds the mean square of each judged window."""
        self.windows += len(findings)
        self._findings.update(findings)
        self._signal_s += len(findings) * window_s
        for power in powers:
            self._energy += power
            self._judged += 1

    def add_novelty(self, judged: Iterable[Result]) -> None:
        for result in judged:
            self._latest.append(result)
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
        values = [result.novelty for result in self._latest if result.novelty is not None]
        mean = round(sum(values) / len(values), 3) if values else None
        changes = (result.bands for result in reversed(self._latest) if result.bands)
        return mean, next(changes, ()) if mean and mean > 1 else ()

    def forget_novelty(self) -> None:
        """It was measured from a baseline that is no longer in use."""
        self._latest.clear()

    def add_timing(self, latency_s: float, per_window_s: float) -> None:
        self._timings.append((latency_s, per_window_s))

    def timings_ms(self) -> tuple[float, float] | tuple[None, None]:
        """The longest recent latency, and the mean time spent on a window."""
        if not self._timings:
            return None, None
        latencies, costs = zip(*self._timings, strict=True)
        return round(1000 * max(latencies), 1), round(1000 * sum(costs) / len(costs), 3)

    def span_s(self, now: float) -> float:
        """Since the last summary. A fast replay counts by its signal, and silence by the clock."""
        return max(self._signal_s, now - self._began)

    def summarize(self, now: float, bundle: str | None) -> Summary:
        """Close this summary and begin the next."""
        states: Counter[State] = Counter()
        for finding, count in self._findings.items():
            states[finding.state] += count
        summary = Summary(
            joint=self._joint,
            span_s=round(self.span_s(now), 3),
            windows=dict(states),
            faults={label: count for (_, label), count in self._findings.items() if label},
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
        self._begin(now)
        return summary
