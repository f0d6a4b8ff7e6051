"""The scripted host that a scenario's agent runs in."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any

from bt_critters.agents.agent import Agent
from bt_critters.agents.blackboard import holder_of
from bt_critters.agents.tree import Tree
from bt_critters.authoring.checks.critter_memory import first_memory, slots_by_name
from bt_critters.authoring.scenarios.calls import LeafCall, ScriptedCalls, Thing, as_objects, events_in
from bt_critters.authoring.scenarios.file import ScenarioFile
from bt_critters.authoring.scenarios.format import Reply, Setting
from bt_critters.authoring.syntax import callee, is_leaf_call
from bt_critters.base.errors import Error
from bt_critters.bridges.btcpp.kinds.generators import ChildNode, control
from bt_critters.compiler.leaves import Action
from bt_critters.critters.rules.words import PASS, SENSORS, takes_write
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status
from bt_critters.nodes.rules import rules

_UNSCRIPTED = object()


def _in_turn(
    agent: Agent, /, *_: Any, children: Sequence[ChildNode], **__: Any
) -> Generator[Any, Any, Status]:
    """Stands in for the host's own control node, as a sequence."""
    for child in children:
        if (yield from child.run()) is FAILURE:
            return FAILURE
    return SUCCESS


class Stage:
    """Plays a tree's leaves, for one agent at a time. `ran` and `halted` cover the current step.

    `latest_calls` has every call of an action since it was last emptied.
    """

    agent: Agent

    def __init__(self, file: ScenarioFile) -> None:
        # A rule ends within its tick, and a query gives a value, so neither can have a life cycle.
        instant = file.queries | {
            callee(place.node)
            for place in file.tree.plan.places
            if is_leaf_call(place.node) and any(above.node.kind is rules for above in place.lineage)
        }
        leaves = {
            name: self._function(name, name in file.queries) if name in instant else self._action_class(name)
            for name in file.tree.plan.leaves
        }
        controls = (place.node for place in file.tree.plan.places if place.node.kind is control)
        leaves |= {callee(node): _in_turn for node in controls}
        self.tree = Tree(file.tree.definition, leaves)
        self._actions = file.actions
        self.ran: dict[object, LeafCall] = {}
        self.halted: list[LeafCall] = []
        self.latest_calls: list[LeafCall] = []

    def start(self, seed: int) -> None:
        """Begin a scenario, with a new agent and nothing scripted."""
        self._replies: ScriptedCalls[deque[Reply]] = ScriptedCalls()
        self._values: ScriptedCalls[Any] = ScriptedCalls()
        self._dt: float = 1
        groups = {name: self.tree.new_group(name=name) for name in self.tree.definition.groups}
        shared, space = self.tree.new_group(), self.tree.new_space()
        self.agent = self.tree.spawn(Thing(), seed=seed, shared=shared, groups=groups, space=space)

    def arrange(self, setting: Setting) -> None:
        self.ran, self.halted, self.latest_calls = {}, [], []
        self._replies.update({text: deque(replies) for text, replies in setting.answers.items()})
        self._values.update(setting.values)
        self._dt = self._dt if setting.dt is None else setting.dt
        vars(self.agent.context).update(vars(as_objects(setting.context)))
        self._write(setting.set)
        for event, fields in events_in(getattr(setting, "send", []), self.tree.definition.events):
            self.agent.send(event.name, **fields)

    def tick(self) -> Status:
        return self.agent.tick(self._dt)

    def variable(self, name: str) -> Any:
        holder, key = self._locate(name)
        return holder[key]

    def _write(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            holder, key = self._locate(name)
            holder[key] = as_objects(value)

    def _locate(self, name: str) -> tuple[Any, str | int]:
        return holder_of(self.agent, name)

    def _answer(self, call: LeafCall) -> Status:
        self.latest_calls.append(call)
        if not (replies := self._replies.get(call, deque())):
            return SUCCESS
        reply = replies.popleft() if len(replies) > 1 else replies[0]
        self._write(reply.set)
        return Status[reply.answer.upper()]

    def _value(self, call: LeafCall) -> Any:
        if (value := self._values.get(call, _UNSCRIPTED)) is _UNSCRIPTED:
            raise Error(f"the tree reads `{call}`, which has no value; add `values: {{{call.name}: ...}}`")
        return as_objects(value)

    def _function(self, name: str, is_query: bool) -> Callable[..., Any]:
        def leaf(agent: Agent, /, *arguments: Any, **keywords: Any) -> Any:
            call = LeafCall(name, *arguments, **keywords)
            if name in self._actions:
                self.ran[call] = call
            return self._value(call) if is_query else self._answer(call)

        return leaf

    def _action_class(self, name: str) -> type[Action]:
        stage = self

        class Scripted(Action):
            def update(self, agent: Agent, /, *arguments: Any, **keywords: Any) -> Status:
                self.call = LeafCall(name, *arguments, **keywords)
                stage.ran.setdefault(self, self.call)
                return stage._answer(self.call)

            def halt(self, agent: Agent) -> None:
                stage.halted.append(self.call)

        return Scripted


class CritterStage(Stage):
    """Also plays a critter's world. A tick is a turn, and its action changes nothing by itself."""

    def __init__(self, file: ScenarioFile) -> None:
        super().__init__(file)
        assert file.tree.definition.critter
        self._first_memory = first_memory(file.tree.definition.critter)
        self._slots = slots_by_name(file.tree.definition)

    def start(self, seed: int) -> None:
        super().start(seed)
        self._memory = [*self._first_memory]
        vars(self.agent.context).update(read=self._read, write=self._store, act=self._act)

    def tick(self) -> Status:
        self._has_acted = False
        status = super().tick()
        self._act("wait", True)
        return status

    def _locate(self, name: str) -> tuple[Any, str | int]:
        return (self._memory, self._slots[name]) if name in self._slots else super()._locate(name)

    def _read(self, name: str, *arguments: int) -> Any:
        if name in SENSORS:
            return self._value(LeafCall(name, *arguments))
        slot = PASS if name == "pass" else arguments[0]
        return self._memory[slot] if 0 <= slot < len(self._memory) else 0

    def _store(self, name: str, value: int, slot: int = -1) -> None:
        if name == "pass":
            self._memory[PASS] = value
        elif 0 <= slot < len(self._memory) and takes_write(slot, value):
            self._memory[slot] = value

    def _act(self, name: str, forced: bool, *arguments: int) -> Status:
        if self._has_acted:
            return RUNNING
        call = LeafCall(name, *arguments)
        self.ran[call] = call
        self._has_acted = self._answer(call) is not FAILURE or forced
        return SUCCESS if self._has_acted else FAILURE
