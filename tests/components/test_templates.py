import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt

REACTOR = """\
materials: [steel]
templates:
  reactor:
    properties:
      size: {default: 1500, min: 1000, max: 25000, step: 100, units: kg}
      shielding: {default: 0.1, min: 0, max: size / 5000, step: 0.1}
      fuel: {choices: [thorium, no]}
    figures:
      output: mass * (50 if fuel == 'thorium' else 1)
    mass: size * (1 + shielding)
    costs:
      research: mass / 2
      build: research / 100
      materials: {steel: mass * 0.5}
    attributes:
      power: output
"""
TEMPLATE = bt.Catalogue.loads(REACTOR).template("reactor")


@pytest.mark.parametrize("text", [REACTOR, json.dumps(yaml.safe_load(REACTOR), indent="\t")])
def test_formulas_give_a_design_its_figures(text):
    design = bt.Catalogue.loads(text).design("big", "reactor", size=2500, shielding=0.5)
    assert (design.mass, design.research, design.build) == (3750, 1875, 18.75)
    assert (design.materials, design.attributes) == ({"steel": 1875}, {"power": 187500})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"size": 900}, "from 1000 to 25000 in steps of 100 kg, not 900"),
        ({"size": 1050}, "in steps of 100"),
        ({"size": "big"}, "not big"),
        ({"size": float("nan")}, "not nan"),
        ({"shielding": 0.4}, "from 0 to 0.3 in"),
        ({"fuel": "coal"}, "one of thorium, no, not coal"),
        ({"sise": 1}, "did you mean `size`"),
    ],
)
def test_a_value_out_of_range_is_an_error_that_gives_the_range(values, message):
    with pytest.raises(bt.Error, match=message):
        bt.Catalogue.loads(REACTOR).design("reactor", **values)


@given(st.floats() | st.integers(), st.floats(-1, 9))
def test_a_preview_is_plain_data_whose_values_are_allowed(size, shielding):
    shown = json.loads(json.dumps(TEMPLATE.preview({"size": size, "shielding": shielding})))["properties"]
    again = TEMPLATE.preview({name: each["value"] for name, each in shown.items()})["properties"]
    assert not any(each["problem"] for each in again.values())
    assert shown["shielding"]["max"] == shown["size"]["value"] / 5000


def test_a_rounding_error_does_not_put_a_value_out_of_range():
    assert bt.Catalogue.loads(REACTOR).design("reactor", shielding=0.1 * 3).values["shielding"] == 0.3


@pytest.mark.parametrize(
    ("old", "new", "place", "message"),
    [
        ("mass / 2", "mas / 2", "12:17", "did you mean `mass`"),
        ("mass / 2", "build", r"1\d:\d+", "cycle: (research|build) -> "),
        ("max: 25000", "max: output", r"\d+:\d+", "cycle"),
        ("mass / 2", "mass / (size - 1500)", "12:17", "division by zero"),
        ("mass / 2", "-mass", "12:17", "not negative"),
        ("mass / 2", "fuel", "12:17", "finite number"),
        ("mass / 2", "random()", "12:17", "cannot call `random`"),
        ("mass / 2", "__import__('os')", "12:17", "cannot call"),
        ("mass / 2", "now", "12:17", "unknown name"),
        ("mass * (50", "fuel * 9999 * (5", "9:15", "at most 1,000 characters"),
        ("{steel:", "{stele:", "14:19", "did you mean `steel`"),
        ("default: 1500", "default: 15", "5:7", "its default, 15"),
        ("output: ", "size: ", "9:7", "already has a meaning"),
        ("power: output", "mass: output", "16:7", "already has a meaning"),
        ("power: output", "Power: {watts: output}", "16:7", "no feature `Power`"),
        ("materials: [steel]", "format: 2", "1:9", "upgrade"),
        ("materials: [steel]", "designs: {reactor: {values: {size: 1}}}", "1:11", "from 1000 to"),
        ("materials: [steel]", "bodies: {ship: {reactor: 1}}", "1:10", "no design `reactor`"),
    ],
)
def test_a_fault_is_reported_on_loading(old, new, place, message):
    with pytest.raises(bt.FileError, match=rf"(?s)<text>:{place}: .*{message}"):
        bt.Catalogue.loads(REACTOR.replace(old, new))


def test_check_needs_no_features(cli, tmp_path):
    (tmp_path / "parts.yaml").write_text(REACTOR.replace("power: output", "Power: {watts: output}"))
    assert cli("check", tmp_path / "parts.yaml").code == 0
    (tmp_path / "parts.yaml").write_text(REACTOR.replace("mass / 2", "build"))
    assert cli("check", tmp_path / "parts.yaml").code == 1
