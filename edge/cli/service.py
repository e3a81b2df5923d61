"""Install the monitor as a systemd service.

Writes a hardened unit that runs this installation of gearsift, the service's user, the sensors'
udev rules and a commented configuration, and prints the next steps. It starts nothing, and never
replaces a configuration that is there.

example:
  sudo /opt/gearsift/bin/gearsift service install
"""

import argparse
import logging
import os
import shlex
import sys
from pathlib import Path

from gearsift.edge.core.errors import InputError

log = logging.getLogger(__name__)

_NEXT_STEPS = """
Next, {where}:

1. Create the service's user, and give it the sensors:
     sudo systemd-sysusers
     sudo udevadm control --reload
     sudo udevadm trigger -s spidev -s i2c-dev -s iio -s gpio
2. Copy your bundles to {config.parent}, describe the joints in {config}, and check them:
     sudo {gearsift} selftest --config {config}
3. Start the service, now and at every boot:
     sudo systemctl daemon-reload
     sudo systemctl enable gearsift
     sudo systemctl restart gearsift
4. See how it is doing:
     sudo {gearsift} status
     sudo journalctl --unit gearsift --follow"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["install"])
    parser.add_argument(
        "--root", type=Path, metavar="DIR", help="write below this folder, for an image or a test"
    )


def run(args: argparse.Namespace) -> int:
    from gearsift.edge.service.config import SYSTEM_CONFIG
    from gearsift.edge.service.install.files import write_files
    from gearsift.edge.service.install.interpreter import find_installation

    installation = find_installation(Path(sys.executable))
    gearsift = shlex.quote(str(installation.script))
    if args.root is None:
        installation.check_permanent()
        if os.geteuid():
            raise InputError(f"only root may write to /etc: run sudo {gearsift} service install")
    installation.check_readable()

    for path, written in write_files(installation, args.root or Path("/")).items():
        print(f"{'wrote' if written else 'kept '} {path}")
    if args.root:
        log.info("the unit runs %s, so the image must hold that too", installation.script)
    where = "on the system that boots from there" if args.root else "on this gateway"
    print(_NEXT_STEPS.format(where=where, config=SYSTEM_CONFIG, gearsift=gearsift))
    return 0
