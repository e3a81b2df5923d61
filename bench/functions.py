"""Time the Python API on awkward simulated inputs, each function beside its fastest peer.

OPENBLAS_NUM_THREADS=1 python bench/functions.py

Lengths are odd or prime. A peer is given the contiguous float64 that it needs, and pays for that.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import eemd
import emd
import numpy as np
import soundfile
import vmd
from numpy.typing import NDArray
from timing import print_header, print_row, seconds_per_call

from gearsift import edge
from gearsift.edge.core.arrays import Float64
from gearsift.edge.kernels import indicators, instruction_sets, survey, using_instruction_set

RATE = 25_600
LAYOUTS: dict[str, Callable[[Float64], NDArray[Any]]] = {
    "float64": lambda x: x,
    "int16": lambda x: (2000 * x).astype(np.int16),
    "strided": lambda x: np.stack([x, x, x], axis=1)[:, 1],
}
Call = Callable[[Any], object]


def numpy_indicators(x: Float64) -> object:
    """The sums and extremes from which the fifteen follow."""
    centred, energies = x - x.mean(), x * x
    squares = centred * centred
    moments = squares.mean(), squares.dot(centred), squares.dot(squares)
    return moments, x.min(), x.max(), abs(x).mean(), energies.dot(np.log(energies + 1e-300))


def numpy_survey(x: Float64) -> object:
    low, high = x.min(), x.max()
    longest_run = np.diff(np.flatnonzero(x[1:] != x[:-1])).max()
    return x.std(), np.count_nonzero(x == low), np.count_nonzero(x == high), longest_run


# Each function's call, its peer's name and call, and the lengths.
KERNELS: dict[str, tuple[Call, str, Call, tuple[int, ...]]] = {
    "emd": (edge.emd, "pyemd-rs", emd.peer, (101, 1009, 25_601)),
    "eemd": (partial(edge.eemd, members=eemd.MEMBERS), "modewise", eemd.peer, (331,)),
    "vmd": (
        partial(vmd.ours, iterations=50),
        "modewise",
        partial(vmd.peer, iterations=50),
        (333, 10_007),
    ),
    "indicators": (indicators, "numpy", numpy_indicators, (101, 100_003)),
    "survey": (lambda x: survey(x[None, None]), "numpy", numpy_survey, (101, 100_003)),
}


def signals(length: int, count: int) -> Iterator[Float64]:
    """A modulated mesh tone in noise."""
    random, steps = np.random.default_rng(length), np.arange(length)
    for mesh in random.uniform(0.1, 0.6, count):
        yield np.sin(mesh * steps) * (1 + np.sin(mesh * steps / 23) / 2) + random.normal(
            0, 0.5, length
        )


def on_float64(call: Call, x: NDArray[Any]) -> object:
    return call(np.ascontiguousarray(x, np.float64))


def on_instruction_set(name: str, call: Call, x: NDArray[Any]) -> object:
    with using_instruction_set(name):
        return call(x)


def kernels() -> None:
    names = instruction_sets()[::-1]
    print_header("Function", "n", "Input", "Peer", "Peer, us", *(f"{n}, us (ratio)" for n in names))
    for function, (ours, peer_name, peer, lengths) in KERNELS.items():
        contenders = {name: partial(on_instruction_set, name, ours) for name in names}
        contenders["peer"] = partial(on_float64, peer)
        for length in lengths:
            for layout, convert in LAYOUTS.items():
                inputs = list(map(convert, signals(length, max(1, 1000 // length))))
                times = seconds_per_call(contenders, inputs, rounds=3, clock=process_time)
                peer_s = times.pop("peer")
                cells = (f"{1e6 * s:,.1f} ({peer_s / s:.1f}x)" for s in times.values())
                print_row(
                    function, f"{length:,}", layout, peer_name, f"{1e6 * peer_s:,.1f}", *cells
                )


def readers(folder: Path) -> None:
    peers: dict[str, tuple[str, Call]] = {
        "wav": ("soundfile.read", soundfile.read),
        "npy": ("numpy.load", np.load),
        "csv": ("numpy.loadtxt", partial(np.loadtxt, delimiter=",")),
    }
    print_header("`read`", "Samples", "Axes", "ms", "Peer", "Peer, ms", "Ratio")
    for length, axes in ((RATE + 1, 1), (RATE + 1, 3), (500_009, 3)):
        samples = np.stack(list(signals(length, axes)), axis=1) / 8
        soundfile.write(folder / "x.wav", samples, RATE, "PCM_16")
        np.save(folder / "x.npy", samples)
        np.savetxt(folder / "x.csv", samples, "%.6f", ",")
        for suffix, (peer_name, peer) in peers.items():
            contenders = {"ours": partial(edge.read, rate=RATE), "peer": peer}
            times = seconds_per_call(contenders, [folder / f"x.{suffix}"], 5, clock=process_time)
            ours_ms, peer_ms = (f"{1000 * seconds:.2f}" for seconds in times.values())
            ratio = f"{times['peer'] / times['ours']:.2f}x"
            print_row(suffix.upper(), f"{length:,}", axes, ours_ms, peer_name, peer_ms, ratio)


def main() -> None:
    os.environ["RAYON_NUM_THREADS"] = "1"  # read at modewise's first call
    kernels()
    print()
    with tempfile.TemporaryDirectory() as folder:
        readers(Path(folder))


if __name__ == "__main__":
    main()
