"""Sample rates, each with the doubt that rounding in the file leaves."""

import math
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from gearsift.edge.core.errors import InputError

MAX_RATE = 1e8  # Hz
SLOWEST_LIKELY = 100.0  # Hz; with no unit stated, less is likelier to be kHz or a step in ms
_AGREEMENT = 1e-3  # rates this close are one rate
_MOST_ROUNDING = 0.03  # 0.000020 s, written for 51.2 kHz, is 2.4% off
# Converters divide their clocks by small primes.
_USUAL_RATES = sorted(2**a * 3**b * 5**c for a in range(21) for b in range(3) for c in range(8))

# How files name a rate and its inverse. Both are matched without regard to case.
RATE_NAME = r"(?:sampl(?:e|ing)|scan|abtast)[ _]?(?:rate|freq(?:uency|uenz)?)|f_?s|s_?r(?:ate)?"
STEP_NAME = r"delta[ _]?[xt]|dt|(?:sampl(?:e|ing)|time)[ _]?(?:interval|period|step)"


class Rate(NamedTuple):
    hz: float
    doubt: float = 0.0  # relative

    def agrees(self, other: "Rate") -> bool:
        return abs(self.hz / other.hz - 1) <= _AGREEMENT + self.doubt + other.doubt


def from_step(seconds: float, error: float = 0.0) -> Rate | None:
    """The rate for a step known to within `error` seconds: 0.000488 s gives 2048 Hz."""
    if not 1e-300 < seconds < math.inf:
        return None
    hz, doubt = 1 / seconds, min(error / seconds, _MOST_ROUNDING) + 1e-7
    above = bisect(_USUAL_RATES, hz)
    neighbours = _USUAL_RATES[max(0, above - 1) : above + 1]
    for likely in (min(neighbours, key=lambda usual: abs(usual - hz)), round(hz)):
        if abs(likely / hz - 1) <= doubt:
            return Rate(float(likely), doubt)
    return Rate(hz, doubt)


def settle(stated: Sequence[Rate], given: float | None) -> float:
    """The one rate on which the file and the user agree."""
    stated = sorted((rate for rate in stated if 0 < rate.hz <= MAX_RATE), key=lambda r: r.doubt)
    claims = " and ".join(dict.fromkeys(f"{rate.hz:.7g} Hz" for rate in stated))
    if given is not None:
        if stated and not any(rate.agrees(Rate(given)) for rate in stated):
            raise InputError(
                f"is sampled at {claims}, not at the {given:.7g} Hz given: "
                "correct or leave out --rate (or the manifest's rate)"
            )
        return float(given)
    if not stated:
        raise InputError("gives no sample rate: set it with --rate (or a manifest's rate column)")
    if not all(rate.agrees(stated[0]) for rate in stated):
        raise InputError(f"gives the sample rates {claims}: choose the right one with --rate")
    return stated[0].hz
