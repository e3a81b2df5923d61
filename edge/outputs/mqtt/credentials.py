"""Read the password and the certificates. No message from here quotes a file's contents."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gearsift.edge.core.errors import InputError
from gearsift.edge.outputs.settings import MqttSettings

_MAX_PASSWORD_BYTES = 65_535  # MQTT's own limit


@dataclass(frozen=True)
class Credentials:
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None


def load_credentials(settings: MqttSettings, folder: Path) -> Credentials:
    password = _password(folder / settings.password_file) if settings.password_file else None
    return Credentials(password, _tls(settings, folder) if settings.encrypted else None)


def _password(path: Path) -> str:
    with _reading("password_file", path, "UTF-8 text"):
        if path.stat().st_size > _MAX_PASSWORD_BYTES:
            raise InputError(f"`password_file` {path} is over 64 KiB: name the password's file")
        password = path.read_text(encoding="utf-8-sig").strip()
    if not password or "\n" in password:
        raise InputError(f"`password_file` {path} must hold one line: write only the password")
    return password


def _tls(settings: MqttSettings, folder: Path) -> ssl.SSLContext:
    """A context that verifies the broker's certificate and its name."""
    if settings.ca_file:
        with _reading("ca_file", folder / settings.ca_file, "a PEM certificate"):
            context = ssl.create_default_context(cafile=folder / settings.ca_file)
    else:
        context = ssl.create_default_context()
    if settings.cert_file:
        certificate = folder / settings.cert_file
        key = folder / (settings.key_file or settings.cert_file)
        with _reading("cert_file", certificate, "a PEM certificate"):
            ssl.create_default_context(cafile=certificate)  # so that the right file is blamed
        with _reading("key_file", key, "the certificate's key, as PEM without a passphrase"):
            context.load_cert_chain(certificate, key, password="")  # never prompts
    return context


@contextmanager
def _reading(key: str, path: Path, expected: str) -> Iterator[None]:
    try:
        yield
    except (ssl.SSLError, UnicodeDecodeError):
        raise InputError(f"`{key}` {path} is not {expected}: replace it") from None
    except OSError as error:
        raise InputError(
            f"`{key}` {path} cannot be read ({error.strerror}): "
            "name a file that the service's user may read"
        ) from error
