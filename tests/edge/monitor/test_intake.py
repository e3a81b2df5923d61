import numpy as np
import pytest
from msgspec.structs import replace

from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.monitor.intake import Intake, channels_of
from gearsift.edge.monitor.settings import JointConfig

NAMES = ("Dev1/ai0", "Dev1/ai1", "z")
SOURCE = SignalInfo(1000, "g", ("a", "b"))
SPEC = SignalSpec(rate=1000, band_hz=450, unit="g", channels=("0",), window=70)


@pytest.fixture
def intake():
    return Intake(JointConfig("j", "s", channels=("b",)))


def test_a_bundle_with_another_window_takes_over_without_losing_a_sample(intake):
    counting = np.arange(1000.0)
    seen = []
    for number, piece in enumerate(np.split(counting, 10)):
        spec = SPEC if number < 4 else replace(SPEC, window=130)
        for windows in intake.push(SOURCE, Block(np.array([-piece, piece]), number / 10), spec):
            seen += windows.samples.ravel().tolist()
    assert seen == counting[: 5 * 70 + 5 * 130].tolist()


def test_a_drifting_clock_is_followed(intake):
    true_rate = 1030
    tone = np.sin(2 * np.pi * 100 * np.arange(10 * 515) / true_rate)
    for number, piece in enumerate(np.split(tone, 10)):
        block = Block(np.array([piece, piece]), number / 2, rate=true_rate if number > 2 else None)
        batches = list(intake.push(SOURCE, block, SPEC))
    window = batches[-1].samples[-1, 0]
    np.testing.assert_allclose(window[:-10], window[10:], atol=1e-3)  # a period of 10 samples


def test_a_source_s_channels_are_named_as_a_recording_s_are():
    assert channels_of(None, NAMES) == [0, 1, 2]
    assert channels_of(("Z", "ai1", "0"), NAMES) == [2, 1, 0]


@pytest.mark.parametrize("wanted", [("y",), (3,), (-1,), ("z", 2)])
def test_a_wrong_choice_lists_the_channels(wanted):
    with pytest.raises(InputError, match="choose from Dev1/ai0, Dev1/ai1, z"):
        channels_of(wanted, NAMES)
