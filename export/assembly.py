"""Put a run's model, its settings and its proof of working into a bundle."""

import logging
from importlib.metadata import version

import numpy as np
from msgspec.structs import replace

from gearsift.edge.core.errors import InputError
from gearsift.edge.model import runtimes
from gearsift.edge.model.bundle.archive import Bundle
from gearsift.edge.model.bundle.classifier import Measured
from gearsift.edge.model.bundle.manifest import Manifest, ModelFormat, ModelSpec, Quantization
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.novelty.distance import mean_distances
from gearsift.export.baseline import healthy_baseline
from gearsift.export.confidence import fit_temperature
from gearsift.export.convert import convert
from gearsift.export.references import choose_references
from gearsift.export.slimming import slim
from gearsift.train.forest import GrownForest
from gearsift.train.recipes import Forest, Recipe
from gearsift.train.runs import Run
from gearsift.train.scoring import measure

_CALIBRATION_WINDOWS = 1000

log = logging.getLogger(__name__)


def model_spec(
    recipe: Recipe, model_format: ModelFormat | None, quantize: Quantization | None, prune: float
) -> ModelSpec:
    """What the user asked for, with the recipe's own defaults for the rest."""
    if not isinstance(recipe.learner, Forest):
        return ModelSpec(
            format=model_format or "tflite", quantization=quantize or "int8", pruned=prune
        )
    if model_format == "tflite":
        raise InputError(f"{recipe.name} is a forest, which TFLite cannot hold: use --format onnx")
    if prune:
        raise InputError(f"{recipe.name} is a forest, which has no units to prune: omit --prune")
    if quantize != "none":
        log.info(
            "%s does not apply to %s: a forest only compares, so it goes to ONNX as it is",
            *(quantize or "int8", recipe.name),
        )
    return ModelSpec(format="onnx", quantization="none")


def assemble(run: Run, spec: ModelSpec) -> Bundle:
    """The manifest's scores are those of the converted model, through the gateway's own code."""
    signal, classifier = run.record.signal, run.record.classifier
    transform = classifier.front_end.transform(signal.window)
    calibration = run.training.sample(_CALIBRATION_WINDOWS, np.random.default_rng(run.record.seed))
    if isinstance(run.model, GrownForest):
        model = run.model.onnx_file
    else:
        network = slim(run, run.model, spec.pruned) if spec.pruned else run.model
        features = calibration.through(transform, signal).windows
        model = convert(network, features, spec.format, spec.quantization)

    runtime = runtimes.load(spec.format, model)
    logits = runtime(run.validation.through(transform, signal).windows)
    separate = sum(span.end_s - span.start_s for span in run.record.parts["validation"])
    temperature = fit_temperature(logits, run.validation.classes, separate / signal.window_s)
    classifier = replace(classifier, temperature=temperature, baseline=healthy_baseline(run))
    references = choose_references(calibration, signal, classifier, runtime)
    diagnoser = Diagnoser(signal, classifier, runtime)
    manifest = Manifest(
        gearsift_version=version("gearsift"),
        signal=signal,
        classifier=classifier,
        reference_distances=mean_distances(signal, classifier.familiar, references.windows),
        model=spec,
        measured=Measured(
            split=run.record.measured.split,
            simulated=run.record.measured.simulated,
            validation=measure(diagnoser, run.validation),
            test=measure(diagnoser, run.test),
        ),
    )
    return Bundle(manifest, model, references)
