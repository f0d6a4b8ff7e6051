"""What a designer does to nodes. Each gesture gives the node to select, or raises why it is not allowed."""

from __future__ import annotations

from itertools import count
from typing import Literal, NamedTuple

from bt_critters.base.errors import Error, suggest
from bt_critters.language.kinds import NAME, Field, Form, NodeKind
from bt_critters.language.variables import identifier
from bt_critters.language.yaml.writer import spell_scalar
from bt_critters.studio.editing.draft import NOTHING, Draft
from bt_critters.studio.editing.names import passed_in
from bt_critters.studio.editing.sketch import BRACKETS, HOLDERS, Address, Spot
from bt_critters.studio.editing.splices import Piece, Text

Where = Literal["before", "after", "into", "around"]
_LOOSE = Address("", ())


class _Slot(NamedTuple):
    """Where a node is to go: into a hole, into a list, or with `case` at that place among cases."""

    address: Address
    parent: Spot | None
    is_hole: bool = False
    case: int | None = None


def add(draft: Draft, at: Address, where: Where, kind: str, value: str = "") -> Address:
    """A new node. `value` follows its key, as a leaf's name follows `do`.

    One that can have children goes around a node that has no room for it.
    """
    new, spot = _kind_named(draft, kind), draft.sketch.spot(at)
    is_full = where == "into" and holders(new) and _vacancy(spot) is None
    if not spot.is_hole and (where == "around" or is_full):
        if new.wraps and new.form is Form.NODE and kind not in spot.entries:
            return set_field(draft, at, kind, "")
        return _wrap(draft, spot, new, _fresh(new, value))
    return _put(draft, _slot(spot, where), _fresh(new, value))


def paste(draft: Draft, at: Address, where: Where, text: str) -> Address:
    whole = Text(text.replace("\r\n", "\n"))
    is_item = whole.root.shape == "list" and len(whole.root.entries) == 1
    piece = whole.piece((0,)) if is_item else Piece.of(whole.text)
    if _loose(draft, piece).kind is None:
        raise Error("the clipboard does not hold a node; copy one first")
    slot = _slot(draft.sketch.spot(at), where)
    return _put(draft, slot, _fitted(draft, piece, slot.parent))


def copy(draft: Draft, at: Address) -> str:
    return f"{draft.piece(_filled(draft, at).address)}\n"


def duplicate(draft: Draft, at: Address) -> Address:
    return _put(draft, _slot(_filled(draft, at), "after"), draft.piece(at))


def move(draft: Draft, node: Address, at: Address, where: Where) -> Address:
    spot = _filled(draft, node)
    if at.is_within(node):
        raise Error("it is there already" if at == node else "a node cannot go inside itself")
    slot, step, key = _slot(draft.sketch.spot(at), where), node.route[-1], ""
    address = slot.address
    if isinstance(step, int) and address.is_within(node.owner):
        later, *rest = address.route[len(node.route) - 1 :]
        slot = slot._replace(address=node.owner.then(int(later) - (int(later) > step), *rest))
    elif is_case(spot) and slot.case is not None:
        # A case that goes among cases keeps its value, if that is free there.
        is_same = address.owner == node.owner
        if is_same or draft.find(address.owner.then(step)) is None:
            index = slot.case - (is_same and slot.case > draft.index(node))
            slot, key = slot._replace(address=address.owner.then(step), case=index), case_of(draft, node)
    return _put(draft, slot, _fitted(draft, _take(draft, spot), slot.parent), key)


def delete(draft: Draft, at: Address) -> Address:
    spot = draft.sketch.spot(at)
    _take(draft, _filled(draft, at) if _is_needed(spot) else spot)
    return spot.parent.address if spot.parent and not _is_needed(spot) else at


def unwrap(draft: Draft, at: Address) -> Address:
    """The only child takes its parent's place, and with it any name or guard that it lacks."""
    spot = _filled(draft, at)
    if len(children := _own_children(spot)) != 1:
        raise Error(f"only a node with one child can be unwrapped, and this has {len(children)}")
    [child] = children
    piece = _fitted(draft, _take(draft, child), None)
    for field in (it for it in spot.fields if it.key in spot.entries and not is_own(it, spot.kind)):
        if field.key not in child.entries or field in spot.for_parent:
            piece = _with(draft, piece, field, draft.remove(at.then(spot.key(field.key))))
        elif field is not NAME:
            raise Error(f"both nodes have `{field.key}`, and one would be lost; remove one first")
    text = draft.texts[at.file]
    rest = text.at(at.route)
    return draft.replace(at, piece._replace(above=[*text.comments(rest.start, rest.end, rest), *piece.above]))


def change_kind(draft: Draft, at: Address, kind: str) -> Address:
    """What suits both kinds is kept, and the children go where the new kind has room."""
    spot, new = draft.sketch.spot(at), _kind_named(draft, kind)
    if (old := spot.kind) is None or not spot.entries:
        return _put(draft, _Slot(at, spot.parent, is_hole=True), _fresh(new))
    kept, children = _counterparts(spot, old, new), _own_children(spot)
    homeless = []
    for child in reversed(children):
        if child.holder and child.holder.key not in kept:
            homeless.append(_take(draft, child))
            continue
        for field in (it for it in child.for_parent if it.key in child.entries):
            if field not in new.child_options:
                draft.remove(child.address.then(child.key(field.key)))
    own = at.then(spot.key(old.name))
    if new.name not in kept.values() and old.name in kept:
        draft.insert(at.then(new.name), _empty(new.form), draft.index(own))
    elif new.name not in kept.values():
        kept[old.name] = new.name
        draft.replace(own, _empty(new.form))
    for field in (it for it in spot.fields if it.key in spot.entries and is_own(it, old)):
        address = at.then(spot.key(field.key))
        if field.key not in kept and draft.find(address):
            draft.remove(address)
        elif kept.get(field.key, field.key) != field.key:
            draft.rekey(address, kept[field.key])
    for field in (it for it in new.options if it.required and it.key not in kept.values()):
        draft.insert(at.then(field.key), _empty(field.form))
    for piece in reversed(homeless):
        if (slot := _vacancy(Spot(at, draft.find(at), spot.kinds))) is None:
            raise Error(f"`{kind}` has no room for this node's children; move or delete some first")
        _put(draft, slot, _fitted(draft, piece, slot.parent))
    is_bare = new.form is Form.NOTHING and len(Spot(at, draft.find(at), spot.kinds).entries) == 1
    return draft.replace(at, Piece(kind)) if is_bare and "#" not in draft.piece(at).body else at


def set_field(draft: Draft, at: Address, key: str, value: str) -> Address:
    """An empty value removes an optional key. A key that holds a node is added with a hole."""
    spot, value = _filled(draft, at), value.strip()
    if (field := next((it for it in spot.fields if it.key == key), None)) is None:
        raise Error(f"this node has no `{key}`")
    address, entry = at.then(spot.key(key)), spot.entries.get(key)
    piece = _empty(field.form) if field.form in HOLDERS else Piece(value and spell_scalar(value))
    if value and (brackets := BRACKETS.get(field.form)):
        piece = Piece.of(value.join(brackets))
    if entry is None and (value or field.form in HOLDERS):
        if spot.kind and not spot.entries:
            draft.replace(at, Piece(f"{spot.kind.name}:"))
        draft.insert(address, piece, _index_for(field, spot))
    elif entry is None or field.form in HOLDERS:
        pass
    elif value and entry.value.shape == "scalar" and not entry.value.is_blank and field.form not in BRACKETS:
        draft.rewrite(at.file, entry.value, value)
    elif value or field.required:
        draft.replace(address, piece)
    else:
        draft.remove(address)
    return address if field.form is Form.NODE else at


def case_of(draft: Draft, at: Address) -> str:
    """The value of a case, with any quotes, since `1` and `"1"` are different cases."""
    text = draft.texts[at.file]
    key = text.at(at.route[:-1]).entries[draft.index(at)].key
    assert key
    return text.text[key.start : key.end] if key.style else spell_scalar(key.text, in_brackets=True)


def set_case(draft: Draft, at: Address, value: str) -> Address:
    if not is_case(draft.sketch.spot(at)) or not (value := value.strip()):
        raise Error("only a case has a value, and that cannot be empty")
    spelt = value if value[0] in "'\"" else spell_scalar(value, in_brackets=True)
    new = at.owner.then(Text(spelt).root.text)
    if new != at and draft.find(new):
        raise Error(f"there is already a case `{value}`")
    draft.rekey(at, spelt)
    return new


def extract(draft: Draft, at: Address, name: str) -> Address:
    """The branch becomes a subtree. The loop items and parameters that it reads are passed to it."""
    sketch, spot = draft.sketch, _filled(draft, at)
    if sketch.home.route:
        raise Error("a tree inside a world file cannot have subtrees; give it a file of its own first")
    if identifier(name, None) in sketch.subtrees:
        raise Error(f"there is already a subtree named `{name}`; choose another name")
    params = ", ".join(passed_in(sketch, spot))
    use = _with_parents_keys(draft, Piece(f"use: {name}({params})" if params else f"use: {name}"), spot)
    branch = draft.lift(at)
    if params:
        branch = Piece.of(Text(f"params: [{params}]").inserted((), 1, branch, "tree").text)
    draft.replace(at, use)
    draft.define(sketch.section(Address(at.file, ()), "subtrees")[0].then(name), branch)
    return at


def _kind_named(draft: Draft, name: str) -> NodeKind:
    if name not in draft.sketch.kinds:
        raise Error(f"there is no kind of node `{name}`; {suggest(name, draft.sketch.kinds)}")
    return draft.sketch.kinds[name]


def _filled(draft: Draft, at: Address) -> Spot:
    if (spot := draft.sketch.spot(at)).is_hole:
        raise Error("there is no node here yet; drop one on it")
    if "params" in spot.entries and spot.parent is None:
        raise Error("this subtree's `params` stand among its root's keys; put the root under `tree:` first")
    return spot


def _loose(draft: Draft, piece: Piece, parent: Spot | None = None) -> Spot:
    return Spot(_LOOSE, Text(piece.body).root, draft.sketch.kinds, parent)


def is_own(field: Field | None, kind: NodeKind | None) -> bool:
    """Whether a key belongs to this kind, and is not one that any node may have."""
    return bool(field and kind and (field.key == kind.name or field in kind.options))


def is_case(spot: Spot) -> bool:
    return bool(spot.holder and spot.holder.form is Form.CASES and isinstance(spot.address.route[-1], str))


def _is_needed(spot: Spot) -> bool:
    return spot.holder is None or (spot.holder.form is Form.NODE and spot.holder.required)


def holders(kind: NodeKind | None) -> list[Field]:
    return [it for it in kind.fields.values() if it.form in HOLDERS and is_own(it, kind)] if kind else []


def _own_children(spot: Spot) -> list[Spot]:
    return [it for it in spot.children if is_own(it.holder, spot.kind) and not it.is_hole]


def _empty(form: Form) -> Piece:
    return Piece({Form.NODES: "[]", Form.CASES: "{}"}.get(form, ""))


def _fresh(kind: NodeKind, value: str = "") -> Piece:
    needed = {it.key: _empty(it.form).body for it in kind.fields.values() if it.required}
    if value and kind.form not in (*HOLDERS, Form.NOTHING):
        needed[kind.name] = spell_scalar(value)
    return Piece("\n".join(f"{key}: {body}".rstrip() for key, body in needed.items()) or kind.name)


def _index_for(field: Field, spot: Spot) -> int:
    """A name comes first, then a guard or a score, then the kind and its settings, and the children last."""
    if field is NAME or not spot.entries:
        return 0
    nested = {it.key for it in spot.fields if it.form in HOLDERS}
    later = nested if is_own(field, spot.kind) else {*nested, spot.kind.name if spot.kind else ""}
    keys = [] if field.form in HOLDERS else list(spot.entries)
    return next((index for index, key in enumerate(keys) if key in later), len(spot.entries))


def _counterparts(spot: Spot, old: NodeKind, new: NodeKind) -> dict[str, str]:
    """For each of the node's keys whose value can stay, the key that it has under the new kind."""
    present = [it for it in old.fields.values() if is_own(it, old) and it.key in spot.entries]
    free = [it for it in new.fields.values() if is_own(it, new)]
    kept = {
        it.key: it.key for it in present for other in free if (it.key, it.form) == (other.key, other.form)
    }
    for field in (it for it in present if it.key not in kept):
        for other in (it for it in free if it.form is field.form and it.key not in kept.values()):
            if field.form in HOLDERS or (field.key, other.key) == (old.name, new.name):
                kept[field.key] = other.key
                break
    return kept


def _slot(spot: Spot, where: Where) -> _Slot:
    parent, holder = spot.parent, spot.holder
    is_listed = parent is not None and holder is not None and holder.form is not Form.NODE
    if spot.is_hole and not (is_listed and where in ("before", "after")):
        return _Slot(spot.address, parent, is_hole=True)
    if where == "around":
        raise Error("only a new node from the palette can go around another")
    if where == "into":
        name = f"`{spot.kind.name}`" if spot.kind else "this"
        if slot := _vacancy(spot):
            return slot
        if holders(spot.kind):
            raise Error(f"{name} has no room for another child; put a `sequence` around the one it has")
        raise Error(f"{name} takes no children; drop beside it")
    if not (parent and parent.kind and holder):
        raise Error("a root has no neighbours; put a `sequence` or a `selector` around it first")
    if not is_listed:
        name = spot.role or parent.kind.name
        raise Error(f"`{name}` holds one node; put a `sequence` or a `selector` around this one first")
    siblings = [it for it in parent.children if it.holder is holder]
    return _slot_among(parent, holder, siblings.index(spot) + (where == "after"))


def _vacancy(spot: Spot) -> _Slot | None:
    """Where a node goes that is dropped on this one."""
    for holder in holders(spot.kind):
        held = [it for it in spot.children if it.holder is holder]
        if holder.form is not Form.NODE:
            return _slot_among(spot, holder, len(held))
        if not held or held[0].is_hole:
            return _Slot(spot.address.then(spot.key(holder.key)), spot, is_hole=True)
    return None


def _slot_among(parent: Spot, holder: Field, index: int) -> _Slot:
    address, entry = parent.address.then(parent.key(holder.key)), parent.entries.get(holder.key)
    if holder.form is Form.NODES or (entry and entry.value.shape == "list"):
        return _Slot(address.then(index), parent)
    key = next(f"case_{n}" for n in count(1) if not (entry and entry.value.entry(f"case_{n}")))
    return _Slot(address.then(key), parent, case=index)


def _put(draft: Draft, slot: _Slot, piece: Piece, key: str = "") -> Address:
    if slot.is_hole and draft.find(slot.address):
        return draft.replace(slot.address, piece)
    draft.insert(slot.address, piece, slot.case, key)
    return slot.address


def _take(draft: Draft, spot: Spot) -> Piece:
    """A node that its parent needs leaves a hole. The comments above `tree:` are not the root's."""
    if spot.parent is None:
        piece = draft.lift(spot.address)
        draft.replace(spot.address, NOTHING)
        return piece
    return draft.empty(spot.address) if _is_needed(spot) else draft.remove(spot.address)


def _wrap(draft: Draft, spot: Spot, kind: NodeKind, outer: Piece) -> Address:
    at = _filled(draft, spot.address).address
    outer = _with_parents_keys(draft, outer, spot)
    if (slot := _vacancy(_loose(draft, outer))) is None:
        raise Error(f"`{kind.name}` takes no children, so it cannot go around a node")
    draft.texts[_LOOSE.file] = Text(outer.body)
    _put(draft, slot, draft.lift(at))
    return draft.replace(at, outer.changed(draft.texts.pop(_LOOSE.file)))


def _fitted(draft: Draft, piece: Piece, parent: Spot | None) -> Piece:
    """Without the keys, such as `score`, that were for a parent of another kind."""
    spot, body = _loose(draft, piece, parent), Text(piece.body + piece.after)
    foreign = {it.key for kind in spot.kinds.values() for it in kind.child_options}
    if not (unwanted := (foreign - {it.key for it in spot.fields}) & spot.entries.keys()):
        return piece
    for key in unwanted:
        body = body.removed((spot.key(key),))
    return piece._replace(after="").changed(body)


def _with_parents_keys(draft: Draft, piece: Piece, spot: Spot) -> Piece:
    """What takes a node's place takes its score too."""
    for field in (it for it in spot.for_parent if it.key in spot.entries):
        piece = _with(draft, piece, field, draft.remove(spot.address.then(spot.key(field.key))))
    return piece


def _with(draft: Draft, node: Piece, field: Field, value: Piece) -> Piece:
    if (spot := _loose(draft, node)).kind and not spot.entries:
        spot = _loose(draft, node := node._replace(body=f"{spot.kind.name}:"))
    body = Text(node.body + node.after).inserted((), _index_for(field, spot), value, field.key)
    return node._replace(after="").changed(body)
