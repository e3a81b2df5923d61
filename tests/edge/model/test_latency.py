import time
from types import SimpleNamespace

from gearsift.edge.model.latency import measure_latency

PAUSE_S = 0.002


def test_time_off_the_processor_is_not_held_against_a_bundle():
    preempted = SimpleNamespace(diagnose=lambda window: time.sleep(PAUSE_S))
    assert measure_latency(preempted, [None]).p50_ms < 1000 * PAUSE_S


def test_time_on_the_processor_is():
    def work(window):
        end = time.thread_time() + PAUSE_S
        while time.thread_time() < end:
            pass

    p50, p99 = measure_latency(SimpleNamespace(diagnose=work), [None])
    assert p99 >= p50 >= 1000 * PAUSE_S
