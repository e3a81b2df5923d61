"""Time `eemd` against modewise, at equal work on one thread, on windows of real recordings.

GEARSIFT_DATA=path/to/recordings python bench/eemd.py [LENGTH ...]
"""

import os
from functools import partial
from time import process_time

import modewise
from timing import benchmark_options, real_windows, seconds_per_call

from gearsift.edge.core.arrays import Float64
from gearsift.edge.kernels import eemd, instruction_sets, using_instruction_set

LENGTHS = (274, 1024, 4096)
MEMBERS = 100
WINDOWS = 4


def ours(x: Float64, instruction_set: str) -> None:
    with using_instruction_set(instruction_set):
        eemd(x, MEMBERS)


def peer(x: Float64) -> None:
    """White noise of 0.2 standard deviations and floor(log2(n)) - 1 IMFs, as in `eemd`."""
    modewise.eemd(x[None], 1.0, trials=MEMBERS, noise_sd=0.2, stop="fixed", siftings=10)


def main() -> None:
    options = benchmark_options(__doc__, LENGTHS, rounds=3)
    os.environ["RAYON_NUM_THREADS"] = "1"  # read at the peer's first call
    contenders = {name: partial(ours, instruction_set=name) for name in instruction_sets()[::-1]}

    print("| n | Instruction set | eemd, ms | modewise, ms | Ratio |")
    print("|---|---|---|---|---|")
    for length in options.lengths:
        windows = real_windows(length, WINDOWS, options.seed)
        seconds = seconds_per_call(
            {**contenders, "peer": peer}, windows, options.rounds, clock=process_time
        )
        for name in contenders:
            print(
                f"| {length:,} | {name} | {seconds[name] * 1e3:,.2f} "
                f"| {seconds['peer'] * 1e3:,.1f} | {seconds['peer'] / seconds[name]:.1f}x |"
            )


if __name__ == "__main__":
    main()
