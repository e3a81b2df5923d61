"""What every table of a TOML file is built from, and how such a file is read."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec

from gearsift.edge.core.errors import InputError

_MAX_BYTES = 2**20

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]  # the upper bound keeps out inf
Seconds = Annotated[float, msgspec.Meta(gt=0, le=366 * 86_400)]
Port = Annotated[int, msgspec.Meta(ge=1, le=65_535)]
Routine = Annotated[int, msgspec.Meta(ge=0, le=65_535)]  # fits a Modbus register
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=1024)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table whose annotations give each key's type and range. Any other key is refused."""


_Table = TypeVar("_Table", bound=Settings)


def read_toml(path: Path, option: str) -> dict[str, Any]:
    """`option` is how the user names this file."""
    if not path.is_file():
        raise InputError(f"there is no such file: name the TOML file with {option}")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError("it is over 1 MiB, so it is no configuration: name the TOML file")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{error}: correct the TOML there") from error


def convert(table: dict[str, Any], kind: type[_Table], where: str) -> _Table:
    """msgspec's complaint, with the key spelled as the file spells it."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, inner = str(error).partition(" - at `$.")
        keys = [where, inner.rstrip("`")]
        if unknown := re.fullmatch("Object contains unknown field `(.*)`", cause, re.DOTALL):
            known = _keys_of(kind, keys[1])
            close = difflib.get_close_matches(unknown[1].lower(), known, n=1)
            keys.append(unknown[1])
            cause = "there is no such key: " + (
                f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(known)}"
            )
        elif missing := re.fullmatch("Object missing required field `(.*)`", cause):
            keys.append(missing[1])
            cause = "this key is missing: add it"
        raise InputError(f"{'.'.join(filter(None, keys))}: {cause}") from error


def _keys_of(kind: type[Settings], inner: str) -> list[str]:
    """The keys of the table at the dotted path `inner` below `kind`."""
    for key in filter(None, re.sub(r"\[.*?\]", "", inner).split(".")):
        found = [next(field.type for field in msgspec.structs.fields(kind) if field.name == key)]
        while not hasattr(found[0], "__struct_fields__"):  # unwrap optional tables and arrays
            found = [*get_args(found[0]), *found[1:]]
        kind = found[0]
    return list(kind.__struct_fields__)
