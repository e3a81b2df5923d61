"""The errors that a user can cause, and so can cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Unusable input. The message is one line that names the cause and the remedy."""


class NotYetError(InputError):
    """Input that may become usable by itself, as an address does when its network comes up."""


class SelfTestError(RuntimeError):
    """A bundle does not give its recorded results on this machine, so it must not be used."""


class SensorError(RuntimeError):
    """A sensor is missing or has stopped. It may come back, so the service keeps trying."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into the name of the extra that provides it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing): "
            f"run pip install '.[{extra}]' in gearsift's source folder"
        ) from error


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Begin the message of any InputError from the block with `subject`, such as a file."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(subject)):
            raise
        raise InputError(f"{subject}: {error}") from error
