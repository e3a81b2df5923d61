"""Listen to the controller without a monitor, as `record` and `baseline` do."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gearsift.edge.core.events import Alarm
from gearsift.edge.outputs.base import OutputContext
from gearsift.edge.service.config import Config, JointConfig
from gearsift.edge.service.intake.gate import Gate


class _NoAlarms:
    def undelivered(self, limit: int) -> list[Alarm]:
        return []

    def mark_delivered(self, alarm_id: int) -> None:
        pass


@contextmanager
def hearing(config: Config, joint: JointConfig) -> Iterator[Gate]:
    """The joint's gate, with the links to the controller open if it needs them."""
    tables, gate = config.tables, Gate(joint, config.tables.motion)
    with ExitStack() as stack:
        if gate.link:
            # The controller goes on reporting the other joints, and must not be refused.
            links = {each.name: Gate(each, tables.motion).link for each in config.joints}
            names = tuple(links)
            context = OutputContext(
                site=tables.site,
                gateway=tables.gateway,
                joints=names,
                labels=dict.fromkeys(names, ()),
                motion={name: link for name, link in links.items() if link}
                | {joint.name: gate.link},
                folder=config.folder,
                outbox=_NoAlarms(),
            )
            for settings in tables.links:
                stack.callback(settings.open(context).close)
        yield gate
