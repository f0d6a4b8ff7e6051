"""A network as the Plan's arithmetic, so that a `brain` node runs, traces and saves like any other."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error, FileError
from bt_critters.compiler.leaves import Host, Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Site
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Lifetime, Query, Value, apply, choose, lift
from bt_critters.model.expressions import Expression
from bt_critters.model.variables import FLOAT, NUMBERS
from bt_critters.neural.network import Network, Step, unknown_activation
from bt_critters.neural.neurons import (
    ACTIVATIONS,
    FOLDS,
    WITH_MEMORY,
    HiddenNode,
    checked_output,
    empty_total,
    gather_neurons,
    syntax_of,
)

if TYPE_CHECKING:
    from bt_critters.runtime.tracing import TickTrace

MAX_MEDIAN_INPUTS = 32
# Both back ends recurse along a sum.
_TERMS_PER_STATEMENT = 20


def traced_values(tick: TickTrace, index: int) -> dict[str, float]:
    """Each live node's value on a tick, in the `brain` node at `index`. Empty if it was not reached."""
    remarks = (reason.text.rpartition(" is ") for reason in tick.reasons(index) if reason.result is None)
    live = set(tick.places[index].node.value.live)
    return {name: float(value) for name, _, value in remarks if name in live}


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
            values.append(_custom(plan, network, step, z))
    for place, slot in memory.items():
        plan.assign(slot, values[place])
    for name, value in zip(network.live, values, strict=True):
        plan.remark(f"{name} is {{}}", value)
    return {name: values[place] for name, place in zip(network.outputs, network.output_places, strict=True)}


def _on_offer(plan: Lowering) -> str:
    definition = plan.compilation.definition
    variables = [name for name, variable in definition.blackboard.items() if variable.type in NUMBERS]
    shared = [f"shared.{name}" for name, variable in definition.shared.items() if variable.type in NUMBERS]
    sensors = ["nearby(n)", "ahead(n)", "smell", "energy", "size", "mem[n]"] if definition.critter else []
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


def _aggregate(plan: Lowering, network: Network, step: Step, weighted: list[Value], spare: Cell) -> Value:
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


def _custom(plan: Lowering, network: Network, step: Step, z: Cell) -> Cell:
    """The neuron's attributes live in slots. Python is asked for its output and their next values."""
    host = plan.compilation.host
    offered = gather_neurons([*(host.leaves or {}).values(), *host.functions.values()])
    if (kind := offered.get(step.neuron.activation)) is None:
        if host.leaves is not None:
            raise unknown_activation(network, step.name, offered)
        return plan.temporary(Query(plan.compilation.leaf(step.neuron.activation), (z,), (), FLOAT))
    first = _attributes(kind())
    started = plan.slot(f"{step.name} started", lifetime=Lifetime.AGENT)
    slots = [plan.slot(f"{step.name}.{name}", FLOAT, Lifetime.AGENT) for name in first]
    before = [choose(started, slot, float(value)) for slot, value in zip(slots, first.values(), strict=True)]
    leaf = Leaf(f"{kind.name} neuron", Style.PURE, _part_of_step(kind, first))
    leaf = plan.compilation.leaves.setdefault(leaf.name, leaf)
    output, *after = [
        plan.temporary(Query(leaf, (lift(part), z, *before), (), FLOAT)) for part in range(len(slots) + 1)
    ]
    for slot, value in zip(slots, after, strict=True):
        plan.assign(slot, value)
    plan.assign(started, 1)
    return output


def _attributes(node: HiddenNode) -> dict[str, Any]:
    defaults = {name: getattr(node, name) for name in dir(type(node)) if not hasattr(HiddenNode, name)}
    attributes = {name: value for name, value in defaults.items() if isinstance(value, int | float)} | vars(
        node
    )
    for name, value in attributes.items():
        if not isinstance(value, int | float):
            message = f"in a tree, a neuron's attributes must be numbers, and `{node.name}.{name}` is not"
            raise FileError(None, message, "keep its state in numbers, or run the brain as a module")
    return attributes


def _part_of_step(kind: type[HiddenNode], first: dict[str, Any]) -> Any:
    @lru_cache(maxsize=1)
    def step(z: float, *state: float) -> list[float]:
        node = kind.__new__(kind)
        for (name, original), value in zip(first.items(), state, strict=True):
            if value != getattr(kind, name, None):
                setattr(node, name, type(original)(value) if value % 1 == 0 else value)
        output = checked_output(node, z)
        if added := vars(node).keys() - first.keys():
            raise Error(f"the neuron `{kind.name}` gained the attribute `{min(added)}`; set it in __init__")
        return [output, *[float(getattr(node, name)) for name in first]]

    def part_of_step(part: int, z: float, *state: float) -> float:
        return step(z, *state)[part]

    return part_of_step
