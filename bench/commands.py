"""Time whole `gearsift` processes on simulated data, each beside a goal or a baseline.

python bench/commands.py [PART ...] [--megabytes 2000] [--minutes 60]

Times are by the wall clock. Networks train for one epoch, which changes no other time.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from reading import RATE, write_large
from timing import print_header, print_row

from gearsift.edge.kernels import instruction_sets
from gearsift.edge.model.bundle.archive import read_bundle

GEARSIFT = str(Path(sys.executable).with_name("gearsift"))
MAIN_RECIPES = (
    "spectrum",
    "msemd-bigru",
    "eemd-bilstm",
    "emd-forest",
    "emd-mlp",
    "annet",
    "vmd-lstm",
)
# As installed: with cached bytecode and buffered output.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
}
# A child's ru_maxrss would count its parent's memory too.
WITH_PEAK = """
import sys
from gearsift.edge.cli.main import main
assert main(sys.argv[1:]) == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def run(arguments: list[str], **variables: str) -> tuple[float, str]:
    """The seconds that a process took, and its output."""
    start = time.perf_counter()
    done = subprocess.run(
        arguments, env=ENVIRONMENT | variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{done.stderr}")
    return time.perf_counter() - start, done.stdout


def gearsift(command: str, rounds: int = 1, **variables: str) -> float:
    return min(run([GEARSIFT, *command.split()], **variables)[0] for _ in range(rounds))


@cache
def importing(module: str) -> float:
    return min(run([sys.executable, "-c", f"import {module}"])[0] for _ in range(3))


@cache
def data(axes: int) -> str:
    gearsift(f"simulate data{axes} --rate {RATE} --axes {axes} --units 2 --seconds 1.3")
    return f"data{axes}"


@cache
def training(recipe: str, axes: int) -> float:
    options = f"--recipe {recipe} --split time --epochs 1"
    return gearsift(f"train {data(axes)} {options} --out {recipe}{axes}")


@cache
def export(recipe: str, axes: int, options: str) -> tuple[str, float]:
    """The bundle's file, and the seconds that it took."""
    training(recipe, axes)
    path = f"{recipe}{axes}{options.replace(' ', '')}.gsift"
    return path, gearsift(f"export {recipe}{axes} {options} --max-loss 100 --out {path}")


def bundle(recipe: str = "spectrum", axes: int = 3, options: str = "") -> str:
    return export(recipe, axes, options)[0]


@cache
def recording(seconds: int, axes: int = 3, subtype: str = "FLOAT", rate: int = RATE) -> str:
    """A healthy gearbox, over and over, with a few samples more so that no length is round."""
    piece = soundfile.read(f"{data(axes)}/healthy-1.wav")[0]
    if subtype != "FLOAT":
        piece /= 2 * abs(piece).max()
    path = f"{seconds}s-{axes}-{subtype}-{rate}.wav"
    with soundfile.SoundFile(path, "w", rate, axes, subtype) as file:
        for turn, left in enumerate(range(seconds * rate + 7, 0, -len(piece))):
            file.write(piece[:left] * (1 + turn % 7 / 500))  # exact repeats would not be judged
    return path


def short_commands(_: argparse.Namespace) -> None:
    model, ten_s = bundle(), recording(10)
    source = f"type = 'replay'\npath = '{ten_s}'\nunit = 'g'\nrealtime = false"
    Path("replay.toml").write_text(f"[source.s]\n{source}\n[joint.j]\nbundle = '{model}'\n")
    print_header("Command", "Seconds", "Goal", 'Times `python -c "import numpy"`')
    for command, goal in {
        "--help": 0.15,
        "recipes": "",
        f"diagnose {model} {recording(1)}": "",
        f"diagnose {model} {ten_s}": 0.4,
        f"diagnose {model} {ten_s} --json": 0.4,
        f"selftest {model}": "",
        f"inspect {recording(1)} --rpm 3000": "",
        f"inspect {ten_s} --rpm 3000 --report inspect.html": "",
        f"baseline {recording(30)} --out baseline.gsift": "",
        f"diagnose baseline.gsift {ten_s}": 0.4,
        "run --config replay.toml": "",
        "status --config replay.toml --report status.html": "",
        "record --config replay.toml --label healthy --seconds 5 --out recorded": "",
        "simulate simulated": "",
    }.items():
        seconds = gearsift(command, rounds=3 if goal else 1)
        print_row(f"`{command}`", f"{seconds:.2f}", goal, f"{seconds / importing('numpy'):.1f}")


def recipes(_: argparse.Namespace) -> None:
    print(f"One axis at {RATE} Hz. A bare `import torch` takes {importing('torch'):.1f} s.\n")
    print_header(
        "Recipe", "`train`, s", "`export`, s (goal: 10)", "`diagnose` on 10 s, s", "Times real time"
    )
    for recipe in MAIN_RECIPES:
        model, exporting = export(recipe, 1, "")  # int8, unless it is a forest
        seconds = gearsift(f"diagnose {model} {recording(10, axes=1)}")
        times = (f"{value:.2f}" for value in (training(recipe, 1), exporting, seconds))
        print_row(recipe, *times, f"{10 / seconds:.0f}")


def long_files(options: argparse.Namespace) -> None:
    def diagnose(name: str, model: str, file: str, goal: str = "", **variables: str) -> None:
        seconds = gearsift(f"diagnose {model} {file}", **variables)
        signal_s = soundfile.info(file).duration
        windows = signal_s / read_bundle(Path(model)).manifest.signal.window_s
        rates = (f"{amount / seconds:,.0f}" for amount in (signal_s, windows))
        print_row(name, f"{signal_s:,.0f}", f"{seconds:.2f}", *rates, goal)

    print_header("`diagnose`", "Signal, s", "Seconds", "Times real time", "Windows/s", "Goal")
    hour = recording(60 * options.minutes)
    diagnose("spectrum, 3 axes", bundle(), hour, "500 times real time")
    Path(hour).unlink()
    diagnose("spectrum, 3 axes, int16", bundle(), recording(301, subtype="PCM_16"))
    diagnose("spectrum, 3 axes, from 44.1 kHz", bundle(), recording(301, rate=44_100))
    file = recording(301, axes=1)
    diagnose("spectrum, 1 axis", bundle(axes=1), file)
    for name in reversed(instruction_sets()):
        model = bundle("msemd-bigru", 1)
        diagnose(f"msemd-bigru, 1 axis, {name}", model, file, "10,000 windows/s", GEARSIFT_ISA=name)
    diagnose("msemd-bigru, 1 axis, ONNX", bundle("msemd-bigru", 1, "--format onnx"), file)


def many_files(_: argparse.Namespace) -> None:
    print_header("Recordings of 1 s", "Command", "Seconds", "Per recording, ms")
    random = np.random.default_rng(0)
    for count in (10, 1000):
        files = []
        for number in range(count):
            label = ("healthy", "worn")[number % 2]
            samples = soundfile.read(f"{data(1)}/{label}-1.wav", RATE + number)[0]
            samples += random.normal(scale=samples.std() / 4, size=len(samples))
            files.append(f"many/{label}/{number}.wav")
            Path(files[-1]).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(files[-1], samples, RATE, "FLOAT")
        for command in (
            f"diagnose {bundle(axes=1)} {' '.join(files)}",
            f"train many --epochs 1 --out many{count}",
            "evaluate many --recipe spectrum --folds 2 --epochs 1",
        ):
            seconds = gearsift(command)
            name = f"`{command.split()[0]}`"
            print_row(f"{count:,}", name, f"{seconds:.2f}", f"{1000 * seconds / count:.1f}")
        shutil.rmtree("many")


def memory(options: argparse.Namespace) -> None:
    print_header("`diagnose`", "File, MB", "Seconds", "MB/s", "Peak memory, MB (goal: 200)")
    for suffix in ("wav", "npy", "tdms", "csv"):
        for size in (options.megabytes // 10, options.megabytes):
            path = Path(f"large.{suffix}")
            write_large(path, size)
            command = f"diagnose {bundle()} {path} --rate {RATE}"
            seconds, output = run([sys.executable, "-c", WITH_PEAK, *command.split()])
            file_mb, peak_mb = path.stat().st_size / 1e6, int(output.split()[-1]) * 1024 / 1e6
            figures = (f"{file_mb:,.0f}", f"{seconds:.2f}", f"{file_mb / seconds:.0f}")
            print_row(suffix.upper(), *figures, f"{peak_mb:.0f}")
            path.unlink()


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "short": short_commands,
    "recipes": recipes,
    "long": long_files,
    "many": many_files,
    "memory": memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--megabytes", type=int, default=2000, help="of the files for 'memory'")
    parser.add_argument("--minutes", type=int, default=60, help="of the longest file for 'long'")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in options.parts or PARTS:
            PARTS[name](options)
            print()


if __name__ == "__main__":
    main()
