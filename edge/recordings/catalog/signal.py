"""The signal to learn from: a rate, band, unit and channels that all the inputs can give."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.limits import MAX_CHANNELS
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.recordings import open_recording
from gearsift.edge.recordings.catalog.entries import Entry

_BAND_SHARE = 0.45  # of the rate: where anti-alias filters, the resampler's too, begin to cut


def common_signal(entries: Sequence[Entry], window_at: Callable[[float], int]) -> SignalSpec:
    """At the slowest recording's rate, for which `window_at` gives the window."""
    infos = []
    for entry in entries:
        with open_recording(entry.path, entry.options) as recording:
            infos.append(recording.info)
    common = SignalInfo(
        rate=min(info.rate for info in infos),
        unit=next((info.unit for info in infos if info.unit), None),
        names=Counter(info.names for info in infos).most_common(1)[0][0],
        bandwidth_hz=min(filter(None, map(_bandwidth_hz, entries)), default=None),
    )
    return signal_like(common, window_at(common.rate))


def signal_like(info: SignalInfo, window: int) -> SignalSpec:
    if len(info.names) > MAX_CHANNELS:
        raise InputError(
            f"there are {len(info.names)} channels, over a model's limit of {MAX_CHANNELS}: "
            "choose some with --channel"
        )
    band_hz = min(_BAND_SHARE * info.rate, info.bandwidth_hz or info.rate)
    return SignalSpec(
        rate=info.rate, band_hz=band_hz, unit=info.unit, channels=info.names, window=window
    )


def _bandwidth_hz(entry: Entry) -> float | None:
    """The sensor's own, as `record` notes it. A model cannot rely on anything above it."""
    text = entry.columns.get("bandwidth_hz")
    if not text:
        return None
    with suppress(ValueError):
        if (hertz := float(text.replace(",", "."))) > 0:
            return hertz
    raise InputError(f"{entry.path}: its bandwidth_hz is {text!r}: give a number of Hz, or none")
