"""Find the command that the user named, run it, and turn its errors into an exit status.

A command is a module. Its docstring is its help, `add_arguments(parser)` declares its options
and `run(args)` returns its exit status. It imports heavy libraries inside `run`, which keeps
`--help` quick and lets a missing extra be named.
"""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gearsift.edge.core.errors import InputError, NotYetError, SelfTestError

_GATEWAY_COMMANDS = {
    name: f"gearsift.edge.cli.{name}"
    for name in (
        "baseline",
        "diagnose",
        "inspect",
        "selftest",
        "run",
        "record",
        "status",
        "alarm",
        "service",
    )
}

log = logging.getLogger("gearsift")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    first_word = arguments[0] if arguments else ""
    if first_word in _GATEWAY_COMMANDS:
        # Their matrices are small, so numpy's spare threads would only spin on the other cores.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = build_parser(first_word)
    args = parser.parse_args(arguments or ["--help"])
    earlier_handlers, log.handlers = log.handlers, [logging.StreamHandler()]
    log.handlers[0].setFormatter(logging.Formatter("gearsift: %(message)s"))
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash a narrow terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    # A polite kill unwinds like Ctrl-C, so that drafts are removed and sources are closed.
    earlier_action = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except SelfTestError as error:
        log.error("%s", error)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (InputError, OSError) as error:
        log.error("%s", error)
        return os.EX_TEMPFAIL if isinstance(error, NotYetError) else 2
    except KeyboardInterrupt:
        log.error("interrupted")
        return 128 + signal.SIGINT
    finally:
        log.handlers = earlier_handlers
        signal.signal(signal.SIGTERM, earlier_action)
    return status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gearsift: {message}; see '{self.prog} --help'\n")


def build_parser(first_word: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="gearsift", description="Diagnose gearbox faults from vibration.")
    if first_word in _GATEWAY_COMMANDS:
        modules = _GATEWAY_COMMANDS
    else:
        from importlib import metadata  # slow, and no gateway command needs it

        package = metadata.distribution("gearsift")
        parser.add_argument("--version", action="version", version=f"gearsift {package.version}")
        added = package.entry_points.select(group="gearsift.commands")
        modules = {point.name: point.module for point in added} | _GATEWAY_COMMANDS

    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [first_word] if first_word in modules else modules:
        module = import_module(modules[name])
        manual = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=manual.partition("\n")[0],
            description=manual,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
