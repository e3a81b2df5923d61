"""A random forest, held as an ONNX file from the start so that no run contains a pickle."""

import numpy as np

from gearsift.edge.core.arrays import Float32
from gearsift.edge.model import runtimes
from gearsift.train.data.examples import Examples
from gearsift.train.recipes import Forest

_SMALLEST_LEAF = 2  # windows; overlapping ones are near copies of each other
_VOTE_FLOOR = 1e-4  # keeps the logarithm of a class that no tree chose finite


class GrownForest:
    """Gives the logarithms of the trees' votes, which serve as logits."""

    def __init__(self, onnx_file: bytes) -> None:
        self.onnx_file = onnx_file
        self._runtime = runtimes.load("onnx", onnx_file)

    def __call__(self, features: Float32) -> Float32:
        return self._runtime(features)


def grow(forest: Forest, examples: Examples, seed: int) -> GrownForest:
    # These take a second to load, which no network should pay.
    from onnx import TensorProto, helper, numpy_helper
    from skl2onnx import to_onnx
    from sklearn.ensemble import RandomForestClassifier

    trees = RandomForestClassifier(
        forest.trees, min_samples_leaf=_SMALLEST_LEAF, random_state=seed, n_jobs=-1
    ).fit(examples.windows, examples.classes)
    model = to_onnx(trees, examples.windows[:1], name="forest", options={"zipmap": False})

    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.array(_VOTE_FLOOR, np.float32), "floor"))
    graph.node.append(helper.make_node("Max", ["probabilities", "floor"], ["votes"]))
    graph.node.append(helper.make_node("Log", ["votes"], ["logits"]))
    shape: list[str | int] = ["batch", len(trees.classes_)]
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("logits", TensorProto.FLOAT, shape))
    return GrownForest(model.SerializeToString())
