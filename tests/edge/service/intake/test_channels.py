import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.service.intake.channels import pick

NAMES = ("Dev1/ai0", "Dev1/ai1", "z")


def test_a_source_s_channels_are_named_as_a_recording_s_are():
    assert pick(NAMES, None) == (0, 1, 2)
    assert pick(NAMES, ("Z", "ai1", "0")) == (2, 1, 0)


@pytest.mark.parametrize("wanted", [("y",), (3,), (-1,), ("z", 2)])
def test_a_wrong_choice_lists_the_channels(wanted):
    with pytest.raises(InputError, match="choose from Dev1/ai0, Dev1/ai1, z"):
        pick(NAMES, wanted)
