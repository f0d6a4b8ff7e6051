import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

import bt_critters as bt
from bt_critters.authoring.schema import tree_schema
from bt_critters.base.files import read_source, shipped
from bt_critters.language.file_kinds import TREE_KINDS, kind_of

VALIDATOR = jsonschema.Draft7Validator(tree_schema())
TREES = [path for path in shipped("trees").rglob("*.yaml") if kind_of(read_source(path)) in TREE_KINDS]


def test_it_is_a_valid_schema_with_descriptions():
    VALIDATOR.check_schema(VALIDATOR.schema)
    assert "Keep the place across halts." in json.dumps(VALIDATOR.schema)


@pytest.mark.parametrize(
    "path", [*TREES, Path(__file__).with_name("everything.yaml")], ids=lambda it: it.name
)
def test_it_accepts_the_shipped_trees(path):
    # Editors read YAML 1.2, in which `on` is text. PyYAML takes it for true.
    VALIDATOR.validate(yaml.safe_load(re.sub(r"\bon:", "'on':", path.read_text())))


@pytest.mark.parametrize(
    "text",
    [
        "tree: {sequnce: []}",
        "tree: sucess",
        "tree: [{do: a}]",
        "tree: {sequence: {do: a}}",
        "tree: {do: a, check: true}",
        "tree: {name: Nothing}",
        "tree: {cooldown: 3}",
        "tree: {wait: -1}",
        "tree: {sequence: [], resume: maybe}",
        "tree: {ordered_sequence: [], terminal: again}",
        "tree: {utility: [{do: a}]}",
        "tree: {sequence: [{do: a, score: 1}]}",
        "tree: {if: true, then: {invert: {doo: a}}}",
        "tree: {set: x}",
        "{tree: success, blackbord: {}}",
        "{tree: success, blackboard: {x: {type: integer}}}",
        "{tree: success, subtrees: {a: {parms: [], tree: success}}}",
        "{tree: success, format: 2}",
        "tree: {do: a, finally: [success]}",
        "tree: {finally: success}",
        "tree: {do: a, key: k}",
        "{events: {hit: {}}, tree: {'on': hit}}",
        "{events: {hit: {}}, tree: {send: hit, too: shared}}",
        "{tree: success, events: {hit: {n: integer}}}",
        "{tree: success, groups: {colony: 1}}",
        "{tree: success, blackboard: {x: {enum: []}}}",
        "{tree: success, blackboard: {x: {enum: [a], type: int}}}",
        "{tree: success, blackboard: {x: {was: y}}}",
        "{tree: success, subtrees: {a: {locals: [x], tree: success}}}",
    ],
)
def test_it_rejects_what_loading_rejects(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
    with pytest.raises(bt.FileError):
        bt.loads(text)


def test_it_offers_the_hosts_leaves(cli):
    printed = cli("schema", "--leaves", shipped("trees") / "guard_leaves.py").out
    validator = jsonschema.Draft7Validator(json.loads(printed))
    assert '"const": "walk_to(waypoint)"' in printed
    assert '"const": "dataclass' not in printed
    assert "Take one step a tick" in printed
    assert validator.is_valid({"tree": {"do": "flee(speed=3)"}})
    assert not validator.is_valid({"tree": {"do": "fleet"}})


def test_a_function_that_takes_no_agent_is_not_offered_as_an_action(cli, tmp_path):
    code = "import bt_critters as bt\ndef go(agent): ...\n@bt.function\ndef twice(x): ...\n"
    (tmp_path / "mixed_leaves.py").write_text(code)
    printed = cli("schema", "--leaves", tmp_path / "mixed_leaves.py").out
    assert ('"const": "go"' in printed, '"const": "twice' in printed) == (True, False)
