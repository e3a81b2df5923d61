"""What a joint remembers across restarts, in a folder of its own within the state folder."""

import hashlib
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import quote

import msgspec

from gearsift.edge.core.atomic import replacing
from gearsift.edge.core.errors import InputError

_FILE_NAME = "ledger.json"
_LONGEST_NAME = 240  # bytes; only a long name in a wide script exceeds it
_Outcome = TypeVar("_Outcome")

log = logging.getLogger(__name__)


class Ledger(msgspec.Struct, kw_only=True):
    """Durations are counted while the monitor runs, and never read from the wall clock."""

    version: Literal[1] = 1
    unwatched_s: float = 0.0  # since a window was last judged or learned from
    judged: bool = False  # that window was judged
    unheard_s: float = 0.0  # since the controller's last report
    shelved_until: datetime | None = None
    shelved_s: float = 0.0  # that remain
    shown_in: dict[str, list[str | None]] = {}  # by case: the conditions that can clear it
    round: int = 0  # of learning; a `relearn` or another configured bundle begins the next
    relearning: bool = False
    learned: str | None = None  # the file name of the bundle that the joint learned
    in_place_of: str | None = None  # the id of the configured bundle, when learning began


class _Versioned(msgspec.Struct):
    version: int


class Clerk:
    """Does slow work beside the analysis, in order. A `patient` one, for replays, is waited for."""

    def __init__(self, *, patient: bool) -> None:
        self._patient, self._thread = patient, ThreadPoolExecutor(1, "clerk")

    def do(self, work: Callable[[], _Outcome]) -> Future[_Outcome]:
        outcome = self._thread.submit(work)
        if self._patient:
            wait([outcome])
        return outcome

    def close(self) -> None:
        self._thread.shutdown()


class LedgerFile:
    def __init__(self, state_dir: Path, joint: str, clerk: Clerk) -> None:
        self.folder, self.clerk = joint_folder(state_dir, joint), clerk
        self.entries = read_ledger(self.folder)
        self._failing = False

    def save(self) -> None:
        content = msgspec.json.encode(self.entries, enc_hook=float)
        self.store(_FILE_NAME, lambda: content)

    def store(self, name: str, content: Callable[[], bytes]) -> None:
        """A full disk costs the memory of a restart, and must not stop the monitor."""

        def write() -> None:
            try:
                with replacing(self.folder / name) as file:
                    file.write(content())
            except OSError as error:
                if not self._failing:
                    log.warning("cannot write %s: %s", self.folder / name, error.strerror)
                self._failing = True
            else:
                self._failing = False

        self.clerk.do(write)


def joint_folder(state_dir: Path, joint: str) -> Path:
    name = quote(joint, safe="").replace(".", "%2E")
    if len(name) > _LONGEST_NAME:
        name = hashlib.sha256(joint.encode()).hexdigest()
    return state_dir / "joints" / name


def learned_name(round_number: int) -> str:
    return f"learned-{round_number + 1}.gsift"


def read_ledger(folder: Path) -> Ledger:
    """One joint's damaged file must not leave a whole robot unwatched."""
    path = folder / _FILE_NAME
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Versioned).version <= Ledger().version:
            return msgspec.json.decode(content, type=Ledger)
    except (FileNotFoundError, NotADirectoryError):
        return _rebuilt(folder)
    except PermissionError:
        raise
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        log.warning("%s is damaged (%s): any shelving or relearning is forgotten", path, error)
        return _rebuilt(folder)
    raise InputError(f"{path} is from a newer gearsift: upgrade, or remove its folder")


def _rebuilt(folder: Path) -> Ledger:
    """The latest baseline stays, as learning afresh would take present wear for health."""
    numbers = (path.stem.partition("-")[2] for path in folder.glob("learned-*.gsift"))
    if latest := max((int(number) for number in numbers if number.isdecimal()), default=0):
        return Ledger(round=latest - 1, learned=learned_name(latest - 1))
    return Ledger()
