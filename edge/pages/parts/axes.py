"""An axis's range, and where its labels stand."""

import math
from dataclasses import dataclass

import numpy as np

from gearsift.edge.core.arrays import Float64


@dataclass(frozen=True)
class Axis:
    low: float
    high: float  # above `low`
    ticks: tuple[tuple[float, str], ...]
    label: str = ""


def number_axis(
    low: float, high: float, label: str = "", *, steps: int = 4, widen: bool = True
) -> Axis:
    """Round labels, about `steps` apart from end to end. `widen` moves the ends out to them."""
    if not high - low > 1e-9 * max(abs(low), abs(high), 1e-20):  # a flat signal
        margin = abs(low) / 10
        low, high = (low - margin, high + margin) if margin > 1e-20 else (0, 1)
    rough = (high - low) / steps
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * size for size in (1, 2, 5, 10) if decade * size >= rough * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    values = [index * step for index in range(first, last + 1)]
    if widen:
        low, high = values[0], values[-1]
    ticks = [(value, _short(value)) for value in values if low <= value <= high]
    return Axis(low, high, tuple(ticks), label)


def extent(*arrays: Float64) -> tuple[float, float]:
    """The least and greatest finite value, or zeros if there is none."""
    values = np.concatenate([array.ravel() for array in arrays])
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)


def _short(value: float) -> str:
    for suffix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
