"""A month on a simulated six-joint robot, through `gearsift run` with its default alarm settings.

Every joint learns for seven days. Each shift is sampled: its cold start, its test move and two
stretches of production. All figures are simulated. Seeds below 900 were used in development.
"""

import argparse
import json
import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import msgspec

from gearsift.edge.cli.main import main as gearsift
from gearsift.edge.controllers.track import MotionSettings
from gearsift.edge.core.events import Alarm
from gearsift.edge.monitor.joint import Joint
from gearsift.edge.monitor.settings import AlarmSettings
from gearsift.edge.monitor.state import Checkpoint
from gearsift.train.simulator.robot.shifts import DAY_S, SHIFT_S
from gearsift.train.simulator.robot.source import RobotSettings

_FAULTS = (("tooth", 3, 6.0), ("bearing", 6, 8.0), ("inner", 1, 4.0))  # joint, days to 6 dB


class Raised(NamedTuple):
    at_s: float  # on the robot's time line
    alarm: Alarm


def write_config(folder: Path, robot: RobotSettings) -> Path:
    keys = {key: value for key, value in msgspec.structs.asdict(robot).items() if value is not None}
    lines = ["[source.robot]", "type = 'robot'"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    for joint in range(1, 7):
        axes = [f"j{joint}{axis}" for axis in ("xyz"[: robot.axes] if robot.axes > 1 else [""])]
        lines += [
            f"[joint.J{joint}]",
            f"channels = {axes}",
            f"motion = {json.dumps(robot.controller)}",
        ]
    (path := folder / "robot.toml").write_text("\n".join(lines))
    return path


def watch(folder: Path, robot: RobotSettings) -> list[Raised]:
    """The alarms raised. They bear only the wall clock's time, so the robot's is noted here."""
    raised, take_events = [], Joint.take_events

    def noting(joint: Joint, *arguments: Any, **options: Any) -> Iterator[object]:
        for event in take_events(joint, *arguments, **options):
            if isinstance(event, Checkpoint):
                now_s = joint.state.alarms.clock_s
                raised.extend(Raised(now_s, alarm) for alarm in event.alarms if alarm.active)
            yield event

    logging.disable(logging.INFO)
    with (
        patch.object(Joint, "take_events", noting),
        (folder / "events.jsonl").open("w") as events,
        redirect_stdout(events),
    ):
        if status := gearsift(["run", "--config", str(write_config(folder, robot))]):
            raise SystemExit(status)
    return raised


def run(**settings: Any) -> list[Raised]:
    with tempfile.TemporaryDirectory() as folder:
        return watch(Path(folder), RobotSettings(realtime=False, **settings))


def healthy(**robot: Any) -> str:
    found = run(**robot)
    listed = (
        f"{alarm.joint} {alarm.kind} {alarm.level} on day {at_s / DAY_S:.1f}"
        for at_s, alarm in found
    )
    return f"{len(found)} false alarms or warnings {'; '.join(listed)}"


def growing(**robot: Any) -> str:
    truth = RobotSettings(realtime=False, **robot).truth()
    assert truth
    found, joint = run(**robot), f"J{truth.joint + 1}"
    own = [each for each in found if (each.alarm.joint, each.alarm.kind) == (joint, "gearbox")]
    warned_s = min((at_s for at_s, _ in own), default=math.inf)
    alarmed_s = min((at_s for at_s, alarm in own if alarm.level == "alarm"), default=math.inf)
    notices = [each for each in found if each.alarm.kind == "changed"]
    others = [each for each in found if each not in own and each not in notices]
    marked = {alarm.joint for _, alarm in others if alarm.transmitted_from == joint}
    wrong = [each for each in others if each.alarm.transmitted_from != joint]
    wrong += [each for each in own if each.alarm.transmitted_from or each.at_s < truth.onset_s]
    allowed_s = SHIFT_S if robot["controller"] else 2 * DAY_S
    timely = warned_s <= truth.band_6_db_s + allowed_s
    early = warned_s < truth.rms_half_more_s
    met = timely and (early or not robot["controller"]) and not wrong
    return (
        f"{'met' if met else 'MISSED'}: warning {(warned_s - truth.band_6_db_s) / 3600:+.0f} h and "
        f"alarm {(alarmed_s - truth.band_6_db_s) / 3600:+.0f} h from 6 dB, "
        f"warning {'before' if early else 'after'} and alarm "
        f"{'before' if alarmed_s < truth.rms_half_more_s else 'after'} RMS +50%, "
        f"{len(notices)} notices, "
        f"onset {[alarm.onset for _, alarm in own]}, marked as transmitted {sorted(marked)}, wrong "
        f"{[(each.alarm.joint, each.alarm.kind, round(each.at_s / DAY_S, 1)) for each in wrong]}"
    )


def loose(**robot: Any) -> str:
    found, began_s = run(**robot), robot["loose_day"] * DAY_S
    listed = (f"{alarm.joint} {alarm.kind} after {at_s - began_s:.0f} s" for at_s, alarm in found)
    return f"{'; '.join(listed) or 'MISSED'} (limit {AlarmSettings().longest_unjudged_s:g} s)"


def silent(seed: int) -> str:
    """Unsampled, as this limit is shorter than the gaps between samples."""
    limit_s, stops_s = MotionSettings().silent_after_s, 60
    found = run(
        seed=seed, days=(limit_s + 2 * stops_s) / DAY_S, controller_stops_day=stops_s / DAY_S
    )
    delays = [at_s - stops_s for at_s, alarm in found if alarm.kind == "not-monitored"]
    return (
        f"{len(delays)} of 6 joints, by {max(delays, default=math.inf):.1f} s (limit {limit_s:g} s)"
    )


def table(seed: int, rate: int, sample_s: float, faults: int) -> Iterator[tuple[str, str]]:
    for controller in (True, False):
        how = "with the controller" if controller else "without"
        robot = {"rate": rate, "sample_s": sample_s, "controller": controller, "days": 30}
        yield f"healthy, {how}", healthy(seed=seed, **robot)
        for number, (fault, joint, days) in enumerate(_FAULTS[:faults], 1):
            course = {"fault_joint": joint, "fault_day": 17.4, "fault_growth_days": days}
            yield f"{fault}, {how}", growing(seed=seed + number, fault=fault, **course, **robot)
        robot |= {"days": 10, "loose_joint": 4, "loose_day": 8}
        yield f"loose sensor, {how}", loose(seed=seed + 4, **robot)
    yield "the controller stops", silent(seed + 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=900, help="the first of six")
    parser.add_argument("--rate", type=int, default=9000)
    parser.add_argument("--sample-s", type=float, default=30, help="of each shift's production")
    parser.add_argument("--faults", type=int, default=len(_FAULTS), help="how many kinds to try")
    for test, outcome in table(**vars(parser.parse_args())):
        print(f"{test} (simulated): {outcome}", flush=True)


if __name__ == "__main__":
    main()
