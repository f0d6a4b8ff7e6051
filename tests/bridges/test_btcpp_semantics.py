from fractions import Fraction
from xml.etree.ElementTree import indent, tostring

import pytest

import bt_critters as bt
from tests.bridges.btcpp_oracle import Machine
from tests.bridges.random_xml import Leaves, RandomXml

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")


def unset_as_zero(log):
    """The interpreter reads an unset key as 0, where a leaf of ours may be passed None."""
    return [
        (*entry[:2], {port: value or 0 for port, value in entry[2].items()}) if len(entry) == 3 else entry
        for entry in log
    ]


def compare_with_interpreter(seed, through_yaml):
    xml = RandomXml(seed)
    indent(xml.root)
    text = tostring(xml.root, encoding="unicode")
    theirs, ours = Leaves(seed), Leaves(seed)
    machine = Machine(xml.root, theirs)
    source = bt.loads(text).to_yaml() if through_yaml else text
    agent = bt.loads(source, ours.actions(xml.leaves)).spawn()
    for tick in range(30):
        assert agent.tick(0.1).name == machine.tick(Fraction(1, 10)), f"seed {seed}, tick {tick}\n{text}"
        assert unset_as_zero(ours.log) == theirs.log, f"seed {seed}, tick {tick}\n{text}"
        ours.log.clear()
        theirs.log.clear()
    for key in ("a", "b"):
        if key in agent.blackboard:
            assert (agent.blackboard[key] or 0) == machine.board[key], f"seed {seed}\n{text}"


def test_random_trees_tick_start_and_halt_their_leaves_as_the_interpreter_does():
    for seed in range(300):
        compare_with_interpreter(seed, through_yaml=False)


def test_and_so_does_their_yaml():
    for seed in range(300, 400):
        compare_with_interpreter(seed, through_yaml=True)
