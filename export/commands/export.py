"""Turn a run into a bundle, the one file that a gateway needs.

Measures the exported model through the gateway's own code, and writes nothing if it lost more
than --max-loss points of the validation windows that are decided and right, or of their accuracy.

example:
  gearsift export runs/gear --quantize int8 --out gear.gsift
"""

import argparse
from pathlib import Path

from gearsift.edge.cli.options import number_between
from gearsift.edge.core.errors import InputError, needs_extra
from gearsift.export.commands.options import add_model_options, chosen_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a folder that 'train' wrote")
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="file to write")
    add_model_options(parser)
    parser.add_argument(
        "--max-loss",
        type=number_between(0, 100),
        default=1.0,
        metavar="POINTS",
        help="the most that the export may lose of the share decided and right (default: 1)",
    )


def run(args: argparse.Namespace) -> int:
    with needs_extra("train", "exporting"):
        from gearsift.edge.model.bundle.archive import check_bundle_path, write_bundle
        from gearsift.export.assembly import assemble
        from gearsift.export.comparison import compare
        from gearsift.train.recipes import find_recipe
        from gearsift.train.runs import load_run
        from gearsift.train.scoring import decided_right

    check_bundle_path(args.out)
    trained = load_run(args.folder)
    bundle = assemble(trained, chosen_model(find_recipe(trained.record.classifier.recipe), args))
    print(compare(trained, bundle))

    before, after = trained.record.measured.validation, bundle.manifest.measured.validation
    losses = {
        "validation windows decided and right": decided_right(before) - decided_right(after),
        "validation accuracy": before.balanced_accuracy - after.balanced_accuracy,
    }
    for what, lost in losses.items():
        if 100 * lost > args.max_loss:
            raise InputError(
                f"the exported model lost {100 * lost:.2f} points of {what}, over the limit of "
                f"{args.max_loss:g}, so nothing was written: "
                "try --quantize mixed or none, prune less, or raise --max-loss"
            )
    write_bundle(bundle, args.out)
    print(f"wrote {args.out}")
    return 0
