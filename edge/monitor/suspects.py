"""Where a gearbox alarm points: at a part of the joint, or at another joint."""

import logging
import math
from collections.abc import Mapping, Sequence

import msgspec

from gearsift.edge.analysis.suspects import findings_in
from gearsift.edge.core.results import Finding
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES, spectrum
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.model.grading.votes import Symptom
from gearsift.edge.monitor.intake import Intake

_STRONGER = 1.2
_SAME_RATE = 0.03  # relative: of impacts that two sensors feel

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


def transmitting_joint(own: Symptom, others: Mapping[str, Sequence[Symptom]]) -> str | None:
    """The one whose latest symptoms show the same change most strongly, if that is not this one.

    Added vibration is compared, not novelty: a faint echo stands out on a quiet joint.
    """
    rivals = [
        (other.added_rms, name)
        for name, symptoms in others.items()
        if _has_impacts(symptoms, own.impacts_hz)
        for other in symptoms[:1]
        if other.added_rms > _STRONGER * own.added_rms and other.shows_in(own)
    ]
    return max(rivals)[1] if rivals else None


def _has_impacts(symptoms: Sequence[Symptom], hz: float | None) -> bool:
    """Unless both have impacts, and at rates that are no multiples of each other."""
    rates = [each.impacts_hz for each in symptoms if each.impacts_hz]
    ratios = [max(hz, rate) / min(hz, rate) for rate in rates] if hz else []
    return not ratios or any(math.isclose(r, round(r), rel_tol=_SAME_RATE) for r in ratios)
