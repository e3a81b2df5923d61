"""Open the ways by which the controller reports, and listen to one joint without the monitor."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.monitor.intake import DelayLine, Intake
from gearsift.edge.monitor.settings import JointConfig
from gearsift.edge.outputs.base import Outbox, OutputContext
from gearsift.edge.service.config import Config
from gearsift.edge.sources.base import PlaybackSettings
from gearsift.edge.sources.timing import on_gateway_clock

_PROGRESS_S = 10

log = logging.getLogger(__name__)


def link_tracks(config: Config) -> dict[str, Track]:
    """For the joints whose motion comes by MQTT, Modbus or a wire, and not with their samples."""
    return {
        joint.name: Track(config.tables.motion)
        for joint in config.joints
        if joint.motion and not config.sources[joint.source].reports_motion
    }


def track_for(
    config: Config, joint: JointConfig, link: Track | None, *, paced: bool
) -> Track | None:
    """The one on the same clock as the joint's blocks. A fast replay's must mirror its link."""
    if link and paced:
        return link
    return Track(config.tables.motion) if joint.motion else None


def output_context(
    config: Config, tracks: Mapping[str, Track], outbox: Outbox | None
) -> OutputContext:
    tables = config.tables
    return OutputContext(
        tables.site, tables.gateway, tuple(tables.joint), tracks, config.folder, outbox
    )


@dataclass(frozen=True)
class Listening:
    joint: JointConfig
    source: SignalInfo
    blocks: Iterator[Block]  # each comes once `track` knows all about it
    track: Track | None

    def windows(self, signal: SignalSpec, seconds: float) -> Iterator[Windows]:
        """Those that the service would judge, for so many `seconds` of signal."""
        intake, heard_s, shown_s = Intake(self.joint, self.track), 0.0, 0
        intake.check(self.source, signal)
        log.info("listening for %g s: keep the joint running as it usually does", seconds)
        for block in self.blocks:
            batches = intake.push(self.source, block, signal)
            yield from (each for each in batches if each.routines or not self.track)
            heard_s += block.samples.shape[1] / self.source.rate
            if heard_s >= seconds:
                return
            if heard_s >= shown_s + _PROGRESS_S:
                shown_s += _PROGRESS_S
                log.info("%d of %g s", shown_s, seconds)
        log.warning("the source ended after %.1f s", heard_s)


@contextmanager
def listen(config: Config, joint: JointConfig) -> Iterator[Listening]:
    """For `record` and `baseline`, which play a recording as fast as they can."""
    tables, settings = config.tables, config.sources[joint.source]
    # The controller goes on reporting the other joints, and must not be refused.
    links, playback = link_tracks(config), isinstance(settings, PlaybackSettings)
    link = links.get(joint.name) if joint.motion else None
    track = track_for(config, joint, link, paced=not playback)

    def blocks() -> Iterator[Block]:
        if stream.settling_s >= 1:
            log.info("waiting %g s for the sensor to settle", stream.settling_s)
        delay = DelayLine(joint, track)
        for block in on_gateway_clock(stream, 0.0 if playback else None):
            if link and track and track is not link:
                track.mirror(link, time.monotonic(), block.start_s)
            delay.add(stream.info, block)
            yield from (
                each for _, each in delay.release(block.start_s + block.seconds(stream.info))
            )
        yield from (each for _, each in delay.release())

    with ExitStack() as stack:
        for output in tables.outputs if link else ():
            if output.carries_motion:
                stack.callback(output.open(output_context(config, links, None)).close)
        if link and tables.digital_input:
            stack.callback(tables.digital_input.open(links, config.folder).close)
        try:
            with settings.open(config.folder) as stream:
                yield Listening(joint, stream.info, blocks(), track)
        except SensorError as error:
            raise InputError(f"source.{joint.source}: {error}") from error
