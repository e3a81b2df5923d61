"""The tables of docs/accuracy.md: each row's settings, its published figure, and the layout."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gearsift.edge.model.bundle.manifest import Quantization
from gearsift.export.evaluation.results import RecipeResult
from gearsift.export.evaluation.summary import model_name

NOISE_DB = (15.0, 12.0, 9.0, 6.0, 3.0)


@dataclass(frozen=True)
class Row:
    """The settings of one measurement. Tables that name the same row share its result."""

    recipe: str
    data: str
    folds: int = 1  # 1 is the time split
    max_windows: int | None = None
    snrs_db: tuple[float, ...] = ()
    quantize: Quantization | None = None  # the recipe's default
    prune: float = 0.0


Results = dict[Row, RecipeResult]

MAIN = Row("msemd-bigru", "gear", folds=5)
ANNET = Row("annet", "cwru", snrs_db=NOISE_DB)
VMD = Row("vmd-lstm", "cwru", max_windows=24)
PRIVATE_GEARS = "The paper's bevel gear data is private."

# Each with its published accuracy in percent, and how the conditions differ.
PUBLISHED = {
    MAIN: (99.58, "The paper's data and window."),
    Row("eemd-bilstm", "cwru"): (99.28, "Ten classes here, five in the paper."),
    **{
        Row(recipe, data): (figure, PRIVATE_GEARS)
        for recipe, figure in (("emd-forest", 96.67), ("emd-mlp", 95.0))
        for data in ("gear", "cwru")
    },
    ANNET: (98.9, "The paper's reducer data is private, and its network far larger."),
    VMD: (100.0, "24 training windows per class, of 0.25 s at 12 kHz; the paper's: 1 s at 48 kHz."),
}
NOISE = {
    ANNET: (98.9, 98.5, 97.8, 96.1, 91.7, 81.5),
    replace(ANNET, recipe="annet-one-kernel"): (None,) * 6,
    replace(ANNET, recipe="ticnn"): (99.0, 98.1, 96.9, 93.5, 85.4, 70.8),
}
COMPARISONS = {
    Row("msemd-bigru", "gear"): 99.58,
    Row("cnn", "gear"): 96.34,
    Row("gru", "gear"): 88.83,
    Row("cnn-gru", "gear"): 99.36,
    Row("cnn-lstm", "gear"): None,
    Row("transformer", "gear"): 99.21,
    Row("resnet18", "gear"): 89.92,
}
# Per method: its published accuracy, and its variants' by the ending of their names.
ABLATIONS: dict[Row, tuple[float, dict[str, float | None]]] = {
    Row("msemd-bigru", "gear"): (99.58, {"no-emd": 98.87, "one-scale": 99.46, "one-way": 99.53}),
    Row("eemd-bilstm", "cwru"): (99.28, {"no-eemd": None, "plain": 99.11}),
    **{Row("emd-forest", data): (96.67, {"no-emd": 95.83}) for data in ("gear", "cwru")},
    **{Row("emd-mlp", data): (95.0, {"no-emd": 94.4}) for data in ("gear", "cwru")},
    ANNET: (98.9, {"one-kernel": None}),
    VMD: (100.0, {"no-vmd": None}),
}
# The paper's expected accuracy, latency in ms and size in MB.
COMPRESSION: dict[Row, tuple[float, int, int] | None] = {
    replace(MAIN, quantize="none"): (99.58, 100, 50),
    replace(MAIN, quantize="dynamic"): (99.30, 45, 25),
    replace(MAIN, quantize="mixed"): None,
    MAIN: (99.40, 50, 25),
    replace(MAIN, prune=0.2, quantize="none"): (99.40, 80, 40),
    replace(MAIN, prune=0.2): (99.25, 40, 20),
    replace(MAIN, prune=0.5, quantize="none"): (99.20, 60, 30),
    replace(MAIN, prune=0.5): (99.10, 35, 15),
}


def published_table(results: Results) -> Iterator[str]:
    yield from markdown(
        "Recipe|Data|Split|Test windows|Accuracy|Published|Size|Latency|Window|Conditions",
        (
            [
                *(f"`{row.recipe}`", row.data, split_of(row), str(results[row].exported.windows)),
                *(accuracy(results[row]), percent(figure), *costs(results[row])),
                *(f"{results[row].window_ms:.0f} ms", conditions),
            ]
            for row, (figure, conditions) in PUBLISHED.items()
        ),
    )
    yield (
        "\nAccuracies are balanced, and those of the exported file. The time split tests on the "
        "last 30% of each recording. No paper describes a test set that is separated in time. Each "
        "class comes from one physical part, so no score here shows transfer to other parts."
    )


def noise_table(results: Results) -> Iterator[str]:
    lines = []
    for row, figures in NOISE.items():
        scores = [results[row].exported, *(noisy.exported for noisy in results[row].noise)]
        lines.append([f"`{row.recipe}`", *(f"{one.balanced_accuracy:.2%}" for one in scores)])
        if any(figures):
            lines.append([f"`{row.recipe}`, published", *map(percent, figures)])
    yield from markdown("|".join(["Recipe|Clean", *(f"{db:g} dB" for db in NOISE_DB)]), lines)
    yield (
        f"\nOn cwru, time split, {results[ANNET].exported.windows} test windows, with no noise "
        "added in training. The published figures come from private reducer data."
    )


def comparison_table(results: Results) -> Iterator[str]:
    yield from markdown(
        "Recipe|Accuracy|Float model|Published|Size|Latency",
        (
            [
                *(f"`{row.recipe}`", accuracy(results[row])),
                f"{results[row].float_model.balanced_accuracy:.2%}",
                *(percent(figure), *costs(results[row])),
            ]
            for row, figure in COMPARISONS.items()
        ),
    )
    yield (
        f"\nOn gear, time split, {results[next(iter(COMPARISONS))].exported.windows} test windows. "
        "The networks are gearsift's own versions of those that the paper compares."
    )


def ablation_table(results: Results) -> Iterator[str]:
    lines, no_help = [], []
    for base, (figure, variants) in ABLATIONS.items():
        whole = results[base]
        windows = str(whole.exported.windows)
        lines.append(
            [f"**`{base.recipe}`**", base.data, windows, accuracy(whole), "", percent(figure)]
        )
        for ending, published in variants.items():
            result = results[variant(base, ending)]
            change = 100 * (result.exported.balanced_accuracy - whole.exported.balanced_accuracy)
            cells = (accuracy(result), f"{change:+.2f}", percent(published))
            lines.append([f"`{result.recipe}`", base.data, windows, *cells])
            if ending.startswith("no-") and change >= 0:
                no_help.append(f"`{base.recipe}` on {base.data}")
    yield from markdown("Recipe|Data|Test windows|Accuracy|Change, in points|Published", lines)
    yield (
        "\nTime split, one seed: a change of a few windows may be chance. Only the published "
        "figures of `msemd-bigru` come from the same data and classes."
    )
    if no_help:
        yield f"The decomposition does not raise accuracy for {', '.join(no_help)}."


def compression_table(results: Results) -> Iterator[str]:
    yield from markdown(
        "Model|Accuracy|Size|Latency|Of which the model|The paper expects",
        (
            [
                *(model_name(results[row].model), accuracy(results[row]), *costs(results[row])),
                f"{results[row].latency_ms.model:.3f} ms",
                "{:g}%, {} ms, {} MB".format(*expected) if expected else "",
            ]
            for row, expected in COMPRESSION.items()
        ),
    )
    yield (
        f"\n`msemd-bigru` on gear, {split_of(MAIN)}, {results[MAIN].exported.windows} test "
        "windows. Every row starts from the same trained networks. The paper's times come from "
        "another computer."
    )


def variant(base: Row, ending: str) -> Row:
    return replace(base, recipe=f"{base.recipe}-{ending}")


def split_of(row: Row) -> str:
    return "time" if row.folds == 1 else f"{row.folds} contiguous folds"


def accuracy(result: RecipeResult) -> str:
    spread = "" if result.spread is None else f" (SD {100 * result.spread:.2f})"
    return f"{result.exported.balanced_accuracy:.2%}{spread}"


def percent(figure: float | None) -> str:
    return "" if figure is None else f"{figure:g}%"


def costs(result: RecipeResult) -> tuple[str, str]:
    return f"{result.model_bytes / 1000:.0f} kB", f"{result.latency_ms.total:.3f} ms"


def markdown(headings: str, rows: Iterable[Sequence[str]]) -> Iterator[str]:
    names = headings.split("|")
    for cells in (names, ["---"] * len(names), *rows):
        yield f"| {' | '.join(cells)} |"


VARIANTS = [variant(base, end) for base, (_, endings) in ABLATIONS.items() for end in endings]
TABLES: dict[str, tuple[list[Row], Callable[[Results], Iterator[str]]]] = {
    "published": ([*PUBLISHED], published_table),
    "compression": ([*COMPRESSION], compression_table),
    "noise": ([*NOISE], noise_table),
    "comparisons": ([*COMPARISONS], comparison_table),
    "ablations": ([*ABLATIONS, *VARIANTS], ablation_table),
}
