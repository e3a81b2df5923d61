"""Test a whole gateway: its bundles, its sensors, and whether it can keep up with them all."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.errors import InputError, SensorError, about
from gearsift.edge.core.results import Check
from gearsift.edge.dsp.quality import SENSOR_FAULTS
from gearsift.edge.model.bundle.archive import read_bundle
from gearsift.edge.model.selftest import SelfTest, self_test
from gearsift.edge.monitor.intake import Intake, own_signal
from gearsift.edge.monitor.learning import signal_to_learn
from gearsift.edge.monitor.settings import JointConfig
from gearsift.edge.service.config import Config
from gearsift.edge.sources.base import PlaybackSettings, SourceSettings
from gearsift.edge.store.folder import StateFolder
from gearsift.edge.store.joint_folder import JointFolder
from gearsift.edge.store.recall import recall

_LISTEN_S = 1.0  # of signal, or two windows if that is longer
_RATE_TOLERANCE = 0.2  # blocks arrive unevenly, so this shows only a grossly wrong clock
_LOAD_LIMIT = 0.8  # of the one core that the analysis uses


def self_test_gateway(config: Config, budget_ms: float | None = None) -> Iterator[SelfTest]:
    bundles = _bundles_in_use(config)
    tested = {}
    for path in dict.fromkeys(filter(None, bundles.values())):
        tested[path] = self_test(path, budget_ms)
        yield tested[path]

    loads = []
    for name, settings in config.sources.items():
        tests = {
            j: tested.get(path) if path else None for j, path in bundles.items() if j.source == name
        }
        signals = [test.diagnoser.signal for test in tests.values() if test and test.diagnoser]
        seconds = max([_LISTEN_S, *(2.5 * signal.window_s for signal in signals)])
        checks = []
        try:
            with about(f"source {name}"):
                checks += settings.check(config.folder)
                info, blocks, delivery = _listen(settings, config, seconds)
        except SensorError as error:
            checks.append(Check("samples", False, str(error)))
        else:
            checks.append(delivery)
            for joint, test in tests.items():
                if test is None or test.diagnoser:
                    check, load = _try_joint(joint, test, info, blocks)
                    checks.append(check)
                    loads.append(load)
        yield SelfTest({"source": name}, checks)

    if loads:
        detail = f"{sum(loads):.1%} of one core (limit {_LOAD_LIMIT:.0%})"
        yield SelfTest(
            {"joints": str(len(loads))}, [Check("load", sum(loads) <= _LOAD_LIMIT, detail)]
        )


def _bundles_in_use(config: Config) -> dict[JointConfig, Path | None]:
    """Those that the monitor would judge by, as far as this user may know."""
    bundles = {joint: joint.bundle for joint in config.joints}
    with suppress(PermissionError):
        states = recall(StateFolder(config.state_dir), alone=False).states
        for joint in config.joints:
            if (state := states.get(joint.name)) and state.baselines:
                key = read_bundle(joint.bundle).manifest.id if joint.bundle else ""
                if (own := state.baselines.get(key or "")) and own.learned:
                    bundles[joint] = JointFolder(config.state_dir, joint.name).learned(own.round)
    return bundles


def _listen(
    settings: SourceSettings, config: Config, seconds: float
) -> tuple[SignalInfo, list[Block], Check]:
    blocks, arrivals, count = [], [], 0
    with settings.open(config.folder) as stream:
        rate = stream.info.rate
        for block in stream.blocks:
            if block.start_s >= stream.settling_s:
                blocks.append(block)
                arrivals.append(time.monotonic())
                count += block.samples.shape[1]
            if count >= seconds * rate and len(blocks) > 1:
                break

    detail = f"{len(stream.info.names)} x {count} at {rate:g} Hz"
    if isinstance(settings, PlaybackSettings):
        return stream.info, blocks, Check("samples", True, f"{detail}, played back")
    timed_rate = (count - blocks[0].samples.shape[1]) / (arrivals[-1] - arrivals[0])
    gaps = sum(block.after_gap for block in blocks[1:])
    passed = not gaps and abs(timed_rate / rate - 1) <= _RATE_TOLERANCE
    detail += f", arriving at {timed_rate:.0f} Hz with {gaps} gaps"
    return stream.info, blocks, Check("samples", passed, detail)


def _try_joint(
    joint: JointConfig, test: SelfTest | None, info: SignalInfo, blocks: list[Block]
) -> tuple[Check, float]:
    """Whether the signal is alive and suits any bundle, and the share of a core that it takes."""
    name, diagnoser = f"joint {joint.name}", test.diagnoser if test else None
    intake = Intake(joint)
    try:
        signal = diagnoser.signal if diagnoser else signal_to_learn(own_signal(joint, info))
        intake.check(info, signal)
    except InputError as error:
        return Check(name, False, str(error)), 0.0
    began = time.perf_counter()
    batches = [windows for block in blocks for windows in intake.push(info, block, signal)]
    batches += intake.flush(signal)
    spent_s = time.perf_counter() - began
    verdicts: Counter[str] = Counter()
    for windows in batches:
        if diagnoser:
            verdicts.update(result.verdict for result in diagnoser.diagnose_windows(windows))
        else:
            verdicts.update(
                "sensor-fault" if quality in SENSOR_FAULTS else "learning"
                for quality in windows.qualities(0)
            )
    detail = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    passed = bool(verdicts) and "sensor-fault" not in verdicts
    # A standing robot's windows skip the model, so the reference windows time that.
    cost_s = spent_s / max(verdicts.total(), 1) + (test.window_cost_s if test else 0)
    return Check(name, passed, f"windows: {detail or 'none'}"), cost_s / signal.window_s
