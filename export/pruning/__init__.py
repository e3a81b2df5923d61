"""Structured pruning: remove whole filters and units, so that the network really is smaller."""

import copy
import math

import torch
from torch import Tensor, nn

from gearsift.edge.core.errors import InputError
from gearsift.export.convert.layers import Layer, direction_suffixes
from gearsift.export.convert.tracing import trace
from gearsift.export.pruning.surgery import keep_only
from gearsift.export.pruning.units import Units, is_channelwise

__all__ = ["prune"]


@torch.no_grad()
def prune(network: nn.Module, input_shape: tuple[int, ...], fraction: float) -> nn.Module:
    """A copy of `network`, on the CPU, without the least important `fraction` of each layer.

    `input_shape` is that of one window's features. The copy needs fine-tuning.
    """
    if not 0 <= fraction < 1:
        raise InputError(
            f"cannot prune a fraction of {fraction:g}: give one from 0 to below 1, such as 0.5"
        )
    pruned = copy.deepcopy(network).cpu().eval()
    layers = trace(pruned, input_shape)
    units = Units(layers)
    pools = units.pools()
    if not pools:
        raise InputError("this network has no hidden filters or units: export it without --prune")

    importance = _importance(layers, units)
    kept = torch.ones(units.count, dtype=torch.bool)
    for pool in pools:
        removed = min(math.floor(fraction * len(pool) + 0.5), len(pool) - 1)
        kept[pool[importance[pool].argsort(stable=True)[:removed]]] = False
    for layer in layers[1:]:
        keep_only(layer.module, kept[units.read_by(layer)], kept[units.given_by(layer)])
    return pruned.train(network.training)


def _importance(layers: list[Layer], units: Units) -> Tensor:
    """For each unit, the size of the weights that make it times that of those that read it."""
    made, read = torch.zeros(2, units.count)
    for layer in layers:
        for totals, numbers, sizes in (
            (made, units.given_by, _output_sizes(layer)),
            (read, units.read_by, _input_sizes(layer)),
        ):
            if sizes is not None:  # layers that share units each get the same say
                totals.index_add_(0, numbers(layer), sizes / sizes.mean().clamp(min=1e-30))
    return torch.mul(made, read)


def _output_sizes(layer: Layer) -> Tensor | None:
    if layer.users and all(isinstance(user.module, nn.BatchNorm2d) for user in layer.users):
        return None  # batch norm alone sets the size
    match module := layer.module:
        case nn.BatchNorm2d() if module.affine:
            return module.weight.square()
        case nn.Conv2d() | nn.Linear() if not is_channelwise(module):
            return module.weight.flatten(1).square().sum(1)
        case nn.RNNBase():
            by_gate = torch.unflatten(_input_weights(module), 1, (-1, module.hidden_size))
            return by_gate.square().sum((1, 3)).flatten()
    return None


def _input_sizes(layer: Layer) -> Tensor | None:
    match module := layer.module:
        case nn.Conv2d() | nn.Linear() if not is_channelwise(module):
            return module.weight.transpose(0, 1).flatten(1).square().sum(1)
        case nn.RNNBase():
            return _input_weights(module).square().sum((0, 1))
    return None


def _input_weights(module: nn.RNNBase) -> Tensor:
    """(directions, gates * units, inputs)."""
    return torch.stack([getattr(module, f"weight_ih{end}") for end in direction_suffixes(module)])
