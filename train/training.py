"""From a recipe and a split to a trained run."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from msgspec.structs import replace
from torch import nn

from gearsift.edge.core.arrays import Int64
from gearsift.edge.dsp.frontends import FrontEnd
from gearsift.edge.dsp.quality import IDLE_SHARE, window_power
from gearsift.edge.model.bundle.classifier import ClassifierSpec, Measured
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.train.data.dataset import Dataset
from gearsift.train.data.examples import Examples, WindowSet
from gearsift.train.data.pool import Pool
from gearsift.train.data.splits import Split
from gearsift.train.familiarity.classes import learn_classes
from gearsift.train.familiarity.reach import learn_reach
from gearsift.train.feeding import EpochFeatures
from gearsift.train.fitting import Epoch, fit
from gearsift.train.forest import GrownForest, grow
from gearsift.train.recipes import Forest, Recipe
from gearsift.train.runs import Run, RunRecord, Span, logits_of
from gearsift.train.scoring import measure
from gearsift.train.selection import select_features

# Overlapping draws, so that a loss of one point is many windows even when recordings are short.
_VALIDATION_WINDOWS = 1500
_FITTING_WINDOWS = 1000  # from which the front end learns its scales
_QUIET_PERCENTILE = 5  # of a class's windows


def compute_pool(dataset: Dataset, recipe: Recipe, part: Int64) -> Pool | None:
    """For `train` to share among the splits whose training windows all lie in `part`."""
    if recipe.pool is None:
        return None
    extract = recipe.front_end.extractor(dataset.signal.window)
    return Pool.compute(dataset.window_set(part), part, extract, recipe.pool)


def train(
    dataset: Dataset,
    recipe: Recipe,
    split: Split,
    healthy: tuple[str, ...],
    seed: int,
    pool: Pool | None = None,
) -> Run:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    training = dataset.window_set(split.train)
    validation = dataset.window_set(split.validation).sample(_VALIDATION_WINDOWS, rng)
    length = dataset.signal.window

    pool = pool or compute_pool(dataset, recipe, split.train)
    feed = EpochFeatures(
        recipe, pool.within(split.train) if pool else training, dataset.signal, rng
    )
    sample = feed.sample(_FITTING_WINDOWS)
    front_end: FrontEnd = recipe.front_end
    if recipe.selects_features:
        front_end = select_features(front_end, sample, seed)
    front_end = front_end.fitted(sample.windows, dataset.signal.turns_per_sample(sample.rpm))
    draw = partial(feed.draw, front_end.finisher(length))

    features = validation.through(front_end.transform(length), dataset.signal)
    model, history = _learn(recipe, draw, features, len(dataset.labels), seed)

    classifier = ClassifierSpec(
        recipe=recipe.name,
        front_end=front_end,
        labels=dataset.labels,
        healthy=healthy,
        idle_rms=_idle_rms(training),
        familiar=learn_classes(dataset, split),
    )
    if recipe.augmentation:
        reach = learn_reach(dataset, split.train, classifier, recipe.augmentation, rng)
        classifier = replace(classifier, reach=reach)
    diagnoser = Diagnoser(dataset.signal, classifier, logits_of(model))
    test = dataset.examples(split.test)
    record = RunRecord(
        signal=dataset.signal,
        classifier=classifier,
        input_shape=features.windows.shape[1:],
        seed=seed,
        schedule=None if isinstance(recipe.learner, Forest) else recipe.learner.schedule,
        history=history,
        measured=Measured(
            split=split.description,
            simulated=dataset.simulated,
            validation=measure(diagnoser, validation),
            test=measure(diagnoser, test),
        ),
        parts={
            name: _spans(dataset, getattr(split, name)) for name in ("train", "validation", "test")
        },
    )
    return Run(record, model, training, validation, test)


def _learn(
    recipe: Recipe, draw: Callable[[int], Examples], validation: Examples, classes: int, seed: int
) -> tuple[nn.Module | GrownForest, list[Epoch]]:
    if isinstance(recipe.learner, Forest):
        return grow(recipe.learner, draw(recipe.learner.windows), seed), []
    network = recipe.learner.build(validation.windows.shape[1], classes)
    return network, fit(network, recipe.learner.schedule, draw, validation)


def _idle_rms(window_set: WindowSet) -> float:
    levels = np.sqrt(window_power(window_set.windows))
    return IDLE_SHARE * min(
        float(np.percentile(levels[window_set.classes == number], _QUIET_PERCENTILE))
        for number in np.unique(window_set.classes)
    )


def _spans(dataset: Dataset, part: Int64) -> list[Span]:
    breaks = np.flatnonzero(~dataset.joined(part)[:-1]) + 1
    return [
        Span(
            path=str(dataset.entries[dataset.recordings[stretch[0]]].path),
            start_s=float(dataset.start_s[stretch[0]]),
            end_s=round(float(dataset.start_s[stretch[-1]]) + dataset.signal.window_s, 6),
        )
        for stretch in np.split(part, breaks)
    ]
