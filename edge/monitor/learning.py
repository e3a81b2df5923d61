"""Gather a joint's sound running: its first days, or a new way of working."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.blocks import Condition, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.limits import MIN_BASELINE_WINDOW
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.quality import Quality
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.archive import AnyBundle
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.bundling import WINDOW, bundle_of, with_references
from gearsift.edge.model.novelty.learner import ADVISED_S, Learner
from gearsift.edge.model.novelty.screening import Screened
from gearsift.edge.monitor.coarse import CoarseWatch
from gearsift.edge.monitor.state import SaveSchedule
from gearsift.edge.recordings.catalog.signal import signal_like

_PERIODS = 21  # into which the time is cut: a shift each, in a week
_SAVES = 84  # in all, if it runs on, which spares the flash card: every two hours in a week
_FIRST_HOUR = 1 / 168  # of the time, if that is a week
_NEW_WAY_PERIOD_S = 3600
_WINDOW_S = 0.2  # about: several fit into a short move
_RATE_DRIFT = 0.05  # relative: a sensor's measured rate differs from one start to the next

Freezer: TypeAlias = Callable[[AnyBundle | None], tuple[AnyBundle, Screened | None]]


class Progress(msgspec.Struct, kw_only=True):
    """Heads the saved arrays: the reference windows, each condition's windows, and its pools."""

    version: int = 2  # the first had no pools
    round: int
    signal: SignalSpec
    done_s: float
    conditions: list[Condition] = msgspec.field(name="regimes")


def signal_to_learn(info: SignalInfo) -> SignalSpec:
    window = 2 ** round(math.log2(_WINDOW_S * info.rate))
    return signal_like(info, min(max(window, MIN_BASELINE_WINDOW), WINDOW))


class Gathering:
    def __init__(
        self, round_number: int, signal: SignalSpec, needed_s: float, save_s: float
    ) -> None:
        self.round, self.signal = round_number, signal
        self.learner = Learner(signal, live=True)
        self._needed_s, self._done_s = needed_s, 0.0
        self._schedule = SaveSchedule(save_s)
        self._references = np.zeros((0, len(signal.channels), signal.window), np.float32)

    @property
    def overdue(self) -> bool:
        """It has had its time, so it can be frozen."""
        return self._done_s >= self._needed_s

    def snapshot(self) -> tuple[Progress, list[NDArray[Any]]]:
        kept = self.learner.kept
        progress = Progress(
            round=self.round, signal=self.signal, done_s=self._done_s, conditions=list(kept)
        )
        windows, pools = ([sample[part] for sample in kept.values()] for part in (0, 1))
        return progress, [self._references, *windows, *pools]

    def resume(self, progress: Progress, arrays: list[NDArray[Any]]) -> None:
        was, now, count = progress.signal, self.signal, len(progress.conditions)
        same_rate = math.isclose(was.rate, now.rate, rel_tol=_RATE_DRIFT)
        if not (same_rate and (was.channels, was.unit) == (now.channels, now.unit)):
            raise InputError("its signal has changed")
        learner, samples = (
            Learner(was, live=True),
            zip_longest(arrays[1 : 1 + count], arrays[1 + count :]),
        )
        learner.resume(dict(zip(progress.conditions, samples, strict=True)))
        self.signal, self._done_s, self._references = was, progress.done_s, arrays[0]
        self.learner = learner


class Learning(Gathering):
    """A joint's first days. From the first hour on, what it has so far makes a coarse baseline."""

    def __init__(self, round_number: int, signal: SignalSpec, needed_s: float) -> None:
        super().__init__(round_number, signal, needed_s, needed_s / _SAVES)
        self._coarse_due_s, self._vouched_s = needed_s * _FIRST_HOUR, 0.0
        self._sound: Learner | None = None  # as it was for the latest coarse baseline

    @property
    def share(self) -> float:
        return min(math.floor(1000 * self._done_s / self._needed_s) / 1000, 0.999)

    @property
    def _vouched(self) -> int:
        """The last period that a person has vouched for."""
        return math.ceil(_PERIODS * self._vouched_s / self._needed_s) - 1

    def add(self, windows: Windows, wanted: Sequence[bool] | None = None) -> list[Quality]:
        self._references = with_references(self._references, windows)
        return self.learner.add(windows, int(_PERIODS * self._done_s / self._needed_s), wanted)

    def advance(self, seconds: float) -> bool:
        """Count time in which the sensor worked. Returns whether it should be saved now."""
        was_overdue = self.overdue
        self._done_s += seconds
        return self._schedule.is_due_after(seconds) or self.overdue != was_overdue

    def roll_back(self) -> None:
        """Damage has shown, and may have begun at any time since the latest coarse baseline."""
        if self._sound:
            self.learner = self._sound.snapshot()

    def vouch(self, until_s: float | None = None) -> float:
        """Its present work is sound, and gets an hour to be learned. Returns when that is over."""
        hour_s = max(self._needed_s * _FIRST_HOUR, ADVISED_S)
        self._vouched_s = self._done_s + hour_s if until_s is None else until_s
        self._coarse_due_s = max(self._needed_s * _FIRST_HOUR, self._vouched_s)
        return self._vouched_s

    def coarse_fitter(self) -> Callable[[], CoarseWatch] | None:
        """The slow step, for another thread, each time that the time has doubled."""
        if self._done_s < self._coarse_due_s or not self.learner.kept:
            return None
        self._coarse_due_s, self._sound = 2 * self._done_s, self.learner.snapshot()
        learner, signal, share = self._sound.snapshot(), self.signal, self.share
        vouched = self._vouched
        return lambda: CoarseWatch(signal, learner.fit(vouched=vouched).baseline, share)

    def freezer(self) -> Freezer:
        """The slow step, for another thread: from any classifier to join, to the new bundle."""
        learner, references, signal = self.learner.snapshot(), self._references, self.signal
        vouched = self._vouched

        def freeze(model: AnyBundle | None) -> tuple[AnyBundle, Screened | None]:
            baseline, unsound, _ = learner.fit(whole_periods=True, vouched=vouched)
            return bundle_of(baseline, signal, references, model), unsound

        return freeze


class NewWay(Gathering):
    """What a joint does while its `changed` notice stands, in case a person accepts that."""

    def __init__(self, change: int, signal: SignalSpec, learning_s: float) -> None:
        super().__init__(change, signal, min(ADVISED_S, learning_s / 4), learning_s / _SAVES)
        self.save_due = False

    def add(self, windows: Windows, wanted: Sequence[bool]) -> None:
        self.learner.add(windows, int(self._done_s / _NEW_WAY_PERIOD_S), wanted)
        seconds = sum(wanted) * self.signal.window_s
        self._done_s += seconds
        self.save_due = self._schedule.is_due_after(seconds) or self.save_due

    def ask_for_more(self) -> None:
        self._needed_s = self._done_s + ADVISED_S

    def freezer(self, before: BaselineSpec) -> Freezer:
        """The slow step, for another thread: from the bundle in use, to one that knows this too."""
        learner, references, signal = self.learner.snapshot(), self._references, self.signal

        def freeze(model: AnyBundle | None) -> tuple[AnyBundle, Screened | None]:
            new, unsound, _ = learner.fit(all_running=True)
            both = replace(
                before,
                conditions=before.conditions + new.conditions,
                idle_rms=before.idle_rms
                if before.steady_only
                else min(before.idle_rms, new.idle_rms),
            )
            return bundle_of(both, signal, references, model), unsound

        return freeze
