"""Set a task up for continuous sampling, and read it in blocks."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import nidaqmx
import numpy as np
from nidaqmx.constants import AcquisitionType, Coupling, TaskMode, TerminalConfiguration
from nidaqmx.errors import DaqError
from nidaqmx.stream_readers import AnalogMultiChannelReader

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.errors import SensorError
from gearsift.edge.sources.base import Stream
from gearsift.edge.sources.nidaq.channels import AnalogInput
from gearsift.edge.sources.nidaq.failures import NO_SUCH_PROPERTY, OVERFLOWS, explained
from gearsift.edge.sources.nidaq.session import new_task
from gearsift.edge.sources.nidaq.settings import NidaqSettings

_BLOCK_S = 0.1
_BUFFER_S = 5.0
_MOST_VALUES = 500_000  # in one read: gRPC refuses replies over 4 MiB
_CLOCK_DRIFT = 2e-4  # between the DAQ's clock and this machine's, at most
_INSIDE = 0.9999  # keeps a limit, converted to g and back, within the device's range

log = logging.getLogger(__name__)


@contextmanager
def open_stream(settings: NidaqSettings) -> Iterator[Stream]:
    with open_task(settings) as (_, stream):
        yield stream


@contextmanager
def open_task(settings: NidaqSettings) -> Iterator[tuple[nidaqmx.Task, Stream]]:
    channels, server = settings.inputs(), settings.address()
    # The name outlasts a restart and most edits, so that an abandoned task can be found again.
    name = f"gearsift-{channels[0].device.lower()}"
    with explained(server, starting=True), new_task(name, server, settings.timeout_s) as task:
        for channel in channels:
            _add_channel(task, channel, settings)
        task.timing.cfg_samp_clk_timing(
            settings.rate,
            sample_mode=AcquisitionType.CONTINUOUS,
            samps_per_chan=round(_BUFFER_S * settings.rate),
        )
        rate = float(task.timing.samp_clk_rate)
        if not math.isclose(rate, settings.rate, rel_tol=1e-4):
            log.info(
                "%s runs at %g Hz, as it has no %g Hz", channels[0].device, rate, settings.rate
            )
        # A committed task keeps its hardware, and its sensors powered, across a stop and start.
        task.control(TaskMode.TASK_COMMIT)
        reader = _Reader(task, channels, rate, settings)
        reader.start()
        bandwidth_hz = settings.bandwidth_hz
        info = SignalInfo(
            rate,
            "g",
            tuple(channel.name for channel in channels),
            full_scale=tuple(channel.full_scale for channel in channels),
            bandwidth_hz=bandwidth_hz if bandwidth_hz and bandwidth_hz < rate / 2 else None,
        )
        yield task, Stream(info, reader.blocks(), settings.settling())


def _add_channel(task: nidaqmx.Task, channel: AnalogInput, settings: NidaqSettings) -> None:
    limit = _INSIDE * settings.range_v / (channel.volts_per_g if channel.iepe else 1)
    common = {
        "terminal_config": TerminalConfiguration[settings.terminal.upper()],
        "min_val": -limit,
        "max_val": limit,
    }
    if channel.iepe:
        added = task.ai_channels.add_ai_accel_chan(
            channel.physical,
            sensitivity=1000 * channel.volts_per_g,
            current_excit_val=settings.excitation_ma / 1000,
            **common,
        )
    else:
        added = task.ai_channels.add_ai_voltage_chan(channel.physical, **common)
    try:
        added.ai_coupling = Coupling.AC if channel.iepe else Coupling.DC
    except DaqError as error:
        if error.error_code != NO_SUCH_PROPERTY:  # a device whose coupling is fixed
            raise


class _Reader:
    def __init__(
        self, task: nidaqmx.Task, channels: list[AnalogInput], rate: float, settings: NidaqSettings
    ) -> None:
        self._task, self._rate = task, rate
        self._server, self._timeout_s = settings.address(), settings.timeout_s
        self._shape = (len(channels), min(int(_BLOCK_S * rate), _MOST_VALUES // len(channels)))
        self._in_volts = [(row, each) for row, each in enumerate(channels) if not each.iepe]
        self._reader = AnalogMultiChannelReader(task.in_stream)
        self._reader.verify_array_shape = False  # which costs a call for every read
        self._position = 0  # samples read since the task last started

    def start(self) -> None:
        self._task.start()
        self._position = 0

    def blocks(self) -> Iterator[Block]:
        size = self._shape[1]
        passed = 0  # samples since the stream began, lost ones too
        began = time.monotonic()
        with explained(self._server, starting=False):
            while True:
                lost = 0
                try:
                    samples = self._read()
                except DaqError as error:
                    if error.error_code not in OVERFLOWS:
                        raise
                    samples = self._read_afresh()
                    due = round((time.monotonic() - began) * self._rate)
                    lost = max(size, due - size - passed)
                start, passed = passed + lost, passed + lost + size
                # The promptest read tells best when the stream began by this machine's clock.
                began = min(began + _CLOCK_DRIFT * _BLOCK_S, time.monotonic() - passed / self._rate)
                yield Block(samples, start / self._rate, after_gap=lost > 0, lost=lost)

    def _read_afresh(self) -> Float64:
        """An overflow stops the sampling but not the sensors, so they need not settle again."""
        self._task.stop()
        self.start()
        self._read()  # holds the start-up of the converter's filter
        return self._read()

    def _read(self) -> Float64:
        samples = np.empty(self._shape)
        size = self._shape[1]
        count = self._reader.read_many_sample(samples, size, self._timeout_s)
        self._position += size
        if count != size or not np.isfinite(samples).all():
            raise SensorError("the DAQ gave an incomplete block of samples")
        # A server lets any client read a task by its name, and each would get only a share.
        if self._server is not None and self._task.in_stream.curr_read_pos != self._position:
            raise SensorError("another program has taken over the DAQ's task: stop one of the two")
        for row, channel in self._in_volts:
            samples[row] -= channel.zero_g_v
            samples[row] /= channel.volts_per_g
        return samples
