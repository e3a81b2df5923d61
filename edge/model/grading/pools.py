"""Pool a joint's windows, a second of each condition at a time, and weigh each pool."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.results import Grade, Result
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.frames import POOL_FRAMES, Frames
from gearsift.edge.dsp.hum import without_hum
from gearsift.edge.dsp.spectra import Power
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.grading.votes import PLAIN, Symptom, Vote
from gearsift.edge.model.novelty.changes import name_changes
from gearsift.edge.model.novelty.evidence import evidence_in
from gearsift.edge.model.novelty.expectation import Expectation
from gearsift.edge.model.novelty.levels import CLEAR_DB, LOUD_DB, SEVERE_DB, Rise, rise_of
from gearsift.edge.model.novelty.lines import WANDER, ceiling_at, was_there

_PLAIN_CONFIDENCE = 0.95  # a classifier's
_QUIETER_DB = -1.5
_CLIPPED_DB = 3.0  # clipping lifts the quiet bands by itself, so the whole must be so much louder
_BEYOND = 100.0  # in a signature: a level too high for the arithmetic
_MOST_POOLS = 256  # that are filling at once


@dataclass
class _Pool:
    running: Condition
    results: list[Result] = field(default_factory=list)
    signatures: list[Float64] = field(default_factory=list)
    humless: list[Float64] = field(default_factory=list)  # the same, without mains hum
    lines: list[Power] = field(default_factory=list)  # of its frames


class Pools:
    """Of one joint or recording. A window that is plain damage votes alone, and is in no pool.

    So a burst counts for as long as it lasts, and a faint fault gets a second to show.
    `borrowed`: the baseline is another joint's, and counts only where a classifier is at a loss.
    `caution_db`: it is not finished, so evidence must be stronger by as much.
    `longest_s`: of a pool, for alarms that are set to be quicker than usual.
    """

    def __init__(
        self,
        signal: SignalSpec,
        expectation: Expectation,
        *,
        borrowed: bool = False,
        caution_db: float = 0.0,
        longest_s: float = math.inf,
    ) -> None:
        self._window_s, self._expectation, self._borrowed = signal.window_s, expectation, borrowed
        self._caution_db, self._rate = caution_db, signal.rate
        self._layout, self._frames = expectation.layout, Frames(signal)
        most = min(POOL_FRAMES * self._frames.windows, longest_s / signal.window_s)
        self._size = max(math.ceil(most), 1)  # windows
        self._pools: dict[Hashable, _Pool] = {}
        self._drifts: dict[str | None, float] = {}

    def add(
        self, windows: Windows, results: list[Result], signatures: Float64, judged: Sequence[bool]
    ) -> list[Vote]:
        """Only the `judged` windows count. Their results are given the latest `drift`."""
        conditions = windows.conditions()
        doubted = [n for n, one in enumerate(results) if judged[n] and one.verdict != "healthy"]
        alone: dict[int, Vote] = {}
        humless = signatures
        if doubted:
            signatures = np.nan_to_num(signatures, nan=_BEYOND, posinf=_BEYOND)
            humless, cleaned = signatures.copy(), without_hum(windows.samples[doubted], self._rate)
            humless[doubted] = np.fmin(self._layout(cleaned), signatures[doubted])
        for running, members in groupby(doubted, conditions.__getitem__):
            alone |= self._alone(running, list(members), results, signatures, humless)
        keys = [
            _key(conditions[n], result) if judged[n] and n not in alone else None
            for n, result in enumerate(results)
        ]
        lines, votes = self._frames(windows, keys, doubted), []
        for index, (key, result) in enumerate(zip(keys, results, strict=True)):
            if key is not None:
                pool = self._pools.get(key) or self._pools.setdefault(key, _Pool(conditions[index]))
                pool.results.append(result)
                pool.signatures.append(signatures[index].copy())
                pool.humless.append(humless[index].copy())
                if index in lines:
                    pool.lines.append(lines[index].copy())  # or it would keep its whole batch
                if len(pool.results) == self._size:
                    votes.append(self._pooled(self._pools.pop(key)))
                elif len(self._pools) > _MOST_POOLS:
                    votes.append(self._pooled(self._pools.pop(next(iter(self._pools)))))
            elif index in alone:
                votes.append(alone[index])
            if result.novelty is not None and result.drift is None:
                result.drift = self._drifts.get(result.condition)
        return votes

    def flush(self) -> list[Vote]:
        """The votes of the pools that are not yet full."""
        pools, self._pools = self._pools, {}
        return [self._pooled(pool) for pool in pools.values()]

    def had_impacts(self, running: Condition, hz: float) -> bool:
        """Whether the sound joint had impacts at that rate too, as many sound gears have."""
        ceiling = ceiling_at(self._frames, self._expectation.at(running))
        return ceiling is not None and was_there(self._frames, ceiling, hz)

    def _alone(
        self,
        running: Condition,
        members: list[int],
        results: list[Result],
        signatures: Float64,
        humless: Float64,
    ) -> dict[int, Vote]:
        usable = signatures[members]
        rise = rise_of(
            self._layout, self._expectation.at(running), usable[:, None], humless[members, None]
        )
        votes = {}
        for place, index in enumerate(members):
            result, excess_db = results[index], float(rise.excess_db[place]) - self._caution_db
            # Damage adds vibration, whereas a window caught starting or stopping lacks some.
            louder_db = rise.louder_db[place] - (_CLIPPED_DB if result.over_range else _QUIETER_DB)
            risen = excess_db > rise.doubt_db[place] and louder_db > 0
            risen = risen and self._compares(running, rise, place)
            if (fault := result.verdict == "fault") or risen:
                bands, added_rms = result.bands, result.added_rms
                if risen and not bands:
                    sound, spread = rise.sound[place], rise.spread[place]
                    bands, added_rms = name_changes(self._layout, usable[place], sound, spread)
                label, over_db = result.label if fault else None, round(max(excess_db, 0), 1)
                symptom = Symptom(
                    label, bands, added_rms or 0.0, result.condition, excess_db=over_db
                )
                plain = bool(risen) or (result.type_confidence or 0) >= _PLAIN_CONFIDENCE
                grade: Grade = (
                    "alarm" if fault or self._is_severe(excess_db, rise, place) else "warning"
                )
                rise_db = (
                    None if self._borrowed else float(rise.bare_db[place] - rise.doubt_db[place])
                )
                votes[index] = Vote(grade, self._window_s, symptom, PLAIN if plain else 1, rise_db)
                if result.novelty is not None:
                    result.drift = round(float(rise.share[place]), 4)
        return votes

    def _pooled(self, pool: _Pool) -> Vote:
        expected, results = self._expectation.at(pool.running), pool.results
        signatures, latest, layout = np.array(pool.signatures), results[-1], self._layout
        lines = np.array(pool.lines, float)
        found = evidence_in(
            (layout, self._frames), expected, signatures, lines, len(lines), np.array(pool.humless)
        )
        rise, excess_db = found.rise, found.excess_db - self._caution_db
        clipped = any(result.over_range for result in results)
        if clipped and rise.louder_db[0] < _CLIPPED_DB:
            excess_db = (found.line.excess_db if found.line else 0) - self._caution_db
        self._drifts[latest.condition] = round(max(float(rise.share[0]), 0), 4)
        rise_db = None if self._borrowed else float(rise.bare_db[0])

        different = 2 * sum(result.verdict != "healthy" for result in results) > len(results)
        # A rise that only the allowances excuse is not the running that was learned.
        different = different or (not self._borrowed and rise.bare_db[0] > rise.doubt_db[0])
        damaged = excess_db > 0 and self._compares(pool.running, rise, 0)
        seconds = len(results) * self._window_s
        if not (different or (damaged and not self._borrowed)):
            sound = Symptom(condition=latest.condition, excess_db=round(min(excess_db, 0), 1))
            return Vote("good", seconds, sound, rise_db=rise_db)
        severe = self._is_severe(excess_db, rise, 0)
        spread = rise.spread[0] / math.sqrt(len(results))
        bands, added_rms = name_changes(layout, signatures.mean(axis=0), rise.sound[0], spread)
        symptom = Symptom(
            bands=bands,
            added_rms=added_rms or 0.0,
            condition=latest.condition,
            unlearned_speed=latest.unlearned_speed,
            clipped=clipped,
            excess_db=round(excess_db, 1),
            impacts_hz=found.line.hz if found.line and found.line.excess_db > 0 else None,
        )
        grade: Grade = "changed" if not damaged else "alarm" if severe else "warning"
        return Vote(grade, seconds, symptom, float(damaged and excess_db > CLEAR_DB), rise_db)

    def _is_severe(self, excess_db: float, rise: Rise, place: int) -> bool:
        """Once damage is clear, none of the rise is put down to a change of work."""
        clear = excess_db > CLEAR_DB and rise.bare_db[place] - self._caution_db >= SEVERE_DB
        loud = rise.louder_db[place] - rise.shift_db[place] - self._caution_db >= LOUD_DB
        return bool(clear or loud)

    def _compares(self, running: Condition, rise: Rise, place: int) -> bool:
        """A baseline that is not finished may lack this job, or hold nothing but a standstill."""
        if not self._caution_db:
            return True
        if running.routine is None:
            return bool(rise.same_tones[place])
        expected = self._expectation.at(running)
        return bool(expected.rpm) and not expected.another_move


def _key(running: Condition, result: Result) -> Hashable:
    """A pool's speeds must be so close that its lines coincide."""
    speed = running.rpm and (running.rpm > 0, round(math.log(abs(running.rpm)) / WANDER))
    return running.routine, speed, result.condition
