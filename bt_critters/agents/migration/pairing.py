"""Which node of an edited tree each node of the old one has become.

A node is known by its `id`, else its `name`, else by its work: the deeds of the leaves under it. Nodes that
are the only ones of their sort in both trees pair off first, wherever they are. The rest are paired from
the root down, each with the most alike in or under its place, and at last with their like anywhere.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import islice

from bt_critters.agents.migration.description import Description, PlaceFacts

# How many nodes of its kind, under its place, a node that has been wrapped is compared with.
_CANDIDATES = 50


@dataclass(eq=False, slots=True)
class PairedNode:
    """Only branches with the same meaning share a `shape`. `acts` is `work` without its mere tests.

    The indexes of all under it are below `end`. `owner` is the node in whose clean-up it lies.
    `slots` has the number of each of its own, by role and child.
    """

    index: int
    facts: PlaceFacts
    parent: PairedNode | None
    owner: PairedNode | None
    position: int
    children: list[PairedNode] = field(default_factory=list)
    slots: dict[tuple[str, int | None], int] = field(default_factory=dict)
    end: int = 0
    shape: int = 0
    work: frozenset[str] = frozenset()
    acts: frozenset[str] = frozenset()

    @property
    def label(self) -> str:
        return self.facts.id or self.facts.name or self.facts.heading

    def holds(self, other: PairedNode) -> bool:
        return self.index <= other.index < self.end

    def ancestors(self, leaving_clean_ups: bool = False) -> Iterator[PairedNode]:
        """Nearest first. A clean-up runs while what is around it does not, so by default they end there."""
        branch = self
        while branch.parent and (leaving_clean_ups or not branch.facts.is_clean_up):
            yield (branch := branch.parent)


_Likeness = Callable[[PairedNode], Hashable]


class Pairing:
    """`partner` maps each paired node to its like in the other tree.

    `stand_in` maps a child of a paired old node to the child that is now in its place, whatever that does.
    """

    def __init__(self, old: Description, new: Description) -> None:
        shapes: dict[Hashable, int] = {}
        self.olds, self.news = _branches(old, shapes), _branches(new, shapes)
        self.partner: dict[PairedNode, PairedNode] = {}
        self.stand_in: dict[PairedNode, PairedNode] = {self.olds[0]: self.news[0]}
        self._pair_sole(lambda each: (each.facts.kind, each.facts.id or each))
        self._pair_sole(lambda each: (each.facts.kind, each.facts.name or each))
        self._pair_sole(_by_acts)
        self._pair_from_the_root()
        # Numbers come last, since tuning one node may give it the number that another had.
        self._pair_sole(lambda each: each.shape)
        for likeness in (lambda each: each.shape, _by_acts):
            if self._pair_anywhere(likeness):
                self._pair_from_the_root()

    def _pair(self, old: PairedNode, new: PairedNode) -> bool:
        if is_free := old not in self.partner and new not in self.partner and is_same_node(old, new):
            self.partner[old], self.partner[new] = new, old
        return is_free

    def _pair_sole(self, likeness: _Likeness) -> None:
        news = _grouped(self.news, likeness)
        for key, olds in _grouped(self.olds, likeness).items():
            if len(olds) == len(news.get(key, ())) == 1:
                self._pair(olds[0], news[key][0])

    def _pair_from_the_root(self) -> None:
        near: dict[PairedNode | None, PairedNode | None] = {}
        for old in self.olds:
            near[old] = place = self.stand_in.get(old) or (
                None if old.parent in self.partner else near.get(old.parent)
            )
            if place and old not in self.partner and not self._pair_under(old, place):
                self._pair(old, place)
            if (new := self.partner.get(old)) and old.children and old.children[0] not in self.stand_in:
                self.stand_in |= self._aligned(old, new)

    def _pair_under(self, old: PairedNode, place: PairedNode) -> bool:
        if old.work.isdisjoint(place.work):
            return False
        under = (self.news[index] for index in range(place.index, place.end))
        free = (new for new in under if new not in self.partner and is_same_node(old, new))
        if old.shape == place.shape and self._pair(old, place):
            return True
        ranked = [
            (old.shape == new.shape, _overlap(old, new), -new.index) for new in islice(free, _CANDIDATES)
        ]
        return bool(ranked) and self._pair(old, self.news[-max(ranked)[-1]])

    def _pair_anywhere(self, likeness: _Likeness) -> bool:
        """Leaves are left out: one among several of its sort cannot be told to have moved."""
        olds, news = (
            [each for each in side if each.children and each not in self.partner]
            for side in (self.olds, self.news)
        )
        return sum(self._pair(old, new) for old, new in _in_order(olds, news, likeness)) > 0

    def _aligned(self, old: PairedNode, new: PairedNode) -> dict[PairedNode, PairedNode]:
        """Each old child with its successor: the most alike, or at worst whatever now stands in its place."""
        found: dict[PairedNode, PairedNode] = {}
        free = dict.fromkeys(new.children)

        def take(pairs: Iterable[tuple[PairedNode, PairedNode]]) -> None:
            for before, after in pairs:
                if before not in found and after in free:
                    found[before] = after
                    del free[after]

        def rest() -> tuple[list[PairedNode], list[PairedNode]]:
            return [child for child in old.children if child not in found], list(free)

        for child in old.children:
            if (partner := self.partner.get(child)) and new.holds(partner):
                take((child, each) for each in (partner, *partner.ancestors(True)) if each.parent is new)
        before, after = (
            [(child.facts.role, child.facts.id, child.facts.name, child.shape) for child in parent.children]
            for parent in (old, new)
        )
        # Twins can be told apart only by their order, which tuning or wrapping one of them does not change.
        is_reordered = before != after and Counter(before) == Counter(after)
        if not is_reordered and [*map(_by_work, old.children)] == [*map(_by_work, new.children)]:
            take(zip(old.children, new.children, strict=True))
        if len(found) == len(old.children) or not free:
            return found
        take(_in_order(*rest(), lambda child: child.facts.id or child))
        gaps: dict[PairedNode, Hashable] = {}
        for gap, (edit, old_start, old_stop, new_start, new_stop) in enumerate(
            SequenceMatcher(None, before, after).get_opcodes()
        ):
            olds, news = old.children[old_start:old_stop], new.children[new_start:new_stop]
            gaps |= {child: (gap, child.facts.role) for child in (*olds, *news)}
            if edit == "equal":
                take(zip(olds, news, strict=True))
        take(_by_overlap(*rest(), lambda child: child.facts.name or child))
        take(_in_order(*rest(), lambda child: (child.facts.role, child.shape)))
        take(_in_order(*rest(), lambda child: (child.facts.role, _by_acts(child))))
        take(_by_overlap(*rest(), lambda child: (child.facts.role, child.facts.kind)))
        take(_by_overlap(*rest(), lambda child: child.facts.role))
        take(_in_order(*rest(), lambda child: child.facts.name or child))
        take(_in_order(*rest(), lambda child: (gaps[child], child.facts.kind)))
        take(_in_order(*rest(), gaps.__getitem__))
        return found


def is_same_node(old: PairedNode, new: PairedNode) -> bool:
    """A parent with an `id` is taken at its word. Any other node must keep some of its work."""
    before, after = old.facts, new.facts
    if before.kind != after.kind or (before.id and after.id and before.id != after.id):
        return False
    return bool(old.children and before.id and after.id) or not old.work.isdisjoint(new.work)


def keeps_memory(old: PairedNode, new: PairedNode) -> bool:
    """What outlives a run, such as a cooldown, needs the same acts, give or take some added or removed."""
    before, after = old.facts, new.facts
    if not old.children:
        return before.settings == after.settings
    is_named_alike = before.name and before.name == after.name and old.acts & new.acts
    return bool((before.id and after.id) or is_named_alike or old.acts <= new.acts or old.acts >= new.acts)


def _branches(description: Description, shapes: dict[Hashable, int]) -> list[PairedNode]:
    made: list[PairedNode] = []
    for index, facts in enumerate(description.places):
        parent = None if facts.parent is None else made[facts.parent]
        owner = parent if facts.is_clean_up else parent and parent.owner
        made.append(PairedNode(index, facts, parent, owner, len(parent.children) + 1 if parent else 0))
        if parent:
            parent.children.append(made[-1])
    for number, slot in enumerate(description.slots):
        if slot.place is not None:
            made[slot.place].slots[slot.role, slot.child] = number
    tests = {facts.deed for facts in description.places if facts.family in ("condition", "constant")}
    for branch in reversed(made):
        facts, children = branch.facts, branch.children
        meaning = (facts.kind, facts.settings, facts.deed, facts.when)
        branch.shape = shapes.setdefault(
            (*meaning, *((it.facts.role, it.shape) for it in children)), len(shapes)
        )
        branch.work = frozenset([facts.deed] if facts.deed else []).union(*(it.work for it in children))
        branch.acts = branch.work - tests or branch.work
        branch.end = children[-1].end if children else branch.index + 1
    return made


def _by_work(branch: PairedNode) -> Hashable:
    return branch.facts.role, branch.work


def _by_acts(branch: PairedNode) -> Hashable:
    return branch.facts.kind, branch.acts


def _overlap(old: PairedNode, new: PairedNode) -> float:
    return len(old.acts & new.acts) / max(len(old.acts | new.acts), 1)


def _grouped(branches: list[PairedNode], likeness: _Likeness) -> dict[Hashable, list[PairedNode]]:
    groups = defaultdict(list)
    for branch in branches:
        groups[likeness(branch)].append(branch)
    return groups


def _in_order(
    olds: list[PairedNode], news: list[PairedNode], likeness: _Likeness
) -> Iterator[tuple[PairedNode, PairedNode]]:
    alike = _grouped(news, likeness)
    for key, group in _grouped(olds, likeness).items():
        yield from zip(group, alike[key], strict=False)


def _by_overlap(
    olds: list[PairedNode], news: list[PairedNode], likeness: _Likeness
) -> list[tuple[PairedNode, PairedNode]]:
    """Those that share some acts, and first those that share most."""
    alike = _grouped(news, likeness)
    pairs = [(old, new) for old in olds for new in alike[likeness(old)] if not old.acts.isdisjoint(new.acts)]
    return sorted(pairs, key=lambda pair: -_overlap(*pair))
