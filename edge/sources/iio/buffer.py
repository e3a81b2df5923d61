"""Run a device's buffer and read it. The kernel drains the chip, so we may pause for seconds."""

import os
import selectors
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gearsift.edge.core.errors import SensorError
from gearsift.edge.sources.clock import Batch
from gearsift.edge.sources.iio.losses import TIMESTAMP, ByElapsedTime, ByTimestamp, Read
from gearsift.edge.sources.iio.scans import ScanLayout
from gearsift.edge.sources.iio.sysfs import Device, explained

_BUFFER_S = 4.0
_WAKE_S = 0.01
_LARGEST_WATERMARK = 16  # some drivers pass it on to the chip, whose FIFO holds 32
_SILENCE_S = 2.0


class Buffer:
    def __init__(self, device: Device, node: Path, fd: int) -> None:
        self._device, self._node, self._fd = device, node, fd

    def start(self, layout: ScanLayout, rate: float) -> Iterator[Batch]:
        device = self._device
        length = 1 << int(_BUFFER_S * rate).bit_length()  # the kernel rounds up likewise
        watermark = min(max(int(_WAKE_S * rate), 1), _LARGEST_WATERMARK)
        device.set("buffer/length", length)
        if device.first("buffer/watermark"):
            device.set("buffer/watermark", watermark)
        device.set("buffer/enable", 1)
        if TIMESTAMP in layout.fields:
            losses: ByTimestamp | ByElapsedTime = ByTimestamp(layout, rate)
        else:
            losses = ByElapsedTime(layout, rate, watermark)
        patience = _SILENCE_S * rate / watermark
        return self._batches(losses, length * layout.size, patience)

    def _batches(
        self, losses: ByTimestamp | ByElapsedTime, capacity: int, patience: float
    ) -> Iterator[Batch]:
        """`patience` counts reads, not seconds: a pause of ours is no fault of the sensor."""
        selector = selectors.PollSelector()
        selector.register(self._fd, selectors.EVENT_READ)
        fruitless = 0
        while selector.select(_SILENCE_S):
            before_s = time.monotonic()
            with explained(self._node):
                data = os.read(self._fd, capacity)
            if not data:
                raise SensorError(f"{self._device} has gone: check its cable")
            batches = losses.add(Read(data, before_s, time.monotonic()))
            fruitless = 0 if batches else fruitless + 1
            if fruitless > patience:
                raise SensorError(f"{self._device} keeps losing samples: lower `rate`")
            yield from batches
        raise SensorError(
            f"{self._device} has sent nothing for {_SILENCE_S:g} s: "
            "check its cable, and its interrupt line or `trigger`"
        )


@contextmanager
def claimed(device: Device, node: Path) -> Iterator[Buffer]:
    """The buffer, stopped. The kernel admits one reader, so no other's settings are touched."""
    with explained(node):
        fd = os.open(node, os.O_RDONLY | os.O_NONBLOCK)
    try:
        device.set("buffer/enable", 0)
        yield Buffer(device, node, fd)
    finally:
        with suppress(SensorError):
            device.set("buffer/enable", 0)
        with suppress(OSError):
            os.close(fd)
