"""The one place that decides which state survives when a tree is replaced by an edited one.

State never goes to a node that does something else. `pairing` says which nodes are the same, a Migration
which of their slots are, and a `handover` what follows for an agent at one point in its run.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bt_critters.agents.blackboard import Blackboard, variables_of
from bt_critters.agents.migration.description import Description, SlotFacts, describe, leaf_in
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.pairing import PairedNode, Pairing
from bt_critters.base.errors import Error, FileError
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.values import Lifetime
from bt_critters.language.variables import Variable

_REMEMBERED_HANDOVERS = 1000


@dataclass
class Report:
    """What an edit cost the agents that went through it. It is false if that is nothing.

    `restarted` has the nodes whose run was ended, each by its id, name or heading. `dropped` has the
    variables, events, clean-ups and nodes whose state found no place. A restore refuses those in `losses`.
    """

    restarted: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list, repr=False, compare=False)

    def __bool__(self) -> bool:
        return bool(self.restarted or self.dropped)

    def add(self, other: Report | Handover) -> None:
        for name in ("restarted", "dropped", "losses"):
            if more := getattr(other, name):
                setattr(self, name, list(dict.fromkeys([*getattr(self, name), *more])))

    def drop(self, names: Iterable[str]) -> None:
        if names := list(names):
            self.add(Report([], names, names))

    def refuse_losses(self, accepting: str) -> None:
        """`accepting` is the call that does not refuse them."""
        if self.losses:
            parts = [
                f"{verb} {', '.join(f'`{name}`' for name in lost)}"
                for verb, listed in (("restart", self.restarted), ("drop", self.dropped))
                if (lost := [name for name in listed if name in self.losses])
            ]
            fix = f"use {accepting} to accept that, or give a renamed variable a `was`"
            raise Error(
                f"this was saved from a different tree, and loading it would {' and '.join(parts)}", fix
            )


class Migration:
    """From a tree of which only a description is left, to the one with this Plan.

    It `is_live` if it has the old Plan as well, so that the old actions and clean-ups can still be run.
    `variables` has the old name of each of the agent's own that keeps its value, `names` has the same for
    all as expressions name them, and `removed` has the rest of the old ones.
    """

    def __init__(self, old: Description, plan: Plan, old_plan: Plan | None = None) -> None:
        self.old, self.plan, self._old_plan, self.is_live = old, plan, old_plan, old_plan is not None
        self.variables = carried_variables(old.variables, plan.definition.blackboard)
        self.names = self.variables | {
            f"{group}.{name}": f"{group}.{source}"
            for group, variables in plan.definition.all_groups.items()
            for name, source in carried_variables(_in_group(old.variables, group), variables).items()
        }
        self.removed = [name for name in old.variables if name not in self.names.values()]
        self._new = describe(plan, {name: source for name, source in self.names.items() if name != source})
        self.of_old_tree = {slot.role: number for number, slot in enumerate(old.slots) if slot.place is None}
        self._of_new_tree = {it.role: number for number, it in enumerate(self._new.slots) if it.place is None}
        self.tree_copies = {
            self._of_new_tree[role]: number
            for role, number in self.of_old_tree.items()
            if role in self._of_new_tree and self._are_alike(number, self._of_new_tree[role])
        }
        self.is_unchanged = (old.places, old.slots) == (self._new.places, self._new.slots) and all(
            self._are_alike(number, number) for number in range(len(old.slots))
        )
        self._targets: dict[PairedNode, dict[int, int]] = {}
        self._handovers: dict[object, Handover] = {}

    @classmethod
    def between(cls, old: Plan, new: Plan) -> Migration:
        return cls(describe(old), new, old)

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing(self.old, self._new)

    def handover(
        self, values: Mapping[int, int], spoiled: Collection[int] = (), emptied: Collection[int] = ()
    ) -> Handover:
        key = (tuple(values.items()), tuple(spoiled), tuple(emptied))
        if key not in self._handovers:
            if len(self._handovers) == _REMEMBERED_HANDOVERS:
                self._handovers.clear()
            self._handovers[key] = Handover(self, values, spoiled, emptied)
        return self._handovers[key]

    def handover_for(self, state: list[Any]) -> Handover:
        """For the slots of an Agent."""
        slots = self.old.slots
        return self.handover(
            {
                number: value if slots[number].pointer else type(value) not in (float, deque) or bool(value)
                for number, value in enumerate(state)
                if value is not IDLE
            }
        )

    def targets(self, old: PairedNode) -> dict[int, int]:
        """For each of a node's slots that its partner has too, the number there."""
        if old not in self._targets:
            self._targets[old] = found = {}
            new, pairing = self.pairing.partner.get(old), self.pairing
            for (role, child), number in old.slots.items() if new else ():
                if child is not None:
                    after = pairing.stand_in.get(before := pairing.olds[child])
                    child = after.index if after and not after.work.isdisjoint(before.work) else -1
                target = new.slots.get((role, child)) if new else None
                if new and target is not None and self._are_alike(number, target):
                    is_action = self.old.slots[number].lifetime == Lifetime.ACTION.name
                    if not is_action or old.facts.settings == new.facts.settings:
                        found[number] = target
        return self._targets[old]

    def _are_alike(self, old: int, new: int) -> bool:
        before, after = self.old.slots[old], self._new.slots[new]
        if (event := self.event_of(before)) and self.old.events[event] != self._new.events.get(event):
            return False
        if self._old_plan and before.lifetime == after.lifetime == Lifetime.ACTION.name:
            return bool(leaf_in(self._old_plan, old).target == leaf_in(self.plan, new).target)
        return before.type == after.type

    def event_of(self, slot: SlotFacts) -> str:
        """The event that a slot such as `queue of hit(amount: int)` is about, if any."""
        name, bracket, _ = slot.role.partition(" of ")[2].partition("(")
        return name if bracket and name in self.old.events else ""

    def rewind_events(self, old: PairedNode, copies: dict[int, int]) -> None:
        """Make the events that were waiting at a listener, whose run has ended, news again."""
        for number in old.slots.values():
            about = self.old.slots[number].role.partition(" of ")[2]
            if (fresh := self._of_new_tree.get(f"fresh of {about}")) in copies:
                copies[fresh] = self.of_old_tree[f"first of {about}"]


def moved(handover: Handover, old_state: list[Any], size: int) -> list[Any]:
    """An Agent's new slots."""
    state: list[Any] = [IDLE] * size
    for number, source in handover.copies.items():
        state[number] = old_state[source]
    for number, value in handover.constants.items():
        state[number] = value
    return state


def _in_group(names: Iterable[str], group: str) -> list[str]:
    return [name.removeprefix(f"{group}.") for name in names if name.startswith(f"{group}.")]


def carried_variables(old: Collection[str], new: Mapping[str, Variable]) -> dict[str, str]:
    """For each new variable that takes an old one's value, that one's name. A `was` moves the value."""
    renamed = {name: it.was for name, it in new.items() if it.was in old and name not in old}
    return {name: name for name in new if name in old and name not in renamed.values()} | renamed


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


def first_values_for(
    first: Mapping[str, Any], sources: Mapping[str, str], new: Mapping[str, Variable]
) -> dict[str, Any]:
    """What a reset goes back to. A value that no longer fits gives way to the default."""
    values = {}
    for name, source in sources.items():
        with suppress(KeyError, ValueError):
            new[name].accepted(first[source])
            values[name] = first[source]
    return values


def misfit(variable: Variable, reason: str) -> FileError:
    message = f"a running agent's `{variable.name}` does not fit its new type: {reason}"
    return FileError(variable.position, message, "keep the old type, or give the variable a new name")
