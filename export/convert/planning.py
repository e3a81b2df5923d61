"""Choose the ranges of int8 activations, and the layers that stay wide, by trying real files."""

import math
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError
from gearsift.edge.model.bundle.manifest import ModelFormat
from gearsift.edge.model.runtimes import load
from gearsift.export.convert.layers import Layer
from gearsift.export.convert.scaling import Grid, Plan

# Clipping the peaks of a few windows gives the rest finer steps. Whether that pays depends on the
# signal, so each of these shares of the windows is tried.
_CLIPPED_SHARES = (0.0, 0.02, 0.1)
# Layers are widened until this share of the squared error is left, which halves the error.
_ERROR_LEFT = 0.25
_RUINOUS_ERROR = 0.25  # as a share of how far a window's logits lie from their mean
# Large networks and long windows are run on fewer windows, so that a pass takes under a second.
_MULTIPLICATIONS_PER_PASS = 10**10
_FEWEST_WINDOWS = 32
_RANKING_SHARE = 0.25  # of those windows: ranking layers takes a pass for each


class Writer(Protocol):
    """A network, lowered to the operators of one format."""

    model_format: ModelFormat

    def write(self, plan: Plan | None) -> bytes:
        """The file, which is float32 throughout if there is no plan."""

    def activations(self, windows: Float32) -> Iterator[tuple[slice, Grid, Float32]]:
        """The float values that fall on each grid that is not fixed, for some rows at a time."""


class Planner:
    def __init__(self, writer: Writer, layers: list[Layer], calibration: Float32) -> None:
        self._writer, self._layers = writer, layers
        affordable = _MULTIPLICATIONS_PER_PASS // sum(layer.multiplications for layer in layers)
        # At random, since the windows may come in the order of their classes.
        order = np.random.default_rng(0).permutation(len(calibration))
        self._windows = np.ascontiguousarray(
            calibration[order[: max(affordable, _FEWEST_WINDOWS)]], np.float32
        )
        self._extremes = _extremes(writer, self._windows)
        self._expected = self._logits(writer.write(Plan()), len(self._windows))

    def int8_model(self) -> bytes:
        return self._best_model(frozenset(self._layers))

    def mixed_model(self) -> bytes:
        """The stages that cause most of the error keep float activations, but never all do."""
        count = max(_FEWEST_WINDOWS, math.ceil(_RANKING_SHARE * len(self._windows)))
        ranges = self._ranges(clipped=0)
        errors = {
            stage: self._squared_error(self._writer.write(Plan(stage, ranges)), count)
            for stage in _stages(self._layers)
        }
        ranked = sorted(errors, key=errors.__getitem__)
        spent = np.cumsum([errors[stage] for stage in ranked])
        kept = max(1, int(np.sum(spent <= _ERROR_LEFT * spent[-1])))
        return self._best_model(frozenset().union(*ranked[:kept]))

    def _best_model(self, narrow: frozenset[Layer]) -> bytes:
        plans = (Plan(narrow, self._ranges(clipped)) for clipped in _CLIPPED_SHARES)
        errors = {model: self._mean_error(model) for model in map(self._writer.write, plans)}
        best = min(errors, key=errors.__getitem__)
        spread = np.abs(self._expected - self._expected.mean(axis=1, keepdims=True)).mean()
        if errors[best] > _RUINOUS_ERROR * spread:
            raise InputError(
                "int8 activations are too coarse for this model, and change its results on the "
                "training windows: export with --quantize dynamic"
            )
        return best

    def _ranges(self, clipped: float) -> dict[Grid, tuple[float, float]]:
        """The ranges that are exceeded, at each end, in the share `clipped` of the windows."""
        ranges = {}
        for grid, (lows, highs) in self._extremes.items():
            share = clipped if grid.along_time else 0
            ranges[grid] = float(np.quantile(lows, share)), float(np.quantile(highs, 1 - share))
        return ranges

    def _mean_error(self, model: bytes) -> float:
        return float(np.abs(self._logits(model, len(self._windows)) - self._expected).mean())

    def _squared_error(self, model: bytes, count: int) -> float:
        return float(np.square(self._logits(model, count) - self._expected[:count]).mean())

    def _logits(self, model: bytes, count: int) -> Float32:
        return load(self._writer.model_format, model)(self._windows[:count])


def _extremes(writer: Writer, windows: Float32) -> dict[Grid, Float32]:
    """For each grid, the least and the greatest value in each window, zero included."""
    extremes: dict[Grid, Float32] = {}
    for rows, grid, values in writer.activations(windows):
        if grid not in extremes:
            extremes[grid] = np.zeros((2, len(windows)), np.float32)
        lows, highs = extremes[grid][:, rows]
        values = values.reshape(len(values), -1)
        np.minimum(lows, values.min(axis=1), out=lows)
        np.maximum(highs, values.max(axis=1), out=highs)
    return extremes


def _stages(layers: list[Layer]) -> Iterable[frozenset[Layer]]:
    """Each layer with weights, together with those after it that have none."""
    head_of: dict[Layer, Layer] = {}
    members: dict[Layer, set[Layer]] = {}
    for layer in layers:
        heads = [layer] if layer.weighted else [head_of[i] for i in layer.inputs if i in head_of]
        if heads:
            head_of[layer] = heads[0]
            members.setdefault(heads[0], set()).add(layer)
    return map(frozenset, members.values())
