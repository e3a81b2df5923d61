"""The process that keeps one chip's FIFO empty, whatever the monitor is doing.

It writes messages to standard output, a pipe, which is also its only buffer. It ends when its
standard input closes, as it does when the monitor dies.
"""

import contextlib
import os
import select
import struct
import time

from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.sources.adxl import chips
from gearsift.edge.sources.adxl.bus import I2c, Spi
from gearsift.edge.sources.clock import Batch, Batcher

# Kind, payload bytes, and for samples the time of the first and the rate. A message is shorter
# than PIPE_BUF, so it is written whole or not at all.
HEADER = struct.Struct("=BHdd")
SAMPLES, SAMPLES_AFTER_GAP, NO_PRIORITY, INPUT_ERROR, SENSOR_ERROR = range(5)
PRIORITY = 10  # below the kernel's interrupt threads, which the bus needs

_STDIN, _STDOUT = 0, 1
_SAMPLES_A_POLL = 10  # of the FIFO's 32
_LONGEST_POLL_S = 0.007
_OVERDUE_SAMPLES = 4  # a FIFO that stays empty this long means that the chip has paused
_PATIENCE_S = 1.5
_LONGEST_CHARGE_S = 0.1  # of patience, by one poll: a pause of ours is no fault of the sensor

_SILENT = "it answers but makes no samples: check its supply, or replace it"
_CORRUPT = "its transfers keep arriving corrupt: shorten the cable, or lower `bus_hz`"
_OVERRUN = "its FIFO keeps overflowing: lower `rate`, or speed up the bus"


def main(family: str, bus_kind: str, path: str, *numbers: str) -> None:
    try:
        _run(family, bus_kind, path, *map(int, numbers))
    except BrokenPipeError:
        pass
    except InputError as error:
        _report(INPUT_ERROR, str(error))
    except SensorError as error:
        _report(SENSOR_ERROR, str(error))
    except OSError as error:
        _report(SENSOR_ERROR, f"it does not answer ({error.strerror}): check its cable and supply")


def _run(
    family: str,
    bus_kind: str,
    path: str,
    address: int,
    bus_hz: int,
    halvings: int,
    range_step: int,
    force: int,
) -> None:
    kind: type[chips.Chip] = getattr(chips, family)
    bus = Spi(path, bus_hz, kind.spi) if bus_kind == "spi" else I2c(path, address)
    chip = kind(bus, halvings, range_step, force)
    chip.identify()
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(PRIORITY))
    except OSError:
        _report(NO_PRIORITY, "")
    try:
        chip.start()
        os.set_blocking(_STDOUT, False)
        _drain(chip, kind.top_rate / 2**halvings)
    finally:
        with contextlib.suppress(OSError):
            chip.stop()


def _drain(chip: chips.Chip, nominal_rate: float) -> None:
    batcher = Batcher(nominal_rate, chip.sample_bytes)
    poll_s = min(_SAMPLES_A_POLL / nominal_rate, _LONGEST_POLL_S)
    fruitless_s, trouble, dropped = 0.0, _SILENT, False
    polled_s = sampled_s = time.monotonic()
    # Each poll sleeps a little, so that a slow bus cannot make a real-time process spin.
    while not _stopped_within(max(polled_s + poll_s - time.monotonic(), poll_s / 10)):
        previous_s, polled_s = polled_s, time.monotonic()
        try:
            count = chip.count()
            doubt_s = (time.monotonic() - polled_s) / 2
            data = chip.pop(count)
        except chips.OverrunError:
            batches, trouble = batcher.gap(), _OVERRUN
        except (chips.CorruptError, OSError):
            batches, trouble = batcher.gap(), _CORRUPT
        else:
            if data:
                sampled_s = polled_s + 2 * doubt_s
            paused = (polled_s - sampled_s) * nominal_rate > _OVERDUE_SAMPLES
            batches = batcher.gap() if paused else batcher.add(data, polled_s + doubt_s, doubt_s)

        fruitless_s += min(polled_s - previous_s, _LONGEST_CHARGE_S)
        for batch in batches:
            dropped = not _send(batch, batch.after_gap or dropped)
            fruitless_s, trouble = 0.0, _SILENT
        if fruitless_s > _PATIENCE_S:
            raise SensorError(_cause(chip) or trouble)


def _stopped_within(seconds: float) -> bool:
    return bool(select.select([_STDIN], [], [], seconds)[0])


def _cause(chip: chips.Chip) -> str | None:
    """Why the samples stopped, if the chip's registers tell."""
    try:
        chip.identify()
    except InputError:  # it was the right chip a moment ago
        return _CORRUPT
    return None if chip.is_set_up() else "it has lost its settings: check its supply and cable"


def _send(batch: Batch, after_gap: bool) -> bool:
    """False if the pipe is full."""
    kind = SAMPLES_AFTER_GAP if after_gap else SAMPLES
    try:
        os.write(
            _STDOUT, HEADER.pack(kind, len(batch.data), batch.first_s, batch.rate) + batch.data
        )
    except BlockingIOError:
        return False
    return True


def _report(kind: int, text: str) -> None:
    payload = text.encode()
    os.set_blocking(_STDOUT, True)
    with contextlib.suppress(BrokenPipeError):
        os.write(_STDOUT, HEADER.pack(kind, len(payload), 0, 0) + payload)
