"""Prune a run's network, and train it again to win back what that cost."""

import logging
from functools import partial

import numpy as np
import torch
from torch import nn

from gearsift.export.pruning import prune
from gearsift.train.data.pool import Pool
from gearsift.train.feeding import EpochFeatures
from gearsift.train.fitting import fit
from gearsift.train.recipes import find_recipe
from gearsift.train.runs import Run

log = logging.getLogger(__name__)


def slim(run: Run, network: nn.Module, fraction: float) -> nn.Module:
    """A smaller copy of `network`, fine-tuned on the run's own training windows and schedule."""
    record = run.record
    assert record.schedule  # every network has one
    rng = np.random.default_rng(record.seed)
    torch.manual_seed(record.seed)
    pruned = prune(network, record.input_shape, fraction)
    log.info("fine-tuning the pruned network")

    front_end, length = record.classifier.front_end, record.signal.window
    recipe, source = find_recipe(record.classifier.recipe), run.training
    if recipe.pool:
        every = np.arange(len(source.classes))
        source = Pool.compute(source, every, front_end.extractor(length), recipe.pool).extracted
    draw = partial(
        EpochFeatures(recipe, source, record.signal, rng).draw, front_end.finisher(length)
    )
    validation = run.validation.through(front_end.transform(length), record.signal)
    fit(pruned, record.schedule, draw, validation)
    return pruned
