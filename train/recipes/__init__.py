"""Each method in one place. Adding one touches no other recipe and no command."""

from gearsift.edge.core.errors import InputError
from gearsift.train.recipes.comparisons import ABLATIONS, COMPARISONS
from gearsift.train.recipes.published import PUBLISHED
from gearsift.train.recipes.recipe import Forest, Network, Recipe, Schedule
from gearsift.train.recipes.spectrum import SPECTRUM

__all__ = ["MAIN", "RECIPES", "Forest", "Network", "Recipe", "Schedule", "find_recipe"]

DEFAULT = SPECTRUM.name
MAIN = [SPECTRUM, *PUBLISHED]
RECIPES = {recipe.name: recipe for recipe in [*MAIN, *COMPARISONS, *ABLATIONS]}


def find_recipe(name: str | None) -> Recipe:
    """None stands for the default."""
    name = name or DEFAULT
    if name not in RECIPES:
        main = ", ".join(recipe.name for recipe in MAIN)
        raise InputError(
            f"there is no recipe {name!r}: choose from {main}, or see 'gearsift recipes --all'"
        )
    return RECIPES[name]
