"""Several gateways' histories, and their joints in the order in which they need attention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, JointStatus, Status
from gearsift.edge.pages.overview import title, wording
from gearsift.edge.pages.parts.page import Tone
from gearsift.edge.store.reader import HistoryReader, Trend

NEEDS: dict[str, Tone] = {  # the most urgent first
    "gearbox alarm": "bad",
    "gearbox warning": "warning",
    "sensor alarm": "warning",
    "not monitored": "warning",
    "changed": "main",
    "suspect": "warning",
    "shelved": "warning",
    "stopped": "warning",
    "out of date": "warning",
    "learning": "main",
    "none": "good",
}
_STATE_NEEDS = {
    "fault": "suspect",
    "unknown": "suspect",
    "sensor-fault": "suspect",
    "starting": "not monitored",
    "not-monitored": "not monitored",
    "shelved": "shelved",
    "learning": "learning",
}
_DAY_S = 86_400
_FRESH = timedelta(days=1)
_HOURS = 9 * 24  # for each joint: the latest day, and the one a week before


@dataclass(frozen=True)
class Gateway:
    site: str
    name: str
    history: HistoryReader
    status: Status | None  # the latest that it saved
    in_force: list[Alarm]

    @property
    def joints(self) -> dict[str, JointStatus]:
        return {joint.joint: joint for joint in self.status.joints} if self.status else {}


class Ranked(msgspec.Struct, frozen=True):
    """One joint. docs/history.md explains the fields, which are also the CSV's columns."""

    site: str
    gateway: str
    joint: str
    need: str
    acknowledged: bool
    transmitted_from: str | None
    novelty: float | None
    novelty_week_before: float | None
    condition: str | None
    as_of: datetime | None
    bundle: str | None
    alarms: str


def open_gateways(paths: Sequence[Path]) -> list[Gateway]:
    """Each path is a state folder, or a history's file."""
    gateways: dict[tuple[str, str], Gateway] = {}
    for path in paths:
        history = HistoryReader(path) if path.is_dir() else HistoryReader(path.parent, path.name)
        described = history.gateway() if history.path.is_file() else None
        if described is None:
            raise InputError(f"{path} holds no history: name a copy of a gateway's state folder")
        site, name, status = described
        gateway = Gateway(site, name or str(path), history, status, history.active_alarms())
        first = gateways.setdefault((site, gateway.name), gateway).history.path
        if not first.samefile(history.path):
            raise InputError(
                f"{first} and {history.path} are both from {site} / {name}: "
                "leave one out, or give each gateway its own `gateway` name"
            )
    return [gateways[key] for key in sorted(gateways)]


def rank(gateways: Sequence[Gateway]) -> list[Ranked]:
    def urgency(row: Ranked) -> tuple[int, bool, bool, float]:
        need = list(NEEDS).index(row.need)
        return need, bool(row.transmitted_from), row.acknowledged, -(row.novelty or 0)

    return sorted((row for gateway in gateways for row in _rows(gateway)), key=urgency)


def _rows(gateway: Gateway) -> Iterator[Ranked]:
    joints, status = gateway.joints, gateway.status
    trend = gateway.history.hours(_HOURS * (len(joints) or 64))
    names = [*(joints or trend.joints), *(alarm.joint for alarm in gateway.in_force)]
    for name in dict.fromkeys(names or ["(no joint recorded)"]):
        joint = joints.get(name)
        standing = [alarm for alarm in gateway.in_force if alarm.joint == name]
        real = [alarm for alarm in standing if alarm.kind != "test"]
        gearbox = next((alarm for alarm in real if alarm.kind == "gearbox"), None)
        yield Ranked(
            gateway.site,
            gateway.name,
            name,
            min(_needs(status, joint, real), key=list(NEEDS).index),
            bool(real) and all(alarm.acknowledged for alarm in real),
            gearbox.transmitted_from if gearbox else None,
            *_novelty(trend, name),
            status.time if status else None,
            joint.bundle if joint else None,
            " | ".join(f"{title(alarm)}: {wording(alarm)}" for alarm in standing),
        )


def _needs(status: Status | None, joint: JointStatus | None, alarms: list[Alarm]) -> Iterator[str]:
    for alarm in alarms:
        by_kind = {"gearbox": title(alarm), "changed": "changed", "sensor": "sensor alarm"}
        yield by_kind.get(alarm.kind, "not monitored")
    if status is None or joint is None:
        yield "not monitored"
        return
    yield _STATE_NEEDS.get(joint.state, "none")
    if joint.shelved_until:  # a status in format 1 does not say so in its state
        yield "shelved"
    if joint.learned is not None:  # likewise
        yield "learning"
    if not status.working:
        yield "stopped"
    if abs(datetime.now(UTC) - status.time) > _FRESH:
        yield "out of date"


def _novelty(trend: Trend, joint: str) -> tuple[float | None, float | None, str | None]:
    """Its worst condition in its latest day of judging: the mean, that a week before, the name."""
    index = trend.joints.index(joint) if joint in trend.joints else -1
    rows = np.flatnonzero((trend.joint == index) & ~np.isnan(trend.novelty))
    series = trend.conditions.get(joint) or {"": np.array([rows, trend.novelty[rows]])}
    # What an earlier baseline measured, up to the hour of the change, no longer says anything.
    changed = max((row for row in trend.new_bundle if trend.joint[row] == index), default=-1)
    series = {name: pairs[:, pairs[0] > changed] for name, pairs in series.items()}
    last = int(max(pairs[0].max(initial=-1) for pairs in series.values()))
    if last < 0:
        return None, None, None

    def mean(name: str, days_ago: int) -> float | None:
        age_s = trend.time[last] - trend.time[series[name][0].astype(int)]
        values = series[name][1, age_s // _DAY_S == days_ago]
        return round(float(values.mean()), 3) if values.size else None

    worst = max(series, key=lambda name: mean(name, 0) or 0)
    return mean(worst, 0), mean(worst, 7), worst or None
