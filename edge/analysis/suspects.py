"""Which part the evidence points to, given a machine file."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gearsift.edge.analysis.findings import examine
from gearsift.edge.analysis.wording import WEAK_DB
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.results import Finding
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES
from gearsift.edge.machine.drivetrain import Machine

_MOST_VALUES = 2**18  # of all channels, which bounds the time that it takes
_MOST_FINDINGS = 3
_NEAR = 0.015  # relative: rolling elements slip by as much
_LINE_ERROR_HZ = 2.0  # half a frame's bin
_TOOTH_HARMONICS = 6


class Part(NamedTuple):
    component: str
    part: str


def findings_in(
    samples: Float64, rate: float, names: Sequence[str], machine: Machine, rpm: float
) -> list[Finding]:
    """The strongest that `inspect` would give for the end of `samples`, which have no gap."""
    samples = samples[:, -(_MOST_VALUES // len(names)) :]
    live = [index for index, row in enumerate(samples) if len(row) and row.min() < row.max()]
    if samples.shape[1] < FEWEST_SAMPLES or not live:
        return []
    found = examine(samples[live], rate, [names[index] for index in live], machine, abs(rpm))
    return found.findings[:_MOST_FINDINGS]


def worn_bearing(findings: Sequence[Finding], machine: Machine) -> Finding | None:
    """Damage, whatever the baseline holds: sound gears knock too, but sound bearings do not."""
    plain = (each for each in findings if each.strength_db >= WEAK_DB)
    return next((each for each in plain if _is_a_bearings(each, machine)), None)


def suspect_part(
    findings: Sequence[Finding],
    machine: Machine,
    rpm: float,
    impacts_hz: float | None,
    had_impacts: Callable[[float], bool],
) -> Part | None:
    """Of a joint that shows damage. `impacts_hz` are new ones, which may be too faint to find."""

    def is_new(hz: float) -> bool:
        return math.isclose(hz, impacts_hz or 0, rel_tol=_NEAR, abs_tol=_LINE_ERROR_HZ)

    teeth = {tone[:2] for tone in machine.of_kind("tooth")}
    for finding in sorted(findings, key=lambda each: not is_new(each.hz)):
        if finding.alike and finding.strength_db < WEAK_DB:
            continue
        part = Part(finding.component, finding.part)
        new_tooth = part in teeth and (is_new(finding.hz) or not had_impacts(finding.hz))
        if new_tooth or _is_a_bearings(finding, machine):
            return part
    defects = machine.of_kind("bearing", "tooth") if impacts_hz else []
    matching = [tone for tone in defects if is_new(tone.order * abs(rpm) / 60)]
    if len(matching) == 1 and not _is_a_gears(matching[0].order, machine, first=2):
        return Part(*matching[0][:2])
    return None


def _is_a_bearings(finding: Finding, machine: Machine) -> bool:
    bearings = {tone[:2] for tone in machine.of_kind("bearing")}
    return (finding.component, finding.part) in bearings and not _is_a_gears(finding.order, machine)


def _is_a_gears(order: float, machine: Machine, first: int = 1) -> bool:
    """Whether a harmonic of some gear's impacts lies there."""
    return any(
        math.isclose(order, harmonic * tone.order, rel_tol=_NEAR)
        for tone in machine.of_kind("tooth")
        for harmonic in range(first, _TOOTH_HARMONICS + 1)
    )
