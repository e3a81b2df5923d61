"""Events as lines of JSON on standard output, written by a thread so that no reader can block."""

import io
import os
import select
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from gearsift.edge.core.events import Alarm, Event, Judged, StateChange, Summary
from gearsift.edge.outputs.base import Output

# A line is queued while fewer bytes than this are waiting, which keeps room for those that matter.
_WINDOW_LIMIT = 2 * 2**20
_CHANGE_LIMIT = 3 * 2**20
_ALARM_LIMIT = 4 * 2**20
_REPLAY_BACKLOG = 2**16  # bytes
_STALL_S = 3.0
_CLOSE_S = 10.0  # for a reader that is slow, but still reading
_RETRY_S = 0.5


class StdoutOutput(Output):
    name = "stdout"

    def __init__(self) -> None:
        self._stream = sys.stdout
        self._descriptor: int | None = None
        # A write stalled inside the stream would hold its lock, and so block the exit.
        with suppress(io.UnsupportedOperation):  # a stream in memory, which cannot stall
            self._descriptor = os.dup(self._stream.fileno())
        self._stream.flush()
        self._lines: deque[bytes] = deque()
        self._backlog = 0  # bytes, those being written included
        self._moved = time.monotonic()  # when the backlog began, or last shrank
        self._closed = False
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="stdout", daemon=True).start()

    def publish(self, event: Event) -> None:
        if isinstance(event, Judged):
            self._enqueue(event.results, _WINDOW_LIMIT)
        elif isinstance(event, StateChange | Summary):
            self._enqueue([event], _CHANGE_LIMIT)
        elif isinstance(event, Alarm):
            self._enqueue([event], _ALARM_LIMIT)
        with self._changed:
            if self._backlog and time.monotonic() > self._moved + _STALL_S:
                self.problem = self.problem or "its reader has stopped reading"

    def wait_for_room(self) -> None:
        self._wait_for_backlog(_REPLAY_BACKLOG, deadline=float("inf"))

    def close(self) -> None:
        self._wait_for_backlog(0, deadline=time.monotonic() + _CLOSE_S)
        with self._changed:
            self.dropped += len(self._lines)
            self._lines.clear()
            self._closed = True
            self._changed.notify_all()

    def _enqueue(self, items: Sequence[object], limit: int) -> None:
        lines = [msgspec.json.encode(item) + b"\n" for item in items]
        with self._changed:
            if not self._backlog:
                self._moved = time.monotonic()
            for line in lines:
                if self._backlog < limit:
                    self._lines.append(line)
                    self._backlog += len(line)
                else:
                    self.dropped += 1
            self._changed.notify_all()

    def _wait_for_backlog(self, size: int, deadline: float) -> None:
        """Until at most `size` bytes are waiting, the reader stalls, or the deadline passes."""
        with self._changed:
            while self._backlog > size:
                patience = min(self._moved + _STALL_S, deadline) - time.monotonic()
                if patience <= 0:
                    return
                self._changed.wait(patience)

    def _run(self) -> None:
        while chunk := self._next_chunk():
            lost, problem = 0, None
            try:
                self._write(chunk)
            except (ConnectionError, ValueError):
                lost, problem = chunk.count(b"\n"), "its reader has gone"
            with self._changed:
                self._backlog -= len(chunk)
                self._moved = time.monotonic()
                self.dropped += lost
                self.problem = problem
                self._changed.notify_all()
        if self._descriptor is not None:
            os.close(self._descriptor)

    def _next_chunk(self) -> bytes:
        """Whole lines that a pipe takes at once, so that neither a notice nor the exit cuts one."""
        chunk = b""
        with self._changed:
            self._changed.wait_for(lambda: self._lines or self._closed)
            while self._lines and (not chunk or len(chunk + self._lines[0]) <= select.PIPE_BUF):
                chunk += self._lines.popleft()
        return chunk

    def _write(self, chunk: bytes) -> None:
        if self._descriptor is None:
            self._stream.write(chunk.decode())
            self._stream.flush()
            return
        while chunk and not self._closed:
            try:
                chunk = chunk[os.write(self._descriptor, chunk) :]
            except BlockingIOError:
                select.select([], [self._descriptor], [], _RETRY_S)
            except ConnectionError:
                raise
            except OSError as error:  # such as a full disk, which may get room again
                self.problem = f"cannot write: {error.strerror}"
                time.sleep(_RETRY_S)
