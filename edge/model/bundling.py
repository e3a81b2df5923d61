"""Learn a baseline from healthy recordings or from a sensor, and make a bundle of it."""

import logging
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
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.bundle.manifest import FORMAT_VERSION, AnyManifest
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.novelty.distance import mean_distances
from gearsift.edge.model.novelty.learner import Learner
from gearsift.edge.model.novelty.screening import Screened
from gearsift.edge.recordings.catalog.entries import Entry
from gearsift.edge.recordings.contents import listing
from gearsift.edge.recordings.windows import open_windows

WINDOW = 2048  # samples, for a baseline alone
_REFERENCES = 8
_NOTABLE_SHARE = 0.05  # of healthy windows that a classifier calls faulty

log = logging.getLogger(__name__)


def from_recordings(entries: Sequence[Entry], signal: SignalSpec) -> Iterator[tuple[str, Windows]]:
    """Each batch with the name of its recording."""
    notices: Counter[str] = Counter()
    for entry in entries:
        with open_windows(entry.path, entry.options, signal) as (batches, its_notices):
            yield from ((str(entry.path), windows.at(entry.rpm)) for windows in batches)
        notices.update(its_notices)
    for notice, count in notices.items():
        log.info("%d of %d recordings: %s", count, len(entries), notice)


def learn_bundle(
    batches: Iterable[tuple[str, Windows]],
    signal: SignalSpec,
    model: AnyBundle | None = None,
    *,
    live: bool = False,
    screened: bool = True,
) -> AnyBundle:
    """A baseline alone, or `model` with this baseline in place of any that it had."""
    learner = Learner(signal, live=live)
    sources: list[str] = []  # of each period
    diagnoser = Diagnoser.load(model) if model else None
    verdicts: Counter[str] = Counter()
    first = np.zeros((0, len(signal.channels), signal.window), np.float32)
    for source, windows in batches:
        sources += [source] * (windows.after_gap or not sources)
        learner.add(windows, len(sources) - 1)
        if diagnoser:
            verdicts.update(result.verdict for result in diagnoser.diagnose_windows(windows))
        else:
            first = with_references(first, windows)
    if live and not learner.kept and not learner.left_out:
        raise InputError("no window came at constant speed: check the controller's messages")
    baseline, unsound, notices = learner.fit(screened=screened)
    for notice in notices:
        log.warning("%s", notice)
    if unsound:
        log.warning("%s. If it is sound, add --keep-all", _left_out(unsound, sources))
    for reason, count in learner.left_out.items():
        log.warning("%d windows were left out: %s", count, reason)
    if verdicts["fault"] > _NOTABLE_SHARE * verdicts.total():
        log.warning(
            "the classifier finds a fault in %.0f%% of these windows, and still will: "
            "check that the joint is healthy, or leave out --model",
            100 * verdicts["fault"] / verdicts.total(),
        )
    return bundle_of(baseline, signal, first, model)


def _left_out(unsound: Screened, sources: list[str]) -> str:
    names = list(dict.fromkeys(sources[period] for period in unsound.periods))
    if unsound.lasting:
        return (
            f"signs of damage begin in {names[0]} and last to the end, "
            f"so the last {unsound.share:.0%} of the signal is not learned"
        )
    return f"not learned, for signs of damage that the others lack: {listing(names, 5)}"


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
    manifest = replace(model.manifest, baseline=baseline, format_version=FORMAT_VERSION)
    distances = mean_distances(signal, manifest.learned, model.references.windows)
    return with_parts(model, manifest=replace(manifest, reference_distances=distances))
