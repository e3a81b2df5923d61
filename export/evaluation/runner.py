"""Evaluate recipes side by side, on the files that would ship."""

import logging
import statistics
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.dsp.frontends import EmdIndicators
from gearsift.export.evaluation.latency import time_stages
from gearsift.export.evaluation.metrics import class_scores, confusion_matrix
from gearsift.export.evaluation.modes import decompose
from gearsift.export.evaluation.report import Illustrations
from gearsift.export.evaluation.results import Case, Evaluation, NoiseScore, RecipeResult
from gearsift.export.evaluation.trials import Experiment, Trial, run_trial
from gearsift.export.evaluation.workers import run_jobs, worker_count
from gearsift.train.data.plans import caveat
from gearsift.train.data.pool import Pool
from gearsift.train.scoring import Answers, decided_right, score
from gearsift.train.training import compute_pool

_TIMED_WINDOWS = 200
_COPIES = 3  # of its data that a training holds at most: its parts, noisy windows, features

log = logging.getLogger(__name__)


class _Features(NamedTuple):
    pool: Pool | None
    seconds: float


def evaluate(
    studies: Sequence[Experiment], *, illustrated: bool = False
) -> tuple[Evaluation, list[Illustrations]]:
    """Train, export and test once for each split of each experiment."""
    features = _shared_features(studies)
    folds = [
        (index, number)
        for index, experiment in enumerate(studies)
        for number in range(len(experiment.plan.splits))
    ]
    jobs = [
        partial(
            run_trial,
            studies[index],
            studies[index].plan.splits[number],
            features[index].pool,
            mapped=illustrated and number == 0,
        )
        for index, number in folds
    ]
    largest = max(experiment.dataset.windows.nbytes for experiment in studies)
    workers = worker_count(len(jobs), _COPIES * largest)
    log.info("training %d model%s, %d at a time", len(jobs), "s" * (len(jobs) > 1), workers)
    finished = count(1)

    def announce(job: int, trial: Trial) -> None:
        index, number = folds[job]
        log.info(
            "%d of %d done: %s, fold %d, %.2f%% decided and right",
            *(next(finished), len(jobs), studies[index].recipe.name, number + 1),
            100 * decided_right(trial.bundle.manifest.measured.test),
        )

    in_order = iter(run_jobs(jobs, workers, announce))
    results, illustrations = [], []
    for experiment, shared in zip(studies, features, strict=True):
        trials = [next(in_order) for _ in experiment.plan.splits]
        results.append(conclude(experiment, trials, shared.seconds))
        if illustrated:
            illustrations.append(_illustrate(experiment, trials))
    first = studies[0]
    evaluation = Evaluation(
        simulated=first.dataset.simulated,
        seed=first.seed,
        labels=first.dataset.labels,
        recipes=results,
    )
    return evaluation, illustrations


def conclude(
    experiment: Experiment, trials: Sequence[Trial], features_s: float = 0
) -> RecipeResult:
    """Score one trial for each split. This times the model, so let all training end first."""
    dataset, plan = experiment.dataset, experiment.plan
    tested = np.concatenate([split.test for split in plan.splits])
    actual = dataset.classes[tested]
    exported = _joined([trial.exported for trial in trials])
    float_model = _joined([trial.float_model for trial in trials])

    def case(name: str, inside: NDArray[np.bool_]) -> Case:
        return Case(
            name=name,
            exported=score(actual[inside], *exported.of(inside)),
            float_model=score(actual[inside], *float_model.of(inside)),
        )

    cases = [case(name, np.isin(tested, windows)) for name, windows in plan.cases.items()]
    noisy = [_joined(folds) for folds in zip(*(trial.noisy for trial in trials), strict=True)]
    accuracies = [case.exported.balanced_accuracy for case in cases]
    confusion = confusion_matrix(actual, exported.classes, len(dataset.labels))
    timed = np.random.default_rng(experiment.seed).permutation(tested)[:_TIMED_WINDOWS]
    return RecipeResult(
        recipe=experiment.recipe.name,
        model=experiment.spec,
        window=dataset.signal.window,
        window_ms=1000 * dataset.signal.window_s,
        split=plan.description,
        caveat=caveat(dataset, plan),
        exported=score(actual, *exported),
        float_model=score(actual, *float_model),
        folds=cases,
        spread=statistics.stdev(accuracies) if len(cases) > 1 else None,
        classes=class_scores(confusion, dataset.labels),
        confusion=confusion.tolist(),
        not_judged=int(confusion[:, -1].sum()),
        noise=[
            NoiseScore(snr_db=snr_db, exported=score(actual, given, unknown))
            for snr_db, (given, unknown) in zip(experiment.snrs_db, noisy, strict=True)
        ],
        model_bytes=max(len(trial.bundle.model) for trial in trials),
        latency_ms=time_stages(trials[0].bundle, dataset.examples(timed)),
        training_s=features_s + statistics.mean(trial.training_s for trial in trials),
        indicators=_chosen_indicators(trials) if experiment.recipe.selects_features else {},
        models=len(trials),
    )


def _joined(folds: Sequence[Answers]) -> Answers:
    return Answers(*map(np.concatenate, zip(*folds, strict=True)))


def _shared_features(studies: Sequence[Experiment]) -> list[_Features]:
    """Computed once for all folds, and for all recipes that have the same front end."""
    computed: dict[Hashable, _Features] = {}
    features = []
    for experiment in studies:
        part = np.unique(np.concatenate([split.train for split in experiment.plan.splits]))
        key = (
            id(experiment.dataset),
            experiment.recipe.front_end,
            experiment.recipe.pool,
            part.tobytes(),
        )
        if key not in computed:
            start = time.perf_counter()
            pool = compute_pool(experiment.dataset, experiment.recipe, part)
            computed[key] = _Features(pool, time.perf_counter() - start)
        features.append(computed[key])
    return features


def _chosen_indicators(trials: Sequence[Trial]) -> dict[str, int]:
    chosen: Counter[str] = Counter()
    for trial in trials:
        front_end = trial.bundle.manifest.classifier.front_end
        assert isinstance(front_end, EmdIndicators)
        chosen.update(front_end.indicators)
    return dict(chosen.most_common())


def _illustrate(experiment: Experiment, trials: Sequence[Trial]) -> Illustrations:
    """The window to decompose is the first fold's test window of median level."""
    dataset, test, first = experiment.dataset, experiment.plan.splits[0].test, trials[0]
    window = test[np.argsort(dataset.windows[test, 0].std(axis=1))[len(test) // 2]]
    entry = dataset.entries[dataset.recordings[window]]
    assert first.maps
    return Illustrations(
        [trial.history for trial in trials],
        first.maps,
        decompose(first.bundle.manifest.classifier.front_end, dataset.windows[window]),
        f"{entry.path.name} ({entry.label}) from {dataset.start_s[window]:.2f} s",
    )
