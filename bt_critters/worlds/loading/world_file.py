"""A YAML file that describes actors and a world of them. All code comes from the caller."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt

from bt_critters.agents.code import Code, as_code
from bt_critters.agents.loading import load
from bt_critters.agents.migration.migration import Report
from bt_critters.agents.space.space import Space
from bt_critters.agents.tree import Tree
from bt_critters.base import extensions
from bt_critters.base.documents import (
    Mapping,
    Scalar,
    Sequence,
    Value,
    expect_mapping,
    expect_scalar,
    parse_document,
    plain,
)
from bt_critters.base.errors import Error, FileError, Findings, Position, Source, placed_at
from bt_critters.base.files import PathLike, neighbour, read_source
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.base.numbers import whole_seed
from bt_critters.base.signatures import annotations_of, signature_of
from bt_critters.language.file_kinds import stored_kind, wrong_kind
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import Definition
from bt_critters.language.time import MAX_TIME
from bt_critters.language.variables import declare
from bt_critters.language.yaml.nodes import NodeReader
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.indefinite_world import IndefiniteWorld
from bt_critters.worlds.loading.file_model import FileModel
from bt_critters.worlds.module import BUILT_IN_MODULES, Module, module_class
from bt_critters.worlds.tree_module import TreeModule
from bt_critters.worlds.world import Convert, FiniteWorld, World

FORMAT_VERSION = 1
MAX_ACTORS = 1_000_000
_TRUTH = re.compile(r"<class 'bool'>|bool( \| None)?|(typing\.)?Optional\[bool\]")
DEFAULT_STEPS = 100
Trees = Tree | Iterable[Tree] | dict[str, Tree]


class _WorldKeys(FileModel):
    format: int = FORMAT_VERSION
    name: str = ""
    description: Any = None
    seed: int | None = None
    steps: NonNegativeInt = DEFAULT_STEPS
    interval: float | None = Field(None, ge=0, le=MAX_TIME)
    dt: float = 1
    space: Any = None
    catalogue: Any = None
    actors: Any = None


class _SpaceKeys(FileModel):
    size: list[float] | None = None
    wrap: bool = False
    position: str = "pos"


class _ActorKeys(FileModel):
    name: str = ""
    count: NonNegativeInt = 1
    initiative: float = Field(0, ge=-math.inf)  # The bound shuts out NaN.
    modules: Any = None
    tree: Any = None
    blackboard: Any = None
    brain: Any = None


@dataclass
class ActorPlan:
    """One item of `actors`: `count` actors that are alike."""

    name: str
    count: int
    initiative: float
    position: Position
    makers: list[tuple[Position, Callable[[], Module]]] = field(default_factory=list)


class Unknown(Module):
    """Stands in for a module whose code is not at hand."""

    def __init__(self, name: str) -> None:
        self.name = name


def load_world(
    path: PathLike,
    leaves: object = None,
    *,
    seed: int | None = None,
    decode: Convert | None = None,
    trees: Trees = (),
) -> World:
    """Make the world that a YAML file describes, or resume a saved one of any sort.

    `leaves` is a Python module, a mapping or a list, with the classes, leaves and processors that the
    file names; or a CachedLoader, which is then attached. `seed` overrides a YAML file's, and `decode`
    undoes the `encode` that a world was saved with. `trees` take the places of the saved ones of their names.
    """
    return _load(path, leaves, seed, decode, trees, None)


def migrate_world(
    path: PathLike, leaves: object = None, *, decode: Convert | None = None, trees: Trees = ()
) -> tuple[World, Report]:
    """As `load_world`, with a report of what had no place in today's trees, where that would refuse."""
    report = Report()
    return _load(path, leaves, None, decode, trees, report), report


def _load(
    path: PathLike,
    leaves: object,
    seed: int | None,
    decode: Convert | None,
    trees: Trees,
    report: Report | None,
) -> World:
    from bt_critters.worlds.saving.resuming import Resumption, resume

    source = read_source(path, MAX_SAVED_BYTES)
    if (kind := stored_kind(source.text)) is None:
        if trees:
            raise Error(f"{source.name} is not a saved world, and names its own trees", "leave `trees` out")
        return ActorWorldFile(read_source(path), as_code(leaves)).build(seed)
    if kind not in ("saved-world", "saved-critter-world"):
        raise wrong_kind(source, kind, "a world")
    if seed is not None:
        raise Error(
            f"{source.name} is a saved world, which carries on with its own seed", "leave the seed out"
        )
    reader = resume if kind == "saved-world" else extensions.installed.resume_critter_world
    return reader(source, as_code(leaves), Resumption(decode, trees, report))


def check_actor_world(source: Source, findings: Findings, code: object = None) -> None:
    """Report what is wrong, and warn of modules that would wait. Without `code`, names are taken on trust."""
    with findings.catching():
        world_file = ActorWorldFile(source, None if code is None else as_code(code))
        for entry in world_file.entries:
            with findings.catching():
                actor = world_file.sketch(entry)
                # Without code, there is no telling which modules a component will add.
                for name, reason in actor.waiting.items() if code or not world_file.catalogue else ():
                    fix = "list what it needs under `modules`"
                    findings.warn(entry.position, f"on `{entry.name}`, {name} {reason}", fix)
                for module in actor.running if code else ():
                    if isinstance(module, TreeModule):
                        module.initialize()


class ActorWorldFile:
    """With `code` None, modules and leaves are taken on trust: enough to check and draw the file."""

    def __init__(self, source: Source, code: Code | None) -> None:
        self._code = code
        self._findings = Findings()
        self._trees: dict[Path, Tree] = {}
        self._keys = keys = _WorldKeys.read(parse_document(source, "it needs `actors:`"), "a world file")
        self.name = keys.name or Path(source.name).stem
        self.catalogue = self._catalogue()
        self.entries: list[ActorPlan] = []
        with self._findings.catching():
            self._empty_world(None)
        for name, value in self._listed_actors():
            with self._findings.catching():
                self.entries.append(self._entry(name, _ActorKeys.read(value, "an actor")))
        self._findings.raise_errors()
        if sum(entry.count for entry in self.entries) > MAX_ACTORS:
            message = f"this world is over the limit of {MAX_ACTORS:,} actors"
            raise FileError(keys.at("actors"), message, "lower the counts")

    def build(self, seed: int | None = None) -> World:
        """Actors join first, so that `initialize` can reach the world and every actor in it."""
        world = self._empty_world(seed)
        as_code(self._code).serve(world)
        joined = [
            (entry, world.add(Actor(name=name, initiative=entry.initiative)))
            for entry in self.entries
            for name in _names(entry)
        ]
        for entry, actor in joined:
            for position, make in entry.makers:
                with placed_at(position):
                    actor.add(make())
        return world

    @staticmethod
    def sketch(entry: ActorPlan) -> Actor:
        """One such actor, whose modules are attached but are never initialised."""
        actor = Actor(name=entry.name, initiative=entry.initiative)
        for position, make in entry.makers:
            with placed_at(position):
                actor.attach_idle(make())
        if "Components" in actor and hasattr(hold := actor["Components"], "catalogue"):
            for kind in hold.catalogue.modules_for(component.design for component in hold.installed):
                if kind not in actor:
                    actor.attach_idle(kind())
        return actor

    def _empty_world(self, seed: int | None) -> World:
        keys = self._keys
        seed = keys.seed if seed is None else whole_seed(seed)
        if keys.interval is not None and "steps" in keys.written:
            raise FileError(
                keys.at("steps"), "a world runs either for `steps` or on an `interval`", "remove one"
            )
        space = None
        if "space" in keys.written:
            with placed_at(keys.at("space")):
                space = Space(**_SpaceKeys.read(keys.written["space"], "`space`").model_dump())
        with placed_at(keys.at("dt")):
            if keys.interval is None:
                return FiniteWorld(keys.steps, seed=seed, space=space, dt=keys.dt)
            return IndefiniteWorld(keys.interval, seed=seed, space=space, dt=keys.dt)

    def _listed_actors(self) -> list[tuple[str, Value]]:
        if (listed := self._keys.written.get("actors")) is None:
            raise FileError(self._keys.at(), "this file has no actors", "list some under `actors:`")
        if isinstance(listed, Sequence):
            return [("", item) for item in listed.items]
        return [(name, value) for name, _, value in self._keys.named("actors")]

    def _catalogue(self) -> Any:
        if paths := [_path(item) for item in _one_or_more(self._keys.written.get("catalogue"))]:
            return extensions.installed.catalogue(map(read_source, paths), self._code)
        return None

    def _entry(self, name: str, spec: _ActorKeys) -> ActorPlan:
        given = spec.written
        entry = ActorPlan(spec.name or name or "actor", spec.count, spec.initiative, spec.at())
        for item in _one_or_more(given.get("modules")):
            if isinstance(item, Scalar):
                item = Mapping(item.position, {item.text: Mapping(item.position)}, {item.text: item})
            for key, settings in expect_mapping(item, "a module", "`Name: {setting: 1}`").entries.items():
                position = item.keys[key].position  # type: ignore[union-attr]
                with self._findings.catching(), placed_at(position):
                    entry.makers.append((position, self._module_maker(key, settings)))
        if "tree" in given:
            entry.makers.append((spec.at("tree"), self._tree_maker(entry.name, spec)))
        elif "blackboard" in given:
            raise FileError(spec.at("blackboard"), "only a tree has a blackboard", "add `tree:`")
        if "brain" in given:
            path = _path(given["brain"])
            brain = (
                extensions.installed.load_brain(path, self._code.members).copy
                if self._code
                else partial(Unknown, path.stem)
            )
            entry.makers.append((spec.at("brain"), brain))
        return entry

    def _module_maker(self, name: str, written: Value) -> Callable[[], Module]:
        mapping = expect_mapping(written, f"the settings of {name}", f"`{name}: {{setting: 1}}`")
        if self._code is None and name not in BUILT_IN_MODULES:
            return partial(Unknown, name)
        kind, settings = module_class(as_code(self._code), name), plain(mapping)
        signature = signature_of(kind)
        shared = {"catalogue": self.catalogue} if "catalogue" in signature.parameters else {}
        if shared and self.catalogue is None:
            raise Error(f"{name} needs templates", "add `catalogue: FILE` at the top of this file")
        try:
            signature.bind(**shared, **settings)
        except TypeError as error:
            known = ", ".join(key for key in signature.parameters if key not in shared) or "none"
            raise Error(f"{name} is given the wrong settings: {error}", f"it takes {known}") from None
        for key, value in settings.items():
            _check_setting(kind, key, value, mapping.entries[key].position)
        is_flat = not any(isinstance(value, list | dict) for value in settings.values())
        return lambda: kind(**shared, **(settings if is_flat else deepcopy(settings)))

    def _tree_maker(self, name: str, spec: _ActorKeys) -> Callable[[], Module]:
        """`tree` is a file, whose variables `blackboard` sets, or a node, whose variables it declares."""
        written, variables, code = spec.written["tree"], spec.named("blackboard"), self._code
        leaves, kinds = (code.leaves, code.kinds) if code else (None, {})
        values = {}
        if isinstance(written, Scalar) and written.text.lower() not in {**standard_kinds(), **kinds}:
            path = _path(written)
            if path not in self._trees:
                self._trees[path] = load(path, leaves, kinds=kinds.values())
            tree = self._trees[path]
            for key, position, value in variables:
                with placed_at(position):
                    values[key] = plain(value)
                    TreeModule(tree, {key: values[key]})
        else:
            declared = [declare(key, plain(value), position=position) for key, position, value in variables]
            root = NodeReader({**standard_kinds(), **kinds}, self._findings).read(written)
            tree = Tree(Definition(name, root, {variable.name: variable for variable in declared}), leaves)
            tree.kinds = tuple(kinds.values())
        if code:
            code.follow(tree)
        return lambda: TreeModule(tree, deepcopy(values) if values else None)


def _path(value: Value) -> Path:
    return neighbour(expect_scalar(value, "a file's name").text.replace("\\", "/"), value.position)


def _one_or_more(value: Value | None) -> list[Value]:
    return value.items if isinstance(value, Sequence) else [value] if value else []


def _names(entry: ActorPlan) -> list[str]:
    return [entry.name] if entry.count == 1 else [f"{entry.name}{n}" for n in range(1, entry.count + 1)]


def _check_setting(kind: type[Module], key: str, value: object, position: Position) -> None:
    """Text where the class has a number, or `no` where it has a bool, would go wrong much later or never."""
    parameter = signature_of(kind).parameters.get(key)
    default = getattr(kind, key, None) if parameter is None else parameter.default
    notes = [annotations_of(base).get(key) for base in kind.__mro__]
    is_noted = any(_TRUTH.fullmatch(str(note)) for note in (*notes, parameter and parameter.annotation))
    if (isinstance(default, bool) and not isinstance(value, bool)) or (is_noted and isinstance(value, str)):
        raise FileError(position, f"`{key}` cannot be {value!r:.40}", "write true or false")
    if isinstance(default, int | float) and not isinstance(value, int | float | None):
        raise FileError(position, f"`{key}` cannot be {value!r:.40}", f"write a number, such as {default}")
