"""From a Definition to a finished Plan: lower the nodes, number the slots, and tidy the blocks."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter

from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Findings
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.leaves import Host
from bt_critters.compiler.lowering import lower_root
from bt_critters.compiler.plan import Assign, Block, Finish, Jump, Plan, Site, Span
from bt_critters.compiler.tidying import reachable, tidy
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import Place, outline
from bt_critters.language.status import SKIPPED, SUCCESS, Status


@without_collection()
def make_plan(
    definition: Definition,
    host: Host | None = None,
    *,
    tracing: bool = False,
    numeric: bool = False,
    findings: Findings | None = None,
) -> Plan:
    """Lower a tree. Errors are raised, unless `findings` is given to collect them with the warnings.

    `tracing` adds the events that a trace records and changes no slot. Pass `numeric` for the machine.
    """
    places = outline(definition)
    compilation = Compilation(definition, host or Host(), findings or Findings(), tracing, numeric)
    root = lower_root(compilation, places[0])
    if findings is None:
        compilation.findings.raise_errors()

    start = Block(Jump([root.blocks[0]]))
    if (ticks := compilation.tick_counter) is not None:
        start.statements.append(Assign(ticks, ticks + 1, Site(places[0])))
    for answer, block in root.exits.items():
        block.exit = Finish([], SUCCESS if answer is SKIPPED else Status(answer))
    blocks = reachable([start, *root.blocks, *root.exits.values()])
    live = set(blocks)

    slots, spans = _number_slots(compilation.cells, places)
    return Plan(
        definition,
        places,
        tidy(blocks, spans),
        slots,
        _number_temporaries(compilation.cells, places),
        sorted(compilation.actions, key=lambda start: start.slot.number),
        spans,
        compilation.events,
        compilation.leaves,
        compilation.conditions,
        answers=[frozenset(compilation.exits.get(place.index, ())) for place in places],
        reached=[compilation.entries.get(place.index) in live for place in places],
    )


def _number_slots(cells: list[Cell], places: list[Place]) -> tuple[list[Cell], list[Span]]:
    """Order slots by place, so that a halt of any branch touches two unbroken ranges."""

    def lasting(*lifetimes: Lifetime) -> list[Cell]:
        return sorted((cell for cell in cells if cell.lifetime in lifetimes), key=lambda cell: cell.place)

    actions, cleared = lasting(Lifetime.ACTION), lasting(Lifetime.RUN, Lifetime.UNTIL_HALT)
    slots = [*actions, *cleared, *lasting(Lifetime.AGENT)]
    for number, slot in enumerate(slots):
        slot.number = number

    ends = [0] * len(places)
    for place in reversed(places):
        ends[place.index] = ends[place.children[-1].index] if place.children else place.index + 1

    def ranges(group: list[Cell], offset: int) -> list[range]:
        owners = [cell.place for cell in group]
        return [
            range(offset + bisect_left(owners, index), offset + bisect_left(owners, end))
            for index, end in enumerate(ends)
        ]

    return slots, list(map(Span, ranges(actions, 0), ranges(cleared, len(actions))))


def _number_temporaries(cells: list[Cell], places: list[Place]) -> int:
    """Stack each node's temporaries above its parent's, so that siblings share them."""
    temporaries = [cell for cell in cells if cell.lifetime is Lifetime.TICK]
    counts = Counter(cell.place for cell in temporaries)
    tops = [0] * len(places)
    for place in places:
        tops[place.index] = (tops[place.parent.index] if place.parent else 0) + counts[place.index]
    for cell in temporaries:
        cell.number = tops[cell.place] - counts[cell.place]
        counts[cell.place] -= 1
    return max(tops)
