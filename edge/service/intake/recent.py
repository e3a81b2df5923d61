"""The last few seconds of one joint's samples."""

from collections import deque

import numpy as np

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.blocks import Block


class Recent:
    """Holds no gap: the owner clears it at each."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[float, Float32]] = deque()  # each with its start, in seconds
        self._rate = 1.0
        self.end_s = 0.0

    def append(self, block: Block, rate: float, keep_s: float) -> None:
        self._pieces.append((block.start_s, block.samples.astype(np.float32)))
        self._rate = rate
        self.end_s = block.start_s + block.samples.shape[1] / rate
        while len(self._pieces) > 1 and self._pieces[1][0] <= self.end_s - keep_s:
            self._pieces.popleft()

    def clear(self) -> None:
        self._pieces.clear()

    def since(self, start_s: float) -> Block | None:
        """The samples from `start_s` on, or as many of them as are held."""
        if not self._pieces:
            return None
        samples = np.concatenate([piece for _, piece in self._pieces], axis=1, dtype=np.float64)
        count = min(samples.shape[1], round((self.end_s - start_s) * self._rate))
        return Block(samples[:, -count:], self.end_s - count / self._rate) if count > 0 else None
