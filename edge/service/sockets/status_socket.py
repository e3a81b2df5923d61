"""The running monitor's latest status, for `gearsift status` on the same machine.

Its socket only ever sends: one JSON object to each caller, and then it hangs up.
"""

import socket
import time
from pathlib import Path

import msgspec

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Event, Status
from gearsift.edge.service.sockets.local_socket import LocalServer, call

SOCKET_NAME = "status.sock"
STALE_AFTER_S = 5.0  # ten statuses have failed to come
_ANSWER_S = 3.0


class NoAnswerError(RuntimeError):
    """A monitor is there, but it is frozen or has no status yet."""


class StatusSocket(LocalServer):
    name = "status"

    def __init__(self, state_dir: Path) -> None:
        self._latest: tuple[Status, float] | None = None  # and when it came
        super().__init__(state_dir, SOCKET_NAME)

    def publish(self, event: Event) -> None:
        if isinstance(event, Status):
            self._latest = event, time.monotonic()

    def _permit(self, address: Path) -> None:
        address.chmod(0o666)  # the folder's permissions decide who may ask

    def _attend(self, caller: socket.socket) -> None:
        if self._latest:
            status, received = self._latest
            aged = _aged(status, time.monotonic() - received)
            caller.sendall(msgspec.json.encode(aged, enc_hook=float))


def fetch_status(state_dir: Path) -> Status | None:
    """None if no monitor is running. Raises NoAnswerError if one is, and gives no status.

    The ages in it are as of now. If it is stale, `working` is false and `problems` says so.
    """
    try:
        answer = call(state_dir, SOCKET_NAME, _ANSWER_S)
    except (FileNotFoundError, NotADirectoryError, ConnectionError):
        return None
    except PermissionError as error:
        raise InputError(f"this user may not read {state_dir}: use sudo") from error
    except (TimeoutError, BlockingIOError) as error:
        raise NoAnswerError("it does not answer") from error
    if not answer:
        raise NoAnswerError("it is still starting")
    try:
        return msgspec.json.decode(answer, type=Status)
    except msgspec.DecodeError as error:
        raise NoAnswerError("its answer is from another version of gearsift") from error


def _aged(status: Status, age_s: float) -> Status:
    def older(seconds: float | None) -> float | None:
        return None if seconds is None else round(seconds + age_s, 3)

    replace = msgspec.structs.replace
    joints = [
        replace(joint, data_age_s=older(joint.data_age_s), judged_age_s=older(joint.judged_age_s))
        for joint in status.joints
    ]
    if age_s <= STALE_AFTER_S:
        return replace(status, joints=joints)
    problems = status.problems | {"monitor": f"its latest status is {age_s:.0f} s old"}
    return replace(status, joints=joints, working=False, problems=problems)
