"""Acknowledge, shelve or test a joint's alarms, accept a change of work, or learn again.

The running monitor does it, and logs your name and reason. The joint's trend is kept.

examples:
  gearsift alarm acknowledge --joint J2 --reason "work order 4711"
  gearsift alarm shelve --joint J2 --until 3d --reason "reducer on order"
  gearsift alarm accept --joint J2 --reason "heavier gripper"
  gearsift alarm relearn --joint J2 --reason "new reducer"
"""

import argparse
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gearsift.edge.core.errors import InputError

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = ["acknowledge", "shelve", "unshelve", "accept", "relearn", "test"]
    parser.add_argument("action", choices=actions)
    parser.add_argument("--config", type=Path, metavar="TOML", help="(default: the service's)")
    parser.add_argument("--joint", required=True, metavar="NAME")
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why, for the log")
    parser.add_argument(
        "--until",
        type=_moment,
        metavar="TIME",
        help="when a shelf ends: 30m, 8h, 3d, or a local time such as '2030-01-31 06:00'",
    )


def run(args: argparse.Namespace) -> int:
    from gearsift.edge.core.events import LONGEST_REASON, Command
    from gearsift.edge.service.config import SYSTEM_CONFIG, load_config
    from gearsift.edge.service.local import send_command

    reason = " ".join(args.reason.split())
    if not (0 < len(reason) <= LONGEST_REASON and reason.isprintable()):
        raise InputError(f"give a --reason of 1 to {LONGEST_REASON} printable characters")
    if (args.action == "shelve") != (args.until is not None):
        raise InputError("--until belongs with shelve: give both, or neither")
    config = load_config(args.config or SYSTEM_CONFIG)
    if args.joint not in config.tables.joint:
        names = ", ".join(config.tables.joint)
        raise InputError(f"there is no joint {args.joint!r}: choose from {names}")
    command = Command(
        action=args.action,
        joint=args.joint,
        reason=reason,
        until=args.until,
        sudo_user=os.environ.get("SUDO_USER"),
    )
    print(f"{args.joint}: {send_command(config.state_dir, command)}")
    return 0


def _moment(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text):
            return datetime.now(UTC) + timedelta(seconds=float(span[1]) * _UNITS_S[span[2]])
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise argparse.ArgumentTypeError(
            f"expected a span such as 8h or 3d, or a time such as '2030-01-31 06:00', got {text!r}"
        ) from error
