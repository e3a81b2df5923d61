"""An inspection in plain words."""

from collections.abc import Iterable, Iterator

from gearsift.edge.analysis.result import Channel, Inspection
from gearsift.edge.core.results import Finding

WEAK_DB = 10  # a sound machine can come near it
_PARTS = {
    "inner": "inner race",
    "outer": "outer race",
    "driver": "driving gear",
    "driven": "driven gear",
    "sun": "sun gear",
    "planet": "planet gear",
    "ring": "ring gear",
    "crank": "planet gear, crank or disc",
    "circular_spline": "circular spline",
}


def named(component: str, part: str) -> str:
    return f"{_PARTS.get(part, part)} ({component})"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def suspect(finding: Finding) -> str:
    parts = [(finding.component, finding.part), *finding.alike]
    doubt = ", weakly" if finding.strength_db < WEAK_DB else ""
    return " or ".join(named(*each) for each in parts) + doubt


def impacts(findings: Iterable[Finding]) -> str:
    return f"impacts point to {'; and to '.join(map(suspect, findings))}"


def lines_behind(finding: Finding) -> str:
    text = f"harmonics {listed(str(line.n) for line in finding.harmonics)} of {finding.hz:.4g} Hz"
    if count := len(finding.sidebands):
        text += f", with {count} sideband{'s' * (count > 1)} spaced {finding.sideband_hz:.3g} Hz"
    return text


def verdict(result: Inspection) -> str:
    if result.findings:
        return f"Repeated {impacts(result.findings)}."
    if not result.searched:
        return "No part was judged."
    return f"Nothing stands out for {listed(named(*each) for each in result.searched)}."


def overview(result: Inspection) -> str:
    text = f"{result.samples / result.rate:.4g} s at {result.rate:g} Hz"
    if result.rpm:
        how = f"refined from {result.given_rpm:g}" if result.speed_confirmed else "as given"
        text += f"; motor at {result.rpm:.5g} rpm ({how}), {result.turns:g} turns"
    return text


def summary(result: Inspection) -> Iterator[str]:
    yield f"{result.source}: {overview(result)}"
    for channel in result.channels:
        yield f"  channel {channel.name}: {_levels(channel)}"
        for title, peaks in (("lines", channel.peaks), ("envelope", channel.envelope_peaks)):
            if peaks:
                yield f"    {title}: {', '.join(f'{peak.hz:.5g}' for peak in peaks)} Hz"
    yield "Findings, strongest first:" if result.findings else verdict(result)
    for each in result.findings:
        yield f"  {suspect(each)}: {each.strength_db:.0f} dB above the noise"
        yield f"    channel {each.channel}: {lines_behind(each)}"
    yield from result.notes


def _levels(channel: Channel) -> str:
    unit = f" {channel.unit}" if channel.unit else ""
    if not channel.rms:
        return f"flat at {channel.mean:.4g}{unit}"
    velocity = channel.velocity_rms_mm_s
    return (
        f"RMS {channel.rms:.3g}{unit}, peak {channel.peak:.3g}{unit}, "
        f"crest factor {channel.crest_factor:.1f}, kurtosis {channel.kurtosis:.1f}"
    ) + ("" if velocity is None else f", velocity {velocity:.3g} mm/s RMS")
