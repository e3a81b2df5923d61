import http.client
import socket
from contextlib import closing
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gearsift.edge.outputs.settings import PrometheusSettings
from support.broker import DEADLINE_S, free_port
from support.outputs import context, joint_status, status

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def port():
    return free_port()


def scrape(port):
    """Values by the metric's name, followed by its labels other than site and gateway."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE_S)) as connection:
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
    values = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            assert (sample.labels.pop("site"), sample.labels.pop("gateway")) == ("plant", "cell")
            values[sample.name.removeprefix("gearsift_"), *sample.labels.values()] = sample.value
    return values


def test_metrics_follow_the_latest_status_in_base_units(opened, port):
    output = opened(PrometheusSettings(port=port), context())
    output.publish(status())
    worn = joint_status("J2", state="fault", label="tooth", gearbox_alarm=True, lost_samples=5)
    troubles = {"dropped_events": {"stdout": 3}, "problems": {"history": "full"}}
    output.publish(status(joint_status(), worn, heartbeat=9, **troubles))

    values = scrape(port)
    assert (values["valid",], values["heartbeats_total",]) == (1, 9)
    assert [key for key, value in values.items() if key[0] in ("state", "fault") and value] == [
        ("state", "J1", "healthy"),
        ("state", "J2", "fault"),
        ("fault", "J2", "tooth"),
    ]
    assert (values["gearbox_alarm", "J1"], values["gearbox_alarm", "J2"]) == (0, 1)
    assert values["latency_seconds", "J1"] == pytest.approx(0.04)
    assert values["lost_samples_total", "J2"] == 5
    assert values["dropped_events_total", "stdout"] == 3
    assert values["problem", "history"] == 1
    assert ("speed_rpm", "J1") not in values


def test_no_joint_looks_healthy_without_a_fresh_status(opened, port, clock):
    output = opened(PrometheusSettings(port=port), context())
    assert scrape(port) == {("valid",): 0}
    output.publish(status())
    clock.now += 4
    assert scrape(port) == {("valid",): 0, ("status_age_seconds",): 4, ("heartbeats_total",): 1}


def test_a_shelved_or_learning_joint_is_not_healthy(opened, port):
    shelved = joint_status(
        state="shelved", shelved_until=datetime.fromtimestamp(2e9, UTC), bundle="ab12"
    )
    learning = joint_status("J2", state="learning", learned=0.25, test_alarm=True)
    opened(PrometheusSettings(port=port), context()).publish(status(shelved, learning))
    values = scrape(port)
    assert (values["state", "J1", "healthy"], values["state", "J1", "shelved"]) == (0, 1)
    assert values["shelved_until_timestamp_seconds", "J1"] == 2e9
    assert values["bundle_info", "ab12", "J1"] == 1
    assert (values["learned_ratio", "J2"], values["unacknowledged", "J2"]) == (0.25, 1)


def test_names_stay_text(opened, port):
    name = 'a"} 1\n\\épaule'
    opened(PrometheusSettings(port=port), context([name])).publish(status(joint_status(name)))
    assert scrape(port)["windows_total", name] == 10


def test_a_silent_client_holds_up_neither_others_nor_a_restart(opened, port):
    output = opened(PrometheusSettings(port=port), context())
    with socket.create_connection(("127.0.0.1", port)):
        assert scrape(port) == {("valid",): 0}
        output.close()
        opened(PrometheusSettings(port=port), context())
        assert scrape(port) == {("valid",): 0}
