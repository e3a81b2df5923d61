"""How often each part is struck, from its counts of teeth, pins or balls.

An order is a count per turn of the input shaft.
"""

import math
from typing import Annotated, Literal, NamedTuple, TypeAlias

import msgspec

from gearsift.edge.core.settings import Name, Positive, Settings

Teeth = Annotated[int, msgspec.Meta(ge=1, le=10_000)]
Few = Annotated[int, msgspec.Meta(ge=1, le=20)]
Order = Annotated[float, msgspec.Meta(ge=0.001, le=1000)]
# By part: a local defect's order, and that at which it moves through the load (0 if it stays).
Strikes: TypeAlias = dict[str, tuple[float, float]]


class Motion(NamedTuple):
    shafts: dict[str, float]  # orders; a planet or a crank counts against its carrier
    meshes: dict[str, float]
    strikes: Strikes


class Orders(Settings, frozen=True, kw_only=True):
    inner: Order | None = None
    outer: Order | None = None
    ball: Order | None = None  # strikes on both races: twice the ball's spin
    cage: Order | None = None


class Bearing(Settings, frozen=True, kw_only=True):
    name: Name | None = None
    shaft: str = "motor"
    orders: Orders | None = None
    balls: Annotated[int, msgspec.Meta(ge=3, le=500)] | None = None
    ball_diameter: Positive | None = None
    pitch_diameter: Positive | None = None
    contact_angle: Annotated[float, msgspec.Meta(ge=0, le=90)] = 0  # degrees

    def __post_init__(self) -> None:
        geometry = (self.balls, self.ball_diameter, self.pitch_diameter)
        if any(geometry) if self.orders else not all(geometry):
            raise ValueError("give either `orders`, or `balls`, `ball_diameter`, `pitch_diameter`")
        if self.orders == Orders():
            raise ValueError("`orders` is empty: give any of inner, outer, ball and cage")
        if self.ball_diameter and not 1e-3 < self.ball_diameter / (self.pitch_diameter or 0) < 1:
            raise ValueError("`ball_diameter` must be below `pitch_diameter`, in the same unit")

    def strikes(self) -> Strikes:
        orders = self.orders or Orders()
        if self.balls and self.ball_diameter and self.pitch_diameter:
            size = self.ball_diameter / self.pitch_diameter
            lean = size * math.cos(math.radians(self.contact_angle))
            cage = (1 - lean) / 2
            inner, outer = self.balls * (1 - cage), self.balls * cage
            orders = Orders(inner=inner, outer=outer, ball=(1 - lean**2) / size, cage=cage)
        carried = {"inner": 1.0, "ball": orders.cage or 0.0}
        given = msgspec.structs.asdict(orders).items()
        return {part: (order, carried.get(part, 0.0)) for part, order in given if order}


class GearPair(Settings, frozen=True, kw_only=True):
    name: Name | None = None
    driver: Teeth
    driven: Teeth

    def motion(self) -> Motion:
        output = self.driver / self.driven
        strikes = {"driver": (1.0, 0.0), "driven": (output, 0.0)}
        return Motion({"output": output}, {"mesh": self.driver}, strikes)


class Planetary(Settings, frozen=True, kw_only=True):
    """The sun is the input."""

    name: Name | None = None
    sun: Teeth
    planet: Teeth
    ring: Teeth
    planets: Few = 3
    fixed: Literal["ring", "carrier"] = "ring"

    def __post_init__(self) -> None:
        if self.ring <= self.sun + self.planet:
            raise ValueError("`ring` has about `sun` + 2 `planet` teeth: check the three counts")

    def motion(self) -> Motion:
        carrier = self.sun / (self.sun + self.ring) if self.fixed == "ring" else 0.0
        mesh = self.sun * (1 - carrier)
        strikes = {
            "sun": (self.planets * mesh / self.sun, 1.0),
            "planet": (mesh / self.planet, carrier),
            "ring": (self.planets * mesh / self.ring, 0.0),
        }
        shafts = {"output": carrier or mesh / self.ring, "planet": mesh / self.planet}
        return Motion(shafts, {"mesh": mesh}, strikes)


class RvReducer(Settings, frozen=True, kw_only=True):
    """A sun drives a planet on each crank. The cranks swing discs with one lobe fewer than pins."""

    name: Name | None = None
    sun: Teeth
    planet: Teeth
    pins: Annotated[int, msgspec.Meta(ge=3, le=1000)]
    cranks: Few = 2
    fixed: Literal["case", "carrier"] = "case"

    def motion(self) -> Motion:
        output = 1 / (self.pins * self.planet / self.sun + (self.fixed == "case"))
        crank = self.pins * output  # a planet's tooth and a disc's lobe are both loaded so often
        orbit = (self.pins - 1) * output  # of a disc, as the pins see it
        mesh = self.planet * crank
        strikes = {
            "sun": (self.cranks * mesh / self.sun, 1.0),
            "crank": (crank, 0.0),
            "pin": (orbit, 0.0),
        }
        meshes = {"mesh": mesh, "pin mesh": self.pins * orbit}
        return Motion({"output": output, "crank": crank}, meshes, strikes)


class HarmonicDrive(Settings, frozen=True, kw_only=True):
    """The wave generator is the input. Each of its two lobes engages the splines."""

    name: Name | None = None
    flexspline: Teeth
    circular_spline: Teeth
    fixed: Literal["circular_spline", "flexspline"] = "circular_spline"

    def __post_init__(self) -> None:
        if self.circular_spline <= self.flexspline:
            raise ValueError("`circular_spline` has more teeth than `flexspline`, usually by 2")

    def motion(self) -> Motion:
        teeth = {"flexspline": self.flexspline, "circular_spline": self.circular_spline}
        mesh = teeth[self.fixed]
        output = (self.circular_spline - self.flexspline) / (sum(teeth.values()) - mesh)
        strikes = {part: (2 * mesh / count, 0.0) for part, count in teeth.items()}
        return Motion({"output": output}, {"mesh": mesh}, strikes)


Stage: TypeAlias = GearPair | Planetary | RvReducer | HarmonicDrive
STAGES: dict[str, type[Stage]] = {
    "gear": GearPair,
    "planetary": Planetary,
    "rv": RvReducer,
    "harmonic": HarmonicDrive,
}
