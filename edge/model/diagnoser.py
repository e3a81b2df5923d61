"""The one path from a window to its verdict: checks, front end, model, novelty."""

import logging
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.errors import InputError, SelfTestError
from gearsift.edge.core.results import Result, Verdict
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.frames import Frames
from gearsift.edge.dsp.quality import SENSOR_FAULTS, Quality, assess, quiet_rms, window_power
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model import verification
from gearsift.edge.model.bundle.archive import AnyBundle, read_bundle
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.bundle.classifier import ClassifierSpec
from gearsift.edge.model.bundle.manifest import AnyManifest, Manifest
from gearsift.edge.model.classifier import Classifier, Model, Opinion
from gearsift.edge.model.grading.pools import Pools
from gearsift.edge.model.grading.weighing import Weigher
from gearsift.edge.model.novelty.baseline import Baseline
from gearsift.edge.model.novelty.expectation import Expectation
from gearsift.edge.model.novelty.fitting import BASELINE_MARGIN, CLASS_MARGIN
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.windows import open_windows

_UNJUDGED = (Quality.IDLE, *SENSOR_FAULTS)
_USUAL_RPM = 3000.0  # taken for a bundle's slowest speed, where it does not state one
_LEVEL_EXPONENT = 1.5  # vibration falls no faster than this power of the speed
_BATCH_SAMPLES = 2**16  # per axis and call, so that the features stay in cache
# Up to this novelty, a window is as like the baseline as it would have to be like a class.
_PLAINLY_HEALTHY = CLASS_MARGIN / BASELINE_MARGIN
_MOSTLY = 0.9
_ALL_IDLE = (
    "it is too quiet to judge. If the machine was running, check the file's scale, its unit "
    "(--unit, --sensitivity), and that the sensor was connected and mounted"
)

Opinions: TypeAlias = Sequence[Opinion | None]

log = logging.getLogger(__name__)


class Diagnoser:
    """Judges windows of vibration. Give each thread its own.

    >>> diagnoser = Diagnoser.load("gear.gsift")
    >>> diagnoser.diagnose(samples[: diagnoser.signal.window]).verdict
    'fault'
    """

    def __init__(
        self,
        signal: SignalSpec,
        classifier: ClassifierSpec | None,
        model: Model | None,
        baseline: BaselineSpec | None = None,
        bundle_id: str | None = None,
    ) -> None:
        """It needs a classifier with its model, a baseline, or both."""
        self.signal, self.bundle_id = signal, bundle_id
        self.steady_only = bool(baseline and baseline.steady_only)
        self.labels = classifier.labels if classifier else ()
        self.idle_rms = min(part.idle_rms for part in (classifier, baseline) if part)
        self._signature = Signature(signal)
        self._baseline = Baseline(baseline, self._signature) if baseline else None
        # Below this, a joint whose controller reports no speed stands still.
        self.standstill_rms = max(
            self.idle_rms,
            self._baseline.standstill_rms if self._baseline else quiet_rms(self.idle_rms),
        )
        self.burst_rms = self._baseline.burst_rms if self._baseline else math.inf
        self.conditions = self._baseline.names if self._baseline else set()
        speeds = [abs(one.rpm) for one in (baseline.conditions if baseline else ()) if one.rpm]
        self._slowest_rpm = min(speeds, default=_USUAL_RPM)
        self._classifier = Classifier(classifier, signal, model) if classifier and model else None
        # What it takes for sound running: without a baseline, the classifier's healthy class.
        self.sound = baseline or _healthy_class(classifier)
        self._shape = (len(signal.channels), signal.window)
        self._batch = max(1, _BATCH_SAMPLES // signal.window)

    @classmethod
    def of(cls, manifest: AnyManifest, model: Model | None) -> Self:
        classifier = manifest.classifier if isinstance(manifest, Manifest) else None
        return cls(manifest.signal, classifier, model, manifest.baseline, manifest.id)

    @classmethod
    def load(cls, bundle: str | os.PathLike[str] | AnyBundle) -> Self:
        """Open a bundle. Raises SelfTestError if it does not give its recorded results here."""
        opened = bundle if isinstance(bundle, AnyBundle) else read_bundle(Path(bundle))
        runtime = verification.load_runtime(opened)
        for check in verification.verify(opened, runtime):
            if not check.passed:
                raise SelfTestError(
                    f"the bundle fails its self-test ({check.name}: {check.detail}): "
                    "see 'gearsift selftest', and export it again"
                )
        return cls.of(opened.manifest, runtime)

    def diagnose(self, window: ArrayLike, rpm: float | None = None) -> Result:
        """Judge one window: (channels, length), or (length,) for a model of one channel.

        The samples must have the rate and unit given in `signal`. `rpm` is the motor's speed,
        for a baseline and for the recipes that use it.
        """
        samples = np.asarray(window)
        if samples.dtype.kind not in "fiu":
            raise InputError(f"a window must hold real numbers, not {samples.dtype}")
        if samples.shape != self._shape and (1, *samples.shape) != self._shape:
            raise InputError(
                f"the model takes windows of shape {self._shape} (channels, samples), "
                f"not {samples.shape}: cut the recording to that shape"
            )
        batch = np.ascontiguousarray(samples, np.float64).reshape(1, *self._shape)
        quality = assess(batch, self.idle_rms)[0]
        if quality in _UNJUDGED:
            return self._unjudged(None, 0.0, quality, batch, Condition(rpm))
        speeds = None if rpm is None else self.signal.turns_per_sample(np.array([rpm], float))
        signatures = self._signature(batch)
        opinion = self._classify(batch, speeds, signatures)[0]
        return self._result(None, 0.0, quality, opinion, signatures[0], Condition(rpm))

    def diagnose_windows(self, windows: Windows, source: str | None = None) -> list[Result]:
        """Judge many windows, as `diagnose` would each."""
        return self.examine(windows, source)[0]

    def examine(self, windows: Windows, source: str | None) -> tuple[list[Result], Float64]:
        """The windows' results, and for `pools` the signatures of those that could be judged."""
        qualities = windows.qualities(self.idle_rms)
        judged = [index for index, quality in enumerate(qualities) if quality not in _UNJUDGED]
        speeds = self.signal.turns_per_sample(windows.rpm)
        conditions = windows.conditions()
        signatures = np.zeros((len(qualities), self._signature.size))
        opinions: dict[int, Opinion | None] = {}
        for first in range(0, len(judged), self._batch):
            batch = judged[first : first + self._batch]
            samples = windows.samples[batch]
            signatures[batch] = own = self._signature(samples)
            found = self._classify(samples, None if speeds is None else speeds[batch], own)
            opinions.update(zip(batch, found, strict=True))
        results = [
            self._result(source, start_s, quality, opinions[n], signatures[n], conditions[n])
            if n in opinions
            else self._unjudged(
                source, start_s, quality, windows.as_sampled[n, None], conditions[n]
            )
            for n, (start_s, quality) in enumerate(zip(windows.start_s, qualities, strict=True))
        ]
        return results, signatures

    def stands(self, result: Result, power: float) -> bool:
        """For a joint or a recording. One window cannot tell a stop from another machine."""
        quiet = not self._baseline and bool(result.label) and power < self.standstill_rms**2
        return result.verdict == "idle" or (quiet and result.verdict == "unknown")

    def pools(self, *, caution_db: float = 0.0, longest_s: float = math.inf) -> Pools:
        """To grade one joint or recording."""
        frames, borrowed = Frames(self.signal), self._baseline is None
        weigher = Weigher(self._expectation, frames, self.signal.window_s, borrowed, caution_db)
        return Pools(weigher, longest_s)

    @cached_property
    def _expectation(self) -> Expectation:
        if self._baseline:
            return self._baseline.expectation
        return Expectation(self.sound.conditions, self._signature)

    def diagnose_file(
        self,
        path: str | os.PathLike[str],
        options: ReadOptions | None = None,
        rpm: float | None = None,
    ) -> Iterator[Result]:
        """Judge every window of a recording, converting its rate and unit. Memory stays flat."""
        for _, results, _ in self.examine_file(path, options, rpm):
            yield from results

    def examine_file(
        self, path: str | os.PathLike[str], options: ReadOptions | None, rpm: float | None
    ) -> Iterator[tuple[Windows, list[Result], Float64]]:
        """As `examine`, for each batch of a recording's windows."""
        source = source_name(path)
        verdicts: Counter[Verdict] = Counter()
        with open_windows(Path(path), options or ReadOptions(), self.signal) as (batches, notices):
            for windows in batches:
                windows = windows.at(rpm)
                results, signatures = self.examine(windows, source)
                verdicts.update(result.verdict for result in results)
                yield windows, results, signatures
        if verdicts["idle"] > _MOSTLY * verdicts.total():
            log.warning("%s: %s", path, _ALL_IDLE)
        for notice in notices:
            log.info("%s: %s", path, notice)

    def _classify(self, batch: Float64, speeds: Float64 | None, signatures: Float64) -> Opinions:
        if self._classifier is None:
            return [None] * len(batch)
        return self._classifier(batch, speeds, signatures)

    def _unjudged(
        self,
        source: str | None,
        start_s: float,
        quality: Quality,
        window: Float64,
        running: Condition,
    ) -> Result:
        fault = SENSOR_FAULTS.get(quality)
        # With a routine, it is the controller that says the joint moves.
        if not fault and running.rpm and running.routine is not None:
            slowness = min(abs(running.rpm) / self._slowest_rpm, 1) ** _LEVEL_EXPONENT
            if window_power(window)[0] < (slowness * self.idle_rms) ** 2:
                fault = "no-vibration"
        verdict: Verdict = "sensor-fault" if fault else "idle"
        return Result(source, start_s, verdict, bundle=self.bundle_id, sensor_fault=fault)

    def _result(
        self,
        source: str | None,
        start_s: float,
        quality: Quality,
        opinion: Opinion | None,
        signature: Float64,
        running: Condition,
    ) -> Result:
        if not opinion:
            result = Result(source, start_s, "healthy")
        elif opinion.choice:
            result = Result(source, start_s, opinion.verdict, *opinion.choice)
        else:
            return Result(source, start_s, "unknown", over_range=True, bundle=self.bundle_id)

        result.bundle = self.bundle_id
        doubted = result.over_range = quality is Quality.OVER_RANGE
        if self._baseline:
            quiet = quality is Quality.QUIET
            novelty = self._baseline.compare(result, signature, running, quiet=quiet)
            doubted = doubted or novelty > 1
            if result.verdict == "unknown" and novelty <= _PLAINLY_HEALTHY:
                result.verdict = "healthy"  # the classifier does not know this joint; it does
        if doubted and result.verdict == "healthy":
            result.verdict = "unknown"
        return result


def source_name(path: str | os.PathLike[str]) -> str:
    return os.fspath(path).encode(errors="replace").decode()  # JSON holds only Unicode


def _healthy_class(classifier: ClassifierSpec | None) -> BaselineSpec:
    """One of format 1, or of too few windows, has only what made the class familiar."""
    assert classifier
    if classifier.baseline:
        return classifier.baseline
    classes = zip(classifier.labels, classifier.familiar, strict=True)
    healthy = tuple(learned for label, learned in classes if label in classifier.healthy)
    return BaselineSpec(idle_rms=classifier.idle_rms, conditions=healthy)
