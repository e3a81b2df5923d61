"""Fold batch norm and ReLU into the layers before them."""

import copy

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from gearsift.edge.core.errors import InputError
from gearsift.export.convert.layers import Add, Layer
from gearsift.export.convert.tracing import trace


def inference_layers(network: nn.Module, input_shape: tuple[int, ...]) -> list[Layer]:
    """The fewest layers that compute what `network` does in evaluation mode."""
    network = copy.deepcopy(network).cpu().eval().requires_grad_(False)
    if not all(values.isfinite().all() for values in network.state_dict().values()):
        raise InputError("the network's weights are not finite: train the model again")
    first, *others = trace(network, input_shape)
    layers = [first]
    for layer in others:
        source = layer.inputs[0]
        if _absorb(source, layer.module):
            source.users = layer.users
            for user in layer.users:
                user.inputs = [source if given is layer else given for given in user.inputs]
        else:
            if isinstance(layer.module, nn.BatchNorm2d):
                layer.module = _as_convolution(layer.module)
            layers.append(layer)
    return layers


def _absorb(layer: Layer, follower: nn.Module) -> bool:
    """Make `follower` part of `layer`, where that gives the same result."""
    if len(layer.users) > 1:
        return False
    match layer.module, follower:
        case nn.Conv2d() | nn.Linear() | Add(), nn.ReLU():
            layer.relu = True
        case nn.MaxPool2d(), nn.ReLU():
            return _absorb(layer.inputs[0], follower)  # the two commute
        case nn.Conv2d() as convolution, nn.BatchNorm2d() as norm if not layer.relu:
            layer.module = fuse_conv_bn_eval(convolution, norm)
        case _:
            return False
    return True


def _as_convolution(norm: nn.BatchNorm2d) -> nn.Conv2d:
    channels = norm.num_features
    # Made without random weights, which would move the caller's random state.
    identity = nn.Conv2d(channels, channels, 1, groups=channels, bias=False, device="meta")
    nn.init.ones_(identity.to_empty(device="cpu").weight)
    return fuse_conv_bn_eval(identity.eval(), norm).requires_grad_(False)
