"""Everything that runs on the gateway.

The public names load on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gearsift.edge.core.errors import InputError
    from gearsift.edge.core.results import Result
    from gearsift.edge.kernels import eemd, emd, vmd
    from gearsift.edge.model.diagnoser import Diagnoser
    from gearsift.edge.recordings import Recording, read

__all__ = ["Diagnoser", "InputError", "Recording", "Result", "eemd", "emd", "read", "vmd"]

_HOMES = {
    "Diagnoser": "model.diagnoser",
    "InputError": "core.errors",
    "Recording": "recordings",
    "Result": "core.results",
    "eemd": "kernels",
    "emd": "kernels",
    "read": "recordings",
    "vmd": "kernels",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
