import gc
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.outputs.mqtt import backlog
from gearsift.edge.outputs.mqtt import output as sender
from gearsift.edge.outputs.settings import MqttSettings
from support.broker import Broker, wait_until
from support.outputs import context, joint_status, status, summary

ROOT = "gearsift/plant/cell"
ALARMS = f"{ROOT}/+/alarm"
ONLINE = f"{ROOT}/online"
PASSWORD = "s3cret pä55"
SECURE = {
    "username": "gateway",
    "password_file": "password",
    "ca_file": "ca.pem",
    "cert_file": "client.pem",
    "key_file": "client.key",
}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(sender, "_FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(sender, "RETRY_S", 0.05)
    monkeypatch.setattr(backlog, "RETRY_S", 0.05)


@pytest.fixture
def start_broker(system_tool, tmp_path):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Broker(system_tool, tmp_path, **options))


@pytest.fixture
def broker(start_broker):
    return start_broker()


@pytest.fixture
def secure_broker(start_broker):
    broker = start_broker(password=PASSWORD, tls=True)
    (broker.folder / "password").write_text(PASSWORD + " \r\n", encoding="utf-8-sig")  # Notepad's
    return broker


@pytest.fixture
def connect(start_broker, opened):  # in this order, so that outputs close before their broker
    def to(broker, surroundings=None, **keys):
        settings = MqttSettings(**{"host": "127.0.0.1", "port": broker.port} | keys)
        return opened(settings, surroundings or context(folder=broker.folder))

    return to


def problem_of(output):
    output.publish(status())
    return output.problem


def ids(messages):
    return [message.json["id"] for message in messages]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_closing_delivers_what_is_waiting_and_leaves_status_retained(
    broker, connect, monkeypatch, protocol
):
    monkeypatch.setattr(sender, "_SEND_ON_CLOSE_S", 60)
    monkeypatch.setattr(sender, "_CLOSE_S", 60)
    live, surroundings = broker.subscribe(), context()
    output = connect(broker, surroundings, protocol=protocol)
    latest = status(joint_status(), joint_status("J2", state="idle"), heartbeat=4)
    for event in (surroundings.outbox.add("J2"), summary(), latest):
        output.publish(event)
    output.close()

    assert surroundings.outbox.delivered == 1
    assert [message.payload for message in live.wait_for(ONLINE, 2)] == [b"online", b"offline"]
    assert live.matching(f"{ROOT}/J2/alarm")[0].json["label"] == "tooth"
    assert live.matching(f"{ROOT}/J1/summary")[0].json["windows"] == {"healthy": 3}
    late = {message.topic: message for message in broker.subscribe().wait_for("#", 4)}
    assert set(late) == {ONLINE, f"{ROOT}/status", f"{ROOT}/J1/status", f"{ROOT}/J2/status"}
    assert late[ONLINE].payload == b"offline"
    assert late[f"{ROOT}/status"].json["heartbeat"] == 4
    assert late[f"{ROOT}/J2/status"].json["state"] == "idle"
    assert late[f"{ROOT}/J2/status"].json["time"][:19] == latest.time.isoformat()[:19]


def test_status_is_sent_on_a_change_and_at_the_interval_while_it_keeps_coming(
    broker, connect, monkeypatch
):
    now = [0.0]
    monkeypatch.setattr(backlog, "monotonic", lambda: now[0])
    inbox, output = broker.subscribe(), connect(broker)
    steps = [(0, 1, "healthy"), (5, 2, "healthy"), (6, 3, "idle"), (17, 4, "idle"), (99, 0, None)]
    for count, (now[0], windows, state) in enumerate(steps, 1):
        if state:
            output.publish(status(joint_status(state=state, windows=windows)))
        output.publish(summary())  # goes last, so it shows that no status is due
        inbox.wait_for(f"{ROOT}/J1/summary", count)
    sent = inbox.matching(f"{ROOT}/J1/status")
    assert [message.json["windows"] for message in sent] == [1, 3, 4]


def test_every_alarm_arrives_in_order_after_an_outage(broker, connect):
    inbox, surroundings = broker.subscribe(ALARMS), context()
    outbox, output = surroundings.outbox, connect(broker, surroundings)
    output.publish(outbox.add())
    inbox.wait_for(ALARMS)
    wait_until(lambda: outbox.delivered == 1)
    broker.stop()
    assert f"no connection to 127.0.0.1 port {broker.port}" in wait_until(
        lambda: problem_of(output)
    )
    for number in range(200):
        output.publish(outbox.add(f"J{number % 2 + 1}"))
    assert outbox.delivered == 1

    broker.start()
    wait_until(lambda: outbox.delivered == 201 and 201 in ids(inbox.messages))
    assert list(dict.fromkeys(ids(inbox.messages))) == list(range(1, 202))
    assert problem_of(output) is None


def test_it_starts_without_a_broker_and_sends_what_an_earlier_run_left(broker, connect):
    inbox, surroundings = broker.subscribe(), context()
    broker.stop()
    surroundings.outbox.add("removed joint")
    output = connect(broker, surroundings)
    for _ in range(backlog.MAX_SUMMARIES + 5):
        output.publish(summary())
    assert "Connection refused" in wait_until(lambda: problem_of(output))
    assert output.dropped == 5

    broker.start()
    inbox.wait_for(f"{ROOT}/J1/summary", backlog.MAX_SUMMARIES)
    assert ids(inbox.matching(f"{ROOT}/removed joint/alarm")) == [1]


def test_a_broker_that_never_acknowledges_gets_it_all_again_after_its_crash(broker, connect):
    inbox, surroundings = broker.subscribe(), context()
    output = connect(broker, surroundings)
    output.publish(status())
    inbox.wait_for(f"{ROOT}/+/status", 2)
    broker.freeze()
    output.publish(surroundings.outbox.add())
    wait_until(lambda: output._alarms._batch)  # taken up for sending
    broker.stop(signal.SIGKILL)
    wait_until(lambda: problem_of(output))
    assert surroundings.outbox.delivered == 0

    broker.start()
    wait_until(lambda: surroundings.outbox.delivered == 1)
    late = broker.subscribe()
    assert late.wait_for(ONLINE)[0].payload == b"online"
    late.wait_for(f"{ROOT}/+/status", 2)


def test_closing_gives_up_on_a_frozen_broker(broker, connect, monkeypatch):
    inbox, surroundings = broker.subscribe(), context()
    output = connect(broker, surroundings, keepalive_s=3600)
    inbox.wait_for(ONLINE)
    broker.freeze()
    output.publish(surroundings.outbox.add())
    monkeypatch.setattr(sender, "_CLOSE_S", 0.1)
    output.close()
    wait_until(lambda: not output._thread.is_alive())
    assert surroundings.outbox.delivered == 0


def test_an_alarm_that_the_broker_refuses_waits_and_is_not_overtaken(start_broker, connect):
    broker = start_broker(denied=[f"{ROOT}/J1/alarm"])
    inbox, surroundings = broker.subscribe(), context()
    output = connect(broker, surroundings)
    output.publish(surroundings.outbox.add("J1"))
    output.publish(surroundings.outbox.add("J2"))
    assert "J1/alarm (Not authorized)" in wait_until(lambda: problem_of(output))
    inbox.wait_for(f"{ROOT}/+/status", 2)
    assert (surroundings.outbox.delivered, inbox.matching(ALARMS)) == (0, [])

    broker.denied = []
    broker.restart()
    assert ids(inbox.wait_for(ALARMS, 2)) == [1, 2]


def test_alarms_go_out_once_each_although_the_outbox_cannot_be_written(broker, connect):
    def fail(*_):
        raise OSError("disk full")

    inbox, surroundings = broker.subscribe(), context()
    surroundings.outbox.mark_delivered = fail
    output = connect(broker, surroundings)
    for _ in range(150):
        output.publish(surroundings.outbox.add())
    output.publish(summary())
    inbox.wait_for(f"{ROOT}/J1/summary")
    assert ids(inbox.matching(ALARMS)) == list(range(1, 151))
    assert "disk full" in problem_of(output)


def test_alarms_that_the_outbox_held_back_follow_without_a_new_one(broker, connect):
    inbox, surroundings = broker.subscribe(), context()
    output = connect(broker, surroundings)
    output.publish(summary())
    inbox.wait_for(f"{ROOT}/J1/summary")
    surroundings.outbox.add()
    output.publish(status())
    assert ids(inbox.wait_for(ALARMS)) == [1]


def test_the_last_will_reports_a_killed_gateway(broker):
    program = f"""
from gearsift.edge.outputs.settings import MqttSettings
from support.outputs import context

MqttSettings(host="127.0.0.1", port={broker.port}).open(context())
input()
"""
    inbox, tests = broker.subscribe(ONLINE), Path(__file__).parents[3]
    with subprocess.Popen([sys.executable, "-c", program], cwd=tests, stdin=-1) as gateway:
        inbox.wait_for(ONLINE)
        gateway.kill()
    assert [message.payload for message in inbox.wait_for(ONLINE, 2)] == [b"online", b"offline"]
    assert broker.subscribe(ONLINE).wait_for(ONLINE)[0][1:] == (b"offline", True)


def test_reconnecting_leaks_no_socket(broker, connect):
    def descriptors():
        return len(list(Path("/proc/self/fd").iterdir()))

    inbox = broker.subscribe(ONLINE)
    connect(broker, client_id="twin")
    inbox.wait_for(ONLINE)
    gc.disable()
    try:
        before = descriptors()
        connect(broker, client_id="twin")  # each now throws the other out
        inbox.wait_for(ONLINE, 40)
        assert descriptors() < before + 15
    finally:
        gc.enable()


def test_names_cannot_change_a_topic_or_widen_a_subscription(broker, connect):
    surroundings = context(["#", "J2"], gated=["#"], site="a/b", gateway="+")
    inbox = broker.subscribe()
    connect(broker, surroundings).publish(surroundings.outbox.add("#"))
    assert inbox.wait_for("+/+/+/+/alarm")[0].topic == "gearsift/a%2Fb/%2B/%23/alarm"
    broker.publish("gearsift/a%2Fb/other/%23/motion", {"rpm": 700, "seq": 1})
    broker.publish("gearsift/a%2Fb/%2B/%23/motion", {"rpm": 900, "seq": 2})
    assert wait_until(lambda: surroundings.tracks["#"].told) == [900]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_only_good_motion_messages_open_the_gate_before_and_after_an_outage(
    broker, connect, protocol
):
    topic = f"{ROOT}/J2/motion"
    broker.publish(topic, {"rpm": 100, "seq": 1}, retain=True)
    inbox, surroundings = broker.subscribe(ONLINE), context(gated=["J1", "J2"])
    reports = surroundings.tracks["J2"].told
    output = connect(broker, surroundings, protocol=protocol)
    inbox.wait_for(ONLINE)
    for payload in (b"", b"\xff", b"x" * 100_000, {"rpm": 900, "seq": 5}, {"rpm": 200, "seq": 4}):
        broker.publish(topic, payload)
    wait_until(lambda: reports[-2:] == [900, None])
    assert f"{topic} was ignored, because it is retained" in problem_of(output)

    broker.stop(signal.SIGKILL)
    broker.start()
    broker.subscribe(ONLINE).wait_for(ONLINE)
    broker.publish(topic, {"rpm": 700, "seq": 6})
    wait_until(lambda: 700 in reports)
    assert [rpm for rpm in reports if rpm] == [900, 700]
    assert surroundings.tracks["J1"].told == []


def test_a_motion_message_retained_while_it_listens_is_ignored_too(broker, connect):
    inbox, surroundings = broker.subscribe(ONLINE), context(gated=["J1"])
    connect(broker, surroundings)
    inbox.wait_for(ONLINE)
    broker.publish(f"{ROOT}/J1/motion", {"rpm": 900, "seq": 1}, retain=True)
    assert wait_until(lambda: surroundings.tracks["J1"].told) == [None]


def test_tls_with_a_client_certificate_and_a_password(secure_broker, connect):
    inbox = secure_broker.subscribe()
    output = connect(secure_broker, **SECURE)
    output.publish(status())
    inbox.wait_for(f"{ROOT}/+/status", 2)
    assert problem_of(output) is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ca_file": None}, "certificate verify failed"),
        ({"host": "localhost"}, "mismatch"),
        ({"cert_file": None, "key_file": None}, "no connection"),
        ({"username": "other"}, "check `username` and `password_file`"),
    ],
)
def test_neither_side_trusts_a_stranger(secure_broker, connect, caplog, change, cause):
    caplog.set_level("DEBUG")
    inbox = secure_broker.subscribe()
    output = connect(secure_broker, **SECURE | change)
    wait_until(lambda: cause in (problem_of(output) or ""))
    assert inbox.messages == []
    assert cause in caplog.text
    assert "s3cret" not in output.problem + caplog.text


@pytest.mark.parametrize(
    ("key", "content", "cause"),
    [
        ("password_file", None, "No such file"),
        ("password_file", b"\n", "one line"),
        ("password_file", b"gateway\ns3cret\n", "one line"),
        ("password_file", "s3cret".encode("utf-16"), "UTF-8"),
        ("password_file", b"s3cret" * 20_000, "64 KiB"),
        ("ca_file", b"s3cret", "PEM certificate"),
        ("cert_file", None, "No such file"),
        ("key_file", b"s3cret", "certificate's key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_named_but_never_quoted(secure_broker, connect, key, content, cause):
    if content is not None:
        (secure_broker.folder / "bad").write_bytes(content)
    with pytest.raises(InputError, match=f"mqtt: `{key}` .*bad .*{cause}") as refusal:
        connect(secure_broker, **SECURE | {key: "bad"})
    assert "s3cret" not in str(refusal.value).replace(str(secure_broker.folder), "")
