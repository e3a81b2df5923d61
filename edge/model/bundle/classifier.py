"""What a bundle stores of a classifier, apart from its model."""

from gearsift.edge.core.settings import Positive
from gearsift.edge.core.versions import Record
from gearsift.edge.dsp.frontends import FrontEnd
from gearsift.edge.model.bundle.baseline import Learned


class ClassifierSpec(Record, frozen=True, kw_only=True):
    """All that surrounds a model: what goes into it, and what its outputs mean."""

    recipe: str
    front_end: FrontEnd
    labels: tuple[str, ...]  # in the order of the model's outputs
    healthy: tuple[str, ...]
    idle_rms: float  # in the signal's unit: a quieter window comes from a standing joint
    familiar: tuple[Learned, ...]  # for each label: a window unlike it is `unknown`
    temperature: Positive = 1.0  # divides the logits; export fits it


class Score(Record, frozen=True, kw_only=True):
    """How often the label was right. Accuracies are fractions."""

    accuracy: float
    balanced_accuracy: float  # the mean of each class's accuracy
    windows: int
    unknown: float  # the share of windows with that verdict, whatever their label


class Measured(Record, frozen=True, kw_only=True):
    """A model's scores, and the split that they came from."""

    split: str
    simulated: bool
    validation: Score
    test: Score
