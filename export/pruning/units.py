"""Follow every filter and unit from the layer that makes it to the layers that read it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gearsift.edge.core.errors import InputError
from gearsift.export.convert.layers import (
    Add,
    Concatenate,
    Flatten,
    Input,
    Layer,
    Mean,
    Select,
    Transpose,
    Unsqueeze,
    direction_suffixes,
)
from gearsift.train.networks.transformer import Attention


class _Channels(NamedTuple):
    axis: int  # of a layer's result
    numbers: Tensor  # the unit at each index of that axis


def is_channelwise(module: nn.Module) -> bool:
    """Whether each output channel comes from the input channel of the same index alone."""
    depthwise = isinstance(module, nn.Conv2d) and module.groups > 1
    return depthwise or isinstance(module, nn.BatchNorm2d | nn.MaxPool2d)


class Units:
    """Numbers a network's units. Those that are added together share a number, and one fate."""

    def __init__(self, layers: list[Layer]) -> None:
        self._merged = torch.arange(0)  # the number that each unit has come to share
        self._made: list[Tensor] = []  # by one layer, or by one direction of it
        self._fixed: list[Tensor] = []
        self._channels: dict[Layer, _Channels] = {}
        for layer in layers:
            self._channels[layer] = self._follow(layer, [self._channels[i] for i in layer.inputs])
        self._fixed.append(self._channels[layers[-1]].numbers)

    @property
    def count(self) -> int:
        return len(self._merged)

    def given_by(self, layer: Layer) -> Tensor:
        return self._merged[self._channels[layer].numbers]

    def read_by(self, layer: Layer) -> Tensor:
        return self.given_by(layer.inputs[0])

    def pools(self) -> list[Tensor]:
        """The sets of units that may each lose a share. Inputs, logits and attention stay whole."""
        fixed = self._merged[torch.cat(self._fixed)]
        pools = (self._merged[numbers] for numbers in self._made)
        return [pool for pool in pools if not torch.isin(pool, fixed).any()]

    def _new(self, count: int) -> Tensor:
        numbers = torch.arange(self.count, self.count + count)
        self._merged = torch.cat([self._merged, numbers])
        self._made.append(numbers)
        return numbers

    def _follow(self, layer: Layer, sources: list[_Channels]) -> _Channels:
        module, last = layer.module, len(layer.shape) - 1
        if isinstance(module, Input):
            self._fixed.append(self._new(layer.shape[1]))
            return _Channels(1, self._fixed[-1])
        if any(source.axis != sources[0].axis for source in sources):
            raise _unprunable(layer)
        axis, numbers = source = sources[0]
        match module:
            case nn.ReLU():
                return source
            case _ if is_channelwise(module) and axis == 1:
                return source
            case nn.Conv2d(groups=1) if axis == 1:
                return _Channels(axis, self._new(module.out_channels))
            case nn.Linear() if axis == last:
                return _Channels(axis, self._new(module.out_features))
            case nn.RNNBase() if axis == last:
                directions = [self._new(module.hidden_size) for _ in direction_suffixes(module)]
                return _Channels(axis, torch.cat(directions))
            case Attention():
                self._fixed += [source.numbers for source in sources]
                return source
            case Add():
                for pair in torch.stack([numbers, sources[1].numbers], dim=1):
                    first, second = self._merged[pair]
                    self._merged[self._merged == second] = first
                return source
            case Concatenate() if module.axis == axis:
                return _Channels(axis, torch.cat([source.numbers for source in sources]))
            case Flatten() if module.axis > axis:
                return source
            case Flatten() if module.axis == axis:
                places = math.prod(layer.inputs[0].shape[axis + 1 :])
                return _Channels(axis, numbers.repeat_interleave(places))
            case Mean() | Select() if module.axis != axis:
                return _Channels(axis - (axis > module.axis), numbers)
            case Unsqueeze():
                return _Channels(axis + (axis >= module.axis), numbers)
            case Transpose(axes=(one, other)):
                return _Channels({one: other, other: one}.get(axis, axis), numbers)
        raise _unprunable(layer)


def _unprunable(layer: Layer) -> InputError:
    return InputError(
        f"the network cannot be pruned, since its layer '{layer.name}' "
        f"({type(layer.module).__name__}) mixes units in a way that pruning cannot follow: "
        "export it without --prune"
    )
