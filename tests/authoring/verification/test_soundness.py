"""Each way in which a proof could be wrong. A promise here is false, so it must never be proved."""

# A table is easier to read with one case on each line.
# ruff: noqa: E501

from dataclasses import dataclass

import pytest

import bt_critters as bt
from bt_critters.authoring.verification.survey import is_familiar
from bt_critters.compiler import plan as plans
from bt_critters.compiler.values import Op
from bt_critters.language.variables import INT

X, N = "blackboard: {x: 0.0, y: 0.0}\n", "blackboard: {n: 0, m: 0}\n"
EITHER = "tree: {selector: [{check: x < 5}, {check: x >= 5}, {name: Neither, success: }]}"
EVENTS = "blackboard: {n: 0}\nevents: {hit: {amount: int}}\n"

# The tree, the host, and a condition that a scenario can make true.
BROKEN = {
    "NaN": (X + EITHER, "", "succeeded('Neither')"),
    "infinity less infinity": (X + "tree: {set: y = x - x}", "inputs: {x: [0, .inf]}", "y != 0"),
    "tenths": (X + "tree: {when: x < 0.25, set: x += 0.1}", "", "x > 0.3"),
    "a sum that absorbs": (X + "tree: {set: y = x + 1}", "inputs: {x: [1e17, 1e18]}", "y == x"),
    "an int that rounds": (N + "tree: {check: float(n) == float(n + 1)}", "inputs: {n: [9007199254740992, 9007199254740993]}", "succeeded('check: float(n) == float(n + 1)')"),
    "a negative remainder": (N + "tree: {set: m = n % -3}", "inputs: {n: [0, 100]}", "m == -2"),
    "a floored quotient": (N + "tree: {set: m = n // 2}", "inputs: {n: [-100, -1]}", "m * 2 < n"),
    "a tie in rounding": (X + "tree: {set: y = round(x)}", "inputs: {x: [2.5, 2.75]}", "y == 2"),
    "an index from the end": ("blackboard: {i: 0, a: [1, 2]}\ntree:\n  set: a[i] = 7", "inputs: {i: [-1, -1]}", "a[1] == 7"),
    "an input that keeps the tree's write": (N + "tree: {set: m = n; n = 50}", "inputs: {n: [0, 3]}", "m == 50"),
    "a default outside its range": (N + "tree: {set: m = n + 1}", "inputs: {n: [5, 9]}", "m == 1"),
    "text that the tree never names": ("blackboard: {t: a}\ntree: success", "", "t != 'a' and t != ''"),
    "a list of another length": ("blackboard: {a: [1]}\ntree: success", "", "len(a) == 2"),
    "another agent's write": ("shared: {n: 0}\ntree: {set: shared.n = shared.n * 1}", "inputs: {}", "shared.n == 7"),
    "a write in a named group": ("groups: {g: {n: 0}}\ntree: {set: g.n = g.n * 1}", "inputs: {}", "g.n == 7"),
    "a leaf's scripted write": (N + "tree: {do: go}", "inputs: {}\nanswers: {go: [failure, {set: {n: 4}}]}", "n == 4"),
    "a port": (N + "tree: {sequence: [{set: n = 0}, {do: go(port(n))}]}", "inputs: {}", "n == 4"),
    "an answer for other arguments": (N + "tree: {name: Go, do: go(n)}", "answers: {go(0): success}", "failed('Go')"),
    "a long tick": ("tree: {name: T, timeout: 1, child: {wait: 2}}", "dt: 5", "succeeded('T')"),
    "ticks of no length": ("tree: {name: W, wait: 1}", "dt: 0", "running('W') and now == 0"),
    "chance": (N + "tree: {set: n = random(50)}", "", "n == 17"),
    "a random order": ("tree: {random_selector: [{weight: 20, do: a}, {do: b}]}", "answers: {a: success}", "running('do: b')"),
    "a fraction in a query's range": ("tree: {name: C, check: 4 < q() < 5}", "inputs: {q: [0, 9]}", "succeeded('C')"),
    "an attribute": ("tree: {name: C, check: context.wind > 3}", "", "succeeded('C')"),
    "an object": ("blackboard: {t: null}\ntree: {name: C, check: t != null and t.hp < 0}", "", "succeeded('C')"),
    "two events in a tick": (EVENTS + "tree: {sequence: [{set: n = 0}, {on: hit, child: {set: n += 1}}]}", "", "n == 2"),
    "the tree's own event": (EVENTS + "tree: {selector: [{wait_for: hit(n), when: now > 1}, {send: hit(99)}]}", "inputs: {hit.amount: [1, 2]}", "n == 99"),
    "a skipped clean-up step": (N + "tree: {do: go, finally: {sequence: [{do: stop}, {set: n = 1}]}}", "", "failed('do: go') and n == 0"),
    "a vector": ("blackboard: {v: {type: vec2}}\ntree: success", "", "v.x > 3 and v.y < 0"),
    "a promise that raises": (N + "tree: success", "", "1 / n > 2 and false"),
}  # fmt: skip

# These can happen too, though the search may be unable to script them.
HARD_TO_PLAY = {
    "a query that changes": ("tree: {name: S, sequence: [{check: q()}, {check: not q()}]}", "", "succeeded('S')"),
    "an attribute that a leaf changes": ("tree: {name: S, sequence: [{check: context.a}, {do: go}, {check: not context.a}]}", "", "succeeded('S')"),
    "rounding": (X + "tree: {set: y = x / 49 * 49}", "inputs: {x: [0, 100]}", "y != x"),
    "a float that overflows": (X + "tree: {set: y = x * 1e300}", "inputs: {x: [0, 1e10]}", "y == inf"),
    "a caught exception": (N + "tree: {fail_on: [OSError], sequence: [{set: n = 1}, {force_success: {do: go}}, {set: n = 0}]}", "", "n == 1 and not running('sequence')"),
    "an exception from a query": (N + "tree: {fail_on: [OSError], set: n = 1; m = 0 * q(); n = 0}", "", "n == 1"),
    "a vector in an object": ("blackboard: {v: {type: vec2}, o: null}\ntree:\n  set: o = v; o = o + [1, 2]", "inputs: {}", "len(o) == 2"),
    "a wrapped position": ("blackboard: {pos: {type: vec2}}\ntree:\n  set: pos = vec2(900, 0)", "", "pos.x < 900"),
    "a neighbour": ("blackboard: {pos: {type: vec2}, t: {type: agent}}\ntree: {pick: t in near(5)}", "", "t != null"),
    "a sine": (X + "tree: {set: y = sin(x)}", "inputs: {x: [0, 3]}", "y > 0.999"),
    "one list in two variables": ("blackboard: {a: [0], b: null}\ntree:\n  set: b = a; a[0] = 1", "inputs: {}", "b[0] == 1"),
    "a write through an object": ("blackboard: {a: [0], b: null}\ntree:\n  set: b = a; b[0] = 1", "inputs: {}", "a[0] == 1"),
    "many events in a tick": (EVENTS + "tree: {sequence: [{set: n = 0}, {on: hit, child: {set: n += 1}}]}", "", "n == 9"),
    "a late event's field": (EVENTS + "tree: {on: hit(amount), child: {set: n = n * 10 + amount}, when: n == 0}", "inputs: {hit.amount: [1, 2]}", "n == 11112"),
    "many passes": (N + "tree: {rules: [{when: n < 20, set: n += 1}]}", "", "n == 20"),
    "a generator's arguments": (N + "tree: {parallel: [{do: go(1 / (1 - n))}, {repeat: forever, child: {set: n += 1}}]}", "answers: {go: running}", "n == 2"),
}  # fmt: skip


@pytest.mark.parametrize(("tree", "host", "condition"), BROKEN.values(), ids=BROKEN)
def test_a_false_promise_is_broken(verdict, tree, host, condition):
    assert verdict(tree, host, never=condition).verdict == "broken"


@pytest.mark.parametrize(("tree", "host", "condition"), HARD_TO_PLAY.values(), ids=HARD_TO_PLAY)
def test_a_false_promise_is_not_proved(verdict, tree, host, condition):
    found = verdict(tree, host, never=condition)
    assert found.verdict == "broken" or "does not follow exactly" in found.reason


def test_a_run_that_overflows_is_no_counterexample(verdict):
    tree = "blackboard: {n: 9223372036854775806}\ntree: {set: n += 1}"
    assert verdict(tree, always="n - 1 < 9223372036854775807").verdict != "broken"


def test_a_port_that_a_leaf_declares_is_written(verdict):
    def aim(agent, goal: bt.Port): ...

    tree = N + "tree: {sequence: [{set: n = 0}, {do: aim(n)}]}"
    assert verdict(tree, always="n == 0").verdict == "proved"
    assert verdict(tree, always="n == 0", leaves={"aim": aim}).verdict == "broken"


def _bump(board):
    board.n += 1


class _Hurt(bt.Action):
    def update(self, agent, items):
        return bt.RUNNING

    def halt(self, agent):
        agent.blackboard["n"] = 5


@pytest.mark.parametrize(
    ("leaf", "written"),
    [
        (lambda agent, items: agent.blackboard.n > len(items), ""),
        (lambda agent, items: _bump(agent.blackboard), "n"),
        (_Hurt, "n"),
        (lambda agent, items: items.append(1), "a"),
        (lambda agent, items: setattr(agent.blackboard, items[0], 1), "na"),
    ],
    ids=["only reads", "a helper", "a hook", "an argument", "any name"],
)
def test_what_a_leafs_code_may_write_is_allowed_for(files, leaf, written):
    tree = "blackboard: {n: 0, a: [0]}\ntree: {do: go(a)}"
    path = files(tree, "inputs: {}\npromises: [{always: n == 0}, {always: len(a) == 1}]")
    verdicts = [it.verdict for it in bt.verify(path, {"go": leaf}, findings=False).promises]
    assert verdicts == ["broken" if name in written else "proved" for name in "na"]


def test_an_async_leaf_may_be_slow_to_stop(verdict):
    async def drive(agent): ...

    tree = N + "tree: {reactive_selector: [{name: Stop, when: n > 0, success: }, {do: drive}]}"
    assert verdict(tree, always="n <= 0 or succeeded('Stop')").verdict == "proved"
    assert "async" in verdict(tree, always="n <= 0 or succeeded('Stop')", leaves={"drive": drive}).reason


def test_a_key_that_xml_passes_may_be_written(verdict):
    xml = """<root BTCPP_format="4"><BehaviorTree ID="T"><Sequence>
        <Script code="n := 0"/><Aim goal="{n}"/></Sequence></BehaviorTree></root>"""
    assert verdict(xml, always="n == 0", name="tree.xml").verdict == "broken"


@dataclass(slots=True)
class Strange:
    site: object


@dataclass(slots=True)
class Assign(plans.Assign):
    is_doubled: bool = True


@pytest.mark.parametrize(
    "lower",
    [
        lambda plan, n: plan.assign(n, Op("strange", (), INT)),
        lambda plan, n: plan.emit(Strange(plan.site)),
        lambda plan, n: plan.emit(Assign(n, n, plan.site)),
    ],
    ids=["operation", "statement", "field"],
)
def test_what_the_model_does_not_know_may_do_anything(files, lower):
    from bt_critters.authoring.scenarios.file import read_scenarios
    from bt_critters.authoring.verification.host import AssumedHost
    from bt_critters.authoring.verification.model import Model
    from bt_critters.base.files import read_source

    @bt.node_kind("odd", "action", bt.Form.EXPRESSION)
    def odd(plan):
        """Does something new to a variable."""
        lower(plan, plan.value(plan.node.value))
        plan.answer(bt.SUCCESS)

    file = read_scenarios(read_source(files(N + "tree: {odd: n}", "inputs: {}\npromises: []")), [odd])
    model = Model(AssumedHost(file, file.tree.plan))
    assert "int" in [getattr(piece, "kind", None) for _, piece in model.at_end["n"]]


def test_the_model_knows_all_that_standard_nodes_compile_to():
    """If this fails, teach `survey.py` and `execution.py` the new part. Until then its trees get no proof."""
    tree = bt.loads(
        EVENTS + "tree: {reactive_selector: [{on: hit(amount), child: {set: n = amount}},"
        " {timeout: 2, child: {do: go(near(n))}, finally: {send: hit(1)}}]}"
    )
    parts = [part for block in tree.plan.all_blocks for part in (block, *block.statements, block.exit)]
    assert [part for part in parts if not is_familiar(part)] == []
