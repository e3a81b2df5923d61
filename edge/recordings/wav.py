"""WAV and FLAC files, through libsndfile."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.contents import Chunk, Column, Contents
from gearsift.edge.recordings.rates import Rate

_OPEN_ENDED = 0x7FFF0000  # a recorder that writes to a pipe declares at least this many bytes
_READ_VALUES = 2**14  # few, as a service may replay a file for each joint
_SINGLE_PRECISION = ("PCM_16", "PCM_24", "FLOAT")  # float32 holds these exactly


@contextmanager
def load(path: Path) -> Iterator[Contents]:
    try:
        file = soundfile.SoundFile(bytes(path))
    except soundfile.LibsndfileError as error:
        raise ValueError(error.error_string.rstrip(".")) from error

    def read(positions: Sequence[int]) -> Float64:
        exact = "float32" if file.subtype in _SINGLE_PRECISION else "float64"
        frames = file.read(_READ_VALUES // file.channels, exact, always_2d=True)
        with np.errstate(invalid="ignore"):  # a signalling NaN is reported like any other
            return np.stack([frames[:, position] for position in positions], dtype=np.float64)

    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        file.seek(0)
        while (values := read(positions)).size:
            yield Chunk(values)

    with file:
        # libsndfile reads what is left of a truncated file, and says so only in its log.
        sizes = re.search(r"^data *: (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
        if sizes and int(sizes[2]) < int(sizes[1]) < _OPEN_ENDED:
            raise InputError(f"is truncated to {sizes[2]} of {sizes[1]} bytes: copy it again")
        columns = [Column(rate=Rate(float(file.samplerate)), length=file.frames)] * file.channels
        yield Contents(columns, chunks, None if file.subtype in ("FLOAT", "DOUBLE") else 1.0)
