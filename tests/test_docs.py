"""The manual's commands, configurations, programs and links work as they are printed."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from gearsift.edge.cli.main import build_parser
from gearsift.edge.machine.drivetrain import load_machine
from gearsift.edge.service.config import load_config
from support.signals import vibration, write_wav

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [
        *"".join(blocks(page, "sh")).splitlines(),
        *re.findall(r"(?m)^    (.*)", page.read_text()),
    ]
    called = (re.match(r"(?:sudo )?(?:\S*/)?gearsift (.*)", line) for line in lines)
    return [shlex.split(call[1], comments=True) for call in called if call]


def examples(language):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, language))
    ]


def test_the_readme_can_be_followed(gearsift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = blocks(README, "toml")[0].replace("seconds", "realtime = false\nseconds")
    Path("joint.toml").write_text(config)
    printed = {}
    for command in commands(README):
        outcome = gearsift(*command)
        assert outcome.status == 0, (command, outcome.err)
        printed[command[0]] = outcome.out
    assert '"healthy"' in printed["run"]
    assert '"event":"alarm"' not in printed["run"]
    assert "fault (worn)" in printed["diagnose"].splitlines()[0]

    Path("joint.toml").write_text(config.replace("seconds", 'fault = "chipped"\nseconds'))
    assert '"event":"alarm"' in gearsift("run", "--config", "joint.toml").out


@each_page
def test_commands_are_well_formed(page):
    for command in commands(page):
        build_parser(command[0]).parse_args(command)


@pytest.mark.parametrize("text", examples("toml"))
def test_configurations_load(text, tmp_path):
    tables, path = tomllib.loads(text), tmp_path / "a.toml"
    if "stage" in tables:
        path.write_text(text)
        load_machine(path)
        return
    if "type" in tables:
        text = f"[source.shown]\n{text}"
    elif "source" not in tables:
        text += "[source.rig]\ntype = 'simulator'\n"
    if "digital_input" in tables:
        text += "[joint.J2]\nmotion = true\n"
    (tmp_path / "j2.toml").write_text(blocks(ROOT / "docs/inspect.md", "toml")[0])
    path.write_text(text)
    load_config(path)


@pytest.mark.parametrize("text", examples("python"))
def test_programs_run(text, bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(bundle, "gear.gsift")
    for name in ("worn.wav", "shift.wav"):
        write_wav(tmp_path / name, vibration("worn"))
    Path("joint2.csv").write_text("time,z\n0,1\n0.001,3\n0.002,2\n")
    exec(text, {})


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
