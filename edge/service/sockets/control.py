"""How `gearsift alarm` reaches the running monitor: one line of JSON each way."""

import logging
import os
import pwd
import socket
import struct
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from typing import Annotated

import msgspec

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Action, Event
from gearsift.edge.service.sockets.local_socket import LocalServer, call

SOCKET_NAME = "control.sock"
LONGEST_REASON = 500  # characters
_LONGEST_REQUEST = 8192  # bytes
_OBEYING_S = 10.0
_CREDENTIALS = struct.Struct("iII")  # process, user, group

log = logging.getLogger(__name__)


class Command(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    action: Action
    joint: str
    reason: Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_REASON)]
    until: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    sudo_user: Annotated[str, msgspec.Meta(max_length=64)] | None = None  # believed only of root


class _Reply(msgspec.Struct, frozen=True):
    done: bool
    text: str


@dataclass(frozen=True)
class Order:
    """A command that waits for the analysis thread."""

    command: Command
    user: str
    outcome: Future[_Reply] = field(default_factory=Future)

    def carry_out(self, obey: Callable[[Command, str], str]) -> None:
        if self.outcome.set_running_or_notify_cancel():
            try:
                self.outcome.set_result(_Reply(True, obey(self.command, self.user)))
            except InputError as error:
                self.outcome.set_result(_Reply(False, str(error)))
            except Exception as error:  # a command must not end the watching
                log.exception("the command %s failed", self.command.action)
                self.outcome.set_result(_Reply(False, f"the command failed: {error!r}"))


class ControlSocket(LocalServer):
    name = "control"

    def __init__(self, state_dir: Path, orders: SimpleQueue[Order]) -> None:
        self._orders = orders
        super().__init__(state_dir, SOCKET_NAME)

    def publish(self, event: Event) -> None:
        pass

    def _permit(self, address: Path) -> None:
        group = self._folder.stat().st_gid
        if address.stat().st_gid != group:
            with suppress(PermissionError):
                os.chown(address, -1, group)
        address.chmod(0o660 if address.stat().st_gid == group else 0o600)

    def _attend(self, caller: socket.socket) -> None:
        with caller.makefile("rb") as stream:
            request = stream.readline(_LONGEST_REQUEST)
        try:
            command = msgspec.json.decode(request, type=Command)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            reply = _Reply(False, f"the monitor cannot read the command: {error}")
        else:
            self._orders.put(order := Order(command, _user_of(caller, command)))
            try:
                reply = order.outcome.result(_OBEYING_S)
            except TimeoutError:
                busy = _Reply(False, "the monitor is busy, and has done nothing: try again")
                reply = busy if order.outcome.cancel() else order.outcome.result()
        caller.sendall(msgspec.json.encode(reply))


def _user_of(caller: socket.socket, command: Command) -> str:
    """As the kernel says, so that no one can sign with another's name."""
    credentials = caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    uid = _CREDENTIALS.unpack(credentials)[1]
    if uid == 0 and command.sudo_user:
        return f"{command.sudo_user} (as root)"
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"user {uid}"


def send(state_dir: Path, command: Command) -> str:
    """What the monitor did. Raises InputError if it did nothing."""
    try:
        answer = call(state_dir, SOCKET_NAME, 2 * _OBEYING_S, msgspec.json.encode(command) + b"\n")
        reply = msgspec.json.decode(answer, type=_Reply)
    except (FileNotFoundError, NotADirectoryError, ConnectionError) as error:
        raise InputError(f"no monitor is running on {state_dir}: start it first") from error
    except PermissionError as error:
        raise InputError(f"this user may not: use sudo, or join {state_dir}'s group") from error
    except (TimeoutError, BlockingIOError, msgspec.DecodeError) as error:
        raise InputError("the monitor does not answer: see 'gearsift status'") from error
    if not reply.done:
        raise InputError(reply.text)
    return reply.text
