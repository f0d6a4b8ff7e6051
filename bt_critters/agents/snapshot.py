"""An agent's whole state as versioned JSON data."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import Blackboard, seat_of
from bt_critters.agents.groups import (
    Sharer,
    all_locked,
    restoring_groups,
    saved_group,
    set_shared_values,
    shared_values,
)
from bt_critters.agents.json_values import Codec, is_same_data
from bt_critters.agents.references import Hook, LinkReader, LinkWriter
from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX
from bt_critters.base.numbers import whole
from bt_critters.base.stored import Format
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.life_cycle import IDLE, refuse_generator
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.variables import convert

if TYPE_CHECKING:
    from bt_critters.agents.agent import Agent
    from bt_critters.agents.contract import AnyAgent
    from bt_critters.agents.tree import Tree

# Version 2 only adds: `default_group`, `objects`, `space`, and more tags for values.
FORMAT = Format("bt-critters/snapshot", 2, "snapshot", migrations={1: dict})


def fingerprint(plan: Plan) -> str:
    """A hash of all that gives saved state its meaning. Names of nodes, layout and defaults are left out."""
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


def slot_key(slot: Cell) -> str:
    """Names a slot by its node and role, so that saved state does not depend on how slots are numbered."""
    return f"{slot.place} {slot.role}" if slot.child is None else f"{slot.child} {slot.role} in parent"


def check_tree(data: Mapping[str, Any], name: str, expected_fingerprint: str) -> None:
    if data.get("fingerprint") != expected_fingerprint:
        raise Error(
            f"this snapshot is of a different tree: it was saved from {data.get('tree')!r}, and the nodes,"
            f" variables or kinds of leaf of {name!r} differ. Restore it with the tree it came from,"
            " then reload() the new one"
        )


def whole_number(value: Any, highest: int = INT_MAX) -> int:
    return whole(value, "this save is damaged: a number in it", 0, highest)


def take_snapshot(agent: Agent, encode: Hook) -> dict[str, Any]:
    return with_group_and_links(partial(_own_part, agent), agent, agent.context, encode)


def save(agent: Agent, codec: Codec) -> dict[str, Any]:
    """A snapshot within a larger save, whose codec keeps track of references."""
    return _own_part(agent, codec) | saved_group(agent, codec)


def _own_part(agent: Agent, codec: Codec) -> dict[str, Any]:
    tree, progress = agent.tree, agent.progress
    codec.known, codec.space = known_to(agent), seat_of(agent.blackboard).space
    content = {
        "tree": tree.name,
        "fingerprint": tree.fingerprint,
        "clock": progress.clock,
        "step": progress.step,
        "interrupted": progress.was_interrupted,
        "running": progress.is_running,
        "random": f"{progress.random:016x}",
        "state": {
            slot_key(slot): encode_slot(tree.plan, slot, value, codec)
            for slot, value in zip(tree.plan.slots, progress.slots, strict=True)
            if value is not IDLE
        },
        "blackboard": _encode_variables(agent.blackboard, codec),
        "spawned_with": {
            "random": f"{progress.first_random:016x}",
            "blackboard": _encode_variables(progress.first_values or {}, codec),
        },
    }
    if agent.space is not None:
        content["space"] = agent.space.saved_place(agent)
    return FORMAT.stamped(content)


def with_group_and_links(
    write: Callable[[Codec], dict[str, Any]], member: Sharer, context: object, encode: Hook
) -> dict[str, Any]:
    """What `write` gives for an agent or a crowd, with its group's values and every reference kept."""
    writer = LinkWriter(encode)
    with all_locked(member):
        data = write(writer) | saved_group(member, writer)
        if not writer.find_links(context):
            return data
        group = saved_group(member, writer)
        writer.link_to_group(shared_values(member))
        return write(writer) | group | {"objects": writer.objects}


def restoring(
    member: Sharer, data: Mapping[str, Any], codec: LinkReader, join: bool
) -> AbstractContextManager[dict[str, Any]]:
    """`restoring_groups` for what `with_group_and_links` wrote. Enter it `as codec.shared`."""
    group = shared_values(member)
    saved = {name: codec.decode(data["shared"][name]) for name in group}
    if not codec.has_used_context:
        # Agents restored before this one may hold the group's lists, so equal ones stay.
        saved |= {name: group[name] for name in saved if is_same_data(saved[name], group[name], False)}
    return restoring_groups(member, saved, data, join)


def restore_agent(tree: Tree, data: Mapping[str, Any], decode: Hook, join: bool, **options: Any) -> Agent:
    """`options` are those of `spawn`. A snapshot that is refused changes nothing."""
    data = FORMAT.opened(data)
    check_tree(data, tree.name, tree.fingerprint)
    space = options.pop("space", None)
    if space is None and "space" in data:
        raise Error("this agent was saved in a space", "pass space= to restore(), such as a new bt.Space")
    agent = tree.spawn(seed=0, **options)
    codec = LinkReader(data.get("objects", []), agent.context, known_to(agent), decode)
    codec.space = space
    try:
        if space is not None:
            with FORMAT.reading():
                space.add(agent, data.get("space"))
        with FORMAT.reading(), restoring(agent, data, codec, join) as codec.shared:
            _fill(agent, data, codec)
    except BaseException:
        tree.withdraw(agent)
        if agent.space is not None:
            space.remove(agent)
        raise
    return agent


def resume(agent: Agent, data: Mapping[str, Any], codec: Codec) -> None:
    """Give a new agent and its group all that `save` wrote. Call it within a format's `reading`."""
    data = FORMAT.opened(data)
    check_tree(data, agent.tree.name, agent.tree.fingerprint)
    _fill(agent, data, codec)
    names = agent.tree.definition.all_shared
    set_shared_values(agent, {name: codec.decode(data["shared"][name]) for name in names})


def _fill(agent: Agent, data: Mapping[str, Any], codec: Codec) -> None:
    plan, first = agent.tree.plan, data["spawned_with"]
    codec.known = known_to(agent)
    state: list[Any] = [IDLE] * len(plan.slots)
    slots = {slot_key(slot): slot for slot in plan.slots}
    for key, value in data["state"].items():
        state[slots[key].number] = decode_slot(plan, slots[key], value, codec)
    for name in agent.blackboard:
        setattr(agent.blackboard, name, codec.decode(data["blackboard"][name]))
    agent.progress = agent.progress._replace(
        slots=state,
        clock=whole_number(data["clock"], 2**127),
        step=whole_number(data["step"]),
        was_interrupted=bool(data["interrupted"]),
        is_running=bool(data.get("running", any(state[: plan.spans[0].slots.stop]))),
        random=whole_number(int(data["random"], 16), 2**64 - 1),
        first_random=whole_number(int(first["random"], 16), 2**64 - 1),
        first_values={name: codec.decode(value) for name, value in first["blackboard"].items()},
    )


def known_to(agent: AnyAgent) -> dict[str, object]:
    """The objects that are saved by name."""
    return {"agent": agent, "context": agent.context, "blackboard": agent.blackboard} | {
        name if name == "shared" else f"group {name}": group for name, group in agent.groups.items()
    }


def _encode_variables(values: Blackboard | Mapping[str, Any], codec: Codec) -> dict[str, Any]:
    return {name: codec.encode(values[name], f"the variable `{name}`") for name in values}


def encode_slot(plan: Plan, slot: Cell, value: Any, codec: Codec) -> Any:
    if slot.lifetime is not Lifetime.ACTION:
        return codec.encode(value, f"the state of `{plan.places[slot.place].node.label}`")
    start = plan.actions[slot.number]
    refuse_generator(start, value, "take a snapshot")
    return codec.encode_fields(value, f"the leaf `{start.leaf.name}`")


def decode_slot(plan: Plan, slot: Cell, data: Any, codec: Codec) -> Any:
    if slot.lifetime is Lifetime.ACTION:
        leaf = plan.actions[slot.number].leaf
        if leaf.style is not Style.CLASS:
            raise ValueError(f"`{leaf.name}` is not an Action")
        action = leaf.target()
        codec.decode_fields(action, data)
        return action
    if slot.pointer:
        return whole_number(data, slot.pointer)
    value = codec.decode(data)
    if slot.lifetime is Lifetime.QUEUE:
        [event] = [plan.definition.events[name] for name, queue in plan.queues.items() if queue is slot]
        return deque(event.pack(dict(zip(event.fields, values, strict=True))) for values in value)
    if slot.type.name in ("int", "float") and not isinstance(value, int | float):
        convert(value, slot.type)
    return value
