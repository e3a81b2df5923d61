"""An evaluation as one offline HTML page."""

from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from gearsift.edge.model.bundle.classifier import Score
from gearsift.edge.pages.parts import page
from gearsift.edge.pages.parts.axes import Axis, extent, number_axis
from gearsift.edge.pages.parts.charts import chart
from gearsift.edge.pages.parts.page import Content, note, section, tag
from gearsift.export.evaluation import drawing, summary
from gearsift.export.evaluation.layers import LayerMaps
from gearsift.export.evaluation.modes import Decomposition
from gearsift.export.evaluation.results import Evaluation, RecipeResult
from gearsift.train.fitting import Epoch
from gearsift.train.scoring import decided_right

_PAGE_WIDTH = 1100  # pixels


class Illustrations(NamedTuple):
    """What the report shows of a recipe beyond its scores."""

    histories: list[list[Epoch]]  # per fold
    maps: LayerMaps
    decompositions: list[Decomposition]
    window: str  # where the decomposed window came from


def write_report(
    path: Path, data: Path, evaluation: Evaluation, illustrations: Sequence[Illustrations]
) -> None:
    recipes = zip(evaluation.recipes, illustrations, strict=True)
    page.write_page(
        path,
        f"Evaluation{' on simulated data' * evaluation.simulated}",
        tag("style", resources.files(__package__).joinpath("report.css").read_text("utf-8")),
        note(f"{data}: {len(evaluation.labels)} classes, seed {evaluation.seed}"),
        *(page.banner(_sentence(text), "warning") for text in summary.warnings(evaluation)),
        section(
            "Comparison",
            _figures(summary.comparison(evaluation)),
            *(note(_sentence(text)) for text in summary.notes(evaluation)),
        ),
        section("Folds", _figures(folds)) if (folds := summary.by_fold(evaluation)) else None,
        _noise(evaluation.recipes) if evaluation.recipes[0].noise else None,
        *(section(result.recipe, *_recipe(result, shown)) for result, shown in recipes),
    )


def _sentence(text: str) -> str:
    """A recipe's name keeps its case."""
    begins_with_name = "-" in text.split()[0] or text.split()[0][-1] in ",:"
    return f"{text if begins_with_name else text[0].upper() + text[1:]}."


def _figures(rows: summary.Rows) -> Element:
    def heading(text: str) -> Content:
        return tag("span", text.strip(), class_="detail") if text.startswith(" ") else text

    body = [[heading(first), *cells] for first, *cells in rows[1:]]
    return tag("div", page.table(rows[0], body, numeric=rows[0][1:]), class_="figures")


def _noise(results: Sequence[RecipeResult]) -> Element:
    """The clean score stands one step to the right of the weakest noise."""
    snrs = [noisy.snr_db for noisy in results[0].noise]
    step = max(snrs[0] - snrs[-1], 4) / 4
    x = np.array([snrs[0] + step, *snrs])
    ticks = [*((snr, f"{snr:g}") for snr in reversed(snrs)), (x[0], "clean")]
    scores = [[one.exported, *(noisy.exported for noisy in one.noise)] for one in results]

    def figure(title: str, share: Callable[[Score], float]) -> Content:
        curves = [100 * np.array(list(map(share, row))) for row in scores]
        return chart(
            title,
            Axis(x[-1] - step / 4, x[0] + step / 4, tuple(ticks), "signal-to-noise ratio (dB)"),
            number_axis(min(extent(*curves)[0], 95), 100, "%"),
            [drawing.Polyline(x, curve, number) for number, curve in enumerate(curves)],
            width=_PAGE_WIDTH,
            height=260,
        )

    return section(
        "Accuracy against noise",
        note("White noise was added to the test windows alone."),
        figure("Decided and right, by the exported file", decided_right),
        figure("Balanced accuracy of the exported file", lambda score: score.balanced_accuracy),
        drawing.key(result.recipe for result in results),
    )


def _recipe(result: RecipeResult, shown: Illustrations) -> Iterator[Content]:
    yield tag("h3", "Confusion matrix")
    yield note("Test windows of all folds. Rows are the true class, and columns the class given.")
    yield _confusion(result)
    if shown.histories[0]:
        yield tag("h3", "Training")
        yield note("One line for each model, before any pruning.")
        yield _training(shown.histories)
    yield tag("h3", "t-SNE by layer")
    yield note(
        f"{len(shown.maps.classes)} test windows in the first float model. Neighbours look alike "
        "to that stage; longer distances mean little. Hidden stages are averaged over their steps."
    )
    maps = (drawing.scatter(*named, shown.maps.classes) for named in shown.maps.points.items())
    yield tag("div", *maps, class_="maps")
    yield drawing.key(one.label for one in result.classes)
    if shown.decompositions:
        yield tag("h3", "Decomposition")
        yield note(f"A test window, first axis: {shown.window}. The kept modes are green.")
        width = max(_PAGE_WIDTH // len(shown.decompositions), 360)
        yield page.grid(*(drawing.traces(one, width) for one in shown.decompositions))


def _confusion(result: RecipeResult) -> Element:
    columns = [str(number) for number in range(1, len(result.classes) + 1)]
    columns += ["not judged"] * bool(result.not_judged)
    head = tag(
        "tr",
        tag("th"),
        *(tag("th", name, class_="count") for name in columns),
        *(tag("th", name, class_="number") for name in ("precision", "recall", "F1")),
    )
    rows = [
        tag(
            "tr",
            tag("th", tag("b", f"{row + 1}", class_="quiet"), f"\N{EN SPACE}{one.label}"),
            *(
                drawing.heat_cell(count, one.windows, right=row == column)
                for column, count in enumerate(result.confusion[row][: len(columns)])
            ),
            *(tag("td", f"{x:.1%}", class_="number") for x in (one.precision, one.recall, one.f1)),
        )
        for row, one in enumerate(result.classes)
    ]
    matrix = tag("table", tag("thead", head), tag("tbody", *rows), class_="confusion")
    return tag("div", matrix, class_="table")


def _training(histories: list[list[Epoch]]) -> Element:
    def curves(title: str, unit: str, values: list[list[float]], ends: list[float]) -> Element:
        lines = [drawing.Polyline(np.arange(1.0, len(v) + 1), np.array(v), 0) for v in values]
        last = max(map(len, values))
        x = number_axis(0, last, "epoch", steps=min(last, 5), widen=False)
        y = number_axis(*extent(*(line.y for line in lines), np.array(ends)), unit)
        return chart(title, x, y, lines, width=_PAGE_WIDTH // 2, height=170)

    losses = [[epoch.loss for epoch in history] for history in histories]
    scores = [[100 * epoch.validation_accuracy for epoch in history] for history in histories]
    return page.grid(
        curves("Training loss", "", losses, [0]),
        curves("Balanced accuracy on validation windows", "%", scores, [99, 100]),
    )
