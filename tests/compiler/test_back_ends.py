"""The Python function and a crowd's machine code give the same answers, and the same errors."""

from functools import partial
from itertools import cycle, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt

INTS = [0, 1, -1, 2, -2, -7, 63, 64, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, -2.5, 3.0, 1e-300, 1e300, 2.0**53, 2.0**63, float("inf"), float("nan")]
# Every pair of ints, beside every pair of floats.
VALUES = [
    {"i": i, "j": j, "x": x, "y": y, "b": bool(n % 2)}
    for n, ((i, j), (x, y)) in enumerate(zip(product(INTS, INTS), cycle(product(FLOATS, FLOATS))))
]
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
        return int(tick()), repr([*read()])
    except bt.TickError as error:
        return error.message


def compare(node, members=1):
    """Gives False if the tree is refused. A crowd of many `members` gets optimised code."""
    variables = "{i: 0, j: 0, x: 0.0, y: 0.0, b: false, items: [4, -1, 2]}"
    try:
        tree = bt.loads(f"blackboard: {variables}\ntree:\n  {node}")
    except bt.FileError:
        return False
    pair = tree.spawn(seed=1), tree.spawn_many(members, seed=1)[0]
    for values in VALUES:
        for each, (name, value) in product(pair, values.items()):
            each.blackboard[name] = value
        ours, theirs = (outcome(it.tick, partial(map, it.blackboard.__getitem__, values)) for it in pair)
        assert ours == theirs, (node, values)
    return True


@pytest.mark.parametrize("operator", OPERATORS.split()[:7])
@pytest.mark.parametrize("form", ["set: i = i {} j", "set: x = x {} y"])
def test_optimised_arithmetic(form, operator):
    assert compare(form.format(operator), members=5_000)


@pytest.mark.parametrize("form", [*UNARY.split(), "{} in [y, x]", "i in [{}, y]", "{} in [i, j]"])
def test_each_function(form):
    assert compare(f"set: y = ({form.replace('~', ' ').format('x')})")


def test_expressions():
    compared = []
    compare_expression(compared)
    assert sum(compared) > 0.7 * len(compared)


@settings(max_examples=100)
@given(EXPRESSIONS, st.sampled_from(["set: i = ", "set: x = ", "set: b = ", "check: ", "wait: "]))
def compare_expression(compared, expression, node):
    compared.append(compare(f"{node}({expression})"))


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
def test_a_crowd_refuses_by_name_what_it_cannot_hold(text, named):
    with pytest.raises(bt.FileError, match=named):
        bt.loads(text).spawn_many(1)
