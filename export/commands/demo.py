"""See it all work, on a simulated gearbox, in under a minute.

Simulates recordings, trains, exports, self-tests, and then watches a stream in which a tooth
chips. Each step is shown as the command that you would type.

example:
  gearsift demo
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

from gearsift.edge.cli.main import main
from gearsift.edge.core.atomic import check_writable, replacing
from gearsift.edge.core.errors import InputError, needs_extra

_CONFIG = b"""\
[source.rig]
type = "simulator"
seconds = 10
fault = "chipped"
fault_after_s = 4

[joint.simulated]
bundle = "demo.gsift"
rpm = 3000
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="keep the recordings, run, bundle and configuration in this new folder",
    )


def run(args: argparse.Namespace) -> int:
    with needs_extra("train", "the demo"):
        import torch  # noqa: F401 (fail before any step rather than after the first)

    if args.out is None:
        with tempfile.TemporaryDirectory(prefix="gearsift-demo-") as folder:
            return _play(Path(folder))
    check_writable(args.out, is_folder=True)
    if args.out.exists() and any(args.out.iterdir()):
        raise InputError(f"{args.out} is not empty: name a new folder")
    return _play(args.out)


def _play(folder: Path) -> int:
    with replacing(folder / "demo.toml") as file:
        file.write(_CONFIG)
    steps = {
        "Simulate healthy and faulty gearboxes": "simulate recordings",
        "Train, holding whole gearboxes out": "train recordings --out run",
        "Quantize the model into a bundle": "export run --quantize int8 --out demo.gsift",
        "Test the bundle, as the gateway would": "selftest demo.gsift",
        "Watch another simulated gearbox, whose tooth chips after 4 s": "run --config demo.toml",
    }
    with contextlib.chdir(folder):
        for purpose, command in steps.items():
            print(f"\n# {purpose}\n$ gearsift {command}", flush=True)
            if status := main(command.split()):
                return status
    print("\nAll of this was simulated, so its figures say nothing about real gearboxes.")
    return 0
