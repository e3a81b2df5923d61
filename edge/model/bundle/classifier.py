"""What a bundle stores of a classifier, apart from its model."""

from gearsift.edge.core.settings import Positive
from gearsift.edge.core.versions import Record
from gearsift.edge.dsp.frontends import FrontEnd
from gearsift.edge.model.bundle.baseline import BaselineSpec, Learned


class Discriminants(Record, frozen=True, kw_only=True):
    """The directions in which the classes' features differ. Arrays are float32."""

    directions: bytes  # (labels - 1, features)
    centres: bytes  # (labels, labels - 1)
    radii: tuple[Positive | None, ...]  # for each label, around its centre; None sets no limit


class ClassReach(Record, frozen=True, kw_only=True):
    """How one class varies. Arrays are float32."""

    anchors: bytes  # (count, bands): its mean signature at each speed and load
    speeds: tuple[Positive | None, ...]  # the anchors', in turns per sample
    recorded: int  # so many anchors come first; the rest are these, sped up or slowed down
    bridges: tuple[tuple[int, int], ...]  # pairs of anchors, between which it may also run
    rise_db: Positive  # the most by which a band may then pass the anchors
    noise_threshold: Positive | None = None  # None if noise must leave it `unknown`


class Reach(Record, frozen=True, kw_only=True):
    """How far the classes are known beyond the very conditions of their recordings."""

    classes: tuple[ClassReach, ...]  # for each label
    marks: Discriminants  # of all the features
    rhythm: Discriminants | None = None  # of the envelope's orders; None without speeds to learn it
    white: bytes  # (bands,): the signature of white noise
    scatter: bytes  # (bands,): its standard deviation from window to window
    least_snr_db: float


class ClassifierSpec(Record, frozen=True, kw_only=True):
    """All that surrounds a model: what goes into it, and what its outputs mean."""

    recipe: str
    front_end: FrontEnd
    labels: tuple[str, ...]  # in the order of the model's outputs
    healthy: tuple[str, ...]
    idle_rms: float  # in the signal's unit: a quieter window comes from a standing joint
    familiar: tuple[Learned, ...]  # for each label: a window unlike it is `unknown`
    temperature: Positive = 1.0  # divides the logits; export fits it
    reach: Reach | None = None  # for a recipe that trains under noise and at other speeds
    baseline: BaselineSpec | None = None  # of the healthy classes, for the grade; export learns it


class Score(Record, frozen=True, kw_only=True):
    """How often the verdict was usable, and how often the label was right. All are fractions."""

    accuracy: float
    balanced_accuracy: float  # the mean of each class's accuracy
    windows: int
    unknown: float  # the share of windows with that verdict, whatever their label
    # The mean of each class's share with the right label and a verdict of `healthy` or `fault`.
    # None in a file of format version 1.
    decided_right: float | None = None


class Measured(Record, frozen=True, kw_only=True):
    """A model's scores, and the split that they came from."""

    split: str
    simulated: bool
    validation: Score
    test: Score
