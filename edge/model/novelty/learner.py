"""Gather healthy windows for any length of time, in bounded memory, and fit a baseline."""

import logging
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.quality import IDLE_SHARE, Quality, assess, window_power
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.dsp.steadiness import Steadiness
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.manifest import BaselineSpec
from gearsift.edge.model.novelty.baseline import is_same
from gearsift.edge.model.novelty.fitting import BASELINE_MARGIN, fit

_FEWEST_WINDOWS = 8  # at one speed
_ADVISED_S = 30
_MOST_KEPT = 2000  # windows at one speed
_MOST_SPEEDS = 64
_MOST_KEPT_REPORTED = 400  # windows in one of the controller's conditions, which may be many
_FEWEST_STRETCHES = 3  # in which a condition must recur, for them to be held back whole
_FEWEST_RECURRING = 20  # windows
_RIG_SHARE = 0.85  # of running windows: with fewer steady, the motion keeps changing
_ABOVE_REST = 2.5  # times the level at rest; its loudest may be welding, and say nothing of it
_REST_PERCENTILE = 5
_RUNNING_PERCENTILE = 90  # of a stretch's levels, as the joint may stand for most of it
_REST_GAP = 10  # times: stretches 20 dB below all the others are of a standing joint
_UNUSABLE = {Quality.BROKEN: "flat or stuck", Quality.OVER_RANGE: "clipped"}

log = logging.getLogger(__name__)


class Learner:
    """`kept` is all that it has learned: for each condition, a plain array that can be saved.

    When one is full, long stretches give way first, so that a brief load is not crowded out.
    """

    def __init__(self, signal: SignalSpec, *, live: bool = False) -> None:
        """A `live` joint may be in any motion, whereas recordings were chosen for theirs."""
        self.kept: dict[Condition, NDArray[np.void]] = {}
        self._steadiness = Steadiness() if live else None
        self.left_out: Counter[str] = Counter()  # windows, by reason
        self._signal, self._signature = signal, Signature(signal)
        self._rng = np.random.default_rng(0)
        self._row = np.dtype(
            [
                ("stretch", "i8"),
                ("seen", "i8"),  # windows of that stretch at this speed, kept or not
                ("lot", "f8"),  # from 0 to 1; times `seen`, the highest goes first
                ("rms", "f8"),
                ("steady", "?"),
                ("signature", "f4", self._signature.size),
            ]
        )

    def add(self, windows: Windows, stretch: int) -> None:
        """`stretch` numbers what the windows belong to: a recording, a pass or a shift."""
        steady = np.ones(len(windows.start_s), bool)
        if self._steadiness and windows.rpm is None:
            steady = self._steadiness(windows)
        qualities = assess(windows.as_sampled, 0, windows.full_scales)
        for condition, run in groupby(enumerate(windows.conditions()), lambda pair: pair[1]):
            members = []
            for index, _ in run:
                if qualities[index] in _UNUSABLE or condition.rpm == 0:
                    self.left_out[_UNUSABLE.get(qualities[index], "at rest")] += 1
                else:
                    members.append(index)
            if members:
                self._keep(self._key(condition), windows.samples[members], steady[members], stretch)

    def fit(self, *, whole_stretches: bool = False) -> BaselineSpec:
        """With `whole_stretches`, the thresholds come from stretches that were held back whole."""
        if not self.kept:
            found = " or ".join(self.left_out) or "unfinished"
            raise InputError(f"every window is {found}: record the joint while it runs")
        idle_rms, steady_only = self._idle_rms()
        fitted, scarce, brief = [], [], []
        for condition, kept in self.kept.items():
            rows = kept[(kept["rms"] >= idle_rms) & (kept["steady"] | (not steady_only))]
            seconds = len(rows) * self._signal.window_s
            amount = f"{seconds:.2g} s" + (f" at {condition}" if condition.rpm else "")
            recurs = len(np.unique(rows["stretch"])) >= _FEWEST_STRETCHES
            rare = condition.routine is not None and len(rows) < _FEWEST_RECURRING
            if len(rows) < _FEWEST_WINDOWS or (whole_stretches and (rare or not recurs)):
                scarce.append(amount)
                continue
            enough = seconds + 2 * self._signal.window_s > _ADVISED_S  # the ends fill no window
            if not enough and len(kept) < _MOST_KEPT and not whole_stretches:
                brief.append(amount)
            units = rows["stretch"] if whole_stretches else None
            signatures = rows["signature"].astype(np.float64)
            learned = fit(signatures, BASELINE_MARGIN, units, pooled=whole_stretches)
            fitted.append(replace(learned, rpm=condition.rpm, routine=condition.routine))

        advice = f"record {_ADVISED_S} s or more of each speed and load"
        least = f"the least is {_FEWEST_WINDOWS * self._signal.window_s:.2g} s"
        if not fitted:
            raise InputError(f"too little healthy data ({', '.join(scarce)}; {least}): {advice}")
        if scarce and not whole_stretches:  # production has any number of passing speeds
            log.warning("too little data, so not learned (%s; %s)", ", ".join(scarce), least)
        if brief:
            log.warning(
                "little data (%s), so false alarms are likely: %s", ", ".join(brief), advice
            )
        return BaselineSpec(idle_rms=idle_rms, conditions=tuple(fitted), steady_only=steady_only)

    def _idle_rms(self) -> tuple[float, bool]:
        """The level of a standing joint, and whether this one's motion keeps changing."""
        if self._steadiness and (rows := self.kept.get(Condition())) is not None:
            rest, loud = np.percentile(rows["rms"], [_REST_PERCENTILE, _RUNNING_PERCENTILE])
            moving = float(min(_ABOVE_REST * rest, loud / 2))
            if rows["steady"][rows["rms"] >= moving].mean() < _RIG_SHARE:
                return moving, True
        quietest = min(_quietest_running(*condition) for condition in self.kept.items())
        return IDLE_SHARE * quietest, False

    def _keep(
        self, key: Condition, samples: Float64, steady: NDArray[np.bool_], stretch: int
    ) -> None:
        new = np.zeros(len(samples), self._row)
        new["stretch"], new["lot"], new["steady"] = stretch, self._rng.random(len(new)), steady
        new["rms"] = np.sqrt(window_power(samples))
        new["signature"] = self._signature(samples)
        rows = np.concatenate([self.kept[key], new])
        own = rows["stretch"] == stretch
        rows["seen"][own] = rows["seen"][own].max() + len(new)
        most = _MOST_KEPT if key.routine is None else _MOST_KEPT_REPORTED
        if self._steadiness and key.rpm is None:  # most of these will prove idle or unsteady
            most *= 2
        if len(rows) > most:
            worth = rows["lot"] * rows["seen"]
            rows = rows[np.sort(np.argpartition(worth, most)[:most])]
        self.kept[key] = rows

    def _key(self, condition: Condition) -> Condition:
        """The key in `kept` for this condition, which is added if it is new."""
        key = next((known for known in self.kept if is_same(known, condition)), condition)
        if key not in self.kept:
            if len(self.kept) == _MOST_SPEEDS:
                if condition.routine is None:
                    raise InputError(f"there are over {_MOST_SPEEDS} speeds: learn from fewer")
                # The rarest speed of the routine with the most gives way, so a test move stays.
                speeds = Counter(known.routine for known in self.kept)
                del self.kept[min(self.kept, key=lambda k: (-speeds[k.routine], len(self.kept[k])))]
            self.kept[key] = np.zeros(0, self._row)
        return key


def _quietest_running(condition: Condition, rows: NDArray[np.void]) -> float:
    """The level of the quietest stretch in which the joint ran."""
    levels = sorted(
        float(np.percentile(rows["rms"][rows["stretch"] == stretch], _RUNNING_PERCENTILE))
        for stretch in np.unique(rows["stretch"])
    )
    if condition.routine is None:  # no controller vouches that it moved
        for low, high in reversed(list(pairwise(levels))):
            if high > _REST_GAP * low:
                log.warning(
                    "signal that is %.0f dB quieter than the rest is taken for a standing joint: "
                    "if that was a slow speed, give its rpm",
                    20 * np.log10(high / low),
                )
                return high
    return levels[0]
