from collections import Counter

import pytest

import bt_critters as bt
from tests.compiler.stage import spawn, step, ticks, updates


@pytest.mark.parametrize(
    ("node", "a", "b", "statuses", "calls"),
    [
        ("ordered_sequence: [A, B]", "S", "RS", "RRRSS", "ABB"),
        ("ordered_sequence: [A, B], terminal: loop", "S", "S", "RRRRR", "ABAB"),
        ("ordered_sequence: [A, B]", "S", "FFS", "RFFRS", "ABBB"),
        ("ordered_selector: [A, B]", "F", "SSF", "RSSRF", "ABBB"),
        ("ordered_selector: [A, B], terminal: loop", "FS", "F", "RRRSS", "ABAA"),
        ("reactive_selector: [{check: now == 3}, {ordered_sequence: [A, B]}]", "S", "R", "RRSRR", "ABAB"),
        ("reactive_selector: [{check: now == 3}, {ordered_sequence: [A, B]}]", "S", "F", "RFSRF", "ABAB"),
        ("repeat: 2, child: {ordered_sequence: [A]}", "S", "S", "RRRSRR", "AAA"),
        ("ordered_sequence: []", "S", "S", "SS", ""),
        ("sequence: []", "S", "S", "S", ""),
        ("selector: []", "S", "S", "F", ""),
        ("parallel: []", "S", "S", "S", ""),
        ("utility: []", "S", "S", "F", ""),
        ("random_sequence: []", "S", "S", "S", ""),
        ("parallel: [A, B], successes: 1", "R", "RS", "RS", "ABAB"),
        ("parallel: [A, B], successes: 1", "S", "F", "F", "AB"),
        ("parallel: [A, B], successes: 1, failures: all", "F", "RS", "RS", "ABB"),
        ("parallel: [A, B], failures: 2", "F", "R", "F", "AB"),
        ("repeat: 0, child: A", "S", "S", "S", ""),
        ("repeat: 3, child: A", "SRSS", "S", "RRRS", "AAAA"),
        ("repeat: forever, child: A", "SSF", "S", "RRF", "AAA"),
        ("retry: 0, child: A", "S", "S", "F", ""),
        ("retry: 2, child: A", "FFFS", "S", "RFRS", "AAAA"),
        ("once: A", "RFS", "S", "RFFF", "AA"),
        ("wait: 2", "S", "S", "RRSRRS", ""),
        ("wait: 0", "S", "S", "SS", ""),
        ("wait_until: now > 2", "S", "S", "RRSS", ""),
        ("cooldown: 3, child: A", "FS", "S", "FSFFS", "AAA"),
        ("every: 3, child: A", "RSF", "S", "RSSFFF", "AAA"),
        ("while: now < 3, child: A", "SRRS", "S", "RRRRS", "AAAA"),
        ("for_each: 'i in []', child: A", "S", "S", "S", ""),
        ("for_each: 'i in range(2, 5)', child: A", "SSSF", "S", "RRSF", "AAAA"),
        ("round_robin: [A, B]", "SF", "SSF", "SSSF", "ABABAB"),
        ("if: now == 2, then: A", "S", "S", "FSF", "A"),
        ("switch: now, cases: {1: A, 3: failure}, default: B", "R", "S", "RSFS", "ABB"),
        ("utility: [{do: A, score: 2}, {do: B, score: 1}]", "FFS", "RF", "RFS", "ABABA"),
        ("rules: [{when: now == 1, do: A}, {when: now == 2, do: B}]", "S", "F", "SFF", "AB"),
    ],
)
def test_statuses_and_calls(node, a, b, statuses, calls):
    def scripted(name, answers):
        def leaf(agent):
            agent.context.append(name)
            answer = answers[min(agent.context.count(name), len(answers)) - 1]
            return {"S": True, "F": False, "R": bt.RUNNING}[answer]

        return leaf

    for name in "AB":
        node = (
            node.replace(f"do: {name}", f"do: {name}()")
            .replace(f"{name}()", name.lower())
            .replace(name, f"{{do: {name.lower()}}}")
        )
    agent = bt.loads(f"tree: {{{node}}}", {"a": scripted("A", a), "b": scripted("B", b)}).spawn([])
    assert (ticks(agent, len(statuses)), updates(agent)) == (statuses, calls)


@pytest.mark.parametrize("steps", [10, 30, 60, 144, 1000])
def test_fractions_of_a_unit_add_up_exactly(steps):
    agent = spawn("tree: {wait: 1}")
    assert ticks(agent, steps + 1, dt=1 / steps) == "R" * steps + "S"
    agent.reset()
    ticks(agent, steps, dt=1 / steps)
    assert agent.now == 1


@pytest.mark.parametrize("dt", [-1, float("nan"), float("inf"), "1", None])
def test_a_step_that_is_not_a_length_of_time_is_refused(dt):
    with pytest.raises(bt.Error, match="dt must be a number"):
        spawn("tree: success").tick(dt)


@pytest.mark.parametrize(
    "choice", ["if: n == 0, then: {do: A}, else: {do: B}", "switch: n, cases: {0: {do: A}, 1: {do: B}}"]
)
def test_a_choice_halts_the_old_branch_first(choice):
    agent = spawn(f"blackboard: {{n: 0}}\ntree: {{{choice}}}", A="R", B="R")
    step(agent)
    assert step(agent, n=1) == ["halt A", "start B", "B"]


def test_a_running_child_is_kept_until_beaten_by_more_than_the_margin():
    text = "blackboard: {x: 0.0}\ntree: {utility: [{do: A, score: x}, {do: B, score: 1}], margin: 0.5}"
    agent = spawn(text, A="R", B="R")
    assert [step(agent, x=x)[-1] for x in (0, 1.5, 1.6, 0.5, 0.4)] == ["B", "B", "A", "A", "B"]


def test_random_order_follows_the_weights_and_visits_each_child_once():
    children = "[{do: A, weight: 3}, {do: B}, {do: C, weight: 0}]"
    text = f"tree: {{random_sequence: {children}}}"
    agent = bt.loads(
        text, {name: lambda agent, name=name: agent.context.append(name) for name in "ABC"}
    ).spawn([], seed=5)
    ticks(agent, 4000)
    orders = Counter(map("".join, zip(agent.context[::2], agent.context[1::2], strict=True)))
    assert orders.keys() == {"AB", "BA"}
    assert orders["AB"] == pytest.approx(3000, abs=100)


def test_for_each_reads_a_query_once_and_sets_its_variable():
    calls, seen = [], []
    leaves = {
        "enemies": lambda agent: calls.append(1) or ("orc", None, "imp"),
        "hit": lambda agent, enemy: seen.append(enemy),
    }
    agent = bt.loads("tree: {for_each: enemy in enemies(), child: {do: hit(enemy)}}", leaves).spawn()
    assert (ticks(agent, 3), seen, len(calls)) == ("RRS", ["orc", None, "imp"], 1)


def test_for_each_writes_a_declared_variable():
    agent = spawn("blackboard: {x: -1}\ntree: {for_each: x in range(3), child: success}")
    assert [(ticks(agent), agent.blackboard.x) for _ in range(3)] == [("R", 0), ("R", 1), ("S", 2)]


def test_rules_run_again_until_one_acts():
    text = """
        blackboard: {n: 0}
        tree:
          rules:
            - {when: n < 5, set: n += 1}
            - {when: n == 5, sequence: [{set: n += 1}, {do: act}]}
            - set: n += 1"""
    agent = bt.loads(text, {"act": lambda agent: True}).spawn()
    assert [(ticks(agent), agent.blackboard.n) for _ in range(2)] == [("S", 6), ("F", 6 + 999)]


@pytest.mark.parametrize(
    "kind", ["sequence", "reactive_sequence", "ordered_sequence", "parallel", "random_sequence"]
)
def test_a_very_wide_node_runs_each_child(kind):
    children = ", ".join(
        f"{{once: {{sequence: [{{wait: {int(n % 100 == 0)}}}, {{set: n += 1}}]}}}}" for n in range(600)
    )
    agent = spawn(f"blackboard: {{n: 0}}\ntree: {{{kind}: [{children}]}}")
    while agent.tick() is bt.RUNNING:
        assert agent.now < 700
    assert agent.blackboard.n == 600


@pytest.mark.parametrize(
    "wrapper", ["{reactive_selector: [{check: n > 0}, NODE]}", "{when: n < 1, timeout: 9, child: NODE}"]
)
def test_a_tree_at_the_depth_limit_runs(wrapper):
    node = "{do: A}"
    for _ in range(99):
        node = wrapper.replace("NODE", node)
    agent = spawn(f"blackboard: {{n: 0}}\ntree: {node}", A="R")
    agent.trace()
    assert step(agent) + step(agent, n=1) == ["start A", "A", "halt A"]


def test_loops_at_the_nesting_limit_run():
    def leaf(agent):
        yield

    node = "{do: leaf}"
    for _ in range(15):
        node = f"{{round_robin: [failure, {node}]}}"
    assert ticks(bt.loads(f"tree: {node}", {"leaf": leaf}).spawn(), 2) == "RS"
    with pytest.raises(bt.FileError, match="limit of 15"):
        bt.loads(f"tree: {{round_robin: [{node}]}}")


@pytest.mark.parametrize("key", ["id", "finally", "fail_on"])
def test_an_option_of_your_own_kind_wins_over_a_key_that_any_node_may_have(key):
    @bt.node_kind("below", "condition", bt.Form.EXPRESSION, bt.Field(key, bt.Form.EXPRESSION, "A number."))
    def below(plan):
        for holds in plan.either(plan.value(plan.node.fields[key]) < plan.value(plan.node.value)):
            plan.answer(bt.SUCCESS if holds else bt.FAILURE)

    children = f"{{below: 2, {key}: 1}}, {{wait: 1}}, {{below: 1, {key}: 1}}"
    tree = bt.loads(f"tree: {{sequence: [{children}]}}", kinds=[below])
    agent = tree.spawn()
    assert ticks(agent, 1) == "R"
    assert ticks(bt.loads(tree.to_yaml(), kinds=[below]).restore(agent.snapshot()), 1) == "F"
    assert bt.build.node(below, 2, **{key: 1}).kind is below


def test_a_kind_of_your_own_parses_draws_and_runs_on_both_back_ends():
    @bt.node_kind("at_most", "decorator", bt.Form.COUNT, bt.CHILD)
    def at_most(plan):
        """Fails once its child has succeeded this many times."""
        done = plan.slot("done", lifetime=bt.Lifetime.AGENT)
        with plan.when(done >= plan.count(plan.node.value)):
            plan.answer(bt.FAILURE)
        for answer in plan.tick(plan.child()):
            if answer is bt.SUCCESS:
                plan.assign(done, done + 1)
            plan.answer(answer)

    tree = bt.loads("tree: {at_most: 2, child: {wait: 1}}", kinds=[at_most])
    crowd = tree.spawn_many(1)
    assert ticks(tree.spawn(), 6) == "".join("FSR"[crowd.tick()[0]] for _ in range(6)) == "RSRSFF"
    assert "at_most" in str(tree).replace(" most", "_most")
