"""The driver's errors in plain words, and whether trying again can help."""

from collections.abc import Iterator
from contextlib import contextmanager

from grpc import StatusCode
from nidaqmx import errors

from gearsift.edge.core.errors import InputError, SensorError

OVERFLOWS = (-200279, -200361, -200010)
NO_SUCH_PROPERTY = -200452

_MAY_PASS = {
    OVERFLOWS: "the DAQ's buffer keeps overflowing: lower `rate`, or check its link",
    (-200284,): "the DAQ has stopped giving samples: check its cable and power",
    (-200045, -88705, -88708, -88709, -88710, -50405): (
        "the DAQ was unplugged or reset: check its cable and power"
    ),
    (-201003, -200324, -201390): "the DAQ cannot be reached: check its cable and power",
    # The driver forgets the name of a device that is unplugged, so this may be no misspelling.
    (-200220,): "the driver knows no such device: plug it in, or correct its name in `channels`",
    (-50103, -200022, -200089): "the DAQ is reserved by another task: stop the program using it",
    (-201420,): "the DAQ is reserved by another computer: release it there",
    (-200088,): "the driver has dropped the task, as it does when its server restarts",
}
_NEVER_WORKS = {
    (-200170,): "the device has no such input: correct `channels`",
    (-200431,): "the device cannot make this measurement: correct `input`",
    (-200332, -200081): "the device cannot sample so fast: lower `rate`",
    (-200559,): "the devices cannot share a task: give each a source of its own",
    (-200077,): "the device refuses a value: check `excitation_ma`, `range_v`, `rate`, `terminal`",
}
_DETAILS = ("Property", "Requested", "Possible", "You Can", "Maximum", "Minimum", "Device", "Phys")


@contextmanager
def explained(server: str | None, *, starting: bool) -> Iterator[None]:
    """Raise InputError or SensorError instead. Settings are to blame only while `starting`."""
    try:
        yield
    except errors.RpcError as error:
        raise SensorError(f"the NI gRPC server at {server} {_server_fault(error)}") from error
    except errors.DaqError as error:
        code = error.error_code
        kind = InputError if starting and any(code in codes for codes in _NEVER_WORKS) else None
        lines = [line.strip() for line in str(error).strip().splitlines()]
        causes = (text for codes, text in (_MAY_PASS | _NEVER_WORKS).items() if code in codes)
        details = [line for line in lines[1:] if line.startswith(_DETAILS)]
        evidence = "; ".join([f"NI-DAQmx error {code}", *details])
        raise (kind or SensorError)(f"{next(causes, lines[0])} ({evidence})") from error
    except errors.Error as error:  # the driver is missing, too old, or not made for this platform
        raise InputError(
            "this machine has no usable NI-DAQmx driver: install it, or set `server` to a "
            "computer that runs NI's gRPC Device Server"
        ) from error


def _server_fault(error: errors.RpcError) -> str:
    if error.rpc_code == StatusCode.DEADLINE_EXCEEDED:
        return "has stopped answering: check it and the network"
    if error.rpc_code == StatusCode.UNAVAILABLE:
        return "cannot be reached: check that it runs, and accepts this machine without TLS"
    return f"refused a call: {' '.join(str(error.description).split())}"
