import os
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
import pyuff
import scipy.io
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import read

SIGNAL = np.random.default_rng(0).normal(size=(2, 300)).astype(np.float32).astype(float)
TIMES = np.arange(300) / 8000


def write_wav(path):
    soundfile.write(path, SIGNAL.T, 8000, "FLOAT")


def write_npy(path):
    np.save(path, np.vstack([TIMES, SIGNAL]))


def write_npz(path):
    np.savez_compressed(path, x=SIGNAL[0], y=SIGNAL[1], fs=8000, unit="g", teeth=[15, 110])


def write_mat(path):
    run = {"x": SIGNAL[0], "y": SIGNAL[1, :, None], "rate": 25, "sr": 8000, "units": "G"}
    scipy.io.savemat(path, {"run": run, "rpm": 1500}, do_compression=True)


def write_mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["run/acc"], file["run/dt"] = SIGNAL, [[1 / 8000]]
        file["run/unit"], file["note"] = np.uint16([[ord("g")]]), np.full((300, 1), 65, np.uint16)
        for name in ("run/unit", "note"):
            file[name].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_tdms(path, signal=SIGNAL, cut=100, **properties):
    properties = {"wf_increment": 1 / 8000, "unit_string": "g"} | properties
    with TdmsWriter(path) as writer:
        for x, y in np.hsplit(signal, [cut]):
            writer.write_segment(
                [ChannelObject("run", "x", x, properties), ChannelObject("run", "y", y, properties)]
            )


def write_uff(path, func_type=1):
    where = dict.fromkeys(["rsp_node", "rsp_dir", "ref_node", "ref_dir", "abscissa_spacing"], 1)
    kinds = {"abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0, "func_type": func_type}
    common = {"type": 58, "binary": 0, "x": TIMES, "ordinate_axis_units_lab": "g"} | where | kinds
    pyuff.UFF(str(path)).write_sets([common | {"data": axis} for axis in SIGNAL], mode="add")


def write_csv(path):
    table = np.vstack([TIMES, SIGNAL]).T
    np.savetxt(path, table, "%.10g", ";", header="Run 1\ntime;x;y\ns;g;g", comments="")


WRITERS = {
    "a.wav": write_wav,
    "a.npy": write_npy,
    "a.npz": write_npz,
    "a.mat": write_mat,
    "v73.mat": write_mat73,
    "a.tdms": write_tdms,
    "a.uff": write_uff,
    "a.csv": write_csv,
}
BINARY = [name for name in WRITERS if name != "a.csv"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_recording(folder, name):
    recording = read(folder / name)
    np.testing.assert_allclose(recording.samples, SIGNAL, rtol=1e-9)
    assert (recording.rate, recording.full_scale) == (8000, None)
    assert recording.unit == (None if name in ("a.wav", "a.npy") else "g")


@pytest.mark.parametrize("name", ["a.wav", "a.npy", "a.mat", "v73.mat", "a.tdms", "a.uff"])
def test_content_outranks_the_suffix(folder, tmp_path, name):
    (tmp_path / "a.csv").write_bytes((folder / name).read_bytes())
    assert read(tmp_path / "a.csv").samples.shape == SIGNAL.shape


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("kept", [0.01, 0.4, 0.9])
def test_truncated_file_is_refused(folder, tmp_path, refusal, name, kept):
    whole = (folder / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(kept * len(whole))])
    assert "again" in refusal(tmp_path / name)


edits = st.tuples(
    st.integers(0, 300) | st.integers(0, 10000),
    st.integers(0, 4),
    st.binary(max_size=4) | st.text('\n\t ,;."-e0:#', max_size=4).map(str.encode),
)


@pytest.mark.parametrize("name", WRITERS)
@given(edits=st.lists(edits, min_size=1, max_size=4))
def test_mangled_file_is_read_or_refused_in_one_line(folder, name, edits):
    data = bytearray((folder / name).read_bytes())
    for at, removed, inserted in edits:
        data[at % len(data) : at % len(data) + removed] = inserted
    path = folder / f"mangled-{name}"
    path.write_bytes(data)
    try:
        recording = read(path)
    except InputError as error:
        (line,) = str(error).splitlines()
        # For text, 'is damaged (...)' could only be a fault in our own parser.
        assert name in BINARY or "is damaged (" not in line
    else:
        assert recording.samples.size
        assert np.isfinite(recording.samples).all()


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32"])
def test_integer_wav_has_a_full_scale(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", [-1, 0.5, 0], 8000, subtype)
    recording = read(tmp_path / "a.wav")
    assert (recording.samples.tolist(), recording.full_scale) == ([[-1, 0.5, 0]], 1)
    assert read(tmp_path / "a.wav", sensitivity=100).full_scale == 10


@pytest.mark.parametrize(
    "array",
    [
        SIGNAL,
        SIGNAL.T,
        SIGNAL.T.copy(),
        np.asfortranarray(SIGNAL),
        SIGNAL.astype(">f4")[None],
        np.rec.fromarrays([TIMES, *SIGNAL], names="time,x,y"),
    ],
)
def test_array_in_any_layout(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(read(tmp_path / "a.npy", 8000).samples, SIGNAL)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}], object), "pickled"),
        (np.zeros(0), "no samples"),
        (np.zeros(50, complex), "real numbers"),
        (np.zeros((5, 5, 5)), "shape (5, 5, 5)"),
        (np.zeros((1100, 1100), np.int8), "limit of 1024"),
        (SIGNAL, "--rate"),
    ],
)
def test_unusable_array(tmp_path, refusal, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in refusal(tmp_path / "a.npy")


def test_pickle_in_an_archive_is_left_alone(tmp_path, refusal):
    np.savez(tmp_path / "a.npz", notes=np.array([{}], object))
    assert "never loaded" in refusal(tmp_path / "a.npz")


def test_variables_of_unlike_length_need_a_choice(tmp_path, refusal):
    variables = {"fast": {"x": SIGNAL[0], "fs": 8000}, "slow": {"x": SIGNAL[1, :50], "fs": 100}}
    scipy.io.savemat(tmp_path / "a.mat", variables)
    assert "1 = slow.x (50 samples)" in refusal(tmp_path / "a.mat")
    assert read(tmp_path / "a.mat", channels="slow.x").rate == 100


def test_matlab_file_with_no_signal_lists_what_it_holds(tmp_path, refusal):
    scipy.io.savemat(tmp_path / "a.mat", {"teeth": [15, 110], "note": "spare"})
    assert "teeth (2,), note" in refusal(tmp_path / "a.mat")


def test_matlab_tag_that_would_crash_scipy_is_refused(tmp_path, refusal):
    scipy.io.savemat(tmp_path / "a.mat", {"x": SIGNAL[0]})
    whole = (tmp_path / "a.mat").read_bytes()
    values_tag, complex_flag = len(whole) - SIGNAL[0].nbytes - 8, 145
    for at in (values_tag, complex_flag):
        (tmp_path / "a.mat").write_bytes(whole[:at] + b"\x08" + whole[at + 1 :])
        assert "is damaged" in refusal(tmp_path / "a.mat")


def test_one_unit_for_a_matrix_does_not_hide_its_time_column(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"data": np.vstack([TIMES, SIGNAL]).T, "unit": "g"})
    recording = read(tmp_path / "a.mat")
    assert (recording.samples.shape, recording.rate, recording.unit) == ((2, 300), 8000, "g")


def test_long_tdms_runs_are_read_and_scaled_in_pieces(tmp_path):
    raw = np.random.default_rng(0).integers(-999, 999, (2, 2**20 + 500), np.int16)
    scale = {"Scale_Type": "Linear", "Linear_Slope": 0.5, "Linear_Y_Intercept": 1.0}
    write_tdms(tmp_path / "a.tdms", raw, **{f"NI_Scale[0]_{k}": v for k, v in scale.items()})
    np.testing.assert_array_equal(read(tmp_path / "a.tdms").samples, raw / 2 + 1)


def test_spectrum_is_not_a_recording(tmp_path, refusal):
    write_uff(tmp_path / "a.uff", func_type=9)
    write_tdms(tmp_path / "a.tdms", wf_xunit_string="Hz")
    assert "spectrum" in refusal(tmp_path / "a.uff")
    assert "spectrum" in refusal(tmp_path / "a.tdms")


CAPPED = """
import re, resource, sys, h5py, nptdms, scipy.io, soundfile
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import ReadOptions, open_recording
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (used + 60_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        with open_recording(path, ReadOptions(rate=8000)) as recording:
            print(sum(block.samples.size for block in recording.blocks()))
    except InputError as error:
        print(error)
"""


def test_large_files_stream_or_are_refused_under_a_memory_cap(tmp_path):
    size = 10_000_000  # 80 MB once read
    soundfile.write(tmp_path / "a.wav", np.zeros(size, np.int16), 8000)
    np.save(tmp_path / "a.npy", np.zeros(size, np.int8))
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("run", "x", np.zeros(size))])
    (tmp_path / "a.csv").write_text("1\n2\n" * (size // 2))
    (tmp_path / "line.csv").write_text("1" * 10 * size)
    write_mat(tmp_path / "huge.mat")
    os.truncate(tmp_path / "huge.mat", 2**32)
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("x.npy", b"")
        archive.infolist()[0].file_size = 2**32
    names = ["a.wav", "a.npy", "a.tdms", "a.csv", "line.csv", "huge.mat", "huge.npz"]
    output = subprocess.check_output(
        [sys.executable, "-c", CAPPED, *names], cwd=tmp_path, text=True
    )
    for name in names:
        (tmp_path / name).unlink()
    assert output.splitlines()[:4] == [str(size)] * 4
    assert ["limit" in line for line in output.splitlines()[4:]] == [True] * 3
