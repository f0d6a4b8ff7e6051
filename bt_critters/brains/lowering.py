"""A network as the Plan's arithmetic, so that a `brain` node runs, traces and saves like any other."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from bt_critters.base.errors import FileError
from bt_critters.brains.custom_lowering import lower_custom_neuron
from bt_critters.brains.network import Network, Step
from bt_critters.brains.neurons import (
    ACTIVATIONS,
    FOLDS,
    WITH_MEMORY,
    empty_total,
    syntax_of,
)
from bt_critters.compiler.leaves import Host
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Site
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Lifetime, Value, apply, lift
from bt_critters.language.expressions import Expression
from bt_critters.language.variables import FLOAT, NUMBERS

if TYPE_CHECKING:
    from bt_critters.agents.tracing import TickTrace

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
            values.append(lower_custom_neuron(plan, network, step, z))
    for place, slot in memory.items():
        plan.assign(slot, values[place])
    for name, value in zip(network.live, values, strict=True):
        plan.remark(f"{name} is {{}}", value, subject=name)
    return {name: values[place] for name, place in zip(network.outputs, network.output_places, strict=True)}


def _on_offer(plan: Lowering) -> str:
    definition = plan.compilation.definition
    variables = [name for name, variable in definition.blackboard.items() if variable.type in NUMBERS]
    shared = [f"shared.{name}" for name, variable in definition.shared.items() if variable.type in NUMBERS]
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
