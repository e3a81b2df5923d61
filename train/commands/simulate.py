"""Write simulated gearbox recordings and their manifest, to try gearsift without a machine.

Each simulated gearbox is recorded healthy and with each tooth, bearing and compound fault.
DIR must be new, empty, or hold only an earlier run of this command, which is replaced.

example:
  gearsift simulate data/simulated
  gearsift train data/simulated/manifest.csv --out runs/simulated
"""

import argparse
from pathlib import Path

from gearsift.edge.cli.options import add_seed, positive_number
from gearsift.train.simulator.choices import AXES, LABELS, RATE, RPM, SECONDS, UNITS

_OPTIONS = (
    (RATE, "HZ", "sample rate"),
    (AXES, "N", "axes of the accelerometer"),
    (SECONDS, "S", "length of each recording"),
    (UNITS, "N", "gearboxes, each a little different"),
    (RPM, "R", "the motor's speed"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write")
    for quantity, metavar, meaning in _OPTIONS:
        parser.add_argument(
            f"--{quantity.name}",
            type=positive_number,
            default=quantity.default,
            metavar=metavar,
            help=f"{meaning}, {quantity.span} (default: {quantity.default})",
        )
    add_seed(parser)


def run(args: argparse.Namespace) -> int:
    from gearsift.train.simulator.dataset import write_dataset

    options = {quantity.name: getattr(args, quantity.name) for quantity, _, _ in _OPTIONS}
    manifest = write_dataset(args.folder, seed=args.seed, **options)
    print(
        f"Wrote {len(LABELS) * args.units:g} simulated recordings of {args.seconds:g} s, "
        f"listed in {manifest}\nConditions: {', '.join(LABELS)}"
    )
    return 0
