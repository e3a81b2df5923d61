"""Names for the array types that cross module boundaries, and a median for short lists."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Float32: TypeAlias = NDArray[np.float32]
Float64: TypeAlias = NDArray[np.float64]
Int64: TypeAlias = NDArray[np.int64]


def median(values: Iterable[float]) -> float:
    """The upper one. Those of numpy and `statistics` each import a megabyte on the gateway."""
    ranked = sorted(values)
    return ranked[len(ranked) // 2]
