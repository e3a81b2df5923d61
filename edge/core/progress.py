"""A progress bar for a step that may take long."""

import sys
from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def progress(
    items: Iterable[_Item], doing: str, unit: str, *, total: int | None = None, each: float = 1
) -> Iterable[_Item]:
    """`items`, each worth so many of `unit`. The bar shows on a terminal, after a second."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm  # slow to import

    scale = each != 1 and each  # tqdm takes 1 to ask for SI prefixes
    shown: Iterable[_Item] = tqdm(
        items, doing, total, leave=False, unit=f" {unit}", unit_scale=scale, delay=1
    )
    return shown
