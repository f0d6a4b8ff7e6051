from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt

F, S, R = bt.Status
KINDS = {"ordered_sequence": bt.OrderedSequence, "ordered_selector": bt.OrderedSelector}


def by_chain(steps, step, terminal):
    return getattr(steps.first(step, "A").then(step, name="B"), terminal)()


def by_match(steps, step, terminal):
    match steps.current(of=2):
        case 0:
            return steps.run(step, "A")
        case 1:
            return steps.run(step, name="B")
        case _:
            return getattr(steps, terminal)()


def play(notation, kind, terminal, script):
    """Each tick's step, answer and index. None in the script is a tick that does not reach the composite."""
    played, called, frame = [], [], 0
    steps = KINDS[kind](frame=lambda: frame)

    def step(answer, name):
        called.append(name)
        return answer

    for answer in script:
        frame += 1
        if answer is not None:
            status = notation(steps, partial(step, answer), terminal)
            played.append(f"{''.join(called) or '-'}{status.name[0]}{steps.index}")
            called.clear()
    return played


@pytest.mark.parametrize("notation", [by_chain, by_match])
@pytest.mark.parametrize(
    ("kind", "terminal", "script", "trace"),
    [
        ("ordered_sequence", "end", [S, R, S, F, F], "AR1 BR1 BR2 -S2 -S2"),
        ("ordered_sequence", "loop", [S, S, F, S, S], "AR1 BR2 -R0 AR1 BR2"),
        ("ordered_sequence", "end", [S, F, F, S, F], "AR1 BF1 BF1 BR2 -S2"),
        ("ordered_selector", "end", [F, S, S, F, S], "AR1 BS1 BS1 BR2 -F2"),
        ("ordered_selector", "loop", [F, F, S, S, S], "AR1 BR2 -R0 AS0 AS0"),
        ("ordered_sequence", "end", [S, R, None, S, R], "AR1 BR1 AR1 BR1"),
    ],
)
def test_the_six_traces(notation, kind, terminal, script, trace):
    assert play(notation, kind, terminal, script) == trace.split()


@settings(max_examples=60)
@given(
    st.sampled_from(list(KINDS)), st.sampled_from(["end", "loop"]), st.lists(st.sampled_from([F, S, R, None]))
)
def test_both_notations_agree_with_the_tree_node(kind, terminal, script):
    called, played = [], []

    def step(agent, name):
        called.append(name)
        return agent.context

    node = f"{{when: context != null, {kind}: [{{do: step('A')}}, {{do: step('B')}}], terminal: {terminal}}}"
    agent = bt.loads(f"tree: {node}", {"step": step}).spawn()
    for agent.context in script:
        status = agent.tick()
        if agent.context is not None:
            played.append(f"{''.join(called) or '-'}{status.name[0]}")
            called.clear()
    for notation in (by_chain, by_match):
        assert [tick[:2] for tick in play(notation, kind, terminal, script)] == played


@pytest.mark.parametrize("notation", [by_chain, by_match])
def test_reset_rewinds_even_from_inside_a_step(notation):
    steps = bt.OrderedSequence()
    assert [notation(steps, lambda name: True, "end") for _ in range(3)] == [R, R, S]
    steps.reset()
    assert notation(steps, lambda name: None, "end") == R
    notation(steps, lambda name: steps.reset(), "end")
    assert steps.index == 0


@pytest.mark.parametrize("notation", [by_chain, by_match])
def test_a_step_that_raises_is_tried_again(notation):
    steps = bt.OrderedSequence()
    with pytest.raises(KeyError):
        notation(steps, lambda name: {}[name], "end")
    assert (notation(steps, lambda name: True, "end"), steps.index) == (R, 1)


def ok():
    return True


def numbered(cases, of, terminal=True):
    def tick(steps):
        if steps.current(of) in cases:
            steps.run(ok)
        elif terminal:
            steps.end()

    return tick


def at_two_places(steps):
    steps.first(ok).end()
    steps.first(ok).end()


@pytest.mark.parametrize(
    ("tick", "message"),
    [
        (lambda steps: steps.first(ok).then(ok), "no terminal on its last tick; finish the chain"),
        (lambda steps: steps.first(ok) == S, "has no terminal"),
        (lambda steps: bool(steps.first(ok)), "has no terminal"),
        (lambda steps: steps.first(ok()).end(), "must be a function"),
        (lambda steps: steps.first(lambda: "done").end(), "not a status"),
        (lambda steps: [(chain := steps.first(ok)).end(), chain.end()], "no tick open"),
        (lambda steps: steps.run(ok), "no tick open"),
        (lambda steps: (steps.current(of=0), steps.run(steps.end())), "no tick open"),
        (numbered({1, 2}, of=2), r"reached `.end\(\)` at step 0 of 2"),
        (numbered({0, 2}, of=2), r"reached `.end\(\)` at step 1 of 2"),
        (numbered({0, 1}, of=1), "ran a step for case 1, but `of` is 1"),
        (numbered({0}, of=1, terminal=False), "add `case _:`"),
        (numbered({0}, of=2, terminal=False), "add `case 1:`"),
        (at_two_places, r"test_ordered.py:\d+ is also used at .*test_ordered.py:\d+"),
        (lambda steps: bt.OrderedSelector(frame=3), "`frame` must be a function"),
    ],
)
def test_misuse_is_a_clear_error(tick, message):
    steps = bt.OrderedSequence()
    with pytest.raises(bt.Error, match=message):
        [tick(steps) for _ in range(3)]


def test_an_owner_keeps_a_composite_for_each_place_in_the_code():
    class Task:
        def tick(self):
            of = bt.OrderedSequence.of
            return [of(self).first(bool, 1).end(), of(self).first(bool).end()]

    first, second = Task(), Task()
    assert [first.tick() for _ in range(40)] == [[bt.RUNNING, bt.FAILURE]] + [[bt.SUCCESS, bt.FAILURE]] * 39
    assert second.tick()[0] == bt.RUNNING
    bt.OrderedSequence.reset_all(first)
    assert (first.tick()[0], second.tick()[0]) == (bt.RUNNING, bt.SUCCESS)
    with pytest.raises(bt.Error, match="cannot keep a composite"):
        bt.OrderedSelector.of(3)
