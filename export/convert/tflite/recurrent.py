"""Unroll recurrent layers, for which TFLite has no fast int8 operator.

Both directions advance together, as two groups of channels, so a step costs the operators of one.
All steps share their weights and grids, and the inputs of all steps are projected at once.
"""

from collections import defaultdict

import numpy as np
from torch import nn

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError
from gearsift.export.convert.layers import Layer, Mean, Transpose, recurrent_parameters
from gearsift.export.convert.scaling import Grid
from gearsift.export.convert.tflite.graph import (
    CHANNELS,
    TANH_GRID,
    WIDTH,
    Filters,
    Graph,
    Tensor,
    constant,
)

MAX_STEPS = 2500  # each adds 1.3 kB to the file; msemd-bigru makes 2,427 of 65,536 samples

# Past these inputs, the int8 results of the two functions no longer change.
_SIGMOID_LIMIT, _TANH_LIMIT = 6.25, 3.125


def unroll_gru(graph: Graph, layer: Layer, module: nn.GRU, sequence: Tensor) -> Tensor:
    """Map (batch, 1, steps, inputs) to (batch, 1, steps, directions * units)."""
    projections = _project_steps(graph, module, sequence)
    reset_filters, update_filters, new_filters = _gate_filters(module, "hh")
    grids: dict[str, Grid] = defaultdict(Grid)
    grids["reset"], grids["update"] = Grid(limit=_SIGMOID_LIMIT), Grid(limit=_SIGMOID_LIMIT)
    grids["new"] = Grid(limit=_TANH_LIMIT)

    def gate(name: str, projected: Tensor, state: Tensor, filters: Filters) -> Tensor:
        recalled = graph.convolve(state, filters, grids[f"recalled {name}"])
        return graph.sigmoid(graph.add(projected, recalled, grids[name]))

    state = constant(np.zeros(projections[0][0].shape, np.float32), TANH_GRID)
    states = []
    for reset_input, update_input, new_input in projections:
        reset = gate("reset", reset_input, state, reset_filters)
        update = gate("update", update_input, state, update_filters)
        recalled = graph.convolve(state, new_filters, grids["recalled new"])
        admitted = graph.multiply(reset, recalled, grids["admitted"])
        new = graph.tanh(graph.add(new_input, admitted, grids["new"]))
        difference = graph.subtract(state, new, grids["difference"])
        state = graph.add(new, graph.multiply(update, difference, grids["kept"]), TANH_GRID)
        states.append(state)
    return _join_steps(graph, layer, module, states)


def unroll_lstm(graph: Graph, layer: Layer, module: nn.LSTM, sequence: Tensor) -> Tensor:
    """Like `unroll_gru`. The cell state grows with the steps, so it stays in float."""
    projections = _project_steps(graph, module, sequence)
    filters = _gate_filters(module, "hh")
    recalled_grids = [Grid() for _ in filters]
    limits = (_SIGMOID_LIMIT, _SIGMOID_LIMIT, _TANH_LIMIT, _SIGMOID_LIMIT)
    gate_grids = [Grid(limit=limit) for limit in limits]
    state_grid = Grid()

    zeros = np.zeros(projections[0][0].shape, np.float32)
    state, cell = constant(zeros, state_grid), constant(zeros)
    states = []
    for projected in projections:
        admit, keep, new, reveal = (
            graph.add(given, graph.convolve(state, weights, recalled), grid)
            for given, weights, recalled, grid in zip(
                projected, filters, recalled_grids, gate_grids, strict=True
            )
        )
        with graph.always_float():
            admitted = graph.multiply(graph.sigmoid(admit), graph.tanh(new), None)
            cell = graph.add(graph.multiply(graph.sigmoid(keep), cell, None), admitted, None)
            state = graph.multiply(graph.sigmoid(reveal), graph.tanh(cell), state_grid)
        states.append(state)
    return _join_steps(graph, layer, module, states)


def _gate_filters(module: nn.RNNBase, source: str) -> list[Filters]:
    """For each gate, the filters that read the input ("ih") or the state ("hh")."""

    def by_gate(name: str) -> list[Float32]:
        parameters = recurrent_parameters(module, f"{name}_{source}")
        return [np.concatenate(directions) for directions in parameters.swapaxes(0, 1)]

    return list(map(Filters.of, by_gate("weight"), by_gate("bias")))


def _project_steps(graph: Graph, module: nn.RNNBase, sequence: Tensor) -> list[tuple[Tensor, ...]]:
    """For each step, what the input adds to each gate."""
    steps = sequence.shape[WIDTH]
    if steps > MAX_STEPS:
        raise InputError(
            f"this window gives the recurrent layer {steps} steps, and a TFLite model holds at "
            f"most {MAX_STEPS}: train with a shorter --window, or export with --format onnx"
        )
    if module.bidirectional:
        sequence = graph.concatenate([sequence, graph.reverse(sequence, WIDTH)], CHANNELS)
    gates = [graph.convolve(sequence, filters, Grid()) for filters in _gate_filters(module, "ih")]
    return list(zip(*(graph.split(gate, WIDTH, steps) for gate in gates), strict=True))


def _join_steps(graph: Graph, layer: Layer, module: nn.RNNBase, states: list[Tensor]) -> Tensor:
    sequence = graph.concatenate(states, WIDTH)
    if not module.bidirectional or _only_averaged(layer, axis=1):  # order does not change a mean
        return sequence
    forward, backward = graph.split(sequence, CHANNELS, 2)
    return graph.concatenate([forward, graph.reverse(backward, WIDTH)], CHANNELS)


def _only_averaged(layer: Layer, axis: int) -> bool:
    def averages(user: Layer) -> bool:
        match user.module:
            case Transpose(axes=(first, second)):
                return _only_averaged(user, {first: second, second: first}.get(axis, axis))
            case Mean() as mean:
                return mean.axis == axis
        return False

    return bool(layer.users) and all(map(averages, layer.users))
