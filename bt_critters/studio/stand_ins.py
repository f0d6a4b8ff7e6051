"""Leaves for a tree that has no Python yet. The user chooses what each one answers."""

from __future__ import annotations

import ast
import secrets
from collections.abc import Callable, Generator, Iterator
from copy import deepcopy
from functools import partial
from typing import Any

from bt_critters.agents.agent import Agent
from bt_critters.agents.tree import Tree
from bt_critters.authoring.scenarios.calls import as_objects
from bt_critters.authoring.syntax import callee, functions_called, is_leaf_call
from bt_critters.base.documents import parse_document, plain
from bt_critters.base.errors import Error, suggest
from bt_critters.base.files import source_from_text
from bt_critters.compiler.leaves import Action
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.status import Status
from bt_critters.language.variables import OBJECT
from bt_critters.nodes.rules import rules
from bt_critters.studio.minds import variables_of
from bt_critters.studio.playing import Play

ANSWERS = {status.name.lower(): status for status in Status}


class StandIns:
    """An action succeeds, and a query or an attribute of `context` gives 0 or null, until told otherwise."""

    play: Play

    def __init__(self) -> None:
        self._actions: dict[str, type[Action]] = {}
        self._answers: dict[str, str] = {}
        self._values: dict[str, tuple[str, Any]] = {}
        self.context = _Context(self._value)

    def leaves_for(self, definition: Definition) -> dict[str, Any]:
        plan = Tree(definition).plan
        nodes = [place.node for place in plan.places]
        actions = {callee(node) for node in nodes if is_leaf_call(node)}
        actions -= functions_called(plan.places)
        for name in _object_queries(definition, nodes):
            self._values.setdefault(name, ("null", None))
        leaves: dict[str, Any] = {
            name: self._action(name) if name in actions else self._query(name) for name in plan.leaves
        }
        # A rule ends within its tick, so its action can have no life cycle.
        in_rules = (it.node for it in plan.places if any(above.node.kind is rules for above in it.lineage))
        instant = actions & {callee(node) for node in in_rules if is_leaf_call(node)}
        # BehaviorTree.CPP's own controls and decorators are generators that run their children.
        leaves |= {
            callee(it): _run_children for it in nodes if it.kind.form is Form.CALL and "children" in it.fields
        }
        return leaves | {name: partial(self._at_once, name) for name in instant}

    def spawn(self, tree: Tree, seed: int | None) -> Agent:
        """Begin a play. It needs a known seed, so that a scenario can repeat it."""
        seed = secrets.randbelow(1000) if seed is None else seed
        agent = tree.spawn(self.context, seed=seed, space=tree.new_space())
        self.play = Play(seed, deepcopy(variables_of(agent)))
        return agent

    def tick(self, agent: Agent) -> None:
        turn = self.play.turn
        try:
            turn.status = agent.tick().name.lower()
        except Exception:
            self.play.flaw = "a tick of this play stopped with an error"
            raise
        values = {name: value for name, (_, value) in self._values.items()}
        used = agent.tree.plan.leaves
        turn.setting = {
            "answers": {name: answer for name, answer in self._answers.items() if name in used},
            "values": {name: value for name, value in values.items() if name in used},
            "context": {
                name.removeprefix("context."): it
                for name, it in values.items()
                if name.startswith("context.")
            },
        }
        turn.variables = deepcopy(variables_of(agent))
        self.play.end_turn()

    def note_edit(self) -> None:
        self.play.flaw = "the tree was edited during this play"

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

    def _action(self, name: str) -> type[Action]:
        self._answers.setdefault(name, "success")
        self._values.pop(name, None)
        stand_ins = self

        class StandIn(Action):
            def update(self, agent: Agent, /, *arguments: Any, **keywords: Any) -> Status:
                return stand_ins._answer(name, self)

            def halt(self, agent: Agent) -> None:
                stand_ins.play.turn.halted.append(name)

        return self._actions.setdefault(name, StandIn)

    def _at_once(self, name: str, agent: Agent, /, *arguments: Any, **keywords: Any) -> Status:
        return self._answer(name, object())

    def _answer(self, name: str, run: object) -> Status:
        self.play.turn.ran[run] = name
        return ANSWERS[self._answers.get(name, "success")]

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


def _run_children(agent: Agent, children: Any, /, **ports: Any) -> Generator[Any, Any, Status]:
    """As a sequence does."""
    for child in children:
        if (status := (yield from child.run())) is not Status.SUCCESS:
            return Status(status)
    return Status.SUCCESS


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
    # A document that is only `null` counts as empty.
    return as_objects(plain(parse_document(source_from_text(f"- {text}", "<value>")))[0])
