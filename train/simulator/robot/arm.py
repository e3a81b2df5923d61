"""One robot as built, and what the six sensors on it feel."""

from collections.abc import Sequence

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.train.simulator.robot.programs import JOINTS, Program, checking_move, production
from gearsift.train.simulator.robot.reducer import ReducerVibration, State, build_reducer

_SIZES = np.array([1.1, 1.2, 1.0, 0.7, 0.7, 0.6])  # of each joint's vibration
_TRANSMITTED = (0.12, 0.35)  # the range of the amplitude that crosses one link
_WELDING_G = np.array([0.02, 0.03, 0.05, 0.1, 0.15, 0.2])  # the torch is on the last joint
_NOISE_G = 0.02  # RMS
_CLICK_G, _CLICK_DECAY_S = 1.5, 0.004
_RIPPLE = 0.003  # of the speed, as the servo hunts
_STEP = 50  # samples between the points at which the motion is worked out
_LOOSE_HZ, _LOOSE_DAMPING = 180, 0.3  # a loose sensor rocks on its stud
_RATTLES_PER_S = 25


class Design:
    """All that the seed fixes."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 0])
        self.reducers = [build_reducer(rng) for _ in range(JOINTS)]
        self.ratios = np.array([1 / r.gearing.motion().shafts["output"] for r in self.reducers])
        self.level = rng.uniform(-0.9, 0.9, JOINTS)
        self.cycle = [production(routine + 1, rng) for routine in range(rng.integers(3, 5))]
        self.test_move = checking_move()
        links = np.r_[0, np.cumsum(np.log(rng.uniform(*_TRANSMITTED, JOINTS - 1)))]
        sizes = _SIZES * rng.lognormal(0, 0.15, JOINTS)
        self.paths = np.exp(-np.abs(links[:, None] - links)) * sizes  # [sensor, joint]


class Arm:
    def __init__(self, design: Design, rate: float, axes: int, rng: np.random.Generator) -> None:
        self._design, self._rate, self._axes, self._rng = design, rate, axes, rng
        self._joints = [ReducerVibration(each, rate, axes, rng) for each in design.reducers]
        self._hunting = rng.uniform(2, 6, (JOINTS, 1))  # Hz
        decay = np.exp(-np.arange(round(8 * _CLICK_DECAY_S * rate)) / (_CLICK_DECAY_S * rate))
        self._click = _CLICK_G * decay * rng.standard_normal((JOINTS, axes, len(decay)))

    def feel(self, program: Program, first: int, count: int, states: Sequence[State]) -> Float64:
        """`count` samples from sample `first` of the program, in g, as (JOINTS, axes, count)."""
        design, rate, rng = self._design, self._rate, self._rng
        indices = np.arange(count, dtype=np.float64)
        coarse = np.arange(0, count + _STEP, _STEP, dtype=np.float64)
        times = (first + coarse) / rate
        rpms, loads = program.motion(times, design.level, design.ratios)
        rpms *= 1 + _RIPPLE * np.sin(2 * np.pi * self._hunting * times)

        own = np.zeros((JOINTS, self._axes, count))
        for joint, (rpm, load) in enumerate(zip(rpms, loads, strict=True)):
            if len(moving := np.flatnonzero(rpm)):
                span = slice(max(moving[0] - 1, 0) * _STEP, (moving[-1] + 1) * _STEP)
                fine = [np.interp(indices[span], coarse, each) for each in (rpm, load)]
                own[joint, :, span] = self._joints[joint].turn(fine[0], fine[1], states[joint])
        for click_s in program.clicks_s:
            offset = round(click_s * rate) - first
            heard = self._click[..., max(-offset, 0) : max(count - offset, 0)]
            own[..., max(offset, 0) :][..., : heard.shape[2]] += rng.uniform(0.7, 1.3) * heard

        felt: Float64 = (design.paths @ own.reshape(JOINTS, -1)).reshape(own.shape)
        for weld in program.welds:
            begin, end = (max(round(at_s * rate) - first, 0) for at_s in weld)
            arc = rng.standard_normal(felt[0, :, begin:end].shape)
            felt[..., begin:end] += _WELDING_G[:, None, None] * (arc * arc * arc)  # it crackles
        felt += _NOISE_G * rng.standard_normal(felt.shape, np.float32)
        return felt


class LooseMount:
    """It passes little above its own resonance, and rattles when shaken."""

    def __init__(self, rate: float, axes: int, rng: np.random.Generator) -> None:
        self._rate, self._rng = rate, rng
        angles = 2 * np.pi * _LOOSE_HZ * np.arange(round(4 * rate / _LOOSE_HZ)) / rate
        ringing = np.exp(-_LOOSE_DAMPING * angles) * np.sin(angles)
        self._kernel = ringing / ringing.sum()
        self._past = np.zeros((axes, len(ringing) - 1))

    def pass_on(self, felt: Float64) -> Float64:
        joined = np.hstack([self._past, felt])
        self._past = joined[:, felt.shape[1] :]
        passed = np.stack([np.convolve(axis, self._kernel, "valid") for axis in joined])
        knocks = self._rng.random(felt.shape[1]) < _RATTLES_PER_S / self._rate
        return np.asarray(passed + 4 * knocks * felt + self._rng.normal(0, _NOISE_G, felt.shape))
