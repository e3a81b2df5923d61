"""What every runtime offers."""

from typing import Protocol

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError


class Runtime(Protocol):
    """A loaded model. It computes on the caller's thread, and serves one thread at a time."""

    name: str  # the library and its version
    input_shape: tuple[int, ...]  # of one window's features
    classes: int

    def __call__(self, features: Float32) -> Float32:
        """Map features (count, *input_shape) to logits (count, classes), in a new array."""


def check_shape(features: Float32, input_shape: tuple[int, ...]) -> None:
    if features.shape[1:] != input_shape:
        raise ValueError(
            f"the model takes windows of shape {input_shape}, not {features.shape[1:]}"
        )


def unloadable(runtime_name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split()).rstrip(".")
    return InputError(f"{runtime_name} cannot load the model ({cause}): export it again")
