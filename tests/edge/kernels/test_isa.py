import os
import subprocess
import sys

import numpy as np
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels import emd, instruction_set, instruction_sets, using_instruction_set


def start_with(name):
    code = "from gearsift.edge.kernels import instruction_set; print(instruction_set())"
    environment = os.environ | {"GEARSIFT_ISA": name}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def test_the_fastest_is_the_default_and_the_environment_can_force_another():
    assert start_with("").stdout.strip() == instruction_sets()[-1]
    assert start_with("baseline").stdout.strip() == "baseline"
    assert "GEARSIFT_ISA is 'mmx', which this CPU cannot run" in start_with("mmx").stderr


def test_a_switch_lasts_for_its_block():
    before = instruction_set()
    for name in instruction_sets():
        with using_instruction_set(name):
            assert instruction_set() == name
        assert instruction_set() == before


@pytest.mark.skipif("avx2" not in instruction_sets(), reason="needs a CPU with AVX2")
def test_a_switch_reaches_the_kernels():
    x = np.random.default_rng(0).normal(size=200)
    with using_instruction_set("baseline"):
        baseline = emd(x)
    with using_instruction_set("avx2"):
        assert 0 < np.abs(emd(x) - baseline).max() < 1e-9  # they round differently


def test_an_instruction_set_that_the_cpu_lacks_is_refused():
    foreign = "avx2" if "neon" in instruction_sets() else "neon"
    with pytest.raises(InputError, match="choose from baseline"), using_instruction_set(foreign):
        pass
