"""Which module opens a file. Each has `load(path)`, a context manager that gives `Contents`."""

from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path

from gearsift.edge.core.errors import InputError, needs_extra
from gearsift.edge.recordings.contents import Contents

_BY_SIGNATURE = {
    (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC"): "wav",
    (b"\x93NUMPY",): "npy",
    (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"): "matlab",
    (b"TDSm",): "tdms",
    (b"    -1\n", b"    -1\r", b"    -1" + b" " * 74): "uff",
}
BINARY_SUFFIXES = {
    ".wav": "wav",
    ".flac": "wav",
    ".npy": "npy",
    ".npz": "npy",
    ".mat": "matlab",
    ".tdms": "tdms",
    ".uff": "uff",
    ".unv": "uff",
    ".uff58": "uff",
}
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def identify(path: Path) -> str:
    """A file's format, by its first bytes and else by its suffix."""
    if path.exists() and not path.is_file():
        raise InputError("is a folder or a device, not a file: name a recording")
    with path.open("rb") as file:
        head = file.read(80)
    if not head:
        raise InputError("is empty: record or copy it again")
    for signatures, name in _BY_SIGNATURE.items():
        if head.startswith(signatures):
            return name
    name = BINARY_SUFFIXES.get(path.suffix.lower(), "table")
    if name == "table" and head.startswith(WORKBOOK_SIGNATURES):
        raise InputError("is a workbook or an archive: save it as CSV, or unpack it")
    return name


def load(path: Path) -> AbstractContextManager[Contents]:
    with needs_extra("files", "this format"):
        module = import_module(f"{__package__}.{identify(path)}")
    opened: AbstractContextManager[Contents] = module.load(path)
    return opened
