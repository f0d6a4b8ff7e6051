"""Which state survives when a tree is replaced by an edited one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

from bt_critters.agents.blackboard import Blackboard, variables_of
from bt_critters.base.errors import FileError
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.lowering import GUARDED
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.outline import Place
from bt_critters.language.variables import Variable, convert


class Pointer(NamedTuple):
    """Sets the new pointer in `slot` to `positions[old value of source]`, or to 0 with no source.

    Then, if any slot in one of the ranges of a `busy` entry is in use, it is set to that entry's position:
    the old tree may have had no need to note which child was running.
    """

    slot: int
    source: int | None
    positions: list[int]
    busy: list[tuple[int, tuple[range, range]]]


class Migration:
    """Halt the old actions in `dropped`, copy the (old, new) slots in `copies`, then set the `pointers`."""

    def __init__(self, old: Plan, new: Plan) -> None:
        self.copies: list[tuple[int, int]] = []
        self.pointers: list[Pointer] = []
        self._old, self._new = old, new
        self._old_slots, self._new_slots = _slots_by_place(old), _slots_by_place(new)
        shapes: dict[Hashable, int] = {}
        self._old_shapes, self._new_shapes = _shapes(old, shapes), _shapes(new, shapes)
        self._paired: dict[Place, Place] = {}
        self._carry(old.places[0], new.places[0], running=True)
        self._carry_moved_branches()
        ticks = [[slot.number for slot in plan.slots if slot.role == "ticks"] for plan in (old, new)]
        self.copies.extend(zip(*ticks, strict=False))
        kept = {source for source, _ in self.copies}
        self.dropped = [slot for slot in range(len(old.actions)) if slot not in kept]
        self.variables = carried_variables(old.definition.blackboard, new.definition.blackboard)

    @classmethod
    def between(cls, old: Plan, new: Plan) -> Migration:
        return cls(old, new)

    def apply(self, old_state: list[Any]) -> list[Any]:
        state: list[Any] = [0] * len(self._new.slots)
        for old, new in self.copies:
            state[new] = old_state[old]
        for slot, source, positions, busy in self.pointers:
            state[slot] = 0 if source is None else positions[old_state[source]]
            for position, spans in busy:
                if not state[slot] and any(state[number] is not IDLE for span in spans for number in span):
                    state[slot] = position
        return state

    def _carry(self, old: Place, new: Place, running: bool) -> None:
        """Without `running`, only what outlives a halt is carried."""
        if not self._is_same_node(old, new):
            return
        self._paired[new] = old
        old_slots, new_slots = self._old_slots[old.index], self._new_slots[new.index]
        running = running and _plain_roles(old_slots) == _plain_roles(new_slots)
        pairs = self._pair_children(old, new)
        for old_child, new_child in pairs:
            self._carry(old_child, new_child, running)
        same_child = {
            child.index: self._paired[child].index for child in new.children if child in self._paired
        }
        sources = {(slot.role, slot.child): slot for slot in old_slots}
        for slot in new_slots:
            source = sources.get((slot.role, None if slot.child is None else same_child.get(slot.child, -1)))
            if not (running or slot.lifetime is Lifetime.AGENT):
                continue
            if slot.pointer:
                self.pointers.append(self._pointer(slot, source, old, new, pairs))
            elif source is not None and source.type == slot.type:
                self.copies.append((source.number, slot.number))

    def _is_same_node(self, old: Place, new: Place) -> bool:
        """A parent may change its numbers and carry on, so that its children can. A leaf or `use` may not."""
        if old.node.kind.name != new.node.kind.name:
            return False
        if new.children and not new.subtree:
            return True
        return old.settings == new.settings and _leaf_at(self._old, old) == _leaf_at(self._new, new)

    def _pair_children(self, old: Place, new: Place) -> list[tuple[Place, Place]]:
        """Pair children that are unchanged, else moved, else of the same name, else in the same gap."""
        before = [(child.role, self._old_shapes[child.index]) for child in old.children]
        after = [(child.role, self._new_shapes[child.index]) for child in new.children]
        edits = (
            SequenceMatcher(None, before, after).get_opcodes()
            if before != after
            else [("equal", 0, len(before), 0, len(after))]
        )
        pairs: dict[Place, Place] = {}
        gaps: dict[Place, int] = {}
        for gap, (edit, old_start, old_stop, new_start, new_stop) in enumerate(edits):
            olds, news = old.children[old_start:old_stop], new.children[new_start:new_stop]
            gaps.update(dict.fromkeys([*olds, *news], gap))
            if edit == "equal":
                pairs.update(zip(olds, news, strict=True))
        shapes = dict(zip([*old.children, *new.children], [*before, *after], strict=True))
        likenesses: list[Callable[[Place], Hashable]] = [
            shapes.__getitem__,
            lambda child: child.node.name or child,
            lambda child: (gaps[child], child.role, child.settings),
            lambda child: (gaps[child], child.role, child.node.kind.name),
            lambda child: (gaps[child], child.role),
        ]
        for likeness in likenesses:
            free: dict[Hashable, list[Place]] = defaultdict(list)
            taken = set(pairs.values())
            for child in reversed(new.children):
                if child not in taken:
                    free[likeness(child)].append(child)
            for child in old.children:
                if child not in pairs and free[likeness(child)]:
                    pairs[child] = free[likeness(child)].pop()
        return list(pairs.items())

    def _pointer(
        self, slot: Cell, source: Cell | None, old: Place, new: Place, pairs: list[tuple[Place, Place]]
    ) -> Pointer:
        spans = self._new.spans
        if slot.role == GUARDED:
            return Pointer(slot.number, None, [], [(1, spans[new.index])])
        position_of = {child: position for position, child in enumerate(new.children, 1)}
        successors = dict(pairs)
        positions = [
            0,
            *(position_of[successors[child]] if child in successors else 0 for child in old.children),
            slot.pointer,
        ]
        busy: list[tuple[int, tuple[range, range]]] = [
            (position, spans[child.index]) for child, position in position_of.items()
        ]
        return Pointer(slot.number, None if source is None else source.number, positions, busy)

    def _carry_moved_branches(self) -> None:
        """An unchanged branch with a new parent starts afresh, but keeps its cooldowns and the like."""
        used = set(self._paired.values())
        free: dict[int, list[Place]] = defaultdict(list)
        for place in reversed(self._old.places):
            free[self._old_shapes[place.index]].append(place)
        for place in self._new.places:
            candidates = free[self._new_shapes[place.index]]
            while candidates and place not in self._paired:
                if (candidate := candidates.pop()) not in used:
                    already = len(self._paired)
                    self._carry(candidate, place, running=False)
                    used.update(islice(reversed(self._paired.values()), len(self._paired) - already))


def carried_variables(old: Collection[str], new: Mapping[str, Variable]) -> dict[str, str]:
    """For each new variable that takes an old one's value, that one's name."""
    return {name: name for name in new if name in old}


def carried_values(
    board: Blackboard, sources: Mapping[str, str], new: Mapping[str, Variable]
) -> dict[str, Any]:
    """The values on `board` as the new variables hold them. Raises if one does not fit its new type."""
    values, old = {}, variables_of(board)
    for name, source in sources.items():
        value, variable = getattr(board, source), new[name]
        try:
            values[name] = value if old[source].type.is_like(variable.type) else convert(value, variable.type)
        except ValueError as error:
            raise misfit(variable, str(error)) from None
    return values


def misfit(variable: Variable, reason: str) -> FileError:
    message = f"a running agent's `{variable.name}` does not fit its new type: {reason}"
    return FileError(variable.position, message, "keep the old type, or give the variable a new name")


def _slots_by_place(plan: Plan) -> dict[int, list[Cell]]:
    slots: dict[int, list[Cell]] = defaultdict(list)
    for slot in plan.slots:
        if slot.role != "ticks":
            slots[slot.place].append(slot)
    return slots


def _plain_roles(slots: list[Cell]) -> set[Hashable]:
    return {
        (slot.role, slot.type)
        for slot in slots
        if not slot.pointer and slot.child is None and slot.lifetime is not Lifetime.AGENT
    }


def _shapes(plan: Plan, numbers: dict[Hashable, int]) -> list[int]:
    """For each place, a number that only branches with the same meaning share."""
    shapes = [0] * len(plan.places)
    for place in reversed(plan.places):
        shape = (
            place.settings,
            place.node.when,
            tuple((child.role, shapes[child.index]) for child in place.children),
        )
        shapes[place.index] = numbers.setdefault(shape, len(numbers))
    return shapes


def _leaf_at(plan: Plan, place: Place) -> list[object]:
    return (
        [] if place.children else [plan.actions[slot].leaf.target for slot in plan.spans[place.index].actions]
    )
