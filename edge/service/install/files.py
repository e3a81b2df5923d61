"""Write the unit, its user, the udev rules and a first configuration."""

import os
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

from gearsift.edge.core.atomic import check_writable, replacing
from gearsift.edge.core.errors import InputError
from gearsift.edge.service.config import SYSTEM_CONFIG
from gearsift.edge.service.install.interpreter import Installation

UNIT = Path("/etc/systemd/system/gearsift.service")
USERS = Path("/etc/sysusers.d/gearsift.conf")
UDEV_RULES = Path("/etc/udev/rules.d/60-gearsift.rules")


def write_files(installation: Installation, root: Path) -> dict[Path, bool]:
    """Each file's path below `root`, and whether it was written: a configuration is kept."""
    texts = {UNIT: unit_text(installation)}
    texts |= {path: template(path.name) for path in (USERS, UDEV_RULES, SYSTEM_CONFIG)}
    targets = {path: root / path.relative_to("/") for path in texts}
    wanted = {path: path != SYSTEM_CONFIG or not os.path.lexists(targets[path]) for path in texts}
    for path in filter(wanted.get, texts):
        # In an image, an absolute link would lead to this machine's own /etc.
        if not targets[path].parent.resolve().is_relative_to(root.resolve()):
            raise InputError(f"{targets[path].parent} links out of {root}: make the link relative")
        check_writable(targets[path])

    umask = os.umask(0o022)  # the service's user must be able to read its configuration
    try:
        for path in filter(wanted.get, texts):
            with replacing(targets[path]) as file:
                file.write(texts[path].encode())
    finally:
        os.umask(umask)
    return {targets[path]: written for path, written in wanted.items()}


def unit_text(installation: Installation) -> str:
    python, script = installation.python, installation.script
    command = _words([python, "-I", "-X", "faulthandler", script, "run", "--config", SYSTEM_CONFIG])
    return template(UNIT.name).format(
        command=":" * ("$" in command) + command,  # the colon turns variables off
        mounts=_words(installation.folders),
        binds=_words(installation.hidden_folders),
    )


def template(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _words(words: Iterable[str | Path]) -> str:
    return " ".join(_quoted(str(word)) for word in words)


def _quoted(word: str) -> str:
    if not word.isprintable() or re.search(r"""["'\\]""", word):
        raise InputError(
            f"systemd runs nothing from a path with quotes, backslashes or control characters, "
            f"like {word!r}: install gearsift elsewhere, such as in /opt/gearsift"
        )
    return word if re.fullmatch(r"[\w/.-]+", word) else f'"{word.replace("%", "%%")}"'
