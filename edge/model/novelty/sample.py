"""What is kept of a joint's running in one condition: a bounded sample, as plain arrays."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.core.blocks import Condition
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.baseline import Learned
from gearsift.edge.model.novelty.distance import Mahalanobis
from gearsift.edge.model.novelty.fitting import BASELINE_MARGIN, fit
from gearsift.edge.model.novelty.lines import STORED, ceiling_of

FEWEST_WINDOWS = 8  # from which a condition can be learned

Rows: TypeAlias = NDArray[np.void]

_DRAWN = [
    ("period", "i8"),
    ("seen", "i8"),  # rows of that period in this condition, kept or not
    ("lot", "f8"),  # from 0 to 1; times `seen`, the highest goes first
    ("number", "i8"),  # of the window, or of a pool's first one, among all that came
]


class Sample(NamedTuple):
    """Rows stand in order of time."""

    windows: Rows
    pools: Rows  # of frames

    @classmethod
    def empty(cls, bands: int, lines: tuple[int, int]) -> Self:
        window = [
            *_DRAWN,
            ("rpm", "f4"),
            ("rms", "f8"),
            ("steady", "?"),
            ("signature", "f4", bands),
        ]
        pool = [*_DRAWN, ("frames", "i8"), ("lines", STORED, lines)]
        return cls(np.zeros(0, window), np.zeros(0, pool))

    @property
    def signatures(self) -> Float64:
        return self.windows["signature"].astype(np.float64)

    def within(self, edges: Int64, chosen: NDArray[np.bool_]) -> "Sample":
        """The `chosen` ones of the parts that begin at the numbers `edges`."""
        return Sample(*(rows[chosen[parts_of(rows, edges)]] for rows in self))

    def fit(self, condition: Condition, layout: Signature, *, whole_periods: bool) -> Learned:
        units = self.windows["period"] if whole_periods else None
        signatures, speeds = self.signatures, self.windows["rpm"].astype(float)
        learned = fit(signatures, BASELINE_MARGIN, units, layout)
        if condition.rpm:
            centres = Mahalanobis.of(learned).centres
            nearest = (np.square(centres).sum(axis=1) - 2 * signatures @ centres.T).argmin(axis=1)
            members = (speeds[nearest == number] for number in range(len(centres)))
            each = (round(float(rpm.mean()), 2) if len(rpm) else condition.rpm for rpm in members)
            learned = replace(learned, centre_rpm=tuple(each))
        pools = self.pools
        lines = ceiling_of(pools["lines"].astype(float), pools["frames"]) if len(pools) else None
        return replace(learned, rpm=condition.rpm, routine=condition.routine, lines=lines)


def parts_of(rows: Rows, edges: Int64) -> Int64:
    """Each row's part, of those that begin at the numbers `edges`."""
    return edges.searchsorted(rows["number"], "right") - 1


def drawn(kept: Rows, new: Rows, most: int, rng: np.random.Generator) -> Rows:
    """`new` are of one period. Long periods give way first, so that a brief load is not lost."""
    new["lot"] = rng.random(len(new))
    rows = np.concatenate([kept, new])
    own = rows["period"] == new["period"][0]
    rows["seen"][own] = rows["seen"][own].max() + len(new)
    if len(rows) > most:
        rows = rows[np.sort(np.argpartition(rows["lot"] * rows["seen"], most)[:most])]
    return rows
