import numpy as np
import pytest

from gearsift.edge import kernels
from gearsift.edge.dsp.frontends import Eemd, EmdIndicators, Image, MsEmd, VmdIndicators
from gearsift.export.evaluation.modes import decompose


@pytest.fixture
def window():
    time = np.arange(1024)
    noise = np.random.default_rng(0).normal(size=(2, 1024))
    return (3 * np.sin(time / 6) + np.sin(time / 40) + 0.5 * noise + 5).astype(np.float32)


def total(modes):
    return sum(mode.samples for mode in modes)


def kept(decomposition):
    return [mode for mode in decomposition.modes if mode.kept]


def test_the_marked_modes_add_up_to_each_scales_channel(window):
    front_end = MsEmd(log_scale=(1.0, 2.0))
    channels = front_end.transform(1024)(window[None])[0, 1:4]
    scales = decompose(front_end, window)
    for scale, channel in zip(scales, channels, strict=True):
        np.testing.assert_allclose(total(kept(scale)), channel, atol=1e-6)
        np.testing.assert_allclose(total(scale.modes), scale.whole, atol=1e-6)
    assert len(kept(scales[0])) < len(scales[0].modes) == front_end.max_imfs + 1


def test_the_marked_modes_add_up_to_what_eemd_gives(window):
    front_end = Eemd()
    (found,) = decompose(front_end, window)
    given = front_end.extractor(1024)(window[None])[0, 0]
    np.testing.assert_allclose(total(kept(found)), given, atol=1e-5)
    np.testing.assert_allclose(total(found.modes), found.whole, atol=1e-5)
    assert len(kept(found)) < front_end.max_imfs == len(found.modes) - 1


@pytest.mark.parametrize("front_end", [EmdIndicators(), VmdIndicators()])
def test_the_marked_modes_are_those_whose_indicators_are_taken(window, front_end):
    (found,) = decompose(front_end, window)
    ours = kernels.indicators(np.array([mode.samples for mode in kept(found)])).T
    np.testing.assert_allclose(ours, front_end.extractor(1024)(window[None])[0, 0], rtol=1e-5)


@pytest.mark.parametrize(
    "front_end", [Image(), MsEmd(factors=()), EmdIndicators(imfs=0), VmdIndicators(modes=0)]
)
def test_nothing_is_shown_where_nothing_is_decomposed(window, front_end):
    assert decompose(front_end, window) == []
