import inspect
import keyword

import pytest

import bt_critters as bt
from bt_critters import build as b
from bt_critters.base.files import shipped
from bt_critters.language.kinds import standard_kinds

GO, STOP = b.do("go"), b.do("stop")


def test_the_builder_makes_the_shipped_guard():
    loaded = bt.load(shipped("trees") / "guard.yaml").definition
    root = b.reactive_selector(
        b.sequence(b.check("health < 20"), b.do("flee(speed=2)"), b.do("heal"), name="Survive"),
        b.reactive_selector(
            b.cooldown(3, b.do("attack")), b.do("block"), name="Fight", when="enemy_distance < 10"
        ),
        b.sequence(
            b.do("walk_to(waypoint)"), b.wait(5), b.set_("waypoint = (waypoint + 1) % 4"), name="Patrol"
        ),
    )
    variables = {"health": 100, "enemy_distance": 99.0, "waypoint": 0}
    assert (
        b.tree(root, name="guard", blackboard=variables, description=loaded.description).definition == loaded
    )


@pytest.mark.parametrize(
    ("built", "written"),
    [
        (b.check(True), "{check: true}"),
        (b.wait_until("x"), "{wait_until: x}"),
        (b.running(), "running"),
        (b.failure(name="No"), "{failure: , name: No}"),
        (b.selector(GO, resume=True), "{selector: [{do: go}], resume: true}"),
        (b.ordered_sequence(GO, terminal="loop"), "{ordered_sequence: [{do: go}], terminal: loop}"),
        (b.parallel(GO, successes=1, failures="all"), "{parallel: [{do: go}], successes: 1, failures: all}"),
        (b.utility(b.do("go", score="x"), margin=0.1), "{utility: [{do: go, score: x}], margin: 0.1}"),
        (b.random_selector(b.do("go", weight=0)), "{random_selector: [{do: go, weight: 0}]}"),
        (b.if_("x", GO, STOP), "{if: x, then: {do: go}, else: {do: stop}}"),
        (b.switch("x", {1: GO}, STOP), "{switch: x, cases: {1: {do: go}}, default: {do: stop}}"),
        (b.once(b.invert(GO)), "{once: {invert: {do: go}}}"),
        (b.repeat("forever", b.retry(2, GO)), "{repeat: forever, child: {retry: 2, child: {do: go}}}"),
        (b.while_("x", GO), "{while: x, child: {do: go}}"),
        (b.for_each("i in range(2)", GO), "{for_each: i in range(2), child: {do: go}}"),
        (
            b.cooldown(0.5, GO, reset_when_left=False),
            "{cooldown: 0.5, reset_when_left: false, child: {do: go}}",
        ),
    ],
)
def test_a_built_node_equals_the_written_one(built, written):
    assert built == bt.loads(f"blackboard: {{x: 0}}\ntree: {written}").definition.root


def test_every_kind_but_those_for_imports_has_a_function_with_all_its_options():
    for name, kind in standard_kinds().items():
        if kind.lower.__module__.startswith("bt_critters.bridges."):
            continue
        function = getattr(b, name + "_" * (keyword.iskeyword(name) or name == "set"))
        taken = {parameter.removesuffix("_") for parameter in inspect.signature(function).parameters}
        assert {option.key for option in kind.options} <= taken
        assert f'"{name}"' in inspect.getsource(function)


def test_a_built_tree_ticks_as_its_yaml_does():
    built = b.tree(
        b.parallel(b.use("count(n)"), b.wait(2)),
        blackboard={"n": b.Typed("float")},
        shared={"total": 0},
        subtrees=[b.subtree("count", b.set_("value += by; shared.total += 1"), "value", by=0.5)],
    )
    for tree in (built, bt.loads(built.to_yaml())):
        agent = tree.spawn()
        assert [agent.tick() for _ in range(3)] == [bt.RUNNING, bt.RUNNING, bt.SUCCESS]
        assert (agent.blackboard.n, agent.shared.total) == (0.5, 1)


def test_a_kind_of_ones_own_builds_with_its_childrens_keys():
    rank = bt.Field("rank", bt.Form.TEXT, "The lowest runs.", required=True)

    @bt.node_kind("lowest", "choice", bt.Form.NODES, child_options=(rank,))
    def lowest(plan):
        plan.relay(min(plan.children(), key=lambda child: child.place.node.fields["rank"]))

    children = [b.child_of(lowest, b.failure(), rank="b"), b.child_of(lowest, b.success(), rank="a")]
    tree = b.tree(b.node(lowest, children, name="Pick"))
    assert tree.spawn().tick() == bt.SUCCESS
    assert bt.loads(tree.to_yaml(), kinds=[lowest]).definition == tree.definition


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: b.sequence([GO, STOP]), "unpack a list"),
        (lambda: b.sequence(b.success), "is not a node"),
        (lambda: b.do(print), "pass Python functions to `tree`"),
        (lambda: b.do("go", wen="x"), "did you mean `when`"),
        (lambda: b.utility(GO), "has no `score`"),
        (lambda: b.sequence(b.do("go", score=1)), "does not use `score`"),
        (lambda: b.tree(b.do("go", weight=1)), "does not use `weight`"),
        (lambda: b.ordered_sequence(GO, terminal="lop"), "did you mean `loop`"),
        (lambda: b.switch("x", [GO]), "must map plain values"),
        (lambda: b.node("sequnce", []), "did you mean `sequence`"),
        (lambda: b.wait(None), "has no `wait`"),
        (lambda: b.tree(GO, subtrees=[b.subtree("a", GO), b.subtree("a", STOP)]), "already a subtree"),
    ],
)
def test_a_mistake_is_reported_on_its_line_of_python(mistake, message):
    with pytest.raises(bt.FileError, match=message) as raised:
        mistake()
    assert raised.value.position.source.name == __file__


def test_a_misspelt_variable_is_pointed_at():
    with pytest.raises(bt.FileError, match="did you mean `health`") as raised:
        b.tree(b.check("1 < helth"), blackboard={"health": 1})
    position = raised.value.position
    assert position.source.lines[position.line - 1][position.column - 1 :].startswith("helth")


def test_a_brain_builds_and_is_written_in_place(tmp_path):
    path = tmp_path / "pick.yaml"
    path.write_text(
        "inputs: [x]\noutputs: {go: {bias: 0.5}, stop: tanh}\nconnections: {x -> go: 1e-9, go ~> stop: -2}"
    )
    for network in (path, bt.load_brain(path)):
        tree = b.tree(b.brain(network, [GO, STOP], margin=0.1), blackboard={"x": 0.0})
        assert bt.loads(tree.to_yaml()).definition == tree.definition
