"""Write TFLite files: lower layers to a float graph, quantize it if asked, and serialize it."""

import math
from collections.abc import Iterator

from gearsift.edge.core.arrays import Float32
from gearsift.edge.model.bundle.manifest import ModelFormat
from gearsift.edge.model.runtimes.tflite import start_interpreter
from gearsift.export.convert.layers import Layer
from gearsift.export.convert.scaling import Grid, Plan
from gearsift.export.convert.tflite.flatbuffer import serialize
from gearsift.export.convert.tflite.lowering import lower
from gearsift.export.convert.tflite.quantization import quantized

_BATCH_VALUES = 2**23  # activations held at once
_LOGIT_HEADROOM = 1.2  # new windows reach past those of calibration, and saturated logits tie


class TfliteWriter:
    model_format: ModelFormat = "tflite"

    def __init__(self, layers: list[Layer]) -> None:
        self._graph = graph = lower(layers)
        results = (tensor for operator in graph.operators for tensor in operator.outputs)
        self._grids = {
            tensor: tensor.grid for tensor in results if tensor.grid and not tensor.grid.fixed
        }
        for tensor, grid in self._grids.items():
            grid.along_time |= math.prod(tensor.shape[1:-1]) > 1 or grid is graph.input.grid
        if logits := graph.output.grid:
            logits.headroom = _LOGIT_HEADROOM

    def write(self, plan: Plan | None) -> bytes:
        return serialize(quantized(self._graph, plan) if plan else self._graph)

    def activations(self, windows: Float32) -> Iterator[tuple[slice, Grid, Float32]]:
        count, per_window = len(windows), sum(math.prod(tensor.shape) for tensor in self._grids)
        batch = min(count, max(1, _BATCH_VALUES // per_window))
        interpreter = start_interpreter(serialize(self._graph, list(self._grids)), batch)
        (source,), results = interpreter.get_input_details(), interpreter.get_output_details()
        for start in range(0, count, batch):
            rows = slice(min(start, count - batch), start + batch)  # the last batch may overlap
            interpreter.set_tensor(source["index"], windows[rows])
            interpreter.invoke()
            for grid, result in zip(self._grids.values(), results, strict=True):
                yield rows, grid, interpreter.get_tensor(result["index"])
