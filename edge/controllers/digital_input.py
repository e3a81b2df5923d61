"""Motion reports from GPIO lines that the robot controller drives. It never drives one itself."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import gpiod
from gpiod.line import Bias, Direction, Value

from gearsift.edge.controllers.settings import DigitalInputSettings, LineSettings
from gearsift.edge.controllers.track import Track
from gearsift.edge.core.blocks import MotionReport
from gearsift.edge.core.errors import InputError

# Polled, as many lines have no interrupt, and only a read shows that the device is still there.
_POLL_S = 0.01
_VALID_S = 0.5  # how long a report outlives the read behind it
_RETRY_S = 1.0
_BIASES = {None: Bias.AS_IS, "pull-up": Bias.PULL_UP, "pull-down": Bias.PULL_DOWN}

log = logging.getLogger(__name__)


class DigitalInput:
    name = "digital_input"

    def __init__(
        self, settings: DigitalInputSettings, tracks: Mapping[str, Track], folder: Path
    ) -> None:
        self.problem: str | None = None
        self._settings = settings
        self._tracks = tracks
        self._lines: dict[str, list[LineSettings]] = {}  # by joint
        for line in settings.line:
            if not (joints := line.joints or tuple(tracks)):
                raise InputError(
                    f"line {line.offset} inhibits nothing: set `motion = true` on a joint"
                )
            for joint in dict.fromkeys(joints):
                if joint not in tracks:
                    raise InputError(
                        f"line {line.offset} names {joint!r}, which is no joint with "
                        "`motion = true`: correct the name, or set that"
                    )
                self._lines.setdefault(joint, []).append(line)
        self._chip = str(folder / settings.chip)
        self._request: gpiod.LineRequest | None = None
        self._unsettled_at: dict[int, float] = {}  # by offset: when it last forbade judging
        self._reported: set[str] = set()
        self._closing = threading.Event()
        self._poll()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_RETRY_S)

    def _run(self) -> None:
        while not self._closing.wait(_POLL_S if self._request else _RETRY_S):
            with suppress(InputError):  # another chip has taken its place, as `problem` says
                self._poll()
        self._release()

    def _poll(self) -> None:
        try:
            self._request = self._request or self._connect()
            values = self._request.get_values([line.offset for line in self._settings.line])
        except OSError as error:
            self._release()
            self._set_problem(f"cannot read {self._chip}: {error.strerror}")
        else:
            self._report(self._debounced(values))

    def _connect(self) -> gpiod.LineRequest:
        lines = self._settings.line
        with gpiod.Chip(self._chip) as chip:
            if (count := chip.get_info().num_lines) <= max(line.offset for line in lines):
                self.problem = f"{self._chip} has lines 0 to {count - 1}: correct `offset`"
                raise InputError(self.problem)
            config: dict[Any, gpiod.LineSettings | None] = {
                line.offset: gpiod.LineSettings(
                    Direction.INPUT, bias=_BIASES[line.bias], active_low=line.active_low
                )
                for line in lines
            }
            request = chip.request_lines(config, consumer="gearsift")
        self._unsettled_at = dict.fromkeys(config, monotonic())
        return request

    def _debounced(self, values: list[Value]) -> set[int]:
        """The active lines. What stops the judging counts at once; what allows it must last."""
        now, active = monotonic(), set()
        for line, value in zip(self._settings.line, values, strict=True):
            allows = (value == Value.ACTIVE) != line.inhibit
            if not allows:
                self._unsettled_at[line.offset] = now
            settled = allows and now - self._unsettled_at[line.offset] >= self._settings.debounce_s
            if settled != line.inhibit:
                active.add(line.offset)
        return active

    def _report(self, active: set[int]) -> None:
        problem = None
        for joint, lines in self._lines.items():
            speaking = [line for line in lines if line.offset in active]
            inhibit = any(line.inhibit for line in speaking)
            rpm, routine = 0.0, 0
            if len(speaking) == 1:
                rpm, routine = speaking[0].rpm or 0.0, speaking[0].routine
            elif speaking and not inhibit:
                offsets = " and ".join(str(line.offset) for line in speaking)
                problem = f"lines {offsets} give {joint} a speed at once: check the wiring"
            # An idle inhibit line says nothing of whether the controller is there.
            if speaking or joint in self._reported or any(line.rpm for line in lines):
                report = MotionReport(monotonic(), rpm, routine, inhibit, _VALID_S)
                self._tracks[joint].add(report, self.name)
            (self._reported.add if speaking else self._reported.discard)(joint)
        self._set_problem(problem)

    def _set_problem(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("%s: %s", self.name, problem)
        self.problem = problem

    def _release(self) -> None:
        if self._request:
            self._request.release()
        self._request = None
