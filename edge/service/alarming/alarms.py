"""One joint's standing alarms, and what people do about them."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Action, Alarm, AlarmKind
from gearsift.edge.service.memory.ledger import Ledger

LONGEST_SHELF_S = 90 * 86_400
_TEST_S = 60.0


class Alarms:
    """Each change is emitted as the whole alarm, as it then stands."""

    def __init__(
        self, joint: str, in_force: Iterable[Alarm], ledger: Ledger, emit: Callable[[Alarm], None]
    ) -> None:
        self._joint, self._ledger, self._emit = joint, ledger, emit
        self.standing = {alarm.kind: alarm for alarm in in_force if alarm.joint == joint}
        self.bundle: str | None = None
        self._test_s = _TEST_S  # that remain
        if ledger.shelved_until:  # the wall clock may shorten a shelf, but never lengthen it
            ledger.shelved_s = min(ledger.shelved_s, _seconds_until(ledger.shelved_until))

    @property
    def acknowledged(self) -> bool:
        return bool(self.standing) and all(each.acknowledged for each in self.standing.values())

    def new(self, kind: AlarmKind, message: str, **fields: Any) -> Alarm:
        return Alarm(joint=self._joint, kind=kind, active=True, message=message, **fields)

    def announce(self, alarm: Alarm, **changes: Any) -> None:
        stamps = {
            "id": 0,
            "time": datetime.now(UTC),
            "bundle": self.bundle,
            "shelved_until": self._ledger.shelved_until,
        }
        alarm = replace(alarm, **stamps | dict.fromkeys(("action", "user", "reason")) | changes)
        if alarm.active:
            self.standing[alarm.kind] = alarm
        else:
            self.standing.pop(alarm.kind, None)
        self._emit(alarm)

    def clear(self, kind: AlarmKind, message: str, **changes: Any) -> None:
        level = self.standing[kind].level if kind in self.standing else "alarm"
        self.announce(self.new(kind, message, level=level), active=False, **changes)

    def advance(self, seconds: float) -> None:
        if "test" in self.standing:
            self._test_s -= seconds
            if self._test_s <= 0:
                self.clear("test", "the test is over")
        if self._ledger.shelved_until:
            self._ledger.shelved_s -= seconds
            if self._ledger.shelved_s <= 0:
                self._unshelve()

    def act(self, action: Action, user: str, reason: str, until: datetime | None = None) -> str:
        """Returns what was done, in words."""
        signed = {"action": action, "user": user, "reason": reason}
        match action:
            case "test":
                self._test_s = _TEST_S
                self.announce(
                    self.new("test", "this is a test: there is nothing to check"), **signed
                )
                return f"raised a test alarm for {_TEST_S:g} s"
            case "acknowledge":
                if not (kinds := list(self.standing)):
                    raise InputError(f"{self._joint} has no alarm, so there is none to acknowledge")
                for alarm in list(self.standing.values()):
                    self.announce(alarm, acknowledged=True, active=alarm.kind != "test", **signed)
                return f"acknowledged: {', '.join(kinds)}"
            case "shelve":
                if not (until and 0 < (seconds := _seconds_until(until)) <= LONGEST_SHELF_S):
                    days = LONGEST_SHELF_S // 86_400
                    raise InputError(f"set --until to a time within the next {days} days")
                self._ledger.shelved_until, self._ledger.shelved_s = until, seconds
                self._restate("no alarm stands; any that comes will be shelved", **signed)
                return f"shelved until {until:%Y-%m-%d %H:%M} UTC"
            case "unshelve":
                if not self._ledger.shelved_until:
                    raise InputError(f"{self._joint} is not shelved, so there is nothing to undo")
                self._unshelve(**signed)
                return "no longer shelved"
            case "relearn":
                self.clear("gearbox", "the joint is learning a new baseline", **signed)
                return "learning a new baseline"

    def _unshelve(self, **signed: Any) -> None:
        self._ledger.shelved_until = None
        self._restate("no longer shelved, and no alarm stands", acknowledged=False, **signed)

    def _restate(self, otherwise: str, **changes: Any) -> None:
        for alarm in list(self.standing.values()):
            self.announce(alarm, **changes)
        if not self.standing:
            self.clear("gearbox", otherwise, **changes)


def _seconds_until(moment: datetime) -> float:
    return (moment - datetime.now(UTC)).total_seconds()
