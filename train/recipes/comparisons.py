"""Plain networks to compare with, and the published methods with one part changed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn

from gearsift.edge.dsp.frontends import Eemd, EmdIndicators, MsEmd, Raw, VmdIndicators
from gearsift.train.networks import AnNet, ConvRecurrent, FramedGru, ResNet18, Ticnn, Transformer
from gearsift.train.recipes.published import (
    ANNET,
    EEMD_BILSTM,
    EMD_FOREST,
    EMD_MLP,
    MSEMD_BIGRU,
    SMALL_ANNET,
    VMD_LSTM,
)
from gearsift.train.recipes.recipe import Network, Recipe

_UNDECOMPOSED = "without the decomposition"


def _like(
    recipe: Recipe,
    name: str,
    summary: str,
    network: Callable[[int, int], nn.Module] | None = None,
    **changes: Any,
) -> Recipe:
    if network and isinstance(recipe.learner, Network):
        changes["learner"] = replace(recipe.learner, build=network)
    return replace(recipe, name=name, summary=summary, **changes)


_NO_EMD = _like(MSEMD_BIGRU, "msemd-bigru-no-emd", _UNDECOMPOSED, front_end=MsEmd(factors=()))
_NO_EEMD = _like(EEMD_BILSTM, "eemd-bilstm-no-eemd", _UNDECOMPOSED, front_end=Raw(), pool=None)
_ONE_WAY = partial(ConvRecurrent, bidirectional=False)

COMPARISONS = [
    _like(_NO_EMD, "cnn", "three convolution blocks", partial(ConvRecurrent, cell=None)),
    _like(_NO_EMD, "gru", "a GRU alone", FramedGru),
    _like(_NO_EMD, "cnn-gru", "a CNN and a one-way GRU", _ONE_WAY),
    _like(_NO_EMD, "cnn-lstm", "a CNN and a one-way LSTM", partial(_ONE_WAY, cell="lstm")),
    _like(_NO_EMD, "transformer", "a small one-dimensional Transformer", Transformer),
    _like(_NO_EMD, "resnet18", "a narrow one-dimensional ResNet-18", ResNet18),
    _like(_NO_EEMD, "ticnn", "a CNN with dropout on its first, wide kernel", Ticnn),
]

ABLATIONS = [
    _NO_EMD,
    _like(MSEMD_BIGRU, "msemd-bigru-one-scale", "EMD at one scale", front_end=MsEmd(factors=(1,))),
    _like(MSEMD_BIGRU, "msemd-bigru-one-way", "with a one-way GRU", _ONE_WAY),
    _NO_EEMD,
    _like(EEMD_BILSTM, "eemd-bilstm-plain", "with plain EEMD", front_end=Eemd(improved=False)),
    *(
        _like(base, f"{base.name}-no-emd", _UNDECOMPOSED, front_end=EmdIndicators(imfs=0))
        for base in (EMD_FOREST, EMD_MLP)
    ),
    _like(ANNET, "annet-one-kernel", "3x3 kernels alone", partial(SMALL_ANNET, kernels=(3, 3, 3))),
    _like(
        ANNET,
        "annet-full",
        "at its published size, which needs a GPU",
        partial(AnNet, filters=(16, 32, 64, 128, 256), separable=False),
    ),
    _like(VMD_LSTM, "vmd-lstm-no-vmd", _UNDECOMPOSED, front_end=VmdIndicators(modes=0)),
]
