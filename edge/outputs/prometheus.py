"""The latest status as Prometheus metrics over HTTP."""

import socket
import socketserver
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from prometheus_client import CollectorRegistry, Metric, MetricsHandler

from gearsift.edge.core.events import JointStatus, Status
from gearsift.edge.outputs.base import OutputContext
from gearsift.edge.outputs.listener import Listener, binding, is_valid
from gearsift.edge.outputs.states import STATES, is_unacknowledged, shown_state

_CLIENT_TIMEOUT_S = 10  # a silent client must not keep its thread
_POLL_S = 0.2  # how long closing may take

# Metric, the field of JointStatus, the factor to the metric's unit, help.
_JOINT_GAUGES = [
    ("gearbox_alarm", "gearbox_alarm", 1, "1 while the gearbox alarm is active"),
    ("sensor_alarm", "sensor_alarm", 1, "1 while the sensor alarm is active"),
    ("gearbox_warning", "gearbox_warning", 1, "1 while the gearbox has a warning or an alarm"),
    ("not_monitored_alarm", "not_monitored_alarm", 1, "1 while it has gone unjudged too long"),
    ("test_alarm", "test_alarm", 1, "1 while a test alarm is active"),
    ("learned_ratio", "learned", 1, "How far learning has come"),
    ("data_age_seconds", "data_age_s", 1, "Time since the latest sample"),
    ("judged_age_seconds", "judged_age_s", 1, "Time since a window was last judged"),
    ("novelty", "novelty", 1, "Distance from the healthy baseline; 1 at the threshold"),
    ("latency_seconds", "latency_ms", 1e-3, "Longest recent wait from sample to verdict"),
    ("analysis_seconds", "analysis_ms", 1e-3, "Recent mean time spent on one window"),
    ("budget_seconds", "budget_ms", 1e-3, "A window's duration"),
    ("sample_rate_hertz", "rate_hz", 1, "The sensor's measured rate"),
    ("speed_rpm", "rpm", 1, "The speed that the controller reports"),
]
_JOINT_COUNTERS = {
    "windows": "Windows processed",
    "lost_samples": "Samples lost by the sensor or its driver",
    "dropped_samples": "Samples dropped because the analysis fell behind",
}

_Samples = Iterable[tuple[Mapping[str, str], float]]


class PrometheusOutput(Listener):
    name = "prometheus"

    def __init__(self, address: str, port: int, context: OutputContext) -> None:
        self._context = context
        registry = CollectorRegistry()
        registry.register(self)
        with binding(address, port):
            self._server = _Server(address, port, registry)
        threading.Thread(
            target=self._server.serve_forever, args=[_POLL_S], name=self.name, daemon=True
        ).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        """Called for each request. Joints are left out unless their status is valid."""
        status, age_s = self.latest()
        valid = status is not None and is_valid(status, age_s)
        yield self._metric("valid", "1 while the monitor is working", [({}, valid)])
        if status is not None:
            yield from self._gateway_metrics(status, age_s)
            if valid:
                yield from self._joint_metrics(status.joints)

    def _gateway_metrics(self, status: Status, age_s: float) -> Iterator[Metric]:
        yield self._metric("status_age_seconds", "Time since the latest status", [({}, age_s)])
        beats: _Samples = [({}, status.heartbeat)]
        yield self._metric("heartbeats", "Statuses sent while working", beats, "counter")
        drops = (({"output": name}, count) for name, count in status.dropped_events.items())
        yield self._metric("dropped_events", "Events that an output gave up", drops, "counter")
        problems = (({"part": part}, 1) for part in status.problems)
        yield self._metric("problem", "1 while an output or the history is in trouble", problems)

    def _joint_metrics(self, joints: list[JointStatus]) -> Iterator[Metric]:
        states = (
            ({"joint": joint.joint, "state": state}, shown_state(joint) == state)
            for joint in joints
            for state in STATES
        )
        yield self._metric("state", "1 for the joint's present state", states)
        faults = (
            ({"joint": joint.joint, "label": label}, joint.label == label)
            for joint in joints
            for label in self._context.labels[joint.joint]
        )
        yield self._metric("fault", "1 for the class of the present fault", faults)
        unheard = (({"joint": joint.joint}, is_unacknowledged(joint)) for joint in joints)
        yield self._metric("unacknowledged", "1 while an alarm awaits acknowledgement", unheard)
        shelves = (
            ({"joint": joint.joint}, joint.shelved_until.timestamp())
            for joint in joints
            if joint.shelved_until
        )
        yield self._metric("shelved_until_timestamp_seconds", "When the shelving ends", shelves)
        bundles = (({"joint": one.joint, "bundle": one.bundle}, 1) for one in joints if one.bundle)
        yield self._metric("bundle_info", "The id of the bundle in use", bundles)
        for name, field, factor, help_text in _JOINT_GAUGES:
            yield self._metric(name, help_text, _by_joint(joints, field, factor))
        for name, help_text in _JOINT_COUNTERS.items():
            yield self._metric(name, help_text, _by_joint(joints, name), "counter")

    def _metric(self, name: str, help_text: str, samples: _Samples, kind: str = "gauge") -> Metric:
        metric = Metric(f"gearsift_{name}", help_text, kind)
        sample_name = f"{metric.name}_total" if kind == "counter" else metric.name
        origin = {"site": self._context.site, "gateway": self._context.gateway}
        for labels, value in samples:
            metric.add_sample(sample_name, {**origin, **labels}, float(value))
        return metric


def _by_joint(joints: list[JointStatus], field: str, factor: float = 1) -> _Samples:
    for joint in joints:
        if (value := getattr(joint, field)) is not None:
            yield {"joint": joint.joint}, value * factor


class _Server(socketserver.ThreadingTCPServer):
    """The library's own server asks DNS for its name, which can hold up start-up for seconds."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, address: str, port: int, registry: CollectorRegistry) -> None:
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        handler: Any = MetricsHandler.factory(registry)
        handler.timeout = _CLIENT_TIMEOUT_S
        super().__init__((address, port), handler)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(ConnectionError):  # a client that hangs up is no news
            super().finish_request(request, client_address)
