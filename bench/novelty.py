"""Measure the `unknown` verdict and the healthy baseline on real recordings.

GEARSIFT_DATA=DIR python bench/novelty.py [--recipe NAME] [--window N] [--epochs N] [ROW]...

Everything learns from the first 70% of each recording, and is tested on the rest. `wear` learns
from the first 20% of each bearing's life.
"""

import argparse
import csv
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from scipy.stats import spearmanr

from gearsift.edge import Diagnoser, Result
from gearsift.edge.core.arrays import Float32, Int64
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundling import WINDOW, from_recordings, learn_bundle
from gearsift.edge.monitor.alarms import AlarmMachine, Seen
from gearsift.edge.monitor.settings import AlarmSettings
from gearsift.edge.monitor.state import AlarmState
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.entries import Entry
from gearsift.edge.recordings.catalog.healthy import healthy_labels
from gearsift.edge.recordings.catalog.signal import common_signal
from gearsift.export.assembly import assemble, model_spec
from gearsift.train.data.dataset import Dataset, load_dataset
from gearsift.train.data.splits import hold_out
from gearsift.train.recipes import Recipe, find_recipe
from gearsift.train.training import train

SETS = ("gear", "cwru", "hit", "adxl")
DATA = Path(os.environ.get("GEARSIFT_DATA", "."))
NOISE_WINDOWS = 100  # of each colour, at each level

Rows = Iterator[tuple[str, str]]


@cache
def load(name: str, window: int) -> Dataset:
    return load_dataset(DATA / name, ReadOptions(), lambda rate: window)


def load_for(name: str, recipe: Recipe) -> Dataset:
    return load(name, recipe.window_at(load(name, WINDOW).signal.rate))


def of_type(dataset: Dataset, part: Int64, kind: str) -> tuple[Int64, Int64]:
    """The windows of `part` whose label is of that type, and the others."""
    chosen = np.array([label.split("/")[0] == kind for label in dataset.labels])
    return part[chosen[dataset.classes[part]]], part[~chosen[dataset.classes[part]]]


def as_windows(samples: Float32, rpm: object = None) -> Windows:
    wide = samples.astype(np.float64)
    return Windows(wide, wide, [0.0] * len(wide), after_gap=True).at(rpm)


def windows_of(dataset: Dataset, part: Int64) -> Windows:
    return as_windows(dataset.windows[part], dataset.examples(part).rpm)


def shares(results: Iterable[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    found = ", ".join(f"{n / counts.total():.2%} {verdict}" for verdict, n in counts.most_common())
    return f"{found} | {counts.total()}"


def exported(dataset: Dataset, recipe: Recipe) -> Diagnoser:
    healthy = healthy_labels(dataset.labels, None)
    run = train(dataset, recipe, hold_out(dataset, "time", 0), healthy, seed=0)
    return Diagnoser.load(assemble(run, model_spec(recipe, None, None, 0)))


def left_out(recipe: Recipe) -> Rows:
    full = load_for("cwru", recipe)
    for kind in ("ball", "inner", "outer"):
        kept = of_type(full, np.arange(len(full.classes)), kind)[1]
        numbers, classes = np.unique(full.classes[kept], return_inverse=True)
        per_window = ("windows", "recordings", "start_s", "continues")
        rest = replace(
            full,
            labels=tuple(full.labels[number] for number in numbers),
            classes=classes,
            **{name: getattr(full, name)[kept] for name in per_window},
        )
        judge = exported(rest, recipe).diagnose_windows
        new, known = of_type(full, hold_out(full, "time", 0).test, kind)
        yield f"cwru without {kind}: {kind}", shares(judge(windows_of(full, new)))
        yield f"cwru without {kind}: known classes", shares(judge(windows_of(full, known)))


def elsewhere(recipe: Recipe) -> Rows:
    for name in SETS:
        dataset = load_for(name, recipe)
        diagnoser, own = exported(dataset, recipe), hold_out(dataset, "time", 0).test
        yield (
            f"{name} classifier: own",
            shares(diagnoser.diagnose_windows(windows_of(dataset, own))),
        )
        yield from _strangers(f"{name} classifier", name, diagnoser)


def _strangers(title: str, name: str, diagnoser: Diagnoser) -> Rows:
    """Rates and axes that `diagnose` would refuse are forced to fit, which is the harder test."""
    signal, results = diagnoser.signal, []
    axes = len(signal.channels)
    for other in (load(other, WINDOW) for other in SETS if other != name):
        test = hold_out(other, "time", 0).test
        for part in np.split(test, np.flatnonzero(np.diff(other.recordings[test])) + 1):
            joined = np.concatenate(other.windows[part], axis=1)
            joined = joined[np.arange(axes) % len(joined)] - joined.mean()
            samples = soxr.resample(joined.T.copy(), other.signal.rate, signal.rate).T
            count = samples.shape[1] // signal.window
            cut = samples[:, : count * signal.window].reshape(axes, count, signal.window)
            results += diagnoser.diagnose_windows(as_windows(cut.swapaxes(0, 1).copy()))
    yield f"{title}: the other sets", shares(results)

    white = np.random.default_rng(0).normal(size=(NOISE_WINDOWS, axes, signal.window))
    spectrum = np.fft.rfft(white)
    pink = np.fft.irfft(spectrum / np.sqrt(1 + np.arange(spectrum.shape[2])), signal.window)
    unit_noise = np.concatenate([white, pink / pink.std()]) / np.sqrt(axes)
    levels = diagnoser.idle_rms * np.array([2, 4, 6, 10, 20, 50])  # healthy lies near 5
    noise = np.concatenate([level * unit_noise for level in levels])
    yield f"{title}: white and pink noise", shares(diagnoser.diagnose_windows(as_windows(noise)))


def baselines(recipe: Recipe) -> Rows:
    for name in SETS:
        dataset = load(name, WINDOW)
        split = hold_out(dataset, "time", 0)
        early = of_type(dataset, np.union1d(split.train, split.validation), "healthy")[0]
        parts = np.split(early, np.flatnonzero(np.diff(dataset.recordings[early])) + 1)
        bundle = learn_bundle((windows_of(dataset, part) for part in parts), dataset.signal)
        diagnoser = Diagnoser.load(bundle)
        tests = zip(("healthy", "faulty"), of_type(dataset, split.test, "healthy"), strict=True)
        for kind, part in tests:
            for speed, rpm in (("given", dataset.examples(part).rpm), ("not given", None)):
                results = diagnoser.diagnose_windows(as_windows(dataset.windows[part], rpm))
                yield f"{name} baseline: {kind}, rpm {speed}", shares(results)
        yield from _strangers(f"{name} baseline", name, diagnoser)


def _alarmed(results: list[Result], seconds: float) -> Iterator[int]:
    """The windows after which the gearbox alarm stands."""
    machine = AlarmMachine("bearing", state := AlarmState(), AlarmSettings())
    for number, result in enumerate(results):
        machine.observe(
            Seen.STANDSTILL if result.verdict == "idle" else Seen.JUDGED, seconds, result
        )
        if "gearbox" in state.standing and state.standing["gearbox"].level == "alarm":
            yield number


def wear(recipe: Recipe) -> Rows:
    """Each snapshot gives one window, and the service's default rule weighs them end to end."""
    for index in sorted(DATA.glob("wear/*/index.csv")):
        rows = list(csv.DictReader(index.read_text().splitlines()))
        life = np.array([float(row["life"]) for row in rows])
        entries = [Entry(index.parent / row["path"], "healthy") for row in rows]
        learned = int((life <= 0.2).sum())
        signal = common_signal(entries[:learned], lambda rate: WINDOW)
        diagnoser = Diagnoser.load(learn_bundle(from_recordings(entries[:learned], signal), signal))
        results = [next(diagnoser.diagnose_file(entry.path)) for entry in entries[learned:]]
        life, novelty = life[learned:], np.array([result.novelty for result in results], float)

        firsts = []
        # Each snapshot first stands for unbroken signal, and then for its own length.
        for seconds in (AlarmSettings().raise_after_s, signal.window_s):
            first = next((life[n] for n in _alarmed(results, seconds)), None)
            firsts.append("never" if first is None else f"at {first:.1%} of life")
        steps = np.digitize(life, [0.4, 0.6, 0.8, 0.95])
        trend = ", ".join(f"{np.median(novelty[steps == step]):.2f}" for step in range(5))
        text = (
            f"alarm {firsts[0]} by three snapshots, {firsts[1]} by seconds of signal; median "
            f"novelty up to 40, 60, 80, 95 and 100% of life: {trend}; rank correlation with age "
            f"{spearmanr(life, novelty).statistic:.2f}"
        )
        yield f"wear {index.parent.name}", f"{text} | {len(results)}"


def main() -> None:
    rows = {row.__name__: row for row in (baselines, wear, left_out, elsewhere)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(rows))
    parser.add_argument("--recipe")
    parser.add_argument("--window", type=int, help="in place of the recipe's")
    parser.add_argument("--epochs", type=int, help="fewer than the recipe's, for a quick look")
    args = parser.parse_args()
    recipe = find_recipe(args.recipe).adjusted(window=args.window, epochs=args.epochs)
    print(f"Classifiers: {recipe.name}\n\n| Test | Result | Windows |\n|---|---|---|")
    for name in args.rows or rows:
        for title, result in rows[name](recipe):
            print(f"| {title} | {result} |", flush=True)


if __name__ == "__main__":
    main()
