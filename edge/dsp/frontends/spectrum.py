"""What a vibration analyst looks at: the spectrum, its lines, and the envelope's spectrum.

Resonances stay put as the speed changes, so the spectrum's shape is taken by frequency. Lines and
modulation follow the shaft, so they are taken by order. docs/spectrum.md gives the reasons.
"""

from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32, Float64, Int64
from gearsift.edge.dsp.frontends.base import FrontEndSettings, Step, Transform, centred

_USED_SHARE = 0.45  # of the rate: where anti-alias filters begin to cut
_TAPERED_SHARE = 0.08  # of the window, at each end
_FLOOR = 1e-4  # of the mean power in a bin; a quieter band is taken as this loud
_TINY = 1e-30

_SHAPE_BANDS = 128
_SURROUNDINGS = 4  # bands on either side, against which a line is measured
_LINE_ORDERS = np.arange(-_SURROUNDINGS, 257 + _SURROUNDINGS) / 2 + 0.25  # edges, to order 128
_ENVELOPE_ORDERS = np.geomspace(4.5, 132, 129) - 4  # edges: narrow at order 0.5, wide at 128
_CARRIER_FROM = 1 / 32  # of the band: below it, shaft harmonics would swamp the envelope
_ASSUMED_TURNS = 6.0  # in a window, for a model that was never told a speed

# A network learns first from its largest inputs, so these rank the evidence.
_SHAPE_WEIGHT = 2.0
_LINE_WEIGHT = 0.5
_SPEED_WEIGHT = 10.0
_LIMIT = 8.0  # of any feature, so that an outlier cannot coarsen the int8 steps of the rest


class Spectrum(FrontEndSettings, frozen=True, kw_only=True, tag="spectrum"):
    """Gives a flat row: each axis's shape, lines and envelope, then the level and the speed."""

    # In turns per sample. It stands in for an unknown speed; without it, speeds are ignored.
    usual_speed: float | None = None

    def extractor(self, length: int) -> Step:
        """Nothing can be done ahead, as the bands depend on the speed."""
        return np.asarray

    def fitted(self, extracted: NDArray[Any], speeds: Float64 | None = None) -> Self:
        known = np.empty(0) if speeds is None else speeds[speeds > 0]
        usual = float(np.exp(np.log(known).mean())) if known.size else None
        features = _Analyser(extracted.shape[2], usual)(extracted, speeds)
        mean = features.mean(axis=0, dtype=np.float64).round(4)
        return replace(self, usual_speed=usual, mean=tuple(mean.tolist()))

    def envelope_columns(self, axes: int) -> Int64:
        """Where the envelope's orders stand in a row of features."""
        orders = len(_ENVELOPE_ORDERS) - 1
        each_axis = _SHAPE_BANDS + len(_LINE_ORDERS) - 1 - 2 * _SURROUNDINGS + orders
        return np.arange(axes * each_axis).reshape(axes, -1)[:, -orders:].ravel()

    def finisher(self, length: int) -> Transform:
        analyse, mean = _Analyser(length, self.usual_speed), np.array(self.mean, np.float32)

        def finish(windows: NDArray[Any], speeds: Float64 | None = None) -> Float32:
            features = analyse(windows, speeds)
            features -= mean
            return features.clip(-_LIMIT, _LIMIT, out=features)

        return finish


class _Analyser:
    def __init__(self, length: int, usual_speed: float | None) -> None:
        self._usual_speed = usual_speed
        self._padded = _fast_length(length)
        self._bins = int(_USED_SHARE * self._padded)
        self._carrier = slice(max(1, int(_CARRIER_FROM * self._bins)), self._bins)
        self._taper = _taper(np.arange(length), length)
        self._shape_edges = np.linspace(1, self._bins - 1, _SHAPE_BANDS + 1)[None]
        # The envelope spans the padded window in fewer steps, so both spectra have the same bins.
        steps = _fast_length(self._bins - self._carrier.start)
        steady = _taper(np.arange(steps) * self._padded / steps, length)
        self._steady_envelope = steady / steady.sum()

    def __call__(self, windows: NDArray[Any], speeds: Float64 | None) -> Float32:
        count = len(windows)
        relative_speed, known = np.ones(count), np.zeros(count, bool)
        if speeds is not None and self._usual_speed:
            known = (speeds > 0) & (speeds < np.inf)
            relative_speed[known] = speeds[known] / self._usual_speed
        usual_turns = self._usual_speed * self._padded if self._usual_speed else _ASSUMED_TURNS
        bins_per_order = usual_turns * relative_speed[:, None]

        samples = centred(windows)
        level = np.sqrt(np.einsum("wan,wan->w", samples, samples) / samples[0].size) + _TINY
        # Scaled so that the mean power in a bin is about one, whatever the unit.
        samples *= ((self._padded / samples.shape[2]) ** 0.5 / level)[:, None, None]
        tapered = np.multiply(samples, self._taper, dtype=np.float32)
        # With the default norm, numpy would compute in float64.
        spectra = np.fft.rfft(_with_zeros(tapered, self._padded), norm="ortho")[..., : self._bins]
        power = _Bands(spectra)

        shape = np.log(power.means(self._shape_edges)[0] + _FLOOR)
        shape -= shape.mean(axis=(1, 2), keepdims=True)
        narrow, wide = power.means(bins_per_order * _LINE_ORDERS, 2 * _SURROUNDINGS + 1)
        lines = np.log((narrow[..., _SURROUNDINGS:-_SURROUNDINGS] + _FLOOR) / (wide + _FLOOR) + 0.5)
        modulation = np.log1p(self._envelope(spectra).means(bins_per_order * _ENVELOPE_ORDERS)[0])

        by_axis = np.concatenate([_SHAPE_WEIGHT * shape, _LINE_WEIGHT * lines, modulation], axis=2)
        context = np.array([np.log(level), _SPEED_WEIGHT * np.log(relative_speed), known])
        return np.concatenate([by_axis.reshape(count, -1), context.T], axis=1, dtype=np.float32)

    def _envelope(self, spectra: NDArray[Any]) -> "_Bands":
        """The spectrum of the envelope's relative change, about 0.3 in each bin for plain noise."""
        steps = len(self._steady_envelope)
        envelope = np.abs(np.fft.ifft(_with_zeros(spectra[..., self._carrier], steps)))
        envelope /= envelope.sum(axis=2, keepdims=True) + _TINY
        envelope -= self._steady_envelope
        envelope *= steps
        return _Bands(np.fft.rfft(envelope, norm="ortho"))


class _Bands:
    """The power of spectra (windows, axes, bins), between edges that may cut through bins."""

    def __init__(self, spectra: NDArray[Any]) -> None:
        count, axes, self._bins = spectra.shape
        self._below = np.zeros((count, axes, self._bins + 2))  # per bin: the power before it
        np.cumsum(spectra.real**2 + spectra.imag**2, 2, np.float64, self._below[..., 1:-1])
        self._rows = np.arange(0, self._below.size, self._bins + 2).reshape(count, axes, 1)

    def means(self, edges: Float64, *spans: int) -> list[Float32]:
        """Each band's mean power, then that of every run of so many bands as `spans` gives.

        `edges` has a row for each window, or one for all. A band past the last bin is silent.
        """
        places = (edges[:, None] + 0.5).clip(0, self._bins)
        whole = places.astype(np.intp)
        index = whole + self._rows
        below = self._below.take(index)
        below += (self._below.take(index + 1) - below) * (places - whole)
        return [
            np.divide(
                below[..., span:] - below[..., :-span],
                places[..., span:] - places[..., :-span] + _TINY,
                dtype=np.float32,
            )
            for span in (1, *spans)
        ]


def _with_zeros(rows: NDArray[Any], length: int) -> NDArray[Any]:
    """numpy transforms several rows at once in vectors, but only if it need not pad them."""
    padded = np.zeros((*rows.shape[:-1], length), rows.dtype)
    padded[..., : rows.shape[-1]] = rows
    return padded


def _taper(places: NDArray[Any], length: int) -> Float32:
    """Flat but for the ends, since a full Hann window would waste half the evidence."""
    inside = np.minimum(places + 0.5, length - 0.5 - places) / (_TAPERED_SHARE * length)
    return np.asarray(np.sin(np.pi / 2 * inside.clip(0, 1)) ** 2, np.float32)


def _fast_length(least: int) -> int:
    """The next length with small factors alone, at which an FFT is many times quicker."""
    odd_parts: list[int] = [3**threes * 5**fives for threes in range(4) for fives in range(5)]
    return min(odd << ((least - 1) // odd).bit_length() for odd in odd_parts)
