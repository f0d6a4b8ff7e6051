"""An agent's whole state as versioned JSON data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import contents, seat_of
from bt_critters.agents.groups import (
    Sharer,
    all_locked,
    restoring_groups,
    saved_group,
    set_shared_values,
    shared_values,
)
from bt_critters.agents.migration.earlier import unfinished
from bt_critters.agents.migration.migration import Report
from bt_critters.agents.saving.arrival import Arrival, Edition, encode_slots, whole_number, with_nodes
from bt_critters.agents.saving.json_values import AS_IN_JSON, Codec, is_same_data
from bt_critters.agents.saving.progress import Progress
from bt_critters.agents.saving.references import Hook, LinkReader, LinkWriter
from bt_critters.base.errors import Error
from bt_critters.base.stored import Format
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.language.nodes import group_and_name, shared_key

if TYPE_CHECKING:
    from bt_critters.agents.agent import Agent
    from bt_critters.agents.contract import AnyAgent
    from bt_critters.agents.tree import Tree

# Version 2 has `nodes` for `fingerprint`, and adds `default_group`, `objects`, `space` and more tags.
FORMAT = Format("bt-critters/snapshot", 2, "snapshot", migrations={1: dict})


def take_snapshot(agent: Agent, encode: Hook) -> dict[str, Any]:
    return with_group_and_links(partial(_own_part, agent), agent, agent.context, encode)


def save(agent: Agent, codec: Codec) -> dict[str, Any]:
    """A snapshot within a larger save, whose codec keeps track of references."""
    return _own_part(agent, codec) | saved_group(agent, codec)


def _own_part(agent: Agent, codec: Codec) -> dict[str, Any]:
    if agent.parting_clean_ups:
        raise unfinished(agent.parting_clean_ups, "save")
    tree, progress, edition = agent.tree, agent.progress, Edition.of(agent.tree.plan)
    codec.known, codec.space = known_to(agent), seat_of(agent.blackboard).space or codec.space
    content = {
        "tree": tree.name,
        "nodes": edition.nodes,
        "clock": progress.clock,
        "step": progress.step,
        "interrupted": progress.was_interrupted,
        "running": progress.is_running,
        "random": f"{progress.random:016x}",
        "state": encode_slots(tree.plan, progress.slots, codec),
        "blackboard": _encode_variables(contents(agent.blackboard), codec),
        "spawned_with": {
            "random": f"{progress.first_random:016x}",
            "blackboard": _encode_variables(progress.first_values or {}, codec),
        },
    }
    if agent.space is not None:
        content["space"] = agent.space.saved_place(seat_of(agent.blackboard).number)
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


@contextmanager
def restoring(
    member: Sharer, data: Mapping[str, Any], arrival: Arrival, codec: LinkReader, join: bool
) -> Iterator[None]:
    """`restoring_groups` for what `with_group_and_links` wrote."""
    group, saved = shared_values(member), arrival.variables(data["shared"], codec, is_shared=True)
    if not codec.has_used_context:
        # Agents restored before this one may hold the group's lists, so equal ones stay.
        saved |= {name: group[name] for name in saved if is_same_data(saved[name], group[name], False)}
    with restoring_groups(member, saved, data, join) as values:
        codec.shared = values
        if migration := arrival.migration:
            # The save refers to the group's lists by their old names.
            renamed = {_key(old): values[_key(new)] for new, old in migration.names.items() if "." in new}
            removed = [_key(old) for old in migration.removed if "." in old]
            codec.shared = renamed | {key: codec.decode(data["shared"][key]) for key in removed}
        yield


def _key(name: str) -> str:
    return shared_key(*group_and_name(name))


def restore_agent(
    tree: Tree, data: Mapping[str, Any], report: Report | None, decode: Hook, join: bool, **options: Any
) -> Agent:
    """`options` are those of `spawn`. With no `report`, losses are refused. A refusal changes nothing."""
    data = FORMAT.opened(data)
    space = options.pop("space", None)
    if space is None and "space" in data:
        raise Error("this agent was saved in a space", "pass space= to restore(), such as a new bt.Space")
    agent = tree.spawn(seed=0, **options)
    codec = LinkReader(data.get("objects", []), agent.context, known_to(agent), decode)
    codec.space = space
    try:
        with FORMAT.reading():
            data = with_nodes(data, tree)
            arrival = Arrival(tree.plan, str(data["nodes"]), Report() if report is None else report)
            if space is not None:
                space.add(agent, data.get("space"))
            # Most trees share nothing, and the group that such an agent has joined is then as it should be.
            is_alone = not (data["shared"] or tree.definition.uses_groups) and agent.shared is tree.shared
            with nullcontext() if is_alone else restoring(agent, data, arrival, codec, join):
                _fill(agent, data, arrival, codec)
                if report is None:
                    arrival.report.refuse_losses("tree.migrate()")
    except BaseException:
        tree.withdraw(agent)
        if agent.space is not None:
            space.release(agent)
        raise
    return agent


def resume(agent: Agent, data: Mapping[str, Any], arrival: Arrival, codec: Codec) -> None:
    """Give a new agent and its group all that `save` wrote. Call it within a format's `reading`."""
    codec.known = known_to(agent)
    _fill(agent, FORMAT.opened(data), arrival, codec)
    set_shared_values(agent, arrival.variables(data["shared"], codec, is_shared=True))


def _fill(agent: Agent, data: Mapping[str, Any], arrival: Arrival, codec: Codec) -> None:
    plan, first, board = agent.tree.plan, data["spawned_with"], agent.blackboard
    state: list[Any] = [IDLE] * len(plan.slots)
    for number, value in arrival.slots(data["state"], codec):
        state[number] = value
    for name, value in arrival.variables(data["blackboard"], codec).items():
        setattr(board, name, value)
    is_running = data["running"] if "running" in data else any(state[: plan.spans[0].slots.stop])
    agent.progress = Progress(
        slots=state,
        clock=whole_number(data["clock"], 2**127),
        step=whole_number(data["step"]),
        was_interrupted=bool(data["interrupted"]),
        is_running=bool(is_running),
        random=whole_number(int(data["random"], 16), 2**64 - 1),
        first_random=whole_number(int(first["random"], 16), 2**64 - 1),
        first_values=arrival.variables(first["blackboard"], codec, is_partial=True),
    )


def known_to(agent: AnyAgent) -> dict[str, object]:
    """The objects that are saved by name."""
    known = {"agent": agent, "context": agent.context, "blackboard": agent.blackboard}
    for name, group in agent.groups.items():
        known[name if name == "shared" else f"group {name}"] = group
    return known


def _encode_variables(values: Mapping[str, Any], codec: Codec) -> dict[str, Any]:
    return {
        name: value if type(value) in AS_IN_JSON else codec.encode(value, f"the variable `{name}`")
        for name, value in values.items()
    }
