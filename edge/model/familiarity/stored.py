"""Arrays as a manifest holds them."""

import numpy as np

from gearsift.edge.core.arrays import Float64


def unpacked(stored: bytes) -> Float64:
    return np.frombuffer(stored, "<f4").astype(np.float64)
