"""Each kernel against answers that follow from its definition, on the machine at hand.

The signals are chosen so that rounding cannot change a decision, such as where an extremum lies or
which row is kept. The answers therefore hold on every instruction set. EEMD's depend on its noise,
so they are recorded, and show that this machine makes the same noise as any other.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels import MultiScaleEmd, eemd, emd, indicators, quantize_int8, survey, vmd


def check() -> dict[str, str | None]:
    """Each kernel's name, with None if it is right or else what is wrong."""
    checks = {
        "emd": _check_emd,
        "eemd": _check_eemd,
        "vmd": _check_vmd,
        "indicators": _check_indicators,
        "msemd": _check_msemd,
        "survey": _check_survey,
        "quantize_int8": _check_quantize,
    }
    return {name: _outcome(run) for name, run in checks.items()}


def _outcome(run: Callable[[], str | None]) -> str | None:
    try:
        return run()
    except InputError as error:
        return f"it refused a valid input ({error})"


def _mismatch(what: str, got: ArrayLike, expected: ArrayLike, within: float) -> str | None:
    if np.shape(got) != np.shape(expected):
        return f"{what} has shape {np.shape(got)}, not {np.shape(expected)}"
    error = np.abs(np.subtract(got, expected, dtype=np.float64)).max()
    return None if error <= within else f"{what} is off by {error:.3g} (allowed: {within:.3g})"


def _check_emd() -> str | None:
    # A spline through points of a cubic is that cubic. So a zigzag of uneven steps between two
    # cubics has their mean as its mean envelope, away from the mirrored ends.
    corners = np.cumsum(2 + np.arange(200) ** 2 % 5)
    time = np.arange(corners[-1])
    trend = 3 * np.linspace(-1, 1, len(time) + 1) ** 3
    zigzag = np.interp(time, corners, (-1.0) ** np.arange(200)) + trend[:-1]
    middle = slice(corners[60], corners[140])
    rows = emd(zigzag, max_imfs=1, sifts=1)
    # A tone whose peaks fall on samples has flat envelopes, up to both ends.
    tone = np.cos(2 * np.pi * np.arange(3, 140) / 16)
    return (
        _mismatch("the trend under a zigzag", rows[-1, middle], trend[middle], 1e-10)
        or _mismatch("the sum of the rows", rows.sum(axis=0), zigzag, 1e-12)
        or _mismatch("a tone with an offset", emd(tone + 5), [tone, np.full(137, 5.0)], 1e-10)
    )


def _check_eemd() -> str | None:
    x = np.arange(256) ** 2 % 17
    rows = np.array([eemd(x, 4, 3, seed=7, improved=improved) for improved in (False, True)])
    recorded = [
        [-3.37584409946, 0.65721887902, -2.25887600012],
        [-6.09103334904, 1.58751578162, -1.27633252721],
    ]
    return _mismatch("a sample of the IMFs", rows[:, :3, 100], recorded, 1e-9) or _mismatch(
        "the sum of the rows", rows.sum(axis=1), [x, x], 1e-12
    )


def _check_vmd() -> str | None:
    # Mirrored, each of these cosines is one spectral line, which a mode takes whole.
    frequencies = np.array([0, 60, 175]) / 450
    cosines = np.cos(2 * np.pi * np.outer(frequencies, np.arange(225) + 0.5)) * [[3], [1], [0.5]]
    found = vmd(cosines.sum(axis=0), modes=3, tol=0, max_iter=20)
    return _mismatch("a centre frequency", found.frequencies, frequencies, 1e-6) or _mismatch(
        "a mode", found.modes, cosines, 1e-5
    )


def _check_indicators() -> str | None:
    moments = [2, np.sqrt(12), 12, 4, 2 / np.sqrt(3), 7 / 3]
    expected = [*moments, 8, 8, 2, 2, 4, 2, 9 * 64, 32, -9 * 64 * np.log(64)]
    return _mismatch("a train of spikes", indicators(np.tile([0, 0, 0, 8], 9)), expected, 1e-10)


def _check_msemd() -> str | None:
    # After the log transform these are two tones. Every scale must keep just the slow one, which
    # holds most of the energy. A window of whole periods has no mean to remove.
    time = np.arange(1024)
    slow = np.cos(2 * np.pi * time / 128)
    fast = 0.3 * np.cos(2 * np.pi * time * 41 / 128)
    window = 9.81 + 0.5 * np.sign(slow + fast) * np.expm1(np.abs(slow + fast))
    front_end = MultiScaleEmd(1024, [0.5], mean=[1, 0, 0, 0], std=[2, 1, 1, 1])
    channels = front_end(window[None, None])[0]
    middle = slice(256, 768)
    return _mismatch("the log transform", channels[0], (slow + fast - 1) / 2, 1e-5) or _mismatch(
        "the tone kept at each scale", channels[1:, middle], [slow[middle]] * 3, 0.03
    )


def _check_survey() -> str | None:
    pattern = np.array([-3, -3, -1, 0, 3, 3, 3, 2, -2, -2])
    fields = survey(1e9 + np.tile(pattern, (1, 1, 7)))
    expected = [np.sqrt(5.8), 1e9 - 3, 1e9 + 3, 14, 21, 14, 7, 3]
    return _mismatch("the survey of a clipped pattern", fields[0, 0], expected, 1e-12)


def _check_quantize() -> str | None:
    values = np.tile(np.array([-99, -0.75, -0.25, 0.1, 0.25, 0.75, 1.3, 61, 99], np.float32), 15)
    out = np.empty(len(values), np.int8)
    quantize_int8(values, 0.5, 3, out)
    return _mismatch("the result", out, np.tile([-128, 1, 3, 3, 3, 5, 6, 125, 127], 15), 0)
