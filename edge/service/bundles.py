"""Load the joints' bundles, at start-up and again on request. None is used untested."""

import dataclasses
import logging
import threading
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from gearsift.edge.core.errors import InputError, SelfTestError
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.selftest import self_test
from gearsift.edge.service.config import Config, load_config
from gearsift.edge.service.intake.feed import Feed
from gearsift.edge.service.joint import Joint

log = logging.getLogger(__name__)


def load_tested(paths: Iterable[Path | None]) -> dict[Path, Diagnoser]:
    """Joints with the same bundle share its Diagnoser, as one thread analyses them all."""
    return {path: self_test(path).diagnoser_or_raise() for path in dict.fromkeys(paths) if path}


class Reloader(threading.Thread):
    """Reads the bundles again beside the analysis, which goes on with the old ones meanwhile."""

    def __init__(self, config: Config, joints: list[Joint], feeds: dict[str, Feed]) -> None:
        super().__init__(name="reloader", daemon=True)
        self._config, self._joints, self._feeds = config, joints, feeds

    def run(self) -> None:
        try:
            current = load_config(self._config.path)
        except (InputError, OSError) as error:
            log.error("keeping the old bundles: %s", error)
            return
        if _apart_from_bundles(current) != _apart_from_bundles(self._config):
            log.warning("only bundles are reloaded: restart the service for the other changes")

        paths = {joint.name: joint.bundle for joint in current.joints}
        loaded: dict[Path, Diagnoser] = {}
        for joint in self._joints:
            name = joint.config.name
            path = paths.get(name, joint.config.bundle)
            if path is None:
                continue
            try:
                loaded |= load_tested({path} - loaded.keys())
                if stream := self._feeds[joint.config.source].stream:
                    joint.tap.check(stream.info, loaded[path].signal)
            except (InputError, OSError, SelfTestError) as error:
                log.error("joint %s keeps its old bundle: %s", name, error)
            else:
                joint.model.offer(path, loaded[path])


def _apart_from_bundles(config: Config) -> object:
    joints = [dataclasses.replace(each, bundle=Path()) for each in config.joints]
    return replace(config.tables, joint={}), joints
