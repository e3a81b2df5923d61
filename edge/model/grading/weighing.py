"""Weigh the evidence in a pool of windows, or in a single one, and give its vote."""

import math
from dataclasses import dataclass, field

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.results import Grade, Result
from gearsift.edge.dsp.frames import Frames
from gearsift.edge.dsp.spectra import Power
from gearsift.edge.model.grading.votes import PLAIN, Symptom, Vote
from gearsift.edge.model.novelty.changes import name_changes
from gearsift.edge.model.novelty.evidence import evidence_in
from gearsift.edge.model.novelty.expectation import Expectation
from gearsift.edge.model.novelty.levels import CLEAR_DB, LOUD_DB, SEVERE_DB, Rise, rise_of
from gearsift.edge.model.novelty.lines import ceiling_at, was_there

_PLAIN_CONFIDENCE = 0.95  # a classifier's
_QUIETER_DB = -1.5  # damage adds vibration, whereas a window caught starting or stopping lacks some
_CLIPPED_DB = 3.0  # clipping lifts the quiet bands by itself, so the whole must be so much louder


@dataclass
class Pool:
    """Windows of one condition."""

    running: Condition
    results: list[Result] = field(default_factory=list)
    signatures: list[Float64] = field(default_factory=list)
    humless: list[Float64] = field(default_factory=list)  # the same, without mains hum
    lines: list[Power] = field(default_factory=list)  # of its frames


@dataclass(frozen=True)
class Weigher:
    expectation: Expectation
    frames: Frames
    window_s: float
    borrowed: bool  # the baseline is another joint's, so it counts only where a classifier cannot
    caution_db: float  # it is not finished, so evidence must be stronger by as much

    def singly(self, pool: Pool) -> list[Vote | None]:
        """For each window, its vote if it is damage by itself. Those get their own `drift`."""
        signatures, humless = (np.array(each)[:, None] for each in (pool.signatures, pool.humless))
        layout, expected = self.expectation.layout, self.expectation.at(pool.running)
        rise = rise_of(layout, expected, signatures, humless)
        return [self._single(pool, rise, place) for place in range(len(pool.results))]

    def together(self, pool: Pool) -> tuple[Vote, float]:
        """The pool's vote, and its `drift`."""
        layout, expected = self.expectation.layout, self.expectation.at(pool.running)
        signatures, humless = np.array(pool.signatures), np.array(pool.humless)
        lines, results = np.array(pool.lines, float), pool.results
        found = evidence_in((layout, self.frames), expected, signatures, lines, len(lines), humless)
        rise, line, excess_db = found.rise, found.line, found.excess_db
        if (clipped := any(each.over_range for each in results)) and rise.louder_db[
            0
        ] < _CLIPPED_DB:
            excess_db = line.excess_db if line else 0.0
        excess_db -= self.caution_db

        different = 2 * sum(result.verdict != "healthy" for result in results) > len(results)
        damaged = excess_db > 0 and self._compares(pool.running, rise, 0)
        if self.borrowed:
            damaged, rise_db = damaged and different, None
        else:  # a rise that only the allowances excuse is not the running that was learned
            rise_db = float(rise.bare_db[0])
            different = different or rise_db > rise.doubt_db[0]
        seconds, condition = len(results) * self.window_s, results[-1].condition
        drift = round(max(float(rise.share[0]), 0), 4)
        if not (different or damaged):
            sound = Symptom(condition=condition, excess_db=round(min(excess_db, 0), 1))
            return Vote("good", seconds, sound, rise_db=rise_db), drift

        spread = rise.spread[0] / math.sqrt(len(results))
        bands, added_rms = name_changes(layout, signatures.mean(axis=0), rise.sound[0], spread)
        symptom = Symptom(
            bands=bands,
            added_rms=added_rms or 0.0,
            condition=condition,
            unlearned_speed=results[-1].unlearned_speed,
            excess_db=round(excess_db, 1),
            impacts_hz=line.hz if line and line.excess_db > 0 else None,
            clipped=clipped,
        )
        grade = self._gravity(excess_db, rise, 0) if damaged else "changed"
        return Vote(
            grade, seconds, symptom, float(damaged and excess_db > CLEAR_DB), rise_db
        ), drift

    def had_impacts(self, running: Condition, hz: float) -> bool:
        """Whether the sound joint had impacts at that rate too, as many sound gears have."""
        ceiling = ceiling_at(self.frames, self.expectation.at(running))
        return ceiling is not None and was_there(self.frames, ceiling, hz)

    def _single(self, pool: Pool, rise: Rise, place: int) -> Vote | None:
        result, excess_db = pool.results[place], float(rise.excess_db[place]) - self.caution_db
        risen = (
            excess_db > rise.doubt_db[place]
            and rise.louder_db[place] > (_CLIPPED_DB if result.over_range else _QUIETER_DB)
            and self._compares(pool.running, rise, place)
        )
        label = result.label if result.verdict == "fault" else None
        if not (risen or label):
            return None
        bands, added_rms = result.bands, result.added_rms
        if risen and not bands:
            levels = pool.signatures[place], rise.sound[place], rise.spread[place]
            bands, added_rms = name_changes(self.expectation.layout, *levels)
        if result.novelty is not None:
            result.drift = round(float(rise.share[place]), 4)
        over_db = round(max(excess_db, 0.0), 1)
        return Vote(
            "alarm" if label else self._gravity(excess_db, rise, place),
            self.window_s,
            Symptom(label, bands, added_rms or 0.0, result.condition, excess_db=over_db),
            PLAIN if risen or (result.type_confidence or 0) >= _PLAIN_CONFIDENCE else 1,
            None if self.borrowed else float(rise.bare_db[place] - rise.doubt_db[place]),
        )

    def _gravity(self, excess_db: float, rise: Rise, place: int) -> Grade:
        """Once damage is clear, none of the rise is put down to a change of work."""
        clear = excess_db > CLEAR_DB and rise.bare_db[place] - self.caution_db >= SEVERE_DB
        loud = rise.louder_db[place] - rise.shift_db[place] - self.caution_db >= LOUD_DB
        return "alarm" if clear or loud else "warning"

    def _compares(self, running: Condition, rise: Rise, place: int) -> bool:
        """A baseline that is not finished may lack this job, or hold nothing but a standstill."""
        if not self.caution_db:
            return True
        if running.routine is None:
            return bool(rise.same_tones[place])
        expected = self.expectation.at(running)
        return bool(expected.rpm) and not expected.another_move
