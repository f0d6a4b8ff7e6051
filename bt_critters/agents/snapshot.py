"""An agent's whole state as versioned JSON data."""

from __future__ import annotations

import gc
import hashlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.json_values import Codec
from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.life_cycle import IDLE, refuse_generator
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.time import FLICKS_PER_UNIT
from bt_critters.language.variables import convert

if TYPE_CHECKING:
    from bt_critters.agents.agent import Agent
    from bt_critters.agents.tree import Tree

FORMAT, VERSION = "bt-critters/snapshot", 1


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
            for group in (definition.blackboard, definition.shared)
        ],
        sorted((name, leaf.style.name) for name, leaf in plan.leaves.items() if leaf.has_life_cycle),
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def slot_key(slot: Cell) -> str:
    """Names a slot by its node and role, so that saved state does not depend on how slots are numbered."""
    return f"{slot.place} {slot.role}" if slot.child is None else f"{slot.child} {slot.role} in parent"


def check_header(data: Any, expected_format: str, version: int, name: str, expected_fingerprint: str) -> None:
    """Refuse data of another format, of a later release, or of another tree."""
    if not isinstance(data, Mapping) or data.get("format") != expected_format:
        raise Error(f"this is not a {expected_format}; pass what snapshot() gave, or its JSON once parsed")
    if data.get("version") != version:
        raise Error(
            f"this snapshot has format version {data.get('version')!r}, not {version}; upgrade bt-critters"
        )
    if data.get("fingerprint") != expected_fingerprint:
        raise Error(
            f"this snapshot is of a different tree: it was saved from {data.get('tree')!r}, and the nodes,"
            f" variables or kinds of leaf of {name!r} differ. Restore it with the tree it came from,"
            " then reload() the new one"
        )


@contextmanager
def reading_saved_data(what: str = "snapshot") -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise Error(f"this {what} is damaged: {reason}") from error


def whole_number(value: Any, highest: int = INT_MAX) -> int:
    if type(value) is not int or not 0 <= value <= highest:
        raise ValueError(f"{value!r:.40} is not a whole number from 0 to {highest}")
    return value


def save(agent: Agent, codec: Codec) -> dict[str, Any]:
    tree = agent.tree
    codec.known = _known(agent)
    state = {}
    for slot, value in zip(tree.plan.slots, agent._state, strict=True):
        if value is not IDLE:
            state[slot_key(slot)] = encode_slot(tree.plan, slot, value, codec)
    first_random, first_values = agent._origin
    return {
        "format": FORMAT,
        "version": VERSION,
        "tree": tree.name,
        "fingerprint": tree.fingerprint,
        "clock": agent._clock,
        "step": agent._step,
        "interrupted": agent._was_interrupted,
        "random": f"{agent._random_state:016x}",
        "state": state,
        "blackboard": _encode_variables(agent.blackboard, agent.blackboard, codec),
        "shared": _encode_variables(agent.shared, tree.definition.shared, codec),
        "spawned_with": {
            "random": f"{first_random:016x}",
            "blackboard": _encode_variables(first_values or {}, first_values or {}, codec),
        },
    }


def restore_agent(
    tree: Tree,
    data: Mapping[str, Any],
    decode: Callable[[Any], Any] | None,
    context: Any,
    shared: Blackboard | None,
    options: Mapping[str, Any],
) -> Agent:
    check_header(data, FORMAT, VERSION, tree.name, tree.fingerprint)
    agent = tree.spawn(context, seed=0, shared=shared, **options)
    tree._agents.discard(agent)
    restore_shared(tree, shared, apply(agent, data, Codec(decode_object=decode)))
    tree._agents.add(agent)
    return agent


def apply(agent: Agent, data: Mapping[str, Any], codec: Codec) -> dict[str, Any]:
    """Fill in a new agent from data that has passed `check_header`.

    Its group's values are returned, so that a damaged snapshot changes nothing.
    """
    tree = agent.tree
    codec.known = _known(agent)
    with reading_saved_data():
        agent._clock, agent._step = whole_number(data["clock"], 2**127), whole_number(data["step"])
        agent._dt = agent._step / FLICKS_PER_UNIT
        if data["interrupted"]:
            agent._interrupt()
        agent._random_state = whole_number(int(data["random"], 16), 2**64 - 1)
        first = data["spawned_with"]
        agent._origin = (
            whole_number(int(first["random"], 16), 2**64 - 1),
            dict(codec.decode(first["blackboard"])),
        )
        slots = {slot_key(slot): slot for slot in tree.plan.slots}
        for key, value in data["state"].items():
            agent._state[slots[key].number] = decode_slot(tree.plan, slots[key], value, codec)
        for name in tree.definition.blackboard:
            setattr(agent.blackboard, name, codec.decode(data["blackboard"][name]))
        return {name: codec.decode(data["shared"][name]) for name in tree.definition.shared}


def restore_shared(tree: Tree, chosen: Blackboard | None, values: dict[str, Any]) -> None:
    """An empty group takes the saved values. Call this before the newcomer counts as a member."""
    group = tree.shared if chosen is None else chosen
    if values and tree._is_in_use(group):
        if chosen is not None or not (lost := _differences(group, values)):
            return
        # Members that the host has dropped live on while they are in a cycle, as with their context.
        gc.collect()
        if tree._is_in_use(group):
            warnings.warn(
                f"the saved `shared.{lost[0]}` is not restored, because running agents hold another value."
                " To load a game, pass one tree.new_group() as `shared` to every restore();"
                " to join the running agents, pass shared=tree.shared",
                stacklevel=4,
            )
            return
    for name, value in values.items():
        setattr(group, name, value)


def _differences(group: Blackboard, values: dict[str, Any]) -> list[str]:
    """The host's objects count as equal, since each restore makes them afresh."""
    as_data = partial(Codec(encode_object=lambda _: "an object").encode, owner="a shared variable")
    return [name for name, value in values.items() if as_data(value) != as_data(group[name])]


def _known(agent: Agent) -> dict[str, object]:
    return {"agent": agent, "context": agent.context, "blackboard": agent.blackboard, "shared": agent.shared}


def _encode_variables(values: Blackboard | Mapping[str, Any], names: Any, codec: Codec) -> dict[str, Any]:
    return {name: codec.encode(values[name], f"the variable `{name}`") for name in names}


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
    if slot.type.name in ("int", "float") and not isinstance(value, int | float):
        convert(value, slot.type)
    return value
