"""One physical gearbox: what is fixed once it is built and its sensor is mounted."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64

Complex128: TypeAlias = NDArray[np.complex128]


@dataclass(frozen=True)
class Geometry:
    """A pinion on the motor's shaft and the ball bearing beside it. Orders count per turn."""

    teeth: int = 17
    balls: int = 9
    ball_to_pitch: float = 0.23  # ratio of the diameters
    tooth_order: float = 1  # how often one of the pinion's teeth engages

    @property
    def outer_order(self) -> float:
        return self.balls / 2 * (1 - self.ball_to_pitch)

    @property
    def inner_order(self) -> float:
        return self.balls / 2 * (1 + self.ball_to_pitch)


@dataclass(frozen=True)
class Resonance:
    """A structural mode, which impacts ring."""

    frequency: float  # Hz
    damping: float  # fraction of critical
    gains: Float64  # (3,): how strongly each axis feels it


@dataclass(frozen=True)
class Gearbox:
    geometry: Geometry
    mesh_gains: Complex128  # (3, harmonics): gain and phase from the mesh to each axis
    unbalance: Complex128  # (3,): g at the rated speed
    runout: float  # depth to which the pinion's eccentricity modulates the mesh
    housing: Resonance  # rung by the teeth
    bearing_seat: Resonance  # rung by the balls


_AXIS_GAINS = (1.0, 0.7, 0.4)  # radial along the load, radial across it, axial
# Phases are in cycles. Like housings carry sound alike, so units differ in them only a little.
_AXIS_PHASES = np.array([0.0, 0.25, 0.6])
_MESH_PHASES = (0.0, 0.35, 0.15, 0.7)  # by harmonic


def build_gearbox(seed: int, serial: int = 0) -> Gearbox:
    """Unit number `serial` of the batch `seed`. Units share a design and differ a little."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(serial,)))

    def near(nominal: float, tolerance: float) -> float:
        return nominal * rng.uniform(1 - tolerance, 1 + tolerance)

    def axis_gains() -> Float64:
        return np.array([near(gain, 0.15) for gain in _AXIS_GAINS])

    def axis_paths(phase: float) -> Complex128:
        phases = phase + _AXIS_PHASES + rng.uniform(-0.07, 0.07, 3)
        paths: Complex128 = axis_gains() * np.exp(2j * np.pi * phases)
        return paths

    return Gearbox(
        geometry=Geometry(),
        mesh_gains=np.stack([axis_paths(phase) for phase in _MESH_PHASES], axis=1),
        unbalance=0.04 * axis_paths(rng.random()),
        runout=near(0.12, 0.3),
        housing=Resonance(near(1300, 0.05), near(0.05, 0.15), axis_gains()),
        bearing_seat=Resonance(near(3100, 0.05), near(0.04, 0.15), axis_gains()),
    )
