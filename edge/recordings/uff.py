"""Universal files (dataset 58, text or binary), through pyuff."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import rates
from gearsift.edge.recordings.contents import Contents, check_loadable, stated_unit
from gearsift.edge.recordings.variables import Series, from_series

_GENERAL, _TIME_RESPONSE = 0, 1  # function types
_FREQUENCY = 18  # an abscissa's data type
_STEP_PRECISION = 5e-6  # the format gives the step six digits


@contextmanager
def load(path: Path) -> Iterator[Contents]:
    check_loadable(size := path.stat().st_size)
    with path.open("rb") as raw:  # pyuff passes over a dataset that has no end mark
        raw.seek(max(0, size - 1024))
        if not raw.read().rstrip(b" \r\n\x1a").endswith(b"    -1"):
            raise InputError("is truncated: copy it again")
    file = pyuff.UFF(str(path))
    functions = [file.read_sets(n) for n, kind in enumerate(file.get_set_types()) if kind == 58]
    if not functions:
        raise InputError("holds no complete dataset 58: export the time waveform again")
    waveforms = [function for function in functions if _is_waveform(function)]
    if not waveforms:
        raise InputError("holds a spectrum, not a recording: export the time waveform instead")
    yield from_series([series for waveform in waveforms for series in _series(waveform)])


def _is_waveform(function: dict[str, Any]) -> bool:
    return (
        function["func_type"] in (_GENERAL, _TIME_RESPONSE)
        and function["abscissa_spec_data_type"] != _FREQUENCY
        and "hz" not in function["abscissa_axis_units_lab"].lower()
        and not np.iscomplexobj(function["data"])
    )


def _series(function: dict[str, Any]) -> Iterator[Series]:
    times, values, length = function["x"], function["data"], function["num_pts"]
    if len(values) < length:
        raise InputError("is truncated: copy it again")
    in_ms = stated_unit(function["abscissa_axis_units_lab"]) == "ms"
    rate = None
    if function["abscissa_spacing"]:
        step = function["abscissa_inc"] * (1e-3 if in_ms else 1)
        rate = rates.from_step(step, step * _STEP_PRECISION)
    else:
        yield Series("time", length, lambda start, stop: times[start:stop], "ms" if in_ms else "s")
    labels = (function[key].strip() for key in ("id1", "rsp_ent_name", "ordinate_axis_lab"))
    name = next((label for label in labels if label not in ("", "NONE")), "")
    unit = stated_unit(function["ordinate_axis_units_lab"])
    yield Series(name, length, lambda start, stop: values[start:stop], unit, rate)
