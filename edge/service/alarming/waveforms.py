"""Keep the samples around each alarm."""

from collections.abc import Callable

import numpy as np

from gearsift.edge.core.events import AlarmKind, Waveform
from gearsift.edge.service.intake.tap import Tap

_BEFORE_S, _AFTER_S = 2.0, 1.0
KEPT_S = _BEFORE_S + _AFTER_S


class Waveforms:
    def __init__(self, joint: str, tap: Tap, emit: Callable[[Waveform], None]) -> None:
        self._joint, self._tap, self._emit = joint, tap, emit
        self._raised_s: dict[AlarmKind, float] = {}  # alarms whose waveform is not complete yet

    def mark(self, kind: AlarmKind) -> None:
        self._raised_s[kind] = self._tap.recent.end_s

    def save(self, *, now: bool) -> None:
        """Those that are complete; or with `now`, all as far as they go."""
        tap = self._tap
        for kind, raised_s in list(self._raised_s.items()):
            if now or tap.recent.end_s >= raised_s + _AFTER_S:
                del self._raised_s[kind]
                if tap.info and (kept := tap.recent.since(raised_s - _BEFORE_S)):
                    samples, alarm_s = kept.samples.astype(np.float32), raised_s - kept.start_s
                    self._emit(Waveform(self._joint, kind, tap.info, samples, alarm_s))
