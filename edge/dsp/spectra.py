"""Spectra and envelope spectra, and how far a line in them stands above the noise around it."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32, Float64, Int64

FEWEST_SAMPLES = 1024
DRIFT = 0.004  # a line's half width, relative to its frequency: no speed is quite steady
_SPLITS = (1, 2, 4, 8)  # bands are these fractions of the spectrum wide, and overlap by half
_NORMAL_QUANTILE = 3.09  # noise passes for a line once in a thousand
_LEAST_RATIO = 3.0  # of powers: however long the recording, a fainter line is none
_LONE_RATIO = 20.0  # noise reaches it in no bin of a million
_LOUDEST_TONE = 30.0  # its power over the noise floor's, once whitened
_FAINTEST_MODULATION = 1e-7  # a power below that of any noise: only rounding is fainter

Power: TypeAlias = Float32 | Float64


class Origin(NamedTuple):
    channel: int
    band_hz: tuple[float, float]


class Spectra:
    """Rows of power over the same bins, each measured against its own noise floor."""

    def __init__(self, power: Power, ratio: Power, bin_hz: float, origins: list[Origin]) -> None:
        self.power, self.ratio, self.bin_hz, self.origins = power, ratio, bin_hz, origins
        self._sums = np.cumsum(ratio, axis=1, dtype=np.float64)

    def prominence(self, hz: Float64) -> Float64:
        """In dB, as (*hz.shape, rows). It is 0 wherever noise could explain the power."""
        first, last = self._bins(hz)
        count = last - first + 1
        flanks = np.minimum(self._mean(first - count, count), self._mean(last + 1, count))
        ratio = self._mean(first, count) / np.maximum(flanks / 2, 1)  # a hump is no line
        independent = count / 1.94 + 0.28  # the Hann window leaves about half of the bins so
        least = np.maximum(noise_reach(independent, _NORMAL_QUANTILE), _LEAST_RATIO)
        least[(first < 3) | (last >= self.ratio.shape[1])] = np.inf
        return 10 * np.log10(np.where(ratio > least[..., None], ratio, 1))

    def centre_hz(self, row: int, hz: float, widths: float = 1) -> float:
        """Where the line near `hz` really lies, if it is so many times as wide as usual."""
        for _ in range(2):
            first, last = self._bins(np.array(hz), widths)
            bins = np.arange(max(int(first), 0), min(int(last) + 1, self.ratio.shape[1]))
            hz = float(np.average(bins, weights=self.ratio[row, bins] + 1e-9)) * self.bin_hz
        return hz

    def amplitude(self, row: int, hz: float) -> float:
        """Of a sine with the power that lies about `hz`."""
        first, last = self._bins(np.array(hz))
        return float(np.sqrt(self.power[row, max(first - 1, 0) : last + 2].sum() / 1.5))

    def strongest(self, row: int, count: int) -> list[float]:
        """The frequencies of up to `count` lines that noise cannot explain, largest first."""
        power = np.where(self.ratio[row] > _LONE_RATIO, self.power[row], 0)
        power[1:-1] *= (power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:])
        power[:3] = 0
        lines: list[float] = []
        while len(lines) < count and power[peak := int(power.argmax())]:
            lines.append(self.centre_hz(row, peak * self.bin_hz))
            reach = max(3, round(4 * DRIFT * peak))
            power[max(0, peak - reach) : peak + reach + 1] = 0
        return lines

    def row(self, channel: int, band_hz: tuple[float, float]) -> int:
        return self.origins.index(Origin(channel, band_hz))

    def liveliest(self, channel: int) -> int:
        """The channel's row with the most in its lines; its widest band, if none has any."""
        rows = [row for row, origin in enumerate(self.origins) if origin.channel == channel]
        ratios = self.ratio[rows, 3:]
        return rows[int(np.log(np.maximum(ratios / _LONE_RATIO, 1)).sum(axis=1).argmax())]

    def half_width_hz(self, hz: Float64) -> Float64:
        return np.maximum(DRIFT * hz, self.bin_hz)

    def _bins(self, hz: Float64, widths: float = 1) -> tuple[Int64, Int64]:
        centre, half = hz / self.bin_hz, widths * self.half_width_hz(hz) / self.bin_hz
        return np.rint(centre - half).astype(np.int64), np.rint(centre + half).astype(np.int64)

    def _mean(self, first: Int64, count: Int64) -> Float64:
        before, through = (self._sums.take(i - 1, 1, mode="clip") for i in (first, first + count))
        mean: Float64 = np.moveaxis((through - before) / count, 0, -1)
        return mean


def noise_reach(count: Float64 | Int64 | int, normal_quantile: float) -> Float64:
    """That quantile of the mean of `count` independent bins of noise, each of power 1.

    The mean follows a gamma law, whose cube root is nearly normal (Wilson and Hilferty).
    """
    variance = 1 / (9 * np.asarray(count, np.float64))
    reach: Float64 = (1 - variance + normal_quantile * variance**0.5) ** 3
    return reach


def fast_length(most: int) -> int:
    """Nearly `most` samples, such that every band's FFT is quick and has the same bins."""
    step = 1 << max(5, most.bit_length() - 7)
    smooth = (count for count in range(most // step, 0, -1) if 210**7 % count == 0)
    return step * next(smooth)


def spectrum(samples: Float64, rate: float) -> Spectra:
    """One row per channel. Power is the square of a sine's amplitude."""
    power = _power(samples - samples.mean(axis=1, keepdims=True))
    origins = [Origin(channel, (0.0, rate / 2)) for channel in range(len(samples))]
    return Spectra(power, power / _floor(power), rate / samples.shape[1], origins)


def envelope_spectra(samples: Float64, rate: float, up_to_hz: float) -> Spectra:
    """One row per channel and band: the spectrum of the squared envelope, over its mean."""
    bin_hz = rate / samples.shape[1]
    bins = int(min(max(up_to_hz / bin_hz, 128), samples.shape[1] // 4))
    rows = len(samples) * sum(2 * split - 1 for split in _SPLITS)
    powers, ratios = np.zeros((2, rows, bins), np.float32)  # a narrow band ends early
    origins: list[Origin] = []
    for channel, signal in enumerate(samples):
        whitened = _whitened(signal[None])[0]
        for split in _SPLITS:
            width = len(whitened) // split
            lows = range(0, len(whitened) - width + 1, width // 2)
            power, ratio = _modulation(np.stack([whitened[low:][:width] for low in lows]), bins)
            place = np.s_[len(origins) : len(origins) + len(lows), : power.shape[1]]
            powers[place], ratios[place] = power, ratio
            edges_hz = np.round(np.add.outer(lows, (0, width)) * bin_hz, 3).tolist()
            origins += [Origin(channel, (low, high)) for low, high in edges_hz]
    return Spectra(powers, ratios, bin_hz, origins)


def envelope_ratios(signals: Float32, split: int, bins: int) -> Power:
    """As `Spectra.ratio` of `envelope_spectra`, for `split` adjoining bands of each signal."""
    return _modulation(_whitened(signals).reshape(split * len(signals), -1), bins)[1]


def _modulation(bands: NDArray[np.complex64], count: int) -> tuple[Power, Power]:
    """Up to `count` bins of each band's envelope: their power, and that over their noise."""
    width = bands.shape[1]
    spare = width // 4 if count <= width // 4 else width // 2  # so many bins get no alias
    analytic = np.fft.ifft(bands, width + spare, norm="ortho")
    envelopes = analytic.real**2 + analytic.imag**2
    envelopes /= np.maximum(envelopes.mean(axis=1, keepdims=True), 0.1)  # an empty band fades
    power = _power(envelopes - envelopes.mean(axis=1, keepdims=True))[:, : min(count, spare)]
    return power, power / (_floor(power) + _FAINTEST_MODULATION)


def _whitened(signals: Float32 | Float64) -> NDArray[np.complex64]:
    """Bins with noise of power 1, so that a quiet resonance counts as much as a loud one.

    Steady tones are cut down, so that their beats cannot pass for impacts.
    """
    x, length = signals - signals.mean(axis=1, keepdims=True), signals.shape[1]
    ramp = np.hanning(length // 16)[: length // 32]
    x[:, : len(ramp)] *= ramp
    x[:, -len(ramp) :] *= ramp[::-1]
    bins = np.fft.rfft(x)[:, :-1]
    power = bins.real**2 + bins.imag**2
    bins *= 1 / np.sqrt(np.maximum(power / _LOUDEST_TONE, _floor(power)))
    return bins.astype(np.complex64, copy=False)


def _power(rows: Power) -> Power:
    """Under a Hann window, which is a three-point filter of the bins."""
    bins = np.fft.rfft(rows)
    bins[:, 1:-1] -= (bins[:, :-2] + bins[:, 2:]) / 2
    power: Power = (bins.real**2 + bins.imag**2)[:, :-1] * (2 / rows.shape[1]) ** 2
    return power


def _floor(power: Power) -> Power:
    """The noise's mean power at each bin, from the medians of blocks that widen with frequency."""
    edges, spans, shares = _blocks(power.shape[1])
    levels = np.empty((len(power), len(edges) + 1), power.dtype)
    for number, (low, high) in enumerate(pairwise(edges), 1):
        middle = (high - low) // 2
        levels[:, number] = np.partition(power[:, low:high], middle)[:, middle]
    levels[:, 0], levels[:, -1] = levels[:, 1], levels[:, -2]
    # Rounding errors are no noise: they repeat with the signal.
    rounding = 1e-10 * power.max(axis=1, keepdims=True) + np.finfo(power.dtype).tiny
    levels = np.maximum(levels, rounding) / math.log(2)
    floor = np.diff(levels).repeat(spans, axis=1)
    floor *= shares
    floor += levels[:, :-1].repeat(spans, axis=1)
    return cast(Power, floor)


@lru_cache(maxsize=4)
def _blocks(count: int) -> tuple[list[int], Int64, Float32]:
    """Their edges, the bins from each centre to the next, and how far along those each lies."""
    edges = [0]
    while edges[-1] < count:
        edge = edges[-1] + max(48, edges[-1] // 4)
        edges.append(edge if edge < count - 24 else count)
    centres = np.array([-1, *np.convolve(edges, [0.5, 0.5], "valid"), count])
    between, shares = np.divmod(np.interp(np.arange(count), centres, np.arange(len(centres))), 1)
    return edges, np.bincount(between.astype(int), minlength=len(edges)), shares.astype(np.float32)
