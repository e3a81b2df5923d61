"""Look for a part that is already worn, in signal that is about to be learned as healthy."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from gearsift.edge.analysis.suspects import findings_in, worn_bearing
from gearsift.edge.analysis.wording import WEAK_DB, named
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import same_speed
from gearsift.edge.core.results import Finding
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.machine.drivetrain import Machine

_STRETCH_S = 3.0  # that is examined at once
_EVERY = 10  # of a long recording's stretches, one in so many is examined

log = logging.getLogger(__name__)


def told_of(findings: list[Finding], machine: Machine) -> str | None:
    """What a person should know of impacts that a baseline will take for normal."""
    if worn := worn_bearing(findings, machine):
        return f"impacts point to the {named(worn.component, worn.part)}, so it is already worn"
    if plain := next((each for each in findings if each.strength_db >= WEAK_DB), None):
        part = named(plain.component, plain.part)
        return f"impacts point to the {part}, which may be worn, though sound gears can knock too"
    return None


def looking_for_wear(
    batches: Iterable[tuple[str, Windows]], signal: SignalSpec, machine: Machine | None
) -> Iterator[tuple[str, Windows]]:
    """Passes the batches on, and then logs what it found in them."""
    if machine is None:
        yield from batches
        return
    counts: Counter[str | None] = Counter()
    held: list[Float64] = []
    rpm, stretches = None, 0  # those since the latest gap

    def examine() -> None:
        if held and rpm and stretches % _EVERY == 0:
            found = findings_in(np.hstack(held), signal.rate, signal.channels, machine, rpm)
            counts[told_of(found, machine)] += 1
        held.clear()

    for source, windows in batches:
        for number, (window, running) in enumerate(
            zip(windows.samples, windows.conditions(), strict=True)
        ):
            if (windows.after_gap and not number) or not same_speed(running.rpm, rpm):
                examine()
                rpm, stretches = running.rpm, 0
            held.append(window)
            if len(held) * signal.window_s >= _STRETCH_S:
                examine()
                stretches += 1
        yield source, windows
    examine()
    for told, count in counts.most_common():
        if told:
            log.warning("%s (in %d of %d stretches examined)", told, count, counts.total())
