"""Read and write a bundle's zip file, which holds no pickle and no code."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.atomic import check_replaceable, replacing
from gearsift.edge.core.errors import InputError, SelfTestError
from gearsift.edge.core.limits import MAX_BUNDLE_BYTES
from gearsift.edge.core.versions import decode_versioned
from gearsift.edge.model.bundle.manifest import FORMAT_VERSION, AnyManifest, Manifest

_MANIFEST = "manifest.json"
# What zipfile, zlib, JSON and NPY readers raise for bytes that are not what they claim to be.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class References(NamedTuple):
    """Windows, and what each stage made of them when the bundle was written."""

    windows: Float32  # (count, axes, length)
    features: Float32
    logits: Float32
    # A baseline alone has neither of these, nor has a bundle of format version 1.
    rpm: Float64 | None = None  # at which each window was taken to run; NaN for unknown
    familiarity: Float64 | None = None  # (count, ways): each one's distances from its best class


@dataclass(frozen=True)
class AnyBundle:
    """In a baseline alone, the model and the references' features and logits are empty."""

    manifest: AnyManifest
    model: bytes
    references: References


@dataclass(frozen=True)
class Bundle(AnyBundle):
    """One that is known to hold a classifier."""

    manifest: Manifest


def check_bundle_path(path: Path) -> None:
    """Refuse, before the work, a path that cannot be written or that holds something else."""
    is_bundle = zipfile.is_zipfile(path) and zipfile.Path(path, _MANIFEST).exists()
    check_replaceable(path, ".gsift", *[path.suffix.lower()] * is_bundle)


def write_bundle(bundle: AnyBundle, path: Path) -> None:
    """Write atomically. The same bundle always gives the same bytes."""
    members = dict.fromkeys(_model_names(bundle.manifest), bundle.model)
    for name, array in bundle.references._asdict().items():
        if array is not None:
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            members[f"reference/{name}.npy"] = buffer.getvalue()
    fields = msgspec.to_builtins(bundle.manifest)
    fields["checksums"] = _checksums(fields, members)
    manifest = json.dumps(fields, indent=2, ensure_ascii=False).encode()
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {_MANIFEST: manifest, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_bundle(path: Path) -> AnyBundle:
    """Read a bundle and check its checksums.

    Raises InputError for a file that is no usable bundle, and SelfTestError for a bundle whose
    content has changed since it was written.
    """
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}: name a bundle from 'gearsift export' or 'baseline'")
    with path.open("rb") as file:
        try:
            return _unpack(zipfile.ZipFile(file), path)
        except InputError:
            raise
        except SelfTestError as error:
            raise SelfTestError(f"{path}: {error}: copy or export the bundle again") from error
        except _DAMAGE as error:
            raise InputError(
                f"{path} is truncated or is not a gearsift bundle ({error}): "
                "copy or export it again"
            ) from error


def _unpack(archive: zipfile.ZipFile, path: Path) -> AnyBundle:
    if sum(member.file_size for member in archive.infolist()) > MAX_BUNDLE_BYTES:
        raise InputError(
            f"{path} unpacks to more than the limit of {MAX_BUNDLE_BYTES >> 20} MiB: "
            "export a smaller model"
        )
    fields = decode_versioned(_member(archive, _MANIFEST), FORMAT_VERSION, "bundle", path)
    manifest = msgspec.convert(fields, AnyManifest if _is_baseline_alone(fields) else Manifest)
    references = {
        field: name
        for field in References._fields
        if (name := f"reference/{field}.npy") in manifest.checksums
        or field not in References._field_defaults
    }
    models = _model_names(manifest)
    members = {name: _member(archive, name) for name in (*references.values(), *models)}
    for name, checksum in _checksums(fields, members).items():
        if manifest.checksums.get(name) != checksum:
            raise SelfTestError(f"{name} does not match its checksum")
    arrays = {
        field: np.load(io.BytesIO(members[name]), allow_pickle=False)
        for field, name in references.items()
    }
    return AnyBundle(manifest, b"".join(members[name] for name in models), References(**arrays))


def _is_baseline_alone(fields: dict[str, Any]) -> bool:
    return bool(fields.get("baseline")) and "classifier" not in fields


def _model_names(manifest: AnyManifest) -> list[str]:
    return [f"model.{manifest.model.format}"] if isinstance(manifest, Manifest) else []


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    with archive.open(member) as file:
        try:
            return file.read(member.file_size)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise SelfTestError(f"{name} does not match its checksum") from error


def _checksums(fields: dict[str, Any], members: dict[str, bytes]) -> dict[str, str]:
    """The manifest's own checksum covers its values, whatever their layout in the file."""
    values = {key: value for key, value in fields.items() if key != "checksums"}
    contents = {_MANIFEST: json.dumps(values, sort_keys=True).encode(), **members}
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
