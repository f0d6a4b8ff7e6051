"""Reads a saved world: makes every object blank, wires the modules up, and then gives each its state."""

from __future__ import annotations

import dataclasses
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from datetime import datetime
from enum import Enum
from functools import cached_property
from random import Random
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from bt_critters.agents.blackboard import Blackboard, variables_of
from bt_critters.agents.code import Code
from bt_critters.agents.groups import Group
from bt_critters.agents.loading import loads
from bt_critters.agents.migration.migration import Report, carried_variables
from bt_critters.agents.saving import snapshot
from bt_critters.agents.saving.arrival import Arrival, whole_number, with_nodes
from bt_critters.agents.saving.json_values import MAX_VALUE_DEPTH, Codec
from bt_critters.agents.space.space import Space
from bt_critters.agents.tree import Tree
from bt_critters.base import extensions
from bt_critters.base.collector import without_collection
from bt_critters.base.documents import expect_mapping, parse_document
from bt_critters.base.errors import AsksForCode, Error, Source
from bt_critters.base.files import source_from_text
from bt_critters.base.limits import INT_MAX
from bt_critters.language.time import FLICKS_PER_UNIT
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.indefinite_world import IndefiniteWorld
from bt_critters.worlds.module import Module, saves_attributes
from bt_critters.worlds.saving.rewiring import SavedModules, rewire
from bt_critters.worlds.saving.saveable import Saveable
from bt_critters.worlds.saving.writing import (
    ACTOR_ATTRIBUTES,
    CONTAINERS,
    FACTORIES,
    FORMAT,
    TREE_ATTRIBUTES,
    Departed,
    is_saveable_method,
)
from bt_critters.worlds.tree_module import TreeModule
from bt_critters.worlds.world import Convert, FiniteWorld, World

AnyWorld = TypeVar("AnyWorld", bound=World)

_PASS_IT = AsksForCode("pass the code that defines it (--leaves FILE.py)")
_NESTED = (dict, list)
_WORLDS: dict[str, type[World]] = {kind.__name__: kind for kind in (World, FiniteWorld, IndefiniteWorld)}


Count = Annotated[int, Field(ge=0, le=INT_MAX)]


class SavedPart(BaseModel):
    """The plain data in one part of a saved world."""

    model_config = ConfigDict(strict=True, defer_build=True)


class SavedHeader(SavedPart):
    class_name: str = Field(alias="class")
    base: str
    seed: int
    step_count: Count
    dt_flicks: Count
    next_id: Count
    start_date: str | None = None


class Resumption:
    """What the caller has asked of a load. With no `report` to take the losses, they are refused.

    `trees` are to take the places of the saved ones that have their names, or the keys of a mapping.
    """

    def __init__(
        self,
        decode: Convert | None = None,
        trees: Tree | Iterable[Tree] | Mapping[str, Tree] = (),
        report: Report | None = None,
    ) -> None:
        self.decode, self.is_strict, self.report = (
            decode,
            report is None,
            Report() if report is None else report,
        )
        given = list(
            trees.values()
            if isinstance(trees, Mapping)
            else [trees]
            if isinstance(trees, Tree | str)
            else trees
        )
        if not all(isinstance(tree, Tree) for tree in given):
            raise Error("`trees` must hold bt.Tree objects", "pass what bt.load() gives")
        self.trees = dict(trees) if isinstance(trees, Mapping) else {tree.name: tree for tree in given}
        if len(self.trees) < len(given):
            raise Error("two of `trees` have one name", "pass a mapping from each saved name to its tree")
        self._replaced: dict[str, str] = {}

    def todays(self, name: str | None, text: str) -> Tree | None:
        """The tree that replaces the saved one with this name and text, if any does."""
        if name is None and self.trees:
            message = "this world was saved in format version 1, which does not describe its trees"
            raise Error(message, "load it without `trees`, and then reload() each of its own")
        if name and name in self.trees and self._replaced.setdefault(name, text) != text:
            message = f"this saved world has different trees that are named `{name}`"
            raise Error(message, "leave that one out of `trees`, and reload() each once the world is loaded")
        return self.trees.get(name or "")


@without_collection()
def resume(source: Source, code: Code, asked: Resumption) -> World:
    data = FORMAT.parse(source)
    with FORMAT.reading(source):
        header = SavedHeader.model_validate(data)
        base, dt = _WORLDS[header.base], header.dt_flicks / FLICKS_PER_UNIT
        world = blank_world(header, base, code)
        base.__init__(world, *([0] if base is FiniteWorld else []), seed=header.seed, dt=dt)
        fill_world(world, header, data, code, asked)
        return world


def blank_world(header: SavedHeader, base: type[AnyWorld], code: Code) -> AnyWorld:
    """A world of the saved class, for `base.__init__` to set up. A subclass's attributes are in the save."""
    kind = base if header.class_name == base.__name__ else _find_class(header.class_name, base, code.classes)
    world = kind.__new__(kind)
    if header.start_date:
        world.start_date = datetime.fromisoformat(header.start_date)
    return world


def fill_world(
    world: World, header: SavedHeader, data: dict[str, Any], code: Code, asked: Resumption
) -> None:
    """Read everything else into a new world that already has its native population."""
    world.step_count = header.step_count
    _WorldReader(world, data, code, asked).read(header.next_id)
    if asked.is_strict:
        asked.report.refuse_losses("bt.migrate_world()")


def refuse_includes(saved_tree: Source) -> None:
    if "include" in expect_mapping(parse_document(saved_tree), "a tree", "`tree:`").folded().entries:
        raise ValueError("a saved tree cannot include files")


def _find_class(name: str, base: type, classes: dict[str, type]) -> Any:
    found = classes.get(name) or extensions.installed.built_in_class(name)
    if found is None or not issubclass(found, base):
        raise Error(f"this saved world needs the class `{name}`", _PASS_IT)
    classes[name] = found
    return found


def _group_numbers(record: dict[str, Any]) -> dict[str, int]:
    numbers = {"shared": record.get("group"), **record.get("groups", {})}
    return {name: number for name, number in numbers.items() if number is not None}


class _WorldReader(Codec):
    def __init__(self, world: World, data: dict[str, Any], code: Code, asked: Resumption) -> None:
        super().__init__(decode_object=asked.decode)
        self._data, self._code, self._asked = data, code, asked
        self._records: list[dict[str, Any]] = data["objects"]
        self._objects: dict[int, Any] = {}
        self._memories: dict[int, tuple[Any, Any]] = {}  # Under NumPy arrays: the bytes in use, and as saved.
        self._decoded: dict[int, Any] = {}  # What the caller's `decode` has made.
        self._world = world
        self._classes = code.classes | {kind.__name__: kind for kind in (Actor, Departed, TreeModule)}

    def read(self, next_id: int) -> None:
        world, data = self._world, self._data
        world.next_actor_id = next_id
        if saved := data.get("space"):
            self.space = world.space = Space(
                saved["size"], bool(saved["wrap"]), _expect(saved["position"], str)
            )
        self._code.serve(world)
        for number in range(len(self._records)):
            self._object(number)
        for number, record in enumerate(self._records):
            if record["is"] == "tree":
                for name, group in self._groups_of(record, tree := self._objects[number]).items():
                    world.tree_groups.note_resumed(tree, name, group)
        # `initialize` must find settings in place, but whatever it changes must not last.
        order = list(reversed(range(len(self._records))))
        order.sort(key=lambda number: isinstance(self._objects[number], Saveable))
        if order:
            self._fill_all(order, last=False)
        self._wire_up()
        if saved:
            self._restore_order(saved)
        self._fill_all(order, last=True)
        world.next_actor_id = max(next_id, max(world.actor_turns.actors, default=0) + 1)
        if data["random"] is None:  # It had not been drawn from.
            world.random.seed(world.seed)
        else:
            world.random.setstate(self.decode(data["random"]))
        world.pulse_calendar.clear()
        for due, processor, actor, details in data["pulses"]:
            if processor not in world.processors:
                fix = AsksForCode(f"{_PASS_IT}, marked @bt.processor")
                raise Error(f"a pending pulse needs the processor `{processor}`", fix)
            target = None if actor is None else _expect(self.decode(actor), Actor)
            world.pulse_calendar.add(
                whole_number(due, 2**127), processor, target, _expect(self.decode(details), dict)
            )

    def decode(self, data: Any, depth: int = 0) -> Any:
        if type(data) is not dict:
            return super().decode(data, depth) if type(data) is list else data
        match data.get("$"):
            case None if "$" not in data and depth < MAX_VALUE_DEPTH:
                return {
                    key: self.decode(item, depth + 1) if type(item) in _NESTED else item
                    for key, item in data.items()
                }
            case "ref":
                return self._object(data["value"])
            case "world":
                return self._world.random if data["value"] else self._world
            case "space":
                return self.space
            case "method":
                owner, name = super().decode(data["value"], depth + 1)
                is_declared = callable(getattr(type(owner), name, None))
                if not (is_declared and is_saveable_method(method := getattr(owner, name))):
                    raise ValueError(f"`{name}` is not a method of one of your modules")
                return method
            case "object":
                if self.decode_object is None:
                    raise Error("this world was saved with encode=", "pass decode= to load it")
                if "number" not in data:  # In a critter's action, in the first version of that format.
                    return super().decode(data, depth)
                if data["number"] not in self._decoded:
                    self._decoded[data["number"]] = super().decode(data, depth)
                return self._decoded[data["number"]]
            case "enum":
                name, value = super().decode(data["value"], depth + 1)
                return self._class(name, Enum)(value)
            case "record":
                name, fields = super().decode(data["value"], depth + 1)
                kind = self._class(name, object)
                if issubclass(kind, tuple) and hasattr(kind, "_fields"):
                    return kind(**fields)
                return _set_fields(_blank_dataclass(kind), fields)
        return super().decode(data, depth)

    def _class(self, name: str, base: type) -> Any:
        return _find_class(name, base, self._classes)

    def _object(self, number: int) -> Any:
        if number not in self._objects:
            self._objects[number] = None  # What a damaged file gets, if making an object needs that object.
            self._objects[number] = self._blank(self._records[whole_number(number)], number)
        return self._objects[number]

    def _blank(self, record: dict[str, Any], number: int) -> Any:
        match record["is"]:
            case "actor" if record["class"] is None:
                native = self._world.actor(whole_number(record["id"]))
                native.name = _expect(record["name"], str)
                return native
            case "actor":
                kind = self._class(record["class"], Actor)
                actor = kind.__new__(kind)
                Actor.__init__(actor, name=_expect(record["name"], str))
                return actor
            case "tree":
                return self._tree(record)
            case "tree module":
                return self._tree_module(record)
            case "group":
                return self._group(number)
            case "defaultdict":
                return defaultdict(FACTORIES[record["factory"]])
            case "array":
                return self._array(record, number)
            case "generator":
                from bt_critters.worlds.saving.arrays import blank_generator

                return blank_generator(record)
            case "random":
                return Random(0)
            case "deque":
                return deque(maxlen=record["state"]["value"][1])
            case "object":
                kind = self._class(record["class"], object)
                if not issubclass(kind, Saveable):
                    return _blank_dataclass(kind)
                needs_state = kind.blank.__func__ is not Saveable.blank.__func__  # type: ignore[attr-defined]
                return kind.blank(self.decode(record["state"]) if needs_state else None, self._code)
        return CONTAINERS[record["is"]]()

    def _tree(self, record: dict[str, Any]) -> Tree:
        if todays := self._asked.todays(record.get("name"), record["yaml"]):
            # Two saved trees had two sets of groups, even if they were equal.
            return copy(todays) if any(todays is made for made in self._objects.values()) else todays
        refuse_includes(source_from_text(record["yaml"]))
        functions = {name: each for name, each in self._code.functions.items() if name in record["functions"]}
        leaves = {name: leaf for name, leaf in self._code.leaves.items() if name not in functions}
        tree = loads(record["yaml"], leaves, functions=functions, kinds=self._code.kinds.values())
        self._code.follow(tree)
        return tree

    def _tree_module(self, record: dict[str, Any]) -> TreeModule:
        tree = _expect(self._object(record["tree"]), Tree)
        kind = self._class(record["class"], TreeModule)
        module: TreeModule = kind.__new__(kind)
        TreeModule.__init__(
            module,
            tree,
            self.decode(record["first_values"]),
            name=record["name"],
            seed=record["seed"],
            groups=self._groups_of(record, tree),
        )
        return module

    def _groups_of(self, record: dict[str, Any], tree: Tree) -> dict[str, Group]:
        """Those that its tree still has."""
        return {
            name: _expect(self._object(it), Group)
            for name, it in _group_numbers(record).items()
            if name in tree.groups
        }

    @cached_property
    def _group_users(self) -> dict[int, list[tuple[int, str]]]:
        users = defaultdict(list)
        for user, record in enumerate(self._records):
            for name, number in _group_numbers(record).items():
                users[number].append((user, name))
        return users

    def _group(self, number: int) -> Blackboard:
        """A tree's own group, or else one with the variables of all the trees that use it."""
        trees: list[Tree] = []
        for user, name in self._group_users[number]:
            is_own = self._records[user]["is"] == "tree"
            tree: Tree = _expect(self._object(user if is_own else self._records[user]["tree"]), Tree)
            if name in tree.groups:
                if is_own:
                    # The caller's tree may have agents, whose group must be left as it is.
                    return (
                        tree.new_group(name=name) if tree in self._asked.trees.values() else tree.groups[name]
                    )
                trees.append(tree)
        if not trees and self._asked.trees:
            return Blackboard()
        widest = max(trees, key=lambda tree: len(tree.definition.all_groups[name]))
        variables = {key: it for tree in trees for key, it in tree.definition.all_groups[name].items()}
        if len(widest.definition.all_groups[name]) < len(variables):
            further = {**widest.definition.all_groups, name: variables}
            definition = dataclasses.replace(widest.definition, shared=further.pop("shared"), groups=further)
            widest = Tree(definition, widest.host.leaves, widest.host.functions)
        return widest.new_group(name=name)

    def _array(self, record: dict[str, Any], number: int) -> Any:
        from bt_critters.worlds.saving.arrays import array_over, memory_of

        owner = whole_number(record.get("owner", number))
        if owner not in self._memories:
            saved = memory_of(self._records[owner])
            self._memories[owner] = saved.copy(), saved
        return array_over(self._memories[owner][0], record)

    def _set_attributes(self, holder: object, saved: Any, reserved: frozenset[str]) -> None:
        if saved == {}:
            return
        attributes = self.decode(saved)
        if taken := reserved.intersection(attributes):
            raise ValueError(f"it sets `{min(taken)}`, which is the framework's")
        vars(holder).update(attributes)

    def _fill_all(self, order: list[int], last: bool) -> None:
        """In `order`, containers and plain objects come first, since a `load_state` may read them."""
        self._decoded.clear()
        for memory, saved in self._memories.values():
            memory[:] = saved
        self._set_attributes(self._world, self._data["attributes"], self._world.own_attributes())
        if isinstance(self._world, FiniteWorld):
            whole_number(self._world.steps)
        population = self._world.native_population
        for number in order:
            value, record = self._objects[number], self._records[number]
            if population and isinstance(value, population.member_class):
                population.set_attributes(value, self.decode(record["attributes"]))
            elif isinstance(value, Actor):
                if record["initiative"] != value.initiative:
                    value.initiative = self.decode(record["initiative"])
                self._set_attributes(value, record["attributes"], ACTOR_ATTRIBUTES)
            elif isinstance(value, TreeModule):
                self._set_attributes(value, record["attributes"], TREE_ATTRIBUTES)
                if last and record["agent"] is not None:
                    self._resume_tree(value, record)
            elif isinstance(value, Blackboard):
                self._fill_group(value, record.get("values", {}), number)
            elif "state" in record and (last or not isinstance(value, Module) or saves_attributes(value)):
                _fill(value, self.decode(record["state"]))
        if population:
            population.load_states(self._data["population"], self, self._asked.report)

    def _fill_group(self, group: Blackboard, saved: dict[str, Any], number: int) -> None:
        variables, kept = variables_of(group), set()
        for name, source in carried_variables(saved, variables).items():
            value = self.decode(saved[source])
            with suppress(ValueError):
                fitting = variables[name].accepted(value) if self._asked.trees else value
                # A list must stay the object that others may hold.
                setattr(group, name, value if type(value) is list else fitting)
                kept.add(source)
        if self._asked.trees:
            role = self._group_users[number][0][1]
            self._asked.report.drop(f"{role}.{name}" for name in saved if name not in kept)

    def _resume_tree(self, module: TreeModule, record: dict[str, Any]) -> None:
        module.status = self.decode(record["status"])
        saved, is_waiting = record["agent"], module.agent is None
        agent = module.agent_to_resume()
        # Version 1 has a hash that covers the kinds of leaf, which are unknown until the modules are back.
        if "nodes" in saved:
            nodes = self._data["nodes"][whole_number(saved["nodes"])]
        else:
            saved = saved if is_waiting else with_nodes(saved, agent.tree)
            nodes = saved.get("nodes")
        snapshot.resume(agent, saved, Arrival(agent.tree.plan, nodes, self._asked.report), self)

    def _wire_up(self) -> None:
        world = self._world
        for number in self._data["actors"]:
            actor, identity = _expect(self._object(number), Actor), whole_number(self._records[number]["id"])
            if world.actor_turns.actors.setdefault(identity, actor) is not actor or actor.world is not None:
                raise ValueError("it lists an actor twice")
            actor.join_world(world, identity)
        actors = [number for number, record in enumerate(self._records) if record["is"] == "actor"]
        rewire(world, [self._modules_of(number) for number in actors])

    def _restore_order(self, saved: dict[str, Any]) -> None:
        """The trees have joined the space in their actors' order, which need not be the saved one."""
        for agent in (joined := list(self.space)):
            self.space.release(agent)
        self.space.joined = 0
        self.space.make_room(saved, ())
        for number, record in enumerate(self._records):
            if record["is"] == "tree module" and "space" in (record["agent"] or ()):
                self.space.add(self._objects[number].agent_to_resume(), record["agent"]["space"])
        for agent in joined:
            if agent not in self.space:
                self.space.add(agent)

    def _modules_of(self, number: int) -> SavedModules:
        actor, record = self._objects[number], self._records[number]
        actor.id = None if record["id"] is None else whole_number(record["id"])
        modules = [_expect(self._object(each), Module) for each in record["modules"]]
        failures = {name: _expect(failure, str) for name, failure in record.get("failed", {}).items()}
        return SavedModules(actor, {module.name: module for module in modules}, failures)


def _fill(value: Any, state: Any) -> None:
    if isinstance(value, Saveable):
        value.load_state(state)
    elif isinstance(value, Random):
        value.setstate(state)
    elif type(value).__module__.startswith("numpy"):
        value.bit_generator.state = state
    elif isinstance(value, list | deque | dict | set):
        value.clear()
        (value.extend if isinstance(value, list | deque) else value.update)(state)
    else:
        _set_fields(value, state)


def _blank_dataclass(kind: Any) -> Any:
    if not dataclasses.is_dataclass(kind):
        raise ValueError(f"`{kind.__name__}` is not a class that can be saved")
    return object.__new__(kind)  # type: ignore[arg-type]


def _set_fields(holder: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        object.__setattr__(holder, name, value)
    return holder


def _expect(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{value!r:.40} stands where a {kind.__name__} should")
    return value
