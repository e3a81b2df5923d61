"""Start a drain process, listen to it, and end it."""

import fcntl
import functools
import logging
import os
import selectors
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.sources.adxl import drain
from gearsift.edge.sources.clock import Batch

_PIPE_BYTES = 2**18  # five seconds or more at any rate
_SILENCE_S = 5.0  # the process reports a silent chip sooner, unless the bus hangs
_EXIT_S = 1.0
# A bare stand-in for the package spares the process its imports: a megabyte for each sensor.
_PROGRAM = """import sys
for name in "gearsift", "gearsift.edge":
    sys.modules[name] = type(sys)(name)
    sys.modules[name].__path__ = [sys.argv[1]]
from gearsift.edge.sources.adxl.drain import main
main(*sys.argv[2:])"""

log = logging.getLogger(__name__)


@contextmanager
def draining(name: str, arguments: list[object]) -> Iterator[Iterator[Batch]]:
    """The batches of a process given `arguments`, which are those of `drain.main`."""
    try:
        process = _start(arguments)
    except OSError as error:
        raise SensorError(f"{name}: its reader cannot start: {error.strerror}") from error
    assert process.stdin
    assert process.stdout
    try:
        with suppress(OSError):  # the default size still holds over a second
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        yield _batches(name, process.stdout.fileno())
    finally:
        process.stdin.close()
        process.stdout.close()
        try:
            process.wait(_EXIT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # stuck in the kernel; reaped later
                process.wait(_EXIT_S)


def _start(arguments: list[object]) -> subprocess.Popen[bytes]:
    edge = Path(__file__).parents[2]
    command = [sys.executable, "-P", "-c", _PROGRAM, str(edge), *map(str, arguments)]
    # It inherits this mask, so signals that systemd sends to the whole service never reach it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP, signal.SIGINT, signal.SIGTERM})
    try:
        pipe = subprocess.PIPE
        return subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, start_new_session=True)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _batches(name: str, pipe: int) -> Iterator[Batch]:
    selector = selectors.PollSelector()
    selector.register(pipe, selectors.EVENT_READ)
    while selector.select(_SILENCE_S):
        header = os.read(pipe, drain.HEADER.size)
        if not header:
            raise SensorError(f"{name}: the process that reads it has ended: see the system log")
        kind, size, first_s, rate = drain.HEADER.unpack(header)
        payload = os.read(pipe, size)
        match kind:
            case drain.INPUT_ERROR:
                raise InputError(f"{name}: {payload.decode()}")
            case drain.SENSOR_ERROR:
                raise SensorError(f"{name}: {payload.decode()}")
            case drain.NO_PRIORITY:
                _notice_no_priority()
            case _:
                yield Batch(payload, first_s, rate, kind == drain.SAMPLES_AFTER_GAP)
    raise SensorError(f"{name}: its bus has hung for {_SILENCE_S:g} s: check the cable")


@functools.cache  # once is enough
def _notice_no_priority() -> None:
    log.warning(
        "ADXL sensors are read without real-time priority, so a busy machine will lose samples: "
        "allow priority %d (LimitRTPRIO in systemd, ulimit -r in a shell)",
        drain.PRIORITY,
    )
