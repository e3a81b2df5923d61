"""The machine file: a chain of stages from the motor on, and the bearings on their shafts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from gearsift.edge.core.errors import InputError, about
from gearsift.edge.core.settings import Settings, convert, read_toml
from gearsift.edge.machine.kinematics import STAGES, Bearing, Stage, Strikes


class Tone(NamedTuple):
    """A characteristic frequency, in counts per turn of the motor."""

    component: str
    part: str
    kind: Literal["shaft", "mesh", "tooth", "bearing"]  # the last two are local defects
    order: float
    sideband: float = 0.0  # the order that modulates a defect there, if any does


MOTOR = Tone("motor", "shaft", "shaft", 1.0)


@dataclass(frozen=True)
class Machine:
    tones: tuple[Tone, ...] = (MOTOR,)

    def of_kind(self, *kinds: str) -> list[Tone]:
        return [tone for tone in self.tones if tone.kind in kinds]


class _Tables(Settings, frozen=True, kw_only=True):
    stage: Annotated[tuple[dict[str, Any], ...], msgspec.Meta(max_length=16)] = ()
    bearing: Annotated[tuple[Bearing, ...], msgspec.Meta(max_length=32)] = ()


def load_machine(path: Path, option: str = "--machine") -> Machine:
    with about(path):
        return describe(read_toml(path, option))


def describe(parsed: dict[str, Any]) -> Machine:
    """The machine that a file's tables describe."""
    for key in ("stage", "bearing"):
        if isinstance(parsed.get(key), dict):
            raise InputError(f"each {key} is a table in double brackets: write [[{key}]]")
    tables = convert(parsed, _Tables, "")
    if not tables.stage and not tables.bearing:
        raise InputError("it describes nothing: add a [[bearing]] or a [[stage]] table")

    tones, shafts, speed = [MOTOR], {"motor": 1.0}, 1.0
    kinds = [table.get("type") for table in tables.stage]
    for index, (kind, table) in enumerate(zip(kinds, tables.stage, strict=True)):
        if not isinstance(kind, str) or kind not in STAGES:
            raise InputError(f"stage[{index}].type: choose from {', '.join(STAGES)}")
        keys = {key: value for key, value in table.items() if key != "type"}
        stage: Stage = convert(keys, STAGES[kind], f"stage[{index}]")
        name = stage.name or (kind if kinds.count(kind) == 1 else f"{kind}{index + 1}")
        if f"{name}.output" in shafts:
            raise InputError(f"stage[{index}].name: {name!r} is taken: choose another")
        motion = stage.motion()
        shafts |= {f"{name}.{part}": speed * order for part, order in motion.shafts.items()}
        tones += [Tone(name, part, "mesh", speed * order) for part, order in motion.meshes.items()]
        tones += _defects(name, "tooth", motion.strikes, speed)
        speed *= motion.shafts["output"]
        tones.append(Tone(name, "output", "shaft", speed))

    for index, bearing in enumerate(tables.bearing):
        if bearing.shaft not in shafts:
            raise InputError(f"bearing[{index}].shaft: choose from {', '.join(shafts)}")
        name = bearing.name or ("bearing" if len(tables.bearing) == 1 else f"bearing{index + 1}")
        tones += _defects(name, "bearing", bearing.strikes(), shafts[bearing.shaft])
    return Machine(tuple(tones))


def _defects(
    name: str, kind: Literal["tooth", "bearing"], strikes: Strikes, speed: float
) -> list[Tone]:
    return [
        Tone(name, part, kind, speed * order, speed * sideband)
        for part, (order, sideband) in strikes.items()
    ]
