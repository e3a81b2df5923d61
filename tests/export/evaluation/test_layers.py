from dataclasses import replace

import pytest

from gearsift.export.evaluation import layers
from gearsift.train.networks import ConvRecurrent, Transformer
from gearsift.train.runs import load_run


@pytest.mark.parametrize(
    ("network", "hidden"),
    [
        (ConvRecurrent, ["stage 1: convolution", "stage 2: GRU"]),
        (Transformer, ["stage 2: attention", "stage 3: attention"]),
    ],
)
def test_each_map_is_named_after_its_stage(run_folder, monkeypatch, network, hidden):
    monkeypatch.setattr(layers, "_WINDOWS", 14)
    run = replace(load_run(run_folder), model=network(4, 7).eval())
    assert list(layers.map_layers(run).points) == ["model input", *hidden, "output"]
