"""The alarm state machine with default settings, fed windows and their votes by hand."""

import itertools
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec

from gearsift.edge.core.events import Command
from gearsift.edge.core.results import Result
from gearsift.edge.model.grading.votes import Symptom, Vote
from gearsift.edge.monitor.alarms import AlarmMachine, Seen
from gearsift.edge.monitor.settings import AlarmSettings
from gearsift.edge.monitor.state import AlarmState

NOW = datetime(2030, 1, 1, tzinfo=UTC)


class Judged(NamedTuple):
    """A window that votes by itself, for `grade`."""

    verdict: str
    grade: str
    rise_db: float | None = None
    weight: float = 0
    label: str | None = None
    condition: str | None = None
    muffled: bool = False
    unlearned_speed: bool = False

    @property
    def result(self):
        fields = {"label": self.label, "condition": self.condition, "muffled": self.muffled}
        return Result("j", 0, self.verdict, **fields)

    def vote(self, seconds):
        symptom = Symptom(self.label, (), 0.0, self.condition, self.unlearned_speed)
        return Vote(self.grade, seconds, symptom, self.weight, self.rise_db)


HEALTHY = Judged("healthy", "good", -3.0)
DIFFERENT = Judged("unknown", "changed", -1.0)
EARLY = Judged("healthy", "warning", 1.0)
PLAIN = Judged("unknown", "alarm", 9.0, weight=4)
MUFFLED = Judged("unknown", "changed", muffled=True)
WORN, CHIPPED = (Judged("fault", "alarm", None, 4, label) for label in ("worn", "chipped"))
MARGINAL = WORN._replace(weight=1)  # the classifier is not sure


class Watched:
    """A window is `Judged`, or a `Seen`."""

    def __init__(self, silent_after_s=None, **settings):
        self._settings = AlarmSettings(**settings), silent_after_s
        self.state, self.events, self._ids = AlarmState(), [], itertools.count(1)
        self.restart()

    def restart(self):
        self.state = msgspec.json.decode(msgspec.json.encode(self.state), type=AlarmState)
        self.machine = AlarmMachine("j", self.state, *self._settings)
        return self

    def sees(self, *pattern, seconds, window_s=0.1, **options):
        for window in itertools.islice(itertools.cycle(pattern), round(seconds / window_s)):
            self.machine.elapse(window_s)
            if isinstance(window, Seen):
                self.machine.observe(window, window_s, **options)
            elif self.machine.observe(Seen.JUDGED, window_s, window.result, **options):
                self.machine.count(window.vote(window_s), **options)
            self.listen()
        return self

    def waits(self, seconds, **options):
        self.machine.elapse(seconds, **options)
        return self.listen()

    def obeys(self, action, **options):
        until = NOW + timedelta(hours=1) if action == "shelve" else None
        command = Command(action=action, joint="j", reason="r", until=until)
        self.machine.obey(command, "ann", NOW, **options)
        return self.listen()

    def listen(self):
        self.events += self.machine.take(self._ids, NOW, None)
        return self

    @property
    def shown(self):
        return self.machine.shown(learning=False)

    @property
    def standing(self):
        return {kind: (alarm.level, alarm.cause) for kind, alarm in self.state.standing.items()}

    @property
    def alarms(self):
        return [(event.kind, event.active, event.label) for event in self.events]
