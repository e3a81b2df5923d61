"""The two kinds of evidence of damage in a pool of windows: risen bands, and new impacts."""

from typing import NamedTuple

from gearsift.edge.core.arrays import Float64
from gearsift.edge.dsp.frames import Frames
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.novelty.expectation import Expected
from gearsift.edge.model.novelty.levels import Rise, rise_of
from gearsift.edge.model.novelty.lines import NewLine, ceiling_at, new_line

_SEEN_DB = 2.0  # a pool that lies further from all that was seen may be at a speed between


class Evidence(NamedTuple):
    rise: Rise  # of one pool
    line: NewLine | None  # None if the pool or the baseline has no frames

    @property
    def rise_db(self) -> float:
        """Past the allowance, and past chance."""
        return float(self.rise.excess_db[0] - self.rise.doubt_db[0])

    @property
    def excess_db(self) -> float:
        return max(self.rise_db, self.line.excess_db) if self.line else self.rise_db


def evidence_in(
    layouts: tuple[Signature, Frames],
    expected: Expected,
    signatures: Float64,
    lines: Float64,
    frames: int,
    humless: Float64 | None = None,
) -> Evidence:
    """`signatures` are the pool's windows', and `lines` together hold so many of its frames."""
    rise = rise_of(
        layouts[0], expected, signatures[None], None if humless is None else humless[None]
    )
    steady = bool(expected.rpm or (rise.same_tones[0] and rise.reach_db[0] < _SEEN_DB))
    if not frames or (ceiling := ceiling_at(layouts[1], expected, steady=steady)) is None:
        return Evidence(rise, None)
    return Evidence(rise, new_line(layouts[1], ceiling, lines, frames, float(rise.shift_db[0])))
