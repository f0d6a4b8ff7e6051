"""Stand-ins for XML nodes whose meaning is not known. A tree with one draws, but does not run or convert."""

from __future__ import annotations

from dataclasses import dataclass

from bt_critters.base.errors import FileError, Finding, Findings
from bt_critters.compiler.lowering import Lowering
from bt_critters.model.kinds import Family, Field, Form, NodeKind
from bt_critters.model.nodes import Definition, Node
from bt_critters.model.status import FAILURE, RUNNING, SUCCESS

_CHILDREN = Field("children", Form.NODES, "The nodes under it.")


@dataclass(frozen=True)
class _Refusal:
    finding: Finding

    @property
    def error(self) -> FileError:
        return FileError(self.finding.position, self.finding.message, self.finding.fix)

    def __call__(self, plan: Lowering) -> None:
        if plan.compilation.host.leaves is not None:
            raise self.error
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
    kind = NodeKind(name, family, Form.TEXT, reason.message, _Refusal(reason), (_CHILDREN,))
    return Node(kind, {name: label, "children": children} if children else {name: label}, reason.position)


def refuse_untranslated(definition: Definition) -> None:
    """Raise one error that names every such node in the tree."""
    findings = Findings()
    unvisited = [definition.root, *(subtree.root for subtree in definition.subtrees.values())]
    while unvisited:
        node = unvisited.pop()
        unvisited += node.children
        if isinstance(node.kind.lower, _Refusal):
            findings.add(node.kind.lower.error)
    findings.raise_errors()
