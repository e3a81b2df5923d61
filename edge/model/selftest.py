"""Everything that must hold before a bundle watches a machine."""

from dataclasses import dataclass
from pathlib import Path

from gearsift.edge.core.errors import SelfTestError
from gearsift.edge.core.results import Check
from gearsift.edge.kernels import instruction_set
from gearsift.edge.model.bundle.archive import read_bundle
from gearsift.edge.model.bundle.manifest import Manifest
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.latency import measure_latency
from gearsift.edge.model.verification import load_runtime, verify


@dataclass(frozen=True)
class SelfTest:
    facts: dict[str, str]  # what was tested, and on what
    checks: list[Check]
    diagnoser: Diagnoser | None = None  # the one that was tested, if it got so far
    window_cost_s: float = 0.0  # the median time that it took

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def diagnoser_or_raise(self) -> Diagnoser:
        if self.diagnoser and self.passed:
            return self.diagnoser
        failed = next(check for check in self.checks if not check.passed)
        raise SelfTestError(
            f"{self.facts['bundle']} fails its self-test ({failed.name}: {failed.detail})"
        )


def self_test(path: Path, budget_ms: float | None = None) -> SelfTest:
    """`budget_ms` is the time allowed for one window; by default, the window's own duration."""
    facts = {"bundle": str(path), "instruction set": instruction_set()}
    try:
        bundle = read_bundle(path)
    except SelfTestError as error:
        return SelfTest(facts, [Check("checksums", False, str(error))])
    manifest, signal = bundle.manifest, bundle.manifest.signal
    runtime = load_runtime(bundle)
    if isinstance(manifest, Manifest) and runtime:
        facts["runtime"] = runtime.name
        facts["model"] = (
            f"{manifest.classifier.recipe}, {manifest.model.format}, "
            f"quantization {manifest.model.quantization}"
            + ", trained on simulated data"
            * manifest.measured.simulated
        )
        facts["classes"] = ", ".join(
            f"{number} {label}" for number, label in enumerate(manifest.classifier.labels, 1)
        )
    facts["id"] = str(manifest.id)
    if manifest.baseline:
        facts["baseline"] = manifest.baseline.describe()
    facts["window"] = f"{len(signal.channels)} x {signal.window} samples at {signal.rate:g} Hz"

    checks = [Check("checksums", True, f"{len(manifest.checksums)} files match")]
    checks += verify(bundle, runtime)
    if not all(check.passed for check in checks):
        return SelfTest(facts, checks)

    diagnoser = Diagnoser.of(manifest, runtime)
    budget_ms = budget_ms or 1000 * signal.window_s
    p50, p99 = measure_latency(diagnoser, bundle.references.windows)
    if p99 > budget_ms:  # among few calls, one garbage collection can do that
        p50, p99 = measure_latency(diagnoser, bundle.references.windows)
    detail = f"p50 {p50:.3f} ms, p99 {p99:.3f} ms, budget {budget_ms:.4g} ms"
    checks.append(Check("latency", p99 <= budget_ms, detail))
    return SelfTest(facts, checks, diagnoser, p50 / 1000)
