"""The scripted host that a scenario's agent runs in."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from bt_critters.authoring.scenario_file import ScenarioFile
from bt_critters.authoring.scenario_format import Reply, Setting
from bt_critters.authoring.syntax import callee
from bt_critters.base.errors import Error
from bt_critters.compiler.leaves import Action
from bt_critters.model.status import Status
from bt_critters.runtime.agent import Agent
from bt_critters.runtime.tracing import show
from bt_critters.runtime.tree import Tree


class Thing(SimpleNamespace):
    """A mapping in a scenario, which a tree may read as `target.health` or as `target['health']`."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __contains__(self, key: str) -> bool:
        return key in vars(self)


def as_objects(data: Any) -> Any:
    if isinstance(data, dict):
        return Thing(**{key: as_objects(value) for key, value in data.items()})
    return [as_objects(item) for item in data] if isinstance(data, list) else data


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def __str__(self) -> str:
        shown = [
            *map(show, self.arguments),
            *(f"{key}={show(value)}" for key, value in self.keywords.items()),
        ]
        return f"{self.name}({', '.join(shown)})" if shown else self.name


class Stage:
    """Plays a tree's leaves, for one agent at a time. `ran` and `halted` cover the current step."""

    def __init__(self, file: ScenarioFile) -> None:
        # A rule ends within its tick, and a query gives a value, so neither can have a life cycle.
        instant = file.queries | {
            callee(place.node)
            for place in file.tree.plan.places
            if place.node.kind.name == "do"
            and any(above.node.kind.name == "rules" for above in place.lineage)
        }
        leaves = {
            name: self._function(name, name in file.queries) if name in instant else self._action_class(name)
            for name in file.actions | file.queries
        }
        self.tree = Tree(file.tree.definition, leaves)
        self._actions = file.actions
        self._replies: dict[str, deque[Reply]] = {}
        self._values: dict[str, Any] = {}
        self.ran: dict[object, Call] = {}
        self.halted: list[Call] = []
        self.dt: float = 1

    def spawn(self, seed: int) -> Agent:
        self._replies, self._values, self.dt = {}, {}, 1
        return self.tree.spawn(Thing(), seed=seed, shared=self.tree.new_group())

    def arrange(self, agent: Agent, setting: Setting) -> None:
        self.ran, self.halted = {}, []
        self._replies.update({name: deque(replies) for name, replies in setting.answers.items()})
        self._values.update(setting.values)
        self.dt = self.dt if setting.dt is None else setting.dt
        vars(agent.context).update(vars(as_objects(setting.context)))
        _write(agent, setting.set)

    def _answer(self, agent: Agent, name: str) -> Status:
        if name not in self._replies:
            return Status.SUCCESS
        replies = self._replies[name]
        reply = replies.popleft() if len(replies) > 1 else replies[0]
        _write(agent, reply.set)
        return Status[reply.answer.upper()]

    def _function(self, name: str, is_query: bool) -> Callable[..., Any]:
        def leaf(agent: Agent, /, *arguments: Any, **keywords: Any) -> Any:
            if name in self._actions:
                self.ran[object()] = _call(name, arguments, keywords)
            if not is_query:
                return self._answer(agent, name)
            if name not in self._values:
                raise Error(f"the tree reads `{name}`, which has no value; add `values: {{{name}: ...}}`")
            return as_objects(self._values[name])

        return leaf

    def _action_class(self, name: str) -> type[Action]:
        stage = self

        class Scripted(Action):
            def update(self, agent: Agent, /, *arguments: Any, **keywords: Any) -> Status:
                self.call = _call(name, arguments, keywords)
                stage.ran.setdefault(self, self.call)
                return stage._answer(agent, name)

            def halt(self, agent: Agent) -> None:
                stage.halted.append(self.call)

        return Scripted


def _call(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
    """Lists are copied, because the tree may change them later in the step."""
    return Call(
        name, tuple(map(as_objects, arguments)), {key: as_objects(each) for key, each in keywords.items()}
    )


def read_variable(agent: Agent, name: str) -> Any:
    return _holder(agent, name)[name.removeprefix("shared.")]


def _write(agent: Agent, values: dict[str, Any]) -> None:
    for name, value in values.items():
        _holder(agent, name)[name.removeprefix("shared.")] = as_objects(value)


def _holder(agent: Agent, name: str) -> Any:
    return agent.shared if name.startswith("shared.") else agent.blackboard
