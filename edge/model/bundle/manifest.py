"""What a bundle says about itself. docs/bundle.md describes each field."""

import hashlib
from typing import Annotated, Literal, TypeAlias

import msgspec

from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.core.versions import Record
from gearsift.edge.dsp.frontends import FrontEnd

FORMAT_VERSION = 1

ModelFormat: TypeAlias = Literal["tflite", "onnx"]
Quantization: TypeAlias = Literal["int8", "dynamic", "mixed", "none"]
_Positive = Annotated[float, msgspec.Meta(gt=0)]


class Learned(Record, frozen=True, kw_only=True):
    """The signatures of one class, or of a healthy joint at one speed. Arrays are float32."""

    rpm: float | None = None  # negative in reverse
    routine: int | None = None  # as in `Condition`
    windows: int
    threshold: _Positive  # of the distance over all bands
    rise_threshold: _Positive | None = None  # of one band's rise; None if nothing was held back
    drift_threshold: _Positive | None = None  # of a rise pooled over windows
    centres: bytes  # (count, bands)
    spread: bytes  # (bands,)
    directions: bytes  # (count, bands), along which the bands vary together


class BaselineSpec(Record, frozen=True, kw_only=True):
    idle_rms: float
    conditions: Annotated[tuple[Learned, ...], msgspec.Meta(min_length=1)]
    steady_only: bool = False  # the motion kept changing, and no controller said how

    def describe(self) -> str:
        return "; ".join(
            f"{one.windows} windows at {Condition(one.rpm, one.routine)}" for one in self.conditions
        )


class ClassifierSpec(Record, frozen=True, kw_only=True):
    """All that surrounds a model: what goes into it, and what its outputs mean."""

    recipe: str
    front_end: FrontEnd
    labels: tuple[str, ...]  # in the order of the model's outputs
    healthy: tuple[str, ...]
    idle_rms: float  # in the signal's unit: a quieter window comes from a standing joint
    familiar: tuple[Learned, ...]  # for each label: a window unlike it is `unknown`
    temperature: _Positive = 1.0  # divides the logits; export fits it


class Score(Record, frozen=True, kw_only=True):
    """How often the label was right. Accuracies are fractions."""

    accuracy: float
    balanced_accuracy: float  # the mean of each class's accuracy
    windows: int
    unknown: float  # the share of windows with that verdict, whatever their label


class Measured(Record, frozen=True, kw_only=True):
    """A model's scores, and the split that they came from."""

    split: str
    simulated: bool
    validation: Score
    test: Score


class ModelSpec(Record, frozen=True, kw_only=True):
    format: ModelFormat
    quantization: Quantization
    pruned: float = 0.0  # the share of filters and units that was removed


class AnyManifest(Record, frozen=True, kw_only=True):
    """What every bundle has, and all that a baseline alone has."""

    format_version: int = FORMAT_VERSION
    gearsift_version: str
    signal: SignalSpec
    baseline: BaselineSpec | None = None
    reference_distances: tuple[float, ...] = ()  # the reference windows' mean, to each of `learned`
    checksums: dict[str, str] = msgspec.field(default_factory=dict)  # SHA-256 by member name

    @property
    def id(self) -> str | None:
        """Names the bundle by its content. None until it has been written and read."""
        content = "".join(sorted(self.checksums.values())).encode()
        return hashlib.sha256(content).hexdigest()[:12] if content else None

    @property
    def learned(self) -> tuple[Learned, ...]:
        return self.baseline.conditions if self.baseline else ()


class Manifest(AnyManifest, frozen=True, kw_only=True):
    """Of a bundle with a classifier."""

    classifier: ClassifierSpec
    model: ModelSpec
    measured: Measured

    @property
    def learned(self) -> tuple[Learned, ...]:
        return (*self.classifier.familiar, *super().learned)
