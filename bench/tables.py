"""Regenerate the tables of docs/accuracy.md from the recordings in GEARSIFT_DATA.

Each finished fold is kept under build/tables, so an interrupted run goes on where it stopped.
A change of settings is noticed. After a change of code, give --fresh.

    python bench/tables.py [--only TABLE]... [--fresh] [--quick]
"""

import argparse
import hashlib
import os
import pickle
import re
import shutil
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from papers import TABLES, Row

from gearsift.edge.core.atomic import replacing
from gearsift.edge.model.bundle.manifest import ModelSpec
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.healthy import healthy_labels
from gearsift.export.assembly import assemble, model_spec
from gearsift.export.evaluation.results import RecipeResult
from gearsift.export.evaluation.runner import conclude
from gearsift.export.evaluation.trials import Experiment, Trial, examine, timed_training
from gearsift.export.evaluation.workers import run_jobs, worker_count
from gearsift.export.slimming import slim
from gearsift.train.data.dataset import Dataset, load_dataset
from gearsift.train.data.plans import in_folds
from gearsift.train.recipes import Network, Recipe, find_recipe

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "accuracy.md"
CACHE = ROOT / "build" / "tables"


class Bench:
    """Turns rows into studies, and keeps their trials."""

    def __init__(self, data: Path, quick: bool) -> None:
        self._data, self._quick = data, quick
        self.study = cache(self._study)
        self._dataset = cache(self._load)

    def files(self, row: Row) -> list[Path]:
        """One for each fold, named after all that the trial depends on, the code aside."""
        study = self.study(row)
        recipe, learner = study.recipe, study.recipe.learner
        model = (learner.build(1, 2), learner.schedule) if isinstance(learner, Network) else learner
        settings = (replace(recipe, summary="", learner=model), study.spec, row)
        digest = hashlib.sha256(repr(settings).encode())
        for array in (study.dataset.windows, study.dataset.classes):
            digest.update(array.data)
        stem = f"{row.recipe}-{row.data}-{digest.hexdigest()[:16]}"
        return [CACHE / f"{stem}-{fold}.pickle" for fold in range(row.folds)]

    def missing(self, rows: Iterable[Row]) -> dict[str, Callable[[], str | None]]:
        """A job for each model to train, whatever the forms that it is exported in."""
        wanted: dict[tuple[Row, int], dict[Path, ModelSpec]] = defaultdict(dict)
        for row in rows:
            trained = replace(row, quantize=None, prune=0.0)
            for fold, path in enumerate(self.files(row)):
                if not path.exists():
                    wanted[trained, fold][path] = self.study(row).spec
        return {
            f"{row.recipe} on {row.data}, fold {fold + 1} of {row.folds}": partial(
                train_and_export, self.study(row), fold, specs
            )
            for (row, fold), specs in wanted.items()
        }

    def result(self, row: Row) -> RecipeResult | None:
        files = self.files(row)
        if not all(path.exists() for path in files):
            return None
        trials: list[Trial] = [pickle.loads(path.read_bytes()) for path in files]
        return conclude(self.study(row), trials)

    def _study(self, row: Row) -> Experiment:
        recipe = find_recipe(row.recipe)
        dataset = self._dataset(row.data, recipe.window)
        plan = in_folds(dataset, "time", row.folds, seed=0).with_at_most(dataset, row.max_windows)
        spec = model_spec(recipe, None, row.quantize, row.prune)
        recipe = hurried(recipe) if self._quick else recipe
        return Experiment(
            dataset, recipe, plan, spec, row.snrs_db, healthy_labels(dataset.labels, None)
        )

    def _load(self, name: str, window: object) -> Dataset:
        window_at = replace(find_recipe(None), window=window).window_at
        return load_dataset(self._data / name / "manifest.csv", ReadOptions(), window_at)


def hurried(recipe: Recipe) -> Recipe:
    learner = recipe.learner
    if isinstance(learner, Network):
        schedule = replace(learner.schedule, epochs=1, windows_per_epoch=1024)
        learner = replace(learner, schedule=schedule)
    return replace(recipe, learner=learner, pool=recipe.pool and 500)


def train_and_export(study: Experiment, fold: int, specs: dict[Path, ModelSpec]) -> str | None:
    """Returns what went wrong, if anything, so that one row cannot stop the others."""
    split = study.plan.splits[fold]
    try:
        run, seconds = timed_training(study, split, None)
        models = {0.0: run.model}
        for path, spec in specs.items():
            if spec.pruned not in models:  # fine-tuned once, for all its quantizations
                models[spec.pruned] = slim(run, run.model, spec.pruned)
            as_it_is = ModelSpec(format=spec.format, quantization=spec.quantization)
            bundle = assemble(replace(run, model=models[spec.pruned]), as_it_is)
            trial = examine(study, split, run, bundle, seconds)
            with replacing(path) as file:
                pickle.dump(trial, file)
    except Exception as error:
        return repr(error)
    return None


def with_table(page: str, name: str, table: str) -> str:
    """A table whose markers are missing goes to the end."""
    begin, end = f"<!-- table: {name} -->", f"<!-- end of table: {name} -->"
    block = f"{begin}\n\n{table}\n\n{end}"
    updated, found = re.subn(f"{begin}.*?{end}", lambda _: block, page, flags=re.DOTALL)
    return updated if found else f"{page}\n## {name.capitalize()}\n\n{block}\n"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", action="append", choices=TABLES, help="repeat it for several")
    parser.add_argument("--fresh", action="store_true", help="first drop all the kept results")
    parser.add_argument("--quick", action="store_true", help="barely train, and leave the docs")
    args = parser.parse_args()
    if not os.environ.get("GEARSIFT_DATA"):
        parser.error("set GEARSIFT_DATA to the folder of real recordings")
    if args.fresh:
        shutil.rmtree(CACHE, ignore_errors=True)

    bench = Bench(Path(os.environ["GEARSIFT_DATA"]), args.quick)
    tables = {name: TABLES[name] for name in args.only or TABLES}
    rows = dict.fromkeys(row for its_rows, _ in tables.values() for row in its_rows)
    jobs = bench.missing(rows)
    names, finished, start = list(jobs), count(1), time.monotonic()

    def announce(index: int, failure: str | None) -> None:
        progress = f"{next(finished)} of {len(jobs)}, {(time.monotonic() - start) / 60:.1f} min"
        print(f"{progress}: {names[index]}{f' FAILED: {failure}' * bool(failure)}", file=sys.stderr)

    print(f"{len(jobs)} models to train", file=sys.stderr)
    failures = run_jobs(list(jobs.values()), worker_count(len(jobs)), announce)

    results = {row: result for row in rows if (result := bench.result(row))}
    page = PAGE.read_text("utf-8") if PAGE.exists() else "# Accuracy\n"
    for name, (its_rows, render) in tables.items():
        if not results.keys() >= set(its_rows):
            print(f"{name}: left as it was, since a row failed", file=sys.stderr)
            continue
        table = "\n".join(render(results))
        print(f"{table}\n")
        page = with_table(page, name, table)
    if not args.quick:
        with replacing(PAGE) as file:
            file.write(page.encode())
    return int(any(failures))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the workers stop too
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted: run it again to go on")
