"""Tell the running from the standing in what was gathered, where no controller has said."""

from itertools import pairwise

import numpy as np

from gearsift.edge.core.blocks import Condition
from gearsift.edge.dsp.quality import QUIET_SHARE
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.novelty.sample import Rows
from gearsift.edge.model.novelty.screening import ODD_SHARE

_RIG_SHARE = 0.85  # of running windows: with fewer steady, the motion keeps changing
_ABOVE_REST = 2.5  # times the level at rest; its loudest may be welding, and say nothing of it
_REST_PERCENTILE = 5
_RUNNING_PERCENTILE = 90  # of a period's levels, as the joint may stand for most of it
# Periods that lie so many times below all louder ones are of a standing joint. With the smaller
# gap the louder must also be common enough to be its work, and not a neighbour's grinder.
_PLAIN_GAP, _REST_GAP = 10, 2.5
_LIVE_WORK_SHARE, _RECORDED_WORK_SHARE = 0.1, 0.5  # one shift a day is a quarter of a week


def moving_rms(rows: Rows) -> float | None:
    """The level that tells moves from rest, for a joint whose motion keeps changing."""
    rest, loud = np.percentile(rows["rms"], [_REST_PERCENTILE, _RUNNING_PERCENTILE])
    moving = float(min(_ABOVE_REST * rest, loud / 2))
    return moving if rows["steady"][rows["rms"] >= moving].mean() < _RIG_SHARE else None


def quietest_running(
    rows: Rows, condition: Condition, layout: Signature, *, live: bool
) -> tuple[float, str | None]:
    """The level of the quietest period in which it ran, and a notice of any in which it stood."""
    levels = sorted(
        float(np.percentile(rows["rms"][rows["period"] == period], _RUNNING_PERCENTILE))
        for period in np.unique(rows["period"])
    )
    if condition.routine is not None:  # the controller vouches that it moved
        return levels[0], None
    # Recordings at unstated speeds may differ by anything, and all run.
    work_share = _LIVE_WORK_SHARE if live else _RECORDED_WORK_SHARE if condition.rpm else 1
    for louder, (low, high) in enumerate(reversed(list(pairwise(levels))), 1):
        loud = rows["rms"] > QUIET_SHARE * high
        if high <= (_REST_GAP if loud.mean() > work_share else _PLAIN_GAP) * low:
            continue
        quiet = ~loud & (rows["rms"] > QUIET_SHARE * low)
        means = (rows["signature"][each].mean(axis=0, keepdims=True) for each in (loud, quiet))
        if not (layout.same_tones(*means)[0] or (not live and louder <= ODD_SHARE * len(levels))):
            remedy = "" if condition.rpm else ": if that was a slow speed, give its rpm"
            return high, (
                f"signal that is {20 * np.log10(high / low):.0f} dB quieter than the rest is "
                f"taken for a standing joint{remedy}"
            )
    return levels[0], None
