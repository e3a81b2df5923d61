"""Turn a PyTorch network into a model file that the gateway runs.

`tracing` reduces the network to a list of layers. `tflite` and `onnx` each hold one lowering per
layer type, so a new kind of layer is one function in each. `planning` decides for both how values
become int8. docs/quantization.md says what the files hold.
"""

from collections.abc import Callable

import numpy as np
from torch import nn

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError
from gearsift.edge.model.bundle.manifest import ModelFormat, Quantization
from gearsift.export.convert.folding import inference_layers
from gearsift.export.convert.layers import Layer
from gearsift.export.convert.onnx import OnnxWriter
from gearsift.export.convert.planning import Planner, Writer
from gearsift.export.convert.scaling import Plan
from gearsift.export.convert.tflite import TfliteWriter
from gearsift.train.networks.transformer import Attention

MAX_TOKENS = 1024  # attention holds the square of this many values for each head

_WRITERS: dict[ModelFormat, Callable[[list[Layer]], Writer]] = {
    "tflite": TfliteWriter,
    "onnx": OnnxWriter,
}


def convert(
    network: nn.Module, calibration: Float32, model_format: ModelFormat, quantize: Quantization
) -> bytes:
    """The file that computes what `network` does in evaluation mode. `network` is not changed.

    `calibration` holds the features of training windows, (count, *input shape). They fix the
    model's input shape, the range of every int8 activation, and the layers that stay wide.
    """
    if len(calibration) == 0 or not np.isfinite(calibration).all():
        raise InputError("the calibration windows are missing or not finite: train the model again")
    layers = inference_layers(network, calibration.shape[1:])
    _check_attention(layers)
    writer = _WRITERS[model_format](layers)
    match quantize:
        case "none":
            return writer.write(None)
        case "dynamic":
            return writer.write(Plan())
        case "int8":
            return Planner(writer, layers, calibration).int8_model()
        case "mixed":
            return Planner(writer, layers, calibration).mixed_model()


def _check_attention(layers: list[Layer]) -> None:
    for layer in layers:
        if isinstance(layer.module, Attention) and layer.shape[-1] > MAX_TOKENS:
            raise InputError(
                f"this window gives the Transformer {layer.shape[-1]} tokens, and a gateway has "
                f"memory for {MAX_TOKENS}: train with a shorter --window"
            )
