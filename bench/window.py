"""Time one window of msemd-bigru, from samples to verdict, against the same method built from
SciPy, pyemd-rs and float onnxruntime.

PYTHONPATH=tests python bench/window.py RUN
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pyemd_rs
from msgspec.structs import asdict
from scipy.special import softmax
from timing import seconds_per_call

from gearsift.edge import Diagnoser
from gearsift.edge.core.arrays import Float64
from gearsift.edge.kernels import instruction_sets, using_instruction_set
from gearsift.edge.model.bundle.manifest import ModelSpec
from gearsift.edge.model.runtimes.onnx import import_onnxruntime
from gearsift.export.assembly import assemble
from gearsift.train.runs import load_run
from support.msemd_reference import msemd_reference


def peer_emd(x: Float64, max_imfs: int, sifts: int) -> Float64:
    thresholds = ("svar", "energy_ratio", "std", "range", "total_power")
    off = {f"{name}_thresh": 0 for name in thresholds}
    return np.vstack(pyemd_rs.emd(x, max_imf=max_imfs, max_iteration=sifts + 1, **off))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a folder that 'gearsift train' wrote")
    run = load_run(parser.parse_args().run)
    ours = Diagnoser.load(assemble(run, ModelSpec(format="tflite", quantization="int8")))

    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    float_model = assemble(run, ModelSpec(format="onnx", quantization="none")).model
    session = onnxruntime.InferenceSession(float_model, options)
    front_end = partial(msemd_reference, emd=peer_emd, **asdict(run.record.classifier.front_end))

    def peer(window: Float64) -> str:
        [logits] = session.run(None, {"features": front_end(window)[None].astype(np.float32)})
        return ours.labels[softmax(logits).argmax()]

    windows = list(run.test.windows.astype(np.float64))
    agreed = sum(peer(window) == ours.diagnose(window).label for window in windows)
    print(f"The labels agree on {agreed} of {len(windows)} windows.\n")
    print("| Kernels | gearsift, us | Assembled, us | Ratio |\n|---|---|---|---|")
    for name in reversed(instruction_sets()):
        with using_instruction_set(name):
            times = seconds_per_call({"ours": ours.diagnose, "peer": peer}, windows)
        ratio = times["peer"] / times["ours"]
        print(f"| {name} | {1e6 * times['ours']:.0f} | {1e6 * times['peer']:.0f} | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
