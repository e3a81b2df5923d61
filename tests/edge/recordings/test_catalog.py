import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.entries import list_recordings

CLEAN = (
    "path,label,rate,rpm,group,load\n"
    "runs/a.npy,healthy,12000,1797.5,unit 1,0.5\n"
    "runs/b.npy,healthy,12000,1772,unit 1,1\n"
    "runs/c.npy,usé/léger,25600,,unit 2,1\n"
)
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".5", ",5"),
    "tabs and crlf": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Rig 2, March,,\n\n" + CLEAN,
    "headers": CLEAN.replace("path,label,rate", "Path, LABEL ,Sample Rate (Hz)"),
    "spaces": CLEAN.replace(",", " , ").replace("usé/", "usé / "),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,\n\n"),
    "comment": CLEAN + "# runs/d.npy,worn\n",
    "windows paths": CLEAN.replace("runs/", ".\\RUNS\\"),
    "respelled": CLEAN.replace(
        "healthy,12000,1772,unit 1,1", "Healthy ,12000,1772,Unit1,1"
    ).replace("unit 2,1", "unit 2,1.0"),
    "numbers": CLEAN.replace("12000", '"12,000"').replace("25600", "25.6 kHz"),
    "listed twice": CLEAN + "runs/../runs/a.npy,HEALTHY,12000,1797.5,unit 1,0.5\n",
}


def record(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.frombuffer(bytes(path), np.uint8))


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name in "abc":
        record(folder / "runs" / f"{name}.npy")
    shutil.copy(folder / "runs/a.npy", folder / "runs/copy.npy")

    def save(text, encoding="utf-8"):
        (folder / "Manifest.csv").write_bytes(text.encode(encoding))
        return folder / "Manifest.csv"

    return save


def assert_is_the_clean_manifest(path):
    entries = list_recordings(path, ReadOptions())
    assert [(e.path.name, e.label, e.options.rate, e.rpm, e.group) for e in entries] == [
        ("a.npy", "healthy", 12000, 1797.5, "unit 1"),
        ("b.npy", "healthy", 12000, 1772, "unit 1"),
        ("c.npy", "usé/léger", 25600, None, "unit 2"),
    ]
    assert [entry.columns["load"] for entry in entries] == ["0.5", "1", "1"]
    assert all(entry.path.is_file() for entry in entries)


def refusal(path):
    with pytest.raises(InputError) as caught:
        list_recordings(path, ReadOptions())
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{path}: ")
    return line


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_manifest_reads_alike(manifest, form):
    assert_is_the_clean_manifest(manifest(FORMS[form]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_reads_alike(manifest, encoding):
    assert_is_the_clean_manifest(manifest(CLEAN, encoding))


@pytest.mark.parametrize("label", ["é", "Zahnbruch groß", "износ", "磨损", "\N{MINUS SIGN}1"])
def test_short_utf8_is_not_taken_for_another_encoding(manifest, label):
    (entry,) = list_recordings(manifest(f"path,label\nruns/a.npy,{label}"), ReadOptions())
    assert entry.label == label


def test_folder_with_a_manifest_means_that_manifest(manifest):
    assert_is_the_clean_manifest(manifest(CLEAN).parent)


def test_row_overrides_the_command_line(manifest):
    path = manifest(
        "path,label,rate,unit,channel,sensitivity\nruns/a.npy,a,8000,Volts,z;x,50\nruns/b.npy,b\n"
    )
    options = ReadOptions(1000, ("y",), "mV", 100)
    found = [entry.options for entry in list_recordings(path, options)]
    assert found == [ReadOptions(8000, ("z", "x"), "V", 50), options]


def test_all_problems_are_listed_with_their_lines(manifest):
    problems = {
        "runs/lost.npy;a": "no file 'runs/lost.npy'",
        "C:\\rig\\a.npy;a": "relative to the manifest",
        "runs/b.npy;": "label is empty",
        "runs/b.npy;a;fast": "rate 'fast'",
        "runs/b.npy;a;;1.797": "decimals or thousands",
        "runs/b.npy;a;;;furlongs": "'furlongs' is not known",
        "runs/b.npy;a;;;;extra": "more cells",
        'runs/b.npy;"a\nruns/c.npy;a': "close the quote",
    }
    message = refusal(manifest("path;label;rate;rpm;unit\n\n" + "\n".join(problems)))
    for line, (cause, problem) in enumerate(
        zip(problems.values(), message.split("; "), strict=True), 3
    ):
        assert f"line {line}: " in problem
        assert cause in problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "'path' and 'label'"),
        ("file,class\nruns/a.npy,a\n", "'path' and 'label'"),
        ("path,label\n", "no recordings"),
        ("path,label,Label\n", "two columns"),
        ("PK\x03\x04", "workbook"),
        ("path,label\nruns/a.npy,a\nruns/a.npy,b\n", "line 3: the same recording as line 2"),
        ("path,label,group\nruns/a.npy,a,1\nruns/copy.npy,a,2\n", "another group"),
    ],
)
def test_unusable_manifest(manifest, text, cause):
    assert cause in refusal(manifest(text))


@given(at=st.integers(0, len(CLEAN)), removed=st.integers(0, 9), text=st.text('\0\n,;"\\/~.#a'))
def test_mangled_manifest_is_read_or_refused_in_one_line(manifest, at, removed, text):
    path = manifest(CLEAN[:at] + text + CLEAN[at + removed :])
    try:
        entries = list_recordings(path, ReadOptions())
    except InputError:
        refusal(path)
    else:
        assert all(entry.label and entry.path.is_file() for entry in entries)


def test_label_folders(tmp_path):
    for name in ("healthy/1", "healthy/2", "Healthy /3", "inner/0.007/4", "5", "__MACOSX/a/6"):
        record(tmp_path / f"{name}.npy")
    shutil.copy(tmp_path / "healthy/1.npy", tmp_path / "healthy/1_copy.npy")
    (tmp_path / "healthy/7.txt").write_text("acc\n" + "0.5\n-0.5\n" * 50)
    for name in (".DS_Store", "._1.npy", "notes.txt", "README", "rig.jpg"):
        (tmp_path / "healthy" / name).write_text("Rig 2\nrpm 1500\nload 2\n")
    (tmp_path / "healthy/loop").symlink_to(tmp_path)
    found = sorted((e.path.stem, e.label) for e in list_recordings(tmp_path, ReadOptions()))
    assert found == [*((n, "healthy") for n in "123"), ("4", "inner/0.007"), ("7", "healthy")]


def test_no_recordings(tmp_path):
    assert "subfolder per label" in refusal(tmp_path)
    assert "no such file" in refusal(tmp_path / "absent")
