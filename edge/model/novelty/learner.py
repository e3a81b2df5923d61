"""Gather healthy windows for any length of time, in bounded memory, and fit a baseline."""

import logging
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64, median
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.quality import IDLE_SHARE, QUIET_SHARE, Quality, window_power
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.dsp.steadiness import Steadiness
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.novelty.fitting import BASELINE_MARGIN, fit

_FEWEST_WINDOWS = 8  # at one speed
_ADVISED_S = 30
_MOST_KEPT = 2000  # windows at one speed
_MOST_SPEEDS = 64
_MOST_KEPT_REPORTED = 400  # windows in one of the controller's conditions, which may be many
_FEWEST_PERIODS = 3  # in which a condition must recur, for them to be held back whole
_FEWEST_RECURRING = 20  # windows
_RIG_SHARE = 0.85  # of running windows: with fewer steady, the motion keeps changing
_ABOVE_REST = 2.5  # times the level at rest; its loudest may be welding, and say nothing of it
_REST_PERCENTILE = 5
_RUNNING_PERCENTILE = 90  # of a period's levels, as the joint may stand for most of it
# Periods that lie so many times below all louder ones are of a standing joint. With the smaller
# gap the louder must also be common enough to be its work, and not a neighbour's grinder.
_PLAIN_GAP, _REST_GAP = 10, 2.5
_LIVE_WORK_SHARE, _RECORDED_WORK_SHARE = 0.1, 0.5  # one shift a day is a quarter of a week
_LOUDEST_PERCENTILE = 99.9
_UNUSABLE = {
    Quality.BROKEN: "flat or stuck",
    Quality.OVER_RANGE: "clipped",
    Quality.REPEATING: "copies of earlier ones",
    Quality.IDLE: "without vibration at a reported speed",
}

log = logging.getLogger(__name__)


class Learner:
    """`kept` is all that it has learned: for each condition, a plain array that can be saved.

    When one is full, long periods give way first, so that a brief load is not crowded out.
    """

    def __init__(self, signal: SignalSpec, *, live: bool = False) -> None:
        """A `live` joint may be in any motion, whereas recordings were chosen for theirs."""
        self.kept: dict[Condition, NDArray[np.void]] = {}
        self._levels: dict[Condition, float] = {}  # the usual RMS of each reported one
        self._steadiness = Steadiness() if live else None
        self.left_out: Counter[str] = Counter()  # windows, by reason
        self._signal, self._signature = signal, Signature(signal)
        self._rng = np.random.default_rng(0)
        self._row = np.dtype(
            [
                ("period", "i8"),
                ("seen", "i8"),  # windows of that period at this speed, kept or not
                ("lot", "f8"),  # from 0 to 1; times `seen`, the highest goes first
                ("rms", "f8"),
                ("steady", "?"),
                ("signature", "f4", self._signature.size),
            ]
        )

    @property
    def standstill_rms(self) -> float:
        """Below this, a joint whose controller reports no speed stands still; 0 until known."""
        return QUIET_SHARE * median(self._levels.values()) if self._levels else 0.0

    @property
    def loudest_rms(self) -> float:
        """Of any window, steady or not, apart from the very rarest."""
        levels = np.concatenate([rows["rms"] for rows in self.kept.values()])
        return float(np.percentile(levels, _LOUDEST_PERCENTILE))

    def add(self, windows: Windows, period: int) -> list[Quality]:
        """`period` numbers what the windows belong to: a recording, a pass or a shift.

        Returns their qualities. One is idle only if the controller reports a speed all the same.
        """
        steady = np.ones(len(windows.start_s), bool)
        if self._steadiness and windows.rpm is None:
            steady = self._steadiness(windows)
        qualities, rms = windows.qualities(0), np.sqrt(window_power(windows.samples))
        for condition, run in groupby(enumerate(windows.conditions()), lambda pair: pair[1]):
            known = (level for key, level in self._levels.items() if key.is_same(condition))
            idle_rms, members = IDLE_SHARE * next(known, 0), []
            for index, _ in run:
                if qualities[index] is Quality.USABLE and rms[index] < idle_rms:
                    qualities[index] = Quality.IDLE
                if qualities[index] in _UNUSABLE or condition.rpm == 0:
                    self.left_out[_UNUSABLE.get(qualities[index], "at rest")] += 1
                else:
                    members.append(index)
            if members:
                key = self._key(condition)
                self._keep(key, windows.samples[members], rms[members], steady[members], period)
        return qualities

    def resume(self, kept: dict[Condition, NDArray[np.void]]) -> None:
        """Go on from an earlier learner's `kept`."""
        for key, rows in kept.items():
            self._store(key, rows.astype(self._row))

    def fit(self, *, whole_periods: bool = False) -> BaselineSpec:
        """With `whole_periods`, the thresholds come from periods that were held back whole."""
        if not self.kept:
            found = " or ".join(self.left_out) or "unfinished"
            raise InputError(f"every window is {found}: record the joint while it runs")
        moving_rms = self._moving_rms()
        steady_only = moving_rms is not None
        running = {} if steady_only else {key: self._quietest_running(key) for key in self.kept}
        idle_rms = moving_rms or IDLE_SHARE * min(running.values())
        fitted, scarce, brief = [], [], []
        for condition, kept in self.kept.items():
            least_rms = idle_rms
            if condition.routine is None and not steady_only:  # nothing else tells of its stops
                least_rms = QUIET_SHARE * running[condition]
            rows = kept[(kept["rms"] >= least_rms) & (kept["steady"] | (not steady_only))]
            seconds = len(rows) * self._signal.window_s
            amount = f"{seconds:.2g} s" + (f" at {condition}" if condition.rpm else "")
            recurs = len(np.unique(rows["period"])) >= _FEWEST_PERIODS
            rare = condition.routine is not None and len(rows) < _FEWEST_RECURRING
            if len(rows) < _FEWEST_WINDOWS or (whole_periods and (rare or not recurs)):
                scarce.append(amount)
                continue
            enough = seconds + 2 * self._signal.window_s > _ADVISED_S  # the ends fill no window
            if not enough and len(kept) < _MOST_KEPT and not whole_periods:
                brief.append(amount)
            units = rows["period"] if whole_periods else None
            signatures = rows["signature"].astype(np.float64)
            learned = fit(signatures, BASELINE_MARGIN, units, pooled=whole_periods)
            fitted.append(replace(learned, rpm=condition.rpm, routine=condition.routine))

        advice = f"record {_ADVISED_S} s or more of each speed and load"
        least = f"the least is {_FEWEST_WINDOWS * self._signal.window_s:.2g} s"
        if not fitted:
            raise InputError(f"too little healthy data ({', '.join(scarce)}; {least}): {advice}")
        if scarce and not whole_periods:  # production has any number of passing speeds
            log.warning("too little data, so not learned (%s; %s)", ", ".join(scarce), least)
        if brief:
            log.warning(
                "little data (%s), so false alarms are likely: %s", ", ".join(brief), advice
            )
        return BaselineSpec(idle_rms=idle_rms, conditions=tuple(fitted), steady_only=steady_only)

    def _moving_rms(self) -> float | None:
        """The level that tells moves from rest, for a joint whose motion keeps changing."""
        if self._steadiness and (rows := self.kept.get(Condition())) is not None:
            rest, loud = np.percentile(rows["rms"], [_REST_PERCENTILE, _RUNNING_PERCENTILE])
            moving = float(min(_ABOVE_REST * rest, loud / 2))
            if rows["steady"][rows["rms"] >= moving].mean() < _RIG_SHARE:
                return moving
        return None

    def _quietest_running(self, condition: Condition) -> float:
        """The level of the quietest period in which the joint ran."""
        rows = self.kept[condition]
        levels = [
            float(np.percentile(rows["rms"][rows["period"] == period], _RUNNING_PERCENTILE))
            for period in np.unique(rows["period"])
        ]
        if condition.routine is not None:  # the controller vouches that it moved
            return min(levels)
        # Recordings at unstated speeds may differ by anything, and all run.
        work_share = (
            _LIVE_WORK_SHARE if self._steadiness else _RECORDED_WORK_SHARE if condition.rpm else 1
        )
        for low, high in reversed(list(pairwise(sorted(levels)))):
            is_work = (rows["rms"] > QUIET_SHARE * high).mean() > work_share
            if high > (_REST_GAP if is_work else _PLAIN_GAP) * low:
                log.warning(
                    "signal that is %.0f dB quieter than the rest is taken for a standing joint%s",
                    20 * np.log10(high / low),
                    "" if condition.rpm else ": if that was a slow speed, give its rpm",
                )
                return high
        return min(levels)

    def _keep(
        self, key: Condition, samples: Float64, rms: Float64, steady: NDArray[np.bool_], period: int
    ) -> None:
        new = np.zeros(len(samples), self._row)
        new["period"], new["lot"], new["steady"] = period, self._rng.random(len(new)), steady
        new["rms"], new["signature"] = rms, self._signature(samples)
        rows = np.concatenate([self.kept[key], new])
        own = rows["period"] == period
        rows["seen"][own] = rows["seen"][own].max() + len(new)
        most = _MOST_KEPT if key.routine is None else _MOST_KEPT_REPORTED
        if self._steadiness and key.rpm is None:  # most of these will prove idle or unsteady
            most *= 2
        if len(rows) > most:
            priority = rows["lot"] * rows["seen"]
            rows = rows[np.sort(np.argpartition(priority, most)[:most])]
        self._store(key, rows)

    def _store(self, key: Condition, rows: NDArray[np.void]) -> None:
        self.kept[key] = rows
        if key.routine is not None and len(rows) >= _FEWEST_WINDOWS:
            self._levels[key] = float(np.partition(rows["rms"], len(rows) // 2)[len(rows) // 2])

    def _key(self, condition: Condition) -> Condition:
        """The key in `kept` for this condition, which is added if it is new."""
        key = next((known for known in self.kept if known.is_same(condition)), condition)
        if key not in self.kept:
            if len(self.kept) == _MOST_SPEEDS:
                if condition.routine is None:
                    raise InputError(f"there are over {_MOST_SPEEDS} speeds: learn from fewer")
                # The rarest speed of the routine with the most gives way, so a test move stays.
                speeds = Counter(known.routine for known in self.kept)
                rarest = min(self.kept, key=lambda k: (-speeds[k.routine], len(self.kept[k])))
                del self.kept[rarest]
                self._levels.pop(rarest, None)
            self.kept[key] = np.zeros(0, self._row)
        return key
