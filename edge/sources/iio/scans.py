"""The layout of a scan: one sample of each enabled channel, as the kernel packs them."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.sources.iio.sysfs import Device

_TYPE = re.compile(r"([bl])e:([su])(\d+)/(8|16|32|64)(?:X(\d+))?(?:>>(\d+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Field:
    offset: int  # bytes into the scan
    storage: str  # a NumPy type, unsigned
    signed: bool
    bits: int
    shift: int


@dataclass(frozen=True)
class ScanLayout:
    fields: dict[str, Field]  # by channel, such as in_accel_x
    size: int  # bytes

    def values(self, data: bytes, channel: str) -> NDArray[np.int64]:
        field = self.fields[channel]
        stored = np.ndarray(len(data) // self.size, field.storage, data, field.offset, (self.size,))
        at_top = stored.astype(np.uint64) << np.uint64(64 - field.bits - field.shift)
        if field.signed:
            return at_top.view(np.int64) >> (64 - field.bits)
        return (at_top >> np.uint64(64 - field.bits)).view(np.int64)


def channels(device: Device) -> list[str]:
    return [path.name.removesuffix("_en") for path in device.path.glob("scan_elements/*_en")]


def read_layout(device: Device) -> ScanLayout:
    """Each field is aligned to its own size, and the scan to its largest field."""

    def element(channel: str, attribute: str) -> str:
        return device.get(f"scan_elements/{channel}_{attribute}")

    enabled = [channel for channel in channels(device) if element(channel, "en") == "1"]
    fields, end, largest = {}, 0, 1
    for channel in sorted(enabled, key=lambda channel: int(element(channel, "index"))):
        described = element(channel, "type")
        if not (parts := _TYPE.fullmatch(described)):
            raise InputError(f"{device} stores {channel} as {described!r}, which is not supported")
        order, sign, bits, storage_bits, repeat, shift = parts.groups()
        storage = np.dtype(f"{'>' if order == 'b' else '<'}u{int(storage_bits) // 8}")
        size = storage.itemsize * int(repeat or 1)
        end += -end % size
        fields[channel] = Field(end, storage.str, sign in "sS", int(bits), int(shift or 0))
        end, largest = end + size, max(largest, size)
    return ScanLayout(fields, end + -end % largest)
