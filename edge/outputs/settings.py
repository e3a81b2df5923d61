"""The outputs' tables in the configuration file. docs/outputs.md explains every key.

An output's library is imported only when it is opened, so one that is not configured costs
neither memory nor time.
"""

import ipaddress
import re
from typing import Annotated, ClassVar, Literal

import msgspec

from gearsift.edge.core.errors import InputError, about, needs_extra
from gearsift.edge.core.settings import Port, Settings, Text
from gearsift.edge.outputs.base import Output, OutputContext

_HOST_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", re.ASCII)
_MQTT_PORT, _MQTT_TLS_PORT = 1883, 8883


class OutputSettings(Settings, frozen=True, kw_only=True):
    consumer: ClassVar[str | None] = None  # its name in the outbox, if it must miss no alarm

    @property
    def carries_motion(self) -> bool:
        """Whether the controller's reports can come in over the same connection."""
        return False

    def open(self, context: OutputContext) -> Output:
        raise NotImplementedError


class StdoutSettings(OutputSettings, frozen=True, kw_only=True):
    windows: bool = False  # also print every window's result

    def open(self, context: OutputContext) -> Output:
        from gearsift.edge.outputs.stdout import StdoutOutput

        return StdoutOutput()


class MqttSettings(OutputSettings, frozen=True, kw_only=True):
    consumer: ClassVar[str | None] = "mqtt"

    host: Text
    port: Port | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    prefix: Text = "gearsift"
    client_id: Text | None = None
    username: Text | None = None
    password_file: Text | None = None
    tls: bool | None = None  # by default, if the port or a certificate calls for it
    ca_file: Text | None = None
    cert_file: Text | None = None
    key_file: Text | None = None
    status_s: Annotated[float, msgspec.Meta(ge=0.5, le=3600)] = 10.0
    keepalive_s: Annotated[int, msgspec.Meta(ge=5, le=3600)] = 15

    def __post_init__(self) -> None:
        _check_host("host", self.host)
        for key, value in msgspec.structs.asdict(self).items():
            if isinstance(value, str) and not value.isprintable():
                raise InputError(f"`{key}` holds a control character: remove it")
        if re.search(r"[+#]|^[$/]|/$|//", self.prefix):
            raise InputError("`prefix` must be topic levels without + # or $, like plant/gearsift")
        if self.password_file and not self.username:
            raise InputError("`password_file` needs a `username`: add it")
        if self.key_file and not self.cert_file:
            raise InputError("`key_file` needs a `cert_file`: add it")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise InputError("`tls = false` would ignore the certificates: remove one or the other")
        unencrypted_by_default = self.tls is None and not self.encrypted
        if self.password_file and unencrypted_by_default and not _is_loopback(self.host):
            raise InputError(
                "the password would cross the network unencrypted: "
                "set `tls = true`, or `tls = false` to accept that"
            )

    @property
    def carries_motion(self) -> bool:
        return True

    @property
    def encrypted(self) -> bool:
        if self.tls is None:
            return bool(self.ca_file or self.cert_file) or self.port == _MQTT_TLS_PORT
        return self.tls

    @property
    def broker_port(self) -> int:
        return self.port or (_MQTT_TLS_PORT if self.encrypted else _MQTT_PORT)

    def open(self, context: OutputContext) -> Output:
        with needs_extra("mqtt", "[mqtt]"):
            from gearsift.edge.outputs.mqtt.output import MqttOutput

        with about("mqtt"):
            return MqttOutput(self, context)


class _ListenerSettings(OutputSettings, frozen=True, kw_only=True):
    address: Text = "127.0.0.1"

    def __post_init__(self) -> None:
        _check_host("address", self.address)


class ModbusSettings(_ListenerSettings, frozen=True, kw_only=True):
    port: Port = 5020  # Modbus's own 502 needs a privilege that the service does not have
    allow: Annotated[tuple[Text, ...], msgspec.Meta(min_length=1, max_length=256)] | None = None
    read_only: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for entry in self.allow or ():
            try:
                ipaddress.ip_network(entry)
            except ValueError:
                raise InputError(
                    f"`allow` holds {entry!r}: write an address like 10.0.4.21, "
                    "or a network like 10.0.4.0/24"
                ) from None

    @property
    def carries_motion(self) -> bool:
        return not self.read_only

    def open(self, context: OutputContext) -> Output:
        with needs_extra("modbus", "[modbus]"):
            from gearsift.edge.outputs.modbus.server import ModbusOutput

        with about("modbus"):
            return ModbusOutput(self, context)


class PrometheusSettings(_ListenerSettings, frozen=True, kw_only=True):
    port: Port = 9464

    def open(self, context: OutputContext) -> Output:
        with needs_extra("prometheus", "[prometheus]"):
            from gearsift.edge.outputs.prometheus import PrometheusOutput

        with about("prometheus"):
            return PrometheusOutput(self.address, self.port, context)


def _check_host(key: str, host: str) -> None:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        if not _HOST_NAME.fullmatch(host):
            raise InputError(
                f"`{key}` must be a host name or an IP address alone: give any port in `port`"
            ) from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
