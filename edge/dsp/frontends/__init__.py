"""Front ends turn windows of samples into a model's input, in training and in the field alike."""

from typing import TypeAlias

from gearsift.edge.dsp.frontends.base import Step, Transform
from gearsift.edge.dsp.frontends.eemd import Eemd
from gearsift.edge.dsp.frontends.indicators import EmdIndicators, VmdIndicators
from gearsift.edge.dsp.frontends.msemd import MsEmd
from gearsift.edge.dsp.frontends.raw import Image, Raw
from gearsift.edge.dsp.frontends.spectrum import Spectrum

# Every front end that a bundle may name; the manifest's `name` field picks one.
FrontEnd: TypeAlias = Spectrum | MsEmd | Eemd | EmdIndicators | VmdIndicators | Image | Raw

__all__ = [
    "Eemd",
    "EmdIndicators",
    "FrontEnd",
    "Image",
    "MsEmd",
    "Raw",
    "Spectrum",
    "Step",
    "Transform",
    "VmdIndicators",
]
