"""Small data sets of noise, for tests of how data is divided."""

import csv

import numpy as np

from gearsift.edge.recordings import ReadOptions
from gearsift.train.data.dataset import load_dataset
from support.signals import write_wav

WINDOW = 64


def write_manifest(folder, rows):
    """Each row holds the manifest's cells, and optionally `samples` or a count of `windows`."""
    rng = np.random.default_rng(0)
    cells = []
    for number, row in enumerate(map(dict, rows)):
        samples = row.pop("samples", rng.normal(size=row.pop("windows", 20) * WINDOW))
        write_wav(folder / f"{number}.wav", samples, row.pop("rate", 1000))
        cells.append({"path": f"{number}.wav", **row})
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(key for row in cells for key in row))
        writer.writeheader()
        writer.writerows(cells)
    return folder / "manifest.csv"


def dataset_of(folder, rows):
    return load_dataset(write_manifest(folder, rows), ReadOptions(), lambda rate: WINDOW)
