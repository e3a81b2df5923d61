"""The chips' registers: how to identify, start and stop each, and how to empty its FIFO."""

from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.sources.adxl.bus import MAX_SPANS, Bus, SpiDialect

FORCE_NONE, FORCE_OFF, FORCE_ON = 0, 1, 2  # measuring, then the self-test's two halves


class OverrunError(Exception):
    """The FIFO filled up, so samples may be missing."""


class CorruptError(Exception):
    """A transfer brought something that the chip cannot have sent."""


class Chip:
    """`count` and `pop` take turns. After either has raised, the next samples follow a gap."""

    spi: SpiDialect
    top_rate: int  # Hz; each step down halves it
    sample_bytes: int
    _identity: bytes
    _standby: tuple[tuple[int, int], ...]  # (register, value); also ends the self-test

    def __init__(self, bus: Bus, halvings: int, range_step: int, force: int) -> None:
        """`range_step` counts up from the narrowest range."""
        self._bus = bus
        self._setup = self._setup_for(halvings, range_step, force)

    def identify(self) -> None:
        found, *again = (self._bus.read((0x00, len(self._identity))) for _ in range(4))
        if any(other != found for other in again):
            raise SensorError("its replies are garbled: check the cable, or lower `bus_hz`")
        if set(found) <= {0x00, 0xFF}:
            raise SensorError("it does not answer: check its cable, its supply and `type`")
        if found != self._identity:
            raise InputError(
                f"the chip there has the ID {found.hex(' ')}, not {self._identity.hex(' ')}: "
                "correct `type` or the wiring"
            )

    def start(self) -> None:
        for register, value in (*self._standby, *self._setup.items()):
            self._bus.write(register, value)
            if self._bus.read((register, 1))[0] != value:
                raise SensorError(
                    "it does not keep its settings: check the cable, or lower `bus_hz`"
                )

    def stop(self) -> None:
        for register, value in self._standby:
            self._bus.write(register, value)

    def is_set_up(self) -> bool:
        return all(self._bus.read((at, 1))[0] == value for at, value in self._setup.items())

    def count(self) -> int:
        """How many entries wait in the FIFO."""
        raise NotImplementedError

    def pop(self, count: int) -> bytes:
        """Take that many entries, and return the whole samples among them."""
        raise NotImplementedError

    @staticmethod
    def _setup_for(halvings: int, range_step: int, force: int) -> dict[int, int]:
        """Values by register, in the order of writing."""
        raise NotImplementedError


class Adxl345(Chip):
    """A sample is x, y and z as 16-bit little-endian, then FIFO_CTL and FIFO_STATUS."""

    RATE, POWER, EVENTS, FORMAT, DATA, FIFO, ENTRIES = 0x2C, 0x2D, 0x30, 0x31, 0x32, 0x38, 0x39
    _MEASURE, _STREAM, _FULL_RESOLUTION, _SELF_TEST, _OVERRUN = 0x08, 0x90, 0x08, 0x80, 0x01
    _NEARLY_FULL = 31
    _HIGH_BYTES = bytes([*range(0x10), *range(0xF0, 0x100)])  # of a sign-extended 13-bit value

    spi = SpiDialect(mode=3, shift=0, read_flag=0x80, burst_flag=0x40)
    top_rate = 3200
    sample_bytes = 8
    _identity = b"\xe5"
    _standby = ((POWER, 0), (FORMAT, _FULL_RESOLUTION), (FIFO, 0))
    _overran = False

    @staticmethod
    def _setup_for(halvings: int, range_step: int, force: int) -> dict[int, int]:
        chip = Adxl345
        return {
            chip.FORMAT: chip._FULL_RESOLUTION | range_step | chip._SELF_TEST * (force == FORCE_ON),
            chip.RATE: 0x0F - halvings,
            chip.FIFO: chip._STREAM,
            chip.POWER: chip._MEASURE,
        }

    def count(self) -> int:
        rate, power, _, _, events, fifo, entries = self._bus.read((self.RATE, 5), (self.FIFO, 2))
        if (rate, power, fifo) != (self._setup[self.RATE], self._MEASURE, self._STREAM):
            raise CorruptError
        self._overran = bool(events & self._OVERRUN)
        return min(entries & 0x3F, MAX_SPANS)

    def pop(self, count: int) -> bytes:
        if not count:
            return b""
        data = self._bus.read(*[(self.DATA, 8)] * count)
        high_bytes = data[1::8] + data[3::8] + data[5::8]
        if data[6::8].count(self._STREAM) != count or high_bytes.translate(None, self._HIGH_BYTES):
            raise CorruptError
        # Popping clears the flag, so an overrun since `count` shows only in the FIFO's level.
        levels = [entries & 0x3F for entries in data[7::8]]
        if self._overran or max(levels) >= self._NEARLY_FULL:
            raise OverrunError
        # A garbled count makes us pop an empty FIFO, which repeats the last sample.
        if count > levels[0] + 1:
            raise CorruptError
        return data


class Adxl355(Chip):
    """Also the ADXL357. A sample is three 24-bit big-endian words: 20 bits of value, then flags."""

    STATUS, FIFO, FILTER, RANGE, POWER, SELF_TEST = 0x04, 0x11, 0x28, 0x2C, 0x2D, 0x2E
    _OVERRUN = 0x04
    _HIGH_SPEED_I2C = 0x80  # as after a reset
    _WORDS = 96
    _FLAGS = bytes(value & 0b11 for value in range(256))  # bit 0 marks x; bit 1 means empty

    spi = SpiDialect(mode=0, shift=1, read_flag=0x01, burst_flag=0)
    top_rate = 4000
    sample_bytes = 9
    _identity = b"\xad\x1d\xed"
    _standby = ((POWER, 1), (SELF_TEST, 0))
    _overran = False
    _begun: bytes | None = None  # the words of an unfinished sample; None after a gap

    @staticmethod
    def _setup_for(halvings: int, range_step: int, force: int) -> dict[int, int]:
        chip = Adxl355
        return {
            chip.FILTER: halvings,
            chip.RANGE: chip._HIGH_SPEED_I2C | range_step + 1,
            chip.POWER: 0,
            chip.SELF_TEST: {FORCE_NONE: 0, FORCE_OFF: 1, FORCE_ON: 3}[force],
        }

    def count(self) -> int:
        status, words = self._bus.read((self.STATUS, 2))
        self._overran = bool(status & self._OVERRUN)
        return min(words & 0x7F, self._WORDS)

    def pop(self, count: int) -> bytes:
        begun, self._begun = self._begun, None
        burst = [(self.FIFO, 3 * count)] if count else []
        reply = self._bus.read(*burst, (self.STATUS, 2), (self.RANGE, 2))
        data, (status, left, range_bits, power) = reply[:-4], reply[-4:]
        if (range_bits, power) != (self._setup[self.RANGE], 0):
            raise CorruptError
        # The level is checked as well as the flag, whichever read may clear that.
        if self._overran or status & self._OVERRUN or count + (left & 0x7F) > self._WORDS - 3:
            raise OverrunError

        data = (begun or b"") + data
        flags = data[2::3].translate(self._FLAGS)
        if begun is None:  # an overrun can leave the FIFO in the middle of a sample
            skipped = len(flags) - len(flags.lstrip(b"\0"))
            if skipped > 2:
                raise CorruptError
            if skipped == len(flags):
                return b""
            data, flags = data[3 * skipped :], flags[skipped:]
        if not (b"\1\0\0" * (len(flags) // 3 + 1)).startswith(flags):
            raise CorruptError
        whole = len(data) - len(data) % self.sample_bytes
        self._begun = data[whole:]
        return data[:whole]
