"""The real nidaqmx package, against a stand-in for NI's gRPC server."""

import threading
import time
from itertools import islice
from pathlib import Path
from unittest.mock import Mock

import msgspec
import nidaqmx
import numpy as np
import pytest
from nidaqmx.constants import Coupling

from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.service.config import load_config
from gearsift.edge.sources.nidaq.settings import NidaqSettings
from support.daq_server import DaqServer, noise

HERE = Path()


@pytest.fixture
def daq():
    with DaqServer(realtime=False) as server:
        yield server


def source(daq, **keys):
    common = {"channels": "Mod1/ai0:2", "sensitivity": 100, "timeout_s": 30}
    return msgspec.convert(common | {"server": daq and daq.address} | keys, NidaqSettings)


def ramp(channel, times):
    return times + int(channel[-1])


def test_samples_come_in_g_in_the_order_given(daq):
    daq.signal = ramp
    settings = source(daq, channels=["Mod1/ai2:1", "Mod2/ai0"], sensitivity=[100, 98.7])
    with settings.open(HERE) as stream:
        blocks = list(islice(stream.blocks, 3))
        inputs = daq.tasks["gearsift-mod1"].inputs
    times = np.arange(3 * 2560) / 25_600
    np.testing.assert_allclose(
        np.hstack([block.samples for block in blocks]),
        [(times + 2) / 0.1, (times + 1) / 0.1, times / 0.0987],
    )
    assert [block.start_s for block in blocks] == pytest.approx([0, 0.1, 0.2])
    assert not any(block.after_gap for block in blocks)
    assert stream.info.names == ("Mod1/ai2", "Mod1/ai1", "Mod2/ai0")
    assert (stream.info.unit, stream.info.full_scales[0], stream.settling_s) == ("g", 50, 5)
    assert {(each.excitation_a, each.coupling) for each in inputs} == {(0.002, Coupling.AC)}
    assert not daq.tasks


@pytest.mark.parametrize(("asked", "real"), [(10_000, 10_240), (17_000, 51_200 / 3)])
def test_the_rate_is_the_one_that_the_device_runs_at(daq, asked, real):
    with source(daq, rate=asked).open(HERE) as stream:
        first, second = islice(stream.blocks, 2)
    assert stream.info.rate == real
    assert second.start_s == first.samples.shape[1] / real <= 0.1


def test_an_analog_part_gets_no_current_and_loses_its_offset(daq):
    daq.signal = lambda channel, times: np.full(len(times), 2.54)
    settings = source(
        daq,
        channels="Mod1/ai0:1",
        names=["analog", "piezo"],
        input=["voltage", "iepe"],
        sensitivity=[40, 100],
        zero_g_v=[2.5, 0],
        range_g=[30, 80],
        bandwidth_hz=11_000,
    )
    with settings.open(HERE) as stream:
        np.testing.assert_allclose(next(stream.blocks).samples[:, 0], [1, 25.4])
        analog = daq.tasks["gearsift-mod1"].inputs[0]
    assert (analog.excitation_a, analog.coupling) == (0, Coupling.DC)
    assert stream.info.names == ("analog", "piezo")
    assert (min(stream.info.full_scales), stream.info.bandwidth_hz) == (30, 11_000)


def test_a_reply_stays_within_the_size_that_grpc_allows(daq, monkeypatch):
    monkeypatch.setattr("support.daq_server.TOP_RATE", 204_800)
    modules = [f"Mod{number}/ai0:3" for number in range(1, 9)]
    with source(daq, channels=modules, rate=204_800).open(HERE) as stream:
        assert 2**21 < next(stream.blocks).samples.nbytes < 2**22


@pytest.mark.parametrize("code", [-200279, -200361])
def test_an_overflow_is_a_gap(daq, code):
    with source(daq).open(HERE) as stream:
        next(stream.blocks)
        daq.overflow(code)
        resumed, following = islice(stream.blocks, 2)
    assert resumed.after_gap
    assert resumed.lost >= 2560
    assert resumed.start_s == pytest.approx((2560 + resumed.lost) / 25_600)
    assert (following.after_gap, following.lost) == (False, 0)
    assert following.start_s == pytest.approx(resumed.start_s + 0.1)


def test_the_loss_in_an_overflow_is_told_by_the_clock(daq, monkeypatch):
    clock = Mock(**{"monotonic.return_value": 100.0})
    monkeypatch.setattr("gearsift.edge.sources.nidaq.acquisition.time", clock)
    with source(daq).open(HERE) as stream:
        next(stream.blocks)
        clock.monotonic.return_value += 7.1
        daq.overflow()
        assert next(stream.blocks).lost == 7 * 25_600


def test_endless_overflows_are_a_sensor_error(daq):
    daq.signal = lambda channel, times: daq.overflow() or noise(channel, times)
    with source(daq).open(HERE) as stream, pytest.raises(SensorError, match="keeps overflowing"):
        list(islice(stream.blocks, 5))


def test_a_device_can_be_unplugged_and_come_back(daq):
    with source(daq).open(HERE) as stream:
        daq.unplug()
        with pytest.raises(SensorError, match="unplugged"):
            next(stream.blocks)
    with pytest.raises(SensorError, match=r"no such device.*Mod1"), source(daq).open(HERE):
        pass
    assert not daq.tasks
    daq.plug_in()
    with source(daq).open(HERE) as stream:
        assert next(stream.blocks).samples.std() == pytest.approx(0.1, rel=0.1)


def test_a_server_can_die_and_come_back(daq):
    with source(daq).open(HERE) as stream:
        daq.stop()
        with pytest.raises(SensorError, match=f"server at {daq.address}"):
            next(stream.blocks)
    with pytest.raises(SensorError, match="cannot be reached"), source(daq).open(HERE):
        pass
    daq.start()
    with source(daq).open(HERE) as stream:
        assert next(stream.blocks).start_s == 0


def test_a_stall_is_noticed_and_its_task_replaced_afterwards(daq, monkeypatch):
    margin = "gearsift.edge.sources.nidaq.session._READ_MARGIN_S"
    monkeypatch.setattr(margin, 30)  # a busy machine must not pass for a stall
    with source(daq, timeout_s=0.5).open(HERE) as stream:
        monkeypatch.setattr(margin, 0)
        daq.stall()
        with pytest.raises(SensorError, match="stopped answering"):
            next(stream.blocks)
    deadline = time.monotonic() + 60
    while daq.stalled_calls and time.monotonic() < deadline:
        time.sleep(0.01)
    abandoned = daq.tasks["gearsift-mod1"]
    daq.resume()
    with source(daq, channels="Mod1/ai3").open(HERE) as stream:
        assert next(stream.blocks).samples.shape == (1, 2560)
        assert daq.tasks["gearsift-mod1"] is not abandoned


def test_a_task_in_use_is_left_to_its_reader(daq, monkeypatch):
    with source(daq).open(HERE) as stream:
        reads_meanwhile = Mock(sleep=lambda _: next(stream.blocks))
        monkeypatch.setattr("gearsift.edge.sources.nidaq.session.time", reads_meanwhile)
        with pytest.raises(SensorError, match="another gearsift"), source(daq).open(HERE):
            pass
        assert next(stream.blocks).start_s == pytest.approx(0.1)


def test_a_reader_whose_task_was_taken_over_gives_none_of_its_samples(daq):
    with source(daq).open(HERE) as paused:
        next(paused.blocks)
        with source(daq).open(HERE), pytest.raises(SensorError, match="taken over"):
            next(paused.blocks)


def test_a_module_reserved_by_another_task_may_be_freed(daq):
    holder = source(daq, channels=["Mod2/ai0", "Mod1/ai3"])
    with holder.open(HERE), pytest.raises(SensorError, match="reserved"), source(daq).open(HERE):
        pass


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"channels": "Mod1/ai4"}, "no such input"),
        ({"excitation_ma": 4}, "excitation_ma.*Possible Values: 2.0e-3"),
        ({"rate": 100_000}, "Maximum Value: 51.2e3"),
    ],
)
def test_what_the_device_can_never_do_is_bad_input(daq, keys, cause):
    with pytest.raises(InputError, match=cause) as refusal, source(daq, **keys).open(HERE):
        pass
    assert "\n" not in str(refusal.value)
    assert not daq.tasks


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('channels = "Mod1/ao0"', "no analog input"),
        ('channels = "Mod1/ai0:999"', "over 256"),
        ('channels = "Mod1/ai0:1, mod1/ai1"', "more than once"),
        ("sensitivity = [100, 10]", "2 values for 3 channels"),
        ("sensitivity = 0", "sensitivity"),
        ('names = ["x", "y"]', "2 names for 3 channels"),
        ('input = "voltage"', "needs `zero_g_v`"),
        ("zero_g_v = 2.5", "an IEPE input"),
        ('server = "http://localhost"', "HOST:PORT"),
        ('server = "localhost:70000"', "HOST:PORT"),
    ],
)
def test_impossible_settings_stop_the_configuration(tmp_path, line, cause):
    keys = {"type": '"nidaq"', "channels": '"Mod1/ai0:2"', "sensitivity": "100"}
    keys.update([line.split(" = ")])
    path = tmp_path / "gearsift.toml"
    path.write_text("[source.daq]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items()))
    with pytest.raises(InputError, match=f"source.daq.*{cause}"):
        load_config(path)


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setattr(nidaqmx, "Task", Mock(side_effect=nidaqmx.errors.DaqNotFoundError()))
    with pytest.raises(InputError, match="install it, or set `server`"), source(None).open(HERE):
        pass


def test_a_local_driver_that_hangs_on_closing_is_abandoned(monkeypatch):
    released = threading.Event()
    task = Mock(close=released.wait, **{"timing.samp_clk_rate": 25_600})
    monkeypatch.setattr(nidaqmx, "Task", Mock(return_value=task))
    monkeypatch.setattr("gearsift.edge.sources.nidaq.session._CLOSING_S", 0.01)
    with source(None).open(HERE) as stream:
        assert stream.info.rate == 25_600
    released.set()
    nidaqmx.Task.assert_called_once_with("gearsift-mod1")


def test_the_checks_name_the_device_and_judge_the_settled_bias(daq):
    resting = {"Mod1/ai0": 0.0, "Mod1/ai1": 4.0, "Mod1/ai2": 2.54, "Mod1/ai3": 0.0}
    daq.signal = lambda channel, times: resting[channel] + (times < 0.5)
    settings = source(
        daq,
        channels=["Mod1/ai0:1", "Mod1/ai2:3"],
        input=["iepe", "voltage"],
        zero_g_v=[0, 2.5],
        settling_s=0.5,
    )
    identity, *biases = settings.check(HERE)
    assert identity == ("identity Mod1", True, "NI 9234, serial number 1A2B3C4")
    assert [check.passed for check in biases] == [True, False, True, False]


def test_the_checks_fail_for_a_simulated_or_missing_device(daq):
    daq.simulated = True
    assert not source(daq, settling_s=0).check(HERE)[0].passed
    daq.unplug()
    [missing] = source(daq).check(HERE)
    assert not missing.passed
