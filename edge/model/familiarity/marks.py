"""Whether a window shows what sets its class apart from the others."""

import math

import numpy as np

from gearsift.edge.core.arrays import Float32, Int64
from gearsift.edge.model.bundle.classifier import Discriminants
from gearsift.edge.model.novelty.distance import unpacked


class Marks:
    """The distance from a class's centre along the discriminants, which is 1 at its radius."""

    def __init__(self, stored: Discriminants, columns: Int64 | None = None) -> None:
        self._radii = [radius or math.inf for radius in stored.radii]
        self._columns = slice(None) if columns is None else columns
        self._centres = unpacked(stored.centres).astype(np.float32).reshape(len(stored.radii), -1)
        directions = unpacked(stored.directions).astype(np.float32)
        self._directions = directions.reshape(self._centres.shape[1], -1)

    def __call__(self, number: int, features: Float32) -> float:
        offset = self._directions.dot(features[self._columns]) - self._centres[number]
        return math.sqrt(offset.dot(offset)) / self._radii[number]
