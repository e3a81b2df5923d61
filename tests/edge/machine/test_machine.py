"""The closed formulas, against the rolling conditions solved as linear equations."""

import numpy as np
import pytest

from gearsift.edge.machine.drivetrain import describe


def orders(*stages, **tables):
    return {tone[:2]: tone.order for tone in describe({"stage": stages, **tables}).tones}


def speeds(fixed, *meshes):
    """Each body's speed, the input's being 1.

    Seen from the arm that holds their axes, two gears pass teeth equally fast. An internal
    gear's count is negative.
    """
    bodies = sorted({body for mesh in meshes for body in mesh[::2]})
    rows = np.zeros((len(meshes) + 2, len(bodies)))
    for row, (first, teeth, second, other_teeth, arm) in zip(rows, meshes, strict=False):
        for body, weight in ((first, teeth), (second, other_teeth), (arm, -teeth - other_teeth)):
            row[bodies.index(body)] += weight
    rows[-2, bodies.index(fixed)] = rows[-1, bodies.index("input")] = 1
    return dict(zip(bodies, np.linalg.solve(rows, np.eye(len(rows))[-1]), strict=True))


def expect(stage, speed, **relative):
    """Each order is a count times the speed of one body against another."""
    found = orders(stage)
    for part, (count, body, other) in relative.items():
        wanted = count * abs(speed[body] - speed[other])
        assert found[stage["type"], part.replace("_mesh", " mesh")] == pytest.approx(wanted), part


@pytest.mark.parametrize("fixed", ["ring", "carrier"])
def test_a_planetary_stage(fixed):
    expect(
        {"type": "planetary", "sun": 20, "planet": 31, "ring": 82, "planets": 3, "fixed": fixed},
        speeds(
            fixed, ("input", 20, "planet", 31, "carrier"), ("planet", 31, "ring", -82, "carrier")
        ),
        output=(1, "carrier", "ring"),
        mesh=(82, "ring", "carrier"),
        sun=(3, "input", "carrier"),
        planet=(1, "planet", "carrier"),
        ring=(3, "ring", "carrier"),
    )


@pytest.mark.parametrize(("fixed", "ratio"), [("case", 121), ("carrier", 120)])
def test_an_rv_reducer(fixed, ratio):
    stage = {"type": "rv", "sun": 12, "planet": 36, "pins": 40, "fixed": fixed}
    assert orders(stage)["rv", "output"] == pytest.approx(1 / ratio)  # an RV-40E-121
    # The discs turn with the carrier, and their centres go round with the cranks.
    expect(
        stage,
        speeds(fixed, ("input", 12, "crank", 36, "carrier"), ("carrier", 39, "case", -40, "crank")),
        mesh=(12, "input", "carrier"),
        pin_mesh=(39, "carrier", "crank"),
        sun=(2, "input", "carrier"),
        crank=(1, "crank", "carrier"),
        pin=(1, "crank", "case"),
    )


@pytest.mark.parametrize(("fixed", "ratio"), [("circular_spline", 100), ("flexspline", 101)])
def test_a_harmonic_drive(fixed, ratio):
    stage = {"type": "harmonic", "flexspline": 200, "circular_spline": 202, "fixed": fixed}
    assert orders(stage)["harmonic", "output"] == pytest.approx(1 / ratio)
    expect(
        stage,
        speeds(fixed, ("flexspline", 200, "circular_spline", -202, "input")),
        mesh=(200, "flexspline", "input"),
        flexspline=(2, "flexspline", "input"),
        circular_spline=(2, "circular_spline", "input"),
    )


def test_a_6205_has_its_published_orders():
    found = orders(bearing=[{"balls": 9, "ball_diameter": 7.94, "pitch_diameter": 39.04}])
    published = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.39828}
    assert {part: found["bearing", part] for part in published} == pytest.approx(published, 1e-4)


def test_each_stage_drives_the_next_and_a_bearing_turns_with_its_shaft():
    pair = {"type": "gear", "driver": 15, "driven": 60}
    found = orders(pair, pair, bearing=[{"shaft": "gear2.output", "orders": {"outer": 4}}])
    assert (found["gear2", "mesh"], found["bearing", "outer"]) == (15 / 4, 4 / 16)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "describes nothing"),
        ("[bearing]\nballs = 9", "write [[bearing]]"),
        ("[[bearing]]\nballs = 9", "bearing[0]: give either `orders`"),
        ("[[bearing]]\norders = {iner = 5}", "bearing[0].orders.iner: there is no such key: did"),
        ("[[bearing]]\norders = {inner = nan}", "bearing[0].orders.inner"),
        ("[[bearing]]\norders = {}", "`orders` is empty"),
        ("[[bearing]]\nballs = 9\nball_diameter = 8\npitch_diameter = 1.5", "in the same unit"),
        ("[[bearing]]\norders = {inner = 5}\nshaft = 'a'", "bearing[0].shaft: choose from motor"),
        ("[[stage]]\ntype = 'worm'", "stage[0].type: choose from gear, planetary, rv, harmonic"),
        ("[[stage]]\ntype = 'gear'\ndriver = 15", "stage[0].driven: this key is missing"),
        ("[[stage]]\ntype = 'gear'\ndriver = 0\ndriven = 9", "stage[0].driver"),
        ("[[stage]]\ntype = 'harmonic'\nflexspline = 9\ncircular_spline = 9", "more teeth"),
        ("[[stage]\n", "correct the TOML"),
    ],
)
def test_a_bad_machine_file_is_refused_by_key(gearsift, tmp_path, text, words):
    (tmp_path / "m.toml").write_text(text)
    refusal = gearsift("inspect", "a.wav", "--machine", tmp_path / "m.toml").refusal()
    assert "m.toml" in refusal
    assert words in refusal
