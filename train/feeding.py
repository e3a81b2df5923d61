"""Fresh features for each epoch of training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.frontends import Transform
from gearsift.train.data.examples import Examples, WindowSet
from gearsift.train.recipes import Recipe

_AUGMENTED_AT_ONCE = 32  # windows: few enough to stay in cache, and to share a change of speed


class EpochFeatures:
    """A recipe with a pool is given the pool's windows, which are already extracted."""

    def __init__(
        self, recipe: Recipe, source: WindowSet, signal: SignalSpec, rng: np.random.Generator
    ) -> None:
        self._source, self._signal, self._rng = source, signal, rng
        self._extract = np.asarray if recipe.pool else recipe.front_end.extractor(signal.window)
        self._augment = recipe.augmentation

    def sample(self, wanted: int) -> Examples:
        """The extractor's output, for the front end to learn from."""
        return self.draw(lambda extracted, speeds=None: extracted, self._source.affordable(wanted))

    def draw(self, finish: Transform, count: int) -> Examples:
        """About `count` windows, equally many of each class: augmented, extracted and finished."""

        def transform(windows: NDArray[Any], speeds: Float64 | None = None) -> Float32:
            return finish(self._extract(windows), speeds)

        if self._augment is None:
            return self._source.draw(count, self._rng).through(transform, self._signal)
        parts = [
            self._augment(drawn, self._rng).through(transform, self._signal)
            for drawn in self._source.draw_in_parts(count, _AUGMENTED_AT_ONCE, self._rng)
        ]
        return Examples(
            np.concatenate([part.windows for part in parts]),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.rpm for part in parts]),
        )
