import copy
from functools import cache

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from torch import nn

from gearsift.edge.core.errors import InputError
from gearsift.edge.model.runtimes import load
from gearsift.edge.model.runtimes.tflite import start_interpreter
from gearsift.export.convert import MAX_TOKENS, convert, planning
from gearsift.export.convert.tflite.recurrent import MAX_STEPS
from gearsift.train.networks import ConvRecurrent, Transformer
from gearsift.train.networks.blocks import AsRow, Average, Recurrence, Residual
from support.networks import NETWORKS, tones, torch_logits, train, trained

every_format = pytest.mark.parametrize("model_format", ["tflite", "onnx"])
every_quantization = pytest.mark.parametrize("quantize", ["int8", "mixed", "dynamic", "none"])


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def swap():
    return Apply(lambda x: torch.transpose(x, -1, 1))


# Each takes (batch, 2, 41) to three logits.
LAYERS = {
    "strides and padding": lambda: [
        AsRow(),
        nn.Conv2d(2, 8, (1, 4), stride=(1, 2), padding=(1, 3)),
        nn.MaxPool2d((2, 3), stride=(1, 2)),
        nn.ReLU(),
        nn.Conv2d(8, 8, (4, 7), padding=(3, 1), groups=8),
        nn.ReLU(),
        nn.Conv2d(8, 3, 3, stride=2, padding=1),
        Average(),
    ],
    "branches that allow no folding": lambda: [
        AsRow(),
        nn.Conv2d(2, 8, (1, 5)),
        Residual(nn.ReLU(), shortcut=nn.BatchNorm2d(8)),
        nn.Dropout(0.2),
        Apply(lambda x: torch.relu(x + x)),
        nn.BatchNorm2d(8),
        Apply(lambda x: x.flatten(1)),
        nn.Linear(8 * 37, 3),
    ],
    "GRU whose order matters": lambda: [
        Recurrence(2, 5, "gru", bidirectional=True),
        nn.Linear(41, 3),
        Apply(lambda x: x.mean(1)),
    ],
    "one step of a BiLSTM": lambda: [
        Recurrence(2, 5, "lstm", bidirectional=True),
        swap(),
        Apply(lambda x: x[:, 7]),
        nn.Linear(10, 3),
    ],
}


def relative_error(model_format, model, network, features):
    expected = torch_logits(network, features)
    return np.sqrt(np.mean((load(model_format, model)(features) - expected) ** 2)) / expected.std()


def assert_matches_torch(network, shape, model_format, quantize, tolerance=0.04):
    model = convert(network, tones(300, *shape)[0], model_format, quantize)
    error = relative_error(model_format, model, network, tones(70, *shape, seed=1)[0])
    assert error < (1e-5 if quantize == "none" else tolerance)


@every_format
@every_quantization
@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_matches_torch(name, model_format, quantize):
    assert_matches_torch(*trained(name), model_format, quantize)


@cache
def small_network(name):
    torch.manual_seed(0)
    return train(nn.Sequential(*LAYERS[name]()), (2, 41), steps=40)


@every_format
@pytest.mark.parametrize("quantize", ["int8", "none"])
@pytest.mark.parametrize("name", LAYERS)
def test_other_arrangements_match_torch(name, model_format, quantize):
    assert_matches_torch(small_network(name), (2, 41), model_format, quantize)


@pytest.mark.parametrize("name", NETWORKS)
def test_int8_tflite_gives_the_same_without_xnnpack(name):
    """tflite-runtime computes int8 with these kernels on x86."""
    network, shape = trained(name)
    features, _ = tones(40, *shape)
    model = convert(network, features, "tflite", "int8")
    plain = Interpreter(
        model_content=model,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    (source,), (result,) = plain.get_input_details(), plain.get_output_details()
    plain.resize_tensor_input(source["index"], features.shape)
    plain.allocate_tensors()
    scale, zero_point = source["quantization"]
    codes = (np.rint(features / scale) + zero_point).clip(-128, 127)
    plain.set_tensor(source["index"], codes.astype(np.int8))
    plain.invoke()
    scale, zero_point = result["quantization"]
    logits = (plain.get_tensor(result["index"]).astype(float) - zero_point) * scale
    expected = load("tflite", model)(features)
    np.testing.assert_allclose(logits, expected, atol=0.06 * np.abs(expected).max())


def test_int8_tflite_keeps_small_changes_of_a_large_lstm_cell():
    """One unit's cell counts to 60 while the other's stays below 0.3, and is the answer."""
    recurrence, head = Recurrence(1, 2, "lstm", bidirectional=False), nn.Linear(2, 2, bias=False)
    with torch.no_grad():
        for parameter in recurrence.parameters():
            parameter.zero_()
        admit, keep, new, reveal = recurrence.rnn.bias_ih_l0.view(4, 2)
        admit[:], keep[:], new[0], reveal[:] = 6, torch.tensor([6, 2]), 3, torch.tensor([-6, 6])
        recurrence.rnn.weight_ih_l0.view(4, 2)[2, 1] = 0.02
        head.weight[:] = torch.tensor([[0, 1], [0, -1]])
    network = nn.Sequential(recurrence, Apply(lambda x: x[:, :, -1]), head)
    assert_matches_torch(network, (1, 64), "tflite", "int8", tolerance=0.25)


def lopsided(scale):
    """A network whose first feature is `scale` times larger than the rest, and its windows."""
    network, shape = copy.deepcopy(trained("mlp"))
    gate = nn.Linear(shape[0], shape[0], bias=False)
    with torch.no_grad():
        gate.weight[:] = torch.diag(torch.tensor([1 / scale] + [1] * (shape[0] - 1)))
    features, _ = tones(200, *shape)
    features[:, 0] *= scale
    return nn.Sequential(gate, network), features


@every_format
def test_mixed_widens_the_layer_that_int8_hurts(model_format):
    network, features = lopsided(25)
    int8, mixed = (
        relative_error(model_format, convert(network, features, model_format, q), network, features)
        for q in ("int8", "mixed")
    )
    assert mixed < int8 / 2


@every_format
def test_a_model_that_int8_ruins_is_refused_and_the_advice_works(model_format):
    network, features = lopsided(10_000)
    with pytest.raises(InputError, match="--quantize dynamic"):
        convert(network, features, model_format, "int8")
    model = convert(network, features, model_format, "dynamic")
    assert relative_error(model_format, model, network, features) < 0.02


def test_calibration_of_a_costly_network_uses_few_windows_of_every_class(monkeypatch):
    monkeypatch.setattr(planning, "_MULTIPLICATIONS_PER_PASS", 1)
    network, shape = trained("cnn")
    features, labels = tones(300, *shape)
    features *= 1 + 2 * (labels == 2)[:, None, None]  # the last class sets the ranges
    by_class = features[labels.argsort(kind="stable")]
    model = convert(network, by_class, "tflite", "int8")
    assert relative_error("tflite", model, network, features) < 0.04


@every_format
def test_dead_filters_do_not_spoil_int8(model_format):
    network, shape = copy.deepcopy(trained("cnn-bigru"))
    (convolution, norm, *_), dense = network[0][2], network[-1][0]
    with torch.no_grad():
        convolution.weight[:4] *= 1e-12  # as weight decay leaves them, with a live bias
        norm.bias[:4] = 1
        dense.weight[:4] = 0
        dense.bias[:2] = 0
    assert_matches_torch(network, shape, model_format, "int8")


@every_format
def test_a_knock_in_the_calibration_windows_does_not_coarsen_int8(model_format):
    network, shape = trained("cnn-bigru")
    (calibration, _), (features, _) = tones(300, *shape), tones(60, *shape, seed=1)
    knocked = calibration.copy()
    knocked[7, :, 100] = 300

    def error(windows):
        model = convert(network, windows, model_format, "int8")
        return relative_error(model_format, model, network, features)

    assert error(knocked) < 2 * error(calibration)


def main_model(model_format, quantize):
    network, shape = trained("cnn-bigru")
    return convert(network, tones(30, *shape)[0], model_format, quantize)


@pytest.mark.parametrize(
    ("quantize", "activations"),
    [("int8", {np.int8}), ("mixed", {np.int8, np.float32}), ("dynamic", {np.float32})],
)
def test_quantized_tflite_is_small_and_computes_as_it_says(quantize, activations):
    model = main_model("tflite", quantize)
    assert len(model) <= 200_000
    tensors = start_interpreter(model, batch=1).get_tensor_details()
    assert {
        t["dtype"] for t in tensors if t["shape"].size == 4 and t["shape"][0] == 1
    } == activations


@pytest.mark.parametrize(
    ("quantize", "integer_layers"), [("int8", [6]), ("mixed", range(1, 6)), ("dynamic", [0])]
)
def test_quantized_onnx_is_small_valid_and_keeps_one_gru(quantize, integer_layers):
    content = main_model("onnx", quantize)
    assert len(content) <= 160_000
    model = onnx.load_from_string(content)
    onnx.checker.check_model(model, full_check=True)
    producers = {node.output[0]: node.op_type for node in model.graph.node}
    assert list(producers.values()).count("GRU") == 1
    weights = [producers[n.input[1]] for n in model.graph.node if n.op_type in ("Conv", "Gemm")]
    assert weights.count("DequantizeLinear") in integer_layers


@every_format
@every_quantization
def test_conversion_is_repeatable_quiet_and_leaves_the_network_alone(model_format, quantize, capfd):
    network, (calibration, _) = ConvRecurrent(1, 3).train(), tones(9, 1, 60)
    before = copy.deepcopy(network.state_dict())
    first = convert(network, calibration, model_format, quantize)
    assert convert(network, calibration, model_format, quantize) == first
    assert capfd.readouterr() == ("", "")
    assert network.training
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)


@every_format
@pytest.mark.parametrize(
    ("layers", "named"),
    [
        ([nn.Softplus()], "Softplus"),
        ([nn.Conv1d(2, 2, 3)], "Conv1d"),
        ([AsRow(), nn.Conv2d(2, 2, (1, 3), dilation=2)], "dilation"),
        ([AsRow(), nn.Conv2d(2, 2, 3, padding="same")], "padding"),
        ([AsRow(), nn.Conv2d(2, 4, 1, groups=2)], "groups"),
        ([AsRow(), nn.MaxPool2d((1, 3), ceil_mode=True)], "ceil_mode"),
        ([nn.LSTM(41, 2, 2, batch_first=True), Apply(lambda x: x[0])], "num_layers"),
        ([Apply(lambda x: x[:, 1:])], "getitem"),
        ([Apply(lambda x: x + 1)], "add"),
        ([nn.GRU(41, 2, batch_first=True), Apply(lambda x: x[1])], "getitem"),
        ([Apply(lambda x: x.mean(0).unsqueeze(1))], "mean"),
        ([Apply(torch.sin)], "sin"),
    ],
)
def test_unsupported_layer_is_named(layers, named, model_format):
    with pytest.raises(InputError, match=named):
        convert(nn.Sequential(*layers, Average()), tones(3, 2, 41)[0], model_format, "none")


def test_too_many_steps_are_refused_for_tflite_only():
    network, (calibration, _) = (
        nn.Sequential(Recurrence(1, 2, "gru", True), Average()),
        tones(1, 1, MAX_STEPS + 1),
    )
    with pytest.raises(InputError, match="--format onnx"):
        convert(network, calibration, "tflite", "int8")
    assert load("onnx", convert(network, calibration, "onnx", "none")).classes == 4


@every_format
def test_too_many_tokens_are_refused(model_format):
    calibration, _ = tones(1, 1, MAX_TOKENS + 1)
    with pytest.raises(InputError, match="shorter --window"):
        convert(Transformer(1, 3, patch=1, layers=1), calibration, model_format, "none")


def test_values_that_are_not_finite_are_refused():
    network, (calibration, _) = ConvRecurrent(1, 3), tones(3, 1, 27)
    for unusable in (calibration[:0], calibration * np.inf):
        with pytest.raises(InputError, match="calibration"):
            convert(network, unusable, "tflite", "int8")
    nn.init.constant_(network[-1][0].bias, np.nan)
    with pytest.raises(InputError, match="weights"):
        convert(network, calibration, "tflite", "int8")
