"""An evaluation as rows of text, for the terminal and the report alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from gearsift.edge.model.bundle.classifier import Score
from gearsift.edge.model.bundle.manifest import ModelSpec
from gearsift.export.evaluation.results import Evaluation, RecipeResult
from gearsift.train.scoring import decided_right
from gearsift.train.tables import table

Rows = list[list[str]]


def as_text(evaluation: Evaluation) -> str:
    tables = [comparison(evaluation), by_fold(evaluation), by_class(evaluation)]
    remarks = "\n".join([*notes(evaluation), *warnings(evaluation)])
    return "\n\n".join([*(table(rows) for rows in tables if rows), remarks])


def comparison(evaluation: Evaluation) -> Rows:
    """A column for each recipe, under a row of headings."""
    columns = [dict(_figures(result)) for result in evaluation.recipes]
    heading = "simulated data" if evaluation.simulated else ""
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return [_headings(evaluation, heading), *(row for row in rows if any(row[1:]))]


def by_fold(evaluation: Evaluation) -> Rows:
    """Empty if there is only one."""
    folds = [{one.name: one.exported for one in result.folds} for result in evaluation.recipes]
    names = dict.fromkeys(name for found in folds for name in found)
    rows = [[name, *(_both(found.get(name)) for found in folds)] for name in names]
    heading = "decided and right, balanced accuracy"
    return [_headings(evaluation, heading), *rows] if len(rows) > 1 else []


def by_class(evaluation: Evaluation) -> Rows:
    rows = [_headings(evaluation, "precision, recall, F1 (%)")]
    for number, label in enumerate(evaluation.labels):
        scores = [result.classes[number] for result in evaluation.recipes]
        cells = [
            " ".join(f"{100 * share:5.1f}" for share in (one.precision, one.recall, one.f1))
            for one in scores
        ]
        rows.append([label, *cells])
    return rows


def notes(evaluation: Evaluation) -> Iterator[str]:
    yield from _once_each(evaluation, lambda result: f"split {result.split}")
    for result in evaluation.recipes:
        if result.indicators:
            chosen = (
                name if count == result.models else f"{name} (in {count} of {result.models} folds)"
                for name, count in result.indicators.items()
            )
            yield f"{result.recipe} chose the indicators {', '.join(chosen)}"


def warnings(evaluation: Evaluation) -> Iterator[str]:
    """What limits the meaning of the scores."""
    if evaluation.simulated:
        yield "the data is simulated, so the scores say little about a real machine"
    yield from _once_each(evaluation, lambda result: result.caveat)
    for result in evaluation.recipes:
        if result.not_judged:
            yield (
                f"{result.recipe}: the checks kept {result.not_judged} test windows from the "
                "model, as idle or from a faulty sensor, and they count as wrong"
            )


def model_name(spec: ModelSpec) -> str:
    name = f"{spec.format} {'float' if spec.quantization == 'none' else spec.quantization}"
    return f"{name}, {spec.pruned:.0%} pruned" if spec.pruned else name


def _figures(result: RecipeResult) -> Iterator[tuple[str, str]]:
    yield "decided and right", _decided(result.exported)
    yield "  by the float model", _decided(result.float_model)
    for noisy in result.noise:
        yield f"  under noise at {noisy.snr_db:g} dB SNR", _decided(noisy.exported)
    yield "balanced accuracy", _balanced(result.exported)
    spread = "" if result.spread is None else f"{100 * result.spread:.2f} points"
    yield "  spread over folds (SD)", spread
    yield "  of the float model", _balanced(result.float_model)
    for noisy in result.noise:
        yield f"  at {noisy.snr_db:g} dB SNR", _balanced(noisy.exported)
    yield "plain accuracy", f"{result.exported.accuracy:.2%}"
    yield "  of the float model ", f"{result.float_model.accuracy:.2%}"
    yield "test windows", str(result.exported.windows)
    yield "  not judged, so wrong", str(result.not_judged)
    yield "  verdict unknown", f"{result.exported.unknown:.2%}"
    for noisy in result.noise:
        yield f"  unknown at {noisy.snr_db:g} dB SNR", f"{noisy.exported.unknown:.2%}"
    yield "window", f"{result.window_ms:.0f} ms"
    yield "  in samples", str(result.window)
    yield "exported file", model_name(result.model)
    yield "  model size", f"{result.model_bytes / 1000:.0f} kB"
    latency = result.latency_ms
    yield "latency in all", f"{latency.total:.3f} ms"
    yield "  checks", f"{latency.checks:.3f} ms"
    yield "  front end", f"{latency.front_end:.3f} ms"
    yield "  model", f"{latency.model:.3f} ms"
    yield "training time of one model", f"{result.training_s:.0f} s"


def _headings(evaluation: Evaluation, first: str) -> list[str]:
    return [first, *(result.recipe for result in evaluation.recipes)]


def _decided(score: Score) -> str:
    return f"{decided_right(score):.2%}"


def _balanced(score: Score) -> str:
    return f"{score.balanced_accuracy:.2%}"


def _both(score: Score | None) -> str:
    return f"{_decided(score):>7} {_balanced(score):>7}" if score else ""


def _once_each(
    evaluation: Evaluation, remark: Callable[[RecipeResult], str | None]
) -> Iterator[str]:
    """A remark names its recipes, unless it holds for them all."""
    recipes = defaultdict(list)
    for result in evaluation.recipes:
        recipes[remark(result)].append(result.recipe)
    for text, names in recipes.items():
        if text:
            yield text if len(recipes) == 1 else f"{', '.join(names)}: {text}"
