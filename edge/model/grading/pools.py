"""Pool a joint's windows, a second of each condition at a time."""

import math
from collections.abc import Hashable, Sequence
from itertools import groupby

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.results import Result
from gearsift.edge.dsp.frames import POOL_FRAMES
from gearsift.edge.dsp.hum import without_hum
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.grading.votes import Vote
from gearsift.edge.model.grading.weighing import Pool, Weigher
from gearsift.edge.model.novelty.lines import WANDER

_BEYOND = 100.0  # in a signature: a level too high for the arithmetic
_MOST_POOLS = 256  # that are filling at once


class Pools:
    """Of one joint or recording. A window that is plain damage votes alone, and is in no pool.

    So a burst counts for as long as it lasts, and a faint fault gets a second to show.
    """

    def __init__(self, weigher: Weigher, longest_s: float) -> None:
        """`longest_s` shortens the pools, for alarms that are set to be quicker than usual."""
        self.weigher, self._frames = weigher, weigher.frames
        most = min(POOL_FRAMES * self._frames.windows, longest_s / weigher.window_s)
        self._size = max(math.ceil(most), 1)  # windows
        self._pools: dict[Hashable, Pool] = {}
        self._drifts: dict[str | None, float] = {}

    def add(
        self, windows: Windows, results: list[Result], signatures: Float64, judged: Sequence[bool]
    ) -> list[Vote]:
        """Only the `judged` windows count. Their results are given the latest `drift`."""
        conditions, humless = windows.conditions(), signatures
        doubted = [n for n, one in enumerate(results) if judged[n] and one.verdict != "healthy"]
        if doubted:
            signatures = np.nan_to_num(signatures, nan=_BEYOND, posinf=_BEYOND)
            cleaned = without_hum(windows.samples[doubted], self._frames.rate)
            humless = signatures.copy()
            humless[doubted] = np.fmin(
                self.weigher.expectation.layout(cleaned), signatures[doubted]
            )
        alone: dict[int, Vote] = {}
        for running, members in groupby(doubted, conditions.__getitem__):
            run = list(members)
            pool = Pool(running, [results[n] for n in run], [*signatures[run]], [*humless[run]])
            alone |= {
                n: vote for n, vote in zip(run, self.weigher.singly(pool), strict=True) if vote
            }

        keys = [
            _key(conditions[n], result) if judged[n] and n not in alone else None
            for n, result in enumerate(results)
        ]
        lines, votes = self._frames(windows, keys, doubted), []
        for index, (key, result) in enumerate(zip(keys, results, strict=True)):
            if key is not None:
                pool = self._pools.get(key) or self._pools.setdefault(key, Pool(conditions[index]))
                pool.results.append(result)
                pool.signatures.append(signatures[index].copy())  # or it would keep its whole batch
                pool.humless.append(humless[index].copy())
                if index in lines:
                    pool.lines.append(lines[index].copy())
                if len(pool.results) == self._size:
                    votes.append(self._close(key))
                elif len(self._pools) > _MOST_POOLS:
                    votes.append(self._close(next(iter(self._pools))))
            elif index in alone:
                votes.append(alone[index])
            if result.novelty is not None and result.drift is None:
                result.drift = self._drifts.get(result.condition)
        return votes

    def flush(self) -> list[Vote]:
        """The votes of the pools that are not yet full."""
        return [self._close(key) for key in list(self._pools)]

    def _close(self, key: Hashable) -> Vote:
        vote, drift = self.weigher.together(self._pools.pop(key))
        self._drifts[vote.symptom.condition] = drift
        return vote


def _key(running: Condition, result: Result) -> Hashable:
    """A pool's speeds must be so close that its lines coincide."""
    speed = running.rpm and (running.rpm > 0, round(math.log(abs(running.rpm)) / WANDER))
    return running.routine, speed, result.condition
