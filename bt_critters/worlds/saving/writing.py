"""Writes a whole world as JSON. Each object goes once into a table, and others refer to it by its number."""

from __future__ import annotations

import dataclasses
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import suppress
from datetime import datetime
from enum import Enum
from functools import partial
from random import Random
from types import BuiltinMethodType, MethodType
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import Blackboard, contents
from bt_critters.agents.code import is_ours
from bt_critters.agents.saving import snapshot
from bt_critters.agents.saving.json_values import AS_IN_JSON, Codec
from bt_critters.agents.space.space import Space
from bt_critters.agents.tree import Tree
from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Error
from bt_critters.base.stored import Format
from bt_critters.language.vectors import Vector
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.module import Module, refuse_changed_class_data
from bt_critters.worlds.offers import DATA
from bt_critters.worlds.pulses import Pulse
from bt_critters.worlds.saving.saveable import Saveable
from bt_critters.worlds.tree_module import TreeModule

if TYPE_CHECKING:
    from bt_critters.worlds.world import Convert, World

# Version 2 may hold newer snapshots and values. Those of version 1 are still read as they stand.
FORMAT = Format("bt-critters/saved-world", 2, "saved world", migrations={1: dict})
CONTAINERS: dict[str, type] = {kind.__name__: kind for kind in (list, dict, set, deque, Counter, OrderedDict)}
FACTORIES: dict[str, type] = {kind.__name__: kind for kind in (int, float, bool, str, list, dict, set)}

_ONLY_TEXT = frozenset({str})
_IS_CONTAINER = frozenset({list, dict, set, deque})
TREE_ATTRIBUTES = frozenset(
    {"name", "tree", "status", "first_values", "seed", "groups", "agent", "dependencies", "_plan", "_dt"}
    | {"_has_vectors", "_space"}
)
ACTOR_ATTRIBUTES = frozenset(vars(Actor()))


class Departed(Actor):
    """What a dead critter is in a resumed world: it can be read as before, and its modules never run."""


def is_saveable_method(method: object) -> bool:
    """A file must not get hold of the framework's other methods, some of which write files."""
    if not isinstance(method, MethodType | BuiltinMethodType):
        return False
    owner, name = method.__self__, method.__name__
    if not isinstance(owner, Module):
        return type(owner) is Random and not name.startswith("_")
    is_callers = isinstance(method, MethodType) and not is_ours(method)
    return (is_callers and not name.startswith("__")) or name in owner.class_offers


@without_collection()
def saved_text(world: World, encode: Convert | None = None) -> str:
    if world.is_stepping:
        raise Error("a world cannot be saved during a step", "save it from a `step_done` listener")
    for actor in world.actors_with_modules():
        for module in actor.running:
            if isinstance(module, TreeModule) and module.is_outdated:
                module.follow_edit()
    writer = _WorldWriter(world, set(), encode)
    content = writer.write()
    # A list that two modules hold must be one list again, and that is known only after a first pass.
    if writer.seen_twice:
        content = _WorldWriter(world, writer.seen_twice, encode).write()
    return (world.native_population.saved_format if world.native_population else FORMAT).text(content)


class _WorldWriter(Codec):
    def __init__(self, world: World, shared: set[int], encode: Convert | None) -> None:
        super().__init__(encode_object=encode, space=world.space if isinstance(world.space, Space) else None)
        self.seen_twice: set[int] = set()
        self._world, self._shared = world, shared
        self._seen: dict[int, object] = {}  # Holding them keeps their ids from being used again.
        self._objects: list[tuple[Any, str]] = []
        self._numbers: dict[int, int] = {}
        self._nodes: dict[str, int] = {}  # Each description of a tree is written once.
        self._encoded: dict[int, Any] = {}  # What the caller's `encode` was used for.

    def write(self) -> dict[str, Any]:
        world, left_out = self._world, self._world.own_attributes()
        attributes = {name: value for name, value in vars(world).items() if name not in left_out}
        has_date = isinstance(attributes.get("start_date"), datetime)
        data: dict[str, Any] = {
            "class": type(world).__name__,
            "base": next(filter(is_ours, type(world).__mro__)).__name__,
            "seed": world.seed,
            "step_count": world.step_count,
            "dt_flicks": world.pulse_calendar.step_flicks,
            **({"start_date": attributes.pop("start_date").isoformat()} if has_date else {}),
            "next_id": world.next_actor_id,
            "random": self.encode(world.random.getstate(), "the world") if "random" in vars(world) else None,
            "actors": [self._number(actor, "the world") for actor in world.actor_turns.actors.values()],
            "attributes": self._state(attributes, "the world"),
            "pulses": [self._pulse(pulse) for pulse in world.pulses],
        }
        if space := self.space:
            data["space"] = {
                "size": space.size,
                "wrap": space.wrap,
                "position": space.position,
            } | space.saved_place(0)
        if population := world.native_population:
            data["population"] = population.save(self)
            for member in population.members_with_state():
                if member.modules or population.attributes_of(member):
                    self._number(member, "the world")
        # Describing one object may add more to the list.
        data["objects"] = [self._describe(value, owner) for value, owner in self._objects]
        data["nodes"] = list(self._nodes)
        for kind in {type(value) for value, _ in self._objects}:
            if issubclass(kind, Module):
                refuse_changed_class_data(kind)
        return data

    def encode(self, value: Any, owner: str, depth: int = 0) -> Any:
        kind, identity = type(value), id(value)
        if kind in _IS_CONTAINER:
            if identity in self._shared or identity in self._seen:
                self.seen_twice.add(identity)
                return {"$": "ref", "value": self._number(value, owner)}
            self._seen[identity] = value
        elif isinstance(value, Module):
            return {"$": "ref", "value": self._number(value, owner)}
        elif identity in self._encoded:
            return self._encoded[identity]
        data = super().encode(value, owner, depth)
        if type(data) is dict and data.get("$") == "object":
            # Several may hold it, and the number lets the reader make it one object again.
            data["number"] = len(self._encoded)
            self._encoded[identity], self._seen[identity] = data, value
        return data

    def take_apart(self, value: Any, owner: str) -> tuple[str, Any]:
        kind = type(value)
        if value is self._world or value is vars(self._world).get("random"):
            return "world", value is not self._world
        if value is self.space:
            return "space", None
        if is_saveable_method(value):
            return "method", [value.__self__, value.__name__]
        if isinstance(value, Actor | Saveable | Tree) or kind in (Random, Counter, OrderedDict):
            return "ref", self._number(value, owner)
        if kind is defaultdict and value.default_factory in FACTORIES.values():
            return "ref", self._number(value, owner)
        if _is_from_numpy(value):
            return "ref", self._number(value, owner)
        if isinstance(value, Enum) and not is_ours(kind):
            return "enum", [kind.__name__, value.value]
        if dataclasses.is_dataclass(kind):
            options = kind.__dataclass_params__  # type: ignore[attr-defined]
            if options.frozen and options.eq:
                return "record", [kind.__name__, _fields(value)]
            return "ref", self._number(value, owner)
        if isinstance(value, tuple) and hasattr(value, "_asdict") and not isinstance(value, Vector):
            return "record", [kind.__name__, value._asdict()]
        if hasattr(value, "__array_finalize__"):  # The codec would lose what sets this array apart.
            return self.by_caller(value, owner)
        return super().take_apart(value, owner)

    def by_caller(self, value: Any, owner: str) -> tuple[str, Any]:
        if self.encode_object is None:
            raise Error(
                f"cannot save {owner}, which holds a {type(value).__name__}; make that a dataclass or a"
                " bt.Saveable, leave it out in save_state(), or pass encode= to save()"
            )
        return super().by_caller(value, owner)

    def _number(self, value: object, owner: str) -> int:
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append((value, owner))
        return number

    def _describe(self, value: Any, owner: str) -> dict[str, Any]:
        name = type(value).__name__
        if isinstance(value, Actor):
            return self._actor(value, owner)
        if isinstance(value, TreeModule):
            return self._tree_module(value, owner)
        if isinstance(value, Saveable):
            return self._object(name, value.save_state(), owner)
        if isinstance(value, Tree):
            names = value.groups if value.definition.uses_groups else ()
            group = self._groups({name: self._world.tree_groups.usual(value, name) for name in names}, owner)
            functions = list(value.host.functions)
            return {"is": "tree", "name": value.name, "functions": functions, "yaml": value.to_yaml()} | group
        if isinstance(value, Blackboard):
            return {"is": "group", "values": self._state(contents(value), f"the shared variables of {owner}")}
        if type(value) is Random:
            return {"is": "random", "state": self.encode(value.getstate(), owner)}
        if type(value).__module__.startswith("numpy"):
            return self._from_numpy(value, owner)
        if type(value) in _IS_CONTAINER:
            return {"is": name, "state": super().encode(value, owner)}
        if type(value) is defaultdict:
            factory: Any = value.default_factory
            return {"is": name, "factory": factory.__name__, "state": self.encode(dict(value), owner)}
        if type(value) in (Counter, OrderedDict):
            return {"is": name, "state": self.encode(dict(value), owner)}
        return self._object(name, _fields(value), owner)

    def _object(self, name: str, state: Any, owner: str) -> dict[str, Any]:
        return {"is": "object", "class": name, "state": self._state(state, f"{name} in {owner}"[:200])}

    def _from_numpy(self, value: Any, owner: str) -> dict[str, Any]:
        from bt_critters.worlds.saving.arrays import describe_array, owner_of

        if hasattr(value, "bit_generator"):
            return {"is": "generator", "state": Codec().encode(value.bit_generator.state, owner)}
        return describe_array(value, self._number(owner_of(value), owner))

    def _pulse(self, pulse: Pulse) -> list[Any]:
        owner = f"a pulse for `{pulse.processor}`"
        return [pulse.due, pulse.processor, self.encode(pulse.actor, owner), self._state(pulse.data, owner)]

    def _actor(self, actor: Actor, holder: str) -> dict[str, Any]:
        owner, population = f"actor {actor.label}", self._world.native_population
        if actor.world not in (None, self._world):
            raise Error(f"cannot save {holder}, which holds {owner} of another world", "keep its id instead")
        kind: str | None = type(actor).__name__
        if not (population and isinstance(actor, population.member_class)):
            attributes = {name: value for name, value in vars(actor).items() if name not in ACTOR_ATTRIBUTES}
        elif actor in self._world:
            kind, attributes = None, population.attributes_of(actor)
        else:
            kind, attributes = Departed.__name__, _readings(actor) | population.attributes_of(actor)
        failed = {name: failure for name, failure in actor.wiring.waiting.items() if failure}
        return {
            "is": "actor",
            "class": kind,
            "name": actor.name,
            "id": actor.id,
            "initiative": self.encode(actor.initiative, owner),
            "modules": [self._number(module, owner) for module in actor.modules.values()],
            "attributes": self._state(attributes, owner),
        } | ({"failed": failed} if failed else {})

    def _tree_module(self, module: TreeModule, owner: str) -> dict[str, Any]:
        if module.agent is not None and module.agent.space not in (None, self.space):
            raise Error(
                f"cannot save {owner}, whose agent is in another space", "pass that as the world's `space`"
            )
        agent = None if module.agent is None else snapshot.save(module.agent, self)
        self.known = {}
        if agent:
            agent["nodes"] = self._nodes.setdefault(agent["nodes"], len(self._nodes))
        attributes = {k: v for k, v in Module.save_state(module).items() if k not in TREE_ATTRIBUTES}
        usual = partial(self._world.tree_groups.usual, module.tree)
        groups = {name: it for name, it in module.groups_in(module.world).items() if it is not usual(name)}
        return {
            "is": "tree module",
            "class": type(module).__name__,
            "attributes": self._state(attributes, owner),
            "name": module.name,
            "tree": self._number(module.tree, owner),
            "group": None,
            **self._groups(groups, owner),
            "seed": module.seed,
            "status": self.encode(module.status, owner),
            "first_values": self.encode(module.first_values if agent is None else {}, owner),
            "agent": agent,
        }

    def _groups(self, groups: dict[str, Any], owner: str) -> dict[str, Any]:
        further = {name: self._number(group, owner) for name, group in groups.items()}
        shared = {"group": further.pop("shared")} if "shared" in further else {}
        return {**shared, "groups": further} if further else shared

    def _state(self, state: Any, owner: str) -> Any:
        if type(state) is not dict or "$" in state or not _ONLY_TEXT.issuperset(map(type, state)):
            return self.encode(state, owner)
        return {
            name: value if type(value) in AS_IN_JSON else self.encode(value, f"`{name}` of {owner}")
            for name, value in state.items()
        }


def _is_from_numpy(value: object) -> bool:
    if not type(value).__module__.startswith("numpy"):
        return False
    from bt_critters.worlds.saving.arrays import can_save

    return can_save(value)


def _readings(actor: Actor) -> dict[str, Any]:
    """The plain data that its public attributes and properties give."""
    readings = {}
    for name in dir(actor):
        if not (name.startswith("_") or hasattr(Actor, name) or name in ACTOR_ATTRIBUTES or name == "groups"):
            with suppress(Error):
                if isinstance(value := getattr(actor, name), DATA):
                    readings[name] = value
    return readings


def _fields(value: Any) -> dict[str, Any]:
    declared = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return declared | getattr(value, "__dict__", {})
