"""One unbroken stretch of signal, streamed to a new WAV file.

libsndfile fixes the rate as it opens a file, whereas a sensor's is best known at the end. So the
header is written here, after every block, which also keeps the file readable if the process dies.
"""

import itertools
import os
import re
import struct
import unicodedata
from datetime import datetime
from pathlib import Path

from gearsift.edge.core.arrays import Float64

SAMPLE_BYTES = 4
_MOST_BYTES = 2**30  # well within what WAV, and a FAT-formatted stick, can hold
_HEADER = struct.Struct("<4sI4s 4sIHHIIHHH 4sII 4sI")
_IEEE_FLOAT = 3


class Take:
    def __init__(self, folder: Path, label: str, channels: int, rate: float) -> None:
        self.rate = rate  # Hz; may be corrected until the take is closed
        self.began = datetime.now().astimezone()
        self.length = 0  # samples a channel
        self._channels = channels
        self._frame_bytes = SAMPLE_BYTES * channels
        stem = f"{_file_name(label)}-{self.began:%Y%m%d-%H%M%S}"
        for number in itertools.count(1):
            self.path = folder / (f"{stem}.wav" if number == 1 else f"{stem}-{number}.wav")
            try:
                self._file = self.path.open("xb", buffering=0)
            except FileExistsError:
                continue
            break

    @property
    def is_full(self) -> bool:
        return self.length * self._frame_bytes >= _MOST_BYTES

    def write(self, samples: Float64) -> None:
        """Append `samples` (channels, n). If that fails, the earlier ones remain."""
        unwritten = samples.T.astype("<f4", order="C").data.cast("B")
        self._file.seek(self._end())
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        self.length += samples.shape[1]
        self._write_header()

    def close(self) -> None:
        """A take without samples leaves no file. Closing twice is harmless."""
        if self._file.closed:
            return
        with self._file:
            if self.length:
                self._file.truncate(self._end())  # a block that was cut short
                self._write_header()
            else:
                self.path.unlink()

    def sync(self) -> None:
        """Wait until the closed take is on disk, which is too slow to do while recording."""
        with self.path.open("rb") as file:
            os.fsync(file.fileno())

    def _end(self) -> int:
        return _HEADER.size + self.length * self._frame_bytes

    def _write_header(self) -> None:
        rate, frame = max(1, round(self.rate)), self._frame_bytes
        header = _HEADER.pack(
            *(b"RIFF", self._end() - 8, b"WAVE"),
            *(b"fmt ", 18, _IEEE_FLOAT, self._channels, rate, rate * frame, frame, 32, 0),
            *(b"fact", 4, self.length),
            *(b"data", self.length * frame),
        )
        os.pwrite(self._file.fileno(), header, 0)


def _file_name(label: str) -> str:
    """Plain ASCII, which every file system and spreadsheet keeps as it is."""
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Za-z0-9]+", letters))[:64] or "recording"
