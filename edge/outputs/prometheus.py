"""The latest status as Prometheus metrics over HTTP."""

import socket
import socketserver
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from prometheus_client import CollectorRegistry, Metric, MetricsHandler

from gearsift.edge.core.events import JointStatus, Status
from gearsift.edge.outputs.base import OutputContext
from gearsift.edge.outputs.fields import FIELDS, StatusField
from gearsift.edge.outputs.listener import Listener, binding, is_valid

_CLIENT_TIMEOUT_S = 10  # a silent client must not keep its thread
_POLL_S = 0.2  # how long closing may take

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
        yield self._metric("problem", "1 while an output or another part is in trouble", problems)

    def _joint_metrics(self, joints: list[JointStatus]) -> Iterator[Metric]:
        for field in FIELDS:
            if metric := field.metric:
                samples = (each for joint in joints for each in _samples(field, joint))
                kind = "counter" if metric.counter else "gauge"
                yield self._metric(metric.name, metric.help, samples, kind)

    def _metric(self, name: str, help_text: str, samples: _Samples, kind: str = "gauge") -> Metric:
        metric = Metric(f"gearsift_{name}", help_text, kind)
        sample_name = f"{metric.name}_total" if kind == "counter" else metric.name
        origin = {"site": self._context.site, "gateway": self._context.gateway}
        for labels, value in samples:
            metric.add_sample(sample_name, {**origin, **labels}, float(value))
        return metric


def _samples(field: StatusField, joint: JointStatus) -> _Samples:
    """A value that is not known is left out."""
    metric, value, labels = field.metric, field.of(joint), {"joint": joint.joint}
    if metric and metric.label:
        for choice in metric.choices(joint) or filter(None, [value]):
            yield labels | {metric.label: choice}, choice == value
    elif metric and value is not None:
        yield labels, value.timestamp() if isinstance(value, datetime) else value * metric.scale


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
