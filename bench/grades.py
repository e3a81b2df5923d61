"""Measure the grade on real recordings, and what each of its rules is worth.

GEARSIFT_DATA=DIR python bench/grades.py [reach] [ims] [wear] [learning]
    [classifiers] [ablation] [held-out]
"""

import argparse
import csv
import io
import logging
import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soxr
from msgspec.structs import replace as with_fields

from gearsift.edge import Diagnoser, read
from gearsift.edge.cli.main import main as gearsift
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.signature import DB
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundling import WINDOW
from gearsift.edge.model.grading.recording import Graded, RecordingGrade
from gearsift.edge.model.novelty.learner import Learner

DATA = Path(os.environ.get("GEARSIFT_DATA", "."))
RIGS = ("gear", "cwru", "hit", "adxl", "gearbox")
DISTURBANCE = re.compile("added|swapped|5 dB")  # tests that are no change of work
FOUND = ("warning", "alarm")


@dataclass(frozen=True, eq=False)
class Take:
    name: str
    samples: Float64
    rate: float
    rpm: float | None
    row: dict[str, str]

    @property
    def healthy(self) -> bool:
        return self.row["label"] == "healthy"

    def part(self, start: float, end: float) -> "Take":
        count = self.samples.shape[1]
        return replace(self, samples=self.samples[:, round(start * count) : round(end * count)])

    def louder(self, decibels: float) -> "Take":
        return replace(self, samples=self.samples * 10 ** (decibels / 20))

    def with_tones(self, amplitudes: dict[float, float]) -> "Take":
        """By frequency, in times the signal's own RMS."""
        times = np.arange(self.samples.shape[1]) / self.rate
        tones = sum(size * np.sin(2 * np.pi * hz * times) for hz, size in amplitudes.items())
        return replace(self, samples=self.samples + self.samples.std(axis=1)[:, None] * tones)

    def with_noise(self, decibels: float) -> "Take":
        noise = np.random.default_rng(0).normal(size=self.samples.shape) * 10 ** (decibels / 20)
        return replace(self, samples=self.samples + self.samples.std(axis=1)[:, None] * noise)

    def faster(self, ratio: float) -> "Take":
        """Resampled, so that resonances move too, which they would not on a real machine."""
        samples = soxr.resample(self.samples.T.copy(), self.rate * ratio, self.rate).T
        return replace(self, samples=samples, rpm=self.rpm and self.rpm * ratio)

    def windows(self, length: int = WINDOW) -> Windows:
        count = self.samples.shape[1] // length
        cut = self.samples[:, : count * length].reshape(-1, count, length).swapaxes(0, 1).copy()
        starts = (np.arange(count) * length / self.rate).tolist()
        return Windows(cut, cut, starts, after_gap=True).at(self.rpm)


@cache
def rig(name: str) -> list[Take]:
    takes = []
    for row in csv.DictReader((DATA / name / "manifest.csv").read_text().splitlines()):
        recording = read(DATA / name / row["path"], float(row.get("rate", 0)) or None)
        samples = recording.samples[:2] if "channel" in row else recording.samples
        takes.append(Take(row["path"], samples, recording.rate, float(row["rpm"]), row))
    return takes


def learner_of(takes: list[Take]) -> tuple[SignalSpec, Learner]:
    rate, axes = takes[0].rate, len(takes[0].samples)
    channels = tuple(map(str, range(axes)))
    signal = SignalSpec(rate=rate, band_hz=0.45 * rate, unit=None, channels=channels, window=WINDOW)
    learner = Learner(signal)
    for period, take in enumerate(takes):
        learner.add(take.windows(), period)
    return signal, learner


def learn(takes: list[Take]) -> Callable[[Take], Graded]:
    signal, learner = learner_of(takes)
    return grader(Diagnoser(signal, None, None, learner.fit().baseline))


def grader(diagnoser: Diagnoser) -> Callable[[Take], Graded]:
    def grade(take: Take) -> Graded:
        grading, windows = RecordingGrade(diagnoser), take.windows(diagnoser.signal.window)
        votes = grading.add(windows, *diagnoser.examine(windows, None))
        graded = grading.finish(take.name)
        # The bench shows how near any one vote came, whatever the grade.
        excesses = [graded.excess_db, *(vote.symptom.excess_db for vote in votes)]
        most = max((each for each in excesses if each is not None), default=None)
        return with_fields(graded, excess_db=most)

    return grade


def trials(name: str) -> Iterator[tuple[list[Take], dict[str, list[Take]]]]:
    """What is learned, and the recordings that it then judges, by test."""
    takes = rig(name)
    healthy, faulty = ([t for t in takes if t.healthy == sound] for sound in (True, False))
    if name == "gearbox":
        early, late = ([t for t in healthy if t.row["run"] == run] for run in "12")
    else:
        early, late = [t.part(0, 0.7) for t in healthy], [t.part(0.7, 1) for t in healthy]
    yield (
        early,
        {
            "learned conditions": late + faulty,
            "2 dB louder": [take.louder(2) for take in late],
            "5 dB louder": [take.louder(5) for take in late],
            "mains hum added": [t.with_tones({50 * n: 1 / n for n in (1, 3, 5, 7)}) for t in late],
            "a drive's tone added": [take.with_tones({4000: 0.7}) for take in late],
            "white noise added, -10 dB": [take.with_noise(-10) for take in late],
            "axes swapped": [
                replace(t, samples=t.samples[::-1]) for t in late if len(t.samples) > 1
            ],
            "3% faster (resampled)": [take.faster(1.03) for take in late],
        },
    )
    yield (
        [replace(t, rpm=None) for t in early],
        {"learned conditions, no rpm": [replace(t, rpm=None) for t in late + faulty]},
    )

    def speed(take: Take) -> float:
        return float(take.row.get("shaft_hz") or take.row["rpm"])

    def without(
        test: str, chosen: Callable[[Take], bool]
    ) -> tuple[list[Take], dict[str, list[Take]]]:
        return [t for t in healthy if not chosen(t)], {test: [t for t in takes if chosen(t)]}

    speeds = sorted({speed(take) for take in healthy})
    if name == "cwru":  # its speeds follow its loads
        yield without("between speeds", lambda t: t.row["load"] in "12")
    elif len(speeds) > 2:
        between = without("between speeds", lambda t: speed(t) in speeds[1:-1:2])
        yield between
        yield (
            [replace(t, rpm=None) for t in between[0]],
            {
                "between speeds, no rpm": [
                    replace(t, rpm=None) for t in between[1]["between speeds"]
                ]
            },
        )
        if len(speeds) > 3:
            yield without("between the two end speeds", lambda t: speed(t) in speeds[1:-1])
        for end in (speeds[0], speeds[-1]):
            yield without("outside the speeds", lambda t, end=end: speed(t) == end)
    for load in sorted({take.row["load"] for take in healthy if "load" in take.row}):
        test = f"another load than {load}" if name == "gearbox" else "another load"
        yield without(test, lambda t, load=load: t.row["load"] != load)


def outcomes(name: str) -> dict[tuple[str, bool], list[Graded]]:
    """By test, and by whether the recordings are healthy."""
    found = defaultdict(list)
    for learned, tests in trials(name):
        grade = learn(learned)
        for test, takes in tests.items():
            for take in takes:
                found[test, take.healthy].append(grade(take))
    return found


def counted(grades: Iterable[Graded]) -> str:
    counts = Counter("found" if each.grade in FOUND else each.grade for each in grades)
    return ", ".join(f"{count} {grade}" for grade, count in counts.most_common())


def reach() -> Iterator[str]:
    yield "| Rig | Test | Healthy | Most excess | Faulty |\n|---|---|---|---|---|"
    for name in RIGS:
        found = outcomes(name)
        for test in dict.fromkeys(test for test, _ in found):
            healthy, faulty = found[test, True], found.get((test, False), [])
            most = max((one.excess_db for one in healthy if one.excess_db is not None), default=0)
            yield f"| {name} | {test} | {counted(healthy)} | {most:+.1f} dB | {counted(faulty)} |"


@cache
def ims_takes(bearing: int) -> list[Take]:
    paths = sorted((DATA / "ims").glob("*.flac"))
    return [
        Take(path.name, (one := read(path)).samples[bearing, None], one.rate, 2000, {})
        for path in paths
    ]


def ims_course(bearing: int) -> list[str]:
    takes = ims_takes(bearing)
    return [each.grade for each in map(learn(takes[:24]), takes[24:])]


def ims() -> Iterator[str]:
    for bearing in range(4):
        grades = ims_course(bearing)
        first = next((n for n, grade in enumerate(grades) if grade in FOUND), len(grades))
        yield (
            f"ims bearing {bearing + 1}: first found {len(grades) - 1 - first} h before the end; "
            f"before that {Counter(grades[:first])}; from then {Counter(grades[first:])}"
        )
        yield "  " + "".join(grade[0] for grade in grades)


def wear_takes() -> Iterator[tuple[str, list[Take]]]:
    for index in sorted(DATA.glob("wear/*/index.csv")):
        takes = []
        for row in csv.DictReader(index.read_text().splitlines()):
            one = read(index.parent / row["path"])
            takes.append(Take(row["path"], one.samples, one.rate, float(row["rpm"]), row))
        yield index.parent.name, takes


def wear() -> Iterator[str]:
    """Each snapshot is one window, and is graded alone."""
    for name, takes in wear_takes():
        learned = sum(float(take.row["life"]) <= 0.2 for take in takes)
        grades = [each.grade for each in map(learn(takes[:learned]), takes[learned:])]
        lives = [float(take.row["life"]) for take in takes[learned:]]
        first = next((life for life, g in zip(lives, grades, strict=True) if g in FOUND), None)
        yield f"wear {name}: first found {'never' if first is None else f'at {first:.1%} of life'}"
        yield "  " + "".join(grade[0] for grade in grades)


def left_out(takes: list[Take]) -> list[int]:
    unsound = learner_of(takes)[1].fit().unsound
    return unsound.periods if unsound else []


def learning() -> Iterator[str]:
    for speed, stated in (("given", True), ("not given", False)):

        def screened(takes: list[Take], stated: bool = stated) -> list[int]:
            return left_out([take if stated else replace(take, rpm=None) for take in takes])

        for name in RIGS:
            healthy = [take for take in rig(name) if take.healthy]
            counts: Counter[str] = Counter()
            for fault in (take for take in rig(name) if not take.healthy):
                alike = [t for t in healthy if t.row.get("load") == fault.row.get("load")]
                source = min(alike, key=lambda take: abs((take.rpm or 0) - (fault.rpm or 0)))
                files = [source.part(n / 5, (n + 1) / 5) for n in range(5)]
                files.insert(2, fault.part(0, 0.2))
                found = screened(files)
                counts["left out" if found == [2] else "wrong" if found else "kept"] += 1
            yield (
                f"{name}, rpm {speed}: of {len(healthy)} healthy recordings, "
                f"{len(screened(healthy))} left out; one faulty file among six: {dict(counts)}"
            )
        lives = [(f"ims bearing {n + 1}", ims_takes(n)) for n in range(4)] + list(wear_takes())
        for name, takes in lives:
            found, early = screened(takes), screened(takes[: len(takes) // 2])
            yield (
                f"{name}, rpm {speed}: {len(found)} of {len(takes)} left out, from {found[:1]}; "
                f"of the first half alone, {len(early)}"
            )


def trained(name: str, takes: list[Take]) -> Callable[[Take], Graded]:
    """The default recipe, through the ordinary commands, with no baseline of the joint's own."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        manifest, run, bundle = (f"{folder}/{file}" for file in ("list.csv", "run", "a.gsift"))
        with Path(manifest).open("w", newline="") as file:
            writer = csv.DictWriter(file, takes[0].row)
            writer.writeheader()
            writer.writerows(
                take.row | {"path": DATA.resolve() / name / take.name} for take in takes
            )
        for command in (["train", manifest, "--out", run], ["export", run, "--out", bundle]):
            if status := gearsift(command):
                raise SystemExit(status)
        return grader(Diagnoser.load(bundle))


def classifiers() -> Iterator[str]:
    """Training lacks both some conditions and one type of fault."""
    yield "| Rig | Not trained | Healthy there | 2 dB louder | Known faults there | The new fault |"
    yield "|---|---|---|---|---|---|"
    for name, column, values, fault in (
        ("cwru", "load", ("1", "2"), "ball"),
        ("hit", "rpm", ("900",), "outer"),
        ("adxl", "rpm", ("1800",), "inner"),
        ("gearbox", "shaft_hz", ("35", "45"), "inner+keyway"),
        ("gearbox", "load", ("high",), "eccentric"),
        ("gearbox", "load", ("low",), "eccentric"),
    ):
        new = [take for take in rig(name) if take.row["label"].split("/")[0] == fault]
        there = [take for take in rig(name) if take.row[column] in values and take not in new]
        seen = [take for take in rig(name) if take not in new + there]
        grade = trained(name, seen)
        groups = (
            [take for take in there if take.healthy],
            [take.part(0.7, 1).louder(2) for take in seen if take.healthy],
            [take for take in there if not take.healthy],
            new,
        )
        cells = " | ".join(counted(map(grade, group)) for group in groups)
        yield f"| {name} | {column} {', '.join(values)}; {fault} | {cells} |"


def score(rigs: Iterable[str], *, disturbed: bool = True) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name in rigs:
        for (test, healthy), graded in outcomes(name).items():
            for each in graded if disturbed or not DISTURBANCE.search(test) else ():
                kind = "found" if each.grade in FOUND else each.grade
                counts[f"{'healthy' if healthy else 'faulty'} {kind}"] += 1
                counts["healthy near"] += (
                    healthy and each.excess_db is not None and each.excess_db > 0
                )
    return counts


@contextmanager
def changed(settings: dict[str, object]) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in settings.items():
            stack.enter_context(patch(f"gearsift.edge.{name}", value))
        yield


LEVELS, LINES = "model.novelty.levels", "model.novelty.lines"
EXPECTATION, FITTING = "model.novelty.expectation", "model.novelty.fitting"
BASELINE = "model.novelty.baseline"
WITHOUT: dict[str, dict[str, object]] = {
    "Nothing": {},
    "Tones that follow the speed": {
        f"{EXPECTATION}.Expectation._stretched": lambda _, known, n, d: known.metric.centres[n]
    },
    "A level that grows with the speed": {f"{EXPECTATION}._EXPONENT": 0},
    "Caution away from what was learned": {f"{BASELINE}.MODEL_ERROR": 0},
    "Room between speeds": {f"{LEVELS}.SPEED_GAP": 0},
    "Taking out mains hum": {
        f"{module}.without_hum": lambda windows, _: windows
        for module in ("model.grading.pools", "dsp.frames")
    },
    "A limit to a stranger's tone": {f"{LEVELS}.TONE": 1e6},
    "Room for a turned sensor": {f"{LEVELS}.TURNED": 1e6},
    "A centre for each load": {f"{FITTING}._SPLIT_DEPTH": 0},
    "Bands that vary together": {f"{FITTING}._DIRECTIONS": 1},
    "Novelty of a single band": {f"{FITTING}._LEAST_RISE": 1e6},
    "Smoothing over bands": {"dsp.signature._RESONANCES": 1e6},
    "The learned drift": {f"{FITTING}._DRIFT_MARGIN": 1e-6},
    "Room for a change of work": {f"{LEVELS}.RESHAPING": 0},
    "A limit to that room": {f"{LEVELS}.LARGEST_WORK": 1e6},
    "Room for a single window": {f"{LEVELS}.DRIFT_POOL": 1},
    "Room for an unstated speed": {f"{LEVELS}.UNSTATED_SPEED": 0, f"{LINES}.UNSTATED": 0.01},
    "Impacts": {f"{LINES}.NORMAL_QUANTILE": 1e3},
    "Lines that wander": {f"{LINES}.WANDER": 0},
    "Sound lines that grow": {f"{LINES}.GROWTH": 1},
    "Sound lines that a load sharpens": {f"{LINES}.SHARPENING": 0},
    "Lines at a speed between unstated ones": {"model.novelty.evidence._SEEN_DB": 1e6},
    "Tones that tell a load from a stop": {f"{BASELINE}._RUNNING_TONES": 1e6},
    "Low bands that tell a load from a loose sensor": {f"{BASELINE}._LOADED": 1e6},
}
COLUMNS = ("healthy found", "healthy near", "healthy good", "healthy not-judged")


def ablation() -> Iterator[str]:
    """`near` counts the healthy recordings in which any one pool reaches the limit."""
    columns = (*COLUMNS, "faulty found", "faulty good")
    yield f"| Without | {' | '.join(columns)} | ims: hours, times good again |"
    yield "|---" * (len(columns) + 2) + "|"
    for rule, settings in WITHOUT.items():
        with changed(settings):
            counts, grades = score(RIGS), ims_course(0)
        first = next((n for n, grade in enumerate(grades) if grade in FOUND), len(grades) - 1)
        cells = " | ".join(str(counts[column]) for column in columns)
        yield f"| {rule} | {cells} | {len(grades) - 1 - first}, {grades[first:].count('good')} |"


def held_out() -> Iterator[str]:
    """Chooses the level's two main settings on all rigs but one, and tries them on that one."""
    scores = {}
    for run_to_run_db, reshaping in product((3, 4, 5), (1.0, 1.6, 2.2)):
        settings = {f"{LEVELS}.RUN_TO_RUN": run_to_run_db / DB, f"{LEVELS}.RESHAPING": reshaping}
        with changed(settings):
            scores[run_to_run_db, reshaping] = {
                name: score([name], disturbed=False) for name in RIGS
            }
    yield "| Held out | Chosen on the others | Healthy graded as damage | Faults found |"
    yield "|---|---|---|---|"
    for name in RIGS:

        def merit(setting: tuple[float, float], name: str = name) -> tuple[int, int, float]:
            others = sum((c for rig, c in scores[setting].items() if rig != name), Counter())
            return -others["healthy near"], others["faulty found"], sum(setting)

        best = max(scores, key=merit)
        own = scores[best][name]
        healthy, faulty = (
            sum(own[f"{kind} {grade}"] for grade in ("found", "good", "changed", "not-judged"))
            for kind in ("healthy", "faulty")
        )
        yield (
            f"| {name} | {best[0]} dB, {best[1]} | {own['healthy found']} of {healthy} | "
            f"{own['faulty found']} of {faulty} |"
        )


def main() -> None:
    every = reach, ims, wear, learning, classifiers, ablation, held_out
    tables = {table.__name__.replace("_", "-"): table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    logging.disable(logging.WARNING)
    for name in parser.parse_args().tables or tables:
        for line in tables[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
