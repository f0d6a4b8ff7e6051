import json

import pytest

import bt_critters as bt
from tests.compiler.stage import action, step, ticks

HAUL = "{do: carry, finally: {do: release}}"


@pytest.fixture(params=["agent", "traced", "member"])
def spawn(request):
    def spawn(tree, heading="blackboard: {alarm: false, n: 0}", **scripts):
        leaves = {name: action(name, it) if isinstance(it, str) else it for name, it in scripts.items()}
        tree = bt.loads(f"{heading}\ntree: {tree}", leaves)
        if request.param == "member":
            return tree.spawn_many(1, context=[], seed=1)[0]
        return tree.spawn([], seed=1, trace=request.param == "traced")

    return spawn


def begun(log):
    return [entry for entry in log if entry.startswith(("start", "halt"))]


@pytest.mark.parametrize("answer", "SF")
def test_it_follows_the_node_whose_answer_waits_for_it_and_is_kept(spawn, answer):
    agent = spawn(HAUL, carry="R" + answer, release="RRF")
    assert ticks(agent, 4) == "RRR" + answer
    assert begun(agent.context) == ["start carry", "start release"]


def test_it_is_not_owed_unless_the_guard_held_and_may_undo_that_guard(spawn):
    agent = spawn(
        "{when: alarm, do: carry, finally: {sequence: [{set: alarm = false; n += 1}, {wait: 1}]}}", carry="S"
    )
    assert (ticks(agent), agent.blackboard.n) == ("F", 0)
    agent.blackboard.alarm = True
    assert (ticks(agent, 3), agent.blackboard.n) == ("RSF", 1)


INTERRUPTERS = [
    f"{{reactive_selector: [{{when: alarm, do: flee}}, {HAUL}]}}",
    f"{{reactive_selector: [{{sequence: [{{check: alarm}}, {{do: flee}}]}}, {{sequence: [{HAUL}]}}]}}",
    f"{{utility: [{{score: alarm, do: flee}}, {{score: 0.5, sequence: [{HAUL}]}}]}}",
    f"{{if: alarm, then: {{do: flee}}, else: {HAUL}}}",
    f"{{selector: [{{when: not alarm, sequence: [{HAUL}]}}, {{do: flee}}]}}",
    "{selector: [{when: not alarm, do: carry, finally: {do: release}}, {do: flee}]}",
    f"{{sequence: [{{parallel: [{{wait_until: alarm}}, {HAUL}], successes: 1}}, {{do: flee}}]}}",
    f"{{selector: [{{timeout: 1, child: {HAUL}}}, {{do: flee}}]}}",
]


@pytest.mark.parametrize("tree", INTERRUPTERS)
@pytest.mark.parametrize("release", ["S", "RRS"])
@pytest.mark.parametrize("is_plain", [False, True])
def test_the_successor_starts_nothing_until_it_has_finished(spawn, tree, release, is_plain):
    def flee(agent):
        agent.context.append("start flee")
        return bt.RUNNING

    agent = spawn(tree, carry="R", release=release, flee=flee if is_plain else "R")
    agent.tick()
    agent.blackboard.alarm = True
    assert ticks(agent, len(release)) == "R" * len(release)
    assert begun(agent.context) == ["start carry", "halt carry", "start release", "start flee"]
    assert agent.context.count("release") == len(release)
    assert agent.context.index("finish release") < agent.context.index("start flee")


def test_inner_ones_run_first_after_all_the_actions_are_halted(spawn):
    tree = f"{{when: not alarm, parallel: [{HAUL}, {{do: sing}}], finally: {{do: bow}}}}"
    agent = spawn(tree, carry="R", sing="R", release="RS", bow="S")
    agent.tick()
    assert step(agent, alarm=True) == ["halt carry", "halt sing", "start release", "release"]
    assert step(agent) == ["release", "finish release", "start bow", "bow", "finish bow"]


def test_parallel_branches_go_on_and_nothing_outside_halts_it_or_ticks_it_twice(spawn):
    agent = spawn(
        f"{{timeout: 2, child: {{parallel: [{HAUL}, {{do: sing}}]}}}}", carry="S", release="RRRRS", sing="R"
    )
    assert ticks(agent, 5) == "RRRRF"
    assert [agent.context.count(entry) for entry in ("sing", "release", "halt release")] == [3, 5, 0]


def test_a_timeout_inside_bounds_it_and_it_may_have_its_own(spawn):
    tree = "{do: carry, finally: {timeout: 1, child: {do: release, finally: {do: bow}}}}"
    agent = spawn(tree, carry="S", release="R", bow="RS")
    assert ticks(agent, 3) == "RRS"
    assert begun(agent.context) == ["start carry", "start release", "halt release", "start bow"]


def test_it_reads_arguments_and_loop_items_after_a_halt(spawn):
    heading = """blackboard: {alarm: false, n: 0}
subtrees:
  haul:
    params: [job]
    locals: {extra: 100}
    tree: {running: , finally: {delay: 1, child: {set: n += job + extra}}}"""
    tree = "{when: not alarm, for_each: 'i in [4, 5]', child: {use: haul(i * 10), finally: {set: n += i}}}"
    agent = spawn(tree, heading)
    agent.tick()
    agent.blackboard.alarm = True
    assert (ticks(agent, 2), agent.blackboard.n) == ("RF", 144)


@pytest.mark.parametrize("release", ["S", "RS"])
def test_a_branch_that_fails_at_once_does_not_starve_one_with_a_clean_up(spawn, release):
    tree = f"{{reactive_selector: [{{when: alarm, sequence: [{{set: n += 1}}, {{do: flee}}]}}, {HAUL}]}}"
    agent = spawn(tree, carry="R", release=release, flee="F")
    agent.tick()
    agent.blackboard.alarm = True
    ticks(agent, 12)
    assert agent.context.count("halt carry") == 1


def lone(tree, **scripts):
    leaves = {name: action(name, it) if isinstance(it, str) else it for name, it in scripts.items()}
    return bt.loads(f"tree: {tree}", leaves).spawn([])


def test_halt_gives_it_one_tick_and_the_tree_waits_for_the_rest():
    agent = lone(HAUL, carry="R", release="RRS")
    assert agent.is_idle
    agent.tick(0.5)
    agent.halt()
    assert (agent.context[-3:], agent.is_idle) == (["halt carry", "start release", "release"], False)
    assert (agent.now, agent.dt) == (0.5, 0.5)
    agent = agent.tree.restore(json.loads(json.dumps(agent.snapshot())), agent.context)
    assert (agent.is_idle, step(agent)) == (False, ["release"])
    assert (agent.tick(), agent.context[-1], agent.is_idle) == (bt.FAILURE, "finish release", True)
    assert step(agent) == ["start carry", "carry"]
    agent.halt()
    assert (agent.context[-1], agent.is_idle) == ("finish release", True)


def broken(agent):
    agent.context.append("broken")
    raise OSError("no signal")


def test_an_exception_runs_it_before_reaching_the_host():
    agent = lone(
        "{parallel: [{do: carry}, {do: broken}], finally: {do: release}}",
        carry="R",
        broken=broken,
        release="S",
    )
    with pytest.raises(OSError, match="no signal"):
        agent.tick()
    assert agent.context[2:] == ["broken", "halt carry", "start release", "release", "finish release"]
    assert agent.is_idle


def test_one_that_raises_is_not_run_again_and_the_outer_one_still_runs():
    agent = lone(
        "{sequence: [{do: carry, finally: {do: broken}}], finally: {do: bow}}",
        carry="R",
        broken=broken,
        bow="S",
    )
    agent.tick()
    with pytest.raises(OSError, match=r"raised by `do: broken`"):
        agent.halt()
    assert agent.context[2:] == ["halt carry", "broken", "start bow", "bow", "finish bow"]
    assert step(agent) == ["start carry", "carry"]


def test_reset_halts_one_that_needs_more_than_a_tick():
    agent = lone(HAUL, carry="R", release="R")
    agent.tick()
    agent.reset()
    assert (begun(agent.context)[1:], agent.is_idle) == (
        ["halt carry", "start release", "halt release"],
        True,
    )


def test_a_rule_cannot_have_one():
    with pytest.raises(bt.FileError, match="rule cannot have a `finally`"):
        bt.loads(f"tree: {{rules: [{HAUL}]}}")


def test_it_is_written_back_on_its_node():
    tree = bt.loads(
        "tree: {id: a, when: now, timeout: 3, child: {success: , finally: failure}, finally: {do: b}}"
    )
    assert bt.loads(tree.to_yaml()).definition == tree.definition
    assert tree.to_yaml().count("child") == 1


def test_a_branch_that_cannot_take_over_leaves_the_running_one_alone(spawn):
    agent = spawn(
        f"{{reactive_sequence: [{{force_success: {{when: alarm, set: n += 1}}}}, {HAUL}]}}",
        carry="R",
        release="S",
    )
    agent.tick()
    agent.blackboard.alarm = True
    assert (ticks(agent, 2), agent.blackboard.n, begun(agent.context)) == ("RR", 2, ["start carry"])


def test_a_successor_s_own_clean_up_holds_up_nothing_beside_it(spawn):
    both = "{when: alarm, parallel: [{do: look}, {success: null, finally: {wait: 5}}]}"
    agent = spawn(f"{{reactive_selector: [{both}, {{wait: 9}}]}}", look="R")
    agent.tick()
    agent.blackboard.alarm = True
    ticks(agent, 3)
    assert agent.context.count("look") == 3


def test_a_reset_runs_the_outer_one_although_the_inner_one_is_slow(spawn):
    agent = spawn(
        "{sequence: [{do: carry, finally: {do: stow}}], finally: {do: release}}",
        carry="R",
        stow="R",
        release="S",
    )
    agent.tick()
    agent.reset()
    assert begun(agent.context)[1:] == ["halt carry", "start stow", "halt stow", "start release"]
    assert agent.is_idle
