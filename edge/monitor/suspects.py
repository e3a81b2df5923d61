"""Where a gearbox alarm points: at a part of the joint, or at another joint."""

import logging
import math
from collections.abc import Mapping, Sequence
from itertools import product

import msgspec

from gearsift.edge.analysis.suspects import findings_in
from gearsift.edge.core.results import Finding
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES, spectrum
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.model.grading.votes import Symptom
from gearsift.edge.monitor.intake import Intake

_STRONGER = 1.2
_SAME_RATE = 0.01  # relative: of impacts that two sensors feel

log = logging.getLogger(__name__)


def recent_findings(
    intake: Intake, machine: Machine, rpm: float, start_s: float, end_s: float
) -> list[Finding]:
    """From a time in which the motor held `rpm`. A failure must not cost the alarm."""
    try:
        if not (intake.info and (recent := intake.since(start_s))):
            return []
        rate = float(intake.info.rate)
        samples = recent.samples[:, : max(round((end_s - recent.start_s) * rate), 0)]
        found = findings_in(samples, rate, intake.info.names, machine, rpm)
        # What the history could not store and read back must fail here, and not there.
        return msgspec.json.decode(msgspec.json.encode(found), type=list[Finding])
    except Exception:
        log.exception("the parts could not be examined")
        return []


def still_shows(intake: Intake, symptom: Symptom) -> bool:
    """Whether the latest samples hold, in its risen band, about what that damage had added."""
    recent, band = intake.since(-math.inf), symptom.risen
    if not (band and recent and intake.info and recent.samples.shape[1] >= FEWEST_SAMPLES):
        return False
    spectra = spectrum(recent.samples, intake.info.rate)
    bins = slice(round(band.low_hz / spectra.bin_hz), round(band.high_hz / spectra.bin_hz))
    # A sine's squared amplitude is twice its power, and the taper spreads it over 1.5 bins.
    rms = math.sqrt(float(spectra.power[:, bins].sum()) / 3)
    return rms > symptom.added_rms / 2


def transmitting_joint(name: str, damaged: Mapping[str, Sequence[Symptom]]) -> str | None:
    """The joint from which this one's symptom may come, if there is evidence of one.

    `damaged` stand in the order of their alarms, each with its alarm's symptom and then its latest.
    Impacts at one rate come from where they showed first. Otherwise added vibration is compared,
    not novelty: a faint echo stands out on a quiet joint.
    """
    own, rivals = damaged[name][0], []
    echoing = [other for other in damaged if _same_impacts(damaged[name], damaged[other])]
    if echoing and echoing[0] != name:
        return echoing[0]
    for other, (its, *latest) in damaged.items():
        own_impacts = own.impacts_hz and all(each.impacts_hz for each in (its, *latest))
        stronger = its.added_rms > _STRONGER * own.added_rms > 0 and its.shows_in(own)
        if stronger and not own_impacts and other not in echoing:
            rivals.append((its.added_rms, other))
    return max(rivals)[1] if rivals else None


def _same_impacts(ours: Sequence[Symptom], theirs: Sequence[Symptom]) -> bool:
    """At one rate, or at twice the other's, as a line's harmonic may be the stronger."""
    return any(
        math.isclose(one.impacts_hz, times * other.impacts_hz, rel_tol=_SAME_RATE)
        for one, other, times in product(ours, theirs, (0.5, 1, 2))
        if one.impacts_hz and other.impacts_hz
    )
