import json
import math

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.authoring.scenarios.suite import Suite
from bt_critters.base.documents import parse_document, plain
from bt_critters.base.files import source_from_text


def read(text):
    return plain(parse_document(source_from_text(text)))


NUMBERS = {"0x1F": 31, "-0o7": -7, "0b11": 3, "1_000": 1000, "010": 10, "1_0.5": 10.5, "+.inf": math.inf}
TEXTS = ["no", "1:30", "1_", "1__0", "0x", "_1", "1e", "inf", "NaN", "2024-01-01", "3_4", "2024_01_05"]


@pytest.mark.parametrize(("text", "value"), [*NUMBERS.items(), *zip(TEXTS, TEXTS, strict=True)])
def test_numbers_are_numbers_and_nothing_else_is(text, value):
    assert repr(read(f"x: {text}")["x"]) == repr(value)


DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda part: st.lists(part, max_size=3) | st.dictionaries(st.text(), part, max_size=3),
    max_leaves=6,
)


@given(DATA, st.sampled_from([None, "\t"]), st.booleans())
def test_any_json_loads(data, indent, is_ascii):
    whole = {"\U0001f6e1" * 200: data, "<<": "\x85\u2028"}
    assert read(json.dumps(whole, indent=indent, ensure_ascii=is_ascii)) == whole


def test_a_fault_in_json_has_its_place():
    with pytest.raises(bt.FileError, match="2:12: `sucess` is not a node"):
        bt.loads('{\n   "tree": "sucess"}')


def test_a_mappings_own_keys_win_and_then_those_merged_first():
    text = "a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2, z: 2}\nc: {z: 3, <<: [*a, *b]}"
    assert [read(text)[key] for key in "bc"] == [{"x": 1, "y": 2, "z": 2}, {"x": 1, "y": 1, "z": 3}]
    with pytest.raises(bt.FileError, match="merges only mappings"):
        read("a: {<<: 1}")


def test_what_we_write_reads_the_same_in_pyyaml():
    text = "blackboard: {big: 1e30, tiny: [-1e-7], 'on': 'no'}\ntree: {sequence: [{wait: 010}, {do: off}]}"
    written = bt.loads(text).to_yaml()
    assert yaml.safe_load(written) == read(written)


def test_a_critters_header_takes_any_whole_number():
    header = bt.loads(
        "critter: {size: 0x4, energy: 1_500, memsize: 1e1}\ntree: {do: wait}"
    ).definition.critter
    assert (header.size, header.energy, header.memsize) == (4, 1500, 10)


@pytest.mark.parametrize(
    ("condition", "step", "passes"),
    [
        ("near()", "values: {near: no}", False),
        ("near() == false", "values: {near: no}", False),
        ("context.armed", "context: {armed: off}", False),
        ("thing", "set: {thing: no}", False),
        ("alarm", "set: {alarm: yes}", False),
        ("true", "halt: yes", False),
        ("context.mode == 'off'", "context: {mode: off}", True),
    ],
)
def test_a_scenarios_bare_word_is_no_truth(tmp_path, condition, step, passes):
    (tmp_path / "t.yaml").write_text(
        f"blackboard: {{thing: null, alarm: false}}\ntree:\n  check: {condition}"
    )
    (file := tmp_path / "t.scenario.yaml").write_text(
        f"scenarios: [{{name: a, steps: [{{{step}, expect: {{status: success}}}}]}}]"
    )
    try:
        outcome = Suite(file).run(0)
    except bt.FileError as error:
        outcome = error
    assert outcome.passed if passes else "write true or false" in str(outcome)


def test_a_bare_word_is_no_truth_in_other_files(tmp_path):
    class Gun(bt.Module):
        def __init__(self, armed: bool):
            super().__init__()

    files = {
        "actors: {a: {modules: {Gun: {armed: no}}}}",
        "templates: {t: {properties: {armed: {choices: [no, yes]}}, mass: 2 if armed else 1}}",
        "{inputs: [a], outputs: [b], fitness: {examples: [[0, 0]]}, recurrent: no}",
    }
    for text in files:
        (finding,) = bt.check(source_from_text(text), [Gun])
        assert (finding.position.line, "true or false" in str(finding)) == (1, True), finding
    assert not bt.check(
        source_from_text("templates: {t: {properties: {m: {choices: [off]}}, mass: int(m == 'off')}}")
    )
