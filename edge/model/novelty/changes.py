"""Say which bands of a signature have changed, and how much vibration that adds."""

import math
from itertools import groupby

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.results import Band, Bands
from gearsift.edge.dsp.signature import DB, Signature
from gearsift.edge.model.novelty.expectation import total

_CHANGED = 3.0  # times a band's healthy spread
_MOST_NAMED = 3


def name_changes(
    layout: Signature, signature: Float64, healthy: Float64, spread: Float64
) -> tuple[Bands, float | None]:
    """Runs of neighbouring bands that moved the same way, the most telling first, and their RMS."""
    scores = (signature - healthy) / spread
    if not np.isfinite(scores).all():
        return (), None
    signs = (np.sign(scores) * (abs(scores) >= min(_CHANGED, abs(scores).max()))).tolist()
    edges, runs = layout.edges_hz, []
    count = len(edges) - 1
    for (axis, sign), members in groupby(range(len(signs)), lambda n: (n // count, signs[n])):
        if sign:
            numbers = list(members)
            run = slice(numbers[0], numbers[-1] + 1)
            runs.append((-scores[run].dot(scores[run]), axis, run))
    bands, added = [], 0.0
    for _, axis, run in sorted(runs, key=lambda found: found[0])[:_MOST_NAMED]:
        now, before = total(signature[run]), total(healthy[run])
        low_hz, high_hz = (round(edges[end - axis * count]) for end in (run.start, run.stop))
        bands.append(Band(layout.channels[axis], low_hz, high_hz, round(DB * (now - before), 1)))
        added += max(math.exp(now) - math.exp(before), 0)
    return tuple(bands), float(f"{math.sqrt(added * layout.power_scale):.3g}")
