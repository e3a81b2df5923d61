"""Serve the registers, from an event loop in a thread of its own."""

import asyncio
import errno
import logging
import math
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from ipaddress import ip_address, ip_network
from time import monotonic
from typing import Any

from pymodbus import DataType, ExcCodes, SimData, SimDevice
from pymodbus.pdu import ModbusPdu
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler

from gearsift.edge.controllers.modbus import MOTION_BLOCK, MOTION_START, apply_write
from gearsift.edge.core.events import Event
from gearsift.edge.outputs.base import OutputContext
from gearsift.edge.outputs.listener import Listener, binding
from gearsift.edge.outputs.modbus.registers import BLOCK, status_registers
from gearsift.edge.outputs.settings import ModbusSettings

_READS, _WRITES = {3, 4}, {6, 16, 23}  # function codes
_ANY_UNIT = 0
_SILENCE_S = 600.0  # frees the connections of PLCs that were switched off
_MOST_CLIENTS = 64
_CLOSE_S = 2.0
_NOTICE_S = 60.0  # between notices of refused clients

log = logging.getLogger(__name__)

# A client is told of its bad requests. Logging each as well would let it fill the journal.
logging.getLogger("pymodbus").addHandler(logging.NullHandler())


class _Server(ModbusTcpServer):
    def __init__(self, device: SimDevice, settings: ModbusSettings) -> None:
        address = settings.address, settings.port
        super().__init__(device, address=address, max_silence=_SILENCE_S)
        self.crowded: tuple[str, float] | None = None  # the latest client to be cut off, and when
        self._allowed = [ip_network(entry) for entry in settings.allow or ("0.0.0.0/0", "::/0")]
        self._noticed = -math.inf

    def is_full(self) -> bool:
        """`make_room` keeps the number down instead."""
        return False

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Connection(self, None, None, None)

    def admits(self, client: str) -> bool:
        if any(ip_address(client) in network for network in self._allowed):
            return True
        if monotonic() > self._noticed + _NOTICE_S:
            self._noticed = monotonic()
            log.warning("modbus: refused %s, which is not in `allow`", client)
        return False

    def make_room(self) -> None:
        """Idle clients must not lock the PLC out, so the longest silent one goes."""
        clients = [one for one in self.active_connections.values() if isinstance(one, _Connection)]
        if len(clients) >= _MOST_CLIENTS:
            idlest = min(clients, key=lambda client: client.asked_at)
            if not self.crowded or monotonic() > self.crowded[1] + _NOTICE_S:
                log.warning("modbus: over %d clients, so idle ones are cut off", _MOST_CLIENTS)
            self.crowded = idlest.peer, monotonic()
            idlest.connection_lost(None)


class _Connection(ServerRequestHandler):
    server: _Server
    peer = ""
    asked_at = -math.inf

    def handle_later(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None) -> None:
        self.asked_at = monotonic()
        super().handle_later(pdu, addr)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """A client that is not allowed is cut off before a byte of its is read."""
        peer = transport.get_extra_info("peername")  # None if it has already gone
        if peer and self.server.admits(peer[0]):
            self.peer = peer[0]
            self.server.make_room()
            super().connection_made(transport)
        else:
            transport.close()


class ModbusOutput(Listener):
    name = "modbus"

    def __init__(self, settings: ModbusSettings, context: OutputContext) -> None:
        self._settings = settings
        self._context = context
        self._tracks = {
            MOTION_START + MOTION_BLOCK * index: context.tracks[joint]
            for index, joint in enumerate(context.joints)
            if joint in context.tracks
        }
        started: Future[_Server] = Future()
        self._thread = threading.Thread(
            target=asyncio.run,
            args=[self._serve(started)],
            name=self.name,
            daemon=True,
        )
        self._thread.start()
        with binding(settings.address, settings.port):
            self._server = started.result()

    def publish(self, event: Event) -> None:
        super().publish(event)
        crowded, self.problem = self._server.crowded, None
        if crowded and monotonic() < crowded[1] + _NOTICE_S:
            self.problem = (
                f"over {_MOST_CLIENTS} clients have connected, so idle ones such as {crowded[0]} "
                "are cut off: close them, or set `allow`"
            )

    def close(self) -> None:
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._server.loop)
            self._thread.join(_CLOSE_S)

    async def _serve(self, started: Future[_Server]) -> None:
        try:
            server = _Server(self._device(), self._settings)
            if not await server.listen():
                # pymodbus keeps the reason to itself, so fail again to learn it.
                (await server.call_create()).close()
                raise OSError(errno.EADDRINUSE, "it was in use a moment ago")
        except Exception as error:
            started.set_exception(error)
        else:
            started.set_result(server)
            await server.serving

    def _device(self) -> SimDevice:
        size = BLOCK * (1 + len(self._context.joints))
        blocks = [SimData(0, size, datatype=DataType.REGISTERS, readonly=True)]
        blocks += [
            SimData(start, MOTION_BLOCK, datatype=DataType.REGISTERS) for start in self._tracks
        ]
        return SimDevice(_ANY_UNIT, blocks, action=self._on_request)

    async def _on_request(
        self,
        function: int,
        _first_address: int,
        address: int,
        _count: int,
        registers: list[int],
        values: Sequence[int] | None,
    ) -> ExcCodes | None:
        """Runs after pymodbus has checked the addresses, and before it reads or writes them."""
        if function not in (_READS if self._settings.read_only else _READS | _WRITES):
            return ExcCodes.ILLEGAL_FUNCTION
        if values is not None:
            self._write(registers, dict(enumerate(values, address)))
        elif address < MOTION_START:
            current = status_registers(len(self._context.joints), *self.latest())
            registers[: len(current)] = current
        return None

    def _write(self, registers: list[int], written: dict[int, int]) -> None:
        for start, track in self._tracks.items():
            block = range(start, start + MOTION_BLOCK)
            if offsets := [address - start for address in block if address in written]:
                before = [registers[address] for address in block]
                after = [written.get(address, registers[address]) for address in block]
                apply_write(track, before, after, offsets)
