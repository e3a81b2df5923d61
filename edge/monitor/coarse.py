"""Watch a joint while it learns, by what it has learned so far."""

from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.steadiness import Steadiness
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.grading.stillness import Stillness
from gearsift.edge.model.grading.votes import Vote

_CAUTION_DB = 8.0  # at the start: an hour shows neither a cold start nor a warm afternoon


class CoarseWatch:
    """It tells only plain damage, and asks for less of it as the `share` learned grows."""

    def __init__(self, signal: SignalSpec, baseline: BaselineSpec, share: float) -> None:
        self._diagnoser, self._window_s = Diagnoser(signal, None, None, baseline), signal.window_s
        self.pools = self._diagnoser.pools(caution_db=_CAUTION_DB * (1 - share))
        self._stillness, self._steadiness = Stillness(), Steadiness()

    def __call__(self, windows: Windows) -> tuple[list[Vote], list[bool]]:
        """The votes that these windows complete, and which of them it could judge."""
        results, signatures = self._diagnoser.examine(windows, None)
        judged = [result.novelty is not None and not result.muffled for result in results]
        if self._diagnoser.steady_only:
            judged = (self._steadiness(windows) & judged).tolist()
        for index, result in enumerate(results):
            self._stillness.wait(self._window_s)
            if result.verdict == "idle":
                self._stillness.stand()
            elif self._stillness.is_a_knock(result, self._window_s, steady=bool(windows.routines)):
                judged[index] = False
        return self.pools.add(windows, results, signatures, judged), judged
