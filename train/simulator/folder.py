"""A folder that the simulator may fill again, because it holds nothing of the user's."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from gearsift.edge.core.errors import InputError

_RECEIPT = ".gearsift-simulated.json"
_DRAFT_PREFIX = ".gearsift-draft-"


class _Receipt(msgspec.Struct):
    """What was written, so that a file which the user has since added or edited is spared."""

    version: int
    sha256: dict[str, str]  # by file name


@contextmanager
def refilling(folder: Path, index: str) -> Iterator[Path]:
    """Yield a draft folder. Once it is complete, its files replace those of an earlier run.

    The file named `index` is the first to go and the last to arrive, so it never stands beside
    another run's files, or only some of its own.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: name a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    _earlier_files(folder)  # refuse before the work, not only after it
    for abandoned in folder.glob(f"{_DRAFT_PREFIX}*"):
        shutil.rmtree(abandoned)

    with TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=folder) as name:
        draft = Path(name)
        yield draft
        receipt = _Receipt(1, {path.name: _sha256(path) for path in draft.iterdir()})
        (draft / _RECEIPT).write_bytes(msgspec.json.encode(receipt))
        for path in sorted(_earlier_files(folder), key=lambda path: path.name != index):
            path.unlink()
        for name in [_RECEIPT, *sorted(receipt.sha256, key=lambda name: name == index)]:
            (draft / name).replace(folder / name)


def _earlier_files(folder: Path) -> list[Path]:
    """The files of an earlier run. Anything else in the folder is refused."""
    try:
        written = msgspec.json.decode((folder / _RECEIPT).read_bytes(), type=_Receipt).sha256
    except (FileNotFoundError, msgspec.DecodeError):
        written = {}
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.name != _RECEIPT and not path.name.startswith(_DRAFT_PREFIX)
    ]
    for path in paths:
        if not (path.name in written and path.is_file() and _sha256(path) == written[path.name]):
            raise InputError(
                f"{folder} holds {path.name!r}, which the simulator did not write or which has "
                "changed since: name a new or empty folder"
            )
    return paths


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
