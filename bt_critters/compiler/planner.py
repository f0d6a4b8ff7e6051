"""From a Definition to a finished Plan: lower the nodes, number the slots, and tidy the blocks."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter

from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Findings
from bt_critters.compiler.clean_ups import SWITCH, TURN, CleanUps
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.guests import as_guest
from bt_critters.compiler.leaves import Host
from bt_critters.compiler.lowering import IN_ROUTINE, TICKS, Child, Context, Lowering
from bt_critters.compiler.mailboxes import Listeners, Mailbox
from bt_critters.compiler.names import check_group_names
from bt_critters.compiler.plan import AFTER_RELOAD, BY_THE_HOST, HELD_UP, Event, Plan, Reception, SlotSpan
from bt_critters.compiler.tidying import reachable, tidy
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import Place, outline
from bt_critters.language.status import FAILURE, RUNNING


@without_collection()
def make_plan(
    definition: Definition,
    host: Host | None = None,
    *,
    tracing: bool = False,
    numeric: bool = False,
    findings: Findings | None = None,
    holder: Reception | None = None,
) -> Plan:
    """Lower a tree. Errors are raised, unless `findings` is given to collect them with the warnings.

    `tracing` adds the events that a trace records and changes no slot. Pass `numeric` for the machine.
    """
    places = outline(definition)
    compilation = Compilation(definition, host or Host(), findings or Findings(), tracing, numeric, holder)
    check_group_names(definition, compilation.findings)
    whole = lower_tree(compilation, places)
    if findings is None:
        compilation.findings.raise_errors()
    blocks, routines = reachable(whole.as_program()), compilation.clean_ups.routines
    live = {*blocks, *(block for routine in routines for block in reachable(routine.blocks))}
    slots, spans = _number_slots(compilation.cells, places)
    for routine in routines:
        routine.blocks = tidy(reachable(routine.blocks), spans)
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
        routines=routines,
        clean_up_switch=compilation.tree_slots.get(SWITCH),
        owed=[each.owed for each in compilation.clean_ups.closings.values() if each.owed is not None],
        queues={name: mailbox.queue for name, mailbox in compilation.listeners.mailboxes.items()},
        reception=compilation.reception,
    )


def lower_tree(compilation: Compilation, places: list[Place]) -> Child:
    """The root, with what each tick does before and after it."""
    mailboxes = [Mailbox(compilation, event) for event in compilation.definition.events.values()]
    compilation.listeners = Listeners({mailbox.event.name: mailbox for mailbox in mailboxes})
    compilation.clean_ups = CleanUps.among(places, compilation.host)
    plan = Lowering(compilation, places[0], Context({}))
    root = plan.child(places[0])
    if compilation.holder:
        return as_guest(plan, root)

    def count(role: str) -> None:
        if (counter := compilation.tree_slots.get(role)) is not None:
            counter.is_count = True
            plan.assign(counter, counter + 1)

    count(TURN)
    for mailbox in mailboxes:
        mailbox.begin_tick(plan)
    if compilation.clean_ups.owing:
        _after_a_halt(plan)
    count(TICKS)
    for answer in plan.tick(root, skips=True):
        for mailbox in mailboxes:
            mailbox.end_tick(plan)
        plan.answer(answer)
    return plan.finish(traced=False)


def _after_a_halt(plan: Lowering) -> None:
    """The host's halt leaves no node to wait for what is owed, so the tree does before it starts again."""
    switch = plan.compilation.tree_slot(SWITCH)
    with plan.when(switch):
        if plan.compilation.tracing:
            with plan.when(switch != AFTER_RELOAD):
                plan.note(Event(plan.place, "halt", subject=BY_THE_HOST))
        with plan.when(plan.compilation.clean_ups.run(plan, [plan.place])):
            plan.note_answer(plan.place, RUNNING)
            plan.remark("waiting for a clean-up to finish", subject=HELD_UP)
            plan.answer(RUNNING)
        for is_halted in plan.either(switch != AFTER_RELOAD):
            plan.assign(switch, 0)
            if is_halted:
                plan.note_answer(plan.place, FAILURE)
                plan.answer(FAILURE)


def _number_slots(cells: list[Cell], places: list[Place]) -> tuple[list[Cell], list[SlotSpan]]:
    """Order slots by place, so that a halt of any branch touches two unbroken ranges and no clean-up."""

    def rank(place: int, of: int | None = None) -> int:
        return places[place if of is None else of].region * (len(places) + 1) + place

    def lasting(*lifetimes: Lifetime) -> list[Cell]:
        return sorted(
            (cell for cell in cells if cell.lifetime in lifetimes),
            key=lambda cell: math.inf if cell.is_task else rank(cell.place),
        )

    actions, cleared = lasting(Lifetime.ACTION), lasting(Lifetime.RUN, Lifetime.UNTIL_HALT)
    slots = [*actions, *cleared, *lasting(Lifetime.AGENT, Lifetime.QUEUE)]
    for number, slot in enumerate(slots):
        slot.number = number
    ends = [0] * len(places)
    for place in reversed(places):
        ends[place.index] = ends[place.children[-1].index] if place.children else place.index + 1
    bounds = [(rank(index), rank(end, index)) for index, end in enumerate(ends)]

    def ranges(group: list[Cell], offset: int) -> list[range]:
        owners = [rank(cell.place) for cell in group if not cell.is_task]
        return [
            range(offset + bisect_left(owners, low), offset + bisect_left(owners, end)) for low, end in bounds
        ]

    return slots, list(map(SlotSpan, ranges(actions, 0), ranges(cleared, len(actions))))


def _number_temporaries(cells: list[Cell], places: list[Place]) -> int:
    """Stack each node's temporaries above its parent's, so that siblings share them.

    A routine runs in the middle of other nodes, so it shares none.
    """
    temporaries: list[Cell] = []
    in_routines: list[Cell] = []
    for cell in cells:
        if cell.lifetime is Lifetime.TICK:
            (in_routines if cell.role == IN_ROUTINE or places[cell.place].region else temporaries).append(
                cell
            )
    counts = Counter(cell.place for cell in temporaries)
    tops = [0] * len(places)
    for place in places:
        tops[place.index] = (tops[place.parent.index] if place.parent else 0) + counts[place.index]
    for cell in temporaries:
        cell.number = tops[cell.place] - counts[cell.place]
        counts[cell.place] -= 1
    for number, cell in enumerate(in_routines, max(tops)):
        cell.number = number
    return max(tops) + len(in_routines)
