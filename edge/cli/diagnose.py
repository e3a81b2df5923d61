"""Judge recordings with a bundle.

Prints a summary of each file, or with --json one object per window. A diagnosed fault is a job
done, with exit status 0. An unusable file is reported and passed over, and the status is then 2.

example:
  gearsift diagnose gear.gsift worn.wav
"""

import argparse
import logging
import sys
from collections.abc import Iterable
from pathlib import Path

from gearsift.edge.cli.options import add_read_options, positive_number, read_options
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.progress import progress

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, metavar="BUNDLE")
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument(
        "--rpm", type=positive_number, metavar="R", help="motor speed, for a baseline or a recipe"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object per window")
    add_read_options(parser)


def run(args: argparse.Namespace) -> int:
    import msgspec

    from gearsift.edge.core.results import Result
    from gearsift.edge.model.diagnoser import Diagnoser
    from gearsift.edge.model.summary import summarize

    diagnoser = Diagnoser.load(args.bundle)
    options = read_options(args)
    status = 0
    for file in args.files:
        results: Iterable[Result] = diagnoser.diagnose_file(file, options, args.rpm)
        if not (args.json and sys.stdout.isatty()):  # there, the lines are their own progress
            results = progress(results, file, "s", each=diagnoser.signal.window_s)
        try:
            if args.json:
                lines = (msgspec.json.encode(result) + b"\n" for result in results)
                sys.stdout.buffer.writelines(lines)
            else:
                print(f"{file}: {summarize(results, diagnoser.signal.window_s)}")
        except InputError as error:
            log.error("%s", error)
            status = 2
    return status
