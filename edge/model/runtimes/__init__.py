"""The libraries that run a model file, behind one interface."""

from gearsift.edge.core.errors import InputError
from gearsift.edge.model.runtimes.base import Runtime
from gearsift.edge.model.runtimes.onnx import OnnxRuntime
from gearsift.edge.model.runtimes.tflite import TfliteRuntime

__all__ = ["Runtime", "load"]


def load(model_format: str, model: bytes) -> Runtime:
    """Load a "tflite" or "onnx" file, importing only the library that it needs."""
    if model_format == "tflite":
        return TfliteRuntime(model)
    if model_format == "onnx":
        return OnnxRuntime(model)
    raise InputError(
        f"the model's format is {model_format!r}, and only 'tflite' and 'onnx' can be run: "
        "upgrade gearsift or export the model again"
    )
