"""How `gearsift status` and `gearsift alarm` reach the running monitor, on the same machine.

One server listens at two addresses in the state folder, whose permissions differ. A caller at the
first gets the latest status. One at the second sends a line of JSON, and gets the reply.
"""

import logging
import os
import pwd
import selectors
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Command, Status
from gearsift.edge.outputs.fields import FIELDS
from gearsift.edge.outputs.listener import Listener
from gearsift.edge.pages.overview import STALE_AFTER_S

STATUS_SOCKET, CONTROL_SOCKET = "status.sock", "control.sock"
OBEYING_S = 10.0

_ANSWER_S = 3.0
_RETRY_S = 1.0
_LONGEST_REQUEST = 8192  # bytes
_MOST_COMMANDS = 8  # at once
_CREDENTIALS = struct.Struct("iII")  # process, user, group

log = logging.getLogger(__name__)


class NoAnswerError(RuntimeError):
    """A monitor is there, but it is frozen or has no status yet."""


class _Reply(msgspec.Struct, frozen=True):
    done: bool
    text: str


class LocalServer(Listener):
    """Open it only while holding the folder's History: it replaces any socket that is there.

    `obey` takes a command and its user, and returns what was done or raises InputError.
    """

    name = "socket"

    def __init__(self, state_dir: Path, obey: Callable[[Command, str], str]) -> None:
        self._folder, self._obey = state_dir, obey
        self._listeners: dict[str, socket.socket] = {}
        self._selector = selectors.PollSelector()
        self._commands = threading.BoundedSemaphore(_MOST_COMMANDS)
        self._closing = threading.Event()
        self._listen()
        self._thread = threading.Thread(target=self._serve, name=self.name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        for listener in list(self._listeners.values()):
            listener.shutdown(socket.SHUT_RDWR)  # wakes the thread
        self._thread.join(_ANSWER_S)
        for file_name, listener in self._listeners.items():
            listener.close()
            with suppress(OSError):
                (self._folder / file_name).unlink()
        self._listeners = {}

    def _listen(self) -> None:
        problem = None
        for file_name in {STATUS_SOCKET, CONTROL_SOCKET} - self._listeners.keys():
            listener = socket.socket(socket.AF_UNIX)
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                with _address(self._folder, file_name) as address:
                    address.unlink(missing_ok=True)  # left by a monitor that was killed
                    listener.bind(str(address))
                    self._permit(address)
                listener.listen()
            except OSError as error:  # such as a full disk, which must not stop the monitor
                listener.close()
                problem = f"cannot create {self._folder / file_name}: {error.strerror}"
            else:
                self._listeners[file_name] = listener
                self._selector.register(listener, selectors.EVENT_READ, file_name)
        self.problem = problem

    def _permit(self, address: Path) -> None:
        """Set who may call, before anyone can."""
        if address.name == STATUS_SOCKET:
            address.chmod(0o666)  # the folder's permissions decide who may ask
            return
        group = self._folder.stat().st_gid
        if address.stat().st_gid != group:
            with suppress(PermissionError):
                os.chown(address, -1, group)
        address.chmod(0o660 if address.stat().st_gid == group else 0o600)

    def _serve(self) -> None:
        while not self._closing.is_set():
            if self.problem:
                self._listen()
            for key, _ in self._selector.select(_RETRY_S if self.problem else None):
                try:
                    caller = self._listeners[key.data].accept()[0]
                    caller.settimeout(1)
                    if key.data == CONTROL_SOCKET and self._commands.acquire(blocking=False):
                        threading.Thread(
                            target=self._take_command, args=[caller], daemon=True
                        ).start()
                        continue
                    with caller:
                        if key.data == STATUS_SOCKET:
                            self._give_status(caller)
                except OSError:  # the caller has gone, or no descriptor is free
                    self._closing.wait(0.05)

    def _give_status(self, caller: socket.socket) -> None:
        status, age_s = self.latest()
        if status is None:
            return
        joints = [
            replace(joint, **{one.key: one.of(joint, age_s) for one in FIELDS if one.ages})
            for joint in status.joints
        ]
        status = replace(status, joints=joints)
        if age_s > STALE_AFTER_S:
            problems = status.problems | {"monitor": f"its latest status is {age_s:.0f} s old"}
            status = replace(status, working=False, problems=problems)
        caller.sendall(msgspec.json.encode(status, enc_hook=float))

    def _take_command(self, caller: socket.socket) -> None:
        try:
            with suppress(OSError), caller, caller.makefile("rb") as stream:
                reply = self._reply_to(stream.readline(_LONGEST_REQUEST), caller)
                caller.sendall(msgspec.json.encode(reply))
        finally:
            self._commands.release()

    def _reply_to(self, request: bytes, caller: socket.socket) -> _Reply:
        try:
            command = msgspec.json.decode(request, type=Command)
            return _Reply(True, self._obey(command, _user_of(caller, command)))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return _Reply(False, f"the monitor cannot read the command: {error}")
        except InputError as error:
            return _Reply(False, str(error))
        except Exception as error:  # the caller must hear of it, and the watching go on
            log.exception("a command failed")
            return _Reply(False, f"the command failed: {error!r}")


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


def fetch_status(state_dir: Path) -> Status | None:
    """None if no monitor is running. Raises NoAnswerError if one is, and gives no status.

    The ages in it are as of now. If it is stale, `working` is false and `problems` says so.
    """
    try:
        answer = _call(state_dir, STATUS_SOCKET, _ANSWER_S)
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


def send_command(state_dir: Path, command: Command) -> str:
    """What the monitor did. Raises InputError if it did nothing, or nothing that will last."""
    try:
        request = msgspec.json.encode(command) + b"\n"
        answer = _call(state_dir, CONTROL_SOCKET, 3 * OBEYING_S, request)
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


def _call(state_dir: Path, file_name: str, timeout_s: float, request: bytes = b"") -> bytes:
    """All that the server says before it hangs up."""
    with socket.socket(socket.AF_UNIX) as server, _address(state_dir, file_name) as address:
        server.settimeout(timeout_s)
        server.connect(str(address))
        if request:
            server.sendall(request)
        with server.makefile("rb") as stream:
            return stream.read()


@contextmanager
def _address(folder: Path, file_name: str) -> Iterator[Path]:
    """A socket's path may have only 107 bytes, so reach the folder through a descriptor."""
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield Path(f"/proc/self/fd/{descriptor}/{file_name}")
    finally:
        os.close(descriptor)
