"""The controller's motion message over MQTT, and which ones to believe."""

import math
from datetime import UTC, datetime
from time import monotonic
from typing import Annotated

import msgspec

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.blocks import MotionReport
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.settings import Routine, Seconds

_ROUTE = "mqtt"
_MAX_BYTES = 1024
_MAX_AGE_S = 1.0  # either way, by the message's own time
_RESTART_S = 5.0  # without a good message, after which a controller may count afresh


class MotionMessage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rpm: Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)] | None
    seq: Annotated[int, msgspec.Meta(ge=0)]
    routine: Routine = 0
    inhibit: bool = False
    valid_s: Seconds | None = None
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


# Not strict, because controllers that build JSON from strings often quote their numbers.
_DECODER = msgspec.json.Decoder(MotionMessage, strict=False)


class MotionReceiver:
    """Passes one joint's messages on to its track."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._accepted: MotionMessage | None = None
        self._accepted_at = -math.inf
        self._previous_seq = -1  # whether or not it was accepted

    def receive(self, payload: bytes, retained: bool) -> None:
        """Raise InputError for a message that does not count.

        It may have been meant to say that the speed has changed, so it also ends the report.
        """
        try:
            if retained:
                raise InputError("it is retained: publish it without the retain flag")
            message = _decode(payload)
            repeated = message == self._accepted
            if not repeated:
                self._accept(message)
        except InputError:
            self._track.withdraw(monotonic(), _ROUTE)
            raise
        if repeated:  # MQTT may deliver twice, which must not end a good report either
            raise InputError("it repeats the one before: raise `seq` with each message")

    def _accept(self, message: MotionMessage) -> None:
        rising, self._previous_seq = message.seq > self._previous_seq, message.seq
        if self._accepted is not None and message.seq <= self._accepted.seq:
            silent = monotonic() - self._accepted_at > _RESTART_S
            if not (silent and rising and message.seq < self._accepted.seq):
                raise InputError("its `seq` has not risen: raise it with each message")
        age_s = (datetime.now(UTC) - message.time).total_seconds() if message.time else 0.0
        valid_s = (message.valid_s or math.inf) - max(age_s, 0.0)
        if abs(age_s) > _MAX_AGE_S or valid_s <= 0:
            raise InputError("its `time` is not now: check the network, and set both clocks")
        self._accepted, self._accepted_at = message, monotonic()
        report = MotionReport(
            monotonic(), message.rpm or 0, message.routine, message.inhibit, valid_s
        )
        self._track.add(report, _ROUTE)


def _decode(payload: bytes) -> MotionMessage:
    example = 'send JSON like {"rpm": 1500, "seq": 1}'
    if len(payload) > _MAX_BYTES:
        raise InputError(f"it is over {_MAX_BYTES} bytes: {example}")
    try:
        return _DECODER.decode(payload)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"it is malformed ({str(error)[:100]!r}): {example}") from error
