"""The node that tells whether a variable has been written, even with the value that it had."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from bt_critters.compiler.assignments import target_of
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.values import Lifetime, Query, Var, lift
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer
from bt_critters.language.variables import BOOL, OBJECT

_OTHERWISE: dict[str, Answer] = {"failure": FAILURE, "running": RUNNING, "skipped": SKIPPED}


class _WriteWatch:
    """Stands in for one variable on a tree's class of blackboards, so that no other variable pays for this.

    For each blackboard, `written` says whether the variable was written since each node last looked.
    """

    def __init__(self, plain: Any) -> None:
        self._plain = plain
        self.written: WeakKeyDictionary[Any, dict[int, bool]] = WeakKeyDictionary()

    def __get__(self, board: Any, owner: type) -> Any:
        return self if board is None else self._plain.__get__(board, owner)

    def __set__(self, board: Any, value: Any) -> None:
        self._plain.__set__(board, value)
        if nodes := self.written.get(board):
            nodes.update(dict.fromkeys(nodes, True))


def _was_written(agent: Any, name: str, node: int, last: Any) -> bool:
    """`last` is 0 before the node's first look, and then a list of the value that it saw."""
    board = agent.blackboard
    watch = getattr(type(board), name)
    if not isinstance(watch, _WriteWatch):
        setattr(type(board), name, watch := _WriteWatch(watch))
    nodes, value = watch.written.setdefault(board, {}), board[name]
    written, nodes[node] = nodes.get(node), False
    if value is None or not last:
        return value is not None
    # After a restore or a reload, the blackboard is a new one, and only the value can tell.
    return (value is not last[0] and repr(value) != repr(last[0])) if written is None else written


@node_kind(
    "if_written",
    "decorator",
    Form.EXPRESSION,
    Field(
        "otherwise", Form.TEXT, "The answer if it was not. The default is failure.", words=tuple(_OTHERWISE)
    ),
    Field("child", Form.NODE, "The node to run if it was. Without one, the answer is success."),
)
def if_written(plan: Lowering) -> None:
    """BehaviorTree.CPP's WasEntryUpdated, SkipUnlessUpdated and WaitValueUpdate.

    It goes on only if this variable has been given a value, other than null, since the node last looked.
    """
    variable = target_of(plan.translator(plan.node.value), plan.node.value.syntax)
    if plan.compilation.numeric:
        raise ValueFault("a crowd does not record when a variable is written", "use single agents")
    if not isinstance(variable, Var) or variable.shared:
        raise ValueFault("`if_written` watches one of the agent's own variables", "name one")
    last, waiting = plan.slot("last", OBJECT, Lifetime.AGENT), plan.slot("waiting")
    with plan.when(~waiting):
        arguments = (lift(variable.variable.name), lift(plan.place.index), last)
        written = plan.temporary(Query(Leaf("if_written", Style.FUNCTION, _was_written), arguments, (), BOOL))
        plan.assign(last, Query(Leaf("if_written", Style.PURE, lambda seen: [seen]), (variable,), (), OBJECT))
        with plan.when(~written):
            plan.remark("it has not been written")
            plan.answer(_OTHERWISE[plan.node.fields.get("otherwise", "failure")])
    for child in plan.children():
        plan.assign(waiting, 1)
        plan.relay(child)
    plan.answer(SUCCESS)
