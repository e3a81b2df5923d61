"""What a bundle says about itself. docs/bundle.md describes each field."""

import hashlib
from typing import Literal, TypeAlias

import msgspec

from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.core.versions import Record
from gearsift.edge.model.bundle.baseline import BaselineSpec, Learned
from gearsift.edge.model.bundle.classifier import ClassifierSpec, Measured

FORMAT_VERSION = 2

ModelFormat: TypeAlias = Literal["tflite", "onnx"]
Quantization: TypeAlias = Literal["int8", "dynamic", "mixed", "none"]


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
