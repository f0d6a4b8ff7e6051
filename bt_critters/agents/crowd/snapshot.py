"""A crowd's whole state as versioned JSON data. Each array is base64 of its little-endian bytes."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from bt_critters.agents.migration.description import SlotFacts, describe
from bt_critters.agents.migration.earlier import unfinished
from bt_critters.agents.migration.migration import Report
from bt_critters.agents.rows.arrays import DTYPES, Array, fitted
from bt_critters.agents.rows.moving import alike_rows, check_labels, move_slots
from bt_critters.agents.rows.slots import known_to_row
from bt_critters.agents.saving.arrival import (
    Arrival,
    Edition,
    encode_slot,
    is_action,
    slot_key,
    whole_number,
    with_nodes,
)
from bt_critters.agents.saving.json_values import Codec
from bt_critters.agents.saving.references import Hook, LinkReader
from bt_critters.agents.saving.snapshot import restoring, with_group_and_links
from bt_critters.agents.space.index import MAX_CROWDS_IN_A_SPACE
from bt_critters.agents.space.presence import Presence
from bt_critters.agents.space.space import Space
from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX
from bt_critters.base.stored import Format
from bt_critters.compiler.columns import FORMS
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.native.header import ABSENT, INTERRUPTED, RUNNING
from bt_critters.language.variables import AGENT, BOOL, FLOAT, TEXT
from bt_critters.language.vectors import VECTOR_CLASSES

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.tree import Tree

# Version 2 differs from the first as that of an agent's snapshot does.
FORMAT = Format("bt-critters/crowd-snapshot", 2, "snapshot", migrations={1: dict})

_REGISTERS = {"random": op.RANDOM, "clock": op.CLOCK, "step": op.STEP}


def save(crowd: Crowd, encode: Hook) -> dict[str, Any]:
    for parting in crowd.rows.partings:
        raise unfinished(parting.clean_ups, "save")
    tree, roster, storage = crowd.tree, crowd.rows.roster, crowd.rows.storage
    rows, plan, slots = roster.extent, crowd.rows.runner.plan, crowd.rows.runner.slots

    presence = crowd.rows.presence

    def columns(arrays: Mapping[str, Array]) -> dict[str, str]:
        return {
            name: _packed(fitted(array[:rows], DTYPES[storage.layout[name].cell_type]))
            for name, array in arrays.items()
        }

    running = {member: view for member, view in sorted(crowd.rows.members.items()) if view.actions}

    def actions(codec: Codec) -> dict[str, Any]:
        listed, codec.space = [], presence and presence.space
        for member, view in running.items():
            codec.known = known_to_row(view)
            for number, action in sorted(view.actions.items()):
                slot = plan.slots[number]
                listed.append([member, slot_key(slot), encode_slot(plan, slot, action, codec)])
        codec.known = {}
        return {"actions": listed}

    content = {
        "tree": tree.name,
        "nodes": Edition.of(plan).nodes,
        "rows": rows,
        "seed": f"{roster.seed % 2**64:016x}",
        "spread_ticks": roster.spread_ticks,
        "waited": roster.waited,
        "synced": _packed(roster.synced[:rows]),
        "states": _packed(roster.states[:rows]),
        "generations": _packed(roster.generations[:rows]),
        "free": _packed(roster.free),
        "peak": roster.peak,
        **{name: _packed(crowd.rows.registers[register][:rows]) for name, register in _REGISTERS.items()},
        "state": {
            slot_key(slot): _packed(cells.astype(np.float64 if cells.dtype.kind == "f" else np.int64))
            for slot in plan.slots
            if (cells := slots[:rows, slot.number]).any()
        },
        "running": _packed(roster.is_running[:rows]),
        "events": {name: [*map(_packed, inbox.waiting(rows))] for name, inbox in crowd.rows.inboxes.items()},
        "labels": list(storage.labels),
        "blackboard": columns(storage.arrays),
        "spawned_with": columns(dict(sorted(storage.first_values.items()))),
    }
    if presence and crowd.space:
        turns = presence.part.orders[roster.living]
        content["space"] = crowd.space.saved_place(presence.number) | {"turns": _packed(turns)}
    return FORMAT.stamped(content | with_group_and_links(actions, crowd, _contexts(crowd, running), encode))


def restore(
    tree: Tree, data: Mapping[str, Any], report: Report | None, decode: Hook, join: bool, **options: Any
) -> Crowd:
    """`options` are a Crowd's. The group and the host's columns are set last, so damage changes nothing."""
    data = FORMAT.opened(data)
    with FORMAT.reading():
        data = with_nodes(data, tree)
        nodes = str(data["nodes"])
        states = _unpacked(data["states"], np.uint8, (whole_number(data["rows"]),), INTERRUPTED)
        seed = int(data["seed"], 16)
    space = options.pop("space", None)
    if space is None and "space" in data:
        raise Error("this crowd was saved in a space", "pass space= to restore(), such as a new bt.Space")
    crowd = tree.spawn_many(len(states), seed=seed, **options)
    tree.withdraw(crowd)
    with FORMAT.reading(), ExitStack() as undo:
        _restore_labels(crowd, data["labels"])
        _restore_roster(crowd, data, states)
        if presence := _restore_presence(crowd, data.get("space"), space):
            undo.callback(presence.close)
        running = [whole_number(member) for member, *_ in data["actions"]]
        if not all(member in crowd for member in running):
            raise ValueError("it has an action of no member")
        codec = LinkReader(data.get("objects", []), _contexts(crowd, running), {}, decode)
        codec.space = presence and presence.space
        arrival = Arrival(crowd.rows.runner.plan, nodes, Report() if report is None else report)
        with restoring(crowd, data, arrival, codec, join):
            for name, register in _REGISTERS.items():
                highest = None if name == "random" else INT_MAX
                crowd.rows.registers[register][: len(states)] = _unpacked(
                    data[name], np.int64, states.shape, highest
                )
            _restore_slots(crowd, data, arrival, codec)
            _restore_events(crowd, data, arrival)
            columns, first_values = (
                _columns(crowd, data, key, arrival) for key in ("blackboard", "spawned_with")
            )
            if report is None:
                arrival.report.refuse_losses("tree.migrate()")
            _restore_columns(crowd, columns, first_values)
        undo.pop_all()
    tree.enrol(crowd)
    return crowd


def _restore_labels(crowd: Crowd, labels: list[str]) -> None:
    if labels != list(crowd.rows.storage.labels):
        if labels[0] or len(set(labels)) < len(labels) or not all(type(label) is str for label in labels):
            raise ValueError("its labels are not distinct texts")
        crowd.rows.relabel(labels)


def _restore_roster(crowd: Crowd, data: Mapping[str, Any], states: Array) -> None:
    roster, rows, absent = crowd.rows.roster, len(states), np.flatnonzero(states == ABSENT)
    free = _unpacked(data["free"], np.int64, absent.shape)
    if not np.array_equal(np.sort(free), absent):
        raise ValueError("its free ids are not those without a member")
    roster.dismiss(free.astype(np.int64))
    roster.release(roster.leaving.pop())
    roster.peak = whole_number(data["peak"], rows)
    roster.states[:rows], roster.any_interrupted = states, INTERRUPTED in states
    roster.generations[:rows] = _unpacked(data["generations"], np.uint32, (rows,))
    roster.spread_ticks = whole_number(data["spread_ticks"])
    roster.waited = whole_number(data["waited"], INT_MAX // 2)
    if roster.waited:
        roster.synced[:rows] = _unpacked(data["synced"], np.int64, (rows,), roster.waited)


def _restore_presence(crowd: Crowd, saved: Mapping[str, Any] | None, space: Space | None) -> Presence | None:
    """Its members' references hold its number in the space, which is 0 if it was saved in none."""
    if space is None and crowd.rows.presence is None:
        return None
    number, turns = 0 if crowd.rows.presence else None, None
    if space and saved:
        number = whole_number(saved["number"], MAX_CROWDS_IN_A_SPACE - 1)
        turns = _unpacked(saved["turns"], np.int64, (len(crowd),), whole_number(saved["joined"]))
        if len(np.unique(turns)) < len(turns):
            raise ValueError("two members have one turn in the order of joining")
    with crowd.locked_with(space):
        if space:
            space.make_room(
                saved or {"joined": 0, "crowds": 1}, () if turns is None else turns.tolist(), number
            )
        (presence := Presence(crowd, space, number)).arrive(crowd.ids, turns)
    return presence


def _restore_slots(crowd: Crowd, data: Mapping[str, Any], arrival: Arrival, codec: Codec) -> None:
    plan, migration, rows = crowd.rows.runner.plan, arrival.migration, crowd.rows.roster.extent
    held, old = crowd.rows.runner.slots.first(rows), (migration.old if migration else describe(plan)).slots
    before = {
        arrival.numbers[key]: _saved_slot(text, old[arrival.numbers[key]], rows, len(data["labels"]))
        for key, text in data["state"].items()
    }
    # Version 1 does not say who is running.
    is_running = crowd.rows.roster.is_running[:rows]
    if "running" in data:
        is_running[:] = _unpacked(data["running"], np.uint8, (rows,))
    else:
        is_running[:] = np.any(
            [cells != 0 for it, cells in before.items() if it < plan.spans[0].slots.stop], axis=0
        )
    running: dict[int, dict[int, Any]] = {}
    for member, key, fields in data["actions"]:
        if not is_action(old[number := arrival.numbers[key]]):
            raise ValueError("it has an action that no member can be running")
        running.setdefault(member, {})[number] = fields
    # A member's Action is running only if its fields are here.
    for number, slot in enumerate(old):
        if is_action(slot) and slot.type != Style.VECTORIZED.name:
            before[number] = np.zeros(rows, np.int64)
    for member, actions in running.items():
        for number in actions:
            before[number][member] = 1

    def take_actions(member: int, copies: Mapping[int, int]) -> None:
        codec.known = known_to_row(view := crowd[member])
        for number, source in copies.items():
            if source in running[member]:
                action = arrival.decoded(source, number, running[member][source], codec)
                held[member, number] = action is not IDLE
                view.actions.update({} if action is IDLE else {number: action})

    if migration is None:
        for number, cells in before.items():
            held.column(number)[:] = cells
        for member, actions in running.items():
            take_actions(member, {number: number for number in actions})
        return
    for values, members in alike_rows(old, before, crowd.ids):
        parts = defaultdict(list)
        for member in members.tolist() if members.item(0) in running else ():
            codec.known = known_to_row(crowd[member])
            parts[arrival.handover(values, running[member], codec)].append(member)
        for handover, part in (parts or {arrival.handover(values, {}, codec): members}).items():
            move_slots([(handover, np.asarray(part))], before, held.column)
            for member in part if parts else ():
                take_actions(member, handover.copies)


def _restore_events(crowd: Crowd, data: Mapping[str, Any], arrival: Arrival) -> None:
    rows, migration = crowd.rows, arrival.migration
    for name, (members, fields) in data.get("events", {}).items():
        ids, queue = (
            _unpacked(members, np.int64, (-1,), rows.roster.extent - 1),
            rows.runner.plan.queues.get(name),
        )
        if migration and (queue is None or queue.number not in migration.tree_copies):
            arrival.report.drop([f"event {name}"] if len(ids) else [])
            continue
        inbox = rows.inboxes[name]
        cells = _unpacked(fields, np.int64, (len(ids), inbox.size))
        for numbers in inbox.texts(cells):
            if ((numbers < 0) | (numbers >= len(rows.storage.labels))).any():
                raise ValueError("an event has a text that is not among its labels")
        inbox.add(ids, cells)


def _saved_slot(text: str, slot: SlotFacts, rows: int, labels: int) -> Array:
    item = _item_type(slot.type)
    highest = labels - 1 if _is_text(item) else 1 if item == BOOL.name else slot.pointer or None
    dtype = np.float64 if item == FLOAT.name else np.int64
    cells = _unpacked(text, dtype, (rows,) if item == slot.type else (rows, -1), highest)
    return RUNNING * (cells != 0) if is_action(slot) else cells


def _item_type(type_name: str) -> str:
    if type_name in VECTOR_CLASSES:
        return FLOAT.name
    return type_name[len("list[") : -1] if type_name.startswith("list[") else type_name


def _is_text(type_name: str) -> bool:
    return type_name.startswith((TEXT.name, "enum"))


def _columns(crowd: Crowd, data: Mapping[str, Any], key: str, arrival: Arrival) -> dict[str, Array]:
    """The saved columns under `key`, as today's variables hold them. One that does not fit is dropped."""
    storage, migration, saved, found = crowd.rows.storage, arrival.migration, data[key], {}
    for name, source in (
        migration.variables if migration else {name: name for name in storage.layout}
    ).items():
        if key == "spawned_with" and source not in saved:
            continue
        layout = storage.layout[name]
        type_name = migration.old.variables[source] if migration else str(layout.variable.type)
        item = _item_type(type_name)
        shape = (
            (storage.extent, *([-1] if migration else layout.item_shape))
            if item != type_name
            else (storage.extent,)
        )
        if item == BOOL.name:
            values = _unpacked(saved[source], np.uint8, shape).astype(bool)
        else:
            dtype = DTYPES[TEXT if _is_text(item) else FORMS[item].cell]
            values = _unpacked(
                saved[source], dtype, shape, len(data["labels"]) - 1 if _is_text(item) else None
            )
        try:
            if values.shape[1:] != layout.item_shape or _is_text(item) != (layout.cell_type == TEXT):
                raise ValueFault("it has another shape, or is no longer text", "")
            if (item == AGENT.name) != (layout.variable.type == AGENT):
                raise ValueFault("it has become an agent, or is no longer one", "")
            if arrival.is_retyped(layout.variable, source):
                living = fitted(values[crowd.alive], DTYPES[layout.cell_type])
                check_labels(living, storage.labels, layout.variable)
                values = np.zeros(values.shape, living.dtype)
                values[crowd.alive] = living
            found[name] = values
        except Error:
            arrival.report.drop([source] if key == "blackboard" else [])
    return found


def _restore_columns(crowd: Crowd, saved: dict[str, Array], first_values: Mapping[str, Array]) -> None:
    storage = crowd.rows.storage
    for name in first_values.keys() - storage.borrowed:
        storage.first_values[name] = storage.reserved(name)
        storage.first_values[name][: storage.extent] = first_values[name]
    # Its texts may have been numbered again since the defaults were written.
    for name in storage.layout.keys() - saved.keys() - storage.borrowed:
        saved[name] = storage.default(name)
    for name in storage.borrowed & saved.keys():
        if storage.arrays[name].flags.writeable:
            saved[name] = storage.checked(name, saved[name], storage.extent)
        else:
            del saved[name]
    for name, values in saved.items():
        storage.arrays[name][: storage.extent] = values


def _contexts(crowd: Crowd, members: Iterable[int]) -> dict[int, object]:
    return {member: crowd[member].context for member in members}


def _packed(array: Array) -> str:
    return base64.b64encode(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()).decode()


def _unpacked(text: str, dtype: DTypeLike, shape: tuple[int, ...], highest: int | None = None) -> Array:
    array = np.frombuffer(base64.b64decode(text, validate=True), np.dtype(dtype).newbyteorder("<")).reshape(
        shape
    )
    if highest is not None and ((array < 0) | (array > highest)).any():
        raise ValueError(f"it has a number that is not from 0 to {highest}")
    return array
