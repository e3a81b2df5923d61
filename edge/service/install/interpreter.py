"""Find what the service will run, and make sure that its user can reach it."""

import json
import stat
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gearsift.edge.core.errors import InputError

_HOMES = ("/home", "/root", "/run/user")  # the unit sees these empty
_TEMPORARY = ("/tmp", "/var/tmp")  # and these
_REMEDY = "install gearsift in a virtual environment at /opt/gearsift, and run it from there"
_PROBE = """
import json, os, sys, sysconfig, gearsift.edge
print(json.dumps({
    "script": os.path.join(sysconfig.get_path("scripts"), "gearsift"),
    "modules": [os.__file__, gearsift.edge.__file__],
    "folders": [sys.prefix, sys.base_prefix, os.path.dirname(gearsift.edge.__file__)],
}))
"""


@dataclass(frozen=True)
class Installation:
    python: Path
    script: Path  # the `gearsift` command
    modules: tuple[Path, ...]  # one each from the standard library and from gearsift
    folders: tuple[Path, ...]  # which hold all of the above

    @property
    def hidden_folders(self) -> list[Path]:
        """Those that the unit has to mount back in, as it hides the places where they lie."""
        return [folder for folder in self.folders if _within(folder, _HOMES + _TEMPORARY)]

    def check_permanent(self) -> None:
        for folder in self.folders:
            if _within(folder, _TEMPORARY):
                raise InputError(f"{folder} is temporary, so a restart may delete it: {_REMEDY}")

    def check_readable(self) -> None:
        """The service's user owns none of these files, so what counts is what anyone may do."""
        mounted = self.hidden_folders
        for file in (self.python, self.script, *self.modules):
            if not file.exists():
                raise InputError(f"{file} is missing: {_REMEDY}")
            for path in (file, file.resolve()):
                _check_open(path, stat.S_IXOTH if file == self.python else stat.S_IROTH)
                for folder in path.parents:
                    _check_open(folder, stat.S_IXOTH)
                    if folder in mounted:  # the unit's own empty folders lead up to it
                        break


def find_installation(python: Path) -> Installation:
    """Ask `python` as the service will run it: with no environment and no user's packages."""
    probe = subprocess.run([python, "-I", "-c", _PROBE], env={}, capture_output=True, text=True)
    if probe.returncode:
        raise InputError(
            f"{python} cannot import gearsift without your own packages and environment "
            f"variables, which a service lacks: {_REMEDY}"
        )
    facts = json.loads(probe.stdout.splitlines()[-1])
    script = Path(facts["script"])
    named = [*map(Path, facts["folders"]), script.parent, *_link_folders(python)]
    folders = {*named, *(folder.resolve() for folder in named)}
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    return Installation(python, script, tuple(map(Path, facts["modules"])), tuple(outermost))


def _link_folders(path: Path) -> Iterator[Path]:
    """A virtual environment's Python is a chain of links, each of which must be there."""
    while path.is_symlink():
        target = path.readlink()
        path = path.parent / target
        yield path.parent if target.is_absolute() else path.parent.resolve()


def _within(path: Path, places: Iterable[str]) -> bool:
    return any(path.is_relative_to(place) for place in places)


def _check_open(path: Path, permission: int) -> None:
    if not path.stat().st_mode & permission:
        raise InputError(
            f"{path} is closed to other users, and so to the service's: "
            f"open it with chmod -R o+rX, or {_REMEDY}"
        )
