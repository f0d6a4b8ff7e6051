"""A Plan's places and slots as plain data: all that a migration needs to know of a tree.

A save carries the description of its tree, packed, so that loading it needs neither that tree nor its code.
"""

from __future__ import annotations

import binascii
import dis
import inspect
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import ARGUMENT_FORMS, COMMON, Form
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.outline import Place
from bt_critters.language.variables import Variable

MAX_DESCRIPTION_BYTES = 64 << 20
_LONGEST_TEXT = 80
# In an expression's canonical text: a text; a name, number or keyword; or an operator between two values.
_TOKEN = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\d[\d.]*(?:e[-+]\d+)?|[\w.]+[=(]?|[-+*/%<>=!]+ """
)


class PlaceFacts(NamedTuple):
    """`parent` is an index. `deed` is what a leaf or a listener does, whatever its numbers.

    A `use` that `has_arguments` gives values to the nodes under it.
    """

    parent: int | None
    kind: str
    family: str
    role: str
    id: str
    name: str
    heading: str
    settings: str
    when: str
    deed: str
    has_arguments: bool
    is_clean_up: bool


class SlotFacts(NamedTuple):
    """As a Cell, with its type and lifetime by name. A slot of the whole tree has no `place`.

    An action's `type` is the style of its leaf, and `fields` are those that its class assigns.
    """

    place: int | None
    role: str
    type: str
    lifetime: str
    pointer: int
    child: int | None
    is_hint: bool
    is_binding: bool
    fields: list[str]


class Description(NamedTuple):
    """`variables` has each one's type, by the name that expressions give it. `events` have their fields."""

    places: list[PlaceFacts]
    slots: list[SlotFacts]
    variables: dict[str, str]
    events: dict[str, str]

    def packed(self) -> str:
        text = json.dumps(self, separators=(",", ":"))
        return binascii.b2a_base64(zlib.compress(text.encode(), 9), newline=False).decode()

    @classmethod
    def unpacked(cls, packed: str) -> Description:
        """Raises ValueError or TypeError if it is damaged."""
        try:
            text = zlib.decompressobj().decompress(binascii.a2b_base64(packed), MAX_DESCRIPTION_BYTES)
        except zlib.error:
            raise ValueError("its `nodes` cannot be read") from None
        places, slots, variables, events = json.loads(text)
        return cls([PlaceFacts(*it) for it in places], [SlotFacts(*it) for it in slots], variables, events)


def describe(plan: Plan, old_names: Mapping[str, str] | None = None) -> Description:
    """With `old_names`, those variables are written as an earlier tree knew them."""
    events = {
        name: repr([(field, type_text(variable)) for field, variable in event.fields.items()])
        for name, event in plan.definition.events.items()
    }
    slots = [_slot(plan, slot) for slot in plan.slots]
    variables = {name: type_text(variable) for name, variable in declared(plan.definition).items()}
    return Description(list(_places(plan, old_names or {})), slots, variables, events)


def type_text(variable: Variable) -> str:
    return f"enum {sorted(variable.labels)}" if variable.is_closed else str(variable.type)


def declared(definition: Definition) -> dict[str, Variable]:
    """Every variable, as expressions name it."""
    return dict(definition.blackboard) | {
        f"{group}.{name}": variable
        for group, variables in definition.all_groups.items()
        for name, variable in variables.items()
    }


@lru_cache(maxsize=256)
def fields_of(kind: type) -> list[str]:
    """The attributes that a class's methods assign to `self`."""
    fields = set()
    for member in (member for base in kind.__mro__ for member in vars(base).values()):
        if inspect.isfunction(member) and (code := inspect.unwrap(member).__code__).co_argcount:
            owner = None
            for step in dis.get_instructions(code):
                if step.opname == "STORE_ATTR" and owner == code.co_varnames[0]:
                    fields.add(step.argval)
                if step.opname != "EXTENDED_ARG":
                    # Newer Pythons load two locals in one step.
                    owner = step.argval[-1] if step.argval and type(step.argval) is tuple else step.argval
    return sorted(fields)


def leaf_in(plan: Plan, slot: int) -> Leaf:
    """The host's leaf that an action's slot runs, without any adapter that the compiler has put around it."""
    leaf = plan.actions[slot].leaf
    return plan.leaves.get(leaf.name, leaf)


def _slot(plan: Plan, slot: Cell) -> SlotFacts:
    leaf = leaf_in(plan, slot.number) if slot.lifetime is Lifetime.ACTION else None
    return SlotFacts(
        None if slot.of_tree else slot.place,
        slot.role,
        leaf.style.name if leaf else type_text(slot.variable) if slot.variable else str(slot.type),
        slot.lifetime.name,
        slot.pointer,
        slot.child,
        slot.is_hint,
        slot.is_binding,
        fields_of(leaf.target) if leaf and leaf.style is Style.CLASS else [],
    )


def _places(plan: Plan, old_names: Mapping[str, str]) -> Iterator[PlaceFacts]:
    # For each place, the parameters in scope, and the words of the arguments that they were given.
    scopes: dict[Place | None, tuple[set[str], list[str]]] = {None: (set(), [])}
    for place in plan.places:
        node, parent, subtree = place.node, place.parent, place.subtree
        parameters, arguments = scopes[place] = scopes[parent]
        texts = _arguments(place, old_names)
        words = [word for text in texts for word in _words(text.partition(" ")[2])]
        if any(word.partition(".")[0] in parameters for word in words):
            words += ["of", *arguments]
        if subtree:
            scopes[place] = set(subtree.params), words
        # The `id` and `name` that were written on a node go to what wraps it, and stand for both.
        known = place
        while known.parent and known.parent.node.kind.wraps and known.parent.children[0] is known:
            known = known.parent
        has_deed = not place.children or (node.kind.form is Form.CALL and not subtree)
        yield PlaceFacts(
            parent.index if parent else None,
            node.kind.name,
            node.kind.family,
            place.role,
            known.node.id,
            known.node.name or "",
            _heading(node)[:_LONGEST_TEXT],
            _short("; ".join(texts)),
            _short(_text(node.when, old_names)) if node.when else "",
            _short(" ".join([node.kind.name, *words[: 1 if place.children else None]])) if has_deed else "",
            bool(subtree and subtree.params.keys() - place.subtree_params),
            place.is_clean_up,
        )


def _heading(node: Node) -> str:
    """A clean-up is told from others by its first name or call."""
    if not node.kind.cleans_up:
        return node.heading
    steps = node.children[1]
    telling = (step for step in steps.walk() if step.name or step.kind.form is Form.CALL)
    return f"{node.heading}: {next(telling, steps).label}"


def _arguments(place: Place, old_names: Mapping[str, str]) -> list[str]:
    """Each as its key, a space and its value. A subtree is known by what it does, so its name is left out."""
    node, texts = place.node, []
    for key, spec in node.kind.fields.items():
        if key in node.fields and spec not in COMMON and spec.form in ARGUMENT_FORMS:
            value = node.fields[key]
            if spec.form is Form.CALL and isinstance(value, Expression):
                name, bracket, rest = value.canonical.partition("(")
                texts.append(f"{key} {'' if place.subtree else name}{bracket}{_renamed(rest, old_names)}")
            elif isinstance(value, Expression | str | bool):
                texts.append(f"{key} {_text(value, old_names)}")
            else:
                texts.append(f"{key} {zlib.crc32(repr(getattr(value, 'canonical', value)).encode())}")
    params = place.subtree.params.items() if place.subtree else ()
    return texts + [f"{name} {_text(default, old_names)}" for name, default in params if default]


def _text(value: object, old_names: Mapping[str, str]) -> str:
    return _renamed(value.canonical, old_names) if isinstance(value, Expression) else repr(value)


def _renamed(text: str, old_names: Mapping[str, str]) -> str:
    def old(token: re.Match[str]) -> str:
        parts = token[0].split(".")
        for count in (1, 2):
            if (name := ".".join(parts[:count])) in old_names:
                return ".".join([old_names[name], *parts[count:]])
        return token[0]

    return _TOKEN.sub(old, text) if old_names else text


def _words(text: str) -> list[str]:
    """The names, texts and operators in an argument. Tuning a number leaves them as they are."""
    return [
        token.rstrip("( ") for token in _TOKEN.findall(text) if not (token[0].isdigit() or token[-1] == "=")
    ]


def _short(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        return text
    from hashlib import blake2b

    return blake2b(ascii(text).encode(), digest_size=8).hexdigest()
