"""What a recipe declares: a window, a front end, and a learner with its settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from torch import nn

from gearsift.edge.core.errors import InputError, about
from gearsift.edge.core.limits import MAX_WINDOW, MIN_WINDOW
from gearsift.edge.dsp.frontends import FrontEnd
from gearsift.train.data.augmentation import Augmentation


@dataclass(frozen=True)
class Schedule:
    """An epoch is a fresh draw of windows, so training takes as long on any amount of data."""

    epochs: int
    windows_per_epoch: int
    batch: int = 64
    learning_rate: float = 3e-3  # at its peak
    weight_decay: float = 0.05
    label_smoothing: float = 0.0


@dataclass(frozen=True)
class Network:
    build: Callable[[int, int], nn.Module]  # from the counts of input channels and classes
    schedule: Schedule


@dataclass(frozen=True)
class Forest:
    trees: int
    windows: int  # drawn to grow them on


@dataclass(frozen=True)
class Seconds:
    """A window that lasts as long at any rate."""

    value: float


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    window: int | Seconds
    front_end: FrontEnd
    learner: Network | Forest
    # For a costly front end: how many windows go through it, once. Otherwise each draw does.
    pool: int | None = None
    selects_features: bool = False
    augmentation: Augmentation | None = None  # of the samples, so it cannot go with a pool

    def adjusted(self, *, window: int | None = None, epochs: int | None = None) -> Self:
        """None keeps the recipe's own value. A forest has no epochs."""
        learner = self.learner
        if epochs and isinstance(learner, Network):
            learner = replace(learner, schedule=replace(learner.schedule, epochs=epochs))
        return replace(self, window=window or self.window, learner=learner)

    def window_at(self, rate: float) -> int:
        """The window in samples. Raises InputError if the recipe cannot work with it."""
        length = (
            round(self.window.value * rate) if isinstance(self.window, Seconds) else self.window
        )
        with about(self.name):
            if not MIN_WINDOW <= length <= MAX_WINDOW:
                raise InputError(
                    f"its window is {length} samples at {rate:g} Hz: "
                    f"choose one of {MIN_WINDOW} to {MAX_WINDOW} with --window"
                )
            self.front_end.extractor(length)
        return length
