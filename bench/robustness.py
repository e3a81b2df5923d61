"""Score the default recipe under noise, at a new load or speed, and with little data.

GEARSIFT_DATA=DIR python bench/robustness.py
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import msgspec

from gearsift.edge.model.bundle.classifier import Score
from gearsift.export.evaluation.results import Evaluation, RecipeResult

LOADS = ("1", "2", "3")  # horsepower


def evaluate(data: str, options: str) -> RecipeResult:
    program, folder = Path(sys.executable).with_name("gearsift"), Path(os.environ["GEARSIFT_DATA"])
    command = [program, "evaluate", folder / data, "--json", *options.split()]
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    return msgspec.json.decode(printed, type=Evaluation).recipes[0]


def row(test: str, scores: Sequence[Score]) -> None:
    accuracy = mean(score.balanced_accuracy for score in scores)
    unknown = mean(score.unknown for score in scores)
    windows = sum(score.windows for score in scores)
    print(f"| {test} | {windows} | {accuracy:.2%} | {unknown:.1%} |", flush=True)


def main() -> None:
    print("| Test | Windows | Accuracy | `unknown` |\n|---|---|---|---|")
    for data in ("gear", "cwru"):
        result = evaluate(data, "--folds 1 --snr 0 --snr -4")
        row(f"{data}, clean", [result.exported])
        for noisy in result.noise:
            row(f"{data}, white noise at {noisy.snr_db:g} dB", [noisy.exported])
    row("cwru, nine windows per class", [evaluate("cwru", "--folds 1 --max-windows 9").exported])
    cases = [case for load in LOADS for case in evaluate("cwru", f"--train-on load={load}").folds]
    others = [case.exported for case in cases if case.name.endswith(LOADS)]
    row(f"cwru, trained on one of 1-3 hp and tested on another: mean of {len(others)}", others)
    for data in ("adxl", "hit"):
        speeds = evaluate(data, "--hold-out rpm").folds
        row(f"{data}, each speed held out", [case.exported for case in speeds])


if __name__ == "__main__":
    main()
