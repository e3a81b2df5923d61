"""An inspection as one HTML page, with the evidence marked in its plots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from gearsift.edge.analysis import wording
from gearsift.edge.analysis.findings import HARMONICS, Examination
from gearsift.edge.analysis.inspection import Study, View
from gearsift.edge.analysis.result import Inspection, Mode
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.results import Finding
from gearsift.edge.dsp.spectra import Spectra
from gearsift.edge.pages.parts import page
from gearsift.edge.pages.parts.axes import extent, number_axis
from gearsift.edge.pages.parts.charts import Area, Frame, Marks, Overlay, chart
from gearsift.edge.pages.parts.page import Tone, tag

_WIDTH = 1100  # pixels
_SHOWN_SAMPLES = 1024  # of each mode


@dataclass(frozen=True)
class _Flags:
    """Labelled upright lines. A label that would touch the one before it is left out."""

    flags: Sequence[tuple[float, str]]
    tone: Tone
    name: str

    def draw(self, frame: Frame) -> Element:
        shown = sorted(flag for flag in self.flags if flag[0] < frame.x.high)
        places = np.array([hz for hz, _ in shown])
        lines = Marks(places, self.tone).draw(frame)
        group, free_from = tag("g", lines, class_=self.tone, d=lines.get("d", "")), 0.0
        for x, (_, label) in zip(frame.across(places), shown, strict=True):
            if free_from <= x < frame.width - 7 * len(label):
                group.append(tag("text", label, x=x + 4, y=19, style="fill:currentColor"))
                free_from = x + 7 * len(label)
        return group


def write_report(path: Path, study: Study) -> None:
    result = study.result
    tone: Tone = "bad" if result.findings else "good" if result.searched else "quiet"
    page.write_page(
        path,
        f"Inspection of {Path(result.source).name}",
        page.note(wording.overview(result)),
        page.banner(wording.verdict(result), tone),
        tag("ul", *(tag("li", note) for note in result.notes)) if result.notes else None,
        _findings(study, study.examination) if study.examination and result.findings else None,
        _levels(result),
        *(_channel(study, study.examination, view) for view in study.views if study.examination),
        _frequencies(result) if len(result.frequencies) > 1 else None,
    )


def _findings(study: Study, found: Examination) -> Element:
    parts, names = [], [view.channel.name for view in study.views]
    for each in study.result.findings:
        row = found.envelopes.row(names.index(each.channel), each.band_hz)
        parts += [
            tag(
                "h3",
                f"Suspect: {wording.suspect(each)} ",
                page.badge(f"{each.strength_db:.0f} dB", "bad"),
            ),
            page.note(
                f"On channel {each.channel}: {wording.lines_behind(each)} (order {each.order:.4g})."
            ),
            _envelope(found.envelopes, row, each.hz * (HARMONICS[-1] + 0.8), _evidence(each)),
        ]
    return page.section("Findings", *parts)


def _evidence(finding: Finding) -> list[Overlay]:
    flags = [
        (line.hz, f"{line.n}\N{MULTIPLICATION SIGN} {line.db:.0f} dB") for line in finding.harmonics
    ]
    sidebands = np.array([line.hz for line in finding.sidebands])
    return [Marks(sidebands, "warning", "sidebands"), _Flags(flags, "bad", "harmonics")]


def _levels(result: Inspection) -> Element:
    numbers = ["RMS", "Peak", "Crest factor", "Kurtosis", "Velocity RMS (mm/s)"]
    rows = [
        [
            c.name,
            c.unit or "unknown",
            *_cells(c.rms, c.peak, c.crest_factor, c.kurtosis, c.velocity_rms_mm_s),
        ]
        for c in result.channels
    ]
    return page.section(
        "Levels",
        page.table(["Channel", "Unit", *numbers], rows, numbers),
        page.note("Plain noise has a kurtosis of 3; impacts raise it. Velocity is 10 to 1000 Hz."),
    )


def _channel(study: Study, found: Examination, view: View) -> Element:
    channel, rate, hz = view.channel, study.result.rate, found.motor_hz or 0
    start_s, end_s = study.result.examined_s
    trace = Area.of_signal(view.samples, rate, _WIDTH)
    waveform = chart(
        "Waveform",
        number_axis(start_s, end_s, "s", steps=10, widen=False),
        number_axis(*extent(view.samples), channel.unit or ""),
        [Area(trace.x + start_s, trace.low, trace.high, pale=False)],
        width=_WIDTH,
    )
    meshes = [
        (n * tone.order * hz, tone.part if n == 1 else f"{n}\N{MULTIPLICATION SIGN}")
        for tone in study.machine.of_kind("mesh")
        for n in (1, 2, 3)
        if hz
    ]
    expected = [(tone.order * hz, tone.part) for tone in found.searched]
    up_to_hz = 2.2 * max(hz, *(at for at, _ in expected)) if expected else np.inf
    marks = _Flags(expected, "quiet", "where a defect would show")
    return page.section(
        f"Channel {channel.name}",
        waveform,
        _spectrum(found.spectrum, view, _Flags(meshes, "good", "gear mesh (normal)")),
        _envelope(found.envelopes, view.envelope_row, up_to_hz, [marks]),
        page.folded(
            "EMD and VMD modes",
            page.grid(
                tag("div", *_modes("EMD", view.modes.emd, channel.emd, rate)),
                tag("div", *_modes("VMD", view.modes.vmd, channel.vmd, rate)),
            ),
            opened=len(study.views) == 1,
        ),
    )


def _spectrum(spectra: Spectra, view: View, meshes: Overlay) -> Element:
    power = spectra.power[view.spectrum_row]
    db = Area.of_signal(
        10 * np.log10(power + 1e-12 * power.max() + 1e-300), 1 / spectra.bin_hz, _WIDTH
    )
    low, high = extent(db.high)
    y = number_axis(
        max(low, high - 70), high + 6, f"dB re 1 {view.channel.unit or 'unit'}", steps=5
    )
    x = number_axis(0, len(power) * spectra.bin_hz, "Hz", steps=10, widen=False)
    band, ends = np.array(view.channel.envelope_band_hz), np.ones(2)
    layers = [
        Area(band, ends * y.low, ends * y.high, "warning", "band of the envelope below"),
        meshes,
        Area(db.x, np.full(len(db.x), y.low), db.high, pale=False),
    ]
    return chart("Spectrum", x, y, layers, width=_WIDTH, height=190)


def _envelope(spectra: Spectra, row: int, up_to_hz: float, marks: Sequence[Overlay]) -> Element:
    depth = 100 * np.sqrt(spectra.power[row, : int(min(up_to_hz / spectra.bin_hz, 2**30))])
    depth[:3] = 0  # slow changes of level
    columns = Area.of_signal(depth, 1 / spectra.bin_hz, _WIDTH)
    low_hz, high_hz = spectra.origins[row].band_hz
    return chart(
        f"Envelope spectrum of {low_hz:.0f} to {high_hz:.0f} Hz",
        number_axis(0, len(depth) * spectra.bin_hz, "Hz", steps=10, widen=False),
        number_axis(0, 1.15 * depth.max(), "% modulation of power"),
        [*marks, Area(columns.x, 0 * columns.x, columns.high, pale=False)],
        width=_WIDTH,
        height=190,
    )


def _modes(method: str, rows: Float64, modes: list[Mode], rate: float) -> Iterator[Element]:
    for number, (row, mode) in enumerate(zip(rows, modes, strict=True), 1):
        shown = row[max(0, len(row) - _SHOWN_SAMPLES) // 2 :][:_SHOWN_SAMPLES]
        milliseconds, reach = np.arange(len(shown)) * 1000 / rate, float(np.abs(shown).max())
        yield chart(
            f"{method} {number}: {mode.hz:.0f} Hz, {mode.energy_share:.0%} of the energy, "
            f"kurtosis {mode.kurtosis:.1f}",
            number_axis(0, milliseconds[-1], "ms" * (number == len(rows)), steps=6, widen=False),
            number_axis(-reach, reach, steps=2),
            [Area(milliseconds, shown, shown, pale=False)],
            width=_WIDTH // 2,
            height=80,
        )


def _frequencies(result: Inspection) -> Element:
    states = dict.fromkeys(result.searched, "nothing stands out") | {
        (each.component, each.part): "found" for each in result.findings
    }
    rows = [
        [
            wording.named(each.component, each.part),
            *_cells(each.order, each.hz, digits=5),
            states.get((each.component, each.part), ""),
        ]
        for each in result.frequencies
    ]
    numbers = ["Per motor turn", "Hz"]
    return page.section(
        "Characteristic frequencies", page.table(["Part", *numbers, "Defect"], rows, numbers)
    )


def _cells(*values: float | None, digits: int = 3) -> list[str]:
    return ["" if value is None else f"{value:.{digits}g}" for value in values]
