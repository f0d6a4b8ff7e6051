"""What a node says, in a diagram or a terminal. It all comes from the table of kinds."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from bt_critters.language.kinds import NAME, WHEN, Form, NodeKind
from bt_critters.language.nodes import Node, spell
from bt_critters.language.outline import Place
from bt_critters.nodes.events import on, send, wait_for
from bt_critters.nodes.rules import rules

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace

_FAMILY_SIGNS = {"sequence": "→", "selector": "?", "parallel": "⇉"}
_HOLDS_NODES = (Form.NODE, Form.NODES, Form.CASES)


class Outcome(NamedTuple):
    """What became of a node in a tick. The sign tells it without colour."""

    word: str
    sign: str
    hue: str


SUCCEEDED = Outcome("success", "✓", "green")
FAILED = Outcome("failure", "✗", "red")
RUNS = Outcome("running", "▶", "blue")
HALTED = Outcome("halted", "■", "amber")
WAITS = Outcome("waiting", "…", "teal")
SKIPPED = Outcome("skipped", "»", "grey")
OUTCOMES = {outcome.word: outcome for outcome in (RUNS, WAITS, SUCCEEDED, FAILED, HALTED, SKIPPED)}


def outcome_of(place: Place, tick: TickTrace) -> Outcome | None:
    """None if the tick left the node alone. A node that was running when halted counts as halted."""
    answer = tick.statuses.get(place.index)
    if place.index in tick.running and (
        answer is None or (place.index in tick.held_up and not place.children)
    ):
        return WAITS
    outcome = None if answer is None else OUTCOMES[answer.name.lower()]
    return HALTED if place.index in tick.halted and outcome in (None, RUNS) else outcome


def is_rule_list(kind: NodeKind) -> bool:
    return kind is rules


def sign(kind: NodeKind) -> str:
    if kind in (on, wait_for, send):
        return "↯"
    return "" if is_rule_list(kind) else _FAMILY_SIGNS.get(kind.family, "")


def argument(node: Node) -> str:
    """What follows the kind's own key, unless that is the node's children."""
    return "" if node.value is None or node.kind.form in _HOLDS_NODES else spell(node.value)


def heading(node: Node) -> str:
    """The word `finally` is kept for the branch that is the clean-up."""
    if node.kind.cleans_up:
        return "with clean-up"
    return f"{node.kind.name}: {argument(node)}" if argument(node) else node.kind.name


def options(node: Node) -> list[str]:
    """The node's own settings, such as `resume: true`."""
    return [
        f"{field.key}: {spell(node.fields[field.key])}"
        for field in node.kind.fields.values()
        if field.key in node.fields
        and field.key not in (NAME.key, WHEN.key, node.kind.name)
        and field.form not in _HOLDS_NODES
    ]


def notes(place: Place) -> list[str]:
    """What the node is to its parent: its role, score or weight."""
    given = place.node.fields
    fields = place.parent.node.kind.child_options if place.parent else ()
    role = [place.role] if place.role else []
    return role + [f"{field.key}: {spell(given[field.key])}" for field in fields if field.key in given]
