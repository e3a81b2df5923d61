"""Record a stream into a folder, and list what was recorded in the folder's manifest."""

import logging
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gearsift.edge.core.blocks import Block, Condition
from gearsift.edge.core.errors import InputError
from gearsift.edge.monitor.intake import channels_of
from gearsift.edge.recordings.capture.manifest import Row, add_rows
from gearsift.edge.recordings.capture.take import SAMPLE_BYTES, Take
from gearsift.edge.recordings.capture.watch import Watch
from gearsift.edge.recordings.rates import Rate
from gearsift.edge.service.links import Listening

_FEWEST_LISTED = 4096  # samples: a scrap with no whole window in it would stop training
_SPARE_BYTES = 2**20  # for the manifest

log = logging.getLogger(__name__)


class Recorder:
    """Call `run`, and then `save` however that ended."""

    def __init__(self, listening: Listening, folder: Path, label: str, seconds: float) -> None:
        self._listening, self._info, self._track = listening, listening.source, listening.track
        self._channels = channels_of(listening.joint.channels, listening.source.names)
        self._folder, self._label, self._seconds = folder, label, seconds
        self._conditions: dict[Take, Condition] = {}
        self._names = [self._info.names[channel] for channel in self._channels]
        self._takes: list[Take] = []
        self._wanted = max(1, round(seconds * self._info.rate))  # samples a channel

    def run(self) -> None:
        self._make_room()
        info = self._info
        watch = Watch(info.only(self._channels), self._seconds)
        rate, done_s = info.rate, 0.0
        for block, condition in self._steady_blocks():
            rate = block.rate or rate
            if not self._takes:
                names = ", ".join(self._names)
                log.info("recording %g s of %s at %g Hz", self._seconds, names, rate)
            take = self._take_for(block, done_s, rate)
            self._conditions[take] = condition
            samples = block.samples[
                self._channels, : max(1, round((self._seconds - done_s) * rate))
            ]
            take.write(samples)
            done_s += samples.shape[1] / rate
            watch.see(samples, done_s)
            if (self._seconds - done_s) * rate < 0.5:
                break
        else:
            if not self._takes:
                raise InputError("the source ended before it gave a usable sample: check it")
            log.warning("the source ended after %.1f s", done_s)
        watch.judge()

    def save(self, columns: Row) -> list[Take]:
        """List the takes, each with `columns` besides its own, and return those listed."""
        listed = []
        for take in self._takes:
            take.close()
            if take.length >= min(_FEWEST_LISTED, 0.9 * self._wanted):
                take.sync()
                listed.append(take)
            elif self._track:  # production has any number of such scraps
                take.path.unlink(missing_ok=True)
            elif take.length:
                log.warning("%s is too short to train on, so it is not listed", take.path)
        if listed:
            try:
                add_rows(self._folder, [self._row(take, columns) for take in listed])
            except (InputError, OSError) as error:
                files = ", ".join(f"{take.path.name} ({take.rate:g} Hz)" for take in listed)
                raise InputError(f"{error}; then add {files} to the manifest by hand") from error
        return listed

    def _make_room(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        needed = self._wanted * len(self._channels) * SAMPLE_BYTES + _SPARE_BYTES
        if needed > (free := shutil.disk_usage(self._folder).free):
            raise InputError(
                f"the recording needs {needed / 1e6:.0f} MB, and {self._folder} has "
                f"{free / 1e6:.0f} MB free: lower --seconds, or make room"
            )

    def _steady_blocks(self) -> Iterator[tuple[Block, Condition]]:
        """Those that the controller vouches for, if it has a say. Each cruise follows a gap."""
        track = self._track
        if track:
            log.info("recording only while the controller reports constant speed")
        before: Condition | None = None
        for block in self._listening.blocks:
            condition: Condition | None = Condition(self._listening.joint.rpm)
            if track:
                condition = track.condition_during(
                    block.start_s, block.start_s + block.seconds(self._info)
                )
            if condition:
                yield replace(block, after_gap=block.after_gap or condition != before), condition
            before = condition

    def _take_for(self, block: Block, done_s: float, rate: float) -> Take:
        if self._takes and (block.after_gap or self._takes[-1].is_full):
            self._takes[-1].close()
            if block.after_gap and not self._track:
                log.warning("a gap after %.1f s: going on in a new file", done_s)
        elif self._takes:
            self._takes[-1].rate = rate
            return self._takes[-1]
        self._takes.append(Take(self._folder, self._label, len(self._channels), rate))
        return self._takes[-1]

    def _row(self, take: Take, columns: Row) -> Row:
        rate, in_header = round(take.rate, 2), max(1, round(take.rate))
        if not Rate(in_header).agrees(Rate(rate)):  # the reader would refuse the pair
            log.warning("WAV holds whole rates only, so %g Hz is listed as %d", rate, in_header)
            rate = in_header
        rpm, routine = self._conditions.get(take, Condition())
        if rpm and routine is not None:
            direction = "forward" if rpm > 0 else "reverse"
            columns = {**columns, "rpm": abs(rpm), "direction": direction, "routine": routine}
        return {
            "path": take.path.name,
            "label": self._label,
            "rate": rate,
            "unit": self._info.unit,
            **columns,
            "axes": " ".join(self._names),
            "bandwidth_hz": self._info.bandwidth_hz,
            "recorded": take.began.isoformat(timespec="seconds"),
        }
