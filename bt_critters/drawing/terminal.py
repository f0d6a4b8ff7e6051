"""A tree as lines of text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bt_critters.base.errors import printable
from bt_critters.drawing.captions import heading, is_rule_list, notes, options, outcome_of
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import Place, outline

if TYPE_CHECKING:
    from bt_critters.agents.tracing import TickTrace


def tree_text(definition: Definition, tick: TickTrace | None = None) -> str:
    """One line for each node. With `tick`, a margin shows what each node answered."""
    lines = []

    def add(place: Place, lead: str, indent: str) -> None:
        lines.append(_margin(place, tick) + lead + printable(" ".join(_describe(place).split())))
        numbered = is_rule_list(place.node.kind)
        for number, child in enumerate(place.children, 1):
            branch, trunk = ("└─ ", "   ") if number == len(place.children) else ("├─ ", "│  ")
            count = f"{number}. " if numbered else ""
            add(child, indent + branch + count, indent + trunk + " " * len(count))

    add(outline(definition)[0], "", "")
    return "\n".join(lines)


def _margin(place: Place, tick: TickTrace | None) -> str:
    if tick is None:
        return ""
    outcome = outcome_of(place, tick)
    return (f"{outcome.sign} {outcome.word}" if outcome else "").ljust(11)


def _describe(place: Place) -> str:
    node = place.node
    text = ", ".join([heading(node), *options(node)])
    if node.name:
        text = f"{node.name} ({text})"
    if node.when:
        text = f"when {node.when} → {text}"
    return f"[{', '.join(said)}] {text}" if (said := notes(place)) else text
