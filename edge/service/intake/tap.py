"""One joint's share of a source, as its model's windows."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.conversion import match
from gearsift.edge.dsp.windows import Windower, Windows
from gearsift.edge.service.config import JointConfig
from gearsift.edge.service.intake.channels import pick
from gearsift.edge.service.intake.recent import Recent

_RATE_DRIFT = 1e-3  # relative; past it, the resampler is tuned again

log = logging.getLogger(__name__)


class Tap:
    """Follows a change of bundle or of rate by cutting again from where the last window ended."""

    def __init__(self, joint: JointConfig, keep_s: float) -> None:
        self._joint, self._keep_s = joint, keep_s
        self.recent = Recent()
        self.info: SignalInfo | None = None  # of the joint's own channels, at the measured rate
        self._tuning: tuple[SignalInfo, SignalSpec] | None = None
        self._windower: Windower | None = None
        self._channels: list[int] = []
        self._cut_until_s = -math.inf
        self._notices_given = False

    def check(self, source: SignalInfo, spec: SignalSpec) -> None:
        """Raise InputError unless this source can feed a model of that signal."""
        self._windower_for(source, spec)

    def push(self, source: SignalInfo, block: Block, spec: SignalSpec) -> Iterator[Windows]:
        if block.after_gap:
            yield from self.flush(spec)
        rate = block.rate or source.rate
        windower = self._windower
        if not (windower and self.info and self._tuning == (source, spec)) or not math.isclose(
            rate, self.info.rate, rel_tol=_RATE_DRIFT
        ):
            self._channels, self.info, windower = self._windower_for(
                replace(source, rate=rate), spec
            )
            self._windower, self._tuning = windower, (source, spec)
            if uncut := self.recent.since(self._cut_until_s):
                yield from self._noted(windower.push(uncut), spec)
        own = Block(block.samples[self._channels], block.start_s)
        self.recent.append(own, rate, self._keep_s + spec.window_s)
        yield from self._noted(windower.push(own), spec)

    def flush(self, spec: SignalSpec) -> Iterator[Windows]:
        """End the stretch, at a gap or for good."""
        if self._windower and self._tuning and self._tuning[1] == spec:
            yield from self._windower.flush()
        self._windower = None
        self.recent.clear()

    def _windower_for(
        self, source: SignalInfo, spec: SignalSpec
    ) -> tuple[list[int], SignalInfo, Windower]:
        channels = list(pick(source.names, self._joint.channels))
        info = source.only(channels)
        conversion = match(info, spec, keep_order=self._joint.channels is not None)
        if not self._notices_given:
            self._notices_given = bool(conversion.notices)
            for notice in conversion.notices:
                log.info("joint %s: %s", self._joint.name, notice)
        return channels, info, Windower(spec, conversion)

    def _noted(self, batches: Iterator[Windows], spec: SignalSpec) -> Iterator[Windows]:
        for windows in batches:
            self._cut_until_s = windows.start_s[-1] + spec.window_s
            yield windows
