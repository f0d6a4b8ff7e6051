"""A tree as lines of text."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from bt_critters.base.errors import printable
from bt_critters.drawing.captions import heading, is_rule_list, notes, options, outcome_of
from bt_critters.drawing.subtrees import Arguments, Folding
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import Place, outline

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace


def tree_text(
    definition: Definition,
    tick: TickTrace | None = None,
    *,
    folded: Collection[int | str] = (),
    subtrees_once: bool = False,
) -> str:
    """One line for each node. With `tick`, a margin shows what each node answered."""
    lines = []
    root = outline(definition)[0]
    folding, arguments = Folding(root, folded, subtrees_once, tick), Arguments()

    def add(place: Place, lead: str, indent: str) -> None:
        values = (
            [] if folding.stands_for_others(place) else arguments.of_guard(place) + arguments.of_body(place)
        )
        asides = ", ".join(filter(None, dict.fromkeys([*values, folding.remark(place)])))
        text = printable(" ".join(_describe(place).split()))
        lines.append(_margin(place, tick) + lead + text + (f"  # {printable(asides)}" if asides else ""))
        if folding.hides_children(place):
            return
        numbered = is_rule_list(place.node.kind)
        for number, child in enumerate(place.children, 1):
            branch, trunk = ("└─ ", "   ") if number == len(place.children) else ("├─ ", "│  ")
            count = f"{number}. " if numbered else ""
            add(child, indent + branch + count, indent + trunk + " " * len(count))

    add(root, "", "")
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
