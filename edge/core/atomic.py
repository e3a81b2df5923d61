"""Outputs that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gearsift.edge.core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is complete and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, *suffixes: str) -> None:
    """As `check_writable`, and a slip of the name must not cost a recording or a run."""
    check_writable(path)
    if path.exists() and path.suffix.lower() not in suffixes:
        raise InputError(f"this would replace {path}: choose a name that ends in {suffixes[0]}")


def check_writable(path: Path, *, is_folder: bool = False) -> None:
    """Refuse an impossible output now, rather than after the work that it would hold."""
    if path.exists() and path.is_dir() != is_folder:
        raise InputError(f"{path} is a {'file' if is_folder else 'folder'}: choose another name")
    folder = path if is_folder else path.parent
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write {path}: {existing} is not a folder that you may write to")
