from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from gearsift.edge.controllers import mqtt as motion
from gearsift.edge.outputs import listener


@pytest.fixture
def opened():
    """Open an output or a link, and close it after the test."""
    with ExitStack() as stack:
        yield lambda settings, *context: stack.enter_context(closing(settings.open(*context)))


@pytest.fixture
def clock(monkeypatch):
    """Statuses and motion messages age only when a test adds to `clock.now`."""
    virtual = SimpleNamespace(now=1000.0)
    for module in (listener, motion):
        monkeypatch.setattr(module, "monotonic", lambda: virtual.now)
    return virtual
