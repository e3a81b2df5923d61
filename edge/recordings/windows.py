"""A recording as a model's windows, for diagnosis and training alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gearsift.edge.core.errors import about
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.conversion import match
from gearsift.edge.dsp.pieces import pieces
from gearsift.edge.dsp.windows import Windower, Windows
from gearsift.edge.recordings import ReadOptions, open_recording

_PIECE_VALUES = 2**18  # over all channels: enough windows to spread the cost of each call
_WORKING_BYTES = 2**24  # about what one piece and its features take


@contextmanager
def open_windows(
    path: Path, options: ReadOptions, spec: SignalSpec
) -> Iterator[tuple[Iterator[Windows], list[str]]]:
    """Gives the windows, streamed, and notices of what was converted or assumed."""
    # Once it has freed so large an array, glibc keeps as much for reuse (see mallopt(3)).
    # Otherwise it unmaps each piece's memory, and page faults take a third of the time.
    np.empty(_WORKING_BYTES, np.uint8)
    with about(path), open_recording(path, options) as recording:
        conversion = match(recording.info, spec, keep_order=options.channels is not None)
        blocks = pieces(recording.blocks(), conversion.rate, _PIECE_VALUES // len(spec.channels))
        yield Windower(spec, conversion).cut(blocks), conversion.notices
