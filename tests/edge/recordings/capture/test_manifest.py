import subprocess
import sys

import pytest

from gearsift.edge.recordings.capture.manifest import add_rows
from gearsift.edge.recordings.catalog.manifest import ManifestTable

ROW = {"path": "new.wav", "label": "größer", "rate": 17066.667, "unit": "g", "rpm": None}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_spreadsheets_manifest_keeps_its_form(tmp_path, encoding):
    path = tmp_path / "Manifest.csv"
    title, header = "Prüfstand 3;;;\r\n", "Label;Notes;Path;Sample rate (Hz)"
    old = '\r\nhealthy;"two\nlines; 007";old.wav;12000'
    path.write_bytes((title + header + old).encode(encoding))
    path.chmod(0o640)
    add_rows(tmp_path, [ROW])
    expected = f"{title}{header};unit{old}\r\ngrößer;;new.wav;17066,67;g\r\n"
    assert path.read_bytes() == expected.encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o640
    assert [row.number("rate") for row in ManifestTable(path).rows] == [12_000, 17_066.67]


def test_a_label_beyond_the_files_encoding_makes_it_utf8(tmp_path):
    path = tmp_path / "manifest.csv"
    path.write_bytes("path,label\na.wav,größer\n".encode("cp1252"))
    add_rows(tmp_path, [{"path": "b.wav", "label": "歯"}])
    assert path.read_bytes() == "path,label\na.wav,größer\nb.wav,歯\n".encode("utf-8-sig")


def test_two_processes_lose_no_row(tmp_path):
    program = (
        "import sys, pathlib; from gearsift.edge.recordings.capture.manifest import add_rows\n"
        "print(flush=True); input()\n"
        "for n in range(30): add_rows(pathlib.Path(), [{'path': f'{n}', 'label': sys.argv[1]}])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    writers = [subprocess.Popen([sys.executable, "-c", program, name], **pipes) for name in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate(timeout=120)
    assert len(ManifestTable(tmp_path / "manifest.csv").rows) == 60
