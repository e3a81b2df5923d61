"""Load the configured bundles, at start-up and again later. None is used untested."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gearsift.edge.core.errors import InputError, SelfTestError
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.selftest import self_test
from gearsift.edge.service.config import Config, load_config

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    """With a path, it has either a diagnoser or an error."""

    path: Path | None = None
    diagnoser: Diagnoser | None = None
    error: Exception | None = None


def load_tested(path: Path | None) -> Loaded:
    try:
        return Loaded(path, self_test(path).diagnoser_or_raise() if path else None)
    except (InputError, OSError, SelfTestError) as error:
        return Loaded(path, error=error)
    except Exception as error:  # whatever a runtime makes of one file, the other joints must go on
        return Loaded(path, error=SelfTestError(f"{path} cannot be run ({error!r})"))


def load_all(paths: Mapping[str, Path | None]) -> dict[str, Loaded]:
    """By joint. Those with the same bundle share its Diagnoser, as one thread analyses them all."""
    loaded = {path: load_tested(path) for path in dict.fromkeys(paths.values())}
    return {joint: loaded[path] for joint, path in paths.items()}


def reload_all(config: Config, joints: Iterable[str]) -> dict[str, Loaded]:
    """As the configuration file names them now."""
    try:
        current = load_config(config.path)
    except (InputError, OSError) as error:
        log.error("keeping the old bundles: %s", error)
        return {}
    if _apart_from_bundles(current) != _apart_from_bundles(config):
        log.warning("only bundles are reloaded: restart the service for the other changes")
    return load_all({joint.name: joint.bundle for joint in current.joints if joint.name in joints})


def _apart_from_bundles(config: Config) -> object:
    joints = [dataclasses.replace(each, bundle=None) for each in config.joints]
    return replace(config.tables, joint={}), joints
