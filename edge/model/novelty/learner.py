"""Gather healthy windows for any length of time, in bounded memory, and fit a baseline."""

import copy
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from gearsift.edge.core.arrays import median
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.frames import POOL_FRAMES, Frames
from gearsift.edge.dsp.quality import IDLE_SHARE, QUIET_SHARE, Quality, window_power
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.dsp.spectra import Power
from gearsift.edge.dsp.steadiness import Steadiness
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.novelty.lines import storable
from gearsift.edge.model.novelty.running import moving_rms, quietest_running
from gearsift.edge.model.novelty.sample import FEWEST_WINDOWS, Rows, Sample, drawn
from gearsift.edge.model.novelty.screening import Screen, Screened

ADVISED_S = 30  # of each speed and load

_MOST_KEPT = 2000  # windows at one speed
_MOST_SPEEDS = 64
_MOST_KEPT_REPORTED = 400  # windows in one of the controller's conditions, which may be many
_WINDOWS_A_POOL = 8  # that are kept
_FEWEST_PERIODS = 3  # in which a condition must recur, for them to be held back whole
_FEWEST_RECURRING = 20  # windows
_LOUDEST_PERCENTILE = 99.9
_DILUTION = 1.5  # of a move's own lines, in pools that mix it with other moves
_UNUSABLE = {
    Quality.BROKEN: "flat or stuck",
    Quality.OVER_RANGE: "clipped",
    Quality.REPEATING: "copies of earlier ones",
    Quality.IDLE: "without vibration at a reported speed",
}


class Fitted(NamedTuple):
    baseline: BaselineSpec
    unsound: Screened | None  # what was left out as damaged
    notices: list[str]


class _Begun(NamedTuple):
    """A pool that is not yet full."""

    period: int
    number: int
    frames: tuple[Power, ...]


class Learner:
    """`kept` is all that it has learned: for each condition, plain arrays that can be saved."""

    def __init__(self, signal: SignalSpec, *, live: bool = False) -> None:
        """A `live` joint may be in any motion, whereas recordings were chosen for theirs."""
        self.kept: dict[Condition, Sample] = {}
        self.left_out: Counter[str] = Counter()  # windows, by reason
        self._levels: dict[Condition, float] = {}  # the usual RMS of each reported one
        self._begun: dict[Condition, _Begun] = {}
        self._count = 0  # of windows
        self._live, self._steadiness = live, Steadiness()
        self._signal, self._layout, self._frames = signal, Signature(signal), Frames(signal)
        self._empty = Sample.empty(self._layout.size, self._frames.shape)
        self._rng = np.random.default_rng(0)

    @property
    def standstill_rms(self) -> float:
        """Below this, a joint whose controller reports no speed stands still; 0 until known."""
        return QUIET_SHARE * median(self._levels.values()) if self._levels else 0.0

    @property
    def loudest_rms(self) -> float:
        """Of any window, steady or not, apart from the very rarest."""
        levels = np.concatenate([each.windows["rms"] for each in self.kept.values()])
        return float(np.percentile(levels, _LOUDEST_PERCENTILE))

    def add(
        self, windows: Windows, period: int, wanted: Sequence[bool] | None = None
    ) -> list[Quality]:
        """`period` numbers what the windows belong to: a recording, a pass or a shift.

        Returns their qualities. One is idle only if the controller reports a speed all the same.
        """
        qualities, rms = windows.qualities(0), np.sqrt(window_power(windows.samples))
        new = np.zeros(len(rms), self._empty.windows.dtype)
        new["period"], new["number"] = period, self._count + np.arange(len(new))
        new["rms"], new["steady"], new["rpm"] = rms, True, 0 if windows.rpm is None else windows.rpm
        if self._live and windows.rpm is None:
            new["steady"] = self._steadiness(windows)
        keys: list[Condition | None] = [None] * len(new)
        for condition, run in groupby(enumerate(windows.conditions()), lambda pair: pair[1]):
            known = (level for key, level in self._levels.items() if key.is_same(condition))
            idle_rms, members = IDLE_SHARE * next(known, 0), []
            for index, _ in run:
                if qualities[index] is Quality.USABLE and rms[index] < idle_rms:
                    qualities[index] = Quality.IDLE
                if qualities[index] in _UNUSABLE or condition.rpm == 0:
                    self.left_out[_UNUSABLE.get(qualities[index], "at rest")] += 1
                elif wanted is None or wanted[index]:
                    members.append(index)
            if members:
                key, rows = self._key(condition), new[members]
                rows["signature"] = self._layout(windows.samples[members])
                kept = self.kept[key]
                rows = drawn(kept.windows, rows, self._most(key), self._rng)
                self._store(key, kept._replace(windows=rows))
                for index in members:
                    keys[index] = key
        for index, lines in self._frames(windows, keys).items():
            if (its_key := keys[index]) in self.kept and its_key is not None:
                self._pool(its_key, _Begun(period, self._count + index, (lines,)))
        self._count += len(new)
        return qualities

    def resume(self, kept: dict[Condition, tuple[Rows, Rows | None]]) -> None:
        """Go on from an earlier learner's `kept`. Format 1 had no pools, and fewer fields."""
        for key, (windows, pools) in kept.items():
            rows = np.zeros(len(windows), self._empty.windows.dtype)
            for name in windows.dtype.names or ():
                rows["period" if name == "stretch" else name] = windows[name]
            if pools is None:
                rows["number"], rows["rpm"] = rows["period"], key.rpm or 0
            pools = self._empty.pools if pools is None else pools.astype(self._empty.pools.dtype)
            self._store(key, Sample(rows, pools))
            self._count = max(self._count, int(rows["number"].max(initial=0)) + 1)

    def snapshot(self) -> Self:
        """One that holds what this has learned so far, while this goes on."""
        twin = copy.copy(self)
        twin.kept, twin._levels, twin._begun = {**self.kept}, {**self._levels}, {**self._begun}
        twin._rng = np.random.default_rng(self._count)
        return twin

    def fit(
        self,
        *,
        whole_periods: bool = False,
        screened: bool = True,
        vouched: int = -1,
        all_running: bool = False,
    ) -> Fitted:
        """With `whole_periods`, the thresholds come from periods that were held back whole.

        `all_running`: the stops were left out as the windows came. The periods up to
        `vouched` are not screened for damage.
        """
        for key in list(self._begun):
            self._close_pool(key)
        if not self.kept:
            found = " or ".join(self.left_out) or "unfinished"
            raise InputError(f"every window is {found}: record the joint while it runs")
        samples, idle_rms, steady_only, notices = self._running(stops=not all_running)
        unsound = None
        if screened and (
            unsound := Screen(samples, self._layout, self._frames, live=self._live)(vouched)
        ):
            samples = unsound.samples

        fitted, scarce, brief = [], [], []
        window_s = self._signal.window_s
        for condition, sample in samples.items():
            count = len(sample.windows)
            amount = f"{count * window_s:.2g} s" + (f" at {condition}" if condition.rpm else "")
            recurs = len(np.unique(sample.windows["period"])) >= _FEWEST_PERIODS
            rare = condition.routine is not None and count < _FEWEST_RECURRING
            if count < FEWEST_WINDOWS or (whole_periods and (rare or not recurs)):
                scarce.append(amount)
                continue
            enough = (count + 2) * window_s > ADVISED_S  # the ends fill no window
            if not enough and len(self.kept[condition].windows) < _MOST_KEPT:
                brief.append(amount)
            fitted.append(sample.fit(condition, self._layout, whole_periods=whole_periods))

        advice = f"record {ADVISED_S} s or more of each speed and load"
        least = f"the least is {FEWEST_WINDOWS * window_s:.2g} s"
        if not fitted:
            raise InputError(f"too little healthy data ({', '.join(scarce)}; {least}): {advice}")
        if scarce and not whole_periods:  # production has any number of passing speeds
            notices.append(f"too little data, so not learned ({', '.join(scarce)}; {least})")
        if brief and not whole_periods:
            notices.append(
                f"little data ({', '.join(brief)}), so it will often say `changed`: {advice}"
            )
        baseline = BaselineSpec(
            idle_rms=idle_rms, conditions=tuple(fitted), steady_only=steady_only
        )
        return Fitted(baseline, unsound, notices)

    def _running(self, *, stops: bool) -> tuple[dict[Condition, Sample], float, bool, list[str]]:
        """What was kept less its stops, the idle level, `steady_only`, and any notices."""
        unstated = self.kept.get(Condition()) if self._live and stops else None
        if unstated and (idle_rms := moving_rms(unstated.windows)) is not None:
            steady = {
                key: Sample(rows[(rows["rms"] >= idle_rms) & rows["steady"]], _undiluted(pools))
                for key, (rows, pools) in self.kept.items()
            }
            return steady, idle_rms, True, []
        found = {
            key: quietest_running(rows, key, self._layout, live=self._live)
            if stops
            else (float(rows["rms"].min()), None)
            for key, (rows, _) in self.kept.items()
        }
        idle_rms, samples = IDLE_SHARE * min(level for level, _ in found.values()), {}
        for key, (rows, pools) in self.kept.items():
            # Without a routine, nothing else tells of its stops.
            least_rms = QUIET_SHARE * found[key][0] if key.routine is None else idle_rms
            samples[key] = Sample(rows[rows["rms"] >= least_rms], pools)
        return samples, idle_rms, False, [notice for _, notice in found.values() if notice]

    def _most(self, key: Condition) -> int:
        if key.routine is not None:
            return _MOST_KEPT_REPORTED
        # Of a live joint's at unstated speeds, most will prove idle or unsteady.
        return _MOST_KEPT * (2 if self._live and key.rpm is None else 1)

    def _pool(self, key: Condition, frame: _Begun) -> None:
        if key in self._begun and self._begun[key].period != frame.period:
            self._close_pool(key)
        begun = self._begun.get(key)
        self._begun[key] = begun._replace(frames=begun.frames + frame.frames) if begun else frame
        if len(self._begun[key].frames) == POOL_FRAMES:
            self._close_pool(key)

    def _close_pool(self, key: Condition) -> None:
        begun, kept, new = (
            self._begun.pop(key),
            self.kept[key],
            np.zeros(1, self._empty.pools.dtype),
        )
        new["period"], new["number"], new["frames"] = begun.period, begun.number, len(begun.frames)
        new["lines"] = storable(np.mean(begun.frames, axis=0))
        most = self._most(key) // _WINDOWS_A_POOL
        self.kept[key] = kept._replace(pools=drawn(kept.pools, new, most, self._rng))

    def _store(self, key: Condition, sample: Sample) -> None:
        self.kept[key], levels = sample, sample.windows["rms"]
        if key.routine is not None and len(levels) >= FEWEST_WINDOWS:
            self._levels[key] = float(np.partition(levels, len(levels) // 2)[len(levels) // 2])

    def _key(self, condition: Condition) -> Condition:
        """The key in `kept` for this condition, which is added if it is new."""
        key = next((known for known in self.kept if known.is_same(condition)), condition)
        if key not in self.kept:
            if len(self.kept) == _MOST_SPEEDS:
                if condition.routine is None:
                    raise InputError(f"there are over {_MOST_SPEEDS} speeds: learn from fewer")
                # The rarest speed of the routine with the most gives way, so a test move stays.
                speeds = Counter(known.routine for known in self.kept)
                rarest = min(
                    self.kept, key=lambda k: (-speeds[k.routine], len(self.kept[k].windows))
                )
                for each in (self.kept, self._levels, self._begun):
                    each.pop(rarest, None)
            self.kept[key] = self._empty
        return key


def _undiluted(pools: Rows) -> Rows:
    pools = pools.copy()
    pools["lines"] = storable(_DILUTION * pools["lines"].astype(float))
    return pools
