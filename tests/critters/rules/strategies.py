"""Random rule programs, for Hypothesis."""

from hypothesis import strategies as st

from bt_critters.critters.rules.syntax import (
    COMPARISONS,
    CONNECTIVES,
    LOOK_UPS,
    MAX_LITERAL,
    OPERATORS,
    number,
    syntax,
)
from bt_critters.critters.rules.words import ACTIONS


def nodes(words, *parts):
    return st.builds(syntax, st.sampled_from(list(words)), *parts)


numbers = st.builds(number, st.integers(0, 12) | st.sampled_from([65536, MAX_LITERAL]))
arithmetic = st.recursive(
    numbers, lambda inner: nodes(OPERATORS, inner, inner) | nodes(["negate"], inner), max_leaves=8
)
expressions = st.recursive(
    numbers | nodes(["smell"]),
    lambda inner: nodes(OPERATORS, inner, inner) | nodes([*LOOK_UPS, "negate"], inner),
    max_leaves=4,
)
conditions = st.recursive(
    nodes(COMPARISONS, expressions, expressions), lambda inner: nodes(CONNECTIVES, inner, inner), max_leaves=4
)
actions = nodes(word for word in ACTIONS if word != "serve") | nodes(["serve"], expressions)
rules = st.builds(
    lambda condition, updates, action: syntax("rule", condition, *updates, *action),
    conditions,
    st.lists(nodes(["update"], expressions, expressions), max_size=2),
    st.lists(actions, max_size=1),
)
programs = st.lists(rules, min_size=1, max_size=3).map(lambda chosen: syntax("program", *chosen))
