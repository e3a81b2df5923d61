"""Find an IIO device, and read and write its attributes."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gearsift.edge.core.errors import InputError, SensorError

DEVICES = Path("/sys/bus/iio/devices")


def find(device: str, folder: Path) -> "Device":
    """`device` is a name, a label, `iio:deviceN`, or the sysfs folder of it or of its parent."""
    if "/" in device:
        path = (folder / device).resolve()
        inside = [path] if path.name.startswith("iio:device") else sorted(path.glob("iio:device*"))
        found = [Device(path) for path in inside if path.is_dir()]
        present = []
    else:
        present = [Device(path) for path in sorted(DEVICES.glob("iio:device*"))]
        found = [one for one in present if device in (one.path.name, one.name, one.get("label"))]
    if not found:
        others = f" (there is {', '.join(one.name for one in present)})" if present else ""
        raise SensorError(
            f"there is no IIO device {device}{others}: check its cable, its driver and `device`"
        )
    if len(found) > 1:
        parents = ", ".join(str(one.path.resolve().parent) for one in found)
        raise InputError(
            f"{len(found)} IIO devices match {device}: set `device` to one of {parents}"
        )
    return found[0]


class Device:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = self.get("name") or path.name

    def __str__(self) -> str:
        return f"the {self.name} at {self.path.name}"

    def first(self, *attributes: str) -> str | None:
        """The first of these that the device has."""
        return next((name for name in attributes if (self.path / name).exists()), None)

    def get(self, attribute: str | None) -> str:
        """Empty if the device lacks it."""
        if attribute is None or not self.first(attribute):
            return ""
        with explained(self.path / attribute):
            return (self.path / attribute).read_text().strip()

    def set(self, attribute: str, value: object) -> None:
        path = self.path / attribute
        with explained(path, f" to {value}"):
            path.write_text(f"{value}\n")

    def choices(self, attribute: str) -> list[str]:
        """The values listed for an attribute, in rising order. Empty if any in a span will do."""
        listed = self.get(f"{attribute}_available")
        return [] if listed.startswith("[") else sorted(listed.split(), key=float)


@contextmanager
def explained(path: Path, setting: str = "") -> Iterator[None]:
    """Turn a failure to use `path` into a SensorError that names the remedy."""
    try:
        yield
    except OSError as error:
        match errno.errorcode.get(error.errno or 0):
            case "EACCES" | "EPERM":
                problem = (
                    f"this user may not use {path}: run gearsift service install for the udev "
                    "rules, or give the user's group access"
                )
            case "EROFS":
                problem = f"{path} is read-only: set ProtectKernelTunables=no in the systemd unit"
            case "EBUSY":
                problem = f"{path} is in use: stop the gearsift service or the other reader"
            case "EINVAL" if setting:
                problem = f"the driver refuses to set {path}{setting}: check `rate` and `trigger`"
            case _:
                problem = f"{path} is not available ({error.strerror}): check the sensor's cable"
        raise SensorError(problem) from error
