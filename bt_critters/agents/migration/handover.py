"""What becomes of one agent's slots when its tree is replaced. Agents that are at the same point share one.

Each running node, innermost first, claims the way from its partner up to the new root. A node on that way
either carries on its own run, or joins in mid-run if its slots say how. A run that finds no way ends.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from bt_critters.agents.migration.pairing import PairedNode, keeps_memory
from bt_critters.compiler.clean_ups import ENTERED, OWED, WAITING
from bt_critters.compiler.guests import VISIT
from bt_critters.compiler.lowering import GUARDED, KEYED_TIMER, REACHED, TICKS
from bt_critters.compiler.plan import AFTER_RELOAD
from bt_critters.compiler.values import Lifetime
from bt_critters.language.status import RUNNING

if TYPE_CHECKING:
    from bt_critters.agents.migration.migration import Migration

_RUN, _ACTION, _QUEUE = Lifetime.RUN.name, Lifetime.ACTION.name, Lifetime.QUEUE.name
_LASTING = Lifetime.AGENT.name


class Handover:
    """Halt the old actions in `halted`. Fill each new slot from the old one in `copies`, or `constants`.

    The old tree is left to finish the clean-ups in `parting`, for which it needs the slots in `left`.
    Setting those in `shields` keeps it from running the clean-ups around them, which have moved on.
    `losses` has those of `restarted` and `dropped` that a restore refuses.

    `values` has each old slot in use: a pointer's value, or else whether it is set. The actions in `spoiled`
    cannot carry on, and those in `emptied` have chosen to begin again.
    """

    def __init__(
        self,
        migration: Migration,
        values: Mapping[int, int],
        spoiled: Collection[int] = (),
        emptied: Collection[int] = (),
    ) -> None:
        self._migration, self._values, self._spoiled, self._emptied = migration, values, spoiled, emptied
        self._old, self._plan = migration.old.slots, migration.plan
        self.copies: dict[int, int] = dict(migration.tree_copies)
        self.constants: dict[int, int] = {}
        self.restarted: list[str] = []
        self.dropped: list[str] = []
        self.losses: list[str] = []
        self.halted: list[int] = []
        self.parting: list[PairedNode] = []
        if migration.is_unchanged and not (spoiled or emptied):
            self.copies |= {number: number for number in values}
            return

        self._partner, self._stand_in = migration.pairing.partner, migration.pairing.stand_in
        # The old nodes that hold any slot in use, with those slots.
        self._held: dict[PairedNode, list[int]] = defaultdict(list)
        for number in values:
            if (place := self._old[number].place) is not None:
                self._held[migration.pairing.olds[place]].append(number)
        self._held = dict(self._held)
        # An async leaf owes the stopping of its task, and a saved one has none.
        self._debtors = [
            it
            for it in self._held
            if self._is_set(it, OWED) and (it.children or (VISIT, None) in it.slots or migration.is_live)
        ]
        self._running = self._find_running()
        # Nothing under a sealed node carries on.
        self._sealed = {old for old in self._running if old.facts.has_arguments and not self._is_alike(old)}
        self._claim_ways()
        while ending := [old for old in self._debtors if not self._is_sealed(old) and self._must_end(old)]:
            self._sealed.update(ending)
            self._claim_ways()

        self.parting = [old for old in self._debtors if migration.is_live and self._is_sealed(old)]
        self._in_old_tree = {it.children[-1] for it in self.parting if it.children and self._is_due(it)}
        self.left = self._left_behind() if self.parting else []
        around = [it for it in self._debtors if it not in self.parting and any(map(it.holds, self.parting))]
        self.shields = [old.slots[role, None] for old in around for role in (ENTERED, OWED)]
        self._carry_memories()
        for new, old in self._placed.items():
            self._carry_run(old, new) if old else self._join(new)
        self._carry_debts()
        kept = {*self.copies.values(), *self.left}
        self.halted = [it for it in sorted(values) if self._old[it].lifetime == _ACTION and it not in kept]
        self._report()

    # What was running, and what carries on

    def _is_set(self, old: PairedNode, role: str) -> bool:
        return bool(self._values.get(old.slots.get((role, None), -1)))

    def _in_run(self, old: PairedNode) -> Iterator[int]:
        """Its slots that only a run sets."""
        for number in self._held.get(old, ()):
            slot = self._old[number]
            is_action = slot.lifetime == _ACTION and not self._is_due(old)
            if self._values[number] and (is_action or slot.lifetime == _RUN) and not slot.is_binding:
                yield number

    def _find_running(self) -> dict[PairedNode, list[PairedNode]]:
        """Each with its running children, which come before it. A node with no slots may go unnoticed."""
        found = set()
        for old in self._held:
            for number in self._in_run(old):
                found.add(old)
                if self._old[number].pointer and self._old[number].role != GUARDED:
                    found.update(old.children[self._values[number] - 1 :][:1])
        found.update(it.children[0] for it in self._debtors if it.children and not self._is_due(it))
        found.update([above for old in found for above in old.ancestors()])
        running: dict[PairedNode, list[PairedNode]] = {}
        for old in sorted(found, key=lambda each: (each.end, -each.index)):
            running[old] = [it for it in old.children if it in found and not it.facts.is_clean_up]
        return running

    def _is_alike(self, old: PairedNode) -> bool:
        return old in self._partner and self._partner[old].facts.settings == old.facts.settings

    def _is_sealed(self, old: PairedNode) -> bool:
        return any(each.holds(old) for each in self._sealed)

    def _can_carry_on(self, old: PairedNode) -> bool:
        """Whether its partner has a place for its run, and needs nothing that this lacks."""
        # A node whose clean-up is due has ended, and all that is left of its run is the answer.
        has_ended = old in self._sealed and self._is_due(old)
        # With no old tree to finish it, a clean-up that is under way goes on in the new one.
        is_cleaning_up = not self._migration.is_live and old.owner is not None
        if self._is_sealed(old) and not (has_ended or is_cleaning_up):
            return False
        if any(number in self._emptied for number in self._held.get(old, ())):
            return True
        targets = self._migration.targets(old)
        for number in self._in_run(old):
            slot = self._old[number]
            if number in self._spoiled or not (number in targets or slot.pointer or slot.child is not None):
                return False
        lacking = set(self._partner[old].slots.values()).difference(targets.values())
        return not any(
            it.midway is None and (it.is_hint or it.is_binding or it.lifetime.name == _RUN)
            for it in map(self._plan.slots.__getitem__, lacking)
            if not it.pointer and it.child is None
        )

    def _is_due(self, old: PairedNode) -> bool:
        return self._is_set(old, OWED) and not self._is_set(old, ENTERED)

    def _can_join(self, new: PairedNode) -> bool:
        """Whether it can be entered with a child that is already running."""
        for number in self._held.get(self._partner.get(new, new), ()):
            slot = self._old[number]
            if self._values[number] and slot.lifetime == _LASTING and not (slot.is_hint or slot.pointer):
                return False
        return all(
            slot.pointer or slot.midway is not None or (slot.is_binding and slot.lifetime.name == _RUN)
            for slot in map(self._plan.slots.__getitem__, new.slots.values())
        )

    def _can_run(self, new: PairedNode) -> bool:
        return self._plan.reached[new.index] and RUNNING in self._plan.answers[new.index]

    def _claim_ways(self) -> None:
        # Each new node that is running, with the old one whose run it carries on, and its running children.
        self._placed: dict[PairedNode, PairedNode | None] = {}
        self._busy: dict[PairedNode, list[PairedNode]] = defaultdict(list)
        able = {old for old in self._running if old in self._partner and self._can_carry_on(old)}
        for old in self._running:
            new = self._partner[old] if old in able else None
            if new and new not in self._placed and self._has_same_owner(old, new) and self._can_run(new):
                self._claim(old, new, able)

    def _has_same_owner(self, old: PairedNode, new: PairedNode) -> bool:
        return (old.owner and self._partner.get(old.owner, old)) is new.owner

    def _claim(self, old: PairedNode, new: PairedNode, able: set[PairedNode]) -> None:
        way: dict[PairedNode, PairedNode | None] = {new: old}
        for above in new.ancestors():
            before, is_parallel = self._partner.get(above), above.facts.family == "parallel"
            if before in self._running and not (before.holds(old) or is_parallel):
                return
            if above in self._placed:
                ran_several = len(self._running.get(self._placed[above] or above, ())) > 1
                if not (is_parallel or ran_several or not self._busy[above]):
                    return
                break
            if not (self._can_run(above) and (before in able or self._can_join(above))):
                return
            way[above] = before if before in able else None
        self._placed |= way
        for each in way:
            if each.parent and not each.facts.is_clean_up:
                self._busy[each.parent].append(each)

    def _carries_on(self, old: PairedNode) -> bool:
        return self._placed.get(self._partner.get(old, old)) is old

    def _successor(self, old: PairedNode) -> PairedNode | None:
        """The child at which a node goes on, when the one that was running has gone."""
        successor = self._stand_in.get(self._running[old][0])
        return successor if successor and self._can_run(successor) else None

    def _starts_afresh(self, old: PairedNode) -> bool:
        """Whether it begins again from its first step, as a decorator does if its child does."""
        under = [each for each in self._running if old.holds(each) and each.owner is old.owner]
        if not any(map(self._carries_on, under)):
            return True
        if not (self._carries_on(old) and self._running[old]):
            return False
        if old.facts.family in ("decorator", "subtree"):
            return not self._busy[self._partner[old]] or self._starts_afresh(self._running[old][0])
        return not (self._busy[self._partner[old]] or old.facts.family == "parallel" or self._successor(old))

    def _must_end(self, debtor: PairedNode) -> bool:
        """Whether the new tree cannot simply go on owing this node's clean-up."""
        if not self._can_owe(debtor):
            return True
        if self._is_set(debtor, ENTERED):
            return not self._carries_on(debtor) or self._starts_afresh(debtor)
        if not debtor.children:
            return False
        steps = [each for each in self._running if debtor.children[-1].holds(each)]
        is_edited = debtor.children[-1].work != self._partner[debtor].children[-1].work
        return self._migration.is_live and (is_edited or not all(map(self._carries_on, steps)))

    def _can_owe(self, debtor: PairedNode) -> bool:
        """Whether it has a partner, whose clean-up would be given the same values."""
        if (new := self._partner.get(debtor)) is None or not self._has_same_owner(debtor, new):
            return False
        if not self._migration.targets(debtor).keys() >= set(self._debt(debtor)):
            return False
        for above in new.ancestors():
            # A clean-up is reached only through those around it.
            if (OWED, None) in above.slots and above not in self._placed:
                outer = self._partner.get(above, above)
                if not (outer in self._debtors and outer.holds(debtor) and self._can_owe(outer)):
                    return False
                break
        for above in new.ancestors(leaving_clean_ups=True):
            needed = {number for number in above.slots.values() if self._plan.slots[number].is_binding}
            if needed or above.facts.has_arguments:
                before = self._partner.get(above)
                if not (before and before.holds(debtor)):
                    return not needed
                if needed.difference(self._migration.targets(before).values()):
                    return False
                if above.facts.has_arguments and not self._is_alike(before):
                    return False
        return True

    def _debt(self, debtor: PairedNode) -> list[int]:
        """The slots that say what it owes. An async leaf's has its task."""
        return [
            it for it in self._held[debtor] if self._old[it].role == OWED or self._old[it].lifetime == _ACTION
        ]

    def _is_in_old_tree(self, old: PairedNode) -> bool:
        return any(steps.holds(old) for steps in self._in_old_tree)

    def _left_behind(self) -> list[int]:
        def is_needed(number: int, old: PairedNode) -> bool:
            if old in self._debtors and number in self._debt(old):
                return old in self.parting
            return self._is_in_old_tree(old) or self._old[number].lifetime == _LASTING

        of_tree = [number for number, slot in enumerate(self._old) if slot.place is None]
        return of_tree + [it for old, numbers in self._held.items() for it in numbers if is_needed(it, old)]

    # The new slots

    def _copy(self, old: PairedNode, numbers: Collection[int]) -> None:
        targets = self._migration.targets(old)
        for number in numbers:
            if number not in targets or number in self._emptied:
                continue
            if not self._old[number].pointer or self._old[number].role == GUARDED:
                self.copies[targets[number]] = number
            elif (position := self._values[number]) > len(old.children):
                self.constants[targets[number]] = self._plan.slots[targets[number]].pointer
            elif position and (child := self._stand_in.get(old.children[position - 1])):
                self.constants[targets[number]] = child.position

    def _carry_memories(self) -> None:
        for old, numbers in self._held.items():
            if self._carries_on(old):
                continue
            is_halted, new = old in self._running, self._partner.get(old)
            lasting = [
                (number, slot)
                for number in numbers
                if (slot := self._old[number]).lifetime not in (_RUN, _ACTION)
                and not (slot.is_binding or slot.role == OWED or (is_halted and slot.lifetime != _LASTING))
            ]
            is_kept = new is not None and keeps_memory(old, new)
            if new:
                self._copy(old, [it for it, slot in lasting if is_kept or slot.is_hint or slot.pointer])
            kept = self._migration.targets(old) if is_kept else {}
            if any(
                self._values[it] and not (it in kept or slot.is_hint or slot.pointer) for it, slot in lasting
            ):
                self.dropped.append(old.label)

    def _carry_run(self, old: PairedNode, new: PairedNode) -> None:
        was_busy, busy = self._running[old], self._busy[new]
        # What it knew of a child that had finished does not hold for a branch that has moved in there.
        gone = {it.index for it in old.children if it not in was_busy and self._stand_in.get(it) in busy}
        numbers = [it for it in self._held.get(old, ()) if self._old[it].child not in gone]
        self._copy(old, set(numbers).difference(self._debt(old) if old in self.parting else ()))
        if was_busy and not busy:
            busy = [successor] if (successor := self._successor(old)) else []
        stays = [(it.position, self._stand_in.get(it)) for it in was_busy] == [
            (it.position, it) for it in busy
        ]
        for (role, _), number in new.slots.items():
            is_new = (role, None) not in old.slots
            if role == GUARDED:
                self.constants |= {number: 1} if is_new else {}
            elif self._plan.slots[number].pointer and (is_new or not stays) and not (busy[1:] and not is_new):
                self.constants[number] = max((child.position for child in busy), default=0)

    def _join(self, new: PairedNode) -> None:
        for (role, _), number in new.slots.items():
            slot = self._plan.slots[number]
            if slot.pointer:
                self.constants[number] = 1 if role == GUARDED else max(it.position for it in self._busy[new])
            elif role == REACHED and TICKS in self._migration.of_old_tree:
                self.copies[number] = self._migration.of_old_tree[TICKS]
            elif slot.midway:
                self.constants[number] = slot.midway

    def _carry_debts(self) -> None:
        for old in self._debtors:
            if old in self.parting:
                continue
            if not self._can_owe(old):
                self._lose(self.dropped, old.facts.heading)
                continue
            self._copy(old, self._debt(old))
            around = [new := self._partner[old], *new.ancestors(leaving_clean_ups=True)]
            for before in filter(None, map(self._partner.get, around)):
                self._copy(
                    before, [it for it in self._held.get(before, ()) if self._is_lasting_binding(before, it)]
                )
            is_entered = new.slots[ENTERED, None] in self.copies
            is_awaited = any(
                self._values.get(self.copies.get(it.slots.get((WAITING, None), -1), -1)) for it in around
            )
            switch = self._plan.clean_up_switch
            if switch is not None and not (
                is_entered or is_awaited or self._values.get(self.copies.get(switch.number, -1))
            ):
                self.constants[switch.number] = AFTER_RELOAD

    def _is_lasting_binding(self, old: PairedNode, number: int) -> bool:
        return self._old[number].is_binding and number in self._migration.targets(old)

    # The report

    def _lose(self, listed: list[str], label: str, is_refused: bool = True) -> None:
        listed.append(label)
        if is_refused:
            self.losses.append(label)

    def _report(self) -> None:
        carried = [old for old in self._running if self._carries_on(old)]
        above_carried = {above for old in carried for above in old.ancestors()}
        for old in sorted(self._running, key=lambda each: each.index):
            in_run = list(self._in_run(old))
            if self._is_in_old_tree(old):
                continue
            if self._carries_on(old):
                if any(number in self._emptied for number in in_run):
                    self.restarted.append(old.label)
            elif old in above_carried:
                if not all(self._old[number].pointer for number in in_run):
                    self._lose(self.dropped, old.label)
            elif not self._running[old]:
                self._report_innermost(old, bool(in_run))
            elif old.facts.id or old.facts.name:
                self.restarted.append(old.label)
            if not self._carries_on(old):
                self._migration.rewind_events(old, self.copies)
        kept = set(self.copies.values())
        for slot in (self._old[it] for it, is_set in self._values.items() if is_set and it not in kept):
            if slot.lifetime == _QUEUE:
                self._lose(self.dropped, f"event {self._migration.event_of(slot)}")
            elif slot.place is None and slot.role.startswith(KEYED_TIMER):
                self.dropped.append(slot.role)

    def _report_innermost(self, old: PairedNode, has_run: bool) -> None:
        successor = None if old in self._partner or not old.children else self._stand_in.get(old)
        if successor and not has_run and successor.work >= old.work and not self._is_sealed(old):
            return  # It held nothing, and what it wrapped is in its place.
        # Its leaves were idle, so renaming them is no reason to refuse a save.
        is_renamed = bool(old.children) and old not in self._partner and self._is_replaced_by_its_like(old)
        self._lose(self.restarted, old.label, not is_renamed)

    def _is_replaced_by_its_like(self, old: PairedNode) -> bool:
        """Whether the nodes from here up to the nearest that has a stand-in are as they were."""
        way = [old]
        while way[-1] not in self._stand_in and way[-1].parent:
            way.append(way[-1].parent)
        candidates = [self._stand_in[way[-1]]] if way[-1] in self._stand_in else []
        for step in reversed(way):
            alike = [it for it in candidates if it.facts.kind == step.facts.kind]
            candidates = [child for it in alike for child in it.children]
        return bool(alike)
