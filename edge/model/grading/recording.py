"""The grade of a whole recording."""

from collections import Counter, defaultdict

import msgspec

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.results import Grade, Result
from gearsift.edge.dsp.quality import window_power
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.grading.stillness import Stillness
from gearsift.edge.model.grading.tally import Tally, TallySettings
from gearsift.edge.model.grading.votes import Symptom, Vote

_GRAVEST_FIRST: tuple[Grade, ...] = ("alarm", "warning", "changed", "good")
_LEAST_JUDGED = 0.5  # of the time in motion, for a grade that finds no damage
_STRAY_S, _STRAY_SHARE = 1.0, 0.2  # less running than both, amid standstill, is only a noise
BURST_S, BURST_WINDOWS = 0.25, 2  # damage that lasts so long is no stray verdict,
_RECURRING_SHARE = 0.05  # and is a warning if it makes up so much of the recording
_KNOCK_S = 1.0  # unless it is so few votes, and shorter than this
_IDLE = "It is as quiet as a joint that stands still."
_STRAY = "It stands still, apart from a noise that is too brief to judge."
_BROKEN = "The signal is flat, stuck or repeating: check the sensor."
_LOOSE = "The high frequencies have faded: check the sensor's mounting."


class Graded(msgspec.Struct, frozen=True, kw_only=True):
    """One line of `gearsift diagnose --summary`."""

    source: str
    grade: Grade
    reason: str
    part: str | None = None
    excess_db: float | None = None
    judged_share: float


class RecordingGrade:
    """The worst that the service's tally reaches in it, or soon would if the recording went on."""

    def __init__(self, diagnoser: Diagnoser) -> None:
        self._tally, self._settings, self._stillness = Tally(), TallySettings(), Stillness()
        self.pools = diagnoser.pools(longest_s=self._settings.longest_vote_s)
        self._stands = diagnoser.stands
        self._window_s = diagnoser.signal.window_s
        self._reached: set[Grade] = {"good"}
        self._voted_s: defaultdict[Grade, float] = defaultdict(float)
        self._strongest: dict[Grade, Symptom] = {}
        self._impacts = Symptom()  # the strongest that has any
        self._labels: Counter[str | None] = Counter()
        self._clear_votes, self._clear_s = 0, 0.0  # of damage that leaves little doubt
        self._burst_votes, self._burst_s, self._longest_burst_s = 0, 0.0, 0.0  # of damage, unbroken
        self._unjudged: Counter[str] = Counter()  # windows, by reason

    @property
    def impacts_hz(self) -> float | None:
        return self._impacts.impacts_hz

    def add(self, windows: Windows, results: list[Result], signatures: Float64) -> list[Vote]:
        powers = [0.0] * len(results)  # they matter only where a classifier is at a loss
        if any(each.verdict == "unknown" and each.label for each in results):
            powers = window_power(windows.samples).tolist()
        reasons = [self._why_unjudged(*each) for each in zip(results, powers, strict=True)]
        self._unjudged.update(filter(None, reasons))
        judged = [reason is None for reason in reasons]
        votes = self.pools.add(windows, results, signatures, judged)
        for vote in votes:
            self._count(vote)
        return votes

    def finish(self, source: str) -> Graded:
        for vote in self.pools.flush():
            self._count(vote)
        judged_s, idle_s = sum(self._voted_s.values()), self._unjudged[_IDLE] * self._window_s
        moving_s = judged_s + self._unjudged.total() * self._window_s - idle_s
        share = round(judged_s / moving_s, 3) if judged_s else 0.0
        grade = self._grade(judged_s)
        damaged = grade in ("warning", "alarm")
        if 0 < judged_s < min(_STRAY_S, _STRAY_SHARE * idle_s):
            return Graded(source=source, grade="not-judged", reason=_STRAY, judged_share=0.0)
        if share < _LEAST_JUDGED and not damaged:
            reason = max(self._unjudged, key=lambda each: (each != _IDLE, self._unjudged[each]))
            return Graded(source=source, grade="not-judged", reason=reason, judged_share=share)
        kinds = _GRAVEST_FIRST[:2] if damaged else _GRAVEST_FIRST[2:]
        symptoms = (self._strongest[kind] for kind in kinds if kind in self._strongest)
        symptom = max(symptoms, key=_strength)
        if damaged:
            reason = _damage(self._labels.most_common(1)[0][0], self.impacts_hz, symptom)
        elif (burst_s := self._longest_burst_s) >= BURST_S:
            grade, reason = (
                "changed",
                f"It looks damaged for {burst_s:.2g} s, too briefly to tell.",
            )
        else:
            reason = self._no_damage(grade)
        return Graded(
            source=source,
            grade=grade,
            reason=reason,
            excess_db=symptom.excess_db,
            judged_share=share,
        )

    def _grade(self, judged_s: float) -> Grade:
        knock = self._clear_votes <= BURST_WINDOWS and self._clear_s < _KNOCK_S
        if not knock and self._clear_s >= max(BURST_S, _RECURRING_SHARE * judged_s):
            self._reached.add("warning")
        at_least_s = 0.0
        for grade in _GRAVEST_FIRST:
            at_least_s += self._voted_s[grade]
            if grade in self._reached or at_least_s >= judged_s / 2 > 0:
                break
        return grade

    def _no_damage(self, grade: Grade) -> str:
        if grade == "good":
            failed = self._unjudged[_BROKEN]
            return "It runs as learned" + (", but the signal fails at times." if failed else ".")
        change = self._strongest.get("changed", Symptom())
        if change.clipped:
            return "The signal clips, so little can be told: check the sensor's range."
        if change.unlearned_speed:
            return "It runs far from every learned speed, and shows no plain damage."
        how = f" ({change.bands[0]})" if change.bands else ""
        return f"It runs unlike what was learned{how}, as a change of work could explain."

    def _why_unjudged(self, result: Result, power: float) -> str | None:
        self._stillness.wait(self._window_s)
        if result.verdict == "sensor-fault":
            return _BROKEN
        if self._stands(result, power):
            self._stillness.stand()
            return _IDLE
        if self._stillness.is_a_knock(result, self._window_s):
            return _IDLE
        return _LOOSE if result.muffled else None

    def _count(self, vote: Vote) -> None:
        symptom = vote.symptom
        self._tally.count(vote, self._settings, symptom.condition)
        self._reached.add(self._tally.grade)
        self._voted_s[vote.grade] += vote.seconds
        strongest = self._strongest.get(vote.grade, symptom)
        self._strongest[vote.grade] = max(strongest, symptom, key=_strength)
        if vote.weight:
            self._clear_votes, self._clear_s = self._clear_votes + 1, self._clear_s + vote.seconds
        self._burst_votes = (self._burst_votes + 1) * vote.is_damage
        self._burst_s = (self._burst_s + vote.seconds) * vote.is_damage
        if self._burst_votes >= BURST_WINDOWS:
            self._longest_burst_s = max(self._longest_burst_s, self._burst_s)
        if vote.is_damage:
            self._labels[symptom.label] += 1
            if symptom.impacts_hz:
                self._impacts = max(symptom, self._impacts, key=_strength)


def _strength(symptom: Symptom) -> float:
    return symptom.excess_db or 0.0


def _damage(label: str | None, impacts_hz: float | None, symptom: Symptom) -> str:
    if label:
        return f"The vibration matches the fault '{label}'."
    if impacts_hz:
        return f"New impacts repeat at {impacts_hz:.0f} Hz."
    where = f": {symptom.risen}" if symptom.risen else " in a range of frequencies"
    return f"The vibration has risen{where}."
