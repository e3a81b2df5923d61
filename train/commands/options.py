"""Options that every command which trains shares."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gearsift.edge.cli.options import add_read_options, add_seed, whole_number
from gearsift.edge.core.limits import MAX_WINDOW, MIN_WINDOW

if TYPE_CHECKING:
    from gearsift.train.recipes import Recipe


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="a manifest CSV, or a folder with one subfolder per label",
    )
    parser.add_argument(
        "--window",
        type=whole_number(MIN_WINDOW, MAX_WINDOW),
        metavar="N",
        help="samples per window (default: the recipe's)",
    )
    parser.add_argument(
        "--epochs",
        type=whole_number(1, 10_000),
        metavar="N",
        help="how long to train (default: the recipe's)",
    )
    parser.add_argument(
        "--max-windows",
        type=whole_number(1, 10**9),
        metavar="N",
        help="train on at most so many windows of each class, to see how little will do",
    )
    parser.add_argument(
        "--split",
        choices=["group", "recording", "time"],
        help="what to hold out (default: the first of these that leaves nothing unlearned)",
    )
    parser.add_argument(
        "--healthy", metavar="LABEL", help="the healthy class, if not 'healthy' or 'normal'"
    )
    add_seed(parser)
    add_read_options(parser)


def chosen_recipe(name: str | None, args: argparse.Namespace) -> "Recipe":
    from gearsift.train.recipes import find_recipe

    return find_recipe(name).adjusted(window=args.window, epochs=args.epochs)
