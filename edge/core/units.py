"""Units as people and instruments spell them, and the conversions between them."""

import re
import unicodedata

from gearsift.edge.core.errors import InputError

STANDARD_GRAVITY = 9.80665  # m/s^2

# Each unit's quantity, its size in that quantity's SI unit, and its other spellings.
_UNITS = {
    "g": ("acceleration", STANDARD_GRAVITY, "gs g's gn gpk gpeak"),
    "mg": ("acceleration", STANDARD_GRAVITY / 1000, "millig"),
    "m/s^2": ("acceleration", 1.0, "ms-2 ms2 m_s2 m/s/s mps2 mss"),
    "cm/s^2": ("acceleration", 0.01, "gal"),
    "mm/s^2": ("acceleration", 0.001, "mms-2"),
    "in/s^2": ("acceleration", 0.0254, "ips2"),
    "ft/s^2": ("acceleration", 0.3048, ""),
    "V": ("voltage", 1.0, "volt volts"),
    "mV": ("voltage", 1e-3, "millivolt millivolts"),
    "uV": ("voltage", 1e-6, "microvolt microvolts"),
    "m/s": ("velocity", 1.0, "ms-1"),
    "mm/s": ("velocity", 1e-3, "mms-1"),
    "in/s": ("velocity", 0.0254, "ips"),
    "m": ("displacement", 1.0, ""),
    "mm": ("displacement", 1e-3, ""),
    "um": ("displacement", 1e-6, "micron microns"),
    "s": ("time", 1.0, "sec secs second seconds"),
    "ms": ("time", 1e-3, "msec millis millisecond milliseconds"),
    "us": ("time", 1e-6, "usec micros microsecond microseconds"),
    "ns": ("time", 1e-9, "nsec nanos nanosecond nanoseconds"),
    # Known so that a channel in one of them is never mistaken for vibration with no unit.
    "N": ("force", 1.0, "newton newtons"),
    "Nm": ("torque", 1.0, ""),
    "Pa": ("pressure", 1.0, "pascal pascals"),
    "A": ("current", 1.0, "amp amps ampere amperes"),
    "Hz": ("frequency", 1.0, ""),
    "kHz": ("frequency", 1e3, ""),
    "rpm": ("speed", 1.0, "1/min r/min"),
    "degC": ("temperature", 1.0, "°c"),
    "counts": ("converter steps", 1.0, "count lsb"),
}


def _fold(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    text = re.sub(r"[\s^*·.()\[\]]", "", text).replace("/sec", "/s")
    return text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("\N{MINUS SIGN}", "-")


_SPELLINGS = {
    _fold(spelling): unit
    for unit, (_, _, others) in _UNITS.items()
    for spelling in (unit, *others.split())
}


def recognise(text: str) -> str | None:
    """The usual spelling of a unit, or None if the text is not a known unit."""
    return _SPELLINGS.get(_fold(text))


def canonical(text: str) -> str:
    """The usual spelling of a unit: 'M/S²' gives 'm/s^2'."""
    unit = recognise(text)
    if unit is None:
        raise InputError(f"the unit {text!r} is not known: use one such as g, m/s^2, V or mV")
    return unit


def quantity(unit: str | None) -> str | None:
    """What a unit measures, such as 'acceleration', 'voltage' or 'time'. None if not known."""
    known = recognise(unit or "")
    return _UNITS[known][0] if known else None


def factor(source: str, target: str) -> float:
    """The number by which samples in `source` are multiplied to give samples in `target`."""
    if source == target:
        return 1.0
    have, want = quantity(source), quantity(target)
    if have and have == want:
        return _UNITS[canonical(source)][1] / _UNITS[canonical(target)][1]
    if (have, want) == ("voltage", "acceleration"):
        remedy = "give the sensor's mV/g with --sensitivity"
    elif (have, want) == ("acceleration", "voltage"):
        remedy = f"use a recording in {target}, or train with --sensitivity to get a model in g"
    else:
        remedy = "choose another --channel, or give the right --unit"
    raise InputError(f"samples in {source} cannot be converted to {target}: {remedy}")
