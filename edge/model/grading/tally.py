"""Votes add up to a grade, and only sound running takes it back."""

from typing import Annotated

import msgspec

from gearsift.edge.core.results import Grade
from gearsift.edge.core.settings import Seconds, Settings
from gearsift.edge.model.grading.cusum import LARGEST_STEP, Cusum, Rule
from gearsift.edge.model.grading.votes import Vote

PATIENCE = 5  # times as long, for weaker evidence; more than PLAIN, so one burst is never enough


class TallySettings(Settings, frozen=True, kw_only=True):
    raise_after_s: Seconds = 3.0
    clear_after_s: Seconds = 30.0
    tolerated_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.2

    @property
    def longest_vote_s(self) -> float:
        """With longer ones, raising and clearing would take more time than is set."""
        return LARGEST_STEP * min(self.raise_after_s, self.clear_after_s)


class Tally(msgspec.Struct):
    """A test for each way in which votes can earn a grade."""

    sustained: Cusum = msgspec.field(default_factory=Cusum)  # severe damage
    drift: Cusum = msgspec.field(default_factory=Cusum)  # any damage
    recurring: Cusum = msgspec.field(default_factory=Cusum)  # a little of it, again and again
    changed: Cusum = msgspec.field(default_factory=Cusum)

    @property
    def shows_damage(self) -> bool:
        return self.sustained.active or self.drift.active or self.recurring.active

    @property
    def suspects_damage(self) -> bool:
        return self.shows_damage or self.drift.is_rising

    @property
    def grade(self) -> Grade:
        if self.shows_damage:
            return "alarm" if self.sustained.active else "warning"
        return "changed" if self.changed.active else "good"

    def count(
        self,
        vote: Vote,
        settings: TallySettings,
        condition: str | None,
        *,
        trusted: bool = True,
        noticing: bool = True,
    ) -> None:
        """A vote that is not `trusted` can add to the evidence, but clears nothing.

        Mere difference counts only while `noticing`: it is no news while it is being learned.
        """
        raising, clearing = settings.raise_after_s, settings.clear_after_s
        share, weight = settings.tolerated_share, max(vote.weight, 1)
        recurring = Rule(PATIENCE * raising, share / 4, clearing, share / 4, weighted=True)
        # Another way of working says nothing of damage that showed in the learned one.
        clears = trusted and vote.grade != "changed"
        for test, rule, against in (
            (self.sustained, Rule(raising, share, clearing, share / 4), vote.grade == "alarm"),
            (self.drift, Rule(raising, share, clearing, share / 2), vote.is_damage),
            (self.recurring, recurring, vote.weight > 0),
        ):
            if against or clears or not test.active:
                test.weigh(rule, vote.seconds, condition, weight * against)
        if self.shows_damage:
            self.changed = Cusum()
        elif noticing and not vote.is_damage:
            rule = Rule(raising, share, clearing, share)
            self.changed.weigh(rule, vote.seconds, condition, vote.grade == "changed")
