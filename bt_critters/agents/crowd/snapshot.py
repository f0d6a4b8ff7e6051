"""A crowd's whole state as versioned JSON data. Each array is base64 of its little-endian bytes."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from bt_critters.agents.blackboard import variables_of
from bt_critters.agents.crowd.crowd import Crowd
from bt_critters.agents.json_values import Codec
from bt_critters.agents.references import Hook, LinkReader
from bt_critters.agents.rows.arrays import DTYPES, Array, fitted
from bt_critters.agents.snapshot import (
    check_tree,
    decode_slot,
    encode_slot,
    known_to,
    restoring,
    slot_key,
    whole_number,
    with_group_and_links,
)
from bt_critters.base.limits import INT_MAX
from bt_critters.base.stored import Format
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.native.header import ABSENT, INTERRUPTED, RUNNING
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.variables import BOOL, TEXT

if TYPE_CHECKING:
    from bt_critters.agents.crowd.member import Member
    from bt_critters.agents.tree import Tree

# Version 2 only adds, as that of an agent's snapshot does.
FORMAT = Format("bt-critters/crowd-snapshot", 2, "snapshot", migrations={1: dict})

_REGISTERS = {"random": op.RANDOM, "clock": op.CLOCK, "step": op.STEP}


def save(crowd: Crowd, encode: Hook) -> dict[str, Any]:
    tree, roster, storage = crowd.tree, crowd.rows.roster, crowd.rows.storage
    rows, plan, slots = roster.extent, crowd.rows.runner.plan, crowd.rows.runner.slots

    def columns(arrays: Mapping[str, Array]) -> dict[str, str]:
        return {
            name: _packed(fitted(array[:rows], DTYPES[storage.layout[name].cell_type]))
            for name, array in arrays.items()
        }

    running = {member: view for member, view in sorted(crowd.rows.members.items()) if view.actions}

    def actions(codec: Codec) -> dict[str, Any]:
        listed = []
        for member, view in running.items():
            codec.known = _known(view)
            for number, action in sorted(view.actions.items()):
                slot = plan.slots[number]
                listed.append([member, slot_key(slot), encode_slot(plan, slot, action, codec)])
        codec.known = {}
        return {"actions": listed}

    content = {
        "tree": tree.name,
        "fingerprint": tree.fingerprint,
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
    return FORMAT.stamped(content | with_group_and_links(actions, crowd, _contexts(crowd, running), encode))


def restore(tree: Tree, data: Mapping[str, Any], decode: Hook, join: bool, **options: Any) -> Crowd:
    """`options` are a Crowd's. The group and the host's columns are set last, so damage changes nothing."""
    data = FORMAT.opened(data)
    check_tree(data, tree.name, tree.fingerprint)
    with FORMAT.reading():
        states = _unpacked(data["states"], np.uint8, (whole_number(data["rows"]),), INTERRUPTED)
        seed = int(data["seed"], 16)
    crowd = Crowd(tree, len(states), seed=seed, **options)
    tree.withdraw(crowd)
    with FORMAT.reading():
        _restore_labels(crowd, data["labels"])
        _restore_roster(crowd, data, states)
        running = [whole_number(member) for member, *_ in data["actions"]]
        if not all(member in crowd for member in running):
            raise ValueError("it has an action of no member")
        codec = LinkReader(data.get("objects", []), _contexts(crowd, running), {}, decode)
        with restoring(crowd, data, codec, join) as codec.shared:
            _restore_registers(crowd, data, codec)
            _restore_events(crowd, data)
            _restore_columns(crowd, data)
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


def _restore_registers(crowd: Crowd, data: Mapping[str, Any], codec: Codec) -> None:
    plan, rows = crowd.rows.runner.plan, crowd.rows.roster.extent
    held = crowd.rows.runner.slots.first(rows)
    for name, register in _REGISTERS.items():
        crowd.rows.registers[register][:rows] = _unpacked(
            data[name], np.int64, (rows,), None if name == "random" else INT_MAX
        )
    slots = {slot_key(slot): slot for slot in plan.slots}
    for key, text in data["state"].items():
        slot = slots[key]
        column = held.column(slot.number)
        dtype = np.float64 if column.dtype.kind == "f" else np.int64
        cells = _unpacked(text, dtype, column.shape, _highest(slot, len(crowd.rows.storage.labels)))
        if slot.lifetime is not Lifetime.ACTION:
            column[:] = cells
        elif plan.actions[slot.number].leaf.style is Style.VECTORIZED:
            column[:] = RUNNING * (cells != 0)
    for member, key, fields in data["actions"]:
        if slots[key].lifetime is not Lifetime.ACTION:
            raise ValueError("it has an action that no member can be running")
        codec.known, slot = _known(view := crowd[member]), slots[key]
        view.actions[slot.number] = decode_slot(plan, slot, fields, codec)
        held[member, slot.number] = 1
    # Version 1 does not say who is running.
    crowd.rows.roster.is_running[:rows] = (
        _unpacked(data["running"], np.uint8, (rows,))
        if "running" in data
        else held[:, 0 : plan.spans[0].slots.stop].any(axis=1)
    )


def _restore_events(crowd: Crowd, data: Mapping[str, Any]) -> None:
    for name, (members, fields) in data.get("events", {}).items():
        inbox, ids = (
            crowd.rows.inboxes[name],
            _unpacked(members, np.int64, (-1,), crowd.rows.roster.extent - 1),
        )
        cells = _unpacked(fields, np.int64, (len(ids), inbox.size))
        for numbers in inbox.texts(cells):
            if ((numbers < 0) | (numbers >= len(crowd.rows.storage.labels))).any():
                raise ValueError("an event has a text that is not among its labels")
        inbox.add(ids, cells)


def _restore_columns(crowd: Crowd, data: Mapping[str, Any]) -> None:
    storage = crowd.rows.storage

    def column(name: str, text: str) -> Array:
        layout = storage.layout[name]
        highest = len(storage.labels) - 1 if layout.cell_type == TEXT else None
        shape = (storage.extent, *layout.item_shape)
        if layout.cell_type == BOOL:
            return _unpacked(text, np.uint8, shape).astype(bool)
        return _unpacked(text, DTYPES[layout.cell_type], shape, highest)

    for name in data["spawned_with"].keys() - storage.borrowed:
        storage.first_values[name] = storage.reserved(name)
        storage.first_values[name][: storage.extent] = column(name, data["spawned_with"][name])
    saved = {name: column(name, data["blackboard"][name]) for name in storage.layout}
    for name in storage.borrowed:
        if storage.arrays[name].flags.writeable:
            saved[name] = storage.checked(name, saved[name], storage.extent)
        else:
            del saved[name]
    for name, values in saved.items():
        storage.arrays[name][: storage.extent] = values


def _highest(slot: Cell, labels: int) -> int | None:
    return labels - 1 if slot.type == TEXT else 1 if slot.type == BOOL else slot.pointer or None


def _contexts(crowd: Crowd, members: Iterable[int]) -> dict[int, object]:
    return {member: crowd[member].context for member in members}


def _known(member: Member) -> dict[str, object]:
    board = member.blackboard
    lists = {
        f"blackboard.{name}": board[name] for name, each in variables_of(board).items() if each.type.item
    }
    return known_to(member) | lists


def _packed(array: Array) -> str:
    return base64.b64encode(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()).decode()


def _unpacked(text: str, dtype: DTypeLike, shape: tuple[int, ...], highest: int | None = None) -> Array:
    array = np.frombuffer(base64.b64decode(text, validate=True), np.dtype(dtype).newbyteorder("<")).reshape(
        shape
    )
    if highest is not None and ((array < 0) | (array > highest)).any():
        raise ValueError(f"it has a number that is not from 0 to {highest}")
    return array
