"""What a gearbox alarm will say of its damage: how it looks, and how it came."""

from collections import Counter
from typing import Literal

import msgspec
from msgspec.structs import replace

from gearsift.edge.model.grading.votes import Symptom, Vote
from gearsift.edge.monitor.settings import DAY_S

_STEP_DB = 3.0  # within two votes of one condition, which may each lie a shift apart
_STEP_LASTS_S = 60.0
_RISES, _SYMPTOMS = 5, 16  # votes remembered


class Course(msgspec.Struct, kw_only=True):
    symptoms: list[Symptom] = []  # of the latest votes for damage
    change: Symptom = Symptom()  # of the latest vote for `changed`
    before_relearning: Symptom | None = None  # of the alarm that `relearn` ended
    rises: dict[str, list[tuple[int, float]]] = {}  # by condition: the latest, with their times
    stepped_s: float = 0.0  # of judged signal, for which the latest step still counts
    seen_sound: bool = False

    @property
    def symptom(self) -> Symptom:
        """The strongest of the commonest kind, with the commonest label and the most evidence."""
        latest = self.symptoms[::-1]
        if not latest:
            return Symptom()
        found = max(latest, key=lambda one: (sum(map(one.shows_in, latest)), one.added_rms))
        label = Counter(each.label for each in latest).most_common(1)[0][0]
        impacts_hz = found.impacts_hz or next(
            filter(None, (one.impacts_hz for one in latest)), None
        )
        excess_db = max(
            (one.excess_db for one in latest if one.excess_db is not None), default=None
        )
        return replace(found, label=label, impacts_hz=impacts_hz, excess_db=excess_db)

    @property
    def onset(self) -> Literal["sudden", "gradual"] | None:
        return "sudden" if self.stepped_s else "gradual" if self.seen_sound else None

    def remember(self, vote: Vote, clock_s: float) -> None:
        if vote.is_damage:
            self.symptoms = [*self.symptoms, vote.symptom][-_SYMPTOMS:]
        elif vote.grade == "changed":
            self.change = vote.symptom
        if vote.rise_db is None:
            return
        self.stepped_s = max(self.stepped_s - vote.seconds, 0.0)
        latest = self.rises.setdefault(vote.symptom.condition or "", [])
        latest.append((int(clock_s), round(vote.rise_db, 1)))
        del latest[:-_RISES]
        self.seen_sound = self.seen_sound or (vote.grade == "good" and len(latest) == _RISES)
        if vote.is_damage and len(latest) > 2:  # the vote before this may hold a part of the step
            times, rises = zip(*latest, strict=True)
            if times[-1] - times[-3] <= DAY_S and rises[-1] - max(rises[:-2]) > _STEP_DB:
                self.stepped_s = _STEP_LASTS_S

    def forget_levels(self) -> None:
        """They were measured against another baseline."""
        self.rises, self.stepped_s, self.seen_sound = {}, 0.0, False
