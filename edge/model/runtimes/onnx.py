"""Run ONNX files on onnxruntime."""

import math
import os
from types import ModuleType
from typing import Any

import numpy as np

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import needs_extra
from gearsift.edge.model.runtimes.base import check_shape, unloadable

_FATAL_ONLY = 4  # onnxruntime's log level; errors still arrive, as exceptions
_BATCH_VALUES = 2**14  # of the input, so that the activations stay in the cache


def import_onnxruntime() -> ModuleType:
    """The only way in which gearsift imports onnxruntime, which otherwise sends telemetry."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with needs_extra("onnx", "an ONNX model"):
        import onnxruntime
    module: ModuleType = onnxruntime
    return module


def start_session(model: bytes) -> Any:
    """A quiet session on one thread."""
    library = import_onnxruntime()
    options = library.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    options.enable_cpu_mem_arena = False  # it would hold on to the memory of the largest batch
    # Without this, int8 products overflow their 16-bit sums on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return library.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


class OnnxRuntime:
    def __init__(self, model: bytes) -> None:
        self.name = f"onnxruntime {import_onnxruntime().__version__}"
        try:
            self._session = start_session(model)
            (source,), (result,) = self._session.get_inputs(), self._session.get_outputs()
            self.input_shape = tuple(int(size) for size in source.shape[1:])
            self.classes = int(result.shape[-1])
        except Exception as error:  # onnxruntime's errors have no narrower common base
            raise unloadable(self.name, error) from error
        self._input_name, self._output_names = source.name, [result.name]
        self._batch = max(1, _BATCH_VALUES // math.prod(self.input_shape))

    def __call__(self, features: Float32) -> Float32:
        check_shape(features, self.input_shape)
        features = np.ascontiguousarray(features, np.float32)
        logits = np.empty((len(features), self.classes), np.float32)
        for start in range(0, len(features), self._batch):
            rows = slice(start, start + self._batch)
            (logits[rows],) = self._session.run(
                self._output_names, {self._input_name: features[rows]}
            )
        return logits
