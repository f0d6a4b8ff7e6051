import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.base.errors import Findings
from bt_critters.base.files import shipped, source_from_text
from bt_critters.language.yaml.reader import read_yaml_tree
from bt_critters.language.yaml.writer import write_yaml_tree
from tests.authoring.strategies import KINDS, TRAPS, definitions, nodes


def assert_round_trip(definition):
    text, findings = write_yaml_tree(definition), Findings()
    again = read_yaml_tree(source_from_text(text), findings)
    findings.raise_errors()
    assert again == definition
    # Equality overlooks the order of parameters, and takes 1, 1.0 and true for the same.
    assert write_yaml_tree(again) == text


@settings(max_examples=60)
@given(definitions())
def test_any_definition_reads_back_equal(definition):
    assert_round_trip(definition)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
@settings(max_examples=4)
@given(data=st.data())
def test_every_kind_reads_back_equal(kind, data):
    assert_round_trip(bt.Definition("tree", data.draw(nodes(kind, depth=1))))


def test_awkward_text_is_the_same_text_to_other_yaml_readers():
    for text in TRAPS:
        root = bt.build.switch("said", {text: bt.build.success(name=text)})
        tree = bt.build.tree(root, name=text, blackboard={"said": text, "all": [text]})
        assert_round_trip(tree.definition)
        read = yaml.safe_load(tree.to_yaml())
        assert (read["name"], read["blackboard"]) == (text, {"said": text, "all": [text]})
        assert read["tree"]["cases"] == {text: {"name": text, "success": None}}


def test_a_file_in_the_usual_layout_is_written_as_it_was():
    text = """\
format: 1
name: guard

blackboard:
  health: 100
  route: {type: "list[float]", default: []}

subtrees:
  go:
    params: [place, {speed: 1.5}]
    tree:
      do: walk(place, speed)

tree:
  utility:
    - name: Fight
      score: health / 100
      when: len(route) == 0
      cooldown: 3
      child: {do: attack}
    - score: 0.5
      sequence:
        - use: go('home')
        - running
"""
    assert bt.loads(text).to_yaml() == text


def test_includes_are_written_in_place():
    tree = bt.load(shipped("trees") / "sentry.yaml")
    assert bt.loads(tree.to_yaml()).definition == tree.definition


def test_a_default_that_yaml_cannot_hold_is_refused():
    tree = bt.build.tree(bt.build.success(), blackboard={"target": object()})
    with pytest.raises(bt.Error, match="YAML cannot hold"):
        tree.to_yaml()


@pytest.mark.parametrize(
    "values", [(1, "1", "+1"), (-1, "-1"), (0.5, "0.5"), (True, "true", "TRUE"), (None, "null")]
)
def test_cases_that_differ_only_in_type_are_kept_apart(values):
    cases = {value: bt.build.do(f"leaf{number}") for number, value in enumerate(values)}
    tree = bt.build.tree(bt.build.switch("mode", cases), blackboard={"mode": None})
    assert bt.loads(tree.to_yaml()).definition == tree.definition
