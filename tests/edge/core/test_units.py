import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.units import canonical, factor


@pytest.mark.parametrize(
    ("unit", "spellings"),
    [
        ("g", ["G", " g ", "[g]", "g's"]),
        ("m/s^2", ["m/s²", "M/S2", "m/s**2", "m s^-2", "m·s⁻²", "m/sec^2", "m/s/s"]),
        ("V", ["Volts", "v"]),
        ("mV", ["mv", "millivolts"]),
        ("us", ["µs", "usec"]),
    ],
)
def test_spellings_give_one_unit(unit, spellings):
    assert {canonical(text) for text in spellings} == {unit}


def test_unknown_unit_is_refused_with_examples():
    with pytest.raises(InputError, match=r"'furlongs'.*m/s\^2"):
        canonical("furlongs")


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [("g", "m/s^2", 9.80665), ("mg", "g", 1e-3), ("V", "mV", 1e3), ("psi", "psi", 1)],
)
def test_known_conversions(source, target, expected):
    assert factor(source, target) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("source", "target", "option"),
    [
        ("V", "g", "--sensitivity"),
        ("g", "V", "--sensitivity"),
        ("mm/s", "g", "--unit"),
        ("N, g", "g", "--channel"),
    ],
)
def test_unknown_conversion_names_the_option(source, target, option):
    with pytest.raises(InputError, match=option):
        factor(source, target)
