"""The Modbus registers to which a controller writes a joint's motion."""

from collections.abc import Collection, Sequence
from time import monotonic

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.blocks import MotionReport

MOTION_START = 2000
MOTION_BLOCK = 4  # rpm, sequence, routine, inhibit


def apply_write(
    track: Track, before: Sequence[int], after: Sequence[int], written: Collection[int]
) -> None:
    """Pass on one write to a joint's motion block. `written` holds the offsets that it set.

    A PLC's network card may go on repeating its last values after the program has stopped.
    So once the PLC uses the sequence register, only a new number there renews the report.
    """
    rpm, sequence, routine, inhibit = after
    if inhibit or sequence != before[1] or (0 in written and not sequence):
        signed = float(rpm - 0x10000 if rpm & 0x8000 else rpm)
        track.add(MotionReport(monotonic(), signed, routine, bool(inhibit)), "modbus")
    elif after != before:
        track.withdraw(monotonic(), "modbus")
