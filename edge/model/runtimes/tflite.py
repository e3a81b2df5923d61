"""Run TFLite files on LiteRT, or on its predecessor tflite-runtime where only that is installed."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from gearsift.edge.core.arrays import Float32
from gearsift.edge.kernels import quantize_int8
from gearsift.edge.model.runtimes.base import check_shape, unloadable

_PACKAGE = "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"
_TITLES = {"ai_edge_litert": "LiteRT", "tflite_runtime": "tflite-runtime"}
_STDERR = 2

# Running windows together spreads the cost of many small operators, but needs a second
# interpreter. It is started only for a call with more windows than a live signal brings at once.
_BULK_WINDOWS = 64
_BATCH_VALUES = 2**17  # in the largest activation
_SMALLEST_BATCH, _LARGEST_BATCH = 8, 32  # with room for fewer, the operators are not small

_starting = threading.Lock()
_announced = threading.Event()


class TfliteRuntime:
    def __init__(self, model: bytes) -> None:
        self.name = f"{_TITLES[_PACKAGE]} {import_module(_PACKAGE).__version__}"
        self._model = model
        try:
            self._run_one = _Session(model, batch=1)
        except (ValueError, RuntimeError) as error:
            raise unloadable(self.name, error) from error
        self.input_shape, self.classes = self._run_one.input_shape, self._run_one.classes

    def __call__(self, features: Float32) -> Float32:
        check_shape(features, self.input_shape)
        if len(features) == 1:
            return self._run_one(features)
        logits = np.empty((len(features), self.classes), np.float32)
        batched = 0
        if len(features) >= _BULK_WINDOWS and self._batch >= _SMALLEST_BATCH:
            batched = len(features) - len(features) % self._batch
            for start in range(0, batched, self._batch):
                rows = slice(start, start + self._batch)
                logits[rows] = self._run_batch(features[rows])
        for row in range(batched, len(features)):
            logits[row] = self._run_one(features[row : row + 1])
        return logits

    @cached_property
    def _batch(self) -> int:
        shapes = (tensor["shape"] for tensor in self._run_one.interpreter.get_tensor_details())
        largest = max(math.prod(shape.tolist()) for shape in shapes if shape[:1].tolist() == [1])
        return min(_LARGEST_BATCH, int(_BATCH_VALUES // largest))

    @cached_property
    def _run_batch(self) -> "_Session":
        return _Session(self._model, self._batch)


class _Session:
    """An interpreter for one batch size, which takes and gives floats whatever the file holds."""

    def __init__(self, model: bytes, batch: int) -> None:
        interpreter = start_interpreter(model, batch)
        (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        self.input_shape = tuple(int(size) for size in source["shape"][1:])
        self.classes = int(result["shape"][-1])
        self.interpreter, self._invoke = interpreter, interpreter.invoke
        # These return views of the interpreter's memory, which must be dropped before it runs.
        self._input = interpreter.tensor(source["index"])
        self._output = interpreter.tensor(result["index"])
        self._int8_input, self._int8_output = (end["dtype"] == np.int8 for end in (source, result))
        self._scale, self._zero_point = source["quantization"]
        scale, zero_point = result["quantization"]
        codes = np.r_[0:128, -128:0]  # so that a negative code indexes from the end
        self._logit_of_code: Float32 = ((codes - zero_point) * scale).astype(np.float32)

    def __call__(self, features: Float32) -> Float32:
        if self._int8_input:
            quantize_int8(features, self._scale, self._zero_point, self._input())
        else:
            self._input()[...] = features
        self._invoke()
        output = self._output()
        logits: Float32 = self._logit_of_code.take(output) if self._int8_output else output.copy()
        return logits


def start_interpreter(model: bytes, batch: int) -> Any:
    """An interpreter on one thread, ready to be given `batch` windows at a time."""
    library = import_module(f"{_PACKAGE}.interpreter")
    with _announcement_discarded():
        interpreter = library.Interpreter(model_content=model, num_threads=1)
        (source,) = interpreter.get_input_details()
        interpreter.resize_tensor_input(source["index"], [batch, *source["shape"][1:]])
        interpreter.allocate_tensors()
    return interpreter


@contextmanager
def _announcement_discarded() -> Iterator[None]:
    """The first interpreter announces XNNPACK straight to the descriptor, and no setting stops it.

    Later ones are silent, and leave the descriptor alone: by then other threads are logging.
    """
    with _starting:
        if _announced.is_set():
            yield
            return
        saved = os.dup(_STDERR)
        try:
            with Path(os.devnull).open("wb") as sink:
                os.dup2(sink.fileno(), _STDERR)
            yield
            _announced.set()
        finally:
            os.dup2(saved, _STDERR)
            os.close(saved)
