"""Keeps one object one through a snapshot or a copy, however many places hold it.

An object that a snapshot meets twice is written once, in `objects`. A part of the context or of the group
is written as the path to it, because what it belongs to is not the agent's to replace.
"""

from __future__ import annotations

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from bt_critters.agents.blackboard import Blackboard, contents
from bt_critters.agents.saving.json_values import Codec
from bt_critters.base.errors import Error
from bt_critters.compiler.leaves import Action
from bt_critters.language.status import Status

Hook = Callable[[Any], Any] | None
# A step is an attribute's name, or an index or key in a list of one. `...` leads into a set.
Path = tuple[Any, ...]
_SCALARS = frozenset({type(None), bool, int, float, str, bytes, Status})
_ONLY_ITEMS = (dict, list, tuple, deque)
_CONTAINERS = (list, dict, set, deque)


def left_uncopied(root: object, holders: Iterable[object]) -> dict[int, Any]:
    """A memo under which a `deepcopy` of the holders' values shares `root` and its parts."""
    if all(held is root for holder in holders for _, held in _held_by(holder)):
        return {id(root): root}
    return {id(part): part for _, part in _parts_of(root)}


class LinkWriter(Codec):
    """Encode everything once. If `find_links` then finds any, encode it all again."""

    def __init__(self, encode: Hook) -> None:
        super().__init__(encode_object=encode and self._ask_host)
        self.objects: list[Any] = []
        self._hook: Any = encode
        self._from_host: dict[int, Any] = {}
        self._host_data: object = None
        self._met: dict[int, Any] = {}
        self._owners: dict[int, str] = {}
        self._meetings: dict[int, int] = {}
        # None stands for an object that is yet to be put in `objects`.
        self._links: dict[int, Any] = {}
        self._is_first_pass = True

    def encode(self, value: Any, owner: str, depth: int = 0) -> Any:
        identity = id(value)
        if type(value) is int:
            return value
        if type(value) in _SCALARS or identity in map(id, self.known.values()):
            return super().encode(value, owner, depth)
        if value is self._host_data:
            self._host_data = None
            return Codec(self.known, self._hook).encode(value, owner, depth)
        if self._is_first_pass and identity in self._met:
            self._links[identity] = None
            self._meetings[identity] += 1
        elif identity not in self._links:
            data = super().encode(value, owner, depth)
            if self._is_first_pass and (_can_change(value) or identity in self._from_host):
                self._met[identity], self._owners[identity], self._meetings[identity] = value, owner, 1
            return data
        elif self._links[identity] is None:
            self.objects.append(super().encode(value, owner, depth))
            self._links[identity] = {"$": "link", "value": len(self.objects) - 1}
        return self._links[identity]

    def _ask_host(self, value: object) -> Any:
        if id(value) not in self._from_host:
            self._from_host[id(value)] = self._hook(value)
        self._host_data = self._from_host[id(value)]
        return self._host_data

    def find_links(self, context: object) -> bool:
        """End the first pass. The context may be a whole game, so it is searched only if it could matter."""
        self._is_first_pass = False
        if not self._met:
            return False
        sought = _held_elsewhere(self._met, self._meetings).difference(self._from_host)
        arrays = [value for value in self._met.values() if _is_array(value)]
        sought.update(id(array) for array in arrays if array.base is not None)
        in_context = []
        for path, part in _parts_of(context):
            if not sought:
                break
            # What lies within a part may be met by itself too, and so have no reference to spare.
            for further, inner in _parts_of(part) if id(part) in sought else ():
                if id(inner) in self._met and _can_change(inner):
                    self._link_to("context", (*path, *further), inner)
                    sought.discard(id(inner))
            if _is_array(part):
                in_context.append(part)
        self._refuse_views(arrays, in_context)
        return bool(self._links)

    def link_to_group(self, variables: Mapping[str, Any]) -> None:
        """Call this once the second pass has encoded the group's own variables."""
        for path, part in _parts_of(variables):
            if id(part) in self._met and (self._links.get(id(part)) or {}).get("$") != "context":
                self._link_to("shared", path, part)

    def _link_to(self, root: str, path: Path, part: object) -> None:
        try:
            self._links[id(part)] = {"$": root, "value": Codec().encode(list(path), "a path")}
        except Error:
            raise Error(
                f"cannot save {self._owners[id(part)]}, which is also in `{root}`, in a set or under"
                " a key that cannot be saved; keep a copy there, or what is needed to look it up"
            ) from None

    def _refuse_views(self, saved: list[Any], in_context: list[Any]) -> None:
        by_memory = defaultdict(list)
        for array in (*saved, *in_context):
            by_memory[id(array if array.base is None else array.base)].append(array)
        for array in saved:
            if not self._links.get(id(array)) and any(
                other is not array and sys.modules["numpy"].shares_memory(array, other)
                for other in by_memory[id(array if array.base is None else array.base)]
            ):
                raise Error(
                    f"cannot save {self._owners[id(array)]}, which shares its memory with another array;"
                    " keep a copy there, or the whole array and an index"
                )


class LinkReader(Codec):
    """Set `shared` to the group's values before decoding anything but those."""

    def __init__(
        self, objects: list[Any], context: object, known: Mapping[str, object], decode: Hook
    ) -> None:
        super().__init__(known, decode_object=decode)
        self.shared: Mapping[str, Any] = {}
        self.has_used_context = False
        self._objects, self._context = objects, context
        self._decoded: dict[int, Any] = {}

    def decode(self, data: Any, depth: int = 0) -> Any:
        if type(data) in _SCALARS:
            return data
        match data:
            case {"$": "link", "value": int(number)}:
                if number not in self._decoded:
                    self._decoded[number] = super().decode(self._objects[number], depth)
                return self._decoded[number]
            case {"$": "context", "value": path}:
                self.has_used_context = True
                return _part_at("context", self._context, Codec().decode(path))
            case {"$": "shared", "value": path}:
                return _part_at("shared", self.shared, Codec().decode(path))
        return super().decode(data, depth)


def _held_elsewhere(met: dict[int, Any], meetings: Mapping[int, int]) -> set[int]:
    """The objects with more references than the snapshot has met. A fresh list shows what counting adds."""
    copied: dict[int, object] = met | {0: []}
    counts = {identity: sys.getrefcount(value) for identity, value in copied.items()}
    # The others are in `met` as well as in `copied`.
    return {identity for identity in met if counts[identity] - counts[0] - 1 > meetings[identity]}


def _part_at(name: str, holder: Any, path: list[Any]) -> Any:
    """Only steps that `_parts_of` could have taken are followed, so that a snapshot runs no code."""
    try:
        for step in path:
            name += f".{step}" if isinstance(step, str) else f"[{step[0]!r}]"
            if isinstance(step, str):
                holder = _attributes(holder)[step]
            elif isinstance(holder, _ONLY_ITEMS):
                holder = holder[step[0]]
            else:
                raise LookupError
            kind: type = type(holder)
            if _stands_alone(kind):
                raise LookupError
    except LookupError:
        raise Error(f"this snapshot refers to `{name}`, which is missing; restore that first") from None
    return holder


def _parts_of(root: object) -> Iterator[tuple[Path, Any]]:
    """`root` and all that it holds, nearest first, each once."""
    seen, waiting = {id(root)}, deque[tuple[Path, Any]]([((), root)])
    while waiting:
        path, holder = waiting.popleft()
        yield path, holder
        for step, part in _held_by(holder):
            kind: type = type(part)
            if id(part) not in seen and not _stands_alone(kind):
                seen.add(id(part))
                waiting.append(((*path, step), part))


@lru_cache(maxsize=256)
def _stands_alone(kind: type) -> bool:
    """Code, and trees and agents with what they own, are not parts of whatever mentions them."""
    is_ours = str(kind.__module__).startswith("bt_critters.agents.")
    return is_ours or issubclass(kind, type | ModuleType | FunctionType | Action)


def _held_by(holder: Any) -> list[tuple[Any, Any]]:
    """Each step that leads from `holder` to more than a scalar, with what it leads to."""
    if type(holder) in _ONLY_ITEMS:
        items = holder.items() if type(holder) is dict else enumerate(holder)
        return [([key], part) for key, part in items if type(part) not in _SCALARS]
    if isinstance(holder, Blackboard):
        return _held_by(contents(holder))
    held: list[tuple[Any, Any]] = [
        pair for pair in _attributes(holder).items() if type(pair[1]) not in _SCALARS
    ]
    if isinstance(holder, _ONLY_ITEMS):
        held += _held_by(dict(holder) if isinstance(holder, dict) else list(holder))
    elif isinstance(holder, set | frozenset):
        held += [(..., part) for part in holder if type(part) not in _SCALARS]
    return held


def _attributes(holder: object) -> dict[str, Any]:
    """Those that are stored, and not worked out by a property."""
    kind: type = type(holder)
    found = dict(vars(holder)) if kind.__dictoffset__ else {}
    for name, slot in _slots_of(kind):
        with suppress(AttributeError):
            found[name] = slot.__get__(holder)
    return found


@lru_cache(maxsize=256)
def _slots_of(kind: type) -> list[tuple[str, MemberDescriptorType]]:
    members = [pair for base in kind.__mro__ if "__slots__" in vars(base) for pair in vars(base).items()]
    return [(name, member) for name, member in members if isinstance(member, MemberDescriptorType)]


def _is_array(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


def _can_change(value: object) -> bool:
    return type(value) in _CONTAINERS or _is_array(value)
