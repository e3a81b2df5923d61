import os
import platform
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.model.runtimes import load, tflite
from gearsift.export.convert import convert
from support.networks import tones, trained

FEATURES, _ = tones(70, 4, 274)  # several batches and a remainder
every_format = pytest.mark.parametrize("model_format", ["tflite", "onnx"])


@cache
def model(model_format, quantize="int8"):
    return convert(trained("cnn-bigru")[0], FEATURES, model_format, quantize)


@pytest.fixture(params=["tflite int8", "tflite mixed", "tflite none", "onnx int8", "onnx none"])
def runtime(request):
    model_format, quantize = request.param.split()
    return load(model_format, model(model_format, quantize))


def run_in_new_process(folder, model_format, launcher=(), then=""):
    """The logits of six windows, and what was printed to standard error."""
    (folder / "model").write_bytes(model(model_format))
    np.save(folder / "features.npy", FEATURES[:6])
    script = f"""
import os, sys, numpy
from gearsift.edge.model.runtimes import load, tflite
runtime = load({model_format!r}, open("model", "rb").read())
numpy.save("logits.npy", runtime(numpy.load("features.npy")))
{then}
"""
    process = subprocess.run(
        [*launcher, sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return np.load(folder / "logits.npy"), process.stderr


def test_describes_its_model(runtime):
    assert runtime.name.split()[0] in ("LiteRT", "onnxruntime")
    assert (runtime.input_shape, runtime.classes) == ((4, 274), 3)


def test_many_windows_give_what_each_gives_alone(runtime):
    alone = np.concatenate([runtime(window[None]) for window in FEATURES])
    together = runtime(FEATURES)
    assert alone.dtype == together.dtype == np.float32
    np.testing.assert_allclose(together, alone, atol=1e-4)
    assert runtime(FEATURES[:0]).shape == (0, 3)


def test_takes_any_layout_and_float_type(runtime):
    np.testing.assert_array_equal(runtime(np.asfortranarray(FEATURES, float)), runtime(FEATURES))


def test_refuses_windows_of_another_shape(runtime):
    with pytest.raises(ValueError, match=r"\(4, 274\), not \(274, 4\)"):
        runtime(FEATURES[:1].transpose(0, 2, 1))


@every_format
def test_int8_input_saturates_rather_than_wraps(model_format):
    runtime, loud = load(model_format, model(model_format)), FEATURES[:3] * 100
    clipped = loud.clip(FEATURES.min() - 1, FEATURES.max() + 1)
    np.testing.assert_array_equal(runtime(loud), runtime(clipped))


@every_format
def test_broken_model_gets_one_line_and_nothing_else(model_format, capfd):
    whole, other = model(model_format), model({"tflite": "onnx", "onnx": "tflite"}[model_format])
    for broken in (b"", b"not a model", whole[:1000], whole[: len(whole) // 2], other):
        with pytest.raises(InputError, match=r"^[^\n]*cannot load the model[^\n]*again$"):
            load(model_format, broken)
    assert capfd.readouterr() == ("", "")


def test_unknown_format_is_named():
    with pytest.raises(InputError, match="'coreml'"):
        load("coreml", b"")


def test_missing_onnxruntime_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match="'onnx' extra"):
        load("onnx", b"")


@pytest.mark.parametrize(
    ("model_format", "check"),
    [
        ("tflite", "'onnxruntime' not in sys.modules"),
        ("onnx", "os.environ['ORT_DISABLE_TELEMETRY'] == '1'"),
    ],
)
def test_first_load_is_silent_and_private(model_format, check, tmp_path):
    then = f"assert {check}; sys.stderr.write('still open')"
    assert run_in_new_process(tmp_path, model_format, then=then)[1] == "still open"


def test_later_interpreters_leave_standard_error_alone(tmp_path):
    then = """
def forbidden(*descriptors):
    raise AssertionError("another thread's message would be lost")
os.dup2 = forbidden
again = load("tflite", open("model", "rb").read())
again(numpy.zeros((100, 4, 274), "float32"))
"""
    assert run_in_new_process(tmp_path, "tflite", then=then)[1] == ""


def test_a_live_signal_needs_one_interpreter_and_a_file_gets_a_second(monkeypatch):
    started, start, content = [], tflite.start_interpreter, model("tflite")

    def counted(content, batch):
        started.append(batch)
        return start(content, batch)

    monkeypatch.setattr(tflite, "start_interpreter", counted)
    runtime = load("tflite", content)
    runtime(FEATURES[:40])
    assert started == [1]
    runtime(FEATURES)
    runtime(FEATURES)
    assert len(started) == 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates an older x86 processor")
def test_onnx_int8_does_not_overflow_without_vnni(system_tool, tmp_path):
    haswell = [system_tool("qemu-x86_64-static"), "-cpu", "Haswell"]
    logits, _ = run_in_new_process(tmp_path, "onnx", haswell)
    np.testing.assert_allclose(logits, load("onnx", model("onnx"))(FEATURES[:6]), atol=0.01)
