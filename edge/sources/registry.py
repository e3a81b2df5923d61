"""Find the settings class for a source's `type`, importing only that one."""

from pkgutil import resolve_name

from gearsift.edge.core.errors import InputError
from gearsift.edge.sources.base import SourceSettings

_BUILT_IN = {
    "replay": "gearsift.edge.sources.replay:ReplaySettings",
    "nidaq": "gearsift.edge.sources.nidaq.settings:NidaqSettings",
    "adxl345": "gearsift.edge.sources.adxl.settings:Adxl345Settings",
    "adxl355": "gearsift.edge.sources.adxl.settings:Adxl355Settings",
    "adxl357": "gearsift.edge.sources.adxl.settings:Adxl357Settings",
    "iio": "gearsift.edge.sources.iio.settings:IioSettings",
}


def settings_class(kind: object) -> type[SourceSettings]:
    """Other packages add types through the entry point group `gearsift.sources`."""
    known = _BUILT_IN
    if str(kind) not in known:
        from importlib.metadata import entry_points  # slow

        known = known | {
            point.name: point.value for point in entry_points(group="gearsift.sources")
        }
    if str(kind) not in known:
        problem = "`type` is missing" if kind is None else f"there is no type {kind!r}"
        raise InputError(f"{problem}: choose from {', '.join(known)}")
    found: type[SourceSettings] = resolve_name(known[str(kind)])
    return found
