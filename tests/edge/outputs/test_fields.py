import re
from pathlib import Path

from gearsift.edge.core.events import JointStatus
from gearsift.edge.outputs.fields import FIELDS

MANUAL = (Path(__file__).parents[3] / "docs/outputs.md").read_text()


def test_the_table_covers_the_status_and_the_manual_covers_the_table():
    assert {field.key for field in FIELDS if not field.read} == set(JointStatus.__struct_fields__)
    named = set(re.findall(r"`(\w+?)(?:_total)?`", MANUAL))
    assert {field.key for field in FIELDS} <= named
    assert {field.metric.name for field in FIELDS if field.metric} <= named


def test_each_register_of_a_joint_has_one_meaning():
    registers = [field.register for field in FIELDS if field.register]
    offsets = [one.offset + word for one in registers for word in range(one.words)]
    assert sorted(offsets) == list(range(16))
