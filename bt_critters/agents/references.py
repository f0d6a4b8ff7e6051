"""Keeps one object one through a snapshot or a copy, however many places hold it.

An object that a snapshot meets twice is written once, in `objects`. A part of the context or of the group
is written as the path to it, because what it belongs to is not the agent's to replace.
"""

from __future__ import annotations

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from bt_critters.agents.blackboard import Blackboard, contents
from bt_critters.agents.json_values import Codec
from bt_critters.base.errors import Error
from bt_critters.compiler.leaves import Action
from bt_critters.language.status import Status

Hook = Callable[[Any], Any] | None
# A step is an attribute's name, or an index or key in a list of one. `...` leads into a set.
Path = tuple[Any, ...]
_SCALARS = frozenset({type(None), bool, int, float, str, bytes, Status})
_CONTAINERS = (list, dict, set, deque)


def left_uncopied(root: object, holders: Iterable[object]) -> dict[int, Any]:
    """A memo under which a `deepcopy` of the holders' values shares `root` and its parts."""
    if all(type(held) in _SCALARS or held is root for holder in holders for _, held in _held_by(holder)):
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
        # None stands for an object that is yet to be put in `objects`.
        self._links: dict[int, Any] = {}
        self._is_first_pass = True

    def encode(self, value: Any, owner: str, depth: int = 0) -> Any:
        identity = id(value)
        if type(value) is int:
            return value
        if type(value) in _SCALARS or any(value is known for known in self.known.values()):
            return super().encode(value, owner, depth)
        if value is self._host_data:
            self._host_data = None
            return Codec(self.known, self._hook).encode(value, owner, depth)
        if self._is_first_pass and identity in self._met:
            self._links[identity] = None
        elif identity not in self._links:
            data = super().encode(value, owner, depth)
            if self._is_first_pass and (_can_change(value) or identity in self._from_host):
                self._met[identity], self._owners[identity] = value, owner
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
        arrays = [value for value in self._met.values() if _is_array(value)]
        if (
            self._links
            or any(array.base is not None for array in arrays)
            or _is_any_held_elsewhere(self._met, self._from_host)
        ):
            parts = [(path, part) for path, part in _parts_of(context) if _can_change(part)]
            self._link_to("context", parts)
            self._refuse_views(arrays, [part for _, part in parts if _is_array(part)])
        return bool(self._links)

    def link_to_group(self, variables: Mapping[str, Any]) -> None:
        """Call this once the second pass has encoded the group's own variables."""
        self._link_to("shared", _parts_of(variables))

    def _link_to(self, root: str, parts: Iterable[tuple[Path, Any]]) -> None:
        for path, part in parts:
            if id(part) in self._met and (self._links.get(id(part)) or {}).get("$") != "context":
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


def _is_any_held_elsewhere(met: dict[int, Any], skipped: Mapping[int, object]) -> bool:
    """Whether any has more references than an object that is in one place, and in `met`."""
    held_once: list[object] = [[]]
    counted = met | {0: held_once[0]}
    counts = {identity: sys.getrefcount(value) for identity, value in counted.items()}
    # The others are in `met` as well as in `counted`.
    return any(count > counts[0] + 1 for identity, count in counts.items() if identity not in skipped)


def _part_at(name: str, holder: Any, path: list[Any]) -> Any:
    """Only steps that `_parts_of` could have taken are followed, so that a snapshot runs no code."""
    try:
        for step in path:
            name += f".{step}" if isinstance(step, str) else f"[{step[0]!r}]"
            if isinstance(step, str):
                holder = dict(_attributes(holder))[step]
            elif isinstance(holder, dict | list | tuple | deque):
                holder = holder[step[0]]
            else:
                raise LookupError
            if _stands_alone(holder):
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
            if type(part) not in _SCALARS and id(part) not in seen and not _stands_alone(part):
                seen.add(id(part))
                waiting.append(((*path, step), part))


def _stands_alone(part: object) -> bool:
    """Code, and trees and agents with what they own, are not parts of whatever mentions them."""
    is_ours = str(type(part).__module__).startswith("bt_critters.agents.")
    return is_ours or isinstance(part, type | ModuleType | FunctionType | Action)


def _held_by(holder: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(holder, Blackboard):
        holder = contents(holder)
    if isinstance(holder, dict | list | tuple | deque):
        items = holder.items() if isinstance(holder, dict) else enumerate(holder)
        yield from [([key], part) for key, part in items if type(part) not in _SCALARS]
    elif isinstance(holder, set | frozenset):
        yield from [(..., part) for part in holder]
    if type(holder) not in (*_CONTAINERS, tuple):
        yield from _attributes(holder)


def _attributes(holder: object) -> Iterator[tuple[str, Any]]:
    """Those that are stored, and not worked out by a property."""
    with suppress(AttributeError):
        yield from list(object.__getattribute__(holder, "__dict__").items())
    for kind in type(holder).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):
                    yield name, slot.__get__(holder)


def _is_array(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


def _can_change(value: object) -> bool:
    return type(value) in _CONTAINERS or _is_array(value)
