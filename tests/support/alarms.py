"""The alarm state machine with default settings, fed windows by hand."""

import itertools
from datetime import UTC, datetime, timedelta

import msgspec

from gearsift.edge.core.events import Command
from gearsift.edge.core.results import Result
from gearsift.edge.monitor.alarms import AlarmMachine, Seen
from gearsift.edge.monitor.settings import AlarmSettings
from gearsift.edge.monitor.state import AlarmState

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def judged(verdict, **fields):
    return Result("j", 0, verdict, **fields)


HEALTHY = judged("healthy", novelty=0.5)
MARGINAL = judged("unknown", novelty=1.2, level_db=0.5)
PLAIN = judged("unknown", novelty=6.0, level_db=9.0)
STOPPING = judged("unknown", novelty=6.0, level_db=-3.0)
MUFFLED = judged("unknown", novelty=6.0, level_db=-5.0, muffled=True)
WORN, CHIPPED = (judged("fault", label=label, type_confidence=1.0) for label in ("worn", "chipped"))


class Watched:
    """A window is a judged `Result`, or a `Seen`."""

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
            seen, result = (window, None) if isinstance(window, Seen) else (Seen.JUDGED, window)
            self.machine.elapse(window_s)
            self.machine.observe(seen, window_s, result, **options)
            self.listen()
        return self

    def waits(self, seconds, **options):
        self.machine.elapse(seconds, **options)
        return self.listen()

    def obeys(self, action):
        until = NOW + timedelta(hours=1) if action == "shelve" else None
        self.machine.obey(Command(action=action, joint="j", reason="r", until=until), "ann", NOW)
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
