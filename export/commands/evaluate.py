"""Compare recipes on your recordings, scoring the file that each would ship.

Trains, exports and tests once for each fold. Prints side by side the share of windows that are
decided and right, the accuracy of their labels, size and latency.

examples:
  gearsift evaluate recordings/manifest.csv --recipe all --report comparison.html
  gearsift evaluate recordings/manifest.csv --hold-out rpm --snr 6 --snr -4
"""

import argparse
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from gearsift.edge.cli.options import number_between, read_options, whole_number
from gearsift.edge.core.atomic import check_replaceable
from gearsift.edge.core.errors import InputError, about, needs_extra
from gearsift.export.commands.options import add_model_options, chosen_model
from gearsift.train.commands.options import add_training_options, chosen_recipe

if TYPE_CHECKING:
    from gearsift.export.evaluation.trials import Experiment
    from gearsift.train.data.dataset import Dataset
    from gearsift.train.data.plans import EvaluationPlan

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--recipe",
        action="append",
        metavar="NAME",
        help="see 'gearsift recipes'; repeat it to compare, or give 'all' for those that it lists",
    )
    test = parser.add_mutually_exclusive_group()
    test.add_argument(
        "--folds",
        type=whole_number(1, 100),
        metavar="K",
        help="1 is the split that 'train' uses (default: 5, or as many as each class has groups)",
    )
    test.add_argument(
        "--hold-out", metavar="COLUMN", help="test on each value of a manifest's column in turn"
    )
    test.add_argument(
        "--train-on",
        type=_column_and_value,
        metavar="COLUMN=VALUE",
        help="train on one value of a manifest's column, and test on each of the others",
    )
    parser.add_argument(
        "--snr",
        action="append",
        type=number_between(-60, 100),
        metavar="DB",
        help="also test under white noise at this signal-to-noise ratio; repeat it for a sweep",
    )
    parser.add_argument("--report", type=Path, metavar="HTML", help="write a page of charts")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_model_options(parser)
    add_training_options(parser)


def run(args: argparse.Namespace) -> int:
    import msgspec

    if args.split and (args.hold_out is not None or args.train_on):
        raise InputError("--hold-out and --train-on set the split themselves: omit --split")
    if args.report:
        check_replaceable(args.report, ".html", ".htm")
    with needs_extra("train", "evaluating"):
        from gearsift.export.evaluation.report import write_report
        from gearsift.export.evaluation.runner import evaluate
        from gearsift.export.evaluation.summary import as_text

    with _notices_held_back():
        studies = _studies(args)
    evaluation, illustrations = evaluate(studies, illustrated=bool(args.report))
    try:
        text = msgspec.json.encode(evaluation).decode() if args.json else as_text(evaluation)
        print(text, flush=True)
    finally:  # a reader that has gone away must not cost the report
        if args.report:
            write_report(args.report, args.data, evaluation, illustrations)
            log.info("wrote %s", args.report)
    return 0


def _column_and_value(text: str) -> tuple[str, str]:
    column, _, value = (part.strip() for part in text.partition("="))
    if not (column and value):
        raise argparse.ArgumentTypeError(f"expected COLUMN=VALUE, such as load=1, got {text!r}")
    return column, value


def _studies(args: argparse.Namespace) -> list["Experiment"]:
    """Raises InputError for all that can be known to fail."""
    from gearsift.edge.recordings.catalog.healthy import healthy_labels
    from gearsift.export.evaluation.trials import Experiment, rehearse
    from gearsift.train.data.dataset import load_dataset
    from gearsift.train.recipes import MAIN

    names: list[str | None] = []
    for name in args.recipe or [None]:
        names += [recipe.name for recipe in MAIN] if name == "all" else [name]
    recipes = [chosen_recipe(name, args) for name in dict.fromkeys(names)]
    specs = [chosen_model(recipe, args) for recipe in recipes]
    snrs_db = tuple(sorted(set(args.snr or ()), reverse=True))

    first = load_dataset(args.data, read_options(args), recipes[0].window_at)
    windows = [recipe.window_at(first.signal.rate) for recipe in recipes]
    healthy = healthy_labels(first.labels, args.healthy)
    datasets = {first.signal.window: first}
    studies: list[Experiment] = []
    for recipe, spec, window in zip(recipes, specs, windows, strict=True):
        # What the first recipe has got past can fail only for another's window.
        with about(recipe.name) if studies else nullcontext():
            if window not in datasets:
                datasets[window] = load_dataset(args.data, read_options(args), recipe.window_at)
            plan = _plan(datasets[window], args).with_at_most(datasets[window], args.max_windows)
        studies.append(
            Experiment(datasets[window], recipe, plan, spec, snrs_db, healthy, args.seed)
        )
    for experiment in studies:
        rehearse(experiment)
    for dataset in datasets.values():
        dataset.announce()
    return studies


def _plan(dataset: "Dataset", args: argparse.Namespace) -> "EvaluationPlan":
    from gearsift.train.data import plans

    if args.hold_out is not None:
        return plans.each_value_held_out(dataset, args.hold_out)
    if args.train_on:
        return plans.trained_on(dataset, *args.train_on)
    return plans.in_folds(dataset, args.split, args.folds, args.seed)


@contextmanager
def _notices_held_back() -> Iterator[None]:
    """Each is given once when the block ends, and none if it refuses."""
    held: dict[str, logging.LogRecord] = {}

    def hold(record: logging.LogRecord) -> bool:
        held.setdefault(record.getMessage(), record)
        return False

    package = logging.getLogger("gearsift")
    for handler in package.handlers:
        handler.addFilter(hold)
    try:
        yield
    finally:
        for handler in package.handlers:
            handler.removeFilter(hold)
    for record in held.values():
        package.handle(record)
