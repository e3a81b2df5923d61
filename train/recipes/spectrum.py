"""Spectra into a small network, trained for noise and other speeds. See docs/spectrum.md."""

from gearsift.edge.dsp.frontends import Spectrum
from gearsift.train.data.augmentation import Augmentation
from gearsift.train.networks import SpectralMlp
from gearsift.train.recipes.recipe import Network, Recipe, Schedule, Seconds

SPECTRUM = Recipe(
    "spectrum",
    "spectrum and envelope orders into a small network; made for noise and changing speed",
    window=Seconds(0.25),
    front_end=Spectrum(),
    learner=Network(SpectralMlp, Schedule(epochs=18, windows_per_epoch=3072, weight_decay=0.3)),
    augmentation=Augmentation(),
)
