"""What an author would not expect gives the right value, or an error that names it."""

import datetime

import pytest

import bt_critters as bt


def test_tracing_a_subtree_with_a_constant_argument_changes_nothing():
    text = """
    blackboard: {gifts: 0}
    subtrees:
      react: {params: [armed], tree: {force_success: {when: armed, wait: 5}}}
    tree: {sequence: [{use: react(false)}, {once: {set: gifts += 1}}]}
    """
    for agent in (bt.loads(text).spawn(), bt.loads(text).spawn_many(1)[0]):
        agent.tick()
        agent.trace()
        assert (agent.tick(), agent.blackboard.gifts) == (bt.SUCCESS, 1)
        assert "armed is false" in agent.explain()


@pytest.mark.parametrize(
    "node",
    [
        "check: kind() == 'wolf'",
        "check: \"kind() in ['wolf', 'bear']\"",
        "switch: kind(), cases: {wolf: success}",
    ],
)
@pytest.mark.parametrize(("kind", "status"), [("wolf", bt.SUCCESS), ("sheep", bt.FAILURE)])
def test_a_query_that_is_compared_with_text_gives_text(node, kind, status):
    tree = bt.loads(f"tree: {{{node}}}", {"kind": lambda agent: kind})
    assert tree.spawn().tick() == tree.spawn_many(1)[0].tick() == status


def test_a_query_whose_type_cannot_be_told_is_refused_by_a_crowd():
    tree = bt.loads("tree: {check: (kind() if now else kind()) == 'wolf'}", {"kind": lambda agent: "wolf"})
    with pytest.raises(bt.FileError, match="type of `kind`"):
        tree.spawn_many(1)


@pytest.mark.parametrize(
    ("assignment", "full", "n"),
    [
        ("full = e / 500", 0.5, 0),
        ("full = 250 / 500", 0.5, 0),
        ("full = min(e / 500, 1) * 100 - abs(-e / 1000)", 49.75, 0),
        ("full = e / 500 if n == 0 else 1", 0.5, 0),
        ("full = e / n", 0.0, 0),
        ("full = e // 500 + floor(e / 500)", 0.0, 0),
        ("n = e / 100 * 2", 0.0, 4),
        ("n = 0.4 < e / 500 < 0.6", 0.0, 1),
        ("n = e / 500 == 0", 0.0, 1),
        ("n = ceil(e / 500)", 0.0, 1),
    ],
)
@pytest.mark.parametrize("traced", [False, True])
def test_a_critter_s_quotient_is_true_where_it_meets_a_float(assignment, full, n, traced):
    tree = bt.loads(f"critter: {{}}\nblackboard: {{e: 250, full: 0.0, n: 0}}\ntree:\n  set: {assignment}")
    world = bt.CritterWorld(5, 5)
    critter = world.add_critter(tree, 2, 2)
    if traced:
        critter.trace()
    world.step()
    assert (critter.blackboard.full, critter.blackboard.n) == (full, n)


@pytest.mark.parametrize(
    "text",
    [
        "blackboard: {alarm: no}\ntree: {when: alarm, do: f}",
        "blackboard: {alarm: Off}\ntree: {check: not alarm or now}",
        "blackboard: {alarm: yes}\ntree: {check: alarm == true}",
        "blackboard: {alarm: on}\ntree: {switch: alarm, cases: {true: success}}",
        "blackboard: {alarm: false}\ntree: {switch: alarm, cases: {yes: success}}",
        "blackboard: {doors: [yes, no]}\ntree:\n  check: doors[1]",
        "blackboard: {a: {type: object, default: {x: no}}}\ntree:\n  check: a['x']",
        "tree: {switch: f(), cases: {yes: success, no: failure}}",
        "blackboard: {alarm: {type: bool, default: no}}\ntree: success",
        "tree: {check: no}",
        "shared: {alarm: no}\ntree: {check: shared.alarm}",
        "subtrees: {part: {params: {armed: no}, tree: {check: armed}}}\ntree: {use: part}",
    ],
)
def test_yes_or_no_as_a_truth_is_an_error(text):
    with pytest.raises(bt.FileError, match="write true or false"):
        bt.loads(text)


def test_on_and_off_are_still_text_where_they_are_compared_with_text():
    assert bt.loads("blackboard: {mode: off}\ntree: {check: mode == 'off'}").spawn().tick() is bt.SUCCESS


def steps():
    yield


@pytest.mark.parametrize("node", ["check: ready()", "check: not ready()", "when: now and ready(), wait: 1"])
@pytest.mark.parametrize("answer", [bt.RUNNING, steps()])
def test_a_query_that_has_not_finished_is_neither_true_nor_false(node, answer):
    tree = bt.loads(f"tree: {{{node}}}", {"ready": lambda agent: answer})
    for agent in (tree.spawn(), tree.spawn(trace=True), tree.spawn_many(1)):
        with pytest.raises(bt.TickError, match=r"`ready` gave .* neither true nor false"):
            agent.tick()


@pytest.mark.parametrize("method", ["start", "update", "halt", "finish"])
def test_an_action_s_method_that_would_never_run_is_refused(method):
    async def waits(self, agent):
        yield

    def yields(self, agent):
        yield

    for body in (waits, yields):
        leaf = type("Leaf", (bt.Action,), {"update": lambda self, agent: None, method: body})
        with pytest.raises(bt.FileError, match=f"go.{method}"):
            bt.loads("tree: {do: go}", {"go": leaf})


def test_check_warns_of_adding_two_positions():
    def warnings(assignment):
        tree = bt.loads(f"blackboard: {{pos: [1.0, 2.0], vel: [0.5, 0.5]}}\ntree:\n  set: {assignment}")
        return [finding.message for finding in bt.check(tree) if "joins" in finding.message]

    assert (len(warnings("pos += vel")), len(warnings("pos += [vel[0]]"))) == (1, 0)


def test_a_function_written_in_c_may_import():
    text = "blackboard: {x: null}\ntree:\n  set: x = stamp(context, '%H:%M')"
    agent = bt.loads(text, functions={"stamp": datetime.datetime.strftime}).spawn(
        datetime.datetime(2027, 1, 1, 9, 5)
    )
    agent.tick()
    assert agent.blackboard.x == "09:05"


LONG_LIST = "[" + ",".join("1" * 4000) + "]"


@pytest.mark.parametrize(
    ("first", "call"),
    [(f"{{check: 'sum({LONG_LIST}) > 0'}}", "s0"), ("{params: [p], tree: {check: 'sum(p) > 0'}}", "s0(p)")],
    ids=["written", "passed"],
)
def test_the_limit_on_size_counts_each_use(first, call):
    arguments = call.removeprefix("s0")
    params = "params: [p], " * bool(arguments)
    uses = [
        f"  s{n + 1}: {{{params}sequence: [{{use: s{n}{arguments}}}, {{use: s{n}{arguments}}}]}}"
        for n in range(8)
    ]
    root = f"s8({LONG_LIST})" if arguments else "s8"
    with pytest.raises(bt.FileError, match="limit of 500,000 parts"):
        bt.loads("\n".join(["subtrees:", f"  s0: {first}", *uses, f"tree: {{use: '{root}'}}"]))
