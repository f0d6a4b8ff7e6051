"""One of a file's subtrees as a tree by itself, so that it can be drawn, checked, run and tested alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from bt_critters.base.documents import Mapping, parse_document
from bt_critters.base.errors import FileError, Position, Source, suggest
from bt_critters.language.expressions import Expression, call_parts, dotted_name, parse_call, parse_expression
from bt_critters.language.file_kinds import language_of
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import Definition, Node, Subtree
from bt_critters.language.variables import OBJECT, Variable

_DECLARATIONS = {"subtrees", "blackboard", "shared", "groups", "events", "include"}


def is_library(source: Source) -> bool:
    """Whether a file is only for others to include: it has no `tree`, or one with `params`."""
    document = parse_document(source) if language_of(source) == "yaml" else None
    keys = {key.lower() for key in document.keys} if isinstance(document, Mapping) else set()
    return "params" in keys or ("tree" not in keys and bool(keys & _DECLARATIONS))


def alone(definition: Definition, call: Expression, prefix: str = "") -> Definition:
    """A tree that only makes this call, with a stand-in for each argument that is missing.

    A value's stand-in is a variable of the parameter's name, which starts as 0 unless the file declares it.
    A subtree's stand-in runs the action of that name. A `prefix` keeps these names apart from the file's.
    """
    name, positional, keywords = call_parts(call.syntax)
    if name not in definition.subtrees:
        fix = suggest(name, definition.subtrees, "define it under `subtrees:`")
        raise FileError(call.position, f"there is no subtree named `{name}`", fix)
    subtree = definition.subtrees[name]
    given = dict(zip(subtree.params, positional, strict=False)) | keywords
    blackboard, subtrees = dict(definition.blackboard), dict(definition.subtrees)
    written = [*map(ast.unparse, positional), *(f"{key}={ast.unparse(it)}" for key, it in keywords.items())]
    for at, (param, default) in enumerate(subtree.params.items()):
        is_missing, own = param not in given and default is None, prefix + param
        if is_missing:
            written.append(own if len(written) == at and not keywords else f"{param}={own}")
        if uses := list(_uses_of(param, subtree, definition, set())):
            passed = given.get(param, default.syntax if default else ast.Name(own))
            work = str(passed.value) if isinstance(passed, ast.Constant) else call_parts(passed)[0]
            if work.isidentifier() and work not in subtrees and (is_missing or param in given):
                subtrees[work] = _only_an_action(work, [passed, *uses], subtree.position)
        elif is_missing:
            blackboard.setdefault(own, Variable(own, OBJECT, 0))
    if len(written) > len(positional) + len(keywords):
        call = parse_call(f"{name}({', '.join(written)})", call.position)
    root = Node(standard_kinds()["use"], {"use": call}, subtree.position)
    return replace(definition, name=name, root=root, blackboard=blackboard, subtrees=subtrees)


def _uses_of(
    param: str, subtree: Subtree, definition: Definition, seen: set[tuple[str, str]]
) -> Iterator[ast.AST]:
    """Each call that runs a parameter as a subtree, here or in a subtree that it is handed on to."""
    if (subtree.name, param) in seen:
        return
    seen.add((subtree.name, param))
    for call in (node.value.syntax for node in subtree.root.walk() if node.kind.name == "use"):
        name, positional, keywords = call_parts(call)
        if name == param:
            yield call
        elif inner := definition.subtrees.get(name):
            for key, passed in (*zip(inner.params, positional, strict=False), *keywords.items()):
                if dotted_name(passed) == param:
                    yield from _uses_of(key, inner, definition, seen)


def _only_an_action(name: str, calls: list[ast.AST], position: Position | None) -> Subtree:
    """It takes whatever these calls pass, and hands that to the action."""
    parts = [call_parts(call) for call in calls]
    positional = [f"argument_{at + 1}" for at in range(max(len(passed) for _, passed, _ in parts))]
    keywords = sorted({key for _, _, named in parts for key in named})
    arguments = ", ".join([*positional, *(f"{key}={key}" for key in keywords)])
    action = parse_call(f"{name}({arguments})" if arguments else name, position)
    params = dict.fromkeys([*positional, *keywords], parse_expression("null", position))
    return Subtree(name, params, Node(standard_kinds()["do"], {"do": action}, position), position)


def side_by_side(library: Definition) -> Definition:
    """All of a library's own subtrees under one root. It is for drawing, and is not meant to run."""
    uses, file = [], library.root.position and library.root.position.source
    own = [each for each in library.subtrees.values() if each.position and each.position.source is file]
    for subtree in own or library.subtrees.values():
        one = alone(library, parse_call(subtree.name, subtree.position))
        library = replace(library, subtrees=one.subtrees)
        uses.append(one.root)
    if len(uses) == 1:
        return replace(library, root=uses[0])
    shelf = replace(standard_kinds()["sequence"], name="subtrees", family="constant")
    return replace(library, root=Node(shelf, {shelf.name: tuple(uses)}, library.root.position))
