import re
from fractions import Fraction
from xml.etree.ElementTree import fromstring, indent, tostring

import pytest

import bt_critters as bt
from tests.bridges.btcpp.btcpp_oracle import Machine
from tests.bridges.btcpp.random_xml import Leaves, RandomXml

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
    for seed in range(200):
        compare_with_interpreter(seed, through_yaml=False)


def test_and_so_does_their_yaml():
    for seed in range(200, 250):
        compare_with_interpreter(seed, through_yaml=True)


def test_a_crowd_runs_the_added_kinds_as_an_agent_does():
    for seed in range(400, 420):
        xml = RandomXml(seed)
        for element in xml.root.iter():
            # A crowd has no keys of unknown type, and no `_onHalted`.
            for key in {"x", "y", "_onHalted"} & set(element.attrib):
                del element.attrib[key]
        text = re.sub(
            r"\{type: object, default: (\S+)\}", r"\1", bt.loads(tostring(xml.root, "unicode")).to_yaml()
        )
        text = re.sub(r"btcpp_value|(?<=: )null", lambda word: "0" * (word[0] == "null"), text)
        alone, member = Leaves(seed), Leaves(seed)
        agent = bt.loads(text, alone.actions(xml.leaves)).spawn()
        crowd = bt.loads(text, member.actions(xml.leaves)).spawn_many(1)
        assert [crowd.tick(0.1)[0] for _ in range(20)] == [agent.tick(0.1) for _ in range(20)], text
        assert member.log == alone.log, text


@pytest.mark.parametrize(
    ("version", "body"),
    [
        (4, '<ReactiveFallback><Sequence><ScriptCondition code="1"/><A/></Sequence><B/></ReactiveFallback>'),
        (4, "<ReactiveSequence><A/><RoundRobin><B/><C/><D/></RoundRobin></ReactiveSequence>"),
        (3, "<ReactiveSequence><A/><RoundRobin><B/><C/></RoundRobin><D/></ReactiveSequence>"),
        (3, "<ReactiveSequence><A/><SequenceStar><B/><C/></SequenceStar></ReactiveSequence>"),
        (4, "<ReactiveSequence><A/><SequenceWithMemory><B/><C/></SequenceWithMemory></ReactiveSequence>"),
        (4, '<PipelineSequence><RateController hz="4"><A/></RateController><B/></PipelineSequence>'),
        (4, '<ReactiveSequence><RateController hz="1"><A/></RateController><B/></ReactiveSequence>'),
        (4, "<NonblockingSequence><SingleTrigger><A/></SingleTrigger><B/></NonblockingSequence>"),
        (4, '<WhileDoElse><RateController hz="2"><A/></RateController><B/><C/></WhileDoElse>'),
        (
            4,
            '<Parallel success_count="{n}" failure_count="{m}" _post="n := n + 1 - 4 * (n == 2); m := 2">'
            "<A/><B/><C/></Parallel>",
        ),
        (4, '<ParallelAll max_failures="{n}" _post="n := 2 - n"><A/><B/><C/></ParallelAll>'),
        (4, '<PipelineSequence><LoopInt queue="1;2" value="{b}"><A/></LoopInt><B/></PipelineSequence>'),
        (4, "<WhileDoElse><SingleTrigger><A/></SingleTrigger><B/><C/></WhileDoElse>"),
        (4, "<IfThenElse><SingleTrigger><A/></SingleTrigger><B/></IfThenElse>"),
        (4, '<IfThenElse><A _failureIf="n" _post="n:=!n"/><B/></IfThenElse>'),
        (3, '<Parallel success_threshold="2"><A/><B/><C/></Parallel>'),
        (4, '<WhileDoElse><A _failureIf="n" _post="n:=!n"/><B/><C/></WhileDoElse>'),
        (4, '<PipelineSequence><A _skipIf="n" _post="n:=1"/><B _post="n:=0"/></PipelineSequence>'),
        (4, '<NonblockingSequence><A _successIf="!n" _post="n:=!n"/><B/></NonblockingSequence>'),
        (
            4,
            '<ReactiveFallback><A/><Precondition if="!n"><B _onHalted="n:=1"/></Precondition>'
            "</ReactiveFallback>",
        ),
    ],
)
def test_cases_that_random_trees_seldom_reach(version, body):
    text = f'<root BTCPP_format="{version}"><BehaviorTree ID="Main">{body}</BehaviorTree></root>'
    theirs, ours = Leaves(1), Leaves(1)
    machine, agent = Machine(fromstring(text), theirs), bt.loads(text, ours.actions("ABCD")).spawn()
    assert [agent.tick(0.1).name for _ in range(500)] == [machine.tick(Fraction(1, 10)) for _ in range(500)]
    assert ours.log == theirs.log
