"""The one place that decides which state survives when a tree is replaced by an edited one.

State never goes to a node that does something else. A node's work is the set of deeds of the leaves under
it. A run carries on in a node that keeps some of its work. What outlives a run, such as a cooldown, needs
the same work, give or take steps that were only added or only removed, unless the node keeps its name.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from bt_critters.agents.blackboard import Blackboard, variables_of
from bt_critters.agents.description import Description, PlaceFacts, SlotFacts, describe
from bt_critters.base.errors import FileError
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.lowering import GUARDED
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.values import Lifetime
from bt_critters.language.variables import Variable


class Pointer(NamedTuple):
    """Sets the new pointer in `slot` to `positions[old value of source]`, or to 0 with no source.

    Then, if any slot in one of the ranges of a `busy` entry is in use, it is set to that entry's position:
    the old tree may have had no need to note which child was running.
    """

    slot: int
    source: int | None
    positions: list[int]
    busy: list[tuple[int, tuple[range, range]]]


@dataclass(eq=False, slots=True)
class _Branch:
    """Only branches with the same meaning share a `shape`. `acts` is `work` without its mere tests."""

    index: int
    facts: PlaceFacts
    children: list[_Branch]
    slots: list[SlotFacts]
    shape: int
    work: frozenset[str]
    acts: frozenset[str]


_Pairs = dict[_Branch, _Branch]


class Migration:
    """Halt the old actions in `dropped`, copy the (old, new) slots in `copies`, then set the `pointers`.

    `variables` has the old name of each variable that keeps its value. Of the old tree, a description is
    enough.
    """

    def __init__(self, old: Description, new: Plan) -> None:
        described = describe(new)
        self._spans, self._size = new.spans, len(new.slots)
        self._sources: dict[int, int] = {}
        self._pointers: dict[int, Pointer] = {}
        self._in_place: _Pairs = {}
        shapes: dict[Hashable, int] = {}
        before, after = _branches(old, shapes), _branches(described, shapes)
        self._carry_run(before[0], after[0], is_running=True)
        self._carry_memories(before, after)
        of_tree = {(slot.role, slot.type): slot.number for slot in old.slots if slot.place is None}
        for slot in described.slots:
            if slot.place is None and (slot.role, slot.type) in of_tree:
                self._sources[slot.number] = of_tree[slot.role, slot.type]

        self.copies = [(source, slot) for slot, source in self._sources.items()]
        self.pointers = list(self._pointers.values())
        actions = {slot.number for slot in old.slots if slot.lifetime == Lifetime.ACTION.name}
        self.dropped = sorted(actions.difference(self._sources.values()))
        self.variables = carried_variables(set(old.variables), new.definition.blackboard)

    @classmethod
    def between(cls, old: Plan, new: Plan) -> Migration:
        return cls(describe(old), new)

    def apply(self, old_state: list[Any]) -> list[Any]:
        state: list[Any] = [IDLE] * self._size
        for old, new in self.copies:
            state[new] = old_state[old]
        for slot, source, positions, busy in self.pointers:
            state[slot] = 0 if source is None else positions[old_state[source]]
            for position, spans in busy:
                if not state[slot] and any(state[number] is not IDLE for span in spans for number in span):
                    state[slot] = position
        return state

    def _carry_run(self, old: _Branch, new: _Branch, is_running: bool) -> None:
        """Pair nodes from the root down. Under one whose own slots have changed, nothing runs on."""
        if not _is_same_node(old, new):
            return
        self._in_place[old] = new
        is_running = is_running and _roles_in_a_run(old) == _roles_in_a_run(new)
        pairs = _paired_children(old, new)
        for old_child, new_child in pairs.items():
            self._carry_run(old_child, new_child, is_running)
        # What a node remembers of one child goes wherever that child goes.
        slots = [
            slot
            for slot in new.slots
            if (slot.pointer or slot.child is not None if _lasts(slot) else is_running)
        ]
        self._carry(slots, old, new, pairs)

    def _carry_memories(self, before: list[_Branch], after: list[_Branch]) -> None:
        """What outlives a run follows its work, even to another parent."""
        olds, news = ([each for each in side if any(map(_lasts, each.slots))] for side in (before, after))
        pairs = {old: new for old, new in self._in_place.items() if old.shape == new.shape}
        _pair(pairs, olds, news, lambda each: (each.facts.name, each.shape, each.work))
        taken = set(pairs.values())
        pairs = {
            old: new for old, new in self._in_place.items() if old.acts == new.acts and new not in taken
        } | pairs
        _pair(pairs, olds, news, lambda each: (each.facts.kind, each.facts.settings, each.acts))
        _pair(pairs, olds, news, lambda each: (each.facts.kind, each.acts))
        taken = set(pairs.values())
        for old, new in self._in_place.items():
            is_named_alike = old.facts.name and old.facts.name == new.facts.name and old.acts & new.acts
            if new not in taken and (old.acts <= new.acts or old.acts >= new.acts or is_named_alike):
                pairs.setdefault(old, new)
        for old in olds:
            if old in pairs and _is_same_node(old, new := pairs[old]):
                self._carry(filter(_lasts, new.slots), old, new, _paired_children(old, new))

    def _carry(self, slots: Iterable[SlotFacts], old: _Branch, new: _Branch, pairs: _Pairs) -> None:
        sources = {(slot.role, slot.child): slot for slot in old.slots}
        old_children = {
            after.index: before.index for before, after in pairs.items() if _is_same_node(before, after)
        }
        for slot in slots:
            source = sources.get(
                (slot.role, None if slot.child is None else old_children.get(slot.child, -1))
            )
            if slot.pointer:
                self._pointers.setdefault(slot.number, self._pointer(slot, source, old, new, pairs))
            elif source is not None and source.type == slot.type:
                self._sources.setdefault(slot.number, source.number)

    def _pointer(
        self, slot: SlotFacts, source: SlotFacts | None, old: _Branch, new: _Branch, pairs: _Pairs
    ) -> Pointer:
        if slot.role == GUARDED:
            return Pointer(slot.number, None, [], [(1, self._spans[new.index])])
        position_of = {child: position for position, child in enumerate(new.children, 1)}
        positions = [position_of[pairs[child]] if child in pairs else 0 for child in old.children]
        busy: list[tuple[int, tuple[range, range]]] = [
            (position, self._spans[child.index]) for child, position in position_of.items()
        ]
        return Pointer(slot.number, source.number if source else None, [0, *positions, slot.pointer], busy)


def _branches(description: Description, shapes: dict[Hashable, int]) -> list[_Branch]:
    slots = defaultdict(list)
    for slot in description.slots:
        slots[slot.place].append(slot)
    tests = {facts.deed for facts in description.places if facts.family in ("condition", "constant")}
    made: dict[int, _Branch] = {}
    for index, facts in reversed(list(enumerate(description.places))):
        children = [made[child] for child in facts.children]
        meaning = (facts.settings, facts.when, *((child.facts.role, child.shape) for child in children))
        own = frozenset([facts.deed] if facts.deed else [])
        work = own.union(*(child.work for child in children))
        shape = shapes.setdefault(meaning, len(shapes))
        made[index] = _Branch(index, facts, children, slots[index], shape, work, work - tests or work)
    return list(reversed(made.values()))


def _is_same_node(old: _Branch, new: _Branch) -> bool:
    """A parent may change its numbers and carry on, so that its children can. A leaf or `use` may not."""
    if old.facts.kind != new.facts.kind or old.work.isdisjoint(new.work):
        return False
    return not new.facts.is_call or (old.facts.settings, old.facts.code) == (
        new.facts.settings,
        new.facts.code,
    )


def _paired_children(old: _Branch, new: _Branch) -> _Pairs:
    """Each old child with its successor: the most alike, or at worst whatever now stands in its place."""
    before, after = (
        [(child.facts.role, child.facts.name, child.shape) for child in parent.children]
        for parent in (old, new)
    )
    if before == after:
        return dict(zip(old.children, new.children, strict=True))
    pairs: _Pairs = {}
    gaps: dict[_Branch, Hashable] = {}
    for gap, (edit, old_start, old_stop, new_start, new_stop) in enumerate(
        SequenceMatcher(None, before, after).get_opcodes()
    ):
        olds, news = old.children[old_start:old_stop], new.children[new_start:new_stop]
        gaps |= {child: (gap, child.facts.role) for child in (*olds, *news)}
        if edit == "equal":
            pairs.update(zip(olds, news, strict=True))

    def pair(likeness: Callable[[_Branch], Hashable], by_overlap: bool = False) -> None:
        _pair(pairs, old.children, new.children, likeness, by_overlap)

    pair(lambda child: child.facts.name or child, by_overlap=True)
    pair(lambda child: (child.facts.role, child.shape))
    pair(lambda child: (child.facts.role, child.facts.kind, child.acts))
    pair(lambda child: (child.facts.role, child.facts.kind), by_overlap=True)
    pair(lambda child: child.facts.name or child)
    pair(lambda child: (gaps[child], child.facts.kind))
    pair(gaps.__getitem__)
    return pairs


def _pair(
    pairs: _Pairs,
    olds: list[_Branch],
    news: list[_Branch],
    likeness: Callable[[_Branch], Hashable],
    by_overlap: bool = False,
) -> None:
    """Add unpaired branches of equal likeness to `pairs`: in order, or those that share most work first."""
    free: dict[Hashable, list[_Branch]] = defaultdict(list)
    taken = set(pairs.values())
    for new in reversed(news):
        if new not in taken:
            free[likeness(new)].append(new)
    waiting = [old for old in olds if old not in pairs]
    if not by_overlap:
        pairs |= {old: free[likeness(old)].pop() for old in waiting if free[likeness(old)]}
        return
    overlaps = [
        (len(old.acts & new.acts) / len(old.acts | new.acts), old, new)
        for old in waiting
        for new in reversed(free[likeness(old)])
        if not old.acts.isdisjoint(new.acts)
    ]
    for _, old, new in sorted(overlaps, key=lambda overlap: -overlap[0]):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)


def _lasts(slot: SlotFacts) -> bool:
    return slot.lifetime == Lifetime.AGENT.name


def _roles_in_a_run(branch: _Branch) -> set[Hashable]:
    return {
        (slot.role, slot.type)
        for slot in branch.slots
        if not (slot.pointer or _lasts(slot)) and slot.child is None
    }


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
            is_alike = old[source].type.is_like(variable.type) and not variable.is_closed
            values[name] = value if is_alike else variable.accepted(value)
        except ValueError as error:
            raise misfit(variable, str(error)) from None
    return values


def misfit(variable: Variable, reason: str) -> FileError:
    message = f"a running agent's `{variable.name}` does not fit its new type: {reason}"
    return FileError(variable.position, message, "keep the old type, or give the variable a new name")
