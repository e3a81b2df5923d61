"""Which of a machine's defects the lines of a recording bear out, and at what speed."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.results import Finding, Line
from gearsift.edge.dsp.spectra import Spectra, envelope_spectra, fast_length, spectrum
from gearsift.edge.machine.drivetrain import MOTOR, Machine, Tone

HARMONICS = np.arange(1.0, 7.0)
_FEWEST_REPEATS = 8  # of a defect's impact
_SPEED_ERROR = 0.05  # how far the given speed may be off
_STEP = 0.002
_SLIP = np.arange(-7, 8) * _STEP  # rolling elements slip, so a bearing's orders are not exact
_SPEEDS = np.arange(-_SPEED_ERROR, _SPEED_ERROR + _STEP / 2, _STEP)
# A sound shaft or gear modulates smoothly, with two or three harmonics. Impacts have many.
_FEWEST_HARMONICS = {"bearing": 3, "tooth": 5, "shaft": 3}
# Sound parts show their orders faintly too: four real bearings by up to 8.3 dB, in 344 recordings.
_LEAST_DB = {"bearing": 8.5, "tooth": 6, "shaft": 6}
_SIDEBANDS = np.array([-2.0, -1.0, 1.0, 2.0])
_ALIKE = 0.03  # orders this close may be mistaken for each other


@dataclass(frozen=True)
class Examination:
    spectrum: Spectra
    envelopes: Spectra
    motor_hz: float | None  # refined, if `speed_confirmed`
    speed_confirmed: bool
    searched: list[Tone]  # the defects that are neither too slow nor too fast to show
    findings: list[Finding]  # strongest first


def examine(
    samples: Float64, rate: float, names: list[str], machine: Machine, rpm: float | None
) -> Examination:
    """`samples` (channels, n) hold no gap and no flat channel, and at least `FEWEST_SAMPLES`."""
    samples = samples[:, -fast_length(samples.shape[1]) :]
    defects = machine.of_kind("bearing", "tooth")
    highest = max([3.0, *(tone.order for tone in defects)]) * (HARMONICS[-1] + 1)
    plain = spectrum(samples, rate)
    envelopes = envelope_spectra(samples, rate, highest * rpm / 60 if rpm else 1000)
    if not rpm:
        return Examination(plain, envelopes, None, False, [], [])
    refined = _refine(plain, envelopes, machine, rpm / 60)
    hz = refined or rpm / 60
    seconds = samples.shape[1] / rate
    visible = [t for t in defects if least_seconds(t, hz) <= seconds and least_rate(t, hz) <= rate]
    found = _explain(envelopes, visible, hz, names)
    findings = [
        replace(finding, alike=_alike(finding, defects, hz))
        for tone, finding in sorted(found.items(), key=lambda each: -each[1].strength_db)
        if not any(_is_echo(envelopes, names, (tone, finding), other) for other in found.items())
    ]
    return Examination(plain, envelopes, hz, refined is not None, visible, findings)


def least_seconds(defect: Tone, motor_hz: float) -> float:
    """In a shorter recording, the defect's harmonics run together."""
    return _FEWEST_REPEATS / (defect.order * motor_hz)


def least_rate(defect: Tone, motor_hz: float) -> float:
    """An envelope's spectrum ends at a quarter of the rate."""
    return 4 * _FEWEST_HARMONICS[defect.kind] * defect.order * motor_hz


def _refine(plain: Spectra, envelopes: Spectra, machine: Machine, hz: float) -> float | None:
    """The speed near `hz` that accounts for the most lines, or None if none accounts for two."""
    trials = [(plain, tone) for tone in (MOTOR, *machine.of_kind("mesh"))]
    trials += [(envelopes, tone) for tone in (MOTOR, *machine.of_kind("tooth", "bearing"))]
    combs = hz * (1 + _SPEEDS[:, None]) * HARMONICS
    prominences = [spectra.prominence(tone.order * combs) for spectra, tone in trials]
    fewest = [1 if spectra is plain else 2 for spectra, _ in trials]  # a tone needs no harmonics
    strengths = [_strength(*each) for each in zip(prominences, fewest, strict=True)]
    votes = np.array([each.max(axis=1) for each in strengths])
    for vote, (_, tone) in zip(votes, trials, strict=True):
        if tone.kind == "bearing":  # it backs each speed from which it could have slipped
            vote[:] = (vote * np.exp(-(((_SPEEDS - _SPEEDS[:, None]) / 0.02) ** 2))).max(axis=1)
    # A slow defect's harmonics also fit faster families, which must not count them again.
    tones, bearings = np.array([(each is plain, tone.kind == "bearing") for each, tone in trials]).T
    total = votes[tones].sum(axis=0) + votes[~tones & ~bearings].max(axis=0)
    total += votes[bearings].max(axis=0, initial=0)
    best = np.argmax(total * (1 - 2 * np.abs(_SPEEDS)))
    estimates: dict[bool, list[float]] = {False: [], True: []}
    for prominence, strength, (spectra, tone) in zip(prominences, strengths, trials, strict=True):
        if strength[best, row := int(strength[best].argmax())]:
            widths = 3 if spectra is plain else 1  # to find the mean of a wandering speed
            estimates[tone.kind == "bearing"] += [
                spectra.centre_hz(row, order * combs[best, 0], widths) / order
                for order in tone.order * HARMONICS[prominence[best, :, row] > 0]
            ]
    found = estimates[False] if len(estimates[False]) > 1 else estimates[True]
    return float(np.median(found)) if found else None


def _strength(prominence: Float64, fewest: int) -> Float64:
    """(..., harmonics, rows) to (..., rows): their mean, given the first and enough in all."""
    enough = ((prominence > 0).sum(axis=-2) >= fewest) & (prominence[..., 0, :] > 0)
    strength: Float64 = prominence.mean(axis=-2) * enough
    return strength


def _explain(
    envelopes: Spectra, defects: list[Tone], hz: float, names: list[str]
) -> dict[Tone, Finding]:
    """Take the strongest family of lines, set aside all that it explains, and look again."""
    families = {}
    for tone in (*defects, MOTOR):  # the motor's own harmonics are no finding, and no bearing's
        slips = _SLIP if tone.kind == "bearing" else np.array([0, -_STEP, _STEP])
        combs = tone.order * hz * (1 + slips[:, None]) * HARMONICS
        families[tone] = combs, envelopes.prominence(combs)
    findings: dict[Tone, Finding] = {}
    while True:
        strengths = {
            tone: _strength(prominence, _FEWEST_HARMONICS[tone.kind])
            for tone, (_, prominence) in families.items()
        }
        best = {tone: float(each.max()) for tone, each in strengths.items()}
        standing = [tone for tone in best if best[tone] >= _LEAST_DB[tone.kind]]
        if not standing:
            return findings
        tone = max(standing, key=lambda each: (each.part != "cage", best[each]))
        slip, row = divmod(int(strengths[tone].argmax()), len(envelopes.origins))
        combs, prominence = families.pop(tone)
        harmonics = _lines(envelopes, row, combs[slip], prominence[slip, :, row])
        found_hz = sum(line.hz for line in harmonics) / sum(line.n for line in harmonics)
        spacing_hz = tone.sideband * hz
        for others, prominence in families.values():
            prominence[_explained(envelopes, others, found_hz, spacing_hz)] = 0
        if tone != MOTOR:
            channel, band_hz = envelopes.origins[row]
            findings[tone] = Finding(
                part=tone.part,
                component=tone.component,
                hz=round(found_hz, 3),
                order=round(found_hz / hz, 4),
                strength_db=round(best[tone], 1),
                channel=names[channel],
                band_hz=band_hz,
                harmonics=harmonics,
                sidebands=_sidebands(envelopes, row, found_hz, spacing_hz),
                sideband_hz=round(spacing_hz, 3) or None,
            )


def _explained(spectra: Spectra, lines: Float64, hz: float, spacing_hz: float) -> NDArray[np.bool_]:
    """Which `lines` are harmonics of `hz`, their sidebands, or the modulation itself."""
    shifted = lines[..., None] - np.append(spacing_hz * _SIDEBANDS, 0)
    distance = np.abs(shifted - hz * np.rint(shifted / hz))
    reach = np.minimum(1.5 * spectra.half_width_hz(lines), hz / 6)
    return np.asarray(distance.min(axis=-1) < reach)


def _is_echo(
    envelopes: Spectra,
    names: list[str],
    suspect: tuple[Tone, Finding],
    source: tuple[Tone, Finding],
) -> bool:
    """Whether the defect `source` would also give the lines of `suspect`."""
    (tone, echo), (source_tone, cause) = suspect, source
    if echo is cause or cause.part == "cage":
        return False
    row = envelopes.row(names.index(echo.channel), echo.band_hz)
    share = envelopes.amplitude(row, cause.hz) / envelopes.amplitude(row, echo.hz)
    faint = echo.strength_db < cause.strength_db / 2
    if (tone.kind, source_tone.kind) == ("tooth", "bearing") and echo.hz < cause.hz:
        return share > 0.5  # the same impacts, swelling and fading as a shaft turns
    if tone.kind == "bearing" and echo.component == cause.component:
        # A bearing's orders are all sums of its cage's and its shaft's, so one defect shows them
        # all. It shows the cage's most, because no two balls are quite alike.
        return faint or echo.part == "cage"
    return faint and share > 1


def _lines(spectra: Spectra, row: int, comb: Float64, prominence: Float64) -> list[Line]:
    return [
        Line(int(n), round(spectra.centre_hz(row, hz), 3), round(float(db), 1))
        for n, hz, db in zip(HARMONICS, comb, prominence, strict=True)
        if db
    ]


def _sidebands(spectra: Spectra, row: int, hz: float, spacing_hz: float) -> list[Line]:
    if spacing_hz < 4 * spectra.half_width_hz(np.array(hz)):
        return []
    lines = []
    for offset in _SIDEBANDS:
        comb = np.maximum(hz * HARMONICS + offset * spacing_hz, 0)
        found = _lines(spectra, row, comb, spectra.prominence(comb)[:, row])
        lines += [replace(line, offset=int(offset)) for line in found if line.n <= 3]
    return sorted(lines, key=lambda line: line.hz)


def _alike(finding: Finding, defects: list[Tone], hz: float) -> list[tuple[str, str]]:
    close = (tone for tone in (*defects, MOTOR) if abs(tone.order * hz / finding.hz - 1) < _ALIKE)
    others = [tone[:2] for tone in close if tone[:2] != (finding.component, finding.part)]
    # A damaged ball passes through the load once per turn of the cage.
    return others + [(finding.component, "ball")] * (finding.part == "cage")
