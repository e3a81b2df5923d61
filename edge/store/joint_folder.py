"""A joint's own folder: what it has learned, and a spare copy of its state."""

import hashlib
import io
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import msgspec
import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.atomic import replacing
from gearsift.edge.core.errors import InputError
from gearsift.edge.monitor.state import VERSION, JointState

_LONGEST_NAME = 240  # bytes; only a long name in a wide script exceeds it
_Stored = TypeVar("_Stored", bound=msgspec.Struct)

log = logging.getLogger(__name__)


class _Versioned(msgspec.Struct):
    version: int


class JointFolder:
    def __init__(self, state_dir: Path, joint: str) -> None:
        name = quote(joint, safe="").replace(".", "%2E")
        if len(name) > _LONGEST_NAME:
            name = hashlib.sha256(joint.encode()).hexdigest()
        self.joint, self.path = joint, state_dir / "joints" / name
        self.spare = self.path / "ledger.json"  # of its state, for when the history has lost that
        self.progress, self.new_way = self.path / "learning.npz", self.path / "changed.npz"

    @classmethod
    def all_in(cls, state_dir: Path) -> Iterator["JointFolder"]:
        for path in sorted(state_dir.glob("joints/*/")):
            yield cls(state_dir, unquote(path.name))

    def learned(self, round_number: int) -> Path:
        return self.path / f"learned-{round_number + 1}.gsift"

    def latest_round(self) -> int | None:
        numbers = (
            path.stem.partition("-")[2]
            for path in self.path.glob("learned-*.gsift")
            if path.is_file()
        )
        return max((int(number) - 1 for number in numbers if number.isdecimal()), default=None)

    def read_spare(self) -> JointState | None:
        return read_json(self.spare, JointState, VERSION)

    def write_spare(self, state: bytes) -> None:
        with replacing(self.spare) as file:
            file.write(state)

    def take_over(self, former: "JointFolder") -> None:
        """It can be done again, if the power fails halfway."""
        if former.path != self.path and former.path.is_dir():
            self.path.mkdir(exist_ok=True)
            for path in former.path.iterdir():
                path.replace(self.path / path.name)
            former.path.rmdir()


def read_json(path: Path, kind: type[_Stored], version: int) -> _Stored | None:
    """None unless it is whole and of that version. One joint's file must not stop the others."""
    try:
        content = path.read_bytes()
        if (found := msgspec.json.decode(content, type=_Versioned).version) <= VERSION:
            return msgspec.json.decode(content, type=kind) if found == version else None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        raise
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        log.warning("%s is damaged (%s)", path, error)
        return None
    raise InputError(f"{path} is from a newer gearsift: upgrade, or remove this file")


def write_arrays(path: Path, header: msgspec.Struct, arrays: Sequence[NDArray[Any]]) -> None:
    encoded = np.frombuffer(msgspec.json.encode(header, enc_hook=float), np.uint8)
    np.savez(buffer := io.BytesIO(), encoded, *arrays)
    with replacing(path) as file:
        file.write(buffer.getbuffer())


def read_arrays(path: Path, kind: type[_Stored]) -> tuple[_Stored, list[NDArray[Any]]] | None:
    """None if it is missing. Raises InputError if it is damaged."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            encoded, *arrays = (saved[name] for name in saved.files)
        return msgspec.json.decode(encoded.tobytes(), type=kind), arrays
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Exception as error:  # a flipped bit in a zip can raise almost anything
        raise InputError(f"{path} is damaged ({error})") from error
