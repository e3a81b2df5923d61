"""What a stretch of running says of a joint, and on what evidence."""

from typing import NamedTuple

import msgspec

from gearsift.edge.core.results import Band, Bands, Grade

PLAIN = 4.0


class Symptom(msgspec.Struct, frozen=True, omit_defaults=True):
    """What looked wrong."""

    label: str | None = None  # of a fault that a classifier recognised
    bands: Bands = ()
    added_rms: float = 0.0
    condition: str | None = None
    unlearned_speed: bool = False
    excess_db: float | None = None  # the strongest evidence, over what a sound joint would show
    impacts_hz: float | None = None  # how often new impacts repeat
    clipped: bool = False

    def shows_in(self, other: "Symptom") -> bool:
        """Whether the band that has risen most tellingly here has risen there too."""
        return (mine := self.risen) is not None and any(
            mine.low_hz < theirs.high_hz and theirs.low_hz < mine.high_hz and theirs.change_db > 0
            for theirs in other.bands
        )

    @property
    def risen(self) -> Band | None:
        return next((band for band in self.bands if band.change_db > 0), None)


class Vote(NamedTuple):
    grade: Grade
    seconds: float  # of signal
    symptom: Symptom
    # Towards damage that comes and goes: PLAIN for a window that leaves no doubt, 1 for a clear
    # pool or a doubtful classifier, and 0 for a pool that is barely past the limit.
    weight: float = 0.0
    rise_db: float | None = None  # of the bands that rose most, over their usual variation

    @property
    def is_damage(self) -> bool:
        return self.grade in ("warning", "alarm")
