"""A labelled data set of simulated recordings."""

import csv
from itertools import product
from pathlib import Path

import soundfile

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.progress import progress
from gearsift.train.simulator.choices import (
    AXES,
    LABELS,
    MOST_DATASET_BYTES,
    RATE,
    RPM,
    SECONDS,
    SEED,
    UNITS,
)
from gearsift.train.simulator.folder import refilling
from gearsift.train.simulator.rig import UNIT, Rig

_MANIFEST = "manifest.csv"
_BYTES_PER_SAMPLE = 4


def write_dataset(
    folder: str | Path,
    *,
    seed: int = SEED.default,
    rate: float = RATE.default,
    axes: int = AXES.default,
    seconds: float = SECONDS.default,
    units: int = UNITS.default,
    rpm: float = RPM.default,
) -> Path:
    """Record each of `units` gearboxes in every label, and return the manifest's path.

    `folder` must be new, empty, or hold only an earlier run's files, which are replaced.
    """
    asked = {SEED: seed, RATE: rate, AXES: axes, SECONDS: seconds, UNITS: units, RPM: rpm}
    for quantity, value in asked.items():
        quantity.check(value)
    size = len(LABELS) * units * seconds * rate * axes * _BYTES_PER_SAMPLE
    if size > MOST_DATASET_BYTES:
        raise InputError(
            f"the recordings would take {size / 1e9:.1f} GB, past the limit of "
            f"{MOST_DATASET_BYTES / 1e9:g} GB: lower seconds, units, rate or axes"
        )

    with (
        refilling(Path(folder), _MANIFEST) as draft,
        (draft / _MANIFEST).open("w", newline="", encoding="utf-8") as file,
    ):
        manifest = csv.writer(file, lineterminator="\n")
        manifest.writerow(["path", "label", "rate", "unit", "rpm", "group", "simulated"])
        takes = list(product(range(1, int(units) + 1), LABELS))
        for serial, label in progress(takes, "simulating", "files"):
            rig = Rig(seed=int(seed), serial=serial, rate=int(rate), axes=int(axes), rpm=rpm)
            name, group = f"{label}-{serial}.wav", f"gearbox-{rig.seed}-{serial}"
            _record(draft / name, rig, label, seconds)
            manifest.writerow([name, label, rig.rate, UNIT, f"{rpm:g}", group, "yes"])
    return Path(folder) / _MANIFEST


def _record(path: Path, rig: Rig, label: str, seconds: float) -> None:
    try:
        with soundfile.SoundFile(path, "w", rig.rate, rig.axes, "FLOAT") as wav:
            wav.comment = f"Simulated by gearsift: {label}, in {UNIT}"
            for block in rig.run(label, seconds):
                wav.write(block.samples.T)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot write {path}: check that the disk has room") from error
