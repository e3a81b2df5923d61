"""What a joint is judged by: its configured bundle, one that it learned, or none yet."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import msgspec

from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.model.bundle.archive import read_bundle, write_bundle
from gearsift.edge.model.bundle.manifest import Manifest
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.monitor.intake import own_signal
from gearsift.edge.monitor.joint import Joint
from gearsift.edge.monitor.learning import Learning, Progress, signal_to_learn
from gearsift.edge.monitor.state import OwnBaseline, SaveSchedule
from gearsift.edge.service.bundles import Loaded, load_tested
from gearsift.edge.store.joint_folder import JointFolder, read_arrays, write_arrays

_DRIFT_SAVED_S = 7200.0
_DAMAGED = "its gearbox has an alarm, and learning would take that for health; give it a `bundle`"
_Outcome = TypeVar("_Outcome")

log = logging.getLogger(__name__)


class _SavedDrift(msgspec.Struct, kw_only=True):
    """Heads the running means, one for each condition."""

    version: int = 1
    bundle: str | None
    conditions: list[str]


class Background:
    """Does slow work beside the analysis, in order. In a fast replay, the analysis waits for it."""

    def __init__(self, *, waited_for: bool) -> None:
        self._waited_for, self._thread = waited_for, ThreadPoolExecutor(1, "background")

    def submit(self, work: Callable[[], _Outcome]) -> Future[_Outcome]:
        outcome = self._thread.submit(work)
        if self._waited_for:
            wait([outcome])
        return outcome

    def close(self) -> None:
        self._thread.shutdown()


class JointModel:
    """What the joint learns stands in for the bundle that was configured then, and for no other.

    `unclaimed` says why it should not begin to learn by itself. For the analysis thread alone.
    """

    def __init__(
        self,
        joint: Joint,
        folder: JointFolder,
        needed_s: float,
        background: Background,
        unclaimed: str | None,
    ) -> None:
        self._joint, self._folder, self._needed_s = joint, folder, needed_s
        self._background, self._unclaimed = background, unclaimed
        self.path: Path | None = None  # of the bundle that is configured, even if unusable
        self.error: Exception | None = None  # why that, or the one that it learned, is unusable
        self.problem: str | None = None  # why what it learns is not being kept
        self._configured: Loaded | None = None  # the latest that was usable
        self._freezing: tuple[OwnBaseline, Future[Diagnoser]] | None = None
        self._drift_schedule = SaveSchedule(_DRIFT_SAVED_S)

    @property
    def _given(self) -> Diagnoser | None:
        return self._configured.diagnoser if self._configured else None

    @property
    def _key(self) -> str:
        """In the state's `baselines`."""
        return (self._given and self._given.bundle_id) or ""

    def configure(self, loaded: Loaded) -> None:
        """A bundle that cannot be used changes nothing but this joint's alarms."""
        joint, self.path = self._joint, loaded.path
        if loaded.error:
            self._fail(loaded.error, str(loaded.error))
            return
        first, before, self._configured = self._configured is None, self._key, loaded
        if before != self._key:
            self.save()
            joint.learning = self._freezing = None
        own = joint.state.baselines.get(self._key)
        if before != self._key or not (own and own.learned and joint.diagnoser):
            self._choose()
        else:
            self._fail(None, None)
        if not first and loaded.path and own:
            log.info("joint %s keeps its own baseline for %s", joint.name, loaded.path)
        elif not first and loaded.path:
            log.info("joint %s now uses %s", joint.name, loaded.path)

    def relearn(self) -> None:
        self._begin_learning()
        self._joint.learning = self._freezing = None
        self._choose()

    def check_relearning(self) -> None:
        if self._configured is None:
            raise InputError(f"its bundle must be mended first: {self.error}")

    def signal_for(self, source: SignalInfo) -> SignalSpec | None:
        """Learning begins here, as only the first samples show what there is to learn."""
        joint = self._joint
        if joint.is_learning and not joint.learning:
            given = self._given
            signal = given.signal if given else signal_to_learn(own_signal(joint.config, source))
            joint.learning = Learning(
                joint.state.baselines[self._key].round, signal, self._needed_s
            )
            try:
                saved = read_arrays(self._folder.progress, Progress)
                if saved and saved[0].round == joint.learning.round:
                    joint.learning.resume(*saved)
            except (InputError, TypeError, ValueError) as error:
                self._tell(f"learns afresh, as {error}")
        return joint.signal

    def advance(self, seconds: float) -> None:
        """Count time in which the sensor worked."""
        joint = self._joint
        if joint.learning and joint.learning.advance(seconds):
            self.save()
            if joint.learning.overdue and not self._freezing:
                self._freezing = joint.state.baselines[self._key], self._freeze(joint.learning)
        elif joint.drift.means and self._drift_schedule.is_due_after(seconds):
            self.save()
        if self._freezing and self._freezing[1].done():
            (own, frozen), self._freezing = self._freezing, None
            if error := frozen.exception():
                log.warning("joint %s goes on learning: %s", joint.name, error)
                self.problem = f"it goes on learning: {error}"
            else:
                own.learned, self.problem = True, None
                if joint.learning:
                    joint.loudest_rms = own.loudest_rms = joint.learning.learner.loudest_rms
                joint.judge_by(frozen.result())
                self._background.submit(self._folder.progress.unlink)

    def save(self) -> None:
        """A full disk costs the memory of a restart, and must not stop the monitor."""
        joint, means = self._joint, self._joint.drift.means
        header: msgspec.Struct
        if joint.learning:
            path, (header, arrays) = self._folder.progress, joint.learning.snapshot()
        elif means:
            header = _SavedDrift(bundle=joint.bundle_id, conditions=list(means))
            path, arrays = self._folder.drift, [each.astype("f4") for each in means.values()]
        else:
            return

        def write() -> None:
            try:
                write_arrays(path, header, arrays)
                self.problem = None
            except OSError as error:
                if not self.problem:
                    log.warning("cannot write %s: %s", path, error.strerror)
                self.problem = (
                    f"cannot write {path} ({error.strerror}), so a restart would set it back"
                )

        self._background.submit(write)

    def _choose(self) -> None:
        joint, given = self._joint, self._given
        own, withheld = joint.state.baselines.get(self._key), None
        joint.loudest_rms = own.loudest_rms if own else 0.0
        # Its file may have been written just before the power failed.
        if own and (own.learned or self._folder.learned(own.round).is_file()):
            own.learned, loaded = True, load_tested(self._folder.learned(own.round))
            self._judge_by(loaded.diagnoser)
            damage = f"its baseline {loaded.path} is damaged or missing ({loaded.error})"
            self._fail(loaded.error, damage if loaded.error else None)
        else:
            if given and not own:
                self._judge_by(given)
            else:
                withheld = _DAMAGED if joint.state.is_damaged else None if own else self._unclaimed
                if not (withheld or own):
                    self._begin_learning()
                    announce = self._tell if joint.state.judged_by else self._log
                    announce("has no baseline, and learns one from now on: it must be sound")
                joint.judge_by(None, learning=not withheld)
            self._fail(None, None)
        joint.alarms.withhold_baseline(withheld)

    def _judge_by(self, diagnoser: Diagnoser | None) -> None:
        joint = self._joint
        joint.judge_by(diagnoser)
        try:
            saved = None if joint.drift.means else read_arrays(self._folder.drift, _SavedDrift)
        except InputError as error:  # it builds up again within a few windows
            log.warning("%s", error)
            return
        if saved and saved[0].bundle == joint.bundle_id:
            means = (each.astype(float) for each in saved[1])
            joint.drift.means = dict(zip(saved[0].conditions, means, strict=False))

    def _begin_learning(self) -> None:
        """The files of earlier rounds stay."""
        state, latest = self._joint.state, self._folder.latest_round()
        number = max(state.rounds, 0 if latest is None else latest + 1)
        state.baselines[self._key], state.rounds = OwnBaseline(number), number + 1

    def _fail(self, error: Exception | None, detail: str | None) -> None:
        joint = self._joint
        serving = bool(joint.diagnoser or joint.is_learning)
        if error and str(error) != str(self.error):
            log.error("joint %s%s: %s", joint.name, " keeps its old bundle" * serving, detail)
        self.error = error
        joint.alarms.set_bundle_fault(detail, judging=serving)

    def _log(self, news: str) -> None:
        log.info("joint %s %s", self._joint.name, news)

    def _tell(self, news: str) -> None:
        self._log(news)
        self._joint.alarms.note(f"this joint {news}")

    def _freeze(self, learning: Learning) -> Future[Diagnoser]:
        freezer, name = learning.freezer(), self._joint.name
        path, configured = self._folder.learned(learning.round), self._configured

        def freeze() -> Diagnoser:
            model = read_bundle(configured.path) if configured and configured.path else None
            if model and model.manifest.signal != learning.signal:
                raise InputError("its bundle's file has changed: reload or restart the service")
            bundle = freezer(model if model and isinstance(model.manifest, Manifest) else None)
            write_bundle(bundle, path)
            assert bundle.manifest.baseline
            log.info("joint %s has learned %s: %s", name, path, bundle.manifest.baseline.describe())
            return Diagnoser.load(path)

        return self._background.submit(freeze)
