"""Which instruction set the kernels run on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import ffi, lib

_NAMES: dict[int, str] = {
    code: ffi.string(lib.gs_isa_name(code)).decode()
    for code in range(lib.GS_ISA_COUNT)
    if lib.gs_isa_supported(code)
}


def _code_of(name: str, origin: str) -> int:
    for code, known in _NAMES.items():
        if known == name.strip().lower():
            return code
    raise InputError(
        f"{origin} is {name!r}, which this CPU cannot run: choose from {', '.join(_NAMES.values())}"
    )


_forced = os.environ.get("GEARSIFT_ISA")
_chosen: ContextVar[int] = ContextVar(
    "isa", default=_code_of(_forced, "GEARSIFT_ISA") if _forced else lib.gs_isa_best()
)
current_isa = _chosen.get


def instruction_set() -> str:
    """The instruction set in use: the fastest that this CPU runs, unless GEARSIFT_ISA names one."""
    return _NAMES[current_isa()]


def instruction_sets() -> tuple[str, ...]:
    """The instruction sets that this CPU runs, slowest first."""
    return tuple(_NAMES.values())


@contextmanager
def using_instruction_set(name: str) -> Iterator[None]:
    """Run this thread's kernels on another instruction set, inside the block."""
    token = _chosen.set(_code_of(name, "the instruction set"))
    try:
        yield
    finally:
        _chosen.reset(token)
