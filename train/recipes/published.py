"""The published methods. docs/recipes.md gives their sources, and where these depart from them."""

from dataclasses import replace
from functools import partial

from gearsift.edge.dsp.frontends import Eemd, EmdIndicators, Image, MsEmd, VmdIndicators
from gearsift.train.networks import AnNet, ConvRecurrent, Mlp, StackedLstm
from gearsift.train.recipes.recipe import Forest, Network, Recipe, Schedule, Seconds

MSEMD_BIGRU = Recipe(
    "msemd-bigru",
    "multi-scale EMD into a CNN and a bidirectional GRU",
    window=274,
    front_end=MsEmd(),
    learner=Network(ConvRecurrent, Schedule(epochs=30, windows_per_epoch=6144)),
)
EEMD_BILSTM = Recipe(
    "eemd-bilstm",
    "improved ensemble EMD into a CNN and a bidirectional LSTM",
    window=1024,
    front_end=Eemd(),
    learner=Network(
        partial(ConvRecurrent, filters=(16, 32, 64), kernel=(15, 5, 3), pool=4, cell="lstm"),
        Schedule(epochs=15, windows_per_epoch=6144),
    ),
    pool=20_000,
)
EMD_FOREST = Recipe(
    "emd-forest",
    "chosen indicators of four EMD modes into a random forest",
    window=Seconds(0.5),
    front_end=EmdIndicators(),
    learner=Forest(trees=100, windows=8000),
    pool=8000,
    selects_features=True,
)
EMD_MLP = replace(
    EMD_FOREST,
    name="emd-mlp",
    summary="chosen indicators of four EMD modes into dense layers",
    learner=Network(Mlp, Schedule(epochs=20, windows_per_epoch=8192, label_smoothing=0.1)),
)
SMALL_ANNET = partial(AnNet, filters=(8, 16, 16), pool=2)
ANNET = Recipe(
    "annet",
    "the window as an image, into a CNN trained to do without samples; made for noise",
    window=1024,
    front_end=Image(),
    learner=Network(
        SMALL_ANNET,
        Schedule(40, windows_per_epoch=2048, batch=32, learning_rate=1e-2, label_smoothing=0.1),
    ),
)
VMD_LSTM = Recipe(
    "vmd-lstm",
    "indicators of five VMD modes into two LSTM layers; made for little data",
    window=Seconds(0.25),
    front_end=VmdIndicators(),
    learner=Network(
        partial(StackedLstm, jitter=0.4),
        Schedule(epochs=15, windows_per_epoch=4096, label_smoothing=0.1),
    ),
    pool=8000,
)

PUBLISHED = [MSEMD_BIGRU, EEMD_BILSTM, EMD_FOREST, EMD_MLP, ANNET, VMD_LSTM]
