"""One joint's RV reducer, and how its vibration follows speed, load and temperature."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.machine.kinematics import RvReducer
from gearsift.train.simulator.gearbox import Gearbox, Geometry, Resonance, build_gearbox
from gearsift.train.simulator.impacts import passband
from gearsift.train.simulator.vibration import RATED_RPM, Vibration

MOST_SAMPLES = 10_000  # in one call: the arrays then stay in the processor's cache
# In g at the rated speed and load: the motor's shaft, four mesh harmonics and three of the pins'.
_TONES = np.array([0.04, 0.30, 0.12, 0.05, 0.025, 0.22, 0.08, 0.03])
PARTS = len(_TONES) + 1  # whose levels vary separately; friction is the last
_FRICTION_G, _COLD_GREASE_G = 0.07, 0.12  # RMS at the rated speed
_CRANK_DEPTH = 0.15  # to which the swinging discs modulate every tone
_LOOP = 2**17  # samples of friction noise, which is read from a random place each time


@dataclass(frozen=True)
class Reducer:
    gearing: RvReducer
    gearbox: Gearbox
    tones: Float64  # (2, tones): amplitudes forwards and backwards, which load different flanks
    phases: Float64  # (3, tones), in cycles
    cold_gains: Float64  # (tones,): the fraction that each gains when fully cold

    def machine_file(self) -> str:
        gearing, bearing = self.gearing, self.gearbox.geometry
        return (
            f'[[stage]]\ntype = "rv"\nsun = {gearing.sun}\nplanet = {gearing.planet}\n'
            f"pins = {gearing.pins}\ncranks = {gearing.cranks}\n\n"
            f"[[bearing]]\nballs = {bearing.balls}\nball_diameter = {bearing.ball_to_pitch}\n"
            "pitch_diameter = 1\n"
        )


def build_reducer(rng: np.random.Generator) -> Reducer:
    gearing = RvReducer(
        sun=int(rng.integers(11, 19)),
        planet=int(rng.integers(36, 54)),
        pins=int(rng.choice([36, 40, 44, 52])),
        cranks=int(rng.integers(2, 4)),
    )
    geometry = Geometry(
        teeth=gearing.sun,
        balls=int(rng.integers(8, 13)),
        ball_to_pitch=round(rng.uniform(0.19, 0.26), 3),
        tooth_order=gearing.motion().strikes["sun"][0],
    )
    unit = build_gearbox(int(rng.integers(2**32)))
    gearbox = replace(
        unit,
        geometry=geometry,
        housing=replace(unit.housing, frequency=rng.uniform(1200, 1900)),
        bearing_seat=replace(unit.bearing_seat, frequency=rng.uniform(2500, 3500)),
    )
    count = len(_TONES)
    tones = _TONES * rng.lognormal(0, 0.2, count) * rng.lognormal(0, 0.12, (2, count))
    return Reducer(gearing, gearbox, tones, rng.random((3, count)), rng.uniform(-0.1, 0.5, count))


@dataclass(frozen=True)
class State:
    """What changes slowly in a reducer."""

    cold: float  # 0 is warmed through, and 1 is at the hall's temperature
    gains: Float64  # (PARTS,): today's levels, about 1
    faults: Mapping[str, float]  # severities


class ReducerVibration(Vibration):
    """The gearbox's shaft and defects, with an RV reducer's tones and friction."""

    def __init__(self, reducer: Reducer, rate: float, axes: int, rng: np.random.Generator) -> None:
        super().__init__(reducer.gearbox, rate, axes, rng)
        self._reducer = reducer
        motion = reducer.gearing.motion()
        mesh, pins = motion.meshes["mesh"], motion.meshes["pin mesh"]
        self._orders = np.r_[1, mesh * np.arange(1, 5), pins * np.arange(1, 4)]
        self._crank_order = motion.shafts["crank"]

        hz = np.fft.rfftfreq(_LOOP, 1 / rate).astype(np.float64)
        modes = _response(hz, self._gearbox.housing) + _response(hz, self._gearbox.bearing_seat)
        self._friction = _FRICTION_G * self._loop(hz, 1 + 0.15 * modes)
        self._grease = _COLD_GREASE_G * self._loop(hz, (1 + 0.1 * modes) / (1 + hz / 900))

    def turn(self, rpm: Float64, load: Float64, state: State) -> Float64:
        """The next samples in g, as (axes, n), without the sensor's noise. Rated `load` is 1."""
        turns, speed = self._turn(rpm), np.abs(rpm) / RATED_RPM
        force = speed * (0.5 + 0.5 * load)  # preload keeps the flanks in contact at no torque
        noise = self._read(self._friction, len(rpm)) * (1 + 0.2 * state.cold)
        noise += self._read(self._grease, len(rpm)) * state.cold
        samples = force * self._hum(turns[1:], rpm, state) + state.gains[-1] * speed * noise
        samples *= self._gearbox.housing.gains[: self._axes, None]
        for fault, severity in state.faults.items():
            samples += self._strike(fault, severity, turns, force)[: self._axes]
        return np.asarray(samples)

    def _hum(self, turns: Float64, rpm: Float64, state: State) -> Float32:
        """Single precision is many times faster, and enough for angles since the call began."""
        reducer, orders = self._reducer, np.r_[self._orders, self._crank_order]
        angles = np.outer(
            (2 * np.pi * orders).astype(np.float32), (turns - turns[0]).astype(np.float32)
        )
        angles += (2 * np.pi * (orders * turns[0] % 1)).astype(np.float32)[:, None]
        swell = 1 + self._gearbox.runout * np.cos(angles[0]) + _CRANK_DEPTH * np.cos(angles[-1])

        # A tone's level depends on the speed alone, so it is worked out once for each run of it.
        steps = np.rint(rpm / 20)
        runs = np.flatnonzero(np.r_[True, steps[1:] != steps[:-1]])
        hz = np.outer(self._orders, np.abs(rpm[runs]) / 60)
        levels = reducer.tones[(rpm[runs] < 0).astype(int)] * state.gains[:-1]
        levels = (levels * (1 + state.cold * reducer.cold_gains)).T * passband(hz / self._rate)
        levels *= 0.85 + 0.15 * _response(hz, self._gearbox.housing)
        amplitudes = np.repeat(levels.astype(np.float32), np.diff(runs, append=len(rpm)), axis=1)

        phases = (2 * np.pi * reducer.phases[: self._axes, :, None]).astype(np.float32)
        hum: Float32 = swell * np.einsum("tn,atn->an", amplitudes, np.cos(angles[:-1] + phases))
        return hum

    def _loop(self, hz: Float64, shape: Float64) -> Float32:
        """Noise of RMS 1 with this spectrum."""
        white = np.fft.rfft(self._noise.standard_normal(_LOOP))
        loop = np.fft.irfft(white * shape * passband(hz / self._rate))
        return np.asarray(loop / loop.std(), np.float32)

    def _read(self, loop: Float32, count: int) -> Float32:
        starts = self._noise.integers(_LOOP - count, size=self._axes)
        return np.stack([loop[start : start + count] for start in starts])


def _response(hz: Float64, mode: Resonance) -> Float64:
    ratio = hz / mode.frequency
    gain: Float64 = 1 / np.hypot(1 - ratio**2, 2 * mode.damping * ratio)
    return gain
