import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.conversion import match
from gearsift.edge.dsp.windows import Windower

SPEC = SignalSpec(rate=1000, band_hz=450, unit="g", channels=("x", "y"), window=100)


def cut(blocks, rate=1000, unit="g", names=("x", "y"), **options):
    conversion = match(SignalInfo(rate, unit, names), SPEC, **options)
    batches = list(Windower(SPEC, conversion).cut(blocks))
    starts = [start for batch in batches for start in batch.start_s]
    return np.concatenate([batch.samples for batch in batches]), starts


def tones(seconds):
    return np.array([np.sin(2 * np.pi * 50 * seconds), 1 + np.cos(2 * np.pi * 130 * seconds)])


@given(
    rate=st.sampled_from([1000, 970, 1024, 2560, 3086.4]),
    edges=st.lists(st.integers(0, 3000), max_size=8),
)
def test_windows_hold_the_signal_at_their_stated_times_however_it_arrives(rate, edges):
    samples = tones(np.arange(3000) / rate)
    edges = sorted(edges)
    pieces = zip(np.split(samples, edges, axis=1), [0, *edges], strict=True)
    windows, starts = cut([Block(piece, first / rate) for piece, first in pieces], rate)
    assert starts == pytest.approx(np.arange(int(3000 / rate * 10)) / 10)
    for window, start in list(zip(windows, starts, strict=True))[1:-1]:
        np.testing.assert_allclose(window, tones(start + np.arange(100) / 1000), atol=1e-3)


def test_no_window_spans_a_gap():
    before, after = np.zeros((2, 250)), np.ones((2, 150))
    windows, starts = cut([Block(before, 0), Block(after, 7, after_gap=True)])
    assert starts == [0, 0.1, 7]
    assert [set(window.flat) for window in windows] == [{0}, {0}, {1}]


def test_an_offset_does_not_ring_the_resampler():
    windows, _ = cut([Block(np.full((2, 600), 9.81), 0)], rate=2000)
    np.testing.assert_allclose(windows, 9.81)


def test_units_are_converted():
    windows, _ = cut([Block(np.full((2, 100), 9.80665), 0)], unit="m/s^2")
    np.testing.assert_allclose(windows, 1)


def test_each_channel_keeps_its_own_range():
    info = SignalInfo(1000, "m/s^2", ("y", "x"), full_scale=(9.80665, 98.0665))
    assert match(info, SPEC).full_scales == pytest.approx((10, 1))


def test_named_channels_go_to_their_places_unless_the_user_chose_an_order():
    blocks = [Block(np.repeat([[1.0], [2.0]], 100, axis=1), 0)]
    assert cut(blocks, names=("Y", "X"))[0][0, :, 0].tolist() == [2, 1]
    assert cut(blocks, names=("y", "x"), keep_order=True)[0][0, :, 0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("info", "words"),
    [
        (SignalInfo(800, "g", ("x", "y")), "too slow.*958 Hz or more"),
        (SignalInfo(4000, "g", ("x", "y"), bandwidth_hz=250), "bandwidth of 250 Hz"),
        (SignalInfo(1e7, "g", ("x", "y")), "check --rate"),
        (SignalInfo(1000, "g", ("a", "b", "c")), r"3 channels \(a, b, c\).*--channel"),
        (SignalInfo(1000, "g", ("a",)), r"1 channel \(a\)"),
        (SignalInfo(1000, "g", ("y", "tacho")), "not the model's.*--channel"),
        (SignalInfo(1000, "V", ("x", "y")), "--sensitivity"),
    ],
)
def test_a_signal_that_cannot_be_converted_is_refused(info, words):
    with pytest.raises(InputError, match=words):
        match(info, SPEC)
