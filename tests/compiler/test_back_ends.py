"""The Python function and the Numba machine give the same answers, and the same errors."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bt_critters as bt


def variables_of(crowd):
    return {name: crowd[0].blackboard[name] for name in crowd.tree.definition.blackboard}


INTS = st.sampled_from([0, 1, -1, 2, -7, 63, 64, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)])
FLOATS = st.sampled_from(
    [0.0, -0.0, 0.5, -2.5, 3.0, 1e-300, 1e300, 2.0**53, 2.0**63, float("inf"), float("nan")]
)
UNARY = """-{} not~{} abs({}) round({}) round({},2) floor({}) ceil({}) int({}) float({}) bool({}) sqrt({})
    exp({}) log({}) sin({}) cos({}) tan({}) tanh({}) items[{}] [i,x,2][{}] random({})
    {}~in~items {}~not~in~[1,j]"""
OPERATORS = "+ - * / // % ** < <= > >= == != and or"
BINARY = [f"{{}} {operator} {{}}" for operator in OPERATORS.split()]
BINARY += [
    "min({}, {})",
    "max({}, {})",
    "atan2({}, {})",
    "hypot({}, {})",
    "random({}, {})",
    "j < {} <= {}",
    "{} if b else {}",
]
EXPRESSIONS = st.recursive(
    st.sampled_from(
        ["i", "j", "x", "y", "b"] * 2
        + ["0", "-1", "3", "0.5", "true", "sum(items)", "max(items)", "len(items)"]
    ),
    lambda inner: (
        st.builds(
            lambda form, a: f"({form.replace('~', ' ').format(a)})", st.sampled_from(UNARY.split()), inner
        )
        | st.builds(lambda form, a, b: f"({form.format(a, b)})", st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=4,
)


def outcome(tick, read):
    try:
        return int(tick()), repr(read())
    except bt.TickError as error:
        return error.message


def test_expressions():
    compared = []
    compare_expression(compared)
    assert sum(compared) > 0.7 * len(compared)


@settings(max_examples=1500)
@given(
    EXPRESSIONS,
    st.sampled_from(["set: i = ", "set: x = ", "set: b = ", "check: ", "wait: "]),
    INTS,
    INTS,
    FLOATS,
    FLOATS,
    st.booleans(),
)
@example("i // j", "set: i = ", -(2**63), -1, 0.0, 0.0, True)
@example("i ** j", "set: i = ", -1, 2**63 - 1, 0.0, 0.0, True)
@example("i ** j", "set: i = ", -2, 63, 0.0, 0.0, True)
@example("x in [y, x]", "set: b = ", 0, 0, float("nan"), 1.0, True)
@example("i in [x, y]", "set: b = ", 2**53 + 1, 0, 2.0**53, 1.0, False)
@example("x in [i, j]", "set: b = ", 2**53 + 1, 0, 2.0**53, 1.0, False)
@example("x % y", "set: x = ", 0, 0, -0.0, 3.0, True)
def compare_expression(compared, expression, node, i, j, x, y, b):
    variables = "{i: 0, j: 0, x: 0.0, y: 0.0, b: false, items: [4, -1, 2]}"
    text = f"blackboard: {variables}\ntree:\n  {node}({expression})"
    try:
        tree = bt.loads(text)
    except bt.FileError:
        compared.append(False)
        return
    compared.append(True)
    values = {"i": i, "j": j, "x": x, "y": y, "b": b}
    agent, crowd = tree.spawn(blackboard=values, seed=1), tree.spawn_many(1, blackboard=values, seed=1)
    ours = outcome(agent.tick, lambda: [agent.blackboard[name] for name in values])
    assert outcome(lambda: crowd.tick()[0], lambda: [variables_of(crowd)[name] for name in values]) == ours


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("n = 1 // zero", "division by zero"),
        ("x = 1 / zero", "division by zero"),
        ("n = n * n", "overflow"),
        ("n += n", "overflow"),
        ("x = n + 1", "more digits"),
        ("n = n / 3 / n", "fraction"),
    ],
)
def test_neither_gives_a_silently_wrong_number(assignment, cause):
    tree = bt.loads(f"blackboard: {{n: {2**62}, zero: 0, x: 0.0}}\ntree:\n  set: {assignment}")
    for runner in (tree.spawn(), tree.spawn_many(1)):
        with pytest.raises(bt.TickError, match=f"<text>:3:8: .*{cause}"):
            runner.tick()


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("blackboard: {target: null}\ntree: success", "`target`"),
        ("tree: {check: context.speed > 1}", "context.speed"),
    ],
)
def test_the_machine_refuses_by_name_what_it_cannot_hold(text, named):
    with pytest.raises(bt.FileError, match=named):
        bt.loads(text).spawn_many(1)
