"""Examine a recording as a vibration analyst would, with no training.

Gives levels, spectra and modes. With the motor's speed and a machine file, it also names the
bearings and gears whose impacts show in the signal. A finding is a job done, with exit status 0.

example:
  gearsift inspect joint2.wav --unit g --rpm 3000 --machine joint2.toml --report joint2.html
"""

import argparse
import logging
from pathlib import Path

from gearsift.edge.cli.options import add_read_options, number_between, read_options
from gearsift.edge.core.atomic import check_replaceable

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--rpm", type=number_between(0.01, 1e6), metavar="R", help="motor speed, to within 5%%"
    )
    parser.add_argument("--machine", type=Path, metavar="TOML", help="its gears and bearings")
    parser.add_argument("--report", type=Path, metavar="HTML", help="write a page with the plots")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_read_options(parser)


def run(args: argparse.Namespace) -> int:
    import msgspec

    from gearsift.edge.analysis.inspection import inspect_file
    from gearsift.edge.analysis.wording import summary
    from gearsift.edge.machine.drivetrain import Machine, load_machine

    machine = load_machine(args.machine) if args.machine else Machine()
    if args.report:
        check_replaceable(args.report, ".html", ".htm")
    study = inspect_file(args.file, read_options(args), machine, args.rpm)
    if args.report:
        from gearsift.edge.pages.inspection import write_report

        write_report(args.report, study)
        log.info("wrote %s", args.report)
    result = study.result
    print(msgspec.json.encode(result).decode() if args.json else "\n".join(summary(result)))
    return 0
