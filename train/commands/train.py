"""Train a classifier on labelled recordings.

Ends with the share of held-out windows that are decided and right, the accuracy of their labels,
and the split that they came from.

example:
  gearsift train recordings/manifest.csv --out runs/gear
"""

import argparse
from pathlib import Path

from gearsift.edge.cli.options import read_options
from gearsift.edge.core.atomic import check_writable
from gearsift.edge.core.errors import needs_extra
from gearsift.train.commands.options import add_training_options, chosen_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="folder to write")
    parser.add_argument(
        "--recipe", metavar="NAME", help="see 'gearsift recipes' (default: spectrum)"
    )
    add_training_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("train", "training"):
        from gearsift.edge.recordings.catalog.healthy import healthy_labels
        from gearsift.train.data.dataset import load_dataset
        from gearsift.train.data.plans import EvaluationPlan, caveat
        from gearsift.train.data.splits import hold_out, thinned
        from gearsift.train.runs import save_run
        from gearsift.train.scoring import decided_right, describe
        from gearsift.train.training import train

    recipe = chosen_recipe(args.recipe, args)
    check_writable(args.out, is_folder=True)
    dataset = load_dataset(args.data, read_options(args), recipe.window_at)
    healthy = healthy_labels(dataset.labels, args.healthy)
    split = thinned(dataset, hold_out(dataset, args.split, args.seed), args.max_windows)
    dataset.announce()
    trained = train(dataset, recipe, split, healthy, args.seed)
    save_run(trained, args.out)

    measured = trained.record.measured
    print(f"wrote {args.out}")
    if limit := caveat(dataset, EvaluationPlan([split], {})):
        print(f"note: {limit}")
    data = " on simulated data" * measured.simulated
    print(f"held-out windows decided and right{data}: {decided_right(measured.test):.2%} balanced")
    print(f"held-out accuracy{data}: {describe(measured.test)}")
    print(f"split {measured.split}")
    return 0
