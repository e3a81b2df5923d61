"""Count what `gearsift inspect` finds in real recordings, simulated gearboxes and plain noise.

GEARSIFT_DATA=FOLDER python bench/findings.py
"""

import argparse
import csv
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from time import process_time

import numpy as np

from gearsift.edge import read
from gearsift.edge.analysis.findings import examine
from gearsift.edge.core.arrays import Float64
from gearsift.edge.machine.drivetrain import Machine, describe
from gearsift.train.simulator.choices import LABELS
from gearsift.train.simulator.rig import Rig

BEARING_6205 = describe({"bearing": [{"balls": 9, "ball_diameter": 7.94, "pitch_diameter": 39.04}]})
MACHINES = {
    "cwru": BEARING_6205,
    "hit": BEARING_6205,
    "gear": describe({"stage": [{"type": "gear", "driver": 15, "driven": 110}]}),
}
SIMULATED = describe(
    {
        "stage": [{"type": "gear", "driver": 17, "driven": 61}],
        "bearing": [{"balls": 9, "ball_diameter": 23, "pitch_diameter": 100}],
    }
)
Case = tuple[str, Float64, float, Machine, float]  # group, samples, rate, machine, rpm


def real(folder: Path, skipped_share: float) -> Iterator[Case]:
    for name, machine in MACHINES.items():
        with (folder / name / "manifest.csv").open() as file:
            for row in csv.DictReader(file):
                recording = read(folder / name / row["path"], float(row.get("rate", 0)) or None)
                samples = recording.samples[:, int(skipped_share * recording.samples.shape[1]) :]
                kind = "outer_014" if "outer_014" in row["path"] else row["label"].split("/")[0]
                yield f"{name} {kind}", samples, recording.rate, machine, float(row["rpm"])


def generated(noises: int) -> Iterator[Case]:
    for label in LABELS:
        for serial, rpm in enumerate(range(1200, 4800, 400)):
            rig = Rig(seed=7, serial=serial, rpm=rpm)
            samples = np.concatenate([block.samples for block in rig.run(label, 3)], axis=1)
            yield f"simulated {label}", samples, rig.rate, SIMULATED, rpm
    random = np.random.default_rng(0)
    for _ in range(noises):
        samples = random.standard_t(random.choice([3, 100]), (1, random.integers(2000, 40_000)))
        yield "noise", samples, 10_000, SIMULATED, random.uniform(600, 4000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--error", type=float, default=0, help="of the given speed, such as 0.03")
    parser.add_argument("--skip", type=float, default=0, help="share of each real recording")
    parser.add_argument("--noises", type=int, default=300, help="recordings of plain noise")
    options = parser.parse_args()
    if not os.environ.get("GEARSIFT_DATA"):
        parser.error("set GEARSIFT_DATA to the folder of real recordings")

    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    spent_s, count = 0.0, 0
    for cases in (real(Path(os.environ["GEARSIFT_DATA"]), options.skip), generated(options.noises)):
        for group, samples, rate, machine, rpm in cases:
            began = process_time()
            found = examine(samples, rate, ["0"], machine, rpm * (1 + options.error)).findings
            spent_s, count = spent_s + process_time() - began, count + samples.size
            outcomes[group][" then ".join(each.part for each in found) or "nothing"] += 1
    for group, counts in outcomes.items():
        print(f"{group:24}", "; ".join(f"{parts}: {n}" for parts, n in counts.most_common()))
    print(f"{1e9 * spent_s / count:.0f} ms of CPU per million samples")


if __name__ == "__main__":
    main()
