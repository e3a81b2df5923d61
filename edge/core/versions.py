"""Stored JSON that states its format's version."""

from pathlib import Path
from typing import Any

import msgspec

from gearsift.edge.core.errors import InputError


class Record(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A stored JSON object, checked against its annotations when it is read."""


def decode_versioned(content: bytes, newest: int, kind: str, path: Path) -> dict[str, Any]:
    """The object's fields, unless they are too new. Damage raises KeyError or ValueError."""
    fields = msgspec.json.decode(content, type=dict[str, Any])
    version = msgspec.convert(fields["format_version"], int)
    if version > newest:
        raise InputError(
            f"{path} comes from a newer gearsift ({kind} format {version}; this one reads up to "
            f"{newest}): upgrade gearsift on this machine"
        )
    return fields
