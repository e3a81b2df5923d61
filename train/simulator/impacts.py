"""A defect that is struck at fixed shaft angles, and the ringing that follows each blow."""

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.train.simulator.gearbox import Resonance

_SUBSTEPS = 32  # an impact is timed to this fraction of a sample
_FILTER_DELAY = 24  # samples: room for the anti-alias filter's response ahead of the impact
_TIME_CONSTANTS = 7  # ringing is followed until a thousandth is left
_SCATTER = 0.2  # impacts differ in strength by up to this fraction


def passband(cycles_per_sample: Float64) -> Float64:
    """Gain of the sensor's anti-alias filter."""
    return np.clip((0.48 - cycles_per_sample) / 0.08, 0.0, 1.0)


class Defect:
    """Struck `order` times a turn. Each impact rings `resonance`, up to `slip_s` late."""

    def __init__(
        self,
        order: float,
        resonance: Resonance,
        rate: float,
        rng: np.random.Generator,
        slip_s: float = 0.0,
    ) -> None:
        self._order = order
        self._gains = resonance.gains
        self._rng = rng
        self._slip = slip_s * rate  # samples
        self._shapes = _ringing_shapes(resonance, rate)
        self._tail = np.zeros(self._shapes.shape[1] + int(self._slip) + 2)

    def ring(self, turns: Float64, strength: Float64) -> Float64:
        """The next n samples, as (3, n), in the unit of `strength`.

        `turns` (n + 1,) is the shaft's angle, starting with that of the previous sample; it may
        run either way. `strength` (n,) is the size of an impact that falls on each sample.
        """
        count = len(strength)
        passes = self._order * turns
        whole = np.floor(passes)
        struck = np.flatnonzero(whole[1:] != whole[:-1])
        before, after = passes[struck], passes[struck + 1]
        crossing = (np.floor(np.maximum(before, after)) - before) / (after - before)

        # One draw per impact, in order, so that the size of the blocks changes nothing.
        lateness, scatter = self._rng.random((len(struck), 2)).T
        sizes = strength[struck] * (1 + _SCATTER * (2 * scatter - 1))
        delay = np.rint((crossing + self._slip * lateness) * _SUBSTEPS).astype(np.int64)
        first = struck + delay // _SUBSTEPS

        ringing = np.zeros(count + len(self._tail))
        ringing[: len(self._tail)] = self._tail
        ringing += np.bincount(
            (first[:, None] + np.arange(self._shapes.shape[1])).ravel(),
            (sizes[:, None] * self._shapes[delay % _SUBSTEPS]).ravel(),
            minlength=len(ringing),
        )
        self._tail = ringing[count:]
        return np.outer(self._gains, ringing[:count])


def _ringing_shapes(resonance: Resonance, rate: float) -> Float64:
    """A damped sine of amplitude 1 as the sensor samples it. Row k starts k substeps late.

    It is built from its spectrum, so a resonance above the sensor's band fades and never aliases.
    """
    angular = 2 * np.pi * resonance.frequency
    decay = resonance.damping * angular  # 1/s
    length = 2 * _FILTER_DELAY + int(_TIME_CONSTANTS * rate / decay)
    cycles_per_sample = np.arange(length // 2 + 1, dtype=np.float64) / length
    spectrum = rate * angular / ((decay + 2j * np.pi * rate * cycles_per_sample) ** 2 + angular**2)
    delays = _FILTER_DELAY + np.arange(_SUBSTEPS) / _SUBSTEPS
    shifts = np.exp(-2j * np.pi * np.outer(delays, cycles_per_sample))
    return np.fft.irfft(spectrum * passband(cycles_per_sample) * shifts, length)
