"""Timing that gives fair ratios on a machine that is not quiet, and real windows to time."""

import argparse
import gc
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import TypeVar

import numpy as np
import soundfile

from gearsift.edge.core.arrays import Float64

Input = TypeVar("Input")


def benchmark_options(
    description: str | None, lengths: Sequence[int], rounds: int = 7
) -> argparse.Namespace:
    """The command line of a benchmark on `real_windows`: `lengths`, `rounds` and `seed`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("lengths", nargs="*", type=int, default=lengths)
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not os.environ.get("GEARSIFT_DATA"):
        parser.error("set GEARSIFT_DATA to a folder of WAV recordings")
    return options


def real_windows(length: int, count: int, seed: int) -> list[Float64]:
    """Windows from random places in random WAV files below the folder that GEARSIFT_DATA names."""
    random, folder = np.random.default_rng(seed), Path(os.environ["GEARSIFT_DATA"])
    files = [path for path in sorted(folder.rglob("*.wav")) if soundfile.info(path).frames > length]
    windows = []
    for index in random.integers(len(files), size=count):
        start = random.integers(soundfile.info(files[index]).frames - length)
        samples, _ = soundfile.read(files[index], length, start, always_2d=True)
        windows.append(samples[:, 0].copy())
    return windows


def seconds_per_call(
    contenders: Mapping[str, Callable[[Input], object]],
    inputs: Sequence[Input],
    rounds: int = 7,
    batch_seconds: float = 0.002,
    clock: Callable[[], float] = perf_counter,
) -> dict[str, float]:
    """Each contender's mean time over the inputs.

    The contenders take turns, so that a slow spell of the machine hits them all. Each is timed over
    batches of inputs short enough to fit between interruptions, and every batch counts with its
    best round. Give many different inputs: a CPU learns the branches of one that repeats.
    For calls too long to escape interruption, give `time.process_time` as the clock.
    """
    batch_size = {}
    for name, call in contenders.items():
        call(inputs[0])  # the first call may import or allocate
        batch_size[name] = max(1, int(batch_seconds / _seconds(call, inputs[:1], clock)))

    best: dict[str, dict[int, float]] = {name: {} for name in contenders}
    gc.disable()
    try:
        for _ in range(rounds):
            for name, call in contenders.items():
                for start in range(0, len(inputs), batch_size[name]):
                    seconds = _seconds(call, inputs[start : start + batch_size[name]], clock)
                    best[name][start] = min(seconds, best[name].get(start, seconds))
    finally:
        gc.enable()
    return {name: sum(batches.values()) / len(inputs) for name, batches in best.items()}


def _seconds(
    call: Callable[[Input], object], batch: Sequence[Input], clock: Callable[[], float]
) -> float:
    start = clock()
    for item in batch:
        call(item)
    return clock() - start


def print_header(*titles: str) -> None:
    """Begin a Markdown table."""
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
