"""One joint's share of a source, as its model's windows, each with its motion."""

import logging
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.blocks import Block, Condition, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.conversion import match
from gearsift.edge.dsp.windows import Windower, Windows
from gearsift.edge.monitor.settings import JointConfig
from gearsift.edge.recordings.channels import choose
from gearsift.edge.recordings.contents import Column

_RATE_DRIFT = 1e-3  # relative; past it, the resampler is tuned again
_EARLY_S = 1e-3  # a block that ends so little short of a margin need not hold up another

log = logging.getLogger(__name__)


@lru_cache(maxsize=256)  # it is asked with every block
def channels_of(joint_channels: tuple[str | int, ...] | None, names: tuple[str, ...]) -> list[int]:
    """Their indices among `names`, by the same rules as a recording's. None stands for all."""
    try:
        return list(choose([Column(name) for name in names], joint_channels).positions)
    except InputError as error:  # its remedy names an option, which a configuration does not have
        wanted, remedy = list(joint_channels or ()), f"choose from {', '.join(names)}, each once"
        raise InputError(f"cannot take the channels {wanted}: {remedy}") from error


def own_signal(joint: JointConfig, source: SignalInfo) -> SignalInfo:
    if joint.shares_source and joint.channels is None and len(source.names) > 1:
        raise InputError(
            "another joint has the same source, so this one's `channels` must be set: "
            f"choose from {', '.join(source.names)}"
        )
    info = source.only(channels_of(joint.channels, source.names))
    if joint.motion and len(set(info.joints or ())) > 1:
        raise InputError("its channels belong to several joints: set `channels` to one's")
    return info


class DelayLine:
    """Holds each block until the controller's reports are in for a margin beyond its end."""

    def __init__(self, joint: JointConfig, track: Track | None) -> None:
        self._joint, self._track = joint, track
        self._margin_s = track.settings.margin_s if track else 0.0
        self._held: deque[tuple[SignalInfo, Block]] = deque()

    def add(self, source: SignalInfo, block: Block) -> None:
        if self._track and block.reports and (joints := own_signal(self._joint, source).joints):
            for report in block.reports:
                if report.joint == joints[0]:
                    self._track.add(report, "the source")
        self._held.append((source, block))

    def release(self, now_s: float = math.inf) -> Iterator[tuple[SignalInfo, Block]]:
        while self._held:
            source, block = self._held[0]
            if block.start_s + block.seconds(source) + self._margin_s > now_s + _EARLY_S:
                return
            yield self._held.popleft()


class Intake:
    """Follows a change of bundle or of rate by cutting again from where the last window ended."""

    def __init__(self, joint: JointConfig, track: Track | None = None, keep_s: float = 0) -> None:
        self._joint, self._track, self._keep_s = joint, track, keep_s
        self.info: SignalInfo | None = None  # of the joint's own channels, at the measured rate
        self.end_s = 0.0  # of the latest samples
        self._recent: deque[tuple[float, Float32]] = deque()  # with their starts, and no gap
        self._tuning: tuple[SignalInfo, SignalSpec] | None = None
        self._windower: Windower | None = None
        self._cut_until_s = -math.inf
        self._notices_given = False

    def check(self, source: SignalInfo, spec: SignalSpec) -> None:
        """Raise InputError unless this source can feed a model of that signal."""
        self._windower_for(own_signal(self._joint, source), spec)

    def push(self, source: SignalInfo, block: Block, spec: SignalSpec) -> Iterator[Windows]:
        if block.after_gap:
            yield from self.flush(spec)
        rate, windower = block.rate or source.rate, self._windower
        tuned = self.info and math.isclose(rate, self.info.rate, rel_tol=_RATE_DRIFT)
        if not (windower and tuned and self._tuning == (source, spec)):
            uncut = self.since(self._cut_until_s)
            info = own_signal(self._joint, replace(source, rate=rate))
            self._windower = windower = self._windower_for(info, spec)
            self.info, self._tuning = info, (source, spec)
            if uncut:
                yield from self._with_motion(windower.push(uncut), spec)
        samples = block.samples
        if self._joint.channels:
            samples = samples[channels_of(self._joint.channels, source.names)]
        self._recent.append((block.start_s, samples.astype(np.float32)))
        self.end_s = block.start_s + block.seconds(source)
        while len(self._recent) > 1 and (
            self._recent[1][0] <= self.end_s - self._keep_s - spec.window_s
        ):
            self._recent.popleft()
        yield from self._with_motion(windower.push(Block(samples, block.start_s, rate=rate)), spec)

    def flush(self, spec: SignalSpec) -> Iterator[Windows]:
        """End the stretch, at a gap or for good."""
        if self._windower and self._tuning and self._tuning[1] == spec:
            yield from self._with_motion(self._windower.flush(), spec)
        self._windower = None
        self._recent.clear()

    def since(self, start_s: float) -> Block | None:
        """The samples from `start_s` on, or as many of them as are held."""
        if not (self._recent and self.info):
            return None
        rate = self.info.rate
        samples = np.concatenate([piece for _, piece in self._recent], axis=1, dtype=np.float64)
        count = round(min(samples.shape[1], (self.end_s - start_s) * rate))
        return Block(samples[:, -count:], self.end_s - count / rate) if count > 0 else None

    def _windower_for(self, info: SignalInfo, spec: SignalSpec) -> Windower:
        conversion = match(info, spec, keep_order=self._joint.channels is not None)
        if not self._notices_given:
            self._notices_given = bool(conversion.notices)
            for notice in conversion.notices:
                log.info("joint %s: %s", self._joint.name, notice)
        return Windower(spec, conversion)

    def _with_motion(self, batches: Iterator[Windows], spec: SignalSpec) -> Iterator[Windows]:
        """With a track, a batch has either a reported condition for each window, or no speed."""
        for windows in batches:
            self._cut_until_s = windows.start_s[-1] + spec.window_s
            if not self._track:
                yield windows.at(self._joint.rpm)
                continue
            found: list[Condition | None] = [
                self._track.condition_during(start_s, start_s + spec.window_s)
                for start_s in windows.start_s
            ]
            for run, steady in windows.runs([condition is not None for condition in found]):
                conditions, found = found[: len(run.start_s)], found[len(run.start_s) :]
                if steady:
                    rpm = np.array([each.rpm for each in conditions if each], float)
                    routines = [each.routine or 0 for each in conditions if each]
                    run = replace(run, rpm=rpm, routines=routines)
                yield run
