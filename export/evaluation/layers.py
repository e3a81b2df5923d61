"""Maps of how each stage of a model arranges the test windows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from gearsift.edge.core.arrays import Float32, Float64, Int64
from gearsift.train.forest import GrownForest
from gearsift.train.networks.transformer import Attention
from gearsift.train.runs import Run

_WINDOWS = 300
_MOST_HIDDEN_STAGES = 2
_COMPONENTS = 30  # to which PCA first reduces a stage, as is usual before t-SNE
_ITERATIONS = 450
_BATCH = 32
_KINDS = {
    "attention": Attention,
    "GRU": nn.GRU,
    "LSTM": nn.LSTM,
    "convolution": nn.Conv2d,
    "dense": nn.Linear,
}


class LayerMaps(NamedTuple):
    classes: Int64  # per window
    points: dict[str, Float64]  # (windows, 2), by stage


def map_layers(run: Run) -> LayerMaps:
    """t-SNE of the trained model's input, some hidden stages and its output."""
    members = [np.flatnonzero(run.test.classes == one) for one in np.unique(run.test.classes)]
    each = max(1, _WINDOWS // len(members))
    rng = np.random.default_rng(run.record.seed)
    picks = np.concatenate([rng.permutation(found)[:each] for found in members])
    transform = run.record.classifier.front_end.transform(run.record.signal.window)
    speeds = run.record.signal.turns_per_sample(run.test.rpm[picks])
    features = transform(run.test.windows[picks], speeds)
    stages = [("model input", features), *_stages(run.model, features)]
    points = {name: _embedded(values, run.record.seed) for name, values in stages}
    return LayerMaps(run.test.classes[picks], points)


@torch.no_grad()
def _stages(model: nn.Module | GrownForest, features: Float32) -> Iterator[tuple[str, Float32]]:
    if isinstance(model, GrownForest):
        yield "the trees' votes", np.exp(model(features))
        return
    stages = list(model.children())
    learned = [index for index, stage in enumerate(stages[:-1]) if [*stage.parameters()]]
    shown = {run[-1] for run in np.array_split(learned, _MOST_HIDDEN_STAGES) if len(run)}
    batches = list(torch.split(torch.from_numpy(features), _BATCH))
    for index, stage in enumerate(stages):
        batches = [stage(batch) for batch in batches]
        if index in shown:
            # Windows start at any phase, so steps are not comparable from one to the next.
            averaged = [batch.reshape(*batch.shape[:2], -1).mean(2) for batch in batches]
            yield f"stage {learned.index(index) + 1}: {_kind(stage)}", torch.cat(averaged).numpy()
    yield "output", torch.cat(batches).numpy()


def _kind(stage: nn.Module) -> str:
    for name, kind in _KINDS.items():
        if any(isinstance(module, kind) for module in stage.modules()):
            return name
    return "hidden"


def _embedded(values: Float32, seed: int) -> Float64:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    flat = values.reshape(len(values), -1)
    if min(flat.shape) > _COMPONENTS and np.ptp(flat, axis=0).any():
        flat = PCA(_COMPONENTS, random_state=seed).fit_transform(flat)
    perplexity = min(30, len(flat) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=_ITERATIONS, init="random", random_state=seed)
    return np.asarray(tsne.fit_transform(flat), np.float64)
