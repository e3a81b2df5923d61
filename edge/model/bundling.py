"""Learn a baseline from healthy recordings or from a sensor, and make a bundle of it."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace as with_parts

import numpy as np
from msgspec.structs import replace

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.archive import AnyBundle, References
from gearsift.edge.model.bundle.manifest import AnyManifest, BaselineSpec
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.novelty.distance import mean_distances
from gearsift.edge.model.novelty.learner import Learner
from gearsift.edge.recordings.catalog.entries import Entry
from gearsift.edge.recordings.windows import open_windows
from gearsift.edge.service.config import JointConfig
from gearsift.edge.service.intake.gate import Gate
from gearsift.edge.service.intake.tap import Tap
from gearsift.edge.sources.base import Stream

WINDOW = 2048  # samples, for a baseline alone
_REFERENCES = 8
_NOTABLE_SHARE = 0.05  # of healthy windows that a classifier calls faulty
_PROGRESS_S = 10

log = logging.getLogger(__name__)


def from_recordings(entries: Sequence[Entry], signal: SignalSpec) -> Iterator[Windows]:
    notices: Counter[str] = Counter()
    for entry in entries:
        with open_windows(entry.path, entry.options, signal) as (batches, its_notices):
            yield from (windows.at(entry.rpm) for windows in batches)
        notices.update(its_notices)
    for notice, count in notices.items():
        log.info("%d of %d recordings: %s", count, len(entries), notice)


def from_stream(
    stream: Stream, joint: JointConfig, gate: Gate, signal: SignalSpec, seconds: float
) -> Iterator[Windows]:
    """The windows that the service would judge, for `seconds` once the sensor has settled."""
    tap, heard_s, shown_s = Tap(joint, keep_s=0), 0.0, 0
    tap.check(stream.info, signal)
    log.info("listening for %g s: keep the joint running as it usually does", seconds)
    for block in stream.blocks:
        if block.start_s < stream.settling_s:
            continue
        gate.hear(stream.info, block, time.monotonic())
        for windows in tap.push(stream.info, block, signal):
            passed, _ = gate.sift(windows, signal.window_s)
            if passed.start_s:
                yield passed
        heard_s += block.samples.shape[1] / stream.info.rate
        if heard_s >= seconds:
            return
        if heard_s >= shown_s + _PROGRESS_S:
            shown_s += _PROGRESS_S
            log.info("%d of %g s", shown_s, seconds)
    log.warning("the source ended after %.1f s", heard_s)


def learn_bundle(
    batches: Iterable[Windows],
    signal: SignalSpec,
    model: AnyBundle | None = None,
    *,
    live: bool = False,
) -> AnyBundle:
    """A baseline alone, or `model` with this baseline in place of any that it had."""
    learner, stretch = Learner(signal, live=live), 0
    diagnoser = Diagnoser.load(model) if model else None
    verdicts: Counter[str] = Counter()
    first = np.zeros((0, len(signal.channels), signal.window), np.float32)
    for windows in batches:
        stretch += windows.after_gap
        learner.add(windows, stretch)
        if diagnoser:
            verdicts.update(result.verdict for result in diagnoser.diagnose_windows(windows))
        else:
            first = with_references(first, windows)
    if live and not learner.kept and not learner.left_out:
        raise InputError("no window came at constant speed: check the controller's messages")
    baseline = learner.fit()
    for reason, count in learner.left_out.items():
        log.warning("%d windows were left out: %s", count, reason)
    if verdicts["fault"] > _NOTABLE_SHARE * verdicts.total():
        log.warning(
            "the classifier finds a fault in %.0f%% of these windows, and still will: "
            "check that the joint is healthy, or leave out --model",
            100 * verdicts["fault"] / verdicts.total(),
        )
    return bundle_of(baseline, signal, first, model)


def with_references(found: Float32, windows: Windows) -> Float32:
    """`found`, topped up with windows for a bundle's self-test."""
    if len(found) == _REFERENCES:
        return found
    alive = windows.samples[np.ptp(windows.samples, axis=2).all(axis=1)]
    return np.concatenate([found, alive], dtype=np.float32)[:_REFERENCES]


def bundle_of(
    baseline: BaselineSpec, signal: SignalSpec, references: Float32, model: AnyBundle | None
) -> AnyBundle:
    if model is None:
        from importlib.metadata import version  # slow, and the service seldom needs it

        none = np.zeros(0, np.float32)
        manifest = AnyManifest(gearsift_version=version("gearsift"), signal=signal)
        model = AnyBundle(manifest, b"", References(references, none, none))
    manifest = replace(model.manifest, baseline=baseline)
    distances = mean_distances(signal, manifest.learned, model.references.windows)
    return with_parts(model, manifest=replace(manifest, reference_distances=distances))
