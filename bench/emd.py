"""Time `emd` against pyemd-rs, at equal work in float64, on windows of real recordings.

GEARSIFT_DATA=path/to/recordings python bench/emd.py [LENGTH ...]
"""

import numpy as np
import pyemd_rs
from timing import benchmark_options, real_windows, seconds_per_call

from gearsift.edge.core.arrays import Float64
from gearsift.edge.kernels import emd, instruction_sets, using_instruction_set

LENGTHS = (137, 274, 1024, 4096, 20480, 48000)
SAMPLES_PER_LENGTH = 100_000


def peer(x: Float64) -> int:
    """Ten sifts per IMF, until the extrema run out, as in `emd`. Returns the number of IMFs."""
    imfs, _ = pyemd_rs.emd(
        x,
        max_iteration=11,
        svar_thresh=0,
        energy_ratio_thresh=0,
        std_thresh=0,
        range_thresh=0,
        total_power_thresh=0,
    )
    return len(imfs)


def main() -> None:
    options = benchmark_options(__doc__, LENGTHS)
    print("| n | IMFs, ours / peer | Instruction set | emd, us | pyemd-rs, us | Ratio |")
    print("|---|---|---|---|---|---|")
    for length in options.lengths:
        windows = real_windows(length, max(4, SAMPLES_PER_LENGTH // length), options.seed)
        ours, theirs = np.mean([(len(emd(x)) - 1, peer(x)) for x in windows], axis=0)
        for name in reversed(instruction_sets()):
            with using_instruction_set(name):
                seconds = seconds_per_call({"emd": emd, "peer": peer}, windows, options.rounds)
            print(
                f"| {length:,} | {ours:.2f} / {theirs:.2f} | {name} | {seconds['emd'] * 1e6:,.1f} "
                f"| {seconds['peer'] * 1e6:,.1f} | {seconds['peer'] / seconds['emd']:.1f}x |"
            )


if __name__ == "__main__":
    main()
