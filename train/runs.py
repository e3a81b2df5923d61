"""The folder that `train` writes and `export` reads.

    run.json          settings, split and metrics
    weights-ID.npz    the network's parameters, or the forest's ONNX file
    windows-ID.npz    training, validation and test windows, so export needs no recordings

`run.json` names the ID and is replaced last, so the folder always holds one whole run.
"""

import dataclasses
import secrets
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import torch
from msgspec.structs import replace
from torch import nn

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.atomic import replacing
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.core.versions import Record, decode_versioned
from gearsift.edge.model.bundle.classifier import ClassifierSpec, Measured
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.train.data.examples import Examples, WindowSet
from gearsift.train.fitting import Epoch, predict
from gearsift.train.forest import GrownForest
from gearsift.train.recipes import Forest, Schedule, find_recipe
from gearsift.train.scoring import measure

FORMAT_VERSION = 2
_RECORD = "run.json"
_PARTS = {"training": WindowSet, "validation": Examples, "test": Examples}
_ID_BYTES = 6


class Span(Record, frozen=True, kw_only=True):
    path: str
    start_s: float
    end_s: float


class RunRecord(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]+$")] = msgspec.field(
        default_factory=lambda: secrets.token_hex(_ID_BYTES)
    )
    signal: SignalSpec
    classifier: ClassifierSpec
    input_shape: tuple[int, ...]  # of one window's features
    seed: int
    schedule: Schedule | None  # a forest has none
    measured: Measured  # of the model before export
    history: list[Epoch]
    parts: dict[str, list[Span]]  # what went to training, validation and the test


@dataclass(frozen=True)
class Run:
    record: RunRecord
    model: nn.Module | GrownForest  # a network is on the CPU, in evaluation mode
    training: WindowSet
    validation: Examples
    test: Examples

    def diagnoser(self) -> Diagnoser:
        """The gateway's path, with the unexported model in the runtime's place."""
        return Diagnoser(self.record.signal, self.record.classifier, logits_of(self.model))

    def weights(self) -> dict[str, Any]:
        if isinstance(self.model, GrownForest):
            return {"onnx": np.frombuffer(self.model.onnx_file, np.uint8)}
        return {name: tensor.numpy() for name, tensor in self.model.state_dict().items()}


def logits_of(model: nn.Module | GrownForest) -> Callable[[Float32], Float32]:
    return model if isinstance(model, GrownForest) else partial(predict, model)


def save_run(run: Run, folder: Path) -> None:
    """Replace any earlier run in `folder`, and leave other files there alone."""
    windows = {
        f"{part}_{field}": array
        for part in _PARTS
        for field, array in vars(getattr(run, part)).items()
    }
    ours = _array_files(folder, run.record.id)
    try:
        for path, arrays in zip(ours, (run.weights(), windows), strict=True):
            with replacing(path) as file:
                np.savez(file, **arrays)
        with replacing(folder / _RECORD) as file:
            file.write(msgspec.json.format(msgspec.json.encode(run.record)))
    except BaseException:
        record = folder / _RECORD
        if not (record.is_file() and run.record.id.encode() in record.read_bytes()):
            for path in ours:
                path.unlink(missing_ok=True)
        raise
    for pattern in _array_files(folder, "[0-9a-f]" * 2 * _ID_BYTES):
        for earlier in set(folder.glob(pattern.name)) - set(ours):
            earlier.unlink()


def load_run(folder: Path) -> Run:
    if not (folder / _RECORD).is_file():
        raise InputError(f"{folder} holds no {_RECORD}: name a folder that 'gearsift train' wrote")
    try:
        return _load(folder)
    except InputError:
        raise
    except (EOFError, KeyError, OSError, RuntimeError, ValueError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder} is damaged ({cause}): copy it again, or train again") from error


def _load(folder: Path) -> Run:
    fields = decode_versioned((folder / _RECORD).read_bytes(), FORMAT_VERSION, "run", folder)
    record = msgspec.convert(fields, RunRecord)
    weights, windows = map(_read_arrays, _array_files(folder, record.id))
    parts: dict[str, Any] = {
        part: kind(*(windows[f"{part}_{field.name}"] for field in dataclasses.fields(kind)))
        for part, kind in _PARTS.items()
    }
    learner = find_recipe(record.classifier.recipe).learner
    if isinstance(learner, Forest):
        return _upgraded(Run(record, GrownForest(weights["onnx"].tobytes()), **parts))
    network = learner.build(record.input_shape[0], len(record.classifier.labels))
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return _upgraded(Run(record, network.eval(), **parts))


def _upgraded(run: Run) -> Run:
    """Version 1 did not score the verdicts. With no `reach`, they stay as they were."""
    if run.record.format_version > 1:
        return run
    diagnoser = run.diagnoser()
    measured = replace(
        run.record.measured,
        validation=measure(diagnoser, run.validation),
        test=measure(diagnoser, run.test),
    )
    record = replace(run.record, format_version=FORMAT_VERSION, measured=measured)
    return dataclasses.replace(run, record=record)


def _array_files(folder: Path, run_id: str) -> tuple[Path, Path]:
    return folder / f"weights-{run_id}.npz", folder / f"windows-{run_id}.npz"


def _read_arrays(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return dict(np.load(file, allow_pickle=False))
