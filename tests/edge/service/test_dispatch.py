from contextlib import closing

from gearsift.edge.outputs.base import Output
from gearsift.edge.service import dispatch
from support.history import alarm, open_history, status


class Attentive(Output):
    name = "listener"

    def __init__(self):
        self.heard = []

    def publish(self, event):
        self.heard.append(event)


class FailingOnAlarms(Output):
    name = "flaky"

    def publish(self, event):
        assert not hasattr(event, "incident")


def test_an_alarm_is_announced_even_if_the_history_breaks(tmp_path):
    with open_history(tmp_path) as history:
        history.record, output = lambda event: 1 / 0, Attentive()
        with closing(dispatch.Dispatcher(history, [output], lossless=False)) as dispatcher:
            dispatcher.start()
            dispatcher.emit(raised := alarm())
            dispatcher.emit(status())
    assert output.heard[0] == raised
    assert "ZeroDivisionError" in output.heard[1].problems["history"]


def test_an_outputs_failure_is_a_problem_until_it_has_recovered(tmp_path, monkeypatch):
    now, output = [0.0], Attentive()
    monkeypatch.setattr(dispatch, "monotonic", lambda: now[0])
    with open_history(tmp_path) as history:
        dispatcher = dispatch.Dispatcher(history, [FailingOnAlarms(), output], lossless=False)
        dispatcher.start()
        for now[0], event in [(0, alarm()), (1, status()), (5, status()), (6, status())]:
            dispatcher.emit(event)
            assert dispatcher.flush(60)
        dispatcher.close()
    assert "AssertionError" in output.heard[1].problems["flaky"]
    assert (output.heard[3].problems, output.heard[3].dropped_events) == ({}, {"flaky": 1})
