"""Join consecutive windows into frames, whose envelopes show how often impacts repeat."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.hum import without_hum
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES, Power, envelope_ratios, fast_length
from gearsift.edge.dsp.windows import Windows

POOL_FRAMES = 4  # whose lines are averaged

_FRAME_S = 0.25  # about: a short move holds one, and a shaft's harmonics stay apart
_CARRIERS = 4  # bands of each axis, of which impacts may ring any
_HIGHEST_HZ = 1000  # the second harmonic of a fast motor's inner race


class Frames:
    """A frame's `lines` are its envelope spectra over their noise: a row for each axis and band."""

    def __init__(self, signal: SignalSpec) -> None:
        self._window_s, fewest = signal.window_s, math.ceil(FEWEST_SAMPLES / signal.window)
        self.windows = max(round(_FRAME_S / signal.window_s), fewest)  # in each
        self._length = fast_length(self.windows * signal.window)
        self.rate, self.bin_hz = signal.rate, signal.rate / self._length
        bins = min(math.ceil(_HIGHEST_HZ / self.bin_hz), self._length // (4 * _CARRIERS))
        self.shape = (_CARRIERS * len(signal.channels), bins)
        self._begun: list[Float64] = []
        self._key: Hashable = None
        self._next_s = math.inf

    def __call__(
        self, windows: Windows, keys: Sequence[Hashable], doubted: Sequence[int] = ()
    ) -> dict[int, Power]:
        """The lines of each frame, by the index of the window that ends it.

        A frame's windows have one key. Those with None belong to no frame. One that ends in a
        `doubted` window loses its mains hum, whose harmonics would beat like impacts.
        """
        ended: dict[int, Float64] = {}
        self._next_s = math.inf if windows.after_gap else self._next_s
        for index, (key, start_s) in enumerate(zip(keys, windows.start_s, strict=True)):
            if key != self._key or abs(start_s - self._next_s) > self._window_s / 2:
                self._begun = []
            self._key, self._next_s = key, start_s + self._window_s
            if key is not None:
                self._begun.append(windows.samples[index])
            if len(self._begun) == self.windows:
                ended[index], self._begun = np.hstack(self._begun)[:, : self._length], []
        if not ended:
            return {}
        if humming := ended.keys() & doubted:
            cleaned = without_hum(np.array([ended[each] for each in humming]), self.rate)
            ended.update(zip(humming, cleaned, strict=True))
        signals = np.vstack(list(ended.values()))
        signals -= signals[:, :1].copy()  # single precision must hold neither gravity nor the unit
        signals *= 1 / (signals.max(axis=1) - signals.min(axis=1) + 1e-300)[:, None]
        lines = envelope_ratios(signals.astype(np.float32), _CARRIERS, self.shape[1])
        return dict(zip(ended, lines.reshape(-1, *self.shape), strict=True))
