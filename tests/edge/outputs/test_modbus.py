import socket
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from typing import get_args

import msgspec
import pytest
from msgspec.structs import replace
from pymodbus import ExcCodes
from pymodbus.client import ModbusTcpClient

from gearsift.edge.controllers.track import MotionSettings, Track
from gearsift.edge.core.events import State
from gearsift.edge.outputs.settings import ModbusSettings
from support.broker import DEADLINE_S, free_port
from support.outputs import context, joint_status, rpm_throughout, status

pytestmark = pytest.mark.usefixtures("clock")
NOT_VALID = [0, *[0xFFFF] * 15]


@pytest.fixture
def serve(opened):
    """The output, and a PLC connected to it."""
    with ExitStack() as stack:

        def start(surroundings, port=None, **keys):
            port = port or free_port()
            output = opened(ModbusSettings(port=port, **keys), surroundings)
            plc = ModbusTcpClient("127.0.0.1", port=port, timeout=DEADLINE_S)
            return output, stack.enter_context(plc)

        yield start


def read(plc, address, count=1):
    return plc.read_holding_registers(address, count=count).registers


def test_the_map_is_as_documented_for_both_kinds_of_register_and_any_unit(serve, clock):
    output, plc = serve(context())
    worn = joint_status(
        "J2", state="fault", label="tooth", gearbox_alarm=True, judged_age_s=70_000, windows=0x20003
    )
    worn = replace(worn, novelty=2.348)
    output.publish(status(joint_status(), worn, heartbeat=65_536 + 5, problems={"mqtt": "down"}))
    clock.now += 1

    expected = [1, 5, 1, 2, 1, 0, 1, 0, 0, 0, 1, *[0] * 5]
    expected += [1, 0, 0, 0, 1020, 0, 1, 0, 10, 0xFFFF, *[0] * 5, 0xFFFF]
    expected += [2, 1, 0, 3, 1020, 1, 70_001 - 65_536, 2, 3, 235, 0, 0, 0, 1, 0, 0xFFFF]
    assert read(plc, 0, 48) == expected
    assert plc.read_input_registers(0, count=48, device_id=255).registers == expected
    assert plc.read_input_registers(48).exception_code == ExcCodes.ILLEGAL_ADDRESS


def test_every_state_has_its_own_code_and_the_last_of_64_joints_is_reached(serve):
    joints = [f"J{n}" for n in range(64)]
    output, plc = serve(context(joints, gated=joints))
    codes = set()
    for state in (state for literal in get_args(State) for state in get_args(literal)):
        output.publish(status(*(joint_status(joint, state=state) for joint in joints)))
        codes.update(read(plc, 16 * 64))
    assert codes == set(range(1, 11))


def test_shelved_learning_and_unwatched_joints_are_counted(serve):
    output, plc = serve(context(["J1", "J2", "J3"]))
    latest = status()
    until = latest.time + timedelta(minutes=90)
    joints = [
        joint_status(
            "J1", state="shelved", shelved_until=until, gearbox_warning=True, acknowledged=True
        ),
        joint_status("J2", state="learning", learned=0.426, test_alarm=True),
        joint_status("J3", state="not-monitored", not_monitored_alarm=True, changed_notice=True),
    ]
    output.publish(replace(latest, joints=joints))
    assert read(plc, 7, 7) == [1, 1, 1, 2, 1, 1, 1]
    assert [read(plc, 16 * n) + read(plc, 16 * n + 10, 6) for n in (1, 2, 3)] == [
        [10, 1, 0, 0, 0, 90, 0xFFFF],
        [8, 0, 0, 1, 1, 0, 42],
        [9, 0, 1, 0, 1, 0, 0xFFFF],
    ]


def test_inhibit_acts_at_once_and_a_new_routine_needs_a_new_report(serve):
    surroundings = context(gated=["J1"])
    track, (_, plc) = surroundings.tracks["J1"], serve(surroundings)
    plc.write_registers(2000, [900, 1, 3, 0])
    assert track.latest == (900, 3, False)
    plc.write_register(2003, 1)
    assert track.latest == (900, 3, True)
    plc.write_register(2003, 0)
    assert (track.told[-1], track.rpm) == (None, None)
    plc.write_register(2001, 2)
    plc.write_register(2002, 4)
    assert track.told[-2:] == [900, None]


def test_ages_saturate_and_differ_from_never(serve):
    output, plc = serve(context())
    never = joint_status("J2", data_age_s=None, judged_age_s=None)
    output.publish(status(joint_status(data_age_s=1e6), never))
    assert (read(plc, 20), read(plc, 36, 3)) == ([0xFFFE], [0xFFFF] * 3)


def test_registers_are_valid_only_while_a_working_monitor_sends_statuses(serve, clock):
    output, plc = serve(context())
    assert read(plc, 0, 7) == [0, 0, 1, 2, 0xFFFF, 0xFFFF, 0xFFFF]
    assert read(plc, 16, 32) == NOT_VALID * 2

    output.publish(status(heartbeat=8))
    assert (read(plc, 0, 2), read(plc, 16)) == ([1, 8], [1])
    clock.now += 4
    assert (read(plc, 0, 2), read(plc, 16, 16)) == ([0, 8], NOT_VALID)
    output.publish(status(heartbeat=8, working=False))
    assert (read(plc, 0, 2), read(plc, 16, 16)) == ([0, 8], NOT_VALID)
    output.publish(status(heartbeat=9))
    assert read(plc, 0, 2) == [1, 9]


def test_only_the_motion_registers_of_gated_joints_can_be_written(serve):
    surroundings = context(gated=["J1"])
    _, plc = serve(surroundings)
    for address in (0, 17, 47, 1999, 2004):
        assert plc.write_register(address, 1).exception_code == ExcCodes.ILLEGAL_ADDRESS
    assert plc.write_registers(2000, [900, 0, 0, 0, 900]).exception_code == ExcCodes.ILLEGAL_ADDRESS
    assert plc.write_coil(2000, True).exception_code == ExcCodes.ILLEGAL_FUNCTION
    assert read(plc, 2000, 4) == [0] * 4
    assert surroundings.tracks["J1"].told == []


def test_single_and_multiple_writes_report_signed_speeds(serve):
    surroundings = context(gated=["J1", "J2"])
    _, plc = serve(surroundings)
    assert plc.write_register(2004, 1500).registers == [1500]
    plc.write_register(2004, 1500)
    plc.write_registers(2000, [65_536 - 900, 0, 0, 0, 0])
    assert read(plc, 2000) == [65_536 - 900]
    assert surroundings.tracks["J1"].told == [-900]
    assert surroundings.tracks["J2"].told == [1500, 1500, 0]


def test_a_frozen_sequence_number_renews_nothing(serve):
    surroundings = context(gated=["J1"])
    _, plc = serve(surroundings)
    for values in ([900, 65_535], [900, 0], [900, 1], [900, 1], [900, 1], [700, 1]):
        plc.write_registers(2000, values)
    plc.write_register(2001, 2)
    assert surroundings.tracks["J1"].told == [900, 900, 900, None, 700]


def test_a_report_expires_although_the_register_keeps_its_value(serve):
    surroundings = context()
    surroundings.tracks["J1"] = track = Track(MotionSettings(timeout_s=600, margin_s=0))
    _, plc = serve(surroundings)
    plc.write_register(2000, 1500)
    now = time.monotonic()
    assert read(plc, 2000) == [1500]
    assert rpm_throughout(track, now, now + 1) == 1500
    assert rpm_throughout(track, now, now + 600) is None


def test_a_read_only_server_takes_no_write(serve):
    surroundings = context(gated=["J1"])
    _, plc = serve(surroundings, read_only=True)
    for answer in (
        plc.write_register(2000, 900),
        plc.write_registers(2000, [900, 1]),
        plc.readwrite_registers(read_address=0, read_count=1, write_address=2000, values=[900]),
        plc.mask_write_register(address=2000, and_mask=0, or_mask=900),
    ):
        assert answer.exception_code == ExcCodes.ILLEGAL_FUNCTION
    assert (read(plc, 2000), surroundings.tracks["J1"].told) == ([0], [])


def test_only_allowed_clients_are_heard(opened, caplog):
    port, surroundings = free_port(), context(gated=["J1"])
    opened(ModbusSettings(port=port, allow=("127.0.0.2", "127.0.0.8/30", "::1")), surroundings)
    for host in (1, 2, 3, 9, 12):
        source = f"127.0.0.{host}", 0
        with socket.create_connection(("127.0.0.1", port), DEADLINE_S, source) as client:
            write = bytes.fromhex("0001 0000 0006 01 06 07d0 00") + bytes([host])
            answer = b""
            with suppress(ConnectionError):
                client.sendall(write)
                answer = client.recv(99)
            assert answer == (write if host in (2, 9) else b"")
    assert surroundings.tracks["J1"].told == [2, 9]
    assert caplog.messages == ["modbus: refused 127.0.0.1, which is not in `allow`"]


@pytest.mark.parametrize("allow", [[], ["plc-7"], ["127.0.0.9/24"], ["127.0.0.*"]])
def test_an_unclear_allow_list_is_refused(allow):
    with pytest.raises(msgspec.ValidationError, match="allow"):
        msgspec.convert({"allow": allow}, ModbusSettings)


def test_a_client_of_another_protocol_does_no_harm_and_a_restart_gets_the_port(serve):
    port = free_port()
    output, plc = serve(context(), port)
    with socket.create_connection(("127.0.0.1", port)) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n" * 50)
        assert read(plc, 2) == [1]
        output.close()
        assert read(serve(context(), port)[1], 2) == [1]


@pytest.mark.parametrize("request_bytes", ["", "0001 0000 0006 01 03 0000 0001"])
def test_idle_clients_are_reported_and_lock_no_plc_out(serve, request_bytes):
    port = free_port()
    output, plc = serve(context(), port)
    with ExitStack() as stack:
        for _ in range(150):
            idler = stack.enter_context(socket.create_connection(("127.0.0.1", port), DEADLINE_S))
            if request_bytes:
                idler.sendall(bytes.fromhex(request_bytes))
                assert idler.recv(99)
            assert read(plc, 2) == [1]
        with ModbusTcpClient("127.0.0.1", port=port, timeout=DEADLINE_S) as latecomer:
            assert read(latecomer, 2) == [1]
    output.publish(status())
    assert "idle ones such as 127.0.0.1 are cut off" in output.problem
