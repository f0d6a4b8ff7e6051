"""Stand-ins for XML nodes whose meaning is not known. A tree with one draws, but does not run or convert."""

from __future__ import annotations

from dataclasses import dataclass

from bt_critters.base.errors import FileError, Finding
from bt_critters.compiler.lowering import Lowering
from bt_critters.language.kinds import Family, Field, Form, NodeKind
from bt_critters.language.nodes import Node
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS

_CHILDREN = Field("children", Form.NODES, "The nodes under it.")


@dataclass(frozen=True)
class _Refusal:
    finding: Finding

    def __call__(self, plan: Lowering) -> None:
        if plan.compilation.host.leaves is not None:
            raise FileError(*self.finding[:3])
        # A tree with an unbound leaf is lowered again, with leaves, before it runs.
        plan.compilation.leaf(f"<{plan.node.value}>")
        plan.has_leaves = True
        # Nothing is known of its answers, so checks must find each of them, and each child, possible.
        for child in plan.children():
            with plan.when(plan.clock > 0):
                for _ in plan.tick(child, skips=True):
                    pass
        for moment, answer in enumerate((SUCCESS, FAILURE)):
            with plan.when(plan.clock == moment):
                plan.answer(answer)
        plan.answer(RUNNING)


def untranslated(label: str, family: Family, children: tuple[Node, ...], reason: Finding) -> Node:
    name = "outside_subtree" if family == "subtree" else "untranslated"
    kind = NodeKind(name, family, Form.TEXT, reason.message, _Refusal(reason), (_CHILDREN,), refusal=reason)
    return Node(kind, {name: label, "children": children} if children else {name: label}, reason.position)
