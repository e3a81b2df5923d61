"""What a joint is judged by: its configured bundle, one that it learned, or none yet."""

import logging
from pathlib import Path

from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.model.bundle.archive import read_bundle
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.selftest import self_test
from gearsift.edge.service.alarming import wording
from gearsift.edge.service.config import DAY_S, JointConfig, LearningSettings
from gearsift.edge.service.memory.learning import Learning, signal_to_learn
from gearsift.edge.service.memory.ledger import LedgerFile, joint_folder, read_ledger

log = logging.getLogger(__name__)


class Model:
    """What the joint learns stands in for the configured bundle, until another is configured.

    Used by the analysis thread alone, except that any thread may `offer`.
    """

    def __init__(
        self,
        joint: JointConfig,
        configured: Diagnoser | None,
        ledger: LedgerFile,
        settings: LearningSettings,
    ) -> None:
        self._joint, self._ledger, self._needed_s = joint, ledger, settings.days * DAY_S
        self._path, self._configured = joint.bundle, configured
        self._offered: list[tuple[Path, Diagnoser]] = []
        self.learning: Learning | None = None  # from the first samples, which show the signal
        self.diagnoser = configured
        self.damage: str | None = None  # why the baseline that it learned cannot be used
        entries = ledger.entries
        if entries.in_place_of != self._configured_id:
            self._forget()
        if entries.relearning:
            self.diagnoser = None
        elif entries.learned:
            self._load_learned(ledger.folder / entries.learned)

    def _load_learned(self, path: Path) -> None:
        """If it is damaged, the other joints go on, and this one waits for a person."""
        try:
            tested = self_test(path)
        except (InputError, OSError):
            tested = None
        if tested and tested.diagnoser:  # at worst it was slow, which a restart may cure
            self.diagnoser = tested.diagnoser_or_raise()
        else:
            self.diagnoser, self.damage = None, wording.damaged_baseline(path)

    @property
    def _configured_id(self) -> str | None:
        return self._configured.bundle_id if self._configured else None

    @property
    def bundle_id(self) -> str | None:
        return self.diagnoser.bundle_id if self.diagnoser else None

    @property
    def signal(self) -> SignalSpec | None:
        holder = self.diagnoser or self.learning
        return holder.signal if holder else None

    @property
    def progress(self) -> float | None:
        """Of learning, from 0 to 1."""
        if self.diagnoser or self.damage:
            return None
        return self.learning.progress if self.learning else 0.0

    def signal_for(self, source: SignalInfo) -> SignalSpec:
        if self.damage:
            raise InputError(self.damage)
        if signal := self.signal:
            return signal
        given = self._configured
        signal = given.signal if given else signal_to_learn(self._joint, source)
        self.learning = Learning(self._joint.name, signal, self._needed_s, self._ledger, self._path)
        return signal

    def offer(self, path: Path, diagnoser: Diagnoser) -> None:
        self._offered.append((path, diagnoser))

    def advance(self, seconds: float) -> bool:
        """Count time in which the sensor worked. Returns whether another bundle has taken over."""
        before, entries = self.bundle_id, self._ledger.entries
        while self._offered:
            self._path, self._configured = self._offered.pop(0)
            if entries.in_place_of != self._configured_id:
                self._forget()
            if entries.learned or entries.relearning:
                log.info(
                    "joint %s keeps its own baseline: its bundle is unchanged", self._joint.name
                )
            else:
                self.diagnoser = self._configured
                log.info("joint %s now uses %s", self._joint.name, self._path)
        if self.learning and (frozen := self.learning.advance(seconds)):
            (entries.learned, self.diagnoser), entries.relearning = frozen, False
            self._ledger.save()
            self.learning.discard()
            self.learning = None
        return self.bundle_id != before

    def relearn(self) -> None:
        self._forget()
        self._ledger.entries.relearning, self.diagnoser = True, None

    def _forget(self) -> None:
        """The files of earlier rounds stay."""
        entries = self._ledger.entries
        entries.round += 1
        entries.learned, entries.relearning = None, False
        entries.in_place_of, self.learning = self._configured_id, None
        entries.shown_in.clear()
        self.damage = None


def bundle_in_use(joint: JointConfig, state_dir: Path) -> Path | None:
    """The one that the monitor would judge this joint by, as far as this user may know."""
    folder = joint_folder(state_dir, joint.name)
    try:
        entries = read_ledger(folder)
    except PermissionError:
        return joint.bundle
    if entries.learned and entries.in_place_of == (
        read_bundle(joint.bundle).manifest.id if joint.bundle else None
    ):
        return folder / entries.learned
    return joint.bundle
