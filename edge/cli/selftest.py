"""Check that a bundle gives the right answers on this machine, and in time.

With --config, checks every joint's bundle, then each sensor, then the whole load. Stop the service
and hold the robot still first. Exits with status 1 if any check fails.

examples:
  gearsift selftest gear.gsift
  gearsift selftest --config /etc/gearsift/gearsift.toml
"""

import argparse
from pathlib import Path

from gearsift.edge.cli.options import positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("bundle", type=Path, nargs="?", metavar="BUNDLE")
    subject.add_argument("--config", type=Path, metavar="TOML")
    parser.add_argument(
        "--budget-ms",
        type=positive_number,
        metavar="MS",
        help="time allowed for one window (default: the window's duration)",
    )


def run(args: argparse.Namespace) -> int:
    if args.config:
        from gearsift.edge.service.config import load_config
        from gearsift.edge.service.selftest import self_test_gateway

        tests = self_test_gateway(load_config(args.config), args.budget_ms)
    else:
        from gearsift.edge.model.selftest import self_test

        tests = iter([self_test(args.bundle, args.budget_ms)])

    passed = True
    for test in tests:
        for name, fact in test.facts.items():
            print(f"{name:<17}{fact}")
        width = max(len(check.name) for check in test.checks)
        for check in test.checks:
            print(f"  {'ok' if check.passed else 'FAIL':<6}{check.name:<{width}}  {check.detail}")
        print(flush=True)
        passed = passed and test.passed
    print("self-test passed" if passed else "self-test FAILED")
    return 0 if passed else 1
