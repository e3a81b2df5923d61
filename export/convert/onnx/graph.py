"""An ONNX graph under construction."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from gearsift.edge.core.arrays import Float32
from gearsift.export.convert.scaling import Scaling, quantize_filters, quantize_weight

INPUT_NAME = "features"
_OPSET = 17

Value = str | NDArray[Any]  # the name of a result, or a constant


class Graph:
    """Each method appends nodes and returns the name of their result."""

    def __init__(self, input_shape: tuple[int, ...], compressed: bool) -> None:
        self._input_shape, self._compressed = input_shape, compressed
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._scalings: dict[str, Scaling] = {}  # of the results that have been rounded

    def append(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        name = f"{operator.lower()}_{len(self._nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def reshape(self, source: str, shape: tuple[int, ...]) -> str:
        return self.append("Reshape", source, np.array([-1, *shape[1:]], np.int64))

    def rename(self, source: str, name: str) -> str:
        self._nodes.append(helper.make_node("Identity", [source], [name]))
        return name

    def rounded(self, source: str, scaling: Scaling) -> str:
        """Through uint8, which onnxruntime multiplies faster than int8, and back."""
        if self._scalings.get(source) == scaling:
            return source
        scale = self._constant(np.array(scaling.scales[0], np.float32))
        zero_point = self._constant(np.array(scaling.zero_point + 128, np.uint8))
        codes = self.append("QuantizeLinear", source, scale, zero_point)
        result = self.append("DequantizeLinear", codes, scale, zero_point)
        self._scalings[result] = scaling
        return result

    def filters(self, source: str, weight: Float32, bias: Float32) -> list[Value]:
        """The weights and biases of a layer that reads `source`: integers if that is rounded."""
        if source not in self._scalings:
            return [self.float_weight(weight), bias]
        return [
            self.append(
                "DequantizeLinear",
                codes,
                np.array(scaling.scales, np.float32),
                np.zeros(len(codes), codes.dtype),
                axis=0,
            )
            for codes, scaling in quantize_filters(weight, bias, self._scalings[source])
        ]

    def float_weight(self, weight: Float32, output_axes: int = 1) -> Value:
        """Weights for a float operator, whose outputs are counted by their first axes."""
        if not self._compressed:
            return weight
        outputs = weight.shape[:output_axes]
        codes, scaling = quantize_weight(weight.reshape(-1, *weight.shape[output_axes:]))
        scales = np.array(scaling.scales, np.float32)
        # onnxruntime computes these two once, on loading, but a DequantizeLinear on every run.
        floats = self.append("Cast", codes.reshape(weight.shape), to=onnx.TensorProto.FLOAT)
        return self.append(
            "Mul", floats, scales.reshape(outputs + (1,) * (weight.ndim - output_axes))
        )

    def serialize(self, outputs: Mapping[str, tuple[int, ...]]) -> bytes:
        """The file whose results have these names and shapes."""
        source, *results = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape[1:]])
            for name, shape in [(INPUT_NAME, self._input_shape), *outputs.items()]
        )
        model = helper.make_model_gen_version(
            helper.make_graph(self._nodes, "network", [source], results, self._constants),
            producer_name="gearsift",
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )
        serialized: bytes = model.SerializeToString()
        return serialized

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant_{len(self._constants)}"))
        return self._constants[-1].name
