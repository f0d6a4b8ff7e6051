"""Declaring, removing and renaming what a tree names: variables, events and subtrees."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bt_critters.base.errors import Error
from bt_critters.language.kinds import Field, Form
from bt_critters.language.variables import identifier
from bt_critters.studio.editing.draft import Draft
from bt_critters.studio.editing.sketch import BRACKETS, HOLDERS, Address, Sketch, Spot
from bt_critters.studio.editing.spans import Span
from bt_critters.studio.editing.splices import Piece

# The keys that lead to a list of declarations, such as ("blackboard",) or ("groups", "colony").
Section = tuple[str, ...]

_WORDLESS = (*HOLDERS, Form.NOTHING, Form.TEXT, Form.FLAG, *BRACKETS)
_TEXT_OR_NAME = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![\w.])([^\W\d]\w*(?:\.\w+)*)""")
_IS_CALLED = re.compile(r"\s*\(")
_IS_GIVEN = re.compile(r"\s*=(?!=)")
_GENERATOR_ITEM = re.compile(r"\bfor\s+(\w+)\s+in\b")


def declare(draft: Draft, section: Section, name: str, value: str) -> None:
    """Add a declaration, or give one another value. That is YAML, such as `100` or `{enum: [a, b]}`."""
    if declared := _declarations(draft.sketch, section, name):
        draft.replace(declared[0], Piece.of(value))
        return
    owner = draft.sketch.home
    for word in section:
        owner, _ = draft.sketch.section(owner, word)
    draft.define(owner.then(identifier(name, None)), Piece.of(value))


def undeclare(draft: Draft, section: Section, name: str) -> None:
    for address in _declarations(draft.sketch, section, name):
        draft.remove(address)


def rename(draft: Draft, section: Section, old: str, new: str) -> None:
    """In its declaration, and in every expression of every file that means it."""
    sketch, is_subtree = draft.sketch, section == ("subtrees",)
    if not (declared := _declarations(sketch, section, old)):
        raise Error(f"`{old}` is not declared under `{section[-1]}`" + "; it is a file's tree" * is_subtree)
    if _declarations(sketch, section, identifier(new, None)) or (is_subtree and new in sketch.subtrees):
        raise Error(f"there is already a `{new}`; choose another name")
    prefix = "" if section[0] in ("blackboard", "subtrees", "events") else f"{section[-1]}."
    changes = []
    for spot in (it for root in sketch.roots for it in root.walk()):
        for field, span in _expressions(spot):
            # A scalar with quotes is written anew, and any other is changed where it stands.
            is_quoted = span.style in ("'", '"')
            words = span.text if is_quoted else sketch.texts[spot.address.file].text[span.start : span.end]
            if mentions := list(_mentions(sketch, spot, field, words, section, prefix + old)):
                if field.form is Form.BRAIN:
                    raise Error(f"a brain on line {span.line} names `{old}`; rename it in the text")
                if not prefix and new in local_names(sketch, spot):
                    raise Error(
                        f"on line {span.line}, `{new}` is a parameter or an item; choose another name"
                    )
                for start in reversed(mentions):
                    words = words[:start] + prefix + new + words[start + len(prefix + old) :]
                changes.append((spot.address.file, span, words, is_quoted))
    for file, span, words, is_quoted in sorted(changes, key=lambda change: -change[1].start):
        text = draft.texts[file]
        draft.texts[file] = (
            text.rewritten(span, words) if is_quoted else text.spliced(span.start, span.end, words)
        )
    for address in declared:
        draft.rekey(address, new)


def passed_in(sketch: Sketch, branch: Spot) -> list[str]:
    """The parameters and loop items from outside a branch that it reads or writes."""
    words = (span.text for spot in branch.walk() for _, span in _expressions(spot))
    named = {
        match[1].partition(".")[0] for text in words for match in _TEXT_OR_NAME.finditer(text) if match[1]
    }
    return [name for name in local_names(sketch, branch) if name in named]


def _declarations(sketch: Sketch, section: Section, name: str) -> list[Address]:
    return [address for address, entry in sketch.declared(*section) if entry.name == name]


def _expressions(spot: Spot) -> Iterator[tuple[Field, Span]]:
    for field in spot.fields:
        if field.form not in _WORDLESS and (entry := spot.entries.get(field.key)):
            is_brains_file = field.form is Form.BRAIN and entry.value.shape == "scalar"
            yield from ((field, it) for it in entry.value.walk() if it.text and not is_brains_file)


def local_names(sketch: Sketch, spot: Spot) -> list[str]:
    """Those that a subtree and the nodes above give to this one. A loop may use a variable as its item."""
    names: list[str] = []
    variables = {entry.name for _, entry in sketch.declared("blackboard")}
    while above := spot.parent:
        if above.kind and above.kind.form is Form.LOOP:
            item = above.text(above.kind.name).split()[:1]
            names[:0] = [name for name in item if name not in variables]
        elif above.kind and above.kind.binds_names and above.kind.family == "decorator" and spot.role == "":
            # Such as `on: hit(amount, by=attacker)`.
            names[:0] = re.findall(r"(\w+)\s*[,)]", above.text(above.kind.name))
        spot = above
    owner = next((part.definition for part in sketch.subtrees.values() if part.root is spot), sketch.home)
    return list(dict.fromkeys([*sketch.params(owner), *sketch.params(owner, "locals"), *names]))


def _mentions(
    sketch: Sketch, spot: Spot, field: Field, words: str, section: Section, name: str
) -> Iterator[int]:
    """Where in an expression the name stands for what the section declares."""
    if name not in words or name in _GENERATOR_ITEM.findall(words) or name in local_names(sketch, spot):
        return
    uses_subtree = spot.kind is not None and spot.kind.family == "subtree" and field.key == spot.kind.name
    for number, match in enumerate(_TEXT_OR_NAME.finditer(words)):
        if not f"{match[1]}.".startswith(f"{name}."):
            continue
        is_callee = number == 0 and field.form is Form.CALL
        in_call = words.count("(", 0, match.start()) > words.count(")", 0, match.start())
        is_value = not (
            _IS_CALLED.match(words, match.end()) or (in_call and _IS_GIVEN.match(words, match.end()))
        )
        if spot.kind and spot.kind.family == "decorator" and field.form is Form.CALL and not is_callee:
            is_value = is_value and field.key != "on"
        if section == ("subtrees",):
            is_meant = uses_subtree and (is_callee or is_value)
        elif section == ("events",):
            is_meant = is_callee and not uses_subtree and field.key != "do"
        else:
            is_meant = (uses_subtree and name not in sketch.subtrees) if is_callee else is_value
        if is_meant:
            yield match.start()
