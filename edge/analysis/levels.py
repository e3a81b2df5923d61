"""Overall levels of a recording of any length, piece by piece."""

import numpy as np

from gearsift.edge.analysis.result import Channel
from gearsift.edge.core import units
from gearsift.edge.core.arrays import Float64

VELOCITY_BAND_HZ = (10.0, 1000.0)  # as in ISO 20816
_SHORTEST_FRAME_S = 0.2  # two cycles at the band's lower edge
_TO_VELOCITY = {"acceleration": ("mm/s^2", -1), "velocity": ("mm/s", 0), "displacement": ("mm", 1)}


class Levels:
    """Of one channel."""

    def __init__(self, name: str, unit: str | None, rate: float) -> None:
        self._name, self._unit, self._rate = name, unit, rate
        self._origin: float | None = None  # sums are about it, so that an offset costs no precision
        self._sums = np.zeros(5)  # of the powers 0 to 4
        self._low, self._high = np.inf, -np.inf
        self._velocity_energy, self._velocity_samples = 0.0, 0

    def add(self, piece: Float64) -> None:
        """`piece` holds no gap."""
        self._low, self._high = min(self._low, piece.min()), max(self._high, piece.max())
        if self._origin is None:
            self._origin = float(piece.mean())
        x = piece - self._origin
        squares = x * x
        self._sums += np.array([len(x), x.sum(), x @ x, squares @ x, squares @ squares])
        conversion = _TO_VELOCITY.get(units.quantity(self._unit) or "")
        if self._unit and conversion and len(x) >= max(_SHORTEST_FRAME_S * self._rate, 16):
            gain = units.factor(self._unit, conversion[0])
            self._velocity_energy += len(x) * gain**2 * self._mean_square(x, conversion[1])
            self._velocity_samples += len(x)

    def channel(self) -> Channel:
        name, unit = self._name, self._unit
        if self._low == self._high:
            return Channel(name=name, unit=unit, mean=float(self._low), rms=0.0, peak=0.0)
        _, shift, second, third, fourth = self._sums / self._sums[0]
        variance = second - shift**2
        fourth += -4 * shift * third + 6 * shift**2 * second - 3 * shift**4
        mean = (self._origin or 0) + shift
        peak = max(self._high - mean, mean - self._low)
        timed = self._velocity_samples if self._rate > 4 * VELOCITY_BAND_HZ[0] else 0
        return Channel(
            name=name,
            unit=unit,
            mean=float(mean),
            rms=float(variance**0.5),
            peak=float(peak),
            crest_factor=float(peak / variance**0.5),
            kurtosis=float(fourth / variance**2),
            velocity_rms_mm_s=(self._velocity_energy / timed) ** 0.5 if timed else None,
        )

    def _mean_square(self, x: Float64, derivative: int) -> float:
        """Of a derivative of `x` within the band, from frames of about a second."""
        length = min(len(x), 2 ** max(4, int(self._rate).bit_length()))
        frames = x[: len(x) // length * length].reshape(-1, length)
        window = np.hanning(length + 1)[:-1]
        bins = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window)
        hz = np.fft.rfftfreq(length, 1 / self._rate)
        inside = (hz >= VELOCITY_BAND_HZ[0]) & (hz <= VELOCITY_BAND_HZ[1])
        weighted = np.abs(bins[:, inside]) * (2 * np.pi * hz[inside]) ** derivative
        return float(2 * (weighted**2).sum() / (frames.size * (window @ window)))
