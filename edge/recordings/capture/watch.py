"""Tell the person recording how far it has come, and when the signal looks wrong."""

import logging
import sys

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.dsp.quality import Quality, assess

_FEWEST_JUDGED = 1024  # samples
_LOGGED_EVERY_S = 10
_WARNINGS = {
    Quality.BROKEN: "is flat or stuck: check the sensor and its cable",
    Quality.OVER_RANGE: "is clipped: use a wider range or a less sensitive sensor",
}

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, info: SignalInfo, seconds: float) -> None:
        self._info, self._seconds = info, seconds
        self._held: list[Float64] = []
        self._warned: set[tuple[str, Quality]] = set()
        self._shown_s = 0
        self._on_terminal = sys.stderr.isatty()

    def see(self, samples: Float64, done_s: float) -> None:
        self._held.append(samples)
        if sum(held.shape[1] for held in self._held) >= _FEWEST_JUDGED:
            self.judge()
        step = 1 if self._on_terminal else _LOGGED_EVERY_S
        if self._shown_s + step <= done_s < self._seconds:
            self._shown_s = int(done_s)
            progress = f"{self._shown_s} of {self._seconds:g} s"
            if self._on_terminal:  # any later message is longer, and so covers this one
                print(progress, end="\r", file=sys.stderr, flush=True)
            else:
                log.info("%s", progress)

    def judge(self) -> None:
        """Check what has been seen since the last check, by the monitor's own rules."""
        held, self._held = self._held, []
        if not held:
            return
        for index, samples in enumerate(np.concatenate(held, axis=1)):
            channel = self._info.only([index])
            [name], [quality] = channel.names, assess(samples[None, None], 0, channel.full_scales)
            if quality in _WARNINGS and (name, quality) not in self._warned:
                self._warned.add((name, quality))
                log.warning("channel %s %s", name, _WARNINGS[quality])
