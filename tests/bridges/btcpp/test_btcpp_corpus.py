"""Trees from public repositories."""

import random
from fractions import Fraction
from xml.etree import ElementTree

import pytest

import bt_critters as bt
from bt_critters.authoring.leaf_stubs import write_leaf_stubs
from tests.bridges.btcpp.btcpp_oracle import Machine
from tests.bridges.btcpp.random_xml import Leaves

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")

BEYOND_THE_INTERPRETER = (
    *(" code=", "_while", "<include", "_skipIf", "PathHandlerSelector"),
    *(
        "GoalUpdater",
        "GoalUpdatedController",
        "DistanceController",
        "SpeedController",
        "PathLongerOnApproach",
    ),
)


@pytest.fixture(scope="module")
def trees(shared):
    return {path: bt.load(path) for path in sorted((shared / "corpus/btcpp").rglob("*.xml"))}


@pytest.fixture(scope="module")
def outcomes(trees):
    """The YAML of each file that converts, and the errors of those that do not."""
    converted, refused = {}, {}
    for path, tree in trees.items():
        try:
            converted[path] = tree.to_yaml()
        except bt.FileError as error:
            refused[path] = str(error)
    return converted, refused


def test_every_file_has_a_diagram(trees):
    assert len(trees) > 70
    assert all("digraph" in tree.to_dot(layout="fan") for tree in trees.values())


def test_nine_in_ten_of_those_that_stand_alone_convert(outcomes):
    converted, refused = outcomes
    eligible = [text for text in refused.values() if "defined elsewhere" not in text]
    assert len(converted) >= max(50, 9 * len(eligible))


def first_child(agent, children, **ports):
    return (yield from children[0].run())


def stand_ins(tree, leaves):
    own = {
        node.value.text.partition("(")[0] for node in tree.definition.nodes() if node.kind.name == "control"
    }
    return leaves.actions(tree.plan.leaves) | dict.fromkeys(own, first_child)


def run(source, tree, seed):
    """The answers, calls and variables of some ticks, with the tree's numbers and truths drawn at random."""
    leaves, chance = Leaves(seed), random.Random(seed)
    agent = source(stand_ins(tree, leaves)).spawn()
    for _ in range(40):
        for name in sorted(agent.blackboard):
            if isinstance(agent.blackboard[name], int) and chance.random() < 0.2:
                agent.blackboard[name] = chance.randrange(2)
        leaves.log.append((agent.tick(0.25), dict(agent.blackboard)))
    return leaves.log


def test_the_yaml_ticks_as_the_xml_does(trees, outcomes):
    for seed, (path, text) in enumerate(outcomes[0].items()):
        from_xml = run(lambda leaves, path=path: bt.load(path, leaves), trees[path], seed)
        assert run(lambda leaves, text=text: bt.loads(text, leaves), trees[path], seed) == from_xml, path


def test_those_with_no_scripts_tick_as_the_interpreter_does(trees, outcomes):
    compared = 0
    for seed, (path, text) in enumerate(outcomes[0].items()):
        if not any(word in path.read_text() for word in BEYOND_THE_INTERPRETER) and "control:" not in text:
            theirs, ours = Leaves(seed), Leaves(seed)
            machine = Machine(ElementTree.parse(path).getroot(), theirs)
            agent = bt.load(path, ours.actions(trees[path].plan.leaves)).spawn()
            for _ in range(60):
                assert agent.tick(0.25).name == machine.tick(Fraction(1, 4)), path
            assert [call[:2] for call in ours.log] == [call[:2] for call in theirs.log], path
            compared += 1
    assert compared > 20


def test_the_stubs_fit_the_tree(trees, outcomes):
    for path, text in outcomes[0].items():
        namespace = {}
        exec(write_leaf_stubs(trees[path].definition), namespace)
        assert bt.loads(text, namespace).spawn()
