"""Read and write a chip's registers through Linux's spidev and i2c-dev."""

import errno
import fcntl
import os
import struct
from array import array

from gearsift.edge.core.errors import InputError, SensorError

Span = tuple[int, int]  # the first register, and the number of bytes

MAX_SPANS = 32  # spidev's 4096-byte buffer, at 128 bytes a transfer on arm64

_SPI_MESSAGE, _SPI_WRITE_MODE, _SPI_WRITE_SPEED = 0x40006B00, 0x40016B01, 0x40046B04
_SPI_TRANSFER = struct.Struct("=QQIIHBB4x")  # spi_ioc_transfer
_I2C_SLAVE, _I2C_RDWR, _I2C_READ = 0x0703, 0x0707, 1
_I2C_MESSAGE = struct.Struct("@HHHP")  # i2c_msg
_I2C_MESSAGES = struct.Struct("@PI0P")  # i2c_rdwr_ioctl_data


class Bus:
    """One chip's connection. It stays open, and ours alone, until the process ends."""

    def __init__(self, path: str, address: int, kind: str) -> None:
        try:
            self._fd = os.open(path, os.O_RDWR | os.O_NOCTTY)
        except FileNotFoundError:
            raise SensorError(
                f"the device does not exist: enable {kind} in the device tree, or correct the path"
            ) from None
        except PermissionError:
            raise SensorError(
                "this user may not open the device: run gearsift service install for the udev "
                "rules, or add the user to the device's group"
            ) from None
        except IsADirectoryError:
            raise self._not_a_device(kind) from None
        try:
            # A second reader would take samples unnoticed. One byte stands for each address.
            fcntl.lockf(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, address)
        except (BlockingIOError, PermissionError):
            raise SensorError(
                "it is in use: stop the gearsift service, or give each source its own sensor"
            ) from None

    def read(self, *spans: Span) -> bytes:
        """The spans' bytes, joined. Each span is a transaction of its own."""
        raise NotImplementedError

    def write(self, register: int, value: int) -> None:
        raise NotImplementedError

    @staticmethod
    def _not_a_device(kind: str) -> InputError:
        return InputError(f"that is no {kind} device: correct `{kind.lower()}`")


class SpiDialect:
    """How a chip wants to be addressed on SPI."""

    def __init__(self, mode: int, shift: int, read_flag: int, burst_flag: int) -> None:
        self.mode = mode
        self._shift, self._read_flag, self._burst_flag = shift, read_flag, burst_flag

    def read(self, register: int, length: int) -> bytes:
        flags = self._read_flag | (self._burst_flag if length > 1 else 0)
        return bytes([register << self._shift | flags]) + bytes(length)

    def write(self, register: int, value: int) -> bytes:
        return bytes([register << self._shift, value])


class Spi(Bus):
    def __init__(self, path: str, hz: int, dialect: SpiDialect) -> None:
        super().__init__(path, 0, "SPI")
        self._hz, self._dialect = hz, dialect
        self._reads: dict[tuple[Span, ...], _SpiMessage] = {}  # under a hundred differ
        try:
            fcntl.ioctl(self._fd, _SPI_WRITE_MODE, struct.pack("=B", dialect.mode))
            fcntl.ioctl(self._fd, _SPI_WRITE_SPEED, struct.pack("=I", hz))
        except OSError as error:
            if error.errno == errno.ENOTTY:
                raise self._not_a_device("SPI") from None
            raise

    def read(self, *spans: Span) -> bytes:
        if spans not in self._reads:
            commands = [self._dialect.read(*span) for span in spans]
            self._reads[spans] = _SpiMessage(commands, self._hz)
        return self._reads[spans].exchange(self._fd)

    def write(self, register: int, value: int) -> None:
        _SpiMessage([self._dialect.write(register, value)], self._hz).exchange(self._fd)


class _SpiMessage:
    """Transfers for one system call, with chip select released between them.

    The kernel holds it released for 10 us, of which the ADXL345 needs 5 to pop its FIFO.
    """

    def __init__(self, commands: list[bytes], hz: int) -> None:
        self._sent = array("B", b"".join(commands))
        self._received = array("B", bytes(len(self._sent)))
        self._transfers = bytearray()
        self._replies = []
        start = 0
        for command in commands:
            end = start + len(command)
            sent, received = _address(self._sent) + start, _address(self._received) + start
            release = end < len(self._sent)  # on the last transfer the flag means the opposite
            self._transfers += _SPI_TRANSFER.pack(sent, received, len(command), hz, 0, 8, release)
            self._replies.append(slice(start + 1, end))
            start = end

    def exchange(self, fd: int) -> bytes:
        fcntl.ioctl(fd, _SPI_MESSAGE | len(self._transfers) << 16, self._transfers)
        return b"".join(map(self._received.tobytes().__getitem__, self._replies))


class I2c(Bus):
    def __init__(self, path: str, address: int) -> None:
        super().__init__(path, address, "I2C")
        self._chip = address
        try:
            fcntl.ioctl(self._fd, _I2C_SLAVE, address)
        except OSError as error:
            if error.errno == errno.ENOTTY:
                raise self._not_a_device("I2C") from None
            if error.errno == errno.EBUSY:
                raise InputError('a kernel driver owns that address: use type = "iio"') from None
            raise

    def read(self, *spans: Span) -> bytes:
        # One call each: a Raspberry Pi's controller takes a read only as a call's last message.
        return b"".join(self._exchange([register], length) for register, length in spans)

    def write(self, register: int, value: int) -> None:
        self._exchange([register, value], 0)

    def _exchange(self, command: list[int], length: int) -> bytes:
        sent, received = array("B", command), array("B", bytes(length))
        messages = array("B", _I2C_MESSAGE.pack(self._chip, 0, len(sent), _address(sent)))
        if length:
            messages.frombytes(_I2C_MESSAGE.pack(self._chip, _I2C_READ, length, _address(received)))
        request = _I2C_MESSAGES.pack(_address(messages), len(messages) // _I2C_MESSAGE.size)
        fcntl.ioctl(self._fd, _I2C_RDWR, bytearray(request))
        return received.tobytes()


def _address(buffer: "array[int]") -> int:
    return buffer.buffer_info()[0]
