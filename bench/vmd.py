"""Time `vmd` against modewise, at equal iterations on one thread, on windows of real recordings.

GEARSIFT_DATA=path/to/recordings python bench/vmd.py [LENGTH ...]
"""

import os
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from time import process_time

import modewise
import numpy as np
from timing import benchmark_options, real_windows, seconds_per_call

from gearsift.edge.core.arrays import Float64
from gearsift.edge.kernels import instruction_sets, using_instruction_set, vmd

LENGTHS = (1024, 3000, 12000, 48000)
ITERATIONS = (50, 200)
LONG_LENGTHS = (5_000_000, 4_999_999)  # the second is prime, which costs an FFT the most
SAMPLES_PER_LENGTH = 24_000
MODES, ALPHA = 5, 2000


def ours(x: Float64, iterations: int) -> None:
    vmd(x, MODES, ALPHA, tol=0, max_iter=iterations)


def peer(x: Float64, iterations: int) -> None:
    """The same start and update as in `vmd`, with a tolerance that is never met."""
    modewise.vmd(
        x[None],
        1.0,
        MODES,
        ALPHA,
        init="uniform",
        tolerance=1e-300,
        tau=0,
        max_iterations=iterations,
    )


def peak_megabytes(length: int) -> float:
    """Of the whole process, which must be a new one."""
    ours(np.random.default_rng(0).normal(size=length), iterations=2)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> None:
    options = benchmark_options(__doc__, LENGTHS, rounds=3)
    os.environ["RAYON_NUM_THREADS"] = "1"  # read at the peer's first call

    print("| n | Iterations | Instruction set | vmd, us | modewise, us | Ratio |")
    print("|---|---|---|---|---|---|")
    for length, iterations in product(options.lengths, ITERATIONS):
        windows = real_windows(length, max(2, SAMPLES_PER_LENGTH // length), options.seed)
        contenders = {call.__name__: partial(call, iterations=iterations) for call in (ours, peer)}
        for name in reversed(instruction_sets()):
            with using_instruction_set(name):
                seconds = seconds_per_call(contenders, windows, options.rounds, clock=process_time)
            print(
                f"| {length:,} | {iterations} | {name} | {seconds['ours'] * 1e6:,.0f} "
                f"| {seconds['peer'] * 1e6:,.0f} | {seconds['peer'] / seconds['ours']:.1f}x |"
            )

    if options.lengths == LENGTHS:
        print("\n| n | Peak memory, MB |\n|---|---|")
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            for length in LONG_LENGTHS:
                print(f"| {length:,} | {pool.submit(peak_megabytes, length).result():,.0f} |")


if __name__ == "__main__":
    main()
