"""One fold of an evaluation: train, export, and test the file that would ship."""

import time
from dataclasses import dataclass, replace

import numpy as np

from gearsift.edge.core.errors import about
from gearsift.edge.model.bundle.archive import Bundle
from gearsift.edge.model.bundle.manifest import ModelSpec
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.export.assembly import assemble
from gearsift.export.convert import convert
from gearsift.export.evaluation.layers import LayerMaps, map_layers
from gearsift.export.evaluation.metrics import with_noise
from gearsift.export.pruning import prune
from gearsift.train.data.dataset import Dataset
from gearsift.train.data.plans import EvaluationPlan
from gearsift.train.data.pool import Pool
from gearsift.train.data.splits import Split
from gearsift.train.fitting import Epoch
from gearsift.train.recipes import Forest, Recipe
from gearsift.train.runs import Run
from gearsift.train.scoring import Answers, answer
from gearsift.train.training import train

_REHEARSAL_WINDOWS = 8


@dataclass(frozen=True)
class Experiment:
    """One recipe, and all that settles its scores."""

    dataset: Dataset
    recipe: Recipe
    plan: EvaluationPlan
    spec: ModelSpec
    snrs_db: tuple[float, ...] = ()
    healthy: tuple[str, ...] = ()
    seed: int = 0


@dataclass(frozen=True)
class Trial:
    bundle: Bundle
    exported: Answers
    float_model: Answers
    noisy: list[Answers]  # per SNR
    history: list[Epoch]
    training_s: float
    maps: LayerMaps | None = None


def rehearse(experiment: Experiment) -> None:
    """Convert an untrained network, so that whatever is refused is refused before training."""
    recipe, dataset = experiment.recipe, experiment.dataset
    if isinstance(recipe.learner, Forest):
        return
    windows = dataset.windows[experiment.plan.splits[0].train[:_REHEARSAL_WINDOWS]]
    with about(recipe.name):
        extracted = recipe.front_end.extractor(dataset.signal.window)(windows)
        features = recipe.front_end.fitted(extracted).finisher(dataset.signal.window)(extracted)
        network = recipe.learner.build(features.shape[1], len(dataset.labels)).eval()
        if experiment.spec.pruned:
            network = prune(network, features.shape[1:], experiment.spec.pruned)
        convert(network, features, experiment.spec.format, experiment.spec.quantization)


def run_trial(experiment: Experiment, split: Split, pool: Pool | None, mapped: bool) -> Trial:
    with about(experiment.recipe.name):
        run, training_s = timed_training(experiment, split, pool)
        trial = examine(experiment, split, run, assemble(run, experiment.spec), training_s)
    return replace(trial, maps=map_layers(run)) if mapped else trial


def timed_training(experiment: Experiment, split: Split, pool: Pool | None) -> tuple[Run, float]:
    start = time.perf_counter()
    run = train(
        experiment.dataset, experiment.recipe, split, experiment.healthy, experiment.seed, pool
    )
    return run, time.perf_counter() - start


def examine(
    experiment: Experiment, split: Split, run: Run, bundle: Bundle, training_s: float
) -> Trial:
    shipped = Diagnoser.load(bundle)
    # The same noise for every recipe, and new for each fold.
    seed = (experiment.seed, int(np.min(split.test)))
    return Trial(
        bundle,
        exported=answer(shipped, run.test),
        float_model=answer(run.diagnoser(), run.test),
        noisy=[
            answer(shipped, replace(run.test, windows=with_noise(run.test.windows, snr_db, seed)))
            for snr_db in experiment.snrs_db
        ],
        history=run.record.history,
        training_s=training_s,
    )
