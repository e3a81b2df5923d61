"""Follow a joint's stops, so that a knock there is not taken for its running."""

import msgspec

from gearsift.edge.core.results import Result

_STOPPED_S, _STIRRING_S = 2.0, 0.5  # after so long a stop, so brief a noise is no running
_FADING_DB = 2.0  # from one window to the next: a knock that rings out


class Stillness(msgspec.Struct, kw_only=True):
    """Nothing sound opposes a knock at a standstill, so a weekend's would add up to an alarm."""

    still_s: float | None = None  # for how long it has stood; None while it runs
    stirring_s: float = 0.0  # of signal since the latest window of standstill
    stirring_db: float | None = None  # the level of the latest such window

    def wait(self, seconds: float) -> None:
        if self.still_s is not None:
            self.still_s += seconds

    def stand(self) -> None:
        self.still_s, self.stirring_s, self.stirring_db = self.still_s or 0.0, 0.0, None

    def is_a_knock(self, result: Result | None, seconds: float, *, steady: bool = False) -> bool:
        """Take a window that is not of standstill. `steady`: the joint is known to run."""
        if self.still_s is None:
            return False
        before, level = self.stirring_db, result.level_db if result else None
        if before is None or level is None or level > before - _FADING_DB:
            self.stirring_s += seconds
        self.stirring_db = level
        sound = result is not None and result.verdict == "healthy"
        if steady or sound or self.still_s < _STOPPED_S or self.stirring_s > _STIRRING_S:
            self.still_s = None
        return self.still_s is not None
