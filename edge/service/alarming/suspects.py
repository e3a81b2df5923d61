"""The parts that a joint's latest samples point to, added to its gearbox alarm."""

import logging

import msgspec
from msgspec.structs import replace

from gearsift.edge.analysis.findings import examine
from gearsift.edge.analysis.wording import impacts
from gearsift.edge.core.events import Alarm
from gearsift.edge.core.results import Finding
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.service.intake.tap import Tap

_MOST_VALUES = 2**18  # of all channels, which bounds the delay
_MOST_FINDINGS = 3

log = logging.getLogger(__name__)


def with_findings(
    alarm: Alarm, machine: Machine, tap: Tap, rpm: float, span_s: tuple[float, float]
) -> Alarm:
    """`span_s` is when the motor held `rpm`. Whatever goes wrong, the alarm comes back."""
    try:
        if not (tap.info and (recent := tap.recent.since(max(span_s[0], 0)))):
            return alarm
        rate, names = float(tap.info.rate), tap.info.names
        count = round((min(span_s[1], tap.recent.end_s) - recent.start_s) * rate)
        samples = recent.samples[:, : max(count, 0)][:, -(_MOST_VALUES // len(names)) :]
        if samples.shape[1] < FEWEST_SAMPLES:
            return alarm
        live = [index for index, row in enumerate(samples) if row.min() < row.max()]
        found = examine(samples[live], rate, [names[index] for index in live], machine, rpm)
        # What the history could not store and read back must fail here, and not there.
        encoded = msgspec.json.encode(found.findings[:_MOST_FINDINGS])
        if findings := msgspec.json.decode(encoded, type=list[Finding]):
            return replace(
                alarm, findings=findings, message=f"{alarm.message}; {impacts(findings)}"
            )
    except Exception:
        log.exception("joint %s: the alarm goes out without findings", alarm.joint)
    return alarm
