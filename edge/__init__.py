"""Everything that runs on the gateway.

The public names load on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gearsift.edge.analysis.diagnosis import Diagnosis
    from gearsift.edge.core.blocks import Block, SignalInfo
    from gearsift.edge.core.errors import InputError, SensorError
    from gearsift.edge.core.results import Result
    from gearsift.edge.kernels import eemd, emd, vmd
    from gearsift.edge.model.diagnoser import Diagnoser
    from gearsift.edge.recordings import Recording, read
    from gearsift.edge.sources.base import SourceSettings, Stream

__all__ = [
    "Block",
    "Diagnoser",
    "Diagnosis",
    "InputError",
    "Recording",
    "Result",
    "SensorError",
    "SignalInfo",
    "SourceSettings",
    "Stream",
    "eemd",
    "emd",
    "read",
    "vmd",
]

_HOMES = {
    "Block": "core.blocks",
    "SensorError": "core.errors",
    "SignalInfo": "core.blocks",
    "SourceSettings": "sources.base",
    "Stream": "sources.base",
    "Diagnoser": "model.diagnoser",
    "Diagnosis": "analysis.diagnosis",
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
