"""Pick out the healthy classes, and the healthy recordings."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gearsift.edge.core.errors import InputError, about
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.entries import Entry, list_recordings, plain_recordings

log = logging.getLogger(__name__)


def healthy_labels(labels: Sequence[str], named: str | None) -> tuple[str, ...]:
    """The labels that mean no fault, with or without a severity such as `healthy/cold`."""
    names = {"healthy", "normal"} if named is None else {named.strip().casefold()}
    found = tuple(
        label for label in labels if names & {label.casefold(), label.casefold().split("/")[0]}
    )
    if not found:
        raise InputError(
            f"no class is called {' or '.join(sorted(names))}: name the healthy one with "
            f"--healthy (the classes are {', '.join(labels)})"
        )
    return found


def list_healthy(paths: Sequence[Path], options: ReadOptions, named: str | None) -> list[Entry]:
    """Plain recordings are taken to be healthy. Of labelled ones, the others are left out."""
    found: dict[Path, Entry] = {}
    for path in paths:
        if plain := plain_recordings(path):
            entries = [Entry(file, "healthy", options) for file in plain]
        else:
            listed = list_recordings(path, options)
            with about(path):
                healthy = healthy_labels(sorted({entry.label for entry in listed}), named)
            entries = [entry for entry in listed if entry.label in healthy]
            log.info("%s: using the %d healthy recordings of %d", path, len(entries), len(listed))
        found |= {entry.path.resolve(): entry for entry in entries}
    return list(found.values())
