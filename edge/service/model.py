"""What a joint is judged by: its configured bundle, one that it learned, or none yet."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.model.bundle.archive import AnyBundle, read_bundle, write_bundle
from gearsift.edge.model.bundle.manifest import Manifest
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.novelty.screening import Screened
from gearsift.edge.monitor.coarse import CoarseWatch
from gearsift.edge.monitor.intake import own_signal
from gearsift.edge.monitor.joint import Joint
from gearsift.edge.monitor.learning import (
    Freezer,
    Gathering,
    Learning,
    NewWay,
    Progress,
    signal_to_learn,
)
from gearsift.edge.monitor.state import OwnBaseline
from gearsift.edge.service.bundles import Loaded, load_tested
from gearsift.edge.store.joint_folder import JointFolder, read_arrays, write_arrays

_LEFT_OUT = "showed signs of damage while it learned, so its baseline is of the time before"
_FILE_CHANGED = "its bundle's file has changed: reload or restart the service"
_DAMAGED = "its gearbox has an alarm, and learning would take that for health; give it a `bundle`"
_Outcome = TypeVar("_Outcome")
_Frozen: TypeAlias = tuple[Diagnoser, Screened | None]

log = logging.getLogger(__name__)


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
        self._freezing: tuple[OwnBaseline, Future[_Frozen]] | None = None
        self._sketching: Future[CoarseWatch] | None = None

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
            joint.learning = joint.coarse = self._freezing = self._sketching = None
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
        self._joint.learning = self._joint.coarse = self._freezing = self._sketching = None
        self._choose()

    def check_relearning(self) -> None:
        if self._configured is None:
            raise InputError(f"its bundle must be mended first: {self.error}")

    def accept(self) -> None:
        """A joint that is learning has been told that its present work is sound."""
        joint = self._joint
        if joint.learning:
            joint.coarse = self._sketching = None
            joint.state.baselines[self._key].vouched_s = joint.learning.vouch()

    def signal_for(self, source: SignalInfo) -> SignalSpec | None:
        """Gathering begins here, as only the first samples show what there is to learn."""
        joint, alarms = self._joint, self._joint.state.alarms
        if joint.is_learning and not joint.learning:
            given = self._given
            signal = given.signal if given else signal_to_learn(own_signal(joint.config, source))
            own = joint.state.baselines[self._key]
            joint.learning = Learning(own.round, signal, self._needed_s)
            self._resume(joint.learning, self._folder.progress)
            joint.learning.vouch(own.vouched_s)
        if not (alarms.acceptable and joint.diagnoser):
            joint.new_way = None
        elif not joint.new_way or joint.new_way.round != alarms.changes:
            joint.new_way = NewWay(alarms.changes, joint.diagnoser.signal, self._needed_s)
            self._resume(joint.new_way, self._folder.new_way)
        return joint.signal

    def advance(self, seconds: float) -> None:
        """Count time in which the sensor worked, and take up what the background has finished."""
        joint, learning, new_way = self._joint, self._joint.learning, self._joint.new_way
        if learning:
            own = joint.state.baselines[self._key]
            if learning.advance(seconds):
                self.save()
                if learning.overdue and not self._freezing:
                    self._freeze(own, learning.freezer(), self._configured_model)
            self._watch_coarsely(own, learning)
        elif new_way and joint.diagnoser:
            if new_way.save_due:
                self.save()
            if joint.state.alarms.accepting and new_way.overdue and not self._freezing:
                new_way.ask_for_more()  # should this fail
                own = OwnBaseline(self._next_round(), loudest_rms=joint.loudest_rms)
                self._freeze(own, new_way.freezer(joint.diagnoser.sound), self._model_in_use())
        if self._freezing and self._freezing[1].done():
            self._take_frozen(*self._freezing)

    def save(self) -> None:
        """A full disk costs the memory of a restart, and must not stop the monitor."""
        joint = self._joint
        if joint.learning:
            path, (header, arrays) = self._folder.progress, joint.learning.snapshot()
        elif joint.new_way:
            path, (header, arrays) = self._folder.new_way, joint.new_way.snapshot()
            joint.new_way.save_due = False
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

    def _resume(self, gathering: Gathering, path: Path) -> None:
        try:
            saved = read_arrays(path, Progress)
            if saved and saved[0].round == gathering.round:
                gathering.resume(*saved)
        except (InputError, TypeError, ValueError) as error:
            self._tell(f"learns afresh, as {error}")

    def _watch_coarsely(self, own: OwnBaseline, learning: Learning) -> None:
        """Amid damage it keeps the baseline that shows it. Too little data is no failure."""
        joint = self._joint
        suspect = joint.coarse and joint.state.alarms.evidence.suspects_damage
        wanted = not (self._sketching or suspect)
        if wanted and (fitter := learning.coarse_fitter()):
            self._sketching = self._background.submit(fitter)
        if self._sketching and self._sketching.done():
            sketch, self._sketching = self._sketching, None
            if not (error := sketch.exception()):
                joint.coarse, own.watched = sketch.result(), True
            elif not isinstance(error, InputError):
                log.error("joint %s has no coarse baseline", joint.name, exc_info=error)

    def _take_frozen(self, own: OwnBaseline, frozen: Future[_Frozen]) -> None:
        joint, self._freezing = self._joint, None
        if error := frozen.exception():
            if not joint.state.is_damaged:  # which already says why
                log.warning("joint %s goes on learning: %s", joint.name, error)
            self.problem = f"it goes on learning: {error}"
            return
        if not (joint.learning or joint.state.alarms.accepting):  # damage has shown meanwhile
            return
        diagnoser, unsound = frozen.result()
        own.learned, self.problem, joint.state.baselines[self._key] = True, None, own
        if joint.learning:
            joint.loudest_rms = own.loudest_rms = joint.learning.learner.loudest_rms
        gathered = self._folder.progress if joint.learning else self._folder.new_way
        joint.judge_by(diagnoser)
        self._background.submit(partial(gathered.unlink, missing_ok=True))
        if unsound or joint.state.is_damaged:
            self._tell(_LEFT_OUT)

    def _choose(self) -> None:
        joint, given = self._joint, self._given
        own, withheld = joint.state.baselines.get(self._key), None
        joint.loudest_rms = own.loudest_rms if own else 0.0
        # Its file may have been written just before the power failed.
        if own and (own.learned or self._folder.learned(own.round).is_file()):
            own.learned, loaded = True, load_tested(self._folder.learned(own.round))
            joint.judge_by(loaded.diagnoser)
            damage = f"its baseline {loaded.path} is damaged or missing ({loaded.error})"
            self._fail(loaded.error, damage if loaded.error else None)
        else:
            if given and not own:
                joint.judge_by(given)
            else:
                blind = joint.state.is_damaged and not (own and own.watched)
                withheld = _DAMAGED if blind else None if own else self._unclaimed
                if not (withheld or own):
                    self._begin_learning()
                    announce = self._tell if joint.state.judged_by else self._log
                    announce("has no baseline, and learns one from now on: it must be sound")
                joint.judge_by(None, learning=not withheld)
            self._fail(None, None)
        joint.alarms.withhold_baseline(withheld)

    def _begin_learning(self) -> None:
        self._joint.state.baselines[self._key] = OwnBaseline(self._next_round())

    def _next_round(self) -> int:
        """The files of earlier rounds stay."""
        state, latest = self._joint.state, self._folder.latest_round()
        state.rounds = max(state.rounds, 0 if latest is None else latest + 1) + 1
        return state.rounds - 1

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

    def _configured_model(self) -> AnyBundle | None:
        """The classifier that a new baseline joins, if there is one."""
        path, given = self._configured.path if self._configured else None, self._given
        model = read_bundle(path) if path else None
        if model and given and model.manifest.signal != given.signal:
            raise InputError(_FILE_CHANGED)
        return model if model and isinstance(model.manifest, Manifest) else None

    def _model_in_use(self) -> Callable[[], AnyBundle]:
        own, wanted = self._joint.state.baselines.get(self._key), self._joint.bundle_id
        path = (
            self._folder.learned(own.round) if own else self._configured and self._configured.path
        )

        def read() -> AnyBundle:
            if not path or (model := read_bundle(path)).manifest.id != wanted:
                raise InputError(_FILE_CHANGED)
            return model

        return read

    def _freeze(
        self, own: OwnBaseline, freezer: Freezer, model: Callable[[], AnyBundle | None]
    ) -> None:
        name, path = self._joint.name, self._folder.learned(own.round)

        def freeze() -> _Frozen:
            bundle, unsound = freezer(model())
            write_bundle(bundle, path)
            assert bundle.manifest.baseline
            log.info("joint %s has learned %s: %s", name, path, bundle.manifest.baseline.describe())
            return Diagnoser.load(path), unsound

        self._freezing = own, self._background.submit(freeze)
