"""What the outputs that answer requests have in common."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from gearsift.edge.core.errors import InputError, NotYetError
from gearsift.edge.core.events import Event, Status
from gearsift.edge.outputs.base import Output

STALE_S = 3.0  # six statuses missed

_REMEDIES = {
    errno.EADDRINUSE: "stop the program that uses it, or choose another `port`",
    errno.EACCES: "choose a `port` from 1024 up",
}


class Listener(Output):
    """Answers from the latest status, so it has no queue and drops nothing."""

    _latest: tuple[Status, float] | None = None

    def publish(self, event: Event) -> None:
        if isinstance(event, Status):
            self._latest = event, monotonic()

    def latest(self) -> tuple[Status | None, float]:
        """The latest status and its age in seconds. Any thread may ask."""
        if self._latest is None:
            return None, float("inf")
        status, received = self._latest
        return status, monotonic() - received


def is_valid(status: Status, age_s: float) -> bool:
    """Whether the status still describes the joints."""
    return status.working and age_s <= STALE_S


@contextmanager
def binding(address: str, port: int) -> Iterator[None]:
    """Explain a failure to listen."""
    try:
        yield
    except OSError as error:
        code = error.errno or 0  # negative from a failed look-up of the name
        cause = os.strerror(code) if code > 0 else error.strerror or "No such address"
        remedy = _REMEDIES.get(code, "set `address` to one of this machine's own")
        # After a power cut the gateway may be up before its switch, and systemd must try again.
        kind = InputError if code in _REMEDIES else NotYetError
        raise kind(f"cannot listen on {address} port {port} ({cause}): {remedy}") from error
