"""Measure `gearsift run` on six simulated three-axis joints at 25.6 kHz, every window judged.

python bench/service.py [--hours 24]

Each joint replays a simulated recording in which a fault comes and goes, and has a bundle file of
its own. The first part runs in real time; the second as fast as it can, for half an hour of
signal unless told otherwise.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from gearsift.edge.service.local import fetch_status

GEARSIFT = Path(sys.executable).with_name("gearsift")
RATE, JOINTS, HISTORY_MB = 25_600, 6, 20
TAKE_S, HEALTHY_S, WORN_S = 2, 100, 20


def prepare(recipe: str, baseline: bool) -> None:
    for command in (
        f"simulate data --rate {RATE} --axes 3 --units 2 --seconds {TAKE_S}",
        f"train data --recipe {recipe} --split time --epochs 1 --out run",
        "export run --max-loss 100 --out 0.gsift",
    ):
        subprocess.run([GEARSIFT, *command.split()], check=True, capture_output=True)
    if baseline:
        command = "baseline data --model 0.gsift --out 0.gsift"
        subprocess.run([GEARSIFT, *command.split()], check=True, capture_output=True)
    for joint in range(1, JOINTS):
        shutil.copy("0.gsift", f"{joint}.gsift")
    samples = [soundfile.read(f"data/{label}-1.wav")[0] for label in ("healthy", "worn")]
    shares = (HEALTHY_S // TAKE_S, WORN_S // TAKE_S)
    played = [np.tile(part, (count, 1)) for part, count in zip(samples, shares, strict=True)]
    soundfile.write("signal.wav", np.concatenate(played), RATE, subtype="FLOAT")


@contextmanager
def service(name: str, joints: int, keys: str) -> Iterator[subprocess.Popen[bytes]]:
    tables = [
        f"[source.j{n}]\ntype = 'replay'\npath = 'signal.wav'\nunit = 'g'\n{keys}\n"
        f"[joint.j{n}]\nbundle = '{n}.gsift'\n"
        for n in range(joints)
    ]
    Path(f"{name}.toml").write_text("".join([f"[history]\nmax_mb = {HISTORY_MB}\n", *tables]))
    with Path(f"{name}.jsonl").open("wb") as log:
        process = subprocess.Popen([GEARSIFT, "run", "--config", f"{name}.toml"], stdout=log)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def memory_mb(pid: int, field: str) -> float:
    """0 once the process has ended."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def real_time(seconds: int) -> None:
    began = time.monotonic()
    with service("live", JOINTS, "") as process:
        while not Path("live.jsonl").stat().st_size:
            if process.poll() is not None:
                sys.exit("the service stopped before its first verdict")
            time.sleep(0.005)
        print(f"Start to first verdict: {time.monotonic() - began:.2f} s")
        began, cpu_before, worst_ms = time.monotonic(), cpu_s(process.pid), 0.0
        for _ in range(seconds):
            time.sleep(1)
            joints = fetch_status(Path("live.state")).joints
            worst_ms = max(worst_ms, *(joint.latency_ms for joint in joints))
        share = (cpu_s(process.pid) - cpu_before) / (time.monotonic() - began)
        print(f"CPU: {share:.1%} of one core, over {seconds} s")
        print(f"Peak resident memory: {memory_mb(process.pid, 'VmHWM'):.0f} MB")
        print(f"Longest wait from a window's last sample to its verdict: {worst_ms:.0f} ms")
        print(f"Samples lost: {sum(j.lost_samples + j.dropped_samples for j in joints)}")


def long_run(hours: float) -> None:
    keys = f"realtime = false\nrepeat = {round(hours * 3600 / (HEALTHY_S + WORN_S))}"
    memory, disk, began = [], [], time.monotonic()
    with service("long", 1, keys) as process:
        while process.poll() is None:
            memory += filter(None, [memory_mb(process.pid, "VmRSS")])
            disk.append(sum(path.stat().st_size for path in Path().glob("long.state/*.sqlite*")))
            time.sleep(0.5)
    tenths = [np.median(tenth) for tenth in np.array_split(memory, 10)]
    alarms = Path("long.jsonl").read_text().count('"event":"alarm"')
    print(f"{hours:g} h of one joint in {time.monotonic() - began:.0f} s, {alarms} alarm changes")
    print(f"Resident memory by tenths of the run: {', '.join(f'{mb:.1f}' for mb in tenths)} MB")
    print(f"Largest history: {max(disk) / 1e6:.1f} MB, with a cap of {HISTORY_MB}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="msemd-bigru")
    parser.add_argument("--baseline", action="store_true", help="add one to each bundle")
    parser.add_argument("--seconds", type=int, default=10, help="of the real-time part")
    parser.add_argument("--hours", type=float, default=0.5, help="of signal in the fast part")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(arguments.recipe, arguments.baseline)
        real_time(arguments.seconds)
        if arguments.hours:
            long_run(arguments.hours)


if __name__ == "__main__":
    main()
