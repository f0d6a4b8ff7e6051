"""Guesses at states that are never reached. IC3 is slow to find these, and a wrong one is only dropped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, permutations

from bt_critters.authoring.verification.cubes import Cube
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.symbols import Known, Open, Symbol
from bt_critters.authoring.verification.terms import Term, number
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.outline import Place

_MOST_NUMBERS_BOUNDED, _MOST_NUMBERS_ORDERED = 30, 16
_NEAREST_POINTERS = 3


def hunches(model: Model, registers: Collection[Term]) -> Iterator[list[Cube]]:
    """Sets to be tried in turn, of cubes that tell only of these registers."""
    bounds = _of_numbers(model, [it for it in registers if it.sort != "Bool"])
    yield bounds
    yield [*_of_slots(model, registers)]
    yield bounds


def _of_numbers(model: Model, numbers: list[Term]) -> list[Cube]:
    """A number stays on one side of a constant, or of another number."""
    facts = [each < 0 for each in numbers]
    if len(numbers) <= _MOST_NUMBERS_BOUNDED:
        marks = [number(mark) for mark in model.landmarks]
        facts += [fact for each in numbers for mark in marks for fact in (each < mark, each > mark)]
    if len(numbers) <= _MOST_NUMBERS_ORDERED:
        facts += [one > other for one, other in permutations(numbers, 2) if one.sort == other.sort]
    return [[fact] for fact in facts if fact.op != "constant"]


def _of_slots(model: Model, registers: Collection[Term]) -> Iterator[Cube]:
    """A slot is zero unless the pointers above it lead there, and only a node under way owes a clean-up."""
    plan, passing = model.host.plan, defaultdict(list)
    uses = {slot: _uses(model.before[slot.number], registers) for slot in plan.slots}
    for slot in plan.slots:
        if slot.lifetime in (Lifetime.ACTION, Lifetime.RUN, Lifetime.UNTIL_HALT) and uses[slot]:
            passing[slot.place].append(slot)

    def pointers_to(place: Place) -> Iterator[tuple[Cell, int]]:
        """A pointer that can only be 1 tells whether the node itself is running."""
        below = None
        for above in reversed(place.lineage):
            for slot in passing[above.index]:
                if slot.pointer == 1 or (slot.pointer and below):
                    yield slot, above.children.index(below) + 1 if below and slot.pointer > 1 else 1
            below = above

    for slot in [*(slot for slots in passing.values() for slot in slots), *plan.owed]:
        needs = [*islice(pointers_to(plan.places[slot.place]), _NEAREST_POINTERS)]
        needs += [(other, 1) for other in passing[slot.place] if slot.lifetime is Lifetime.AGENT]
        for use in uses[slot].values():
            for pointer, position in needs:
                if pointer is not slot and position in uses[pointer]:
                    yield [use, ~uses[pointer][position]]
                elif pointer is not slot:
                    yield from ([use, other] for other in uses[pointer].values())


def _uses(slot: Symbol, registers: Collection[Term]) -> dict[object, Term]:
    """For each value but zero that a slot may hold, the fact that it does. None stands for any above zero."""
    uses: dict[object, Term] = {}
    for when, piece in slot:
        if isinstance(piece, Known) and piece.value and when in registers:
            uses[piece.value] = when
        elif isinstance(piece, Open) and piece.kind == "int" and piece.term in registers:
            uses[None] = piece.term > 0
    return uses
