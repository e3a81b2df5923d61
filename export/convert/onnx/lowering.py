"""The ONNX operators for each type of layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from gearsift.edge.core.arrays import Float32
from gearsift.export.convert.layers import (
    Add,
    Concatenate,
    Flatten,
    Layer,
    Mean,
    Select,
    Transpose,
    Unsqueeze,
    pair,
    recurrent_parameters,
    weight_and_bias,
)
from gearsift.export.convert.onnx.graph import Graph
from gearsift.train.networks.transformer import Attention

INTEGER_LAYERS = (nn.Conv2d, nn.Linear, nn.MaxPool2d, Add, Concatenate)
# These give only values that they were given.
KEEPING_GRID = (nn.MaxPool2d, Flatten, Select, Transpose, Unsqueeze)


def lower(graph: Graph, layer: Layer, sources: list[str]) -> str:
    lowering = _LOWERINGS.get(type(layer.module))
    if lowering is None:
        raise layer.unsupported("in ONNX")
    result = lowering(graph, layer, layer.module, *sources)
    return graph.append("Relu", result) if layer.relu else result


def _conv2d(graph: Graph, layer: Layer, module: nn.Conv2d, source: str) -> str:
    filters = graph.filters(source, *weight_and_bias(module))
    return graph.append(
        "Conv",
        source,
        *filters,
        strides=module.stride,
        pads=module.padding * 2,
        group=module.groups,
    )


def _linear(graph: Graph, layer: Layer, module: nn.Linear, source: str) -> str:
    weight, bias = graph.filters(source, *weight_and_bias(module))
    if len(layer.shape) == 2:
        return graph.append("Gemm", source, weight, bias, transB=1)
    return graph.append(
        "Add", graph.append("MatMul", source, graph.append("Transpose", weight)), bias
    )


def _max_pool2d(graph: Graph, layer: Layer, module: nn.MaxPool2d, source: str) -> str:
    return graph.append(
        "MaxPool",
        source,
        kernel_shape=pair(module.kernel_size),
        strides=pair(module.stride),
        ceil_mode=int(module.ceil_mode),
    )


def _relu(graph: Graph, layer: Layer, module: nn.ReLU, source: str) -> str:
    return graph.append("Relu", source)


def _gru(graph: Graph, layer: Layer, module: nn.GRU, source: str) -> str:
    return _recurrent(graph, layer, module, source, gate_order=[1, 0, 2], linear_before_reset=1)


def _lstm(graph: Graph, layer: Layer, module: nn.LSTM, source: str) -> str:
    return _recurrent(graph, layer, module, source, gate_order=[0, 3, 1, 2])


def _recurrent(
    graph: Graph,
    layer: Layer,
    module: nn.RNNBase,
    source: str,
    gate_order: list[int],  # PyTorch's gates, in the order in which ONNX wants them
    **attributes: Any,
) -> str:
    def parameters(name: str) -> Float32:
        gates = recurrent_parameters(module, name)[:, gate_order]
        return gates.reshape(len(gates), -1, *gates.shape[3:])

    outputs = graph.append(
        module.mode,
        graph.append("Transpose", source, perm=[1, 0, 2]),  # onnxruntime needs the steps first
        graph.float_weight(parameters("weight_ih"), output_axes=2),
        graph.float_weight(parameters("weight_hh"), output_axes=2),
        np.hstack([parameters("bias_ih"), parameters("bias_hh")]),
        direction="bidirectional" if module.bidirectional else "forward",
        hidden_size=module.hidden_size,
        **attributes,
    )
    return graph.reshape(graph.append("Transpose", outputs, perm=[2, 0, 1, 3]), layer.shape)


def _attention(graph: Graph, layer: Layer, module: Attention, *sources: str) -> str:
    _, channels, _, tokens = layer.shape
    width = channels // module.heads
    query, key, value = (graph.reshape(row, (1, module.heads, width, tokens)) for row in sources)

    def swapped(matrices: str) -> str:
        return graph.append("Transpose", matrices, perm=[0, 1, 3, 2])

    query = graph.append("Mul", query, np.array(width**-0.5, np.float32))
    weights = graph.append("Softmax", graph.append("MatMul", swapped(query), key))
    return graph.reshape(graph.append("MatMul", value, swapped(weights)), layer.shape)


def _add(graph: Graph, layer: Layer, module: Add, left: str, right: str) -> str:
    return graph.append("Add", left, right)


def _concatenate(graph: Graph, layer: Layer, module: Concatenate, *sources: str) -> str:
    return graph.append("Concat", *sources, axis=module.axis)


def _reshape(graph: Graph, layer: Layer, module: Flatten | Unsqueeze, source: str) -> str:
    return graph.reshape(source, layer.shape)


def _transpose(graph: Graph, layer: Layer, module: Transpose, source: str) -> str:
    first, second = module.axes
    axes = list(range(len(layer.shape)))
    axes[first], axes[second] = second, first
    return graph.append("Transpose", source, perm=axes)


def _mean(graph: Graph, layer: Layer, module: Mean, source: str) -> str:
    return graph.append("ReduceMean", source, axes=[module.axis], keepdims=0)


def _select(graph: Graph, layer: Layer, module: Select, source: str) -> str:
    return graph.append("Gather", source, np.array(module.index, np.int64), axis=module.axis)


_LOWERINGS: dict[type[nn.Module], Callable[..., str]] = {
    nn.Conv2d: _conv2d,
    nn.GRU: _gru,
    nn.Linear: _linear,
    nn.LSTM: _lstm,
    nn.MaxPool2d: _max_pool2d,
    nn.ReLU: _relu,
    Add: _add,
    Attention: _attention,
    Concatenate: _concatenate,
    Flatten: _reshape,
    Mean: _mean,
    Select: _select,
    Transpose: _transpose,
    Unsqueeze: _reshape,
}
