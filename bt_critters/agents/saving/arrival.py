"""Reads what a save holds of a tree's state into today's tree, which may have been edited since."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, cast

from bt_critters.agents.blackboard import Blackboard, lend
from bt_critters.agents.guests import GuestProgram, Visit
from bt_critters.agents.migration.description import Description, SlotFacts, describe, fields_of, type_text
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.migration import Migration, Report
from bt_critters.agents.saving.json_values import Codec
from bt_critters.base import extensions
from bt_critters.base.errors import Error, FileError
from bt_critters.base.limits import INT_MAX
from bt_critters.base.numbers import whole
from bt_critters.compiler.guests import RUN_OF_VISIT, VISIT
from bt_critters.compiler.leaves import Action, Style
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.nodes import group_and_name, shared_key
from bt_critters.language.variables import INT, Variable, convert

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

# What is saved of a running leaf that is `restartable`.
RESTART = {"$": "restart"}


class Edition:
    """What all the saves and loads of one Plan have in common. `nodes` is its packed description."""

    def __init__(self, plan: Plan) -> None:
        self.nodes = describe(plan).packed()
        self.keys = [slot_key(slot) for slot in plan.slots]
        self.numbers = {key: number for number, key in enumerate(self.keys)}
        self.migration_from = lru_cache(maxsize=8)(partial(_migration, plan))

    @staticmethod
    def of(plan: Plan) -> Edition:
        # Kept on the Plan, so that it lasts exactly as long as that does.
        edition: Edition = vars(plan).get("_edition") or vars(plan).setdefault("_edition", Edition(plan))
        return edition


class Arrival:
    """One saved agent's or crowd's way into `plan`. What it loses is added to `report`.

    `nodes` is the save's description of its tree. Without one, the tree must be the same.
    `migration` is None if it is.
    """

    def __init__(self, plan: Plan, nodes: str | None, report: Report) -> None:
        self._plan, self.report, edition = plan, report, Edition.of(plan)
        self.migration, self.numbers = None, edition.numbers
        if nodes is not None and nodes != edition.nodes:
            self.migration, self.numbers = edition.migration_from(nodes)
            report.drop(self.migration.removed)

    def slots(self, saved: Mapping[str, Any], codec: Codec) -> Iterator[tuple[int, Any]]:
        """Each slot of today's that is in use, with its value."""
        if self._plan.reception is None:
            return self._slots(saved, codec)
        found, slots = dict(self._slots(saved, codec)), self._plan.slots
        visits = {slots[it].place: found[it] for it in found if slots[it].role == VISIT}
        runs = {it: visits[slots[it].place] for it in found if slots[it].role == RUN_OF_VISIT}
        return iter((found | runs).items())

    def _slots(self, saved: Mapping[str, Any], codec: Codec) -> Iterator[tuple[int, Any]]:
        data = {self.numbers[key]: value for key, value in saved.items()}
        if self.migration is None:
            return ((number, self.decoded(number, number, value, codec)) for number, value in data.items())
        old = self.migration.old.slots
        values = {
            number: whole_number(value, old[number].pointer) if old[number].pointer else value not in (0, [])
            for number, value in data.items()
        }
        handover = self.handover(values, {it: data[it] for it in data if is_action(old[it])}, codec)
        copies = {new: old for new, old in handover.copies.items() if old in data}
        decoded = {new: self.decoded(old, new, data[old], codec) for new, old in copies.items()}
        return iter((decoded | handover.constants).items())

    def handover(self, values: Mapping[int, int], actions: Mapping[int, Any], codec: Codec) -> Handover:
        """`actions` has the saved data of those that are running."""
        assert self.migration is not None
        emptied = [number for number, data in actions.items() if data == RESTART]
        spoiled = [it for it in actions if it not in emptied and not self._fits(it, actions[it], codec)]
        self.report.add(handover := self.migration.handover(values, spoiled, emptied))
        return handover

    def _fits(self, number: int, data: Any, codec: Codec) -> bool:
        """Whether today's class can take a running Action's saved fields."""
        migration = self.migration
        assert migration is not None
        target = migration.targets(migration.pairing.olds[migration.old.slots[number].place or 0]).get(number)
        holds_removed = any(repr(_known_as(name)) in repr(data) for name in migration.removed)
        if target is None or holds_removed:
            return False
        kind = self._plan.actions[target].leaf.target
        if not (gained := self._gained(number, kind, data)) or hasattr(kind, "upgrade_fields"):
            return True
        if not hasattr(kind, "__setstate__"):
            return False
        try:
            codec.decode_fields(trial := kind.__new__(kind), data)
        except (AttributeError, LookupError, TypeError, ValueError):
            return False
        return all(hasattr(trial, name) for name in gained)

    def _gained(self, number: int, kind: type, data: Any) -> set[str]:
        if self.migration is None:
            return set()
        had = self.migration.old.slots[number].fields
        return set(fields_of(kind)).difference(had, data if isinstance(data, dict) else ())

    def decoded(self, old: int, new: int, data: Any, codec: Codec) -> Any:
        """The value for today's slot `new` of what was saved from slot `old`."""
        plan, slot = self._plan, self._plan.slots[new]
        if type(data) is int and slot.type is INT and not slot.pointer:
            return data
        if slot.lifetime is Lifetime.ACTION:
            return self._action(old, slot, data, codec)
        if slot.pointer:
            return whole_number(data, slot.pointer)
        if slot.role == VISIT:
            return self._visit(data, codec)
        value = codec.decode(data)
        if slot.lifetime is Lifetime.QUEUE:
            [event] = [plan.definition.events[name] for name, queue in plan.queues.items() if queue is slot]
            return deque(event.pack(dict(zip(event.fields, values, strict=True))) for values in value)
        if slot.type.name in ("int", "float") and not isinstance(value, int | float):
            convert(value, slot.type)
        return value

    def _visit(self, data: Mapping[str, Any], codec: Codec) -> Visit:
        program = GuestProgram.of(self._plan, tree := codec.decode(data["tree"]))
        arrival = Arrival(program.plan, data["nodes"], self.report)
        values = arrival.variables(data["blackboard"], codec, is_partial=True)
        visit = Visit(tree, program, {name: values[name] for name in values if name in program.variables})
        for number, value in arrival.slots(data["state"], codec):
            visit.slots[number] = value
        visit.is_running = bool(data["running"])
        lend(cast("Blackboard", codec.known["blackboard"]), visit.board)
        return visit

    def _action(self, old: int, slot: Cell, data: Any, codec: Codec) -> Any:
        leaf, node = self._plan.actions[slot.number].leaf, self._plan.places[slot.place].node
        if data == RESTART:
            self.report.add(Report([node.id or node.label]))
            return IDLE
        if leaf.style is not Style.CLASS:
            raise ValueError(f"`{leaf.name}` is not an Action")
        action = leaf.target()
        if self.migration and not (hasattr(action, "__dict__") or hasattr(action, "__setstate__")):
            data = {name: value for name, value in data.items() if hasattr(leaf.target, name)}
        if self.migration:
            # A row's lists are saved by their names.
            known, names = codec.known, [map(_known_as, pair) for pair in self.migration.names.items()]
            codec.known = {was: known[now] for now, was in names if now in known} | dict(known)
        codec.decode_fields(action, data)
        if hasattr(action, "upgrade_fields") and self._gained(old, leaf.target, data):
            action.upgrade_fields()
        return action

    def variables(
        self, saved: Mapping[str, Any], codec: Codec, is_shared: bool = False, is_partial: bool = False
    ) -> dict[str, Any]:
        """The values of the agent's own variables, or of its groups'. Some may be missing if `is_partial`."""
        definition, migration = self._plan.definition, self.migration
        declared = definition.all_shared if is_shared else definition.blackboard
        if migration is None:
            return {key: codec.decode(saved[key]) for key in (saved if is_partial else declared)}
        values = {}
        for key, variable in declared.items():
            source = migration.names.get(".".join(group_and_name(key)) if is_shared else key, "")
            old_key = shared_key(*group_and_name(source)) if is_shared else source
            if source and (old_key in saved or not is_partial):
                value = codec.decode(saved[old_key])
                try:
                    values[key] = variable.accepted(value) if self.is_retyped(variable, source) else value
                except ValueError:
                    self.report.drop([] if is_partial else [source])
        return values

    def is_retyped(self, variable: Variable, source: str) -> bool:
        return self.migration is not None and self.migration.old.variables[source] != type_text(variable)


def _migration(plan: Plan, nodes: str) -> tuple[Migration, dict[str, int]]:
    old = Description.unpacked(nodes)
    return Migration(old, plan), {slot_key(slot): number for number, slot in enumerate(old.slots)}


def _known_as(variable: str) -> str:
    return variable if "." in variable else f"blackboard.{variable}"


def is_action(slot: SlotFacts) -> bool:
    return slot.lifetime == Lifetime.ACTION.name


def slot_key(slot: Cell | SlotFacts) -> str:
    """Names a slot by its node and role, so that saved state does not depend on how slots are numbered."""
    return f"{slot.place or 0} {slot.role}" if slot.child is None else f"{slot.child} {slot.role} in parent"


def encode_slot(plan: Plan, slot: Cell, value: Any, codec: Codec) -> Any:
    if type(value) is int:
        return value
    if slot.lifetime is not Lifetime.ACTION:
        if slot.role == VISIT:
            return _encode_visit(value, codec)
        if slot.lifetime is Lifetime.QUEUE:
            value = list(value)
        return codec.encode(value, f"the state of `{plan.places[slot.place].node.label}`")
    if slot.role == RUN_OF_VISIT:
        return {}
    start = plan.actions[slot.number]
    if getattr(start.leaf.target, "restarts_on_load", False):
        return dict(RESTART)
    if not isinstance(value, Action):
        sort = "generator" if start.leaf.style is Style.GENERATOR else "async leaf"
        fix = "mark that leaf @bt.restartable, or write it as a bt.Action class, whose fields are kept"
        raise FileError(
            start.site.position, f"cannot save while the {sort} `{start.leaf.name}` is running", fix
        )
    return codec.encode_fields(value, f"the leaf `{start.leaf.name}`")


def encode_slots(plan: Plan, slots: list[Any], codec: Codec) -> dict[str, Any]:
    keys = Edition.of(plan).keys
    return {
        keys[number]: encode_slot(plan, plan.slots[number], value, codec)
        for number, value in enumerate(slots)
        if value is not IDLE
    }


def _encode_visit(visit: Visit, codec: Codec) -> dict[str, Any]:
    plan, board = visit.program.plan, visit.board
    return {
        "tree": codec.encode(visit.tree, f"the tree `{visit.tree.name}`"),
        "nodes": Edition.of(plan).nodes,
        "running": visit.is_running,
        "state": encode_slots(plan, visit.slots, codec),
        "blackboard": {name: codec.encode(board[name], f"the variable `{name}`") for name in board},
    }


def whole_number(value: Any, highest: int = INT_MAX) -> int:
    if type(value) is int and 0 <= value <= highest:
        return value
    return whole(value, "this save is damaged: a number in it", 0, highest)


def with_nodes(data: Mapping[str, Any], tree: Tree) -> Mapping[str, Any]:
    """A snapshot with the description of its tree. Version 1 has only a hash, which must be of `tree`."""
    if "nodes" in data:
        return data
    if data["fingerprint"] == fingerprint(tree.plan):
        return {**data, "nodes": Edition.of(tree.plan).nodes}
    if upgraded := extensions.installed.upgrade_xml_snapshot(data, tree):
        return upgraded
    raise Error(
        f"this snapshot is of a different tree: it was saved from {data.get('tree')!r} in format"
        " version 1, which does not describe its tree",
        "restore it with the tree that it came from, and then reload() the new one",
    )


def fingerprint(plan: Plan) -> str:
    """What version 1 has in place of `nodes`. Saves hold it, so its parts must stay as they are."""
    definition = plan.definition
    parts = [
        [
            (place.settings, place.node.when and place.node.when.canonical, place.role, len(place.children))
            for place in plan.places
        ],
        [
            sorted((name, str(variable.type)) for name, variable in group.items())
            for group in (definition.blackboard, definition.all_shared)
        ],
        sorted((name, leaf.style.name) for name, leaf in plan.leaves.items() if leaf.has_life_cycle),
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
