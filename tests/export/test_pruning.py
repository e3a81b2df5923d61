import copy

import numpy as np
import pytest
import torch
from torch import nn

from gearsift.edge.core.errors import InputError
from gearsift.edge.model.runtimes import load
from gearsift.export.convert import convert
from gearsift.export.pruning import prune
from gearsift.train.networks import AnNet, ConvRecurrent, Mlp, ResNet18, StackedLstm
from gearsift.train.networks.blocks import AsRow
from support.networks import NETWORKS, tones, torch_logits, train, trained


def shapes(network):
    return {name: values.shape for name, values in network.state_dict().items()}


def size(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_shrinks_and_still_trains_and_converts(name):
    network, shape = trained(name)
    before = copy.deepcopy(network.state_dict())
    pruned = prune(network, shape, 0.5)
    assert size(pruned) < 0.6 * size(network)
    train(pruned, shape, steps=1)
    assert all(parameter.grad is not None for parameter in pruned.parameters())
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    features, _ = tones(6, *shape)
    for model_format in ("tflite", "onnx"):
        logits = load(model_format, convert(pruned, features, model_format, "none"))(features)
        np.testing.assert_allclose(logits, torch_logits(pruned, features), atol=1e-4)


@pytest.mark.parametrize(
    ("network", "shape", "half"),
    [
        (
            ConvRecurrent(4, 3),
            (4, 274),
            ConvRecurrent(4, 3, filters=(16, 32, 64), units=32, head=(64, 32)),
        ),
        (ResNet18(2, 4, width=4), (2, 64), ResNet18(2, 4, width=2)),
        (AnNet(2, 4), (2, 8, 8), AnNet(2, 4, filters=(4, 4, 8))),
        (StackedLstm(6, 4), (6, 5), StackedLstm(6, 4, units=32)),
    ],
)
def test_half_is_the_network_of_half_the_width(network, shape, half):
    pruned = prune(network, shape, 0.5)
    assert shapes(pruned) == shapes(half)
    assert repr(pruned) == repr(half)


def silence_half(network):
    """Make a random half of each layer's units give zeros, leaving their other weights large."""

    def half(count):
        return torch.randperm(count)[: count // 2]

    for module in list(network.modules())[:-1]:  # the last gives the logits
        if isinstance(module, nn.BatchNorm2d | nn.Linear):
            units = half(len(module.bias))
            module.weight[units] = module.bias[units] = 0
        elif isinstance(module, nn.RNNBase):
            for input_weight, state_weight, *biases in module.all_weights:
                units = half(module.hidden_size)
                input_weight.unflatten(0, (-1, module.hidden_size))[:, units] = 0
                for values in (state_weight, *biases):  # third comes the gate of new values
                    values.unflatten(0, (-1, module.hidden_size))[2, units] = 0


@pytest.mark.parametrize("name", ["cnn-bigru", "cnn-bilstm", "annet", "mlp", "lstm"])
def test_silent_units_go_first_and_the_rest_keep_their_connections(name):
    network, shape = copy.deepcopy(trained(name))
    torch.manual_seed(0)
    with torch.no_grad():
        silence_half(network)
    features, _ = tones(9, *shape)
    expected = torch_logits(network, features)
    assert expected.std(axis=0).min() > 1e-3
    logits = torch_logits(prune(network, shape, 0.5), features)
    np.testing.assert_allclose(logits, expected, atol=1e-5)


def test_the_main_network_at_half_is_small_and_recovers():
    network, shape = trained("cnn-bigru")
    pruned = train(prune(network, shape, 0.5), shape)
    model = convert(pruned, tones(60, *shape)[0], "tflite", "int8")
    assert len(model) < 110_000
    features, labels = tones(90, *shape, seed=1)
    assert (load("tflite", model)(features).argmax(axis=1) == labels).mean() > 0.95


def test_extreme_fractions_keep_everything_or_one_unit_a_layer():
    network = Mlp(5, 3)
    torch.testing.assert_close(prune(network, (5,), 0).state_dict(), network.state_dict())
    assert shapes(prune(network, (5,), 0.999)) == shapes(Mlp(5, 3, widths=(1, 1)))


@pytest.mark.parametrize("fraction", [-0.1, 1, 50, float("nan")])
def test_a_fraction_out_of_range_is_refused(fraction):
    with pytest.raises(InputError, match="from 0 to below 1"):
        prune(Mlp(5, 3), (5,), fraction)


@pytest.mark.parametrize(
    ("network", "shape", "cause"),
    [
        (Mlp(5, 3, widths=()), (5,), "no hidden filters or units"),
        (nn.Sequential(nn.Linear(5, 4), nn.Softmax(1), nn.Linear(4, 3)), (5,), "Softmax"),
        (nn.Sequential(AsRow(), nn.Conv2d(2, 4, 1), nn.Linear(9, 3)), (2, 9), "Linear"),
    ],
)
def test_a_network_that_cannot_be_pruned_is_told_why(network, shape, cause):
    with pytest.raises(InputError, match=f"{cause}.*without --prune"):
        prune(network, shape, 0.5)
