"""Where a gearbox alarm points: at a part of the joint, or at another joint."""

import logging
from collections.abc import Mapping

import msgspec

from gearsift.edge.analysis.findings import examine
from gearsift.edge.core.results import Finding
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.monitor.intake import Intake
from gearsift.edge.monitor.state import Symptom

_MOST_VALUES = 2**18  # of all channels, which bounds the delay
_MOST_FINDINGS = 3
_STRONGER = 1.2

log = logging.getLogger(__name__)


def suspect_parts(
    intake: Intake, machine: Machine, rpm: float, start_s: float, end_s: float
) -> list[Finding]:
    """From a time in which the motor held `rpm`. A failure must not cost the alarm."""
    try:
        if not (intake.info and (recent := intake.since(start_s))):
            return []
        rate, names = float(intake.info.rate), intake.info.names
        count = max(round((end_s - recent.start_s) * rate), 0)
        samples = recent.samples[:, :count][:, -(_MOST_VALUES // len(names)) :]
        if samples.shape[1] < FEWEST_SAMPLES:
            return []
        live = [index for index, row in enumerate(samples) if row.min() < row.max()]
        found = examine(samples[live], rate, [names[index] for index in live], machine, abs(rpm))
        # What the history could not store and read back must fail here, and not there.
        encoded = msgspec.json.encode(found.findings[:_MOST_FINDINGS])
        return msgspec.json.decode(encoded, type=list[Finding])
    except Exception:
        log.exception("an alarm goes out without findings")
        return []


def transmitting_joint(own: Symptom, others: Mapping[str, Symptom]) -> str | None:
    """The one that shows the same change most strongly, if that is not this one.

    Added vibration is compared, not novelty: a faint echo stands out on a quiet joint.
    """
    rivals = [
        (other.added_rms, name)
        for name, other in others.items()
        if other.added_rms > _STRONGER * own.added_rms and other.shows_in(own)
    ]
    return max(rivals)[1] if rivals else None
