"""A TFLite graph under construction.

Between the input and the logits every activation is (batch, height, width, channels), and no
operator names the batch size, so a runtime may resize it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32
from gearsift.export.convert.layers import Layer
from gearsift.export.convert.scaling import Grid, Scaling

Op = schema.BuiltinOperator
WIDTH, CHANNELS = 2, 3

# TFLite prescribes these two.
SIGMOID_GRID = Grid(Scaling((1 / 256,), -128))
TANH_GRID = Grid(Scaling((1 / 128,), 0))


@dataclass(eq=False)
class Tensor:
    shape: tuple[int, ...]
    grid: Grid | None = None  # None for filters, biases, indices and what is never int8
    data: NDArray[Any] | None = None  # None for activations
    scaling: Scaling | None = None


class Operator(NamedTuple):
    code: int
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    options: Any = None  # one of the schema's ...OptionsT
    layer: Layer | None = None  # whose precision it takes; with none, it is always float


class Window(NamedTuple):
    """How a convolution or a pooling moves over the height and the width."""

    stride: tuple[int, int] = (1, 1)
    same: bool = False  # padded so that a result's side is the source's over the stride, rounded up

    def sides(self, source: Tensor, kernel: Sequence[int]) -> tuple[int, ...]:
        return tuple(
            (side - (1 if self.same else size)) // stride + 1
            for side, size, stride in zip(source.shape[1:3], kernel, self.stride, strict=True)
        )

    def options(self) -> dict[str, int]:
        padding = schema.Padding.SAME if self.same else schema.Padding.VALID
        return {"padding": padding, "strideH": self.stride[0], "strideW": self.stride[1]}


_EVERY_PLACE = Window()


class Filters(NamedTuple):
    """Several convolutions may share these, if their inputs share a grid."""

    weight: Tensor  # (outputs, height, width, inputs per group)
    bias: Tensor

    @classmethod
    def of(cls, weight: Float32, bias: Float32) -> "Filters":
        """From weights that may lack the height and width."""
        return cls(constant(weight.reshape(four_axes(weight.shape))), constant(bias))


def constant(data: NDArray[Any], grid: Grid | None = None) -> Tensor:
    return Tensor(data.shape, grid, data)


def four_axes(shape: Sequence[int]) -> tuple[int, ...]:
    return (shape[0], *[1] * (4 - len(shape)), *shape[1:])


def _with_size(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _indices(values: int | Sequence[int]) -> Tensor:
    return constant(np.array(values, np.int32))


def _activation(relu: bool) -> dict[str, int]:
    return {"fusedActivationFunction": schema.ActivationFunctionType.RELU if relu else 0}


@dataclass
class Graph:
    """Each method appends an operator and returns its result. Moving data keeps its grid."""

    input: Tensor
    operators: list[Operator] = field(default_factory=list)
    layer: Layer | None = None  # the one that is being lowered

    @property
    def output(self) -> Tensor:
        return self.operators[-1].outputs[0]

    @contextmanager
    def always_float(self) -> Iterator[None]:
        """For operators whose results 256 levels cannot hold."""
        layer, self.layer = self.layer, None
        yield
        self.layer = layer

    def share_grid(self, tensors: Sequence[Tensor]) -> None:
        """Put `tensors`, and all others on their grids, on one grid."""
        merged, shared = {tensor.grid for tensor in tensors}, Grid()
        for tensor in (self.input, *(result for op in self.operators for result in op.outputs)):
            if tensor.grid in merged:
                tensor.grid = shared

    def append(
        self, code: int, inputs: Sequence[Tensor], output: Tensor, options: Any = None
    ) -> Tensor:
        self.operators.append(Operator(code, inputs, [output], options, self.layer))
        return output

    def convolve(
        self,
        source: Tensor,
        filters: Filters,
        grid: Grid,
        relu: bool = False,
        window: Window = _EVERY_PLACE,
    ) -> Tensor:
        """Filters narrower than the channels divide them into groups."""
        outputs, *kernel, _ = filters.weight.shape
        result = Tensor((1, *window.sides(source, kernel), outputs), grid)
        options = schema.Conv2DOptionsT(**window.options(), **_activation(relu))
        return self.append(Op.CONV_2D, [source, *filters], result, options)

    def convolve_depthwise(
        self, source: Tensor, filters: Filters, grid: Grid, relu: bool, window: Window
    ) -> Tensor:
        """The weights are (1, height, width, channels)."""
        _, *kernel, channels = filters.weight.shape
        result = Tensor((1, *window.sides(source, kernel), channels), grid)
        options = schema.DepthwiseConv2DOptionsT(
            depthMultiplier=1, **window.options(), **_activation(relu)
        )
        return self.append(Op.DEPTHWISE_CONV_2D, [source, *filters], result, options)

    def max_pool(self, source: Tensor, kernel: tuple[int, int], window: Window) -> Tensor:
        result = Tensor((1, *window.sides(source, kernel), source.shape[CHANNELS]), source.grid)
        options = schema.Pool2DOptionsT(
            filterHeight=kernel[0], filterWidth=kernel[1], **window.options()
        )
        return self.append(Op.MAX_POOL_2D, [source], result, options)

    def matrix_product(self, left: Tensor, right: Tensor, grid: Grid | None) -> Tensor:
        result = Tensor((*left.shape[:-1], right.shape[-1]), grid)
        return self.append(Op.BATCH_MATMUL, [left, right], result, schema.BatchMatMulOptionsT())

    def softmax(self, source: Tensor) -> Tensor:
        options = schema.SoftmaxOptionsT(beta=1.0)
        return self.append(Op.SOFTMAX, [source], Tensor(source.shape), options)

    def mean(self, source: Tensor, axis: int) -> Tensor:
        result = Tensor(_with_size(source.shape, axis, 1), Grid())
        options = schema.ReducerOptionsT(keepDims=True)
        return self.append(Op.MEAN, [source, _indices([axis])], result, options)

    def add(self, left: Tensor, right: Tensor, grid: Grid | None, relu: bool = False) -> Tensor:
        options = schema.AddOptionsT(**_activation(relu))
        return self.append(Op.ADD, [left, right], Tensor(left.shape, grid), options)

    def subtract(self, left: Tensor, right: Tensor, grid: Grid) -> Tensor:
        return self.append(Op.SUB, [left, right], Tensor(left.shape, grid), schema.SubOptionsT())

    def multiply(self, left: Tensor, right: Tensor, grid: Grid | None) -> Tensor:
        return self.append(Op.MUL, [left, right], Tensor(left.shape, grid), schema.MulOptionsT())

    def sigmoid(self, source: Tensor) -> Tensor:
        return self.append(Op.LOGISTIC, [source], Tensor(source.shape, SIGMOID_GRID))

    def tanh(self, source: Tensor) -> Tensor:
        return self.append(Op.TANH, [source], Tensor(source.shape, TANH_GRID))

    def relu(self, source: Tensor) -> Tensor:
        return self.append(Op.RELU, [source], Tensor(source.shape, source.grid))

    def reshape(self, source: Tensor, shape: tuple[int, ...]) -> Tensor:
        any_batch = _indices([-1, *shape[1:]])
        return self.append(Op.RESHAPE, [source, any_batch], Tensor(shape, source.grid))

    def transpose(self, source: Tensor, axes: Sequence[int]) -> Tensor:
        result = Tensor(tuple(source.shape[axis] for axis in axes), source.grid)
        return self.append(Op.TRANSPOSE, [source, _indices(axes)], result)

    def reverse(self, source: Tensor, axis: int) -> Tensor:
        result = Tensor(source.shape, source.grid)
        return self.append(Op.REVERSE_V2, [source, _indices([axis])], result)

    def pad(self, source: Tensor, each_side: tuple[int, int]) -> Tensor:
        """Add zeros along the height and the width."""
        amounts = np.repeat([0, *each_side, 0], 2).reshape(4, 2).astype(np.int32)
        shape = tuple((source.shape + amounts.sum(axis=1)).tolist())
        return self.append(Op.PAD, [source, constant(amounts)], Tensor(shape, source.grid))

    def crop(self, source: Tensor, corner: tuple[int, int], sides: Sequence[int]) -> Tensor:
        """A part of the height and the width."""
        result = Tensor((1, *sides, source.shape[CHANNELS]), source.grid)
        start = (0, *corner, 0)
        bounds = [start, np.add(start, result.shape).tolist(), (1, 1, 1, 1)]
        options = schema.StridedSliceOptionsT(endMask=1)  # the whole batch
        return self.append(Op.STRIDED_SLICE, [source, *map(_indices, bounds)], result, options)

    def select(self, source: Tensor, axis: int, index: int) -> Tensor:
        result = Tensor(_with_size(source.shape, axis, 1), source.grid)
        # Not SLICE, which tflite-runtime gets wrong for several windows at once.
        options = schema.GatherOptionsT(axis=axis)
        return self.append(Op.GATHER, [source, _indices([index])], result, options)

    def split(self, source: Tensor, axis: int, count: int) -> list[Tensor]:
        if count == 1:
            return [source]
        shape = _with_size(source.shape, axis, source.shape[axis] // count)
        parts = [Tensor(shape, source.grid) for _ in range(count)]
        options = schema.SplitOptionsT(numSplits=count)
        self.operators.append(
            Operator(Op.SPLIT, [_indices(axis), source], parts, options, self.layer)
        )
        return parts

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        """Join tensors that share a grid."""
        if len(parts) == 1:
            return parts[0]
        shape = _with_size(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        options = schema.ConcatenationOptionsT(axis=axis)
        return self.append(Op.CONCATENATION, parts, Tensor(shape, parts[0].grid), options)
