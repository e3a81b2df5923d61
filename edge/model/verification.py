"""Show that this machine computes what the workstation did when it wrote the bundle."""

import math

import numpy as np

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.results import Check
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.kernels import known_answers
from gearsift.edge.model.bundle.archive import AnyBundle, References
from gearsift.edge.model.bundle.classifier import ClassifierSpec
from gearsift.edge.model.bundle.manifest import AnyManifest, Manifest
from gearsift.edge.model.familiarity import Familiarity, Observed
from gearsift.edge.model.novelty.distance import mean_distances
from gearsift.edge.model.runtimes import Runtime, load

# Shares of the largest expected logit. Runtimes' int8 arithmetic differs by a few steps.
_FLOAT_LOGIT_TOLERANCE = 0.002
_QUANTIZED_LOGIT_TOLERANCE = 0.08
_DISTANCE_TOLERANCE = 0.001
_FAR = 100  # thresholds; it stands for any greater distance


def load_runtime(bundle: AnyBundle) -> Runtime | None:
    manifest = bundle.manifest
    return load(manifest.model.format, bundle.model) if isinstance(manifest, Manifest) else None


def verify(bundle: AnyBundle, runtime: Runtime | None) -> list[Check]:
    """Each C kernel against known answers, then the reference windows through every stage."""
    checks = [
        Check(f"kernel {name}", problem is None, problem or "gives its known answers")
        for name, problem in known_answers.check().items()
    ]
    manifest, expected = bundle.manifest, bundle.references
    if isinstance(manifest, Manifest) and runtime:
        checks += _verify_classifier(manifest, expected, runtime)
    if manifest.learned:
        checks.append(_verify_distances(manifest, expected.windows))
    return checks


def _verify_distances(manifest: AnyManifest, windows: Float32) -> Check:
    try:
        found = mean_distances(manifest.signal, manifest.learned, windows)
        error = float(np.abs(np.divide(found, manifest.reference_distances) - 1).max())
    except (ValueError, ZeroDivisionError):
        return Check("novelty", False, "does not fit the signal")
    detail = f"{len(found)} distances differ by {error:.2%} (limit {_DISTANCE_TOLERANCE:.1%})"
    return Check("novelty", error <= _DISTANCE_TOLERANCE, detail)


def _verify_classifier(manifest: Manifest, expected: References, runtime: Runtime) -> list[Check]:
    front_end, labels = manifest.classifier.front_end, manifest.classifier.labels
    speeds = manifest.signal.turns_per_sample(expected.rpm)
    features = front_end.transform(manifest.signal.window)(expected.windows, speeds)
    checks = [_compare("front end", features, expected.features, front_end.tolerance)]
    if (features.shape[1:], len(labels)) != (runtime.input_shape, runtime.classes):
        return [*checks, Check("model", False, "does not fit the front end and the labels")]

    # Each stage is compared on its recorded input, and the two together by their labels.
    logits = runtime(expected.features)
    quantized = manifest.model.quantization != "none"
    tolerance = _QUANTIZED_LOGIT_TOLERANCE if quantized else _FLOAT_LOGIT_TOLERANCE
    model = _compare("model", logits, expected.logits, tolerance)
    if model.passed and (runtime(features).argmax(axis=1) != expected.logits.argmax(axis=1)).any():
        model = Check("model", False, "gives a reference window another label")
    checks.append(model)
    if expected.familiarity is not None:
        checks.append(_verify_familiarity(manifest, expected, expected.familiarity))
    return checks


def familiarity_of(classifier: ClassifierSpec, signal: SignalSpec, given: References) -> Float64:
    """Each reference window's distances from its best class, at its speed."""
    familiarity, signatures = Familiarity(classifier, signal), Signature(signal)(given.windows)
    speeds = signal.turns_per_sample(given.rpm)
    each_speed = [math.nan] * len(signatures) if speeds is None else speeds.tolist()
    windows = map(Observed, signatures, given.features, each_speed)
    best = given.logits.argmax(axis=1).tolist()
    return np.array(list(map(familiarity.distances, best, windows))).clip(max=_FAR)


def _verify_familiarity(manifest: Manifest, given: References, expected: Float64) -> Check:
    try:
        found = familiarity_of(manifest.classifier, manifest.signal, given)
        error = float((abs(found.reshape(expected.shape) - expected) / expected.clip(1)).max())
    except (IndexError, ValueError):
        return Check("familiarity", False, "does not fit the signal and the labels")
    detail = f"{found.size} distances differ by {error:.2%} (limit {_DISTANCE_TOLERANCE:.1%})"
    return Check("familiarity", error <= _DISTANCE_TOLERANCE, detail)


def deviation(found: Float32, expected: Float32) -> float:
    """The largest difference, as a share of the largest expected value."""
    return float(np.abs(found - expected).max() / max(np.abs(expected).max(), 1e-30))


def _compare(name: str, found: Float32, expected: Float32, tolerance: float) -> Check:
    if found.shape != expected.shape:
        return Check(name, False, f"gives shape {found.shape}, not {expected.shape}")
    error = deviation(found, expected)
    detail = f"{len(found)} reference windows differ by {error:.2%} (limit {tolerance:.1%})"
    return Check(name, error <= tolerance, detail)
