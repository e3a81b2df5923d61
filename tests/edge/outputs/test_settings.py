import socket
import subprocess
import sys

import msgspec
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.outputs.settings import ModbusSettings, MqttSettings, PrometheusSettings
from support.outputs import context

LOGIN = {"username": "gateway", "password_file": "password"}


def mqtt(**keys):
    return msgspec.convert({"host": "broker.example"} | keys, MqttSettings)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"host": "mqtt://broker"}, "`host`"),
        ({"host": "broker:1883"}, "`host`"),
        ({"host": "a..b"}, "`host`"),
        ({"prefix": "plant/#"}, "`prefix`"),
        ({"prefix": "plant/"}, "`prefix`"),
        ({"prefix": "$SYS"}, "`prefix`"),
        ({"client_id": "a\0"}, "`client_id`"),
        ({"password_file": "password"}, "`username`"),
        ({"key_file": "key"}, "`cert_file`"),
        ({"tls": False, "ca_file": "ca.pem"}, "`tls = false`"),
        (LOGIN, "unencrypted"),
    ],
)
def test_unusable_mqtt_settings_are_refused_by_name(keys, named):
    with pytest.raises(msgspec.ValidationError, match=named):
        mqtt(**keys)


@pytest.mark.parametrize(
    ("keys", "encrypted", "port"),
    [
        ({}, False, 1883),
        ({"ca_file": "ca.pem"}, True, 8883),
        ({"port": 8883}, True, 8883),
        (LOGIN | {"tls": True, "port": 443}, True, 443),
        (LOGIN | {"tls": False}, False, 1883),
        (LOGIN | {"host": "::1"}, False, 1883),
    ],
)
def test_tls_and_the_port_follow_each_other(keys, encrypted, port):
    assert (mqtt(**keys).encrypted, mqtt(**keys).broker_port) == (encrypted, port)


@pytest.mark.parametrize("kind", [ModbusSettings, PrometheusSettings])
def test_listeners_default_to_loopback_and_an_unprivileged_port(kind):
    assert kind().address == "127.0.0.1"
    assert kind().port >= 1024
    with pytest.raises(msgspec.ValidationError, match="address"):
        msgspec.convert({"address": ""}, kind)  # which the system would take as every interface


@pytest.mark.parametrize("kind", [ModbusSettings, PrometheusSettings])
def test_a_port_in_use_is_refused(kind):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(InputError, match=rf"port {port} \(Address already in use\).*`port`"):
            kind(port=port).open(context())


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "gearsift.edge.outputs.prometheus", raising=False)
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    with pytest.raises(InputError, match="'prometheus' extra"):
        PrometheusSettings().open(context())


def test_reading_the_settings_imports_no_network_library():
    program = "import sys, gearsift.edge.outputs.settings; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"paho", "pymodbus", "prometheus_client", "ssl", "asyncio"} & set(loaded)
