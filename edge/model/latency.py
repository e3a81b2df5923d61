"""Time the whole path from samples to verdict."""

import itertools
import time
from typing import NamedTuple

from gearsift.edge.core.arrays import Float32
from gearsift.edge.model.diagnoser import Diagnoser

_CALLS = 300  # enough for a 99th percentile
_TIME_LIMIT_S = 0.05  # a slow recipe makes do with fewer, so that the service starts promptly


class Latency(NamedTuple):
    p50_ms: float
    p99_ms: float


def measure_latency(diagnoser: Diagnoser, windows: Float32) -> Latency:
    """One window per call, going round `windows`.

    In processor time, or other programs' work at boot could keep the service from starting.
    """
    diagnoser.diagnose(windows[0])  # the first call pays for allocations
    deadline = time.thread_time() + _TIME_LIMIT_S
    seconds = []
    for window in itertools.islice(itertools.cycle(windows), _CALLS):
        start = time.thread_time()
        diagnoser.diagnose(window)
        seconds.append(time.thread_time() - start)
        if start > deadline:
            break
    seconds.sort()
    return Latency(*(1000 * seconds[int(share * len(seconds))] for share in (0.5, 0.99)))
