"""A tree as it is being written. Nothing is compiled, so holes and mistakes leave the rest in view."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bt_critters.base.errors import Error, Source
from bt_critters.base.limits import MAX_INCLUDED_FILES, MAX_TREE_DEPTH, MAX_TREE_NODES
from bt_critters.language.kinds import Field, Form, NodeKind
from bt_critters.language.nodes import Node, Subtree
from bt_critters.language.outline import Place
from bt_critters.studio.editing.spans import Entry, Route, Span
from bt_critters.studio.editing.splices import Text

HOLDERS = (Form.NODE, Form.NODES, Form.CASES)
# The forms whose values are data, with the brackets that they stand in.
BRACKETS = {Form.NAMES: "[]", Form.NUMBERS: "{}"}
_NOT_FILLED = "…"


class Address(NamedTuple):
    file: str
    route: Route

    def then(self, *steps: str | int) -> Address:
        return Address(self.file, (*self.route, *steps))

    @property
    def owner(self) -> Address:
        return Address(self.file, self.route[:-1])

    def is_within(self, other: Address) -> bool:
        return self.file == other.file and self.route[: len(other.route)] == other.route


class Kinds(dict[str, NodeKind]):
    @cached_property
    def wrappers(self) -> list[Field]:
        """The keys, such as `finally`, that may be added to a node of any other kind."""
        return [replace(it.fields[it.name], required=False) for it in self.values() if it.wraps]


@dataclass(eq=False)
class Spot:
    """Where a node is written, or ought to be. `holder` is the parent's key that holds it.

    `kind` is None for a hole, and for what cannot be read as a node.
    """

    address: Address
    span: Span | None
    kinds: Kinds = field(repr=False)
    parent: Spot | None = None
    holder: Field | None = None
    role: str = ""

    @property
    def is_hole(self) -> bool:
        return self.span is None or self.span.is_blank

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.name.lower(): entry for entry in self.span.entries if entry.key} if self.span else {}

    @cached_property
    def kind(self) -> NodeKind | None:
        if self.span and self.span.shape == "scalar":
            kind = self.kinds.get(self.span.text.lower())
            return kind if kind and kind.form is Form.NOTHING else None
        named = [self.kinds[name] for name in self.entries if name in self.kinds]
        if len(named) < 2:
            return named[0] if named else None
        named = [kind for kind in named if not kind.wraps] or named
        # One kind's name may be another's option.
        own = (kind for kind in named if not any(kind.name in it.fields for it in named if it is not kind))
        return next(own, None)

    @property
    def for_parent(self) -> tuple[Field, ...]:
        """The keys, such as `score`, that it may have for its parent's sake."""
        return self.parent.kind.child_options if self.parent and self.parent.kind else ()

    @cached_property
    def fields(self) -> list[Field]:
        if (kind := self.kind) is None:
            return []
        return [
            *kind.fields.values(),
            *self.for_parent,
            *(it for it in self.kinds.wrappers if it.key != kind.name),
        ]

    def key(self, word: str) -> str:
        """One of the format's keys, as this node spells it."""
        return self.entries[word].name if word in self.entries else word

    def text(self, word: str) -> str:
        return self.entries[word].value.text if word in self.entries else ""

    @cached_property
    def children(self) -> list[Spot]:
        return [child for holder in self.fields if holder.form in HOLDERS for child in self._held(holder)]

    @property
    def is_unfilled(self) -> bool:
        """Whether it is a hole, or lacks something that its kind needs."""
        needed = (self.entries.get(it.key) for it in self.fields if it.required and it.form is not Form.NODE)
        return self.is_hole or any(not (it and (it.value.text or it.value.entries)) for it in needed)

    def walk(self) -> Iterator[Spot]:
        yield self
        for child in self.children:
            yield from child.walk()

    def _held(self, holder: Field) -> Iterator[Spot]:
        entry, address = self.entries.get(holder.key), self.address.then(self.key(holder.key))
        if holder.form is Form.NODE:
            if entry or holder.required:
                is_plain = self.kind and holder.key in (
                    "child",
                    "" if self.kind.cleans_up else self.kind.name,
                )
                role = "" if is_plain else holder.key
                yield Spot(address, entry.value if entry else None, self.kinds, self, holder, role)
        elif entry:
            for index, item in enumerate(entry.value.entries):
                step = item.name if item.key else index
                yield Spot(address.then(step), item.value, self.kinds, self, holder, item.name)


class SketchPart(NamedTuple):
    """A subtree. `definition` is its entry under `subtrees`, or else the top of the file that it is."""

    definition: Address
    root: Spot
    params: list[str]


class Sketch:
    """`home` is the mapping that has `tree` and `blackboard`: the top of a file, or an actor in a world.

    `text_of` gives the text of a file by its full path, or raises an Error.
    """

    def __init__(self, home: Address, text_of: Callable[[str], Text], kinds: Mapping[str, NodeKind]) -> None:
        self.home, self.kinds, self._text_of = home, Kinds(kinds), text_of
        self.texts = {home.file: text_of(home.file)}
        self.subtrees: dict[str, SketchPart] = {}
        self.root = self._root_of(home)
        self._gather(home)

    def section(self, owner: Address, word: str) -> tuple[Address, Span | None]:
        span = self.texts[owner.file].find(owner.route)
        entry = span.word(word) if span else None
        return (owner.then(entry.name), entry.value) if entry else (owner.then(word), None)

    def declared(self, *words: str) -> Iterator[tuple[Address, Entry]]:
        """The entries of a section such as `blackboard`, in every file, with this tree's own first."""
        for file in self.texts:
            address, span = self.home if file == self.home.file else Address(file, ()), None
            for word in words:
                address, span = self.section(address, word.lower())
            yield from ((address.then(it.name), it) for it in (span.entries if span else ()) if it.key)

    @property
    def roots(self) -> list[Spot]:
        return [self.root, *(part.root for part in self.subtrees.values())]

    def spot(self, address: Address) -> Spot:
        level = self.roots
        while found := next((it for it in level if address.is_within(it.address)), None):
            if found.address == address:
                return found
            level = found.children
        raise Error("the text has changed meanwhile; select the node again")

    def subtree_used(self, spot: Spot) -> str | None:
        if not (spot.kind and spot.kind.family == "subtree"):
            return None
        name = spot.text(spot.kind.name).partition("(")[0].strip()
        return name if name in self.subtrees else None

    @cached_property
    def outline(self) -> tuple[list[Place], list[Spot]]:
        """The tree's places with the spot of each, and after them those of the subtrees that nothing uses."""
        places: list[Place] = []
        spots: list[Spot] = []
        sources = {file: Source(file, "") for file in self.texts}

        def add(spot: Spot, parent: Place | None, using: tuple[str, ...], depth: int) -> Place:
            if len(places) >= MAX_TREE_NODES or depth > MAX_TREE_DEPTH:
                raise Error("this tree is past the limits of size or depth")
            place = Place(len(places), _drawn(spot, sources[spot.address.file]), spot.role, parent)
            is_clean_up = spot.holder and (owner := self.kinds.get(spot.holder.key)) and owner.cleans_up
            place.region = place.index if is_clean_up else parent.region if parent else 0
            places.append(place)
            spots.append(spot)
            if (name := self.subtree_used(spot)) and name not in using:
                unused.pop(name, None)
                place.children.append(add(self.subtrees[name].root, place, (*using, name), depth + 1))
                place.subtree = Subtree(name, {}, place.children[0].node)
            place.children += [add(child, place, using, depth + 1) for child in spot.children]
            return place

        unused = dict(self.subtrees)
        add(self.root, None, (), 1)
        while unused:
            # It hangs from a `use` that is written nowhere.
            name = next(iter(unused))
            part = unused.pop(name)
            places.append(use := Place(len(places), Node(self.kinds["use"], {"use": name})))
            spots.append(Spot(part.definition, None, self.kinds))
            use.children.append(add(part.root, use, (name,), 1))
            use.subtree = Subtree(name, {}, use.children[0].node)
        return places, spots

    def _root_of(self, owner: Address) -> Spot:
        return Spot(*self.section(owner, "tree"), self.kinds)

    def _gather(self, owner: Address) -> None:
        address, subtrees = self.section(owner, "subtrees")
        for entry in subtrees.entries if subtrees and subtrees.shape == "mapping" else ():
            at = address.then(entry.name)
            root = self._root_of(at) if entry.value.word("tree") else Spot(at, entry.value, self.kinds)
            self.subtrees.setdefault(entry.name, SketchPart(at, root, self.params(at)))
        _, included = self.section(owner, "include")
        for name in (span.text for span in included.walk() if span.text) if included else ():
            with suppress(Error, OSError, ValueError):
                self._include(str((Path(owner.file).parent / name.replace("\\", "/")).resolve()))

    def _include(self, file: str) -> None:
        if file in self.texts or len(self.texts) > MAX_INCLUDED_FILES:
            return
        if (text := self._text_of(file)).root.shape == "mapping":
            self.texts[file], top = text, Address(file, ())
            self._gather(top)
            if (root := self._root_of(top)).span:
                title = self.section(top, "name")[1]
                name = "".join(
                    it if it.isalnum() else "_" for it in (title.text if title else Path(file).stem)
                )
                self.subtrees.setdefault(name, SketchPart(top, root, self.params(top)))

    def params(self, owner: Address, word: str = "params") -> list[str]:
        span = self.section(owner, word)[1]
        items = [] if span is None else [it.value for it in span.entries] if span.shape == "list" else [span]
        return [name for item in items for name in [it.name for it in item.entries] or [item.text] if name]


def _drawn(spot: Spot, source: Source) -> Node:
    """A node that can only be drawn: its fields are the author's words, and it has no children."""
    span = spot.span
    position = source.at(span.line, span.column) if span else None
    if spot.kind is None:
        words = "empty" if spot.is_hole or not span else span.text or ", ".join(spot.entries) or "a list"
        name = f"*{words}" if span and span.shape == "alias" else words
        return Node(NodeKind(name, "constant", Form.NOTHING, "", lambda _: None), {}, position)
    fields = {
        it.key: spot.text(it.key) or _in_brief(spot.entries.get(it.key), it.form)
        for it in spot.fields
        if it.form not in (*HOLDERS, Form.NOTHING) and (it.required or it.key in spot.entries)
    }
    # The label of a clean-up is taken from its children.
    return Node(replace(spot.kind, cleans_up=False) if spot.kind.cleans_up else spot.kind, fields, position)


def _in_brief(entry: Entry | None, form: Form) -> str:
    if not (entry and entry.value.entries):
        return _NOT_FILLED
    items = (f"{it.name} {it.value.text}".strip() for it in entry.value.entries)
    return ", ".join(items) if form in BRACKETS else "written in place"
