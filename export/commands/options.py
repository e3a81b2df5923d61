"""Options that choose the form of an exported model."""

import argparse
from typing import TYPE_CHECKING

from gearsift.edge.cli.options import number_between

if TYPE_CHECKING:
    from gearsift.edge.model.bundle.manifest import ModelSpec
    from gearsift.train.recipes import Recipe


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--quantize",
        choices=["int8", "dynamic", "mixed", "none"],
        help="int8 throughout (the default), in the weights alone, or apart from sensitive layers",
    )
    parser.add_argument(
        "--prune",
        type=number_between(0, 0.9),
        default=0.0,
        metavar="FRACTION",
        help="remove this share of the filters and units, then fine-tune",
    )
    parser.add_argument(
        "--format", choices=["tflite", "onnx"], help="(default: tflite, and onnx for a forest)"
    )


def chosen_model(recipe: "Recipe", args: argparse.Namespace) -> "ModelSpec":
    from gearsift.export.assembly import model_spec

    return model_spec(recipe, args.format, args.quantize, args.prune)
