"""One recording, from its file to all that `gearsift inspect` says about it."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from gearsift.edge.analysis.findings import Examination, examine
from gearsift.edge.analysis.levels import Levels
from gearsift.edge.analysis.modes import Modes, decompose
from gearsift.edge.analysis.notes import notes_on
from gearsift.edge.analysis.result import Channel, Frequency, Inspection, Peak
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Block
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.progress import progress
from gearsift.edge.dsp.pieces import piece_length, pieces
from gearsift.edge.dsp.spectra import FEWEST_SAMPLES, Spectra
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.recordings import ReadOptions, open_recording

MAX_CHANNELS = 64
_PEAKS = 5


@dataclass(frozen=True)
class View:
    """What a report draws of one channel."""

    channel: Channel
    samples: Float64
    modes: Modes
    spectrum_row: int
    envelope_row: int


@dataclass(frozen=True)
class Study:
    result: Inspection
    machine: Machine
    examination: Examination | None  # None if no channel could be examined
    views: list[View]


def inspect_file(path: Path, options: ReadOptions, machine: Machine, rpm: float | None) -> Study:
    rate, channels, stretch, count, gaps = _read(path, options)
    length = stretch.samples.shape[1]
    live = [index for index, row in enumerate(stretch.samples) if row.min() < row.max()]
    examination, views = None, []
    if live and length >= FEWEST_SAMPLES:
        names = [channels[index].name for index in live]
        examination = examine(stretch.samples[live], rate, names, machine, rpm)
        for row, index in enumerate(live):
            views.append(_view(channels[index], stretch.samples[index], rate, examination, row))
            channels[index] = views[-1].channel

    hz = examination.motor_hz if examination else rpm and rpm / 60
    result = Inspection(
        source=str(path).encode(errors="backslashreplace").decode(),
        rate=rate,
        samples=count,
        gaps=gaps,
        examined_s=(stretch.start_s, stretch.start_s + length / rate),
        given_rpm=rpm,
        rpm=hz and round(60 * hz, 2),
        speed_confirmed=bool(examination and examination.speed_confirmed),
        turns=hz and round(hz * length / rate, 1),
        channels=channels,
        frequencies=[
            Frequency(tone.component, tone.part, tone.order, hz and tone.order * hz)
            for tone in machine.tones
        ],
        searched=[tone[:2] for tone in examination.searched] if examination else [],
        findings=examination.findings if examination else [],
        notes=[],
    )
    notes = notes_on(result, stretch.samples, machine)
    return Study(replace(result, notes=notes), machine, examination, views)


def _read(path: Path, options: ReadOptions) -> tuple[float, list[Channel], Block, int, int]:
    """The rate, the levels, the stretch with the most vibration, and counts of samples and gaps."""
    with open_recording(path, options) as recording:
        rate, names = recording.info.rate, recording.info.names
        if len(names) > MAX_CHANNELS:
            raise InputError(f"{path}: has over {MAX_CHANNELS} channels: choose with --channel")
        levels = [Levels(*each, rate) for each in zip(names, recording.units, strict=True)]
        best, count, gaps = (False, -1.0), 0, 0
        longest = piece_length(len(names))
        cut = pieces(recording.blocks(), rate, longest)
        for piece in progress(cut, "reading", "s", each=round(longest / rate)):
            for level, samples in zip(levels, piece.samples, strict=True):
                level.add(samples)
            length = piece.samples.shape[1]
            count, gaps = count + length, gaps + piece.after_gap
            merit = (length >= FEWEST_SAMPLES, length * float(piece.samples.var(axis=1).sum()))
            if merit > best:
                best, stretch = merit, piece
    return rate, [level.channel() for level in levels], stretch, count, gaps


def _view(channel: Channel, samples: Float64, rate: float, found: Examination, row: int) -> View:
    bands = [each.band_hz for each in found.findings if each.channel == channel.name]
    envelopes = found.envelopes
    band_row = envelopes.row(row, bands[0]) if bands else envelopes.liveliest(row)
    modes = decompose(samples)
    channel = replace(
        channel,
        peaks=_peaks(found.spectrum, row),
        envelope_band_hz=envelopes.origins[band_row].band_hz,
        envelope_peaks=_peaks(envelopes, band_row),
        emd=modes.described(modes.emd, rate),
        vmd=modes.described(modes.vmd, rate),
    )
    return View(channel, samples, modes, row, band_row)


def _peaks(spectra: Spectra, row: int) -> list[Peak]:
    return [Peak(round(hz, 3), spectra.amplitude(row, hz)) for hz in spectra.strongest(row, _PEAKS)]
