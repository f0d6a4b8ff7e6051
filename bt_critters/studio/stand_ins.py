"""Leaves for a tree that has no Python yet. The user chooses what each one answers."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.authoring.scenarios.calls import as_objects
from bt_critters.authoring.syntax import names_read
from bt_critters.base.documents import parse_document, plain
from bt_critters.base.errors import Error, suggest
from bt_critters.base.files import source_from_text
from bt_critters.language.expressions import call_parts
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.status import Status
from bt_critters.language.variables import OBJECT

ANSWERS = {status.name.lower(): status for status in Status}


class StandIns:
    """An action succeeds, and a query or an attribute of `context` gives 0 or null, until told otherwise."""

    def __init__(self) -> None:
        self._answers: dict[str, str] = {}
        self._values: dict[str, tuple[str, Any]] = {}
        self.context = _Context(self._value)

    def leaves_for(self, definition: Definition) -> dict[str, Callable[..., Any]]:
        plan = Tree(definition).plan
        nodes = [place.node for place in plan.places]
        actions = {call_parts(node.value.syntax)[0] for node in nodes if node.kind.name == "do"}
        actions -= {name for node in nodes for name in names_read(node)}
        for name in _object_queries(definition, nodes):
            self._values.setdefault(name, ("null", None))
        return {name: self._action(name) if name in actions else self._query(name) for name in plan.leaves}

    def set(self, name: str, text: str) -> None:
        if name in self._answers:
            if text not in ANSWERS:
                raise Error(f"an action cannot answer `{text}`; {suggest(text, ANSWERS)}")
            self._answers[name] = text
        elif name in self._values:
            self._values[name] = text, read_value(text)
        else:
            raise Error(f"the tree has no leaf `{name}`")

    def describe(self, tree: Tree) -> list[dict[str, Any]]:
        def is_used(name: str) -> bool:
            return name in tree.plan.leaves or name.startswith("context.")

        actions = [{"name": name, "answer": text} for name, text in self._answers.copy().items()]
        queries = [{"name": name, "value": text} for name, (text, _) in self._values.copy().items()]
        return [each for each in actions + queries if is_used(each["name"])]

    def _action(self, name: str) -> Callable[..., Status]:
        self._answers.setdefault(name, "success")
        self._values.pop(name, None)
        return lambda agent, /, *arguments, **keywords: ANSWERS[self._answers.get(name, "success")]

    def _query(self, name: str) -> Callable[..., Any]:
        self._answers.pop(name, None)
        self._value(name)
        return lambda agent, /, *arguments, **keywords: self._value(name)

    def _value(self, name: str) -> Any:
        return self._values.setdefault(name, ("0", 0))[1]


class _Context:
    # The studio would take this for the agent's name, and ask the user for it.
    name = ""

    def __init__(self, value_of: Callable[[str], Any]) -> None:
        self._value_of = value_of

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._value_of(f"context.{name}")


def _object_queries(definition: Definition, nodes: list[Node]) -> Iterator[str]:
    """Those whose answers go into object variables, as in `set: target = nearest_enemy()`."""
    for node in nodes:
        for statement in node.value.syntax.body if node.kind.name == "set" else ():
            match statement:
                case ast.Assign([ast.Name(target)], ast.Call(ast.Name(query))):
                    if target in definition.blackboard and definition.blackboard[target].type == OBJECT:
                        yield query


def read_value(text: str) -> Any:
    """A value in YAML. A mapping becomes an object, so `{health: 5}` serves for `target.health`."""
    return as_objects(plain(parse_document(source_from_text(text, "<value>"))))
