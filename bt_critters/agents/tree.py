"""A loaded tree, ready to spawn agents."""

from __future__ import annotations

import os
import warnings
from _thread import RLock
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from copy import deepcopy
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakKeyDictionary, WeakSet

from bt_critters.agents.agent import Agent, halt_for_good, join_groups, leave, move, refuse_mid_tick
from bt_critters.agents.blackboard import Blackboard, board_class, contents, copied_values
from bt_critters.agents.code import gather
from bt_critters.agents.contract import Context
from bt_critters.agents.groups import (
    Group,
    GroupClasses,
    Sharer,
    add_member,
    admit,
    chosen,
    make_default,
    redeclaring,
    remove_member,
)
from bt_critters.agents.migration.earlier import unviewed
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.migration import Migration, Report, carried_values
from bt_critters.agents.parting import keep_old_groups
from bt_critters.agents.saving.held_trees import LOADED
from bt_critters.agents.ticking import AgentClasses
from bt_critters.base import extensions
from bt_critters.base.collector import still_held, without_collection
from bt_critters.base.errors import Error, FileWarning, Findings, Source
from bt_critters.base.extensions import Drawable
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.base.numbers import whole_seed
from bt_critters.base.stamps import Stamp, Stamps, any_changed, noting_files
from bt_critters.compiler.arithmetic import stream_start
from bt_critters.compiler.leaves import Host, Style
from bt_critters.compiler.life_cycle import TASKS_ACTION
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.language.kinds import NodeKind
from bt_critters.language.nodes import Definition
from bt_critters.language.reading import XmlChoices, choosing, read_definition, xml_choices

if TYPE_CHECKING:
    from networkx import DiGraph

    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.space.space import Space

Functions = Mapping[str, Callable[..., Any]]
Groups = Mapping[str, Blackboard]
_NO_CONTEXT: Any = None


class Follower(Sharer, Protocol):
    """Rows of agents that follow a tree's reloads: a crowd, or the critters that run one program."""

    def reloading(self, edited: Tree) -> AbstractContextManager[Callable[[Report], list[Exception]]]:
        """Hold off ticks, and check the edit. What it gives makes the move, and lists the halts' errors."""


class Tree(Drawable):
    """A checked definition with the host's leaves. With leaves missing, it can be drawn but not run.

    `stamps` has the files that it was read from, and `waiting` the callbacks of `before_next_tick`.
    `groups` has, by name, the groups that its agents join unless they are given others.
    """

    def __init__(
        self, definition: Definition, leaves: object = None, functions: Functions | None = None
    ) -> None:
        self.original = self
        self.path: str | None = None
        self.kinds: tuple[NodeKind, ...] = ()
        self.xml_choices = XmlChoices()
        self.stamps: Stamps = {}
        self.waiting: deque[Callable[[], object]] = deque()
        # Its compiled forms for the trees that have most lately held it in a variable.
        self.as_guest: deque[object] = deque(maxlen=32)
        self.definition = definition
        self.host = Host(gather(leaves), functions)
        self.plan: Plan = make_plan(definition, self.host)
        self.blackboard_class = board_class(
            definition.blackboard, Blackboard, has_guests=bool(self.plan.reception)
        )
        self._group_classes = GroupClasses(definition)
        self._classes = AgentClasses(self)
        self._latest_migration: tuple[Plan, Migration] | None = None
        # A reload holds this, so that no newcomer misses it.
        self._joining = RLock()
        self._bound: WeakSet[Tree] = WeakSet()
        # Weak sets that keep their order.
        self._agents: WeakKeyDictionary[Agent, None] = WeakKeyDictionary()
        self._followers: WeakKeyDictionary[Follower, None] = WeakKeyDictionary()
        self._groups: WeakSet[Group] = WeakSet()
        self.groups: Mapping[str, Group] = {}
        self._complete_groups()
        LOADED[self] = None

    @property
    def shared(self) -> Group:
        """The group that its agents join unless they are given another."""
        return self.groups["shared"]

    @shared.setter
    def shared(self, group: Group) -> None:
        make_default(self, self.group_for(group))

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def agents(self) -> list[Agent]:
        """The agents that the host still holds, in order of spawning."""
        return still_held(self._agents)

    @property
    def followers(self) -> list[Follower]:
        return still_held(self._followers)

    @property
    def crowds(self) -> list[Crowd]:
        """The crowds that the host still holds, in order of spawning."""
        return [each for each in self.followers if hasattr(each, "capacity")]  # type: ignore[misc]

    def __repr__(self) -> str:
        return f"<Tree {self.name!r} of {len(self.plan.places)} nodes>"

    def __str__(self) -> str:
        return extensions.installed.tree_text(self.definition)

    def __copy__(self) -> Tree:
        """A tree that spawns and reloads by itself, with the same leaves, and shared values of its own."""
        values = (value for group in self.groups.values() for value in contents(group).values())
        kept = (self.host.leaves, self.host.functions, *(it for it in values if hasattr(type(it), "tick")))
        return deepcopy(self, {id(each): each for each in kept})

    def __deepcopy__(self, copied: dict[int, Any]) -> Tree:
        # A leaf that is a method may lead back to this tree, so the twin exists before the leaves do.
        twin = copied[id(self)] = type(self)(self.definition, self.host.leaves, self.host.functions)
        twin.groups = MappingProxyType(deepcopy(dict(self.groups), copied))
        twin.path, twin.kinds, twin.stamps = self.path, self.kinds, deepcopy(self.stamps)
        twin.original, twin.xml_choices = deepcopy(self.original, copied), self.xml_choices
        twin._swap(Tree(self.definition, *deepcopy((self.host.leaves, self.host.functions), copied)))
        return twin

    def with_leaves(self, leaves: object) -> Tree:
        """This tree compiled for other leaves. In groups, its agents count as those of its `original`."""
        bound = Tree(self.definition, leaves, self.host.functions)
        bound.original, bound.kinds = self.original, self.kinds
        self.original._bound.add(bound)
        return bound

    def spawn(
        self,
        context: Context = _NO_CONTEXT,
        blackboard: Mapping[str, Any] | None = None,
        seed: int | None = None,
        *,
        shared: Blackboard | None = None,
        groups: Groups | None = None,
        space: Space | None = None,
        trace: bool = False,
    ) -> Agent[Context]:
        """A new agent. It joins `shared` and `groups`, and this tree's own group for each other name."""
        if self.definition.critter and context is None:
            raise Error(
                f"`{self.name}` is a critter, which needs a world; use CritterWorld.add_critters(tree, 1)"
            )
        stream = stream_start(whole_seed(seed), 0) if seed is not None else int.from_bytes(os.urandom(8))
        with self._joining:
            joined = self.groups if shared is None and groups is None else self.groups_for(shared, groups)
            board = self.blackboard_class(blackboard)
            # The host may go on to change its own vectors and arrays.
            first_values = copied_values(blackboard, getattr, board) if blackboard else None
            agent = self._classes.plain(context, board, joined["shared"], stream, first_values)
            if space is not None:
                space.add(agent)
            self._agents[agent] = None
            if self.definition.uses_groups:
                join_groups(agent, joined)
                add_member(agent)
            if trace:
                agent.trace()
        return agent

    def spawn_many(self, count: int, **options: Any) -> Crowd:
        """A crowd of `count` agents, ticked in machine code. `Crowd` lists the options."""
        from bt_critters.agents.crowd.crowd import Crowd

        with self._joining:
            return Crowd(self, count, **options)

    def restore(
        self,
        snapshot: Mapping[str, Any],
        context: Context = _NO_CONTEXT,
        *,
        shared: Blackboard | None = None,
        groups: Groups | None = None,
        join: bool = False,
        decode: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> Agent[Context]:
        """The Agent or Crowd that carries on from a `snapshot()`. `decode` undoes that call's `encode`.

        Its groups are chosen as in `spawn`, and take the saved values. With `join`, one in use keeps its own.
        """
        options |= {"context": context, "shared": shared, "groups": groups}
        restored: Agent[Context] = self._load(snapshot, None, decode, join, options)
        return restored

    def migrate(
        self,
        snapshot: Mapping[str, Any],
        context: Context = _NO_CONTEXT,
        *,
        join: bool = False,
        decode: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> tuple[Agent[Context], Report]:
        """As `restore`, with a report of what had no place in this tree, where `restore` would refuse."""
        report = Report()
        return self._load(snapshot, report, decode, join, options | {"context": context}), report

    def _load(
        self,
        snapshot: Mapping[str, Any],
        report: Report | None,
        decode: Callable[[Any], Any] | None,
        join: bool,
        options: dict[str, Any],
    ) -> Any:
        with self._joining:
            if (
                isinstance(snapshot, (dict, Mapping))
                and snapshot.get("format") == "bt-critters/crowd-snapshot"
            ):
                from bt_critters.agents.crowd.snapshot import restore

                return restore(self, snapshot, report, decode, join, **options)
            from bt_critters.agents.saving.snapshot import restore_agent

            return restore_agent(self, snapshot, report, decode, join, **options)

    def to_yaml(self) -> str:
        """Text that loads as an equal tree."""
        from bt_critters.language.yaml.writer import write_yaml_tree

        return write_yaml_tree(self.definition)

    def to_networkx(self) -> DiGraph[int]:
        """An edge from each node to each of its children. docs/diagrams.md lists the attributes."""
        from bt_critters.language.graph import tree_graph

        return tree_graph(self.definition)

    def require_leaves(self) -> None:
        """Raise an error, on the line that first needs it, for any leaf that was not given."""
        if any(leaf.style is Style.UNBOUND for leaf in self.plan.leaves.values()):
            make_plan(self.definition, Host(self.host.leaves or {}, self.host.functions, complete=True))

    def new_space(self) -> Space | None:
        """A space with no edges if the tree calls `near`, for tools that run any tree."""
        from bt_critters.agents.space.space import space_for

        return space_for(self.plan)

    def new_group(self, values: Mapping[str, Any] | None = None, name: str = "shared") -> Group:
        """A fresh set of the variables of the group `name`, to pass to `spawn` for each member of a team."""
        if isinstance(values, str):
            raise Error("a group's values come first", f"write new_group(name={values!r})")
        self._groups.add(group := self._group_classes[name](self, name, values))
        return group

    def group_for(self, given: Blackboard | None, name: str = "shared") -> Group:
        """The group of this name that a newcomer joins when the host passes `given`."""
        group = admit(self, self.groups[name] if given is None else given, name)
        self._groups.add(group)
        if self.original is not self:
            self.original._groups.add(group)
        return group

    def groups_for(self, shared: Blackboard | None, groups: Groups | None) -> Mapping[str, Group]:
        """All the groups that a newcomer joins when the host passes these."""
        given = chosen(self.definition, shared, groups)
        return MappingProxyType({name: self.group_for(given.get(name), name) for name in self.groups})

    def _complete_groups(self) -> None:
        kept, self.groups = self.groups, {}
        for name in self._group_classes:
            make_default(self, kept.get(name) or self.new_group(name=name))

    def regrouped(self, before: Mapping[str, Group]) -> Mapping[str, Group]:
        """The groups, after a reload, of a member that was in those `before` it."""
        return MappingProxyType({name: before.get(name, group) for name, group in self.groups.items()})

    def enrol(self, follower: Follower) -> None:
        """List it with this tree and with its groups, for as long as the host holds it."""
        self._followers[follower] = None
        add_member(follower)

    def withdraw(self, member: Agent | Follower) -> None:
        for listed in (self._agents, self._followers):
            listed.pop(member, None)  # type: ignore[arg-type]
        remove_member(member)

    def before_next_tick(self, callback: Callable[[], object]) -> None:
        """From any thread: have `callback` run once, just before this tree's next agent or crowd ticks.

        It runs on the ticking thread and outside the tick, so it may reload the tree or start a trace.
        """
        self.waiting.append(callback)
        self._classes.run_waiting_first(True)

    def run_waiting(self) -> None:
        self._classes.run_waiting_first(False)
        try:
            while self.waiting:
                try:
                    callback = self.waiting.popleft()
                except IndexError:  # Another ticking thread took it.
                    return
                callback()
        finally:
            if self.waiting:
                self._classes.run_waiting_first(True)

    def reload(
        self, source: PathLike | Tree | None = None, *, text: str | None = None, leaves: object = None
    ) -> Report:
        """Swap an edited tree in under the running agents: this tree's file, another file or Tree, or `text`.

        Variables are kept, unchanged branches keep their state, and removed ones are halted and cleaned up.
        An edit with an error raises it and changes nothing. Pass `leaves` to replace those too.
        """
        leaves, functions = self.host.leaves if leaves is None else leaves, self.host.functions
        if isinstance(source, Tree):
            return self._swap(
                Tree(source.definition, source.host.leaves or leaves, source.host.functions or functions)
            )
        path = self.path if source is None else os.fspath(source)
        if path is None and text is None:
            raise Error("this tree did not come from a file; pass reload() a path, or text=")
        stamps = {path: Stamp(path)} if path else {}
        try:
            with noting_files(stamps), choosing(self.xml_choices):
                read = read_source(path or "") if text is None else source_from_text(text, path or "<text>")
                edited = tree_from(read, leaves, functions, self.kinds)
            report = self._swap(edited)
        except Error:
            if source is None and text is None:
                # The fix may be made in a file that only the broken edit includes.
                self.stamps |= stamps
            raise
        self.path, self.stamps = path, stamps if path else {}
        return report

    def reload_if_changed(self) -> bool:
        """Reload if the tree's file, or one that it includes, has changed. A broken edit raises only once."""
        if not any_changed(self.stamps):
            return False
        self.reload()
        return True

    def take_over(
        self, agent: Agent, shared: Blackboard | None = None, *, groups: Groups | None = None
    ) -> None:
        """Move an agent to this tree, as a reload would, and into the groups that `spawn` would choose."""
        migration, joined = self._migration_from(agent.tree.plan), self.groups_for(shared, groups)
        self._check_arrivals([agent], migration)
        owes = any(agent.progress.slots[owed.number] for owed in agent.running_plan.owed)
        before = ((name, unviewed(group)) for name, group in agent.groups.items())
        if owes and any(joined.get(name, group) is not group and list(group) for name, group in before):
            # What a clean-up gives back belongs to the old group.
            halt_for_good(agent)
        failures = leave(agent, handover := migration.handover_for(agent.progress.slots), self.definition)
        agent.tree.withdraw(agent)
        move(agent, self, self._classes, migration, handover)
        self._agents[agent] = None
        join_groups(agent, joined)
        add_member(agent)
        if failures:
            raise failures[0]

    def _migration_from(self, plan: Plan) -> Migration:
        """A world hands its actors over one at a time, so the latest is kept."""
        if self._latest_migration is None or self._latest_migration[0] is not plan:
            self._latest_migration = plan, Migration.between(plan, self.plan)
        return self._latest_migration[1]

    def _check_arrivals(self, agents: list[Agent], migration: Migration) -> None:
        if agents:
            self._classes.plain  # noqa: B018  Compiling it refuses leaves that are missing.
        for agent in agents:
            refuse_mid_tick(agent, "reload the tree of")
            if agent.space is not None:
                agent.space.admit(self.definition)
            carried_values(agent.blackboard, migration.variables, self.definition.blackboard)

    def _report_for(self, edited: Tree) -> Report:
        """Check the edit for the actors, which take it up as they next think, and say what it will cost."""
        report = Report()
        for bound in list(self._bound):
            if agents := bound.agents:
                offered = {name: leaf for name, leaf in (bound.host.leaves or {}).items() if "." in name}
                host = Host(offered | dict(edited.host.leaves or {}), edited.host.functions)
                migration = Migration.between(
                    bound.plan, make_plan(edited.definition, host, findings=Findings())
                )
                for agent in agents:
                    carried_values(agent.blackboard, migration.variables, edited.definition.blackboard)
                    report.add(migration.handover_for(agent.progress.slots))
        return report

    def _swap(self, edited: Tree) -> Report:
        """Behave as `edited` does. All that can be refused is checked before anything changes."""
        del LOADED[edited]
        with ExitStack() as held:
            # An async leaf may be the caller, and the task of one that is removed sees the old variables.
            held.callback(TASKS_ACTION.reset, TASKS_ACTION.set(None))
            held.enter_context(self._classes.paused())
            # A crowd's tick may be spawning, so it is waited for before spawns are held off.
            finishers = {each: held.enter_context(each.reloading(edited)) for each in self.followers}
            held.enter_context(self._joining)
            for late in [each for each in self.followers if each not in finishers]:
                finishers[late] = held.enter_context(late.reloading(edited))
            migration, report = Migration.between(self.plan, edited.plan), self._report_for(edited)
            edited._check_arrivals(self.agents, migration)
            redeclare = redeclaring(self._groups, self, edited.definition)

            failures: list[Exception] = []
            agents: dict[Agent, Handover] = {}
            # A clean-up may spawn more.
            while staying := [agent for agent in self.agents if agent not in agents]:
                for agent in staying:
                    agents[agent] = migration.handover_for(agent.progress.slots)
                    failures += leave(agent, agents[agent], edited.definition)
            for bound in list(self._bound) if self.definition.all_shared else ():
                for agent in bound.agents:
                    keep_old_groups(agent, edited.definition)
            redeclare()
            has_other_groups = self.groups.keys() != edited.groups.keys()
            self.definition, self.host, self.plan = edited.definition, edited.host, edited.plan
            self.blackboard_class, self._group_classes = edited.blackboard_class, edited._group_classes
            self._complete_groups()
            self._latest_migration = None
            self._classes = self._classes.replaced_by(edited._classes)
            for agent, handover in agents.items():
                report.add(handover)
                if has_other_groups:
                    remove_member(agent)
                    join_groups(agent, self.regrouped(agent.groups))
                move(agent, self, self._classes, migration, handover)
            for member in (*agents, *finishers):
                add_member(member)
            for finish in finishers.values():
                failures += finish(report)
        if failures:
            raise failures[0]
        report.drop(migration.removed)
        return report


@without_collection()
def tree_from(
    source: Source, leaves: object, functions: Functions | None, kinds: tuple[NodeKind, ...]
) -> Tree:
    """A warning names the line that called this one's caller, which is the host's."""
    findings = Findings()
    with findings.catching():
        tree = Tree(read_definition(source, findings, kinds, gather(leaves)), leaves, functions)
    findings.raise_errors()
    for warning in findings.warnings:
        warnings.warn(str(warning), FileWarning, stacklevel=4)
    tree.kinds, tree.xml_choices = kinds, xml_choices.get()
    return tree
