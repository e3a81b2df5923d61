"""The cumulative-sum test by which windows add up to an alarm, and to its end."""

from typing import NamedTuple

import msgspec

_ALL = ""  # the key of the sum over every condition
LARGEST_STEP = 1 / 3  # so that it takes three votes, however long they are
_LONGEST_LULL = 10  # times the usual time to clear


class Rule(NamedTuple):
    """Times are seconds of signal, and shares are of that."""

    raise_after_s: float  # of bad windows alone
    tolerated: float  # a share of bad windows that never adds up
    clear_after_s: float  # of sound windows alone
    tolerated_to_clear: float  # a share of bad windows that keeps it from clearing
    weighted: bool = False  # a window's weight counts in raising, and not only in clearing


class Cusum(msgspec.Struct, omit_defaults=True):
    """One sum for all conditions together, and one for each, from pass to pass.

    A fault may show in one rare condition. The others then neither outvote it nor clear it.
    """

    active: bool = False
    sums: dict[str, float] = {}  # towards raising, up to 1; those at 0 are left out
    shown_in: list[str] = []  # the conditions that can clear it; empty for any
    sound_s: float = 0.0  # towards clearing
    lull_s: float = 0.0  # of sound signal since the latest bad window
    longest_lull_s: float = 0.0  # that a heavy window has ended, in this episode

    @property
    def is_rising(self) -> bool:
        return _ALL in self.sums

    @property
    def progress(self) -> float:
        """Towards raising, from 0 to 1."""
        return max(self.sums.values(), default=0.0)

    def weigh(self, rule: Rule, seconds: float, condition: str | None, weight: float) -> None:
        """A sound window weighs 0 and a bad one about 1. A heavy one, over 1, leaves no doubt."""
        if not (weight or self.active or self.sums):
            return
        if not (weight or condition is None or not self.shown_in or condition in self.shown_in):
            return
        if weight > 1:
            ongoing = self.active or self.sums
            self.longest_lull_s = max(self.longest_lull_s, self.lull_s) if ongoing else 0.0
        self.lull_s = 0.0 if weight else self.lull_s + seconds
        if self.active:
            self._towards_clearing(rule, seconds, weight)
        else:
            self._towards_raising(rule, seconds, condition, weight)

    def force(self) -> None:
        """Raise it now, or start its clearing afresh."""
        self.active, self.sums, self.sound_s = True, {}, 0.0

    def _towards_raising(
        self, rule: Rule, seconds: float, condition: str | None, weight: float
    ) -> None:
        step = seconds / rule.raise_after_s
        if weight:
            step = min(step * (weight if rule.weighted else 1), LARGEST_STEP)
        else:
            step = -min(step, LARGEST_STEP) * rule.tolerated / (1 - rule.tolerated)
        for key in (_ALL, condition) if condition else (_ALL,):
            if (total := self.sums.pop(key, 0.0) + step) > 0:
                self.sums[key] = total
        if weight and self.progress > 1 - 1e-9:
            own = {key: total for key, total in self.sums.items() if key != _ALL}
            most = max(own.values(), default=0.0)
            self.shown_in = sorted(key for key, total in own.items() if total >= most / 2)
            self.force()

    def _towards_clearing(self, rule: Rule, seconds: float, weight: float) -> None:
        # Trouble that comes in bursts has ended only once it has missed its turn twice.
        lull_s = min(self.longest_lull_s, _LONGEST_LULL * rule.clear_after_s)
        needed_s = max(rule.clear_after_s, 2 * lull_s)
        step = min(seconds, needed_s * LARGEST_STEP)
        if weight:
            step *= -weight * (1 - rule.tolerated_to_clear) / rule.tolerated_to_clear
        self.sound_s = max(self.sound_s + step, 0.0)
        if self.sound_s > needed_s - 1e-9:
            self.active, self.shown_in = False, []
            self.sound_s = self.lull_s = self.longest_lull_s = 0.0
