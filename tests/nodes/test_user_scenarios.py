"""Scenarios drawn from public bug reports on other behaviour-tree libraries."""

import gc
import json
import subprocess
import sys
import weakref

import pytest

import bt_critters as bt
from tests.compiler.stage import action, spawn, step, ticks, updates

ALERT = "blackboard: {alert: false}\n"


@pytest.mark.parametrize(
    "guarded",
    [
        "{when: alert, do: chase}",
        "{sequence: [{check: alert}, {do: chase}]}",
        "{reactive_sequence: [{check: alert}, {timeout: 9, child: {do: chase}}]}",
        "{sequence: [{invert: {check: not alert}}, {reactive_selector: [{do: chase}, running]}]}",
        "{if: alert, then: {do: chase}}",
    ],
)
def test_the_old_action_stops_before_the_new_one_starts(guarded):
    agent = spawn(f"{ALERT}tree: {{reactive_selector: [{guarded}, {{do: patrol}}]}}", chase="R", patrol="R")
    step(agent)
    assert step(agent, alert=True) == ["halt patrol", "start chase", "chase"]


def test_without_a_guard_the_higher_branch_is_only_tried():
    agent = spawn("tree: {reactive_selector: [{do: chase}, {do: patrol}]}", chase="FFR", patrol="R")
    step(agent)
    assert step(agent) == ["start chase", "chase", "finish chase", "patrol"]
    assert step(agent) == ["start chase", "chase", "halt patrol"]


def test_if_the_guarded_action_fails_the_lower_branch_keeps_its_place_and_timers():
    lower = "{timeout: 3, child: {sequence: [{do: A}, {do: B}]}}"
    agent = spawn(
        f"{ALERT}tree: {{reactive_selector: [{{when: alert, do: C}}, {lower}]}}", A="S", B="R", C="F"
    )
    step(agent)
    assert step(agent, alert=True) == ["halt B", "start C", "C", "finish C", "start B", "B"]
    agent.blackboard.alert = False
    assert ticks(agent, 2) == "RF"


def test_a_dropped_action_is_halted_once_and_a_finished_one_never():
    text = f"{ALERT}tree: {{reactive_sequence: [{{check: not alert}}, {{do: walk}}]}}"
    dropped, finished = spawn(text, walk="R"), spawn(text, walk="RS")
    step(dropped)
    assert step(dropped, alert=True) + step(dropped) == ["halt walk"]
    assert ticks(finished, 2) == "RS"
    assert step(finished, alert=True) == []


@pytest.mark.parametrize(
    "decorator",
    [
        *(f"{kind}: NODE" for kind in ("invert", "force_success", "force_failure", "once")),
        *(f"{kind}: 5, child: NODE" for kind in ("cooldown", "timeout", "every", "repeat", "retry")),
        *("delay: 0, child: NODE", "while: true, child: NODE", "for_each: i in range(3), child: NODE"),
    ],
)
def test_a_halt_passes_through_every_decorator(decorator):
    node = decorator.replace("NODE", "{sequence: [success, {do: work}]}")
    agent = spawn(f"{ALERT}tree: {{reactive_selector: [{{check: alert}}, {{{node}}}]}}", work="R")
    assert step(agent) == ["start work", "work"]
    assert step(agent, alert=True) + step(agent) == ["halt work"]


def test_decorators_keep_the_life_cycle_whole():
    delayed = spawn("tree: {delay: 3, child: {do: A}}", A="RS")
    assert (ticks(delayed, 3), delayed.context) == ("RRR", [])
    assert (ticks(delayed, 2), delayed.context) == ("RS", ["start A", "A", "A", "finish A"])
    cooled = spawn("tree: {cooldown: 2, child: {selector: [{do: A}, {do: B}]}}", A="F", B="RS")
    assert (ticks(cooled, 4), updates(cooled)) == ("RSFS", "ABBAB")


def test_idle_nodes_get_no_halt():
    agent = spawn("tree: {selector: [{do: A}, {do: B}]}", A="F", B="R")
    ticks(agent, 10)
    agent.halt()
    agent.halt()
    assert [event for event in agent.context if event.startswith("halt")] == ["halt B"]


def test_a_parallel_halts_its_losers_with_the_right_hook():
    agent = spawn("tree: {parallel: [{do: A}, failure]}", A="R")
    assert (ticks(agent), agent.context) == ("F", ["start A", "A", "halt A"])


def test_a_running_check_halts_the_work_once_and_restarts_it():
    agent = spawn("tree: {reactive_sequence: [{do: C}, {do: W}]}", C="SRRS", W="R")
    assert ticks(agent, 4) == "RRRR"
    assert [event for event in agent.context if event.endswith(" W")] == ["start W", "halt W", "start W"]


def test_a_parallel_remembers_finished_children():
    agent = spawn("tree: {parallel: [{do: A}, {do: B}, {do: C}]}", A="S", B="RSRS", C="S")
    assert (ticks(agent, 4), updates(agent)) == ("RSRS", "ABCBABCB")


def test_a_skipped_child_stays_skipped():
    xml = """<root BTCPP_format="4"><BehaviorTree ID="T">
        <Parallel><A _skipIf="true"/><B/></Parallel></BehaviorTree></root>"""
    agent = spawn(xml, A="S", B="R")
    assert (ticks(agent, 5), updates(agent)) == ("RRRRR", "BBBBB")


@pytest.mark.parametrize(("resume", "expected"), [("true", "ABB"), ("false", "ABAB")])
def test_resuming_after_an_interruption_is_on_request(resume, expected):
    patrol = f"{{sequence: [{{do: A}}, {{do: B}}, {{do: C}}], resume: {resume}}}"
    agent = spawn(f"{ALERT}tree: {{reactive_selector: [{{check: alert}}, {patrol}]}}", A="S", B="R", C="S")
    for alert in (False, True, False):
        step(agent, alert=alert)
    assert updates(agent) == expected


def test_a_full_reset_really_is_full():
    text = "tree: {sequence: [{round_robin: [{do: A}, {do: B}, {do: C}]}, {wait: 1}], resume: true}"
    agent = spawn(text, A="S", B="S", C="S")
    first = ticks(agent, 3), updates(agent)
    assert first == ("RSR", "AB")
    agent.reset()
    agent.context.clear()
    assert (ticks(agent, 3), updates(agent)) == first


def test_ticking_a_finished_tree_restarts_it():
    agent = spawn("tree: {selector: [{do: A}, {do: B}]}", A="F", B="F")
    assert (ticks(agent, 3), updates(agent)) == ("FFF", "ABABAB")


def test_a_loop_tests_its_condition_between_rounds():
    agent = spawn("blackboard: {n: 0}\ntree: {while: n < 2, child: {set: n += 1}}")
    assert (ticks(agent, 3), agent.blackboard.n) == ("RRS", 2)


def test_time_is_simulated_and_leaves_can_read_the_step():
    steps = []
    tree = bt.loads(
        "tree: {sequence: [{wait: 10}, {do: look}]}", {"look": lambda agent: steps.append(agent.dt)}
    )
    assert (ticks(tree.spawn(), 21, dt=0.5), steps) == ("R" * 20 + "S", [0.5])


def test_a_timeout_respects_a_last_moment_success():
    text = "tree: {timeout: 2, child: {do: A}}"
    assert ticks(spawn(text, A="RRS"), 3) == "RRS"
    late = spawn(text, A="R")
    assert (ticks(late, 3), late.context[-2:]) == ("RRF", ["A", "halt A"])


@pytest.mark.parametrize(("option", "expected"), [("true", "SSSSF"), ("false", "SSSFF")])
def test_the_scope_of_a_cooldown_is_a_choice(option, expected):
    attack = f"{{cooldown: 5, reset_when_left: {option}, child: success}}"
    agent = spawn(f"tree: {{reactive_selector: [{{check: 2 <= now <= 3}}, {attack}]}}")
    assert ticks(agent, 5) == expected


def test_durations_come_from_data():
    tree = bt.loads("blackboard: {pause: 0}\ntree: {wait: pause}")
    assert ticks(tree.spawn(blackboard={"pause": 2}), 3) == "RRS"
    assert ticks(tree.spawn(blackboard={"pause": 5}), 6) == "RRRRRS"


def test_each_agent_has_its_own_blackboard_and_shares_on_request():
    tree = bt.loads("""
        blackboard: {target: 0}
        shared: {seen: 0}
        tree: {sequence: [{set: shared.seen += 1; target = shared.seen}, {wait: 1}]}""")
    first, second, stranger = tree.spawn(), tree.spawn(), tree.spawn(shared=tree.new_group())
    assert ticks(first, 2) + ticks(second) + ticks(stranger) == "RSRR"
    assert [agent.blackboard.target for agent in (first, second, stranger)] == [1, 2, 1]
    assert first.shared.seen == tree.shared.seen == 2


def test_each_use_has_its_own_state_and_a_copy_is_independent():
    agent = spawn(
        "subtrees: {twice: {repeat: 2, child: success}}\ntree: {parallel: [{use: twice}, {use: twice}]}"
    )
    assert ticks(agent) == "R"
    twin = agent.tree.restore(agent.snapshot(), [])
    assert ticks(twin, 3) == "SRS"
    assert ticks(agent, 3) == "SRS"


def test_subtree_arguments_have_defaults_and_nest():
    speeds = []
    text = """
        blackboard: {pace: 7}
        subtrees:
          inner: {params: {speed: 1}, tree: {sequence: [{do: go(speed)}, {set: speed += 1}]}}
          middle: {params: [passed], tree: {use: inner(passed)}}
          outer: {params: [given], tree: {use: middle(given)}}
        tree:
          sequence: [{use: inner}, {use: inner(speed=2)}, {use: outer(pace)}, {use: outer(4)}]"""
    agent = bt.loads(text, {"go": lambda agent, speed: speeds.append(speed)}).spawn()
    ticks(agent, 2)
    assert (speeds, agent.blackboard.pace) == ([1, 2, 7, 4, 1, 2, 8, 4], 9)


def test_a_save_continues_in_a_new_process():
    text = """
        blackboard: {shots: 0}
        subtrees:
          visit: {params: [distance], tree: {wait: distance}}
        tree:
          parallel:
            - force_success: {cooldown: 7, child: {set: shots += random(9)}}
            - for_each: stop in [2, 3, 1]
              child: {use: visit(stop + random(2))}"""
    agent = bt.loads(text).spawn(seed=3)
    ticks(agent, 5)
    script = """if True:
        import json, sys, bt_critters as bt
        agent = bt.loads(sys.argv[1]).restore(json.load(sys.stdin))
        print([(agent.tick().name, agent.blackboard.shots) for _ in range(100)])"""
    saved = json.dumps(agent.snapshot())
    done = subprocess.run(
        [sys.executable, "-c", script, text], input=saved, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == str([(agent.tick().name, agent.blackboard.shots) for _ in range(100)])


def test_repeated_reloads_keep_no_old_trees():
    agent = spawn("tree: {sequence: [{do: A}, {wait: 1}]}", A="R")
    old_plans = []
    for pause in range(20):
        step(agent)
        old_plans.append(weakref.ref(agent.tree.plan))
        agent.tree.reload(
            text=f"blackboard: {{v{pause}: 0}}\ntree: {{sequence: [{{do: A}}, {{wait: {pause}}}]}}"
        )
    gc.collect()
    assert not any(plan() for plan in old_plans)
    assert agent.context.count("start A") == 1


def test_choosing_by_score():
    text = """
        blackboard: {hunger: 0.8}
        tree: {utility: [{do: eat, score: hunger}, {do: sleep, score: 0.3}]}"""
    agent = bt.loads(text, {"eat": action("eat"), "sleep": action("sleep")}).spawn([])
    assert step(agent) == ["start eat", "eat"]
    assert step(agent, hunger=0.2) == ["halt eat", "start sleep", "sleep"]
