"""National Instruments' TDMS files, through npTDMS."""

import logging
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from nptdms import TdmsFile
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties
from nptdms.log import log_manager
from numpy.typing import NDArray

from gearsift.edge.core import units
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import rates
from gearsift.edge.recordings.contents import Contents, stated_unit
from gearsift.edge.recordings.text import split_heading
from gearsift.edge.recordings.variables import Series, from_series

_LONG_RUN = 2**20  # values
_OTHER_LAYOUTS = toc_properties["kTocInterleavedData"] | toc_properties["kTocDAQmxRawData"]

log_manager.set_level(logging.CRITICAL)  # it prints on its own; damage is reported below


@contextmanager
def load(path: Path) -> Iterator[Contents]:
    # Given a stream, npTDMS ignores any index file, which may be stale.
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        if file.file_status.incomplete_final_segment:
            raise InputError("is truncated, or still being written: copy it again when complete")
        channels = [
            channel
            for group in file.groups()
            for channel in group.channels()
            if len(channel) and channel.dtype.kind in "iufM"
        ]
        if not channels:
            raise InputError("holds no samples: record or export it again")
        several_groups = len({channel.group_name for channel in channels}) > 1
        yield from_series([_series(channel, stream, several_groups) for channel in channels])


def _series(channel: Any, stream: BinaryIO, with_group: bool) -> Series:
    properties = channel.properties
    name, unit = split_heading(channel.name)
    unit = stated_unit(str(properties.get("unit_string", ""))) or unit
    x_unit = str(properties.get("wf_xunit_string", ""))
    if units.quantity(x_unit) == "frequency":
        raise InputError("holds a spectrum, not a recording: export the time waveform instead")
    step = float(properties.get("wf_increment", 1))
    if units.quantity(x_unit) == "time":
        step *= units.factor(x_unit, "s")
    runs = _long_runs(channel)
    return Series(
        f"{channel.group_name}/{name}" if with_group else name,
        len(channel),
        partial(_read_runs, channel, stream, runs) if runs else partial(_read, channel),
        "s" if channel.dtype.kind == "M" else unit,
        None if step == 1 else rates.from_step(step),  # LabVIEW writes 1 where it has no timing
    )


def _read(channel: Any, start: int, stop: int) -> NDArray[Any]:
    values: NDArray[Any] = channel.read_data(start, stop - start)
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values


# npTDMS reads a whole run of values to give any part of it, and a file that was defragmented or
# written at once has one run per channel. So long runs are read here, where its index puts them.
# That index is private, which is why pyproject.toml holds npTDMS to one minor version.


class _Run(NamedTuple):
    first: int  # sample
    length: int
    position: int  # byte
    dtype: np.dtype[Any]


def _long_runs(channel: Any) -> list[_Run]:
    """All of a channel's runs, if one is long and all are plain. Otherwise none."""
    parts = [
        (segment, part)
        for segment in channel._reader._segments
        if (part := segment.get_segment_object(channel.path)) and part.has_data
    ]
    if all(part.number_values < _LONG_RUN for _, part in parts) or channel.dtype.kind == "M":
        return []
    runs, first = [], 0
    for segment, part in parts:
        if segment.toc_mask & _OTHER_LAYOUTS or segment.final_chunk_lengths_override:
            return []
        stored = [other for other in segment.ordered_objects if other.has_data]
        sizes = [int(other.data_size) for other in stored]
        position = segment.data_position + sum(sizes[: stored.index(part)])
        order = ">" if segment.toc_mask & toc_properties["kTocBigEndian"] else "<"
        dtype = part.data_type.nptype.newbyteorder(order)
        for chunk in range(segment.num_chunks):
            runs.append(_Run(first, int(part.number_values), position + chunk * sum(sizes), dtype))
            first += runs[-1].length
    return runs


def _read_runs(
    channel: Any, stream: BinaryIO, runs: list[_Run], start: int, stop: int
) -> NDArray[Any]:
    pieces = []
    while start < stop:
        run = runs[bisect(runs, start, key=lambda run: run.first) - 1]
        count = min(stop, run.first + run.length) - start
        if count <= 0:
            raise InputError("is truncated: copy it again")
        stream.seek(run.position + (start - run.first) * run.dtype.itemsize)
        pieces.append(np.frombuffer(stream.read(count * run.dtype.itemsize), run.dtype))
        start += count
    return np.asarray(channel._scale_data(RawChannelDataChunk.channel_data(np.concatenate(pieces))))
