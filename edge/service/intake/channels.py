"""Choose some of a source's channels, by the same rules as a recording's."""

from functools import lru_cache

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.channels import choose
from gearsift.edge.recordings.contents import Column


@lru_cache(maxsize=256)  # a gate asks with every block
def pick(names: tuple[str, ...], wanted: tuple[str | int, ...] | None) -> tuple[int, ...]:
    """The indices of `wanted`, which are names or count from 0. None stands for all."""
    try:
        return tuple(choose([Column(name) for name in names], wanted).positions)
    except InputError as error:  # its remedy names an option, which a configuration does not have
        remedy = f"choose from {', '.join(names)}, each once"
        raise InputError(f"cannot take the channels {list(wanted or ())}: {remedy}") from error
