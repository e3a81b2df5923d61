"""A network as a plain list of layers, with a module for each tensor operation as well."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor, nn

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError


class Input(nn.Module):
    """The features that the network is given."""


# These take the arguments of the call that they stand for, and raise ValueError for a use that
# has no lowering.


class Add(nn.Module):
    def __init__(self, left: Tensor, right: Tensor) -> None:
        super().__init__()
        if not all(isinstance(x, Tensor) for x in (left, right)) or left.shape != right.shape:
            raise ValueError("both terms must have one shape")


class Concatenate(nn.Module):
    def __init__(self, tensors: Sequence[Tensor], dim: int) -> None:
        super().__init__()
        self.axis = _window_axis(tensors[0].ndim, dim)


class Flatten(nn.Module):
    """Merges `axis` and all that follow it."""

    def __init__(self, source: Tensor, start_dim: int) -> None:
        super().__init__()
        self.axis = _window_axis(source.ndim, start_dim)


class Mean(nn.Module):
    def __init__(self, source: Tensor, dim: int) -> None:
        super().__init__()
        self.axis = _window_axis(source.ndim, dim)


class Select(nn.Module):
    """One index on the last axis that is given, as in `source[:, :, -1]`."""

    def __init__(self, source: Tensor, indices: tuple[object, ...]) -> None:
        super().__init__()
        *whole, index = indices
        if not isinstance(index, int) or any(part != slice(None) for part in whole):
            raise ValueError("only one axis may be indexed")
        self.axis = _window_axis(source.ndim, len(whole))
        self.index = index % source.shape[self.axis]


class Transpose(nn.Module):
    def __init__(self, source: Tensor, dim0: int, dim1: int) -> None:
        super().__init__()
        self.axes = (_window_axis(source.ndim, dim0), _window_axis(source.ndim, dim1))


class Unsqueeze(nn.Module):
    def __init__(self, source: Tensor, dim: int) -> None:
        super().__init__()
        if source.ndim >= 4:
            raise ValueError("a tensor has at most four axes")
        self.axis = _window_axis(source.ndim + 1, dim)


def _window_axis(rank: int, dim: int) -> int:
    if (axis := dim % rank) == 0:
        raise ValueError("the batch must stay the first axis")
    return axis


@dataclass(eq=False)
class Layer:
    """One step of the network. A recurrent layer's result is its output at every step."""

    name: str
    module: nn.Module
    inputs: list["Layer"] = field(repr=False)
    shape: tuple[int, ...]  # of the result, for a batch of one
    relu: bool = False  # whether a ReLU that followed has become part of this layer
    users: list["Layer"] = field(default_factory=list, repr=False)

    @property
    def weighted(self) -> bool:
        return isinstance(self.module, nn.Conv2d | nn.Linear | nn.RNNBase)

    @property
    def multiplications(self) -> int:
        """Roughly, for one window."""
        if not self.weighted:
            return math.prod(self.shape)
        channels = self.shape[1 if isinstance(self.module, nn.Conv2d) else -1]
        weights = sum(parameter.numel() for parameter in self.module.parameters())
        return weights * math.prod(self.shape) // channels

    def unsupported(self, detail: str) -> InputError:
        return unsupported(self.name, f"{type(self.module).__name__} {detail}")


def unsupported(name: str, what: str) -> InputError:
    return InputError(
        f"the network's layer '{name}' ({what}) cannot be exported: "
        "build the network from the layers listed in docs/quantization.md"
    )


def pair(size: int | Sequence[int | str]) -> tuple[int, int]:
    """A two-dimensional layer's setting, for the height and the width."""
    height, width = (size, size) if isinstance(size, int) else size
    return int(height), int(width)


def weight_and_bias(module: nn.Conv2d | nn.Linear) -> tuple[Float32, Float32]:
    weight = module.weight.numpy()
    return weight, np.zeros(len(weight), np.float32) if module.bias is None else module.bias.numpy()


def direction_suffixes(module: nn.RNNBase) -> list[str]:
    """What follows a parameter's name, such as "weight_ih", for each direction."""
    return ["_l0", "_l0_reverse"] if module.bidirectional else ["_l0"]


def recurrent_parameters(module: nn.RNNBase, name: str) -> Float32:
    """One of a single layer's parameters, such as "weight_ih": (directions, gates, units, ...)."""
    suffixes = direction_suffixes(module)
    stacked: Float32 = np.stack([getattr(module, name + suffix).numpy() for suffix in suffixes])
    return stacked.reshape(len(suffixes), -1, module.hidden_size, *stacked.shape[2:])
