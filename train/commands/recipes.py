"""List the methods that `train` and `evaluate` can use.

example:
  gearsift recipes --all
"""

import argparse

from gearsift.edge.core.errors import needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="add the comparisons and ablations")


def run(args: argparse.Namespace) -> int:
    with needs_extra("train", "listing recipes"):
        from gearsift.train.recipes import MAIN, RECIPES

    recipes = list(RECIPES.values()) if args.all else MAIN
    width = max(len(recipe.name) for recipe in recipes)
    for recipe in recipes:
        print(f"{recipe.name:<{width}}  {recipe.summary}")
    return 0
