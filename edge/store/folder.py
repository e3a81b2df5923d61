"""The state folder, which belongs to one monitor at a time."""

import errno
import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from gearsift.edge.core.errors import InputError
from gearsift.edge.store.database import FILE_NAME

_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EIO)
_PATIENCE_S = 0.3  # outlasts `is_claimed`, which holds the lock for an instant


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / FILE_NAME
        self._counter = path / "last-alarm-id"
        self._lock: int | None = None

    def claim(self) -> None:
        """Raises OSError for trouble that may pass, and InputError for what the user must cure."""
        if self._lock is not None:
            return
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = os.open(self.path, os.O_RDONLY)  # locking the folder itself takes no space
        except OSError as error:
            if error.errno in _DISK_TROUBLE:
                raise
            raise self._refusal(f"cannot be used as a folder ({error.strerror})") from error
        deadline = time.monotonic() + _PATIENCE_S
        while not _try_lock(lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                os.close(lock)
                raise InputError(
                    f"another monitor is using {self.path}: stop it, or set another `state_dir`"
                )
            time.sleep(0.01)
        self._lock = lock

    def is_claimed(self) -> bool:
        if not self.path.is_dir():
            return False
        probe = os.open(self.path, os.O_RDONLY)
        try:
            return not _try_lock(probe, fcntl.LOCK_SH)
        finally:
            os.close(probe)

    def check_writable(self) -> None:
        exists = self.database.exists()
        if exists and os.statvfs(self.path).f_flag & os.ST_RDONLY:
            return  # Linux does this to a failing card, which is no reason to stop watching
        for path in [self.path, self.database] if exists else [self.path]:
            if not os.access(path, os.W_OK):
                raise self._refusal("cannot be written by this user")

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def damaged_histories(self) -> dict[str, str]:
        """As problems, by file name, until someone removes them."""
        problem = "a damaged history was set aside, so earlier records may be missing"
        return {path.name: problem for path in sorted(self.path.glob("damaged-*.sqlite"))}

    @property
    def has_noted_an_id(self) -> bool:
        return self._counter.exists()

    def noted_id(self) -> int:
        try:
            return int(self._counter.read_bytes())
        except (OSError, ValueError):
            return 0

    def note_id(self, alarm_id: int, *, durably: bool) -> None:
        """Keep the latest id apart from the database, so that it outlives damage to that.

        The file is overwritten in place, which still works on a full disk.
        """
        with suppress(OSError), open(self._counter, "wb", opener=_without_truncating) as file:
            file.write(b"%020d\n" % alarm_id)
            file.flush()
            if durably:
                os.fsync(file.fileno())

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path} {cause}: change its owner, or set another `state_dir`")


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _without_truncating(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC, 0o666)
