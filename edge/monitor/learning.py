"""A joint's first days: gather its healthy windows, to be frozen as a bundle."""

import copy
import math
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.blocks import Condition, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.limits import MIN_BASELINE_WINDOW
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.quality import Quality
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.archive import AnyBundle
from gearsift.edge.model.bundling import WINDOW, bundle_of, with_references
from gearsift.edge.model.novelty.learner import Learner
from gearsift.edge.monitor.state import SaveSchedule
from gearsift.edge.recordings.catalog.signal import signal_like

_PERIODS = 21  # into which the time is cut: a shift each, in a week
_SAVES = 84  # in all, if it runs on, which spares the flash card: every two hours in a week
_WINDOW_S = 0.2  # about: several fit into a short move
_RATE_DRIFT = 0.05  # relative: a sensor's measured rate differs from one start to the next


class Progress(msgspec.Struct, kw_only=True):
    """Heads the saved arrays: the reference windows, and then what was kept of each condition."""

    version: int = 1
    round: int
    signal: SignalSpec
    done_s: float
    conditions: list[Condition] = msgspec.field(name="regimes")


def signal_to_learn(info: SignalInfo) -> SignalSpec:
    window = 2 ** round(math.log2(_WINDOW_S * info.rate))
    return signal_like(info, min(max(window, MIN_BASELINE_WINDOW), WINDOW))


class Learning:
    def __init__(self, round_number: int, signal: SignalSpec, needed_s: float) -> None:
        self.round, self.signal = round_number, signal
        self._needed_s, self._done_s = needed_s, 0.0
        self._schedule = SaveSchedule(needed_s / _SAVES)
        self.learner = Learner(signal, live=True)
        self._references = np.zeros((0, len(signal.channels), signal.window), np.float32)

    @property
    def share(self) -> float:
        return min(math.floor(1000 * self._done_s / self._needed_s) / 1000, 0.999)

    @property
    def overdue(self) -> bool:
        """Its days are over, so it should be frozen."""
        return self._done_s >= self._needed_s

    def add(self, windows: Windows) -> list[Quality]:
        self._references = with_references(self._references, windows)
        return self.learner.add(windows, int(_PERIODS * self._done_s / self._needed_s))

    def advance(self, seconds: float) -> bool:
        """Count time in which the sensor worked. Returns whether it should be saved now."""
        was_overdue = self.overdue
        self._done_s += seconds
        return self._schedule.is_due_after(seconds) or self.overdue != was_overdue

    def snapshot(self) -> tuple[Progress, list[NDArray[Any]]]:
        kept = self.learner.kept
        progress = Progress(
            round=self.round, signal=self.signal, done_s=self._done_s, conditions=list(kept)
        )
        return progress, [self._references, *kept.values()]

    def resume(self, progress: Progress, arrays: list[NDArray[Any]]) -> None:
        was, now = progress.signal, self.signal
        same_rate = math.isclose(was.rate, now.rate, rel_tol=_RATE_DRIFT)
        if not (same_rate and (was.channels, was.unit) == (now.channels, now.unit)):
            raise InputError("its signal has changed")
        learner = Learner(was, live=True)
        learner.resume(dict(zip(progress.conditions, arrays[1:], strict=True)))
        self.signal, self._done_s, self._references = was, progress.done_s, arrays[0]
        self.learner = learner

    def freezer(self) -> Callable[[AnyBundle | None], AnyBundle]:
        """The slow step, for another thread: from any classifier to join, to the new bundle."""
        learner, references, signal = copy.copy(self.learner), self._references, self.signal
        learner.kept = dict(learner.kept)  # the analysis goes on adding to its own
        return lambda model: bundle_of(learner.fit(whole_periods=True), signal, references, model)
