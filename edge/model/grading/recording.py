"""The grade of a whole recording."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import get_args

import msgspec

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.results import Grade, Result
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.grading.pools import Pools
from gearsift.edge.model.grading.stillness import Stillness
from gearsift.edge.model.grading.tally import Tally, TallySettings
from gearsift.edge.model.grading.votes import Symptom, Vote

_BY_GRAVITY: tuple[Grade, ...] = get_args(Grade)[:4]
_LEAST_JUDGED = 0.5  # of the time in motion, to be called good
_STRAY_S, _STRAY_SHARE = 1.0, 0.2  # less running than both, amid standstill, is only a noise
_IDLE = "It is as quiet as a joint that stands still."
_LOOSE = "The high frequencies have faded: check the sensor's mounting."


class Graded(msgspec.Struct, frozen=True, kw_only=True):
    """One line of `gearsift diagnose --summary`."""

    source: str
    grade: Grade
    reason: str
    part: str | None = None
    excess_db: float | None
    judged_share: float


class RecordingGrade:
    """The worst that the service's tally reaches in it.

    A recording may be too short for that, so a grade that half of its votes reach counts too.
    """

    def __init__(self, pools: Pools, window_s: float) -> None:
        self._pools, self._window_s = pools, window_s
        self._tally, self._settings = Tally(), TallySettings()
        self._stillness = Stillness()
        self._reached: set[Grade] = {"good"}
        self._voted_s: defaultdict[Grade, float] = defaultdict(float)
        self.impacts_hz: float | None = None  # of the strongest new ones
        self._impacts_db = -math.inf
        self._labels: Counter[str | None] = Counter()
        self._strongest: dict[Grade, Symptom] = {}
        self._unjudged: Counter[str] = Counter()  # windows, by reason

    def add(self, windows: Windows, results: list[Result], signatures: Float64) -> list[Vote]:
        reasons = [self._why_unjudged(result) for result in results]
        self._unjudged.update(filter(None, reasons))
        judged = [reason is None for reason in reasons]
        return self._count(self._pools.add(windows, results, signatures, judged))

    def finish(self, source: str) -> Graded:
        self._count(self._pools.flush())
        judged_s = sum(self._voted_s.values())
        lost_s = (self._unjudged.total() - self._unjudged[_IDLE]) * self._window_s
        share = round(judged_s / (judged_s + lost_s), 3) if judged_s else 0.0
        at_least_s = 0.0
        for grade in reversed(_BY_GRAVITY):
            at_least_s += self._voted_s[grade]
            if grade in self._reached or at_least_s >= judged_s / 2 > 0:
                break
        stray = judged_s < min(_STRAY_S, _STRAY_SHARE * self._unjudged[_IDLE] * self._window_s)
        if stray or (grade in ("good", "changed") and share < _LEAST_JUDGED):
            reason = max(self._unjudged, key=lambda each: (each != _IDLE, self._unjudged[each]))
            return Graded(
                source=source, grade="not-judged", reason=reason, excess_db=None, judged_share=share
            )
        # Votes of a graver kind that were too few for their grade still are this one's evidence.
        kinds = _BY_GRAVITY[2:] if grade in ("warning", "alarm") else (grade,)
        symptom = max((self._strongest[k] for k in kinds if k in self._strongest), key=_strength)
        label = self._labels.most_common(1)[0][0] if grade in ("warning", "alarm") else None
        damaged_s = self._voted_s["warning"] + self._voted_s["alarm"]
        return Graded(
            source=source,
            grade=grade,
            reason=_reason(grade, msgspec.structs.replace(symptom, label=label), damaged_s),
            excess_db=symptom.excess_db,
            judged_share=share,
        )

    def _why_unjudged(self, result: Result) -> str | None:
        self._stillness.wait(self._window_s)
        if result.verdict == "sensor-fault":
            return "The signal is flat, stuck or repeating: check the sensor."
        if result.verdict == "idle":
            self._stillness.stand()
            return _IDLE
        if self._stillness.is_a_knock(result, self._window_s):
            return _IDLE
        return _LOOSE if result.muffled else None

    def _count(self, votes: Iterable[Vote]) -> list[Vote]:
        for vote in (votes := list(votes)):
            self._tally.count(vote, self._settings, vote.symptom.condition)
            self._reached.add(self._tally.grade)
            self._voted_s[vote.grade] += vote.seconds
            strongest = self._strongest.get(vote.grade, vote.symptom)
            self._strongest[vote.grade] = max(strongest, vote.symptom, key=_strength)
            if vote.is_damage:
                self._labels[vote.symptom.label] += 1
                if vote.symptom.impacts_hz and _strength(vote.symptom) > self._impacts_db:
                    self.impacts_hz, self._impacts_db = (
                        vote.symptom.impacts_hz,
                        _strength(vote.symptom),
                    )
        return votes


def _strength(symptom: Symptom) -> float:
    return symptom.excess_db or 0.0


def _reason(grade: Grade, symptom: Symptom, damaged_s: float) -> str:
    if grade in ("good", "changed") and damaged_s:
        apart = f", apart from {damaged_s:.2g} s that are too few to tell."
    else:
        apart = "."
    if grade == "good":
        return f"It runs as learned{apart}"
    if symptom.unlearned_speed and grade == "changed":
        return f"It runs far from every learned speed, with no sign of damage{apart}"
    if grade == "changed":
        return f"It runs unlike what was learned, with no sign of damage{apart}"
    if symptom.label:
        return f"The vibration matches the fault '{symptom.label}'."
    if symptom.impacts_hz:
        return f"New impacts repeat at {symptom.impacts_hz:.0f} Hz."
    return f"The vibration has risen{f': {symptom.risen}' if symptom.risen else ''}."
