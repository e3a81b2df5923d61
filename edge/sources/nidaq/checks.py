"""What a self-test can learn of a DAQ and its sensors."""

from itertools import dropwhile

import numpy as np
from nidaqmx.system import Device

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.errors import SensorError
from gearsift.edge.core.results import Check
from gearsift.edge.sources.base import Stream
from gearsift.edge.sources.nidaq.acquisition import open_task
from gearsift.edge.sources.nidaq.channels import AnalogInput
from gearsift.edge.sources.nidaq.settings import NidaqSettings

_AVERAGED_S = 1.0
_IEPE_OFFSET_V = 0.1  # behind the coupling capacitor, once settled
_ANALOG_OFFSET = 0.1  # of full scale: an analog part's own offset, besides gravity


def check_sensors(settings: NidaqSettings) -> list[Check]:
    checks: list[Check] = []
    try:
        with open_task(settings) as (task, stream):
            checks += map(_identity, task.devices)
            checks += map(_bias, settings.inputs(), _settled_means(stream).tolist())
    except SensorError as error:
        checks.append(Check("DAQ", False, str(error)))
    return checks


def _identity(device: Device) -> Check:
    name = f"identity {device.name}"
    if device.is_simulated:
        return Check(name, False, f"a simulated {device.product_type}, which measures nothing")
    return Check(name, True, f"{device.product_type}, serial number {device.serial_num:X}")


def _settled_means(stream: Stream) -> Float64:
    total, count = np.zeros(len(stream.info.names)), 0
    for block in dropwhile(lambda block: block.start_s < stream.settling_s, stream.blocks):
        total += block.samples.sum(axis=1)
        count += block.samples.shape[1]
        if count >= _AVERAGED_S * stream.info.rate:
            break
    return total / count


def _bias(channel: AnalogInput, mean_g: float) -> Check:
    volts = channel.zero_g_v + mean_g * channel.volts_per_g
    if channel.iepe:
        passed = abs(volts) <= _IEPE_OFFSET_V
        remedy = "check the sensor and its cable, or raise `settling_s`"
    else:
        passed = abs(mean_g) <= 1 + _ANALOG_OFFSET * channel.full_scale
        remedy = "check the sensor's supply and cable, and `zero_g_v`"
    detail = f"rests at {volts:.3f} V ({mean_g:+.2f} g)"
    return Check(f"bias {channel.name}", passed, detail if passed else f"{detail}: {remedy}")
