"""A lone expression, such as a formula or a breakpoint, compiled as a tree's own are."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.values import Op, Value, lift
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import Form, NodeKind
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.status import SUCCESS
from bt_critters.language.variables import OBJECT, Type


def compile_expression(
    expression: Expression,
    names: Mapping[str, Type],
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Callable[[Mapping[str, Any]], Any]:
    """A function that gives the expression's value, from a mapping that has a value for each name it reads.

    `names` may hide built-in ones such as `now`, and may be dotted, as `shared.alarm` is. The mapping is
    indexed only as each name is read. Faults raise a FileError at once, or a TickError from the function.
    """

    def item(name: str, of_type: Type) -> Value:
        return Op("index", (Op("index", (Op("context", (), OBJECT), lift(0)), OBJECT), lift(name)), of_type)

    def lower(plan: Lowering) -> None:
        plan.context = plan.context._replace(scope={name: item(name, names[name]) for name in names})
        plan.assign(Op("index", (Op("context", (), OBJECT), lift(1)), OBJECT), plan.value(expression))
        plan.answer(SUCCESS)

    kind = NodeKind("expression", "action", Form.EXPRESSION, "", lower)
    root = Node(kind, {kind.name: expression}, expression.position)
    tree = Tree(Definition(kind.name, root), {}, functions)
    idle = [tree.spawn(seed=0)]

    def evaluate(values: Mapping[str, Any]) -> Any:
        try:
            agent = idle.pop()
        except IndexError:  # Another thread has it, or the last call raised.
            agent = tree.spawn(seed=0)
        agent.context = given_and_found = [values, None]
        agent.tick()
        idle.append(agent)
        return given_and_found[1]

    return evaluate
