"""Learn how a healthy joint vibrates, so that any change shows. No fault data is needed.

DATA is recordings, a folder of them, or a manifest, of which only the healthy rows are used.
With --config it listens to the joint's own sensor: stop the service first. Include the slowest
and fastest speed, and the lightest and heaviest load. Parts that show damage are left out.

examples:
  gearsift baseline healthy.wav --out joint.gsift
  gearsift baseline --config gearsift.toml --seconds 120 --model gear.gsift --out joint.gsift
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gearsift.edge.cli.options import (
    add_read_options,
    number_between,
    positive_number,
    read_options,
    whole_number,
)
from gearsift.edge.core.errors import InputError, about
from gearsift.edge.core.limits import MAX_WINDOW, MIN_BASELINE_WINDOW

if TYPE_CHECKING:
    from gearsift.edge.machine.drivetrain import Machine
    from gearsift.edge.model.bundle.archive import AnyBundle

_SECONDS = 60.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="*", metavar="DATA")
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="file to write")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--model", type=Path, metavar="BUNDLE", help="a classifier to add it to")
    shape.add_argument(
        "--window",
        type=whole_number(MIN_BASELINE_WINDOW, MAX_WINDOW),
        metavar="N",
        help=f"samples in a window, {MIN_BASELINE_WINDOW} or more (default: 2048)",
    )
    parser.add_argument(
        "--rpm", type=positive_number, metavar="R", help="motor speed, where nothing else gives it"
    )
    parser.add_argument("--healthy", metavar="LABEL", help="the healthy class, if named otherwise")
    parser.add_argument("--machine", type=Path, metavar="TOML", help="its parts, to look for wear")
    parser.add_argument("--keep-all", action="store_true", help="learn even what looks damaged")
    add_read_options(parser)
    sensor = parser.add_argument_group("listening to a sensor")
    sensor.add_argument("--config", type=Path, metavar="TOML")
    which = sensor.add_mutually_exclusive_group()
    which.add_argument("--joint", metavar="NAME", help="the joint (default: the only one)")
    which.add_argument("--source", metavar="NAME", help="a source that has no joint yet")
    sensor.add_argument(
        "--seconds",
        type=number_between(0.1, 7 * 86_400),
        metavar="S",
        help=f"how long to listen (default: {_SECONDS:g})",
    )


def run(args: argparse.Namespace) -> int:
    from gearsift.edge.machine.drivetrain import load_machine
    from gearsift.edge.model.bundle.archive import check_bundle_path, read_bundle, write_bundle
    from gearsift.edge.model.bundle.manifest import Manifest

    if bool(args.data) == bool(args.config):
        raise InputError("give either DATA or --config; see 'gearsift baseline --help'")
    unused = ("rate", "unit", "sensitivity", "healthy") if args.config else ()
    for option in unused or ("joint", "source", "seconds"):
        if getattr(args, option) is not None:
            raise InputError(f"--{option} needs {'DATA' if args.config else '--config'}: omit it")
    check_bundle_path(args.out)
    model = read_bundle(args.model) if args.model else None
    if model and not isinstance(model.manifest, Manifest):
        raise InputError(f"{args.model} holds no classifier: leave out --model")

    machine = load_machine(args.machine) if args.machine else None
    bundle = (_listen if args.config else _read)(args, model, machine)
    write_bundle(bundle, args.out)
    assert bundle.manifest.baseline
    print(f"learned {bundle.manifest.baseline.describe()}\nwrote {args.out}")
    return 0


def _read(
    args: argparse.Namespace, model: "AnyBundle | None", machine: "Machine | None"
) -> "AnyBundle":
    from gearsift.edge.analysis.wear import looking_for_wear
    from gearsift.edge.model.bundling import WINDOW, from_recordings, learn_bundle
    from gearsift.edge.recordings.catalog.healthy import list_healthy
    from gearsift.edge.recordings.catalog.signal import common_signal

    entries = [
        replace(entry, rpm=args.rpm) if entry.rpm is None else entry
        for entry in list_healthy(args.data, read_options(args), args.healthy)
    ]
    window = args.window or WINDOW
    signal = model.manifest.signal if model else common_signal(entries, lambda rate: window)
    if machine and not all(entry.rpm for entry in entries):
        raise InputError("--machine needs the motor's speed: give --rpm")
    batches = looking_for_wear(from_recordings(entries, signal), signal, machine)
    return learn_bundle(batches, signal, model, screened=not args.keep_all)


def _listen(
    args: argparse.Namespace, model: "AnyBundle | None", machine: "Machine | None"
) -> "AnyBundle":
    from gearsift.edge.analysis.wear import looking_for_wear
    from gearsift.edge.cli.record import choose_joint
    from gearsift.edge.model.bundling import WINDOW, learn_bundle
    from gearsift.edge.monitor.intake import own_signal
    from gearsift.edge.recordings.catalog.signal import signal_like
    from gearsift.edge.service.config import load_config
    from gearsift.edge.service.links import listen

    config = load_config(args.config)
    joint, _ = choose_joint(config, args)
    joint = replace(joint, rpm=args.rpm or joint.rpm)
    with listen(config, joint) as listening, about(f"source.{joint.source}"):
        info = own_signal(joint, listening.source)
        signal = model.manifest.signal if model else signal_like(info, args.window or WINDOW)
        heard = listening.windows(signal, args.seconds or _SECONDS)
        named = ((f"the signal of {joint.name}", windows) for windows in heard)
        batches = looking_for_wear(named, signal, machine or joint.machine)
        return learn_bundle(batches, signal, model, live=True, screened=not args.keep_all)
