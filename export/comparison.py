"""A run beside the bundle made from it."""

from gearsift.edge.model.bundle.archive import Bundle
from gearsift.edge.model.bundle.classifier import Measured
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.latency import measure_latency
from gearsift.export.evaluation.summary import model_name
from gearsift.train.runs import Run
from gearsift.train.scoring import decided_right
from gearsift.train.tables import table


def compare(run: Run, bundle: Bundle) -> str:
    """A table of verdicts, accuracy, size and latency, before and after."""

    def column(name: str, measured: Measured, size: int, diagnoser: Diagnoser) -> list[str]:
        latency = measure_latency(diagnoser, run.validation.windows)
        return [
            name,
            f"{decided_right(measured.validation):.2%}",
            f"{decided_right(measured.test):.2%}",
            f"{measured.validation.balanced_accuracy:.2%}",
            f"{measured.test.balanced_accuracy:.2%}",
            f"{measured.validation.unknown:.2%}",
            f"{size / 1000:.0f} kB",
            f"{latency.p50_ms:.3f} ms",
        ]

    measured = bundle.manifest.measured
    headings = [
        "",
        f"decided and right: validation ({measured.validation.windows} overlapping windows)",
        f"decided and right: held out ({measured.test.windows} windows)",
        "validation accuracy, whatever the verdict",
        "held-out accuracy, whatever the verdict",
        "validation windows judged unknown",
        "model size",
        "latency, samples to verdict",
    ]
    float_size = sum(array.nbytes for array in run.weights().values())
    before = column("trained", run.record.measured, float_size, run.diagnoser())
    after = column(
        model_name(bundle.manifest.model), measured, len(bundle.model), Diagnoser.load(bundle)
    )
    note = f"balanced shares{' on simulated data' * measured.simulated}, split {measured.split}"
    return f"{table(zip(headings, before, after, strict=True))}\n{note}"
