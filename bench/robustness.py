"""Score a classifier's verdicts at new speeds and loads, under noise, and on what it never learned.

GEARSIFT_DATA=DIR python bench/robustness.py [--recipe NAME] [--set NAME]... [TABLE]...

Every model comes from the ordinary commands, and every verdict from an exported bundle.
"""

import argparse
import csv
import io
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from statistics import mean

import msgspec
import numpy as np
import soxr

from gearsift.edge import Diagnoser, Result
from gearsift.edge.cli.main import main as command_line
from gearsift.edge.core.arrays import Float32
from gearsift.edge.model.bundle.classifier import Score
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.entries import Entry, list_recordings
from gearsift.export.evaluation.metrics import with_noise
from gearsift.export.evaluation.results import Evaluation, RecipeResult
from gearsift.train.data.dataset import Dataset, load_dataset
from gearsift.train.data.splits import hold_out
from gearsift.train.scoring import decided_right

DATA = Path(os.environ.get("GEARSIFT_DATA", "."))
SETS = ("gear", "cwru", "gearbox", "hit", "adxl")
# A column, and its values that are held out. The first of each set also serves `left_out_between`.
BETWEEN = {
    "cwru": [("load", "1", "2"), ("load", "1"), ("load", "2")],
    "gearbox": [("shaft_hz", "35", "45"), ("shaft_hz", "35", "40", "45")],
    "hit": [("rpm", "900")],
    "adxl": [("rpm", "1800")],
}
SNRS_DB = (0, -4)
NOISE_WINDOWS = 100  # of each colour
NOISE_SLOPES = (0, 1, 2)  # of power against frequency: white, pink and brown

Rows = Iterator[Sequence[object]]


class Bench:
    def __init__(self, recipe: str, sets: Sequence[str], folder: Path) -> None:
        self._recipe, self._sets, self._folder = recipe, sets, folder
        self._whole = cache(lambda name: self._exported(recordings(name)))

    def between(self) -> Rows:
        yield "Set", "Held out", "Windows", "Decided and right", "Label right", "Decided and wrong"
        for name in self._sets:
            for column, *values in BETWEEN.get(name, ()):
                held = [one for one in recordings(name) if one.columns[column] in values]
                diagnoser = self._exported([one for one in recordings(name) if one not in held])
                scores = label_scores(diagnosed(diagnoser, held))
                yield name, f"`{column}` {', '.join(values)}", *scores

    def noise(self) -> Rows:
        yield "Set", "Noise", "Windows", "Faults named", "Label right", "Healthy called `fault`"
        for name in self._sets:
            diagnoser = self._whole(name)
            dataset = windows_of(name, diagnoser.signal.window)
            test = dataset.examples(hold_out(dataset, None, 0).test)
            labels = [dataset.labels[number] for number in test.classes]
            for snr_db in (None, *SNRS_DB):
                samples = test.windows if snr_db is None else with_noise(test.windows, snr_db, [0])
                pairs = list(zip(labels, map(diagnoser.diagnose, samples, test.rpm), strict=True))
                faults = label_scores([pair for pair in pairs if pair[0] != "healthy"])
                sound = Counter(result.verdict for label, result in pairs if label == "healthy")
                level = "None" if snr_db is None else f"{snr_db} dB"
                yield name, level, *faults[:3], f"{sound['fault']} of {sound.total()}"

    def beyond(self) -> Rows:
        yield "Test", "Windows", "Decided and right", "Label right"
        if "cwru" in self._sets:
            few = self._evaluate("cwru", "--folds 1 --max-windows 9")
            yield "cwru, nine windows per class", *mean_scores([few.exported])
            loads = ("1", "2", "3")  # horsepower
            results = [self._evaluate("cwru", f"--train-on load={load}") for load in loads]
            cases = [
                one.exported for all_ in results for one in all_.folds if one.name[-1] in loads
            ]
            yield "cwru, trained on one of 1-3 hp and tested on another", *mean_scores(cases)
        for name in ("hit", "adxl"):
            if name in self._sets:
                slowest, _, fastest = self._evaluate(name, "--hold-out rpm").folds
                title = f"{name}, the slowest or the fastest speed held out"
                yield title, *mean_scores([slowest.exported, fastest.exported])

    def left_out(self) -> Rows:
        """Each type of fault in turn. It is tested at the speeds and loads of training."""
        yield "Set", "`rpm`", "Windows", "`healthy`", "`fault`", "Worst type"
        for name in self._sets:
            given, withheld = {}, {}
            for kind, new, known in without_each_fault(name):
                diagnoser = self._exported(known)
                given[kind] = verdicts(diagnosed(diagnoser, new))
                withheld[kind] = verdicts(diagnosed(diagnoser, new, told=False))
            yield name, "Given", *passed(given)
            yield name, "Withheld", *passed(withheld)

    def left_out_between(self) -> Rows:
        """The same, where the speed or load is new as well."""
        yield "Set", "Held out", "Windows", "`healthy`", "`fault`", "Worst type"
        for name in filter(BETWEEN.__contains__, self._sets):
            (column, *values), found = BETWEEN[name][0], {}
            for kind, new, known in without_each_fault(name):
                diagnoser = self._exported([e for e in known if e.columns[column] not in values])
                tested = [entry for entry in new if entry.columns[column] in values]
                found[kind] = verdicts(diagnosed(diagnoser, tested))
            yield name, f"`{column}` {', '.join(values)}", *passed(found)

    def elsewhere(self) -> Rows:
        """Each window is judged twice: with no speed, and at one among those of training."""
        yield "Classifier", "Signal", "Verdicts", "`healthy`", "`fault`"
        rng = np.random.default_rng(0)
        for name in self._sets:
            diagnoser = self._whole(name)
            own = windows_of(name, diagnoser.signal.window)
            foreign = np.concatenate([forced(one, diagnoser) for one in SETS if one != name])
            levels = own.windows.std(axis=2, keepdims=True)
            for title, windows in {
                "The other sets": foreign,
                "The same, at its own levels": at_levels(foreign, levels, rng),
                "White, pink and brown noise": at_levels(plain_noise(diagnoser, rng), levels, rng),
            }.items():
                rpm = rng.uniform(own.rpm.min(), own.rpm.max(), len(windows))
                results = [
                    *map(diagnoser.diagnose, windows),
                    *map(diagnoser.diagnose, windows, rpm),
                ]
                counts = Counter(result.verdict for result in results)
                yield name, title, counts.total(), counts["healthy"], counts["fault"]

    def _exported(self, entries: Sequence[Entry]) -> Diagnoser:
        manifest, run, bundle = (self._folder / name for name in ("manifest.csv", "run", "a.gsift"))
        with manifest.open("w", newline="") as file:
            writer = csv.DictWriter(file, entries[0].columns)
            writer.writeheader()
            writer.writerows({**one.columns, "path": one.path.resolve()} for one in entries)
        gearsift("train", manifest, "--recipe", self._recipe, "--out", run)
        gearsift("export", run, "--out", bundle)
        return Diagnoser.load(bundle)

    def _evaluate(self, name: str, options: str) -> RecipeResult:
        arguments = (DATA / name, "--recipe", self._recipe, "--json", *options.split())
        return msgspec.json.decode(gearsift("evaluate", *arguments), type=Evaluation).recipes[0]


def gearsift(*arguments: str | Path) -> str:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
        status = command_line([str(argument) for argument in arguments])
    if status:
        sys.exit(errors.getvalue())
    return out.getvalue()


@cache
def recordings(name: str) -> list[Entry]:
    return list_recordings(DATA / name, ReadOptions())


@cache
def windows_of(name: str, window: int) -> Dataset:
    return load_dataset(DATA / name, ReadOptions(), lambda rate: window)


def without_each_fault(name: str) -> Iterator[tuple[str, list[Entry], list[Entry]]]:
    """A type of fault, its recordings, and all the others."""
    kinds = {entry.path: entry.label.partition("/")[0] for entry in recordings(name)}
    for kind in sorted({*kinds.values()} - {"healthy"}):
        new = [entry for entry in recordings(name) if kinds[entry.path] == kind]
        yield kind, new, [entry for entry in recordings(name) if kinds[entry.path] != kind]


def diagnosed(
    diagnoser: Diagnoser, entries: Iterable[Entry], *, told: bool = True
) -> list[tuple[str, Result]]:
    """Each window's true label and its result."""
    return [
        (entry.label, result)
        for entry in entries
        for result in diagnoser.diagnose_file(
            entry.path, entry.options, entry.rpm if told else None
        )
    ]


def label_scores(pairs: Sequence[tuple[str, Result]]) -> list[object]:
    """Windows, and the balanced shares: decided and right, label right, decided and wrong."""
    by_label = defaultdict(list)
    for label, result in pairs:
        right, decided = result.label == label, result.verdict in ("healthy", "fault")
        by_label[label].append((decided and right, right, decided and not right))
    shares = np.mean([np.mean(found, axis=0) for found in by_label.values()], axis=0)
    return [len(pairs), *(f"{share:.1%}" for share in shares)]


def mean_scores(scores: Sequence[Score]) -> list[object]:
    shares = mean(map(decided_right, scores)), mean(one.balanced_accuracy for one in scores)
    return [sum(one.windows for one in scores), *(f"{share:.1%}" for share in shares)]


def verdicts(pairs: Iterable[tuple[str, Result]]) -> Counter[str]:
    return Counter(result.verdict for _, result in pairs)


def passed(by_kind: dict[str, Counter[str]]) -> list[object]:
    total = sum(by_kind.values(), Counter())
    share, kind = max((1 - one["unknown"] / one.total(), kind) for kind, one in by_kind.items())
    shares = (f"{total[verdict] / total.total():.1%}" for verdict in ("healthy", "fault"))
    return [total.total(), *shares, f"{kind}, {share:.0%}" if share else ""]


def forced(name: str, diagnoser: Diagnoser) -> Float32:
    """A set's test windows. Rates and axes that `diagnose` would refuse are made to fit."""
    other, signal, cuts = windows_of(name, 2048), diagnoser.signal, []
    test, axes = hold_out(other, "time", 0).test, len(signal.channels)
    for part in np.split(test, np.flatnonzero(np.diff(other.recordings[test])) + 1):
        joined = np.concatenate(other.windows[part], axis=1)
        joined = joined[np.arange(axes) % len(joined)] - joined.mean()
        samples = soxr.resample(joined.T.copy(), other.signal.rate, signal.rate).T
        count = samples.shape[1] // signal.window
        cuts.append(samples[:, : count * signal.window].reshape(axes, count, signal.window))
    return np.concatenate(cuts, axis=1).swapaxes(0, 1)


def plain_noise(diagnoser: Diagnoser, rng: np.random.Generator) -> Float32:
    signal = diagnoser.signal
    spectra = np.fft.rfft(rng.normal(size=(NOISE_WINDOWS, len(signal.channels), signal.window)))
    bins = 1 + np.arange(spectra.shape[2])
    coloured = np.concatenate([spectra / bins ** (slope / 2) for slope in NOISE_SLOPES])
    return np.fft.irfft(coloured, signal.window).astype(np.float32)


def at_levels(windows: Float32, levels: Float32, rng: np.random.Generator) -> Float32:
    """Each at one of `levels`, or up to three times as loud, as noise would make it."""
    wanted = rng.choice(levels, len(windows)) * 3 ** rng.random((len(windows), 1, 1)) ** 2
    return np.asarray(windows * wanted / windows.std(axis=2, keepdims=True), np.float32)


TABLES: dict[str, Callable[[Bench], Rows]] = {
    table.__name__: table
    for table in (
        *(Bench.between, Bench.noise, Bench.beyond),
        *(Bench.left_out, Bench.left_out_between, Bench.elsewhere),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--recipe", default="spectrum")
    parser.add_argument("--set", action="append", choices=SETS, help="repeat it for several")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.recipe, args.set or SETS, Path(folder))
        for name in args.tables or TABLES:
            rows = TABLES[name](bench)
            headings = next(rows)
            print(f"\n{name}\n\n| {' | '.join(map(str, headings))} |\n|{'---|' * len(headings)}")
            for row in rows:
                print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
