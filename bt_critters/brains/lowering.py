"""A network as the Plan's arithmetic, so that a `brain` node runs, traces and saves like any other."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import TYPE_CHECKING

from bt_critters.agents.code import as_code
from bt_critters.base.errors import Error, FileError
from bt_critters.brains.network import Network, NeuronStep, unknown_activation
from bt_critters.brains.neurons import (
    ACTIVATIONS,
    FOLDS,
    WITH_MEMORY,
    HiddenNode,
    checked_output,
    empty_total,
    syntax_of,
)
from bt_critters.compiler import names
from bt_critters.compiler.leaves import Host, Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Site
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Lifetime, Query, Value, apply, lift
from bt_critters.language.expressions import Expression
from bt_critters.language.variables import FLOAT, INT, NUMBERS, Type

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace

MAX_MEDIAN_INPUTS = 32
# Both back ends recurse along a sum.
_TERMS_PER_STATEMENT = 20


def traced_values(tick: TickTrace, index: int) -> dict[str, float]:
    """Each live node's value on a tick, in the `brain` node at `index`. Empty if it was not reached."""
    noted = ((tick.plan.events[note[0]], note[1]) for note in tick.notes if isinstance(note, tuple))
    return {
        event.subject: float(value) for event, value in noted if event.subject and event.place.index == index
    }


def lower_network(plan: Lowering, network: Network) -> dict[str, Cell]:
    """Write one step of the network, and give the cells that then hold its outputs."""
    # Roles are by name, so that a reload carries each neuron's memory over to a rewired brain.
    memory = {
        place: plan.slot(f"last {network.live[place]}", FLOAT, Lifetime.AGENT) for place in network.remembered
    }
    values = [plan.temporary(_input(plan, network, name)) for name in network.inputs]
    plan.site = Site(plan.place)
    z = plan.temporary(lift(0.0))
    for place, step in enumerate(network.steps, len(values)):
        weighted = [
            (memory if delayed else values)[source] * weight for source, weight, delayed in step.terms
        ]
        total = _aggregate(plan, network, step, weighted, z)
        _, bias, response, _ = step.neuron
        plan.assign(z, (total if response == 1 else total * response) + bias)
        if step.neuron.activation in WITH_MEMORY:
            last_z = plan.slot(f"last z of {step.name}", FLOAT, Lifetime.AGENT)
            formula = ACTIVATIONS[step.neuron.activation]
            values.append(plan.temporary(_formula(plan, formula, z=z, last=memory[place], last_z=last_z)))
            plan.assign(last_z, z)
        elif step.neuron.activation in ACTIVATIONS:
            values.append(plan.temporary(_formula(plan, ACTIVATIONS[step.neuron.activation], z=z)))
        else:
            values.append(_custom_neuron(plan, network, step, z))
    for place, slot in memory.items():
        plan.assign(slot, values[place])
    for name, value in zip(network.live, values, strict=True):
        plan.remark(f"{name} is {{}}", value, subject=name)
    return {name: values[place] for name, place in zip(network.outputs, network.output_places, strict=True)}


def _on_offer(plan: Lowering) -> str:
    definition = plan.compilation.definition
    variables = [name for name, variable in definition.blackboard.items() if variable.type in NUMBERS]
    shared = [name for name, value in names.all_shared(definition).items() if value.type in NUMBERS]
    sensors = [name + "(n)" * count for name, count in definition.dialect.sensors.items()]
    sensors += [*definition.dialect.memory_names, "mem[n]"] if sensors else []
    leaves = [name if "." in name else f"{name}()" for name in plan.compilation.host.names]
    return ", ".join([*plan.context.scope, *variables, *shared, *sensors, *leaves]) or "nothing"


def _input(plan: Lowering, network: Network, name: str) -> Value:
    try:
        reading = network.reading(name)
        return plan.translator(reading).typed(reading.syntax, FLOAT)
    except FileError as error:
        message = f"the input `{name}` cannot be bound: {error.message}"
        fix = f"{error.fix.rstrip('.')}{'' if error.fix.endswith('?') else '.'} On offer: {_on_offer(plan)}"
        plan.compilation.findings.add(FileError(error.position or plan.node.position, message, fix))
        return lift(0.0)


def _formula(plan: Lowering, formula: str, **scope: Value) -> Value:
    """With no host, so that a leaf which happens to be called `exp` or `log` changes nothing."""
    syntax = syntax_of(formula)
    compilation = replace(plan.compilation, host=Host({}))
    return Translator(compilation, plan.place, scope, Expression(formula, syntax)).value(syntax)


def _aggregate(
    plan: Lowering, network: Network, step: NeuronStep, weighted: list[Value], spare: Cell
) -> Value:
    aggregation = step.neuron.aggregation
    if not weighted:
        return lift(empty_total(aggregation))
    if aggregation == "median":
        if len(weighted) > MAX_MEDIAN_INPUTS:
            message = f"in a tree, a median has a limit of {MAX_MEDIAN_INPUTS} connections"
            raise network.error(step.name, message, "use `mean`, or run the brain as a module")
        return _median(plan, [plan.temporary(term) for term in weighted], spare)
    total = weighted[0]
    for count, term in enumerate(weighted[1:], 1):
        if aggregation != "sum" or count % _TERMS_PER_STATEMENT == 0:
            plan.assign(spare, total)
            total = spare
        total = total + term if aggregation == "sum" else _formula(plan, FOLDS[aggregation], a=total, b=term)
    return total / float(len(weighted)) if aggregation == "mean" else total


def _median(plan: Lowering, cells: list[Cell], spare: Cell) -> Value:
    """Select the lower half in order, with no branches."""
    for index, low in enumerate(cells[: len(cells) // 2 + 1]):
        for other in cells[index + 1 :]:
            plan.assign(spare, apply("min", FLOAT, low, other))
            plan.assign(other, apply("max", FLOAT, low, other))
            plan.assign(low, spare)
    return (cells[(len(cells) - 1) // 2] + cells[len(cells) // 2]) / 2.0


def _custom_neuron(plan: Lowering, network: Network, step: NeuronStep, z: Cell) -> Cell:
    """Write one step of a HiddenNode, and give the cell that then holds its output.

    Its attributes live in the agent's slots, so snapshots and crowds hold them.
    """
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
        self._tickets = itertools.count()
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
