"""Save a labelled recording from a sensor, as training data.

The recording is added to DIR/manifest.csv, which `gearsift train DIR` reads. Ctrl-C stops early
and keeps what was recorded. Stop the service first if it uses the same sensor.

example:
  gearsift record --config gearsift.toml --label healthy --rpm 1500 --group gearbox-1 --out data
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gearsift.edge.cli.options import number_between
from gearsift.edge.core.errors import InputError, about

if TYPE_CHECKING:
    from gearsift.edge.monitor.settings import JointConfig
    from gearsift.edge.service.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, required=True, metavar="TOML")
    parser.add_argument("--label", required=True, help="the class, such as healthy or inner/1")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--joint", metavar="NAME", help="record this joint's channels")
    which.add_argument("--source", metavar="NAME", help="source to record (default: the only one)")
    parser.add_argument(
        "--channel",
        action="append",
        metavar="NAME_OR_INDEX",
        help="the source's channel to record, counting from 0; repeat it for several axes",
    )
    parser.add_argument(
        "--seconds",
        type=number_between(0.1, 86_400),
        default=30.0,
        metavar="S",
        help="length, apart from settling, gaps and changing motion (default: 30)",
    )
    parser.add_argument("--rpm", type=number_between(0, 1e6), metavar="R", help="the shaft's speed")
    parser.add_argument("--group", metavar="G", help="the physical part, such as a serial number")


def run(args: argparse.Namespace) -> int:
    from gearsift.edge.monitor.intake import own_signal
    from gearsift.edge.recordings.capture.manifest import check_folder, check_text
    from gearsift.edge.service.config import load_config
    from gearsift.edge.service.links import listen
    from gearsift.edge.service.recorder import Recorder

    check_text("--label", args.label)
    if args.group is not None:
        check_text("--group", args.group)
    config = load_config(args.config)
    settings, joint = choose_joint(config, args)
    source = settings.source
    check_folder(args.out)
    simulated = "yes" if config.sources[source].simulated else None
    columns = {"rpm": args.rpm, "group": args.group, "simulated": simulated, "joint": joint}

    recorder = None
    try:
        with listen(config, settings) as listening:
            with about(f"source.{source}"):
                own_signal(settings, listening.source)
            recorder = Recorder(listening, args.out, args.label, args.seconds)
            recorder.run()
    finally:
        for take in recorder.save(columns) if recorder else ():
            print(take.path)
    return 0


def choose_joint(config: "Config", args: argparse.Namespace) -> tuple["JointConfig", str | None]:
    """The joint and its name; or, with no name, a stand-in for some of a source's channels."""
    from gearsift.edge.monitor.settings import JointConfig

    joints = {joint.name: joint for joint in config.joints}
    name = args.joint
    if name is None and args.source is None and args.channel is None and joints:
        if len(joints) > 1:
            raise InputError(f"choose a joint with --joint ({', '.join(joints)}), or use --source")
        name = next(iter(joints))
    if name is not None:
        if name not in joints:
            remedy = f"choose from {', '.join(joints)}" if joints else "use --source"
            raise InputError(f"there is no joint {name!r}: {remedy}")
        if args.channel is not None:
            raise InputError("a joint has its own channels: use --channel with --source instead")
        if joints[name].motion and args.rpm is not None:
            raise InputError("the controller gives this joint's speed: leave out --rpm")
        return joints[name], name

    source = args.source
    if source is None and len(config.sources) == 1:
        source = next(iter(config.sources))
    if source not in config.sources:
        raise InputError(f"set --source to one of {', '.join(config.sources)}")
    channels = None if args.channel is None else tuple(args.channel)
    return JointConfig(source, source, channels=channels), None
