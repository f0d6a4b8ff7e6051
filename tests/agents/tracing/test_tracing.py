from types import SimpleNamespace

import numpy as np
import pytest

import bt_critters as bt
from tests.compiler.stage import spawn, step, ticks

GUARD = """
name: guard
blackboard: {health: 100, enemy_distance: 14.2}
tree:
  reactive_selector:
    - name: Survive
      sequence: [{check: health < 20}, {do: flee}]
    - name: Fight
      when: enemy_distance < 10
      cooldown: 3
      child: {do: attack}
    - name: Patrol
      do: walk
"""


@pytest.fixture
def guard():
    agent = spawn(GUARD, flee="R", attack="S", walk="R")
    agent.trace(history=3)
    return agent


def test_explain_gives_the_values_that_decided(guard):
    guard.tick()
    guard.blackboard.enemy_distance = 1.0
    assert guard.explain().split("\n") == [
        "At time 1, guard is running.",
        "Doing: Patrol > do: walk",
        "Because:",
        "  Survive: health < 20 is false, health = 100",
        "  Fight: enemy_distance < 10 is false, enemy_distance = 14.2",
        "  Patrol: `do: walk` is running",
    ]


def test_explain_tells_of_halts_timers_and_choices_made_earlier(guard):
    step(guard)
    step(guard, enemy_distance=2)
    assert "Halted: Patrol > do: walk" in guard.explain()
    step(guard)
    assert "Fight: cooling down for 2 more" in guard.explain()
    step(guard, health=5)
    step(guard, health=50)
    assert "Survive: health < 20 is true, health = 5 (at time 4)" in guard.explain()


def test_history_is_bounded_and_counts_are_not(guard):
    ticks(guard, 10)
    trace = guard.trace()
    assert [tick.time for tick in trace] == [8, 9, 10]
    assert [trace.last.status(name) for name in ("Fight", "Patrol", "do: attack")] == [
        bt.FAILURE,
        bt.RUNNING,
        None,
    ]
    assert trace.visits == {0: 10, 1: 10, 2: 10, 6: 10}


def test_a_stopped_trace_records_no_more(guard):
    with guard.trace() as trace:
        guard.tick()
    guard.tick()
    assert len(trace) == 1
    with pytest.raises(bt.Error, match=r"agent\.trace\(\)"):
        guard.explain()


def test_tracing_calls_a_query_no_more_often_and_shows_its_value():
    calls = []
    agent = bt.loads(
        "tree: {check: range_to(2) < 10}", {"range_to": lambda agent, n: calls.append(n) or 9.9999999}
    ).spawn(trace=True)
    agent.tick()
    assert calls == [2]
    assert "range_to(2) < 10 is true, range_to(2) = 9.9999999" in agent.explain()


class Point:
    x = 1

    def __repr__(self):
        return f"Point({self.x})"


@pytest.mark.parametrize("make", [Point, lambda: SimpleNamespace(x=1), lambda: np.ones(1), lambda: {0: 1}])
def test_a_trace_shows_an_object_as_it_was(make):
    thing = make()
    agent = bt.loads("tree: {check: context.thing is null}").spawn(SimpleNamespace(thing=thing), trace=True)
    agent.tick()
    if hasattr(thing, "x"):
        thing.x = 9
    else:
        thing[0] = 9
    assert agent.explain().endswith(f"is false, context.thing = {make()!r}")


def test_explain_says_why_a_guard_in_a_plain_selector_is_not_tested_again():
    agent = spawn(GUARD.replace("reactive_selector", "selector"), flee="R", attack="S", walk="R")
    agent.trace()
    step(agent)
    assert "reactive_selector" not in agent.explain()
    step(agent, enemy_distance=2)
    assert "14.2 (at time 1); only a `reactive_selector` would test it again" in agent.explain()


def test_explain_leaves_out_a_long_list_of_arguments():
    agent = spawn(f"tree:\n  do: plan('{'far ' * 20}')", plan="R")
    agent.trace()
    agent.tick()
    assert agent.explain().count("do: plan(...)") == 2
