"""A loaded tree, ready to spawn agents."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from bt_critters.agents.agent import Agent, whole_seed
from bt_critters.agents.blackboard import Blackboard, copied_values
from bt_critters.agents.code import gather
from bt_critters.agents.ticking import divert, make_class
from bt_critters.base import extensions
from bt_critters.base.errors import Error
from bt_critters.base.extensions import Drawable
from bt_critters.base.files import PathLike
from bt_critters.base.stamps import Stamps, any_changed
from bt_critters.compiler.arithmetic import stream_start
from bt_critters.compiler.leaves import Host, Style
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.language.kinds import NodeKind
from bt_critters.language.nodes import Definition

if TYPE_CHECKING:
    from bt_critters.agents.crowd.code import Code
    from bt_critters.agents.crowd.crowd import Crowd

Listed = TypeVar("Listed")
Functions = Mapping[str, Callable[..., Any]]


class Tree(Drawable):
    """A checked definition with the host's leaves. With leaves missing, it can be drawn but not run."""

    def __init__(
        self, definition: Definition, leaves: object = None, functions: Functions | None = None
    ) -> None:
        self.definition = definition
        self.host = Host(gather(leaves), functions)
        self.plan: Plan = make_plan(definition, self.host)
        self.path: str | None = None
        self.kinds: tuple[NodeKind, ...] = ()
        self._blackboard_class = Blackboard._with_variables(definition.blackboard)
        self._shared_class = Blackboard._with_variables(definition.shared)
        self._agents: _Roll[Agent] = _Roll()
        self._crowds: _Roll[Crowd] = _Roll()
        self._groups: WeakSet[Blackboard] = WeakSet()
        self._teams: WeakKeyDictionary[Blackboard, WeakSet[Agent]] = WeakKeyDictionary()
        self._classes: list[type[Agent]] = []
        self._waiting: deque[Callable[[], object]] = deque()
        self._file_stamps: Stamps = {}
        self.shared = self.new_group()

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def agents(self) -> list[Agent]:
        """The agents that the host still holds, in order of spawning."""
        return [agent for reference in self._agents.keyrefs() if (agent := reference()) is not None]

    @property
    def crowds(self) -> list[Crowd]:
        return [crowd for reference in self._crowds.keyrefs() if (crowd := reference()) is not None]

    def __repr__(self) -> str:
        return f"<Tree {self.name!r} of {len(self.plan.places)} nodes>"

    def spawn(
        self,
        context: Any = None,
        blackboard: Mapping[str, Any] | None = None,
        seed: int | None = None,
        *,
        shared: Blackboard | None = None,
        trace: bool = False,
    ) -> Agent:
        """A new agent. It joins the group `shared`, by default the one that all this tree's agents are in."""
        if self.definition.critter and context is None:
            raise Error(
                f"`{self.name}` is a critter, which needs a world; use CritterWorld.add_critters(tree, 1)"
            )
        stream = stream_start(whole_seed(seed), 0) if seed is not None else int.from_bytes(os.urandom(8))
        group = self.shared if shared is None else self._checked_group(shared)
        agent = self._agent_class(
            context, self._blackboard_class(blackboard), group, len(self.plan.slots), stream
        )
        if blackboard:
            agent._origin = (stream, copied_values(blackboard))
        self._enrol(agent)
        if trace:
            agent.trace()
        return agent

    def restore(
        self,
        snapshot: Mapping[str, Any],
        context: Any = None,
        *,
        shared: Blackboard | None = None,
        decode: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> Any:
        """The Agent or Crowd that carries on from a `snapshot()`. `decode` undoes that call's `encode`.

        It joins a group as in `spawn`. An empty group takes the saved values; one in use keeps its own.
        """
        if isinstance(snapshot, Mapping) and snapshot.get("format") == "bt-critters/crowd-snapshot":
            from bt_critters.agents.crowd.snapshot import restore

            return restore(self, snapshot, decode, context=context, shared=shared, **options)
        from bt_critters.agents.snapshot import restore_agent

        return restore_agent(self, snapshot, decode, context, shared, options)

    def _enrol(self, agent: Agent) -> None:
        self._agents[agent] = None
        if agent.shared is not self.shared and self.definition.shared:
            if agent.shared not in self._teams:
                self._teams[agent.shared] = WeakSet()
            self._teams[agent.shared].add(agent)

    def _is_in_use(self, group: Blackboard) -> bool:
        agents = self._agents if group is self.shared else self._teams.get(group, ())
        return any(agent.shared is group and agent in self._agents for agent in agents) or any(
            crowd.shared is group for crowd in self._crowds
        )

    def reload(
        self, source: PathLike | Tree | None = None, *, text: str | None = None, leaves: object = None
    ) -> None:
        """Swap an edited tree in under the running agents: this tree's file, another file or Tree, or `text`.

        Variables are kept, unchanged branches keep their state, and removed actions are halted. An edit
        with an error raises it and changes nothing. Pass `leaves` to replace those too.
        """
        from bt_critters.agents.reloading import reload_file, swap

        leaves = self.host.leaves if leaves is None else leaves
        if isinstance(source, Tree):
            offered = source.host
            swap(
                self,
                Tree(source.definition, offered.leaves or leaves, offered.functions or self.host.functions),
            )
        else:
            reload_file(self, source, text, leaves)

    def reload_if_changed(self) -> bool:
        """Reload if the tree's file, or one that it includes, has changed. A broken edit raises only once."""
        if not any_changed(self._file_stamps):
            return False
        self.reload()
        return True

    @cached_property
    def fingerprint(self) -> str:
        """Equal for trees whose agents can take each other's snapshots."""
        from bt_critters.agents.snapshot import fingerprint

        return fingerprint(self.plan)

    def spawn_many(self, count: int, **options: Any) -> Crowd:
        """A crowd of `count` agents on the Numba machine. `Crowd` lists the options."""
        from bt_critters.agents.crowd.crowd import Crowd

        return Crowd(self, count, **options)

    def to_yaml(self) -> str:
        from bt_critters.language.yaml.writer import write_yaml_tree

        return write_yaml_tree(self.definition)

    def __str__(self) -> str:
        return extensions.installed.tree_text(self.definition)

    def new_group(self, values: Mapping[str, Any] | None = None) -> Blackboard:
        """A fresh set of the `shared:` variables, to pass to `spawn` for each member of a team."""
        group = self._shared_class(values)
        self._groups.add(group)
        return group

    def _checked_group(self, group: Blackboard) -> Blackboard:
        if not isinstance(group, Blackboard):
            raise Error("`shared` must be a group; make one with tree.new_group()")
        for name, variable in self.definition.shared.items():
            if not group._declared(name).type.is_like(variable.type):
                raise Error(
                    f"this group's `{name}` is not of type {variable.type}; declare it alike in both trees"
                )
        return group

    @cached_property
    def _agent_class(self) -> type[Agent]:
        self.require_leaves()
        return self._adopt(make_class(self, self.plan, traced=False))

    @cached_property
    def _traced_plan(self) -> Plan:
        return make_plan(self.definition, self.host, tracing=True)

    @cached_property
    def _traced_class(self) -> type[Agent]:
        return self._adopt(make_class(self, self._traced_plan, traced=True))

    @cached_property
    def _crowd_code(self) -> Code:
        from bt_critters.agents.crowd.code import Code

        return Code(self)

    def require_leaves(self) -> None:
        """Raise an error, on the line that first needs it, for any leaf that was not given."""
        if any(leaf.style is Style.UNBOUND for leaf in self.plan.leaves.values()):
            make_plan(self.definition, Host(self.host.leaves or {}, self.host.functions, complete=True))

    def _adopt(self, agent_class: type[Agent]) -> type[Agent]:
        agent_class.tree = self
        self._classes.append(agent_class)
        divert(agent_class, bool(self._waiting))
        return agent_class

    def before_next_tick(self, callback: Callable[[], object]) -> None:
        """From any thread: have `callback` run once, just before this tree's next agent or crowd ticks.

        It runs on the ticking thread and outside the tick, so it may reload the tree or start a trace.
        """
        self._waiting.append(callback)
        self._divert(True)

    def _run_waiting(self) -> None:
        self._divert(False)
        try:
            while self._waiting:
                try:
                    callback = self._waiting.popleft()
                except IndexError:  # Another ticking thread took it.
                    return
                callback()
        finally:
            if self._waiting:
                self._divert(True)

    def _divert(self, to_waiting: bool) -> None:
        for agent_class in tuple(self._classes):
            divert(agent_class, to_waiting)


class _Roll(WeakKeyDictionary[Listed, None]):
    """A weak set that keeps its order."""

    def add(self, member: Listed) -> None:
        self[member] = None

    def discard(self, member: Listed) -> None:
        self.pop(member, None)
