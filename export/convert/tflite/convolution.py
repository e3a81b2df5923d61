"""Lower a convolution to the form that XNNPACK, which both runtimes use, computes fastest."""

import math
from itertools import product

from torch import nn

from gearsift.edge.core.arrays import Float32
from gearsift.export.convert.layers import pair, weight_and_bias
from gearsift.export.convert.scaling import Grid
from gearsift.export.convert.tflite.graph import Filters, Graph, Tensor, Window

_TILE = 5  # XNNPACK's depthwise kernels have at most 5 x 5 taps


def convolution(graph: Graph, module: nn.Conv2d, source: Tensor, relu: bool) -> Tensor:
    """Both `source` and the result are channels-last."""
    kernel, stride, padding = map(pair, (module.kernel_size, module.stride, module.padding))
    depthwise = module.groups > 1
    tiled = depthwise and stride == (1, 1) and math.prod(kernel) > _TILE**2
    same = not tiled and all(map(_pads_as_same, source.shape[1:3], kernel, stride, padding))
    if any(padding) and not same:
        source = graph.pad(source, padding)
    window = Window(stride, same and any(padding))

    weight, bias = weight_and_bias(module)
    if not depthwise:
        filters = Filters.of(weight.transpose(0, 2, 3, 1), bias)
        return graph.convolve(source, filters, Grid(), relu, window)
    weight = weight.transpose(1, 2, 3, 0)
    if tiled:
        return _sum_of_tiles(graph, source, weight, bias, relu)
    return graph.convolve_depthwise(source, Filters.of(weight, bias), Grid(), relu, window)


def _pads_as_same(side: int, kernel: int, stride: int, padding: int) -> bool:
    """Whether TFLite's own padding, which needs no copy, puts the kernel in the same places."""
    last_start = (side - 1) // stride * stride
    same_count = (side + 2 * padding - kernel) // stride * stride == last_start
    return same_count and max(last_start + kernel - side, 0) // 2 == padding


def _sum_of_tiles(
    graph: Graph, source: Tensor, weight: Float32, bias: Float32, relu: bool
) -> Tensor:
    """A large depthwise kernel in pieces. Whole, it would run one channel at a time."""
    kernel = weight.shape[1:3]
    height, width = Window().sides(source, kernel)

    def part(top: int, left: int) -> Tensor:
        tile = weight[:, top : top + _TILE, left : left + _TILE]
        seen = graph.crop(
            source, (top, left), (height + tile.shape[1] - 1, width + tile.shape[2] - 1)
        )
        filters = Filters.of(tile, bias * (top == left == 0))
        return graph.convolve_depthwise(seen, filters, Grid(), False, Window())

    first, *others = product(*(range(0, side, _TILE) for side in kernel))
    total = part(*first)
    for corner in others:
        total = graph.add(total, part(*corner), Grid(), relu and corner == others[-1])
    return total
