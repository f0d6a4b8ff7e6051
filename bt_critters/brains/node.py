"""The node through which a neural brain steers a tree. Only such trees load the neural package."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bt_critters.base import documents
from bt_critters.base.errors import FileError, suggest
from bt_critters.base.files import neighbour
from bt_critters.compiler import names
from bt_critters.compiler.assignments import is_writable
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.values import Cell, Value, apply
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.nodes import spell
from bt_critters.language.status import SUCCESS
from bt_critters.language.variables import BOOL, INT, NUMBERS
from bt_critters.nodes.choices import MARGIN, run_best

if TYPE_CHECKING:
    from bt_critters.brains.network import Network

CHOOSE = Field("choose", Form.CASES, "The node to run for each of the brain's outputs.")


def read_brain(value: documents.Value) -> Network:
    """The value of a `brain` key: a file, found from the tree's own, or a brain written in place."""
    from bt_critters.brains.network_file import load_network, read_network

    if not isinstance(value, documents.Scalar):
        return read_network(value)
    return load_network(neighbour(value.text, value.position, "brain file"))


@node_kind("brain", "choice", Form.BRAIN, CHOOSE, MARGIN, reactive=True, read=read_brain)
def brain(plan: Lowering) -> None:
    """Steps a neural brain, runs the child whose output is highest, and tries the next best if it fails.

    An output that is not under `choose` sets the variable of its name.
    """
    from bt_critters.brains.lowering import lower_network

    network: Network = plan.node.value
    cases = plan.node.fields.get("choose", ())
    chosen = [spell(case.value) for case in cases]
    outputs = lower_network(plan, network)
    for name, case in zip(chosen, cases, strict=True):
        if name not in outputs:
            message = f"the brain `{network}` has no output `{name}`"
            raise FileError(case.node.position, message, suggest(name, outputs))
    offered = _settable_numbers(plan)
    for name, output in outputs.items():
        if name in chosen:
            continue
        if name not in offered:
            choice = f"`{name}: {{do: {name}}}`"
            place = "under `choose`" if cases else "under a `choose:` beside `brain:`"
            fix = f"add a line such as {choice} {place}, or declare a number of that name"
            fix += f". On offer: {', '.join([*chosen, *offered])}" if chosen or offered else ""
            message = f"the output `{name}` of `{network}` is bound to nothing"
            raise FileError(plan.node.position, message, fix)
        _write(plan, offered[name], output)
    if not cases:
        plan.answer(SUCCESS)
        return
    scores = {place.index: outputs[name] for place, name in zip(plan.place.children, chosen, strict=True)}
    run_best(plan, lambda child: scores[child.place.index])


def _settable_numbers(plan: Lowering) -> dict[str, Value]:
    definition, scope = plan.compilation.definition, plan.context.scope
    variables = {name: names.look_up(name, scope, definition) for name in (*scope, *definition.blackboard)}
    variables |= names.all_shared(definition)
    return {
        written: variable
        for written, variable in variables.items()
        if variable is not None and is_writable(variable) and variable.type in NUMBERS
    }


def _write(plan: Lowering, variable: Value, output: Cell) -> None:
    from bt_critters.brains.network import THRESHOLD

    if variable.type == BOOL:
        plan.assign(variable, output > THRESHOLD)
    else:
        plan.assign(variable, apply("round", INT, output) if variable.type == INT else output)
