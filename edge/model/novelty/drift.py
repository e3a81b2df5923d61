"""A rise too small to tell in one window, found by pooling the windows of one condition."""

import numpy as np

from gearsift.edge.core.arrays import Float64

_WEIGHT = 1 / 8  # of the newest window
_LARGEST = 4.0  # spreads: one knock must not outweigh many windows
_NEIGHBOURS = np.full(5, 1 / 5)  # impacts ring a resonance, which spans several bands


class Drift:
    """Running means, one for each condition, that carry over from one pass to the next."""

    def __init__(self) -> None:
        self.means: dict[str, Float64] = {}

    def add(
        self, condition: str, gaps: Float64, change: Float64, *, keep: bool = True
    ) -> tuple[float, Float64]:
        """Take a window's offsets from its centre, in spreads and as levels.

        Returns the largest pooled rise, in spreads, and the pooled change of level. This window
        must show half of that rise itself, so that a burst does not outlast its end.
        """
        rises = np.convolve(gaps.clip(-_LARGEST, _LARGEST), _NEIGHBOURS)[2:-2]
        means = (1 - _WEIGHT) * self.means.get(condition, 0) + _WEIGHT * np.array([rises, change])
        if keep:
            self.means[condition] = means
        return float(np.minimum(means[0], 2 * rises).max()), means[1]
