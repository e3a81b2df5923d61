"""What an evaluation found, as `evaluate --json` prints it. Accuracies are fractions."""

from gearsift.edge.core.versions import Record
from gearsift.edge.model.bundle.classifier import Score
from gearsift.edge.model.bundle.manifest import ModelSpec

FORMAT_VERSION = 1


class ClassScore(Record, frozen=True, kw_only=True):
    label: str
    precision: float  # 0 for a class that was never given
    recall: float
    f1: float
    windows: int


class Case(Record, frozen=True, kw_only=True):
    """A fold, or one value of a column."""

    name: str
    exported: Score
    float_model: Score


class NoiseScore(Record, frozen=True, kw_only=True):
    snr_db: float
    exported: Score


class StageTimes(Record, frozen=True, kw_only=True):
    """Medians for one window a call."""

    checks: float
    front_end: float
    model: float
    total: float  # from samples to verdict; timed apart, so not the others' sum


class RecipeResult(Record, frozen=True, kw_only=True):
    recipe: str
    model: ModelSpec
    window: int  # samples
    window_ms: float
    split: str
    caveat: str | None
    exported: Score  # of all folds' test windows together
    float_model: Score  # before pruning and export
    folds: list[Case]
    spread: float | None  # the standard deviation of the folds' balanced accuracies
    classes: list[ClassScore]
    confusion: list[list[int]]  # actual class by given class, and then a column for no class
    not_judged: int  # windows that the checks kept from the model; they count as wrong
    noise: list[NoiseScore]
    model_bytes: int  # of the largest fold
    latency_ms: StageTimes
    training_s: float  # of one model, with the features that the folds share
    indicators: dict[str, int]  # those that selection chose, and for how many models
    models: int


class Evaluation(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    simulated: bool
    seed: int
    labels: tuple[str, ...]
    recipes: list[RecipeResult]
