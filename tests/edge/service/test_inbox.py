import numpy as np

from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.service.inbox import Delivery, Inbox

INFO = SignalInfo(80, "g", ("x",))


def delivery(source, number):
    return Delivery(source, INFO, Block(np.zeros((1, 10)), number / 8, lost=1), arrived=0)


def drain(inbox):
    return list(iter(lambda: inbox.get(0), None))


def test_a_backlog_is_bounded_and_every_dropped_sample_is_counted():
    inbox = Inbox(["a"])
    for number in range(1000):
        inbox.put(delivery("a", number))
    kept = drain(inbox)
    assert len(kept) <= 16
    assert kept[-1].block.start_s == 999 / 8
    assert [each.block.after_gap for each in kept] == [True] + [False] * (len(kept) - 1)
    assert sum(each.count + each.dropped for each in kept) == 10_000
    assert sum(each.block.lost for each in kept) == 1000


def test_sources_take_turns():
    inbox = Inbox(["a", "b"])
    for source in "aaabb":
        inbox.put(delivery(source, 0))
    assert "".join(each.source for each in drain(inbox)) in ("ababa", "babaa")
