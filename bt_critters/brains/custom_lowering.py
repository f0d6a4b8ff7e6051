"""A HiddenNode inside a tree. Its attributes live in the agent's slots, so snapshots and crowds hold them."""

from __future__ import annotations

from itertools import count

from bt_critters.agents.code import as_code
from bt_critters.base.errors import Error, FileError
from bt_critters.brains.network import Network, Step, unknown_activation
from bt_critters.brains.neurons import HiddenNode, checked_output
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.values import Cell, Lifetime, Query, lift
from bt_critters.language.variables import FLOAT, INT, Type


def lower_custom_neuron(plan: Lowering, network: Network, step: Step, z: Cell) -> Cell:
    """Write one step of the neuron, and give the cell that then holds its output."""
    host, activation = plan.compilation.host, step.neuron.activation
    offered = as_code({**host.functions, **(host.leaves or {})}).neurons
    if activation not in offered:
        if host.leaves is not None:
            raise unknown_activation(network, step.name, offered)
        return plan.temporary(Query(plan.compilation.leaf(activation), (z,), (), FLOAT))
    calls = _Calls(offered[activation])

    def ask(function: str, of_type: Type, *arguments: Cell | int) -> Query:
        leaf = Leaf(f"{function} of the neuron {activation}", Style.PURE, getattr(calls, function))
        leaf = plan.compilation.leaves.setdefault(leaf.name, leaf)
        return Query(leaf, tuple(map(lift, arguments)), (), of_type)

    roles = [f"{step.name}.{name}{suffix}" for name in calls.defaults for suffix in (" is set", "")]
    slots = [plan.slot(role, FLOAT, Lifetime.AGENT) for role in roles]
    ticket = plan.temporary(ask("step", INT, z, *slots))
    for slot in reversed(slots):
        plan.assign(slot, ask("result", FLOAT, ticket))
    return plan.temporary(ask("result", FLOAT, ticket))


class _Calls:
    """A leaf gives one number, and a step makes several. So `step` keeps them, for `result` to hand out.

    A state has two numbers for each attribute: whether the neuron has set it, and its value. One that it has
    not set follows the class, so that an edited constant takes effect.
    """

    def __init__(self, kind: type[HiddenNode]) -> None:
        self._kind = kind
        self._tickets = count()
        self._results: dict[int, list[float]] = {}
        self._initial = vars(kind())
        shared = {name: getattr(kind, name) for name in dir(kind) if not hasattr(HiddenNode, name)}
        numbers = {name: value for name, value in shared.items() if isinstance(value, int | float)}
        self.defaults = numbers | self._initial
        for name, value in self._initial.items():
            if not isinstance(value, int | float):
                message = f"in a tree, a neuron's attributes must be numbers, and `{kind.name}.{name}` is not"
                raise FileError(None, message, "keep its state in numbers, or run the brain as a module")

    def step(self, z: float, *state: float) -> int:
        node = self._kind.__new__(self._kind)
        attributes = vars(node)
        attributes.update(self._initial)
        for (name, default), is_set, value in zip(
            self.defaults.items(), state[::2], state[1::2], strict=True
        ):
            if is_set:
                attributes[name] = _like(default, value)
        results = [checked_output(node, z)]
        if added := attributes.keys() - self.defaults.keys():
            raise Error(f"the neuron `{node.name}` gained the attribute `{min(added)}`; set it in __init__")
        for name in self.defaults:
            results += (float(name in attributes), float(attributes.get(name, 0)))
        ticket = next(self._tickets)
        self._results[ticket] = results
        return ticket

    def result(self, ticket: int) -> float:
        """The step's results, from the last to the first."""
        results = self._results[ticket]
        return results.pop() if len(results) > 1 else self._results.pop(ticket)[0]


def _like(default: float, value: float) -> float:
    """A slot's value as an int or a bool, where the attribute began as one and nothing is lost."""
    return type(default)(value) if value % 1 == 0 and type(default)(value) == value else value
