"""Judge recordings with a bundle.

Prints each file's grade: good, changed, warning, alarm or not-judged. Damage that is found is a job
done, with exit status 0. An unusable file is reported and passed over, and the status is then 2.

examples:
  gearsift diagnose gear.gsift worn.wav
  gearsift diagnose joint.gsift today/ --rpm 2000 --machine joint.toml --summary
"""

import argparse
import logging
import sys
from collections import deque
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gearsift.edge.cli.options import add_read_options, positive_number, read_options
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.progress import progress

if TYPE_CHECKING:
    from gearsift.edge.machine.drivetrain import Machine
    from gearsift.edge.model.diagnoser import Diagnoser
    from gearsift.edge.recordings import ReadOptions

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, metavar="BUNDLE")
    parser.add_argument("files", nargs="+", metavar="FILE_OR_FOLDER")
    parser.add_argument(
        "--rpm", type=positive_number, metavar="R", help="motor speed, where no manifest gives it"
    )
    parser.add_argument(
        "--machine", type=Path, metavar="TOML", help="its parts, to name the suspect"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--summary", action="store_true", help="print one JSON object per recording")
    form.add_argument("--json", action="store_true", help="print one JSON object per window")
    add_read_options(parser)


def run(args: argparse.Namespace) -> int:
    from gearsift.edge.machine.drivetrain import load_machine
    from gearsift.edge.model.diagnoser import Diagnoser
    from gearsift.edge.recordings.catalog.entries import recordings_in

    if args.machine and args.json:
        raise InputError("a single window names no part: use --machine with --summary, or alone")
    machine = load_machine(args.machine) if args.machine else None
    diagnoser, status = Diagnoser.load(args.bundle), 0
    for typed in args.files:
        try:
            entries = recordings_in(Path(typed), read_options(args))
        except InputError as error:
            log.error("%s", error)
            entries, status = [], 2
        for entry in entries:
            file = typed if entry.path == Path(typed) else str(entry.path)
            try:
                _judge(args, diagnoser, machine, file, entry.options, entry.rpm or args.rpm)
            except InputError as error:
                log.error("%s", error)
                status = 2
    return status


def _judge(
    args: argparse.Namespace,
    diagnoser: "Diagnoser",
    machine: "Machine | None",
    file: str,
    options: "ReadOptions",
    rpm: float | None,
) -> None:
    import msgspec

    from gearsift.edge.analysis.diagnosis import Diagnosis
    from gearsift.edge.core.results import Result
    from gearsift.edge.model.diagnoser import source_name
    from gearsift.edge.model.grading.summary import summarize

    def shown(results: Iterable[Result]) -> Iterable[Result]:
        return progress(results, file, "s", each=diagnoser.signal.window_s)

    if args.json:
        results: Iterable[Result] = diagnoser.diagnose_file(file, options, rpm)
        # On a terminal, the lines are their own progress.
        lines = map(msgspec.json.encode, results if sys.stdout.isatty() else shown(results))
        sys.stdout.buffer.writelines(line + b"\n" for line in lines)
        return
    if machine and not (rpm := rpm or diagnoser.sound.only_rpm):
        raise InputError(f"{file}: --machine needs the motor's speed: give --rpm")
    diagnosis = Diagnosis(diagnoser, file, options, rpm)
    results, grade = shown(diagnosis.results()), partial(diagnosis.grade, machine)
    if args.summary:
        deque(results, maxlen=0)
        print(msgspec.json.encode(grade()).decode())
    else:
        print(f"{source_name(file)}: {summarize(results, diagnoser.signal.window_s, grade)}")
