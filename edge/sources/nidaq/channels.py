"""The analog inputs of a task, and the sensor on each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from gearsift.edge.core.errors import InputError

MAX_INPUTS = 256
_RUN = re.compile(r"/?(\w[\w-]*)/ai(\d{1,3})(?::(?:ai)?(\d{1,3}))?", re.ASCII | re.IGNORECASE)

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class AnalogInput:
    physical: str  # such as cDAQ1Mod1/ai0
    name: str
    iepe: bool
    volts_per_g: float
    zero_g_v: float
    full_scale: float  # g

    @property
    def device(self) -> str:
        return self.physical.partition("/")[0]


def expand(entry: str) -> list[str]:
    """Each input of a list in NI's notation, such as "Dev1/ai0:2, Dev2/ai0"."""
    inputs: list[str] = []
    for text in entry.split(","):
        run = _RUN.fullmatch(text.strip())
        if run is None:
            raise InputError(
                f"`channels` holds {text.strip()!r}, which is no analog input: "
                'write it like "cDAQ1Mod1/ai0" or "cDAQ1Mod1/ai0:2"'
            )
        first, last = int(run[2]), int(run[3] or run[2])
        step = 1 if last >= first else -1
        inputs += [f"{run[1]}/ai{number}" for number in range(first, last + step, step)]
        if len(inputs) > MAX_INPUTS:
            raise InputError(f"`channels` names over {MAX_INPUTS} inputs: name fewer")
    return inputs


def spread(key: str, given: _Value | tuple[_Value, ...], sizes: Sequence[int]) -> list[_Value]:
    """A value for each input, from one for all, one for each entry of `channels`, or one each.

    `sizes` counts the inputs of each entry.
    """
    if not isinstance(given, tuple):
        return [given] * sum(sizes)
    if len(given) == sum(sizes):
        return list(given)
    if len(given) == len(sizes):
        return [value for value, size in zip(given, sizes, strict=True) for _ in range(size)]
    raise InputError(
        f"`{key}` has {len(given)} values for {sum(sizes)} channels: "
        "give a single value, or one for each channel, or one for each entry of `channels`"
    )
