"""numpy's NPY files, streamed, and NPZ archives. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.contents import Contents, check_loadable, check_width
from gearsift.edge.recordings.text import split_heading
from gearsift.edge.recordings.variables import Series, from_series, from_variables

_PICKLED = "holds pickled objects, which are never loaded: save plain arrays of numbers"


@contextmanager
def load(path: Path) -> Iterator[Contents]:
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
        file.seek(0)
        yield _archive(file) if is_archive else _array(file, path.stat().st_size)


def _archive(file: BinaryIO) -> Contents:
    variables: dict[str, Any] = {}
    with zipfile.ZipFile(file) as archive:
        check_loadable(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                if not name.endswith(".npy") or _header(member)[2].hasobject:
                    variables[f"{name} (not a plain array, so never loaded)"] = None
                    continue
                member.seek(0)
                array = npy.read_array(member, allow_pickle=False)
            is_text = array.dtype.kind == "U" and array.size == 1
            variables[name.removesuffix(".npy")] = array.item() if is_text else array
    return from_variables(variables)


def _header(file: Any) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if npy.read_magic(file) == (1, 0):
        return npy.read_array_header_1_0(file)
    return npy.read_array_header_2_0(file)


def _array(file: BinaryIO, size: int) -> Contents:
    shape, fortran_order, dtype = _header(file)
    offset, count = file.tell(), math.prod(shape)
    fields = [name for name in dtype.names or () if dtype[name].kind in "iuf"]
    axes = [length for length in (shape[::-1] if fortran_order else shape) if length != 1] or [1]
    if dtype.hasobject:
        raise InputError(_PICKLED)
    if count == 0:
        raise InputError("holds no samples: record or export it again")
    if len(axes) > (1 if fields else 2) or not (fields or dtype.kind in "iuf"):
        raise InputError(
            f"holds {dtype.name} values of shape {shape}: save a vector or matrix of real numbers"
        )
    if size < offset + count * dtype.itemsize:
        raise InputError("is truncated: copy it again")
    length = max(axes)
    width = count // length
    check_width(width)

    # Plain reads, because the pages of a memory map would count against the process.
    @lru_cache(maxsize=1)
    def items(start: int, stop: int) -> NDArray[Any]:
        file.seek(offset + start * dtype.itemsize)
        return np.frombuffer(file.read((stop - start) * dtype.itemsize), dtype)

    def read(channel: int, start: int, stop: int) -> NDArray[Any]:
        if fields:
            return items(start, stop)[fields[channel]]
        if axes[0] == length:
            return items(start * width, stop * width)[channel::width]
        return items(channel * length + start, channel * length + stop)

    headings = [split_heading(name) for name in fields or [""] * width]
    return from_series(
        [Series(name, length, partial(read, n), unit) for n, (name, unit) in enumerate(headings)]
    )
