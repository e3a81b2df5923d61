"""One recording, from its file to its grade and its suspect part."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from gearsift.edge.analysis.suspects import findings_in, suspect_part, worn_bearing
from gearsift.edge.analysis.wording import WEAK_DB, named
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.results import Result
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.model.diagnoser import Diagnoser, source_name
from gearsift.edge.model.grading.recording import Graded, RecordingGrade
from gearsift.edge.recordings import ReadOptions


class Diagnosis:
    """Go through its windows' `results`, if they are wanted, and then ask for its `grade`.

    >>> Diagnosis(Diagnoser.load("joint.gsift"), "today.wav", rpm=2000).grade().grade
    'warning'
    """

    def __init__(
        self,
        diagnoser: Diagnoser,
        path: str | os.PathLike[str],
        options: ReadOptions | None = None,
        rpm: float | None = None,
    ) -> None:
        self._signal, self._source, self._rpm = diagnoser.signal, source_name(path), rpm
        self._batches = diagnoser.examine_file(path, options, rpm)
        self._grading = RecordingGrade(diagnoser)
        self._telling: tuple[tuple[float, float], Windows] | None = None  # where to seek the part

    def results(self) -> Iterator[Result]:
        for windows, results, signatures in self._batches:
            votes = self._grading.add(windows, results, signatures)
            running = sum(result.verdict not in ("idle", "sensor-fault") for result in results)
            merit = sum(vote.seconds for vote in votes if vote.is_damage), running
            if not self._telling or merit > self._telling[0]:
                self._telling = merit, windows
            yield from results

    def grade(self, machine: Machine | None = None) -> Graded:
        """A part can be named only at a known speed."""
        for _ in self.results():
            pass
        graded = self._grading.finish(self._source)
        if not (machine and self._rpm and self._telling) or graded.grade == "not-judged":
            return graded
        samples, signal = np.hstack(list(self._telling[1].samples)), self._signal
        findings = findings_in(samples, signal.rate, signal.channels, machine, self._rpm)
        if graded.grade in ("warning", "alarm"):
            had_impacts = partial(self._grading.pools.weigher.had_impacts, Condition(self._rpm))
            part = suspect_part(findings, machine, self._rpm, self._grading.impacts_hz, had_impacts)
            if part is None:
                return graded
            reason = f"{graded.reason.removesuffix('.')}, which points to the {named(*part)}."
            return replace(graded, part=part.part, reason=reason)
        if worn := worn_bearing(findings, machine):
            return replace(
                graded,
                grade="warning",
                reason=f"Impacts point to the {named(worn.component, worn.part)}, "
                "which may have been worn when the baseline was learned.",
                part=worn.part,
                excess_db=round(worn.strength_db - WEAK_DB, 1),
            )
        return graded
