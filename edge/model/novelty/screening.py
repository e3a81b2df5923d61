"""Before learning, compare the parts of what was gathered, and find those that show damage."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.core.blocks import Condition
from gearsift.edge.dsp.frames import POOL_FRAMES, Frames
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.baseline import Learned
from gearsift.edge.model.novelty.evidence import evidence_in
from gearsift.edge.model.novelty.expectation import Expectation
from gearsift.edge.model.novelty.levels import CLEAR_DB, SEVERE_DB
from gearsift.edge.model.novelty.sample import FEWEST_WINDOWS, Sample, parts_of

ODD_SHARE = 0.34  # of the recordings, that may be faulty or much louder

_FEWEST_PARTS, _MOST_PARTS = 4, 20  # the second, when a few long periods are cut up
_SOUND_SHARE = 4  # one part in so many, at the start, stands for the sound joint
_FOLDS = 16  # of recordings, which are left out in turn
_DOUBT_DB = 1.5  # of excess: its owner called it healthy, so a bare warning is not enough
_LASTING = 0.8  # of the parts from its onset on: damage does not go away


class Screened(NamedTuple):
    samples: dict[Condition, Sample]  # the sound parts
    periods: list[int]  # of which all or some is left out
    share: float  # of the windows, that is left out
    lasting: bool  # it began part of the way through, and stayed


class Screen:
    """A `live` joint may have a rare job, so only damage that lasts to the end is left out."""

    def __init__(
        self, samples: Mapping[Condition, Sample], layout: Signature, frames: Frames, *, live: bool
    ) -> None:
        self._samples, self._layout, self._frames, self._live = dict(samples), layout, frames, live
        rows = np.concatenate([each.windows[["number", "period"]] for each in samples.values()])
        self._rows = np.sort(rows, order=["period", "number"])
        self._fits: dict[tuple[Condition, bytes], Learned] = {}

    def __call__(self, vouched: int = -1) -> Screened | None:
        """None if all of it is sound, as a person has said of the periods up to `vouched`."""
        numbers, periods = self._rows["number"], self._rows["period"]
        if len(numbers) < 2 * FEWEST_WINDOWS:
            return None
        whole = np.unique(numbers[np.unique(periods, return_index=True)[1]])
        # A few recordings may be of one speed each. One, or very many, tell a story in time.
        in_time = not (self._live or 1 < len(whole) < _MOST_PARTS)
        sound = np.ones(len(numbers), bool)
        if not (self._live or in_time):  # first, as the earliest may be the faulty one
            sound = self._without(self._odd_ones, whole)
        trusted = int(numbers[periods <= vouched].max(initial=-1))
        lasting = self._without(partial(self._lasting, trusted, in_time), self._parts(whole))
        if in_time and len(whole) > 1 and lasting.all():
            sound = self._without(self._odd_ones, whole)
        if (sound := sound & lasting).all():
            return None
        left_out = np.unique(periods[~sound]).tolist()
        return Screened(self._samples, left_out, float(np.mean(~sound)), bool(not lasting.all()))

    def _parts(self, whole: Int64) -> Int64:
        """Where each begins. A few long periods are cut up, and brief ones are joined."""
        numbers = np.sort(self._rows["number"])
        if len(whole) < _FEWEST_PARTS:
            pool = max(POOL_FRAMES * self._frames.windows, FEWEST_WINDOWS)
            cuts = np.array_split(numbers, min(max(len(numbers) // pool, 1), _MOST_PARTS))
            return np.union1d(whole, [each[0] for each in cuts])
        return whole[:: max(FEWEST_WINDOWS // 2 * len(whole) // len(numbers), 1)]

    def _without(
        self, unsound: Callable[[Int64], NDArray[np.bool_]], edges: Int64
    ) -> NDArray[np.bool_]:
        """Drop the parts that it finds among those that begin at `edges`. Returns the rows kept."""
        edges = np.append(0, edges[1:])
        kept = ~unsound(edges)
        self._samples = {key: each.within(edges, kept) for key, each in self._samples.items()}
        return kept[parts_of(self._rows, edges)]

    def _lasting(self, trusted: int, in_time: bool, edges: Int64) -> NDArray[np.bool_]:
        """Recordings may simply be in order of load, so there it must be well past the limit."""
        parts = np.arange(len(edges))
        if len(parts) < _FEWEST_PARTS:
            return parts < 0
        later = (parts >= len(edges) // _SOUND_SHARE) & (edges > trusted)
        excess_db = self._excess_db(edges, later, -math.inf if in_time else math.inf, alike=True)
        judged = parts[np.isfinite(excess_db)]
        damaged = excess_db[judged] > 0
        since = damaged[::-1].cumsum()[::-1] >= _LASTING * np.arange(len(judged), 0, -1)
        onsets = judged[damaged & since]
        least_db = _DOUBT_DB if self._live else CLEAR_DB if in_time else SEVERE_DB
        if not len(onsets) or excess_db[onsets].max() < least_db:
            return parts < 0
        # The part in which it began may hold too little of it to show.
        return later & (parts >= int(onsets[0]) - (self._live or in_time))

    def _odd_ones(self, edges: Int64) -> NDArray[np.bool_]:
        """Each is compared with all the others. The loudest go together, as two may be alike."""
        parts, levels = np.arange(len(edges)), np.zeros(len(edges))
        for rows, _ in self._samples.values():
            np.maximum.at(levels, parts_of(rows, edges), rows["rms"])
        most = max(int(ODD_SHARE * len(edges)), 1)
        folds = [parts % _FOLDS == fold for fold in parts[:_FOLDS]]
        folds.append(levels >= np.sort(levels)[-most])
        excess_db = np.max([self._excess_db(edges, fold, SEVERE_DB) for fold in folds], axis=0)
        odd: NDArray[np.bool_] = excess_db > (
            SEVERE_DB if len(edges) < _FEWEST_PARTS else _DOUBT_DB
        )
        return odd if odd.sum() <= most else excess_db == excess_db.max()

    def _excess_db(
        self, edges: Int64, tested: NDArray[np.bool_], other_work_db: float, *, alike: bool = False
    ) -> Float64:
        """Of each `tested` part over a baseline of the others; minus infinity if it has no like.

        With no stated speed, one with other tones may only be faster: it needs `other_work_db`.
        With `alike`, only the conditions that the others have too are compared.
        """
        found = np.full(len(edges), -math.inf)
        others = {key: each.within(edges, ~tested) for key, each in self._samples.items()}
        learned = {key: self._fit(key, each) for key, each in others.items() if _suffices(each)}
        if not learned:
            return found
        expectation = Expectation(list(learned.values()), self._layout)
        layouts = self._layout, self._frames
        for key, (windows, pools) in self._samples.items():
            expected = expectation.at(key)
            if expected.beyond or (alike and key not in learned):
                continue
            parts, pool_parts = (parts_of(r, edges) for r in (windows, pools))
            for part in np.unique(parts[tested[parts]]):
                signatures, own = windows["signature"][parts == part], pools[pool_parts == part]
                lines = own["lines"].astype(float)
                frames = min(int(own["frames"].sum()), POOL_FRAMES)
                one = evidence_in(layouts, expected, signatures.astype(float), lines, frames)
                if key.rpm or one.rise.same_tones[0] or one.rise_db > other_work_db:
                    found[part] = max(found[part], one.excess_db)
                elif one.line:
                    found[part] = max(found[part], one.line.excess_db)
        return found

    def _fit(self, key: Condition, sample: Sample) -> Learned:
        known = key, sample.windows["number"].tobytes()
        if known not in self._fits:
            self._fits[known] = sample.fit(key, self._layout, whole_periods=self._live)
        return self._fits[known]


def _suffices(sample: Sample) -> bool:
    return len(sample.windows) >= FEWEST_WINDOWS
