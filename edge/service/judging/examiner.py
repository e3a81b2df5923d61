"""From a joint's windows to findings: gate them, and then judge them or learn from them."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import compress

from gearsift.edge.core.events import Judged
from gearsift.edge.core.results import Result
from gearsift.edge.dsp.quality import window_power
from gearsift.edge.dsp.steadiness import Steadiness
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.novelty.drift import Drift
from gearsift.edge.service.alarming.coverage import Coverage
from gearsift.edge.service.intake.gate import Gate
from gearsift.edge.service.judging.states import JUDGED, Finding, finding_of, unjudged
from gearsift.edge.service.judging.tally import Tally
from gearsift.edge.service.memory.model import Model


class Examiner:
    def __init__(
        self,
        joint: str,
        gate: Gate,
        model: Model,
        coverage: Coverage,
        tally: Tally,
        emit: Callable[[Judged], None],
    ) -> None:
        self._joint, self._gate, self._model = joint, gate, model
        self._coverage, self._tally, self._emit = coverage, tally, emit
        self._steadiness, self._drift = Steadiness(), Drift()

    def change_baseline(self) -> None:
        self._drift = Drift()
        self._tally.forget_novelty()

    def examine(self, windows: Windows, window_s: float) -> tuple[list[Finding], list[Result]]:
        """A finding for each window. The first of them have results."""
        passed, others = self._gate.sift(windows, window_s)
        if diagnoser := self._model.diagnoser:
            return self._judge(diagnoser, passed, others)
        findings = unjudged(passed, "learning")
        if self._model.learning and Finding("learning") in findings:
            self._model.learning.add(passed)
            if not self._model.learning.overdue:
                self._coverage.watched(0)
        findings += unjudged(others, "learning")
        self._tally.add(findings, window_s, ())
        return findings, []

    def _judge(
        self, diagnoser: Diagnoser, passed: Windows, others: Windows | None
    ) -> tuple[list[Finding], list[Result]]:
        window_s, told = diagnoser.signal.window_s, self._gate.motion is not None
        if searching := diagnoser.steady_only and not told:
            # A standing joint goes through too, to be called idle.
            quiet = window_power(passed.samples) < diagnoser.idle_rms**2
            wanted = self._steadiness(passed) | quiet
            passed, others = passed.select(wanted), passed.select(~wanted)

        results = (
            diagnoser.diagnose_windows(passed, self._joint, self._drift) if passed.start_s else []
        )
        findings = [finding_of(result, speed_varies=told or searching) for result in results]
        judged = [finding.state in JUDGED for finding in findings]
        if any(judged):
            self._coverage.watched(window_s * sum(judged))
        if searching:
            self._coverage.unrecognised(window_s * findings.count(Finding("waiting")))
        if results:
            now = datetime.now(UTC)
            for result in results:
                result.time = now
            self._emit(Judged(results))
        findings += unjudged(others, "waiting")
        self._tally.add(findings, window_s, window_power(passed.samples[judged]).tolist())
        self._tally.add_novelty(compress(results, judged))
        return findings, results
