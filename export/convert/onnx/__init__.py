"""Write ONNX files, with int8 in the form of quantize and dequantize pairs (QDQ)."""

import math
from collections.abc import Iterator

from gearsift.edge.core.arrays import Float32
from gearsift.edge.model.bundle.manifest import ModelFormat
from gearsift.edge.model.runtimes.onnx import start_session
from gearsift.export.convert.layers import Layer
from gearsift.export.convert.onnx.graph import INPUT_NAME, Graph
from gearsift.export.convert.onnx.lowering import INTEGER_LAYERS, KEEPING_GRID, lower
from gearsift.export.convert.scaling import Grid, Plan

_BATCH_VALUES = 2**23  # activations held at once


class OnnxWriter:
    model_format: ModelFormat = "onnx"

    def __init__(self, layers: list[Layer]) -> None:
        self._layers = layers
        self._grids: dict[Layer, Grid] = {}
        for layer in layers:
            if isinstance(layer.module, KEEPING_GRID):
                self._grids[layer] = self._grids[layer.inputs[0]]
            else:
                self._grids[layer] = Grid(along_time=len(layer.shape) > 2 or not layer.inputs)

    def write(self, plan: Plan | None) -> bytes:
        graph, names = self._lowered(plan)
        last = self._layers[-1]
        return graph.serialize({graph.rename(names[last], "logits"): last.shape})

    def activations(self, windows: Float32) -> Iterator[tuple[slice, Grid, Float32]]:
        graph, names = self._lowered(None)
        computed = self._layers[1:]
        session = start_session(graph.serialize({names[layer]: layer.shape for layer in computed}))
        batch = max(1, _BATCH_VALUES // sum(math.prod(layer.shape) for layer in computed))
        for start in range(0, len(windows), batch):
            rows = slice(start, start + batch)
            results = [windows[rows], *session.run(None, {INPUT_NAME: windows[rows]})]
            for layer, values in zip(self._layers, results, strict=True):
                yield rows, self._grids[layer], values

    def _lowered(self, plan: Plan | None) -> tuple[Graph, dict[Layer, str]]:
        """The graph, and the name of each layer's result."""
        first, *others = self._layers
        graph = Graph(first.shape, compressed=plan is not None)
        names = {first: INPUT_NAME}
        for layer in others:
            sources = [names[source] for source in layer.inputs]
            if plan and layer in plan.narrow and isinstance(layer.module, INTEGER_LAYERS):
                # onnxruntime runs an operator on integers when all around it is rounded.
                scalings = [plan.scaling(self._grids[source]) for source in layer.inputs]
                result = lower(graph, layer, list(map(graph.rounded, sources, scalings)))
                if layer.users:  # the logits need no rounding
                    result = graph.rounded(result, plan.scaling(self._grids[layer]))
            else:
                result = lower(graph, layer, sources)
            names[layer] = result
        return graph, names
