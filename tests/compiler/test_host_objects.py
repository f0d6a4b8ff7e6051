import math
from types import ModuleType, SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt


class Npc:
    health = 5

    def __init__(self):
        self.on_death = self.is_dead

    def is_dead(self):
        return False


@pytest.mark.parametrize("trace", [False, True])
@pytest.mark.parametrize(
    "node",
    [
        "check: context.is_dead",
        "check: not context.is_dead",
        "wait_until: context.health and context.is_dead",
        "check: 1 if context.is_dead else 0",
        "check: bool(context.is_dead) == true",
    ],
)
def test_a_method_is_not_taken_for_a_true_condition(node, trace):
    with pytest.raises(bt.TickError, match="`is_dead` is a method"):
        bt.loads(f"tree:\n  {node}").spawn(Npc(), trace=trace).tick()


def test_an_attribute_that_holds_a_callback_may_be_tested():
    assert bt.loads("tree: {check: context.on_death}").spawn(Npc()).tick() == bt.SUCCESS


def test_a_misspelt_attribute_is_blamed_on_its_guard_with_a_suggestion():
    with pytest.raises(bt.TickError, match=r"(?s)`when: context.helth < 3`.*did you mean `health`"):
        bt.loads("tree: {when: context.helth < 3, wait: 1}").spawn(Npc()).tick()


@pytest.mark.parametrize("node", ["do: context.heal()", "check: (context - 1).length() < 2"])
def test_calling_a_method_says_to_use_a_leaf(node):
    with pytest.raises(bt.FileError, match=r"(?s)cannot call methods.*leaf"):
        bt.loads(f"tree:\n  {node}", {})


def test_functions_that_take_no_agent_may_be_in_the_module_of_leaves():
    module = ModuleType("leaves")
    module.complex, module.dist = complex, bt.function(math.dist)
    module.double = bt.function(lambda number: 2 * number)
    text = "tree:\n  check: double(dist([0, 0], [3, 4])) == complex(10, 1).real"
    assert bt.loads(text, module, functions={"complex": complex}).spawn().tick() == bt.SUCCESS
    assert module.dist((0,), (2,)) == module.double(1)


def test_a_leaf_that_ticks_its_own_agent_is_told_so():
    with pytest.raises(bt.TickError, match="ticks its own agent"):
        bt.loads("tree: {do: again}", {"again": lambda agent: agent.tick()}).spawn().tick()


def test_every_reset_undoes_writes_to_a_list_that_was_given():
    tree = bt.loads("blackboard: {stock: null}\ntree:\n  set: stock[0] += 1")
    agent = tree.spawn(blackboard={"stock": [1]})
    for _ in range(2):
        agent.tick()
        agent.reset()
        assert agent.blackboard.stock == [1]


def test_the_stream_is_not_reseeded_in_vain():
    with pytest.raises(bt.Error, match="reseed"):
        bt.loads("tree: success").spawn().random.seed(1)


NUMBERS = st.integers(-(2**65), 2**65) | st.integers(-3, 3) | st.floats(allow_nan=False) | st.booleans()


@pytest.mark.parametrize("default", [0, 0.0, False])
@given(number=NUMBERS)
def test_a_hosts_number_is_stored_exactly_or_refused(default, number):
    text = f"blackboard: {{kept: {default}}}\ntree: {{set: kept = context.number}}"
    agent, kind = bt.loads(text).spawn(SimpleNamespace(number=number)), type(default)
    is_in_range = -(2**63) <= number < 2**63 or kind is type(number) is float
    if is_in_range and kind(number) == number:
        agent.tick()
        assert repr(agent.blackboard.kept) == repr(kind(number))
    else:
        with pytest.raises(bt.TickError):
            agent.tick()


@pytest.mark.parametrize("base", ["big", "context.big"])
def test_a_power_past_the_largest_float_is_a_fault(base):
    tree = bt.loads(f"blackboard: {{big: 1e200}}\ntree:\n  check: hypot({base}, 1) > 0")
    with pytest.raises(bt.TickError, match="past the limit of a float"):
        tree.spawn(SimpleNamespace(big=1e200)).tick()
