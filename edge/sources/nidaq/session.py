"""Own an empty DAQmx task, in this machine's driver or on NI's gRPC Device Server."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc
import nidaqmx
from nidaqmx import SessionInitializationBehavior as Behavior
from nidaqmx.errors import DaqError, RpcError

from gearsift.edge.core.errors import SensorError

_CLOSING_S = 2.0
_WATCH_S = 0.5  # a task in use is read ten times a second
_SLOW_CALLS = ("/TaskControl", "/StartTask")  # these reserve a chassis and synchronize modules
_SLOW_FACTOR = 5
_READ_MARGIN_S = 0.5  # lets the driver's own timeout, which says more, arrive first
_CHANNEL_OPTIONS = (
    ("grpc.enable_http_proxy", 0),  # connect to the configured host only
    ("grpc.use_local_subchannel_pool", 1),  # inherit no back-off from an earlier connection
)

log = logging.getLogger(__name__)


@contextmanager
def new_task(name: str, server: str | None, timeout_s: float) -> Iterator[nidaqmx.Task]:
    """Leaving the block never raises, and takes a few seconds at most."""
    if server is None:
        with _closing(nidaqmx.Task(name)) as task:
            yield task
        return
    with grpc.insecure_channel(f"dns:///{server}", _CHANNEL_OPTIONS) as connection:
        channel = grpc.intercept_channel(connection, _Deadline(timeout_s))
        with _closing(_remote_task(name, channel)) as task:
            yield task


def _remote_task(name: str, channel: grpc.Channel) -> nidaqmx.Task:
    """A server keeps the task of a client that died, and with it the hardware. Replace it."""

    def session(behavior: Behavior) -> nidaqmx.Task:
        options = nidaqmx.GrpcSessionOptions(channel, name, initialization_behavior=behavior)
        return nidaqmx.Task(name, grpc_options=options)

    try:
        return session(Behavior.INITIALIZE_SERVER_SESSION)
    except RpcError as error:
        if error.rpc_code != grpc.StatusCode.ALREADY_EXISTS:
            raise
    earlier = session(Behavior.ATTACH_TO_SERVER_SESSION)
    if _is_being_read(earlier):
        raise SensorError("another gearsift, such as the service, is using the DAQ: stop it first")
    earlier.close()
    return session(Behavior.INITIALIZE_SERVER_SESSION)


def _is_being_read(task: nidaqmx.Task) -> bool:
    with suppress(DaqError):  # a task that has failed, or never started, has no position
        position = task.in_stream.curr_read_pos
        time.sleep(_WATCH_S)
        return bool(task.in_stream.curr_read_pos != position)
    return False


@contextmanager
def _closing(task: nidaqmx.Task) -> Iterator[nidaqmx.Task]:
    def close() -> None:
        try:
            task.close()
        except Exception as error:
            log.debug("could not clear the DAQ task: %s", error)

    try:
        yield task
    finally:
        # A call into the local driver takes no deadline, so it is abandoned if it hangs.
        closer = threading.Thread(target=close, name="nidaq-close", daemon=True)
        closer.start()
        closer.join(_CLOSING_S)


class _Deadline(grpc.UnaryUnaryClientInterceptor):  # type: ignore[misc]
    """nidaqmx sets no deadline, so it would wait for ever on a stalled server."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s

    def intercept_unary_unary(self, proceed: Callable[..., Any], call: Any, request: Any) -> Any:
        factor = _SLOW_FACTOR if call.method.endswith(_SLOW_CALLS) else 1
        return proceed(call._replace(timeout=factor * self._timeout_s + _READ_MARGIN_S), request)
