"""Watch the joints that a configuration file names, until stopped.

Prints changes, alarms and summaries as lines of JSON. SIGHUP reloads the bundles.

example:
  gearsift run --config replay.toml

where replay.toml holds:
  [source.bench]
  type = "replay"
  path = "worn.wav"

  [joint.axis1]
  bundle = "gear.gsift"
"""

import argparse
import signal
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, required=True, metavar="TOML")
    parser.add_argument("--windows", action="store_true", help="also print every window's result")


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload

    from gearsift.edge.service.config import load_config
    from gearsift.edge.service.loop import MainLoop

    config = load_config(args.config)
    monitor = MainLoop(config, every_window=args.windows or config.tables.stdout.windows)
    actions = {
        signal.SIGHUP: monitor.reload,
        signal.SIGINT: monitor.stop,
        signal.SIGTERM: monitor.stop,
    }
    earlier = {
        number: signal.signal(number, lambda number, _: actions[signal.Signals(number)]())
        for number in actions
    }
    try:
        monitor.run()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    return 0
