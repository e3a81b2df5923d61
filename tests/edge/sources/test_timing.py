"""Windows stay on the gateway's clock, on which the controller's reports are stamped."""

from types import SimpleNamespace

import numpy as np
import pytest

from gearsift.edge import Block, SignalInfo, Stream
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.monitor.intake import Intake
from gearsift.edge.monitor.settings import JointConfig
from gearsift.edge.sources import timing
from gearsift.edge.sources.accelerometer import Accelerometer
from gearsift.edge.sources.clock import Batcher

BOOTED_S = 5000.0


def worst_error_s(stream, true_rate, window, nominal):
    """Each sample holds its own number, so a window shows when it truly began."""
    spec = SignalSpec(rate=nominal, band_hz=nominal / 4, unit="g", channels=("x",), window=window)
    intake, errors = Intake(JointConfig("j", "s")), []
    for block in timing.on_gateway_clock(stream):
        for windows in intake.push(stream.info, block, spec):
            true_s = BOOTED_S + windows.as_sampled[:, 0, 0] / true_rate
            errors += abs(windows.start_s - true_s).tolist()
    return max(errors[len(errors) // 2 :])


@pytest.fixture
def gateway(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)
    return clock


@pytest.mark.parametrize("drift", [5e-4, -5e-4, 0.05, -0.05])
def test_an_accelerometer_that_drifts_is_followed(gateway, drift):
    rate, rng = 1000 * (1 + drift), np.random.default_rng(0)

    def batches():
        batcher = Batcher(1000, 8)
        for first in range(0, 200_000, 50):
            last_s = BOOTED_S + (first + 49) / rate
            gateway.now = last_s + rng.exponential(0.003)
            yield from batcher.add(np.arange(first, first + 50.0).tobytes(), last_s)

    sensor = Accelerometer(
        "chip", SignalInfo(1000, "g", ("x",)), 0.1, lambda data: np.frombuffer(data)[None]
    )
    assert worst_error_s(sensor.stream(batches()), rate, 256, 1000) < 0.005


@pytest.mark.parametrize("drift", [2e-4, -0.05])
def test_a_source_that_only_counts_is_followed_for_a_week_through_stalls(gateway, drift):
    """Its blocks are long and its rate low, so that a week is quick."""
    rate, rng, size = 10 * (1 + drift), np.random.default_rng(0), 640

    def blocks():
        for first in range(0, 7 * 86_400 * 10, size):
            late_s = 3 if first % (9 * size) == 0 else rng.exponential(0.0005)
            gateway.now = BOOTED_S + (first + size) / rate + late_s
            yield Block(np.arange(first, first + size, dtype=float)[None], first / 10)

    assert worst_error_s(Stream(SignalInfo(10, "g", ("x",)), blocks()), rate, size, 10) < 0.005
