"""A joint's first days: gather its healthy windows, and then freeze them as a bundle."""

import copy
import io
import logging
import math
from concurrent.futures import Future
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from gearsift.edge.core.blocks import Condition, SignalInfo
from gearsift.edge.core.errors import InputError, SelfTestError
from gearsift.edge.core.limits import MIN_BASELINE_WINDOW
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.archive import read_bundle, write_bundle
from gearsift.edge.model.bundle.manifest import Manifest
from gearsift.edge.model.bundling import WINDOW, bundle_of, with_references
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.novelty.learner import Learner
from gearsift.edge.recordings.catalog.signal import signal_like
from gearsift.edge.service.config import JointConfig
from gearsift.edge.service.intake.channels import pick
from gearsift.edge.service.memory.ledger import LedgerFile, learned_name

_FILE_NAME = "learning.npz"
_STRETCHES = 21  # into which the time is cut: a shift each, in a week
_SAVES = 84  # in all, which spares the flash card: one every two hours, in a week
_WINDOW_S = 0.2  # about: several fit into a short move
_RATE_DRIFT = 0.05  # relative: a sensor's measured rate differs from one start to the next

log = logging.getLogger(__name__)


class _Header(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    round: int
    signal: SignalSpec
    done_s: float
    regimes: list[Condition]


def signal_to_learn(joint: JointConfig, source: SignalInfo) -> SignalSpec:
    info = source.only(pick(source.names, joint.channels))
    window = 2 ** round(math.log2(_WINDOW_S * info.rate))
    return signal_like(info, min(max(window, MIN_BASELINE_WINDOW), WINDOW))


class Learning:
    """`model` is a bundle whose classifier, if it has one, the new baseline will join."""

    def __init__(
        self,
        joint: str,
        signal: SignalSpec,
        needed_s: float,
        ledger: LedgerFile,
        model: Path | None,
    ) -> None:
        self._joint, self._needed_s, self._ledger, self._model = joint, needed_s, ledger, model
        self._round = ledger.entries.round
        self.signal, self._done_s = signal, 0.0
        self._learner = Learner(signal, live=True)
        self._references = np.zeros((0, len(signal.channels), signal.window), np.float32)
        self._freezing: Future[tuple[str, Diagnoser]] | None = None
        self._resume()

    @property
    def progress(self) -> float:
        return min(math.floor(1000 * self._done_s / self._needed_s) / 1000, 0.999)

    @property
    def overdue(self) -> bool:
        """Its days are over, and it has not been able to freeze."""
        return self._done_s > self._needed_s

    def add(self, windows: Windows) -> None:
        self._learner.add(windows, int(_STRETCHES * self._done_s / self._needed_s))
        self._references = with_references(self._references, windows)

    def advance(self, seconds: float) -> tuple[str, Diagnoser] | None:
        """Count time in which the sensor worked. Once frozen: the bundle's file, and itself."""
        before = int(_SAVES * self._done_s / self._needed_s)
        self._done_s += seconds
        if (step := int(_SAVES * self._done_s / self._needed_s)) > before:
            self.save()
            if step >= _SAVES and not self._freezing:
                self._freezing = self._start_freezing()
        if self._freezing and self._freezing.done():
            outcome, self._freezing = self._freezing, None
            try:
                return outcome.result()
            except (InputError, OSError, SelfTestError) as error:
                log.warning("joint %s goes on learning: %s", self._joint, error)
        return None

    def save(self) -> None:
        kept, references = dict(self._learner.kept), self._references
        header = _Header(
            round=self._round, signal=self.signal, done_s=self._done_s, regimes=list(kept)
        )

        def content() -> bytes:
            encoded = np.frombuffer(msgspec.json.encode(header, enc_hook=float), np.uint8)
            np.savez(buffer := io.BytesIO(), encoded, references, *kept.values())
            return buffer.getvalue()

        self._ledger.store(_FILE_NAME, content)

    def discard(self) -> None:
        self._ledger.clerk.do((self._ledger.folder / _FILE_NAME).unlink)

    def _resume(self) -> None:
        path = self._ledger.folder / _FILE_NAME
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                encoded, references, *rows = (saved[name] for name in saved.files)
            header = msgspec.json.decode(encoded.tobytes(), type=_Header)
        except FileNotFoundError:
            return
        except Exception as error:  # a flipped bit in a zip can raise almost anything
            log.warning("joint %s learns afresh, as %s is damaged: %s", self._joint, path, error)
            return
        if header.round != self._round:
            return
        was, now = header.signal, self.signal
        same_rate = math.isclose(was.rate, now.rate, rel_tol=_RATE_DRIFT)
        if not (same_rate and (was.channels, was.unit) == (now.channels, now.unit)):
            log.warning("joint %s learns afresh, as its signal has changed", self._joint)
            return
        self.signal, self._done_s, self._references = was, header.done_s, references
        self._learner = Learner(was, live=True)
        self._learner.kept = dict(zip(header.regimes, rows, strict=True))

    def _start_freezing(self) -> Future[tuple[str, Diagnoser]]:
        learner, references = copy.copy(self._learner), self._references
        learner.kept = dict(learner.kept)  # the analysis goes on adding to its own

        def freeze() -> tuple[str, Diagnoser]:
            baseline = learner.fit(whole_stretches=True)
            model = read_bundle(self._model) if self._model else None
            model = model if model and isinstance(model.manifest, Manifest) else None
            if model and model.manifest.signal != self.signal:
                raise InputError(f"{self._model} has changed: reload or restart the service")
            path = self._ledger.folder / learned_name(self._round)
            write_bundle(bundle_of(baseline, self.signal, references, model), path)
            diagnoser = Diagnoser.load(path)
            log.info("joint %s has learned %s: %s", self._joint, path, baseline.describe())
            return path.name, diagnoser

        return self._ledger.clerk.do(freeze)
