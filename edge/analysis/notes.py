"""What limits an inspection, and what the user can do about it."""

import math
from collections.abc import Iterator

from gearsift.edge.analysis.findings import least_rate, least_seconds
from gearsift.edge.analysis.levels import VELOCITY_BAND_HZ
from gearsift.edge.analysis.result import Inspection
from gearsift.edge.analysis.wording import listed, named
from gearsift.edge.core.arrays import Float64
from gearsift.edge.dsp.pieces import piece_length
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES
from gearsift.edge.kernels import Survey, survey
from gearsift.edge.machine.drivetrain import Machine

_CLIPPED_SHARE = 0.002


def notes_on(result: Inspection, stretch: Float64, machine: Machine) -> list[str]:
    """`stretch` (channels, n) holds the samples that were examined."""
    return [*_signal_notes(result, stretch), *_machine_notes(result, machine)]


def _signal_notes(result: Inspection, stretch: Float64) -> Iterator[str]:
    length, (start_s, end_s) = stretch.shape[1], result.examined_s
    if length < FEWEST_SAMPLES:
        yield f"Spectra need {FEWEST_SAMPLES} samples without a gap, not {length}: record longer."
    elif length < result.samples:
        why = f"has {result.gaps} gap{'s' * (result.gaps > 1)}" if result.gaps else "is long"
        yield (
            f"The recording {why}. The levels cover all of it; the rest covers {start_s:.1f} to "
            f"{end_s:.1f} s, the unbroken stretch with the most vibration."
        )
    for channel, fields in zip(result.channels, survey(stretch[None])[0], strict=True):
        at_ends = fields[Survey.AT_LOW] + fields[Survey.AT_HIGH]
        inside = fields[Survey.NEXT_TO_LOW] + fields[Survey.NEXT_TO_HIGH]
        if fields[Survey.LOW] == fields[Survey.HIGH]:
            yield f"Channel {channel.name} is flat, so it was not examined: check its sensor."
        elif at_ends > max(_CLIPPED_SHARE * length, 4 * inside, 6):
            yield f"Channel {channel.name} seems clipped, which lowers its levels: widen the range."
    if any(channel.unit is None for channel in result.channels):
        yield "Velocity RMS needs the unit: give --unit, or --sensitivity for volts."
    if result.rate < 2 * VELOCITY_BAND_HZ[1] and any(c.velocity_rms_mm_s for c in result.channels):
        yield f"At this rate, velocity RMS covers only up to {result.rate / 2:g} Hz."


def _machine_notes(result: Inspection, machine: Machine) -> Iterator[str]:
    defects = machine.of_kind("tooth", "bearing")
    if not (result.rpm and defects):
        missing = ["--rpm"] * (not result.rpm) + ["--machine"] * (not defects)
        yield f"To look for damaged parts, give {listed(missing)}."
    if not result.rpm or not any(channel.envelope_band_hz for channel in result.channels):
        return
    if not result.speed_confirmed:
        yield "No lines confirm the speed, so it is taken as given: check that it is the motor's."
    hz, missed = result.rpm / 60, [tone for tone in defects if tone[:2] not in result.searched]
    fast = [tone for tone in missed if least_rate(tone, hz) > result.rate]
    if slow := [tone for tone in missed if tone not in fast]:
        needed_s = math.ceil(1.1 * max(least_seconds(tone, hz) for tone in slow))
        remedy = f"record {needed_s} s or more at a steady speed"
        if needed_s * result.rate > piece_length(len(result.channels)):
            remedy += ", at a lower rate"  # or no more of it would be examined
        parts = listed(named(*tone[:2]) for tone in slow)
        yield f"Too few turns ({result.turns:g}) to judge {parts}: {remedy}."
    if fast:
        needed = math.ceil(1.1 * max(least_rate(tone, hz) for tone in fast))
        yield (
            f"The rate is too low to judge {listed(named(*t[:2]) for t in fast)}: "
            f"record at {needed:g} Hz or more, or at a lower speed."
        )
