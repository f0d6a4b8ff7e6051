"""What all the nodes of one tree share while it is lowered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

from bt_critters.base.errors import Findings, Position
from bt_critters.base.limits import MAX_TREE_PARTS
from bt_critters.compiler.clean_ups import CleanUps
from bt_critters.compiler.leaves import Host, Leaf, Style
from bt_critters.compiler.mailboxes import Listeners
from bt_critters.compiler.plan import Block, Condition, Event, Reception, Start
from bt_critters.compiler.values import Cell, Lifetime, Value
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import too_many_parts
from bt_critters.language.status import Answer
from bt_critters.language.variables import INT, Type


@dataclass
class Compilation:
    """`numeric` is for the machine, where a query's value must have a known type.

    A tree that is lowered as a guest has a `holder`.
    """

    definition: Definition
    host: Host
    findings: Findings
    tracing: bool = False
    numeric: bool = False
    holder: Reception | None = None
    reception: Reception | None = None
    clean_ups: CleanUps = field(default_factory=CleanUps)
    listeners: Listeners = field(default_factory=Listeners)
    cells: list[Cell] = field(default_factory=list)
    actions: list[Start] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    leaves: dict[str, Leaf] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    entries: dict[int, Block] = field(default_factory=dict)
    exits: dict[int, dict[Answer, Block]] = field(default_factory=dict)
    tree_slots: dict[str, Cell] = field(default_factory=dict)
    scopes: dict[int, Mapping[str, Value]] = field(default_factory=dict)
    parts: int = 0

    def cell(self, of_type: Type, lifetime: Lifetime, place: int, role: str = "") -> Cell:
        self.cells.append(Cell(of_type, lifetime, place, role))
        return self.cells[-1]

    def write_out(self, parts: int) -> None:
        """Count what is copied to each place that names it, as a constant list is."""
        self.parts += parts
        if self.parts > MAX_TREE_PARTS:
            self.findings.add(too_many_parts(self.definition.root.position))
            self.findings.raise_errors()

    def event(self, event: Event) -> int:
        self.events.append(event)
        return len(self.events) - 1

    def leaf(self, name: str, builtins: tuple[str, ...] = (), position: Position | None = None) -> Leaf:
        """`builtins` are the language's own words that `name`, written at `position`, may be a slip for."""
        if name not in self.leaves:
            # If it is missing, this stays, so that only its first use is reported.
            self.leaves[name] = Leaf(name, Style.UNBOUND)
            self.leaves[name] = self.host.find(name, builtins)
            is_trusted = self.definition.dialect.actions and self.leaves[name].style is Style.UNBOUND
            if is_trusted and (close := get_close_matches(name.lower(), builtins, n=1, cutoff=0.8)):
                self.findings.warn(
                    position, f"`{name}` is taken for a Python leaf", f"did you mean `{close[0]}`?"
                )
        return self.leaves[name]

    def tree_slot(self, role: str, lifetime: Lifetime = Lifetime.AGENT, of_type: Type = INT) -> Cell:
        """The one slot with this role, for all the nodes that ask for it."""
        if role not in self.tree_slots:
            self.tree_slots[role] = self.cell(of_type, lifetime, 0, role)
            self.tree_slots[role].of_tree = True
        return self.tree_slots[role]
