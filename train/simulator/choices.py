"""What a user may ask of the simulator: its labels, defaults and limits."""

from typing import NamedTuple

from gearsift.edge.core.errors import InputError

HEALTHY = "healthy"
LABELS = (HEALTHY, "worn", "chipped", "outer", "inner", "chipped+outer", "worn+inner")


def faults_of(label: str) -> dict[str, float]:
    """The severity of each fault that a label names."""
    if label not in LABELS:
        raise InputError(f"unknown label {label!r}: choose from {', '.join(LABELS)}")
    return {} if label == HEALTHY else dict.fromkeys(label.split("+"), 1.0)


class Quantity(NamedTuple):
    name: str
    least: float
    most: float
    whole: bool = False
    default: int = 0

    @property
    def span(self) -> str:
        return f"{self.least} to {self.most}"

    def check(self, value: float) -> None:
        if not self.least <= value <= self.most or (self.whole and value % 1):
            kind = "a whole number" if self.whole else "a number"
            raise InputError(f"{self.name} is {value:.12g}: choose {kind} from {self.span}")


SEED = Quantity("seed", 0, 2**32 - 1, whole=True, default=0)
RATE = Quantity("rate", 1000, 200_000, whole=True, default=10_000)  # Hz
AXES = Quantity("axes", 1, 3, whole=True, default=1)
RPM = Quantity("rpm", 60, 6000, default=3000)
SECONDS = Quantity("seconds", 0.1, 3600, default=3)  # of each recording
UNITS = Quantity("units", 1, 100, whole=True, default=5)
MOST_DATASET_BYTES = 4 * 10**9
