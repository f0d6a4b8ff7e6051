"""A tree as a module, with the other modules' actions and sensors as its leaves."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping
from functools import partial, wraps
from operator import attrgetter, methodcaller
from typing import TYPE_CHECKING, Any

from bt_critters.agents.agent import Agent, halt_for_good
from bt_critters.agents.blackboard import Blackboard, contents
from bt_critters.agents.code import gather
from bt_critters.agents.groups import add_member, chosen, remove_member
from bt_critters.agents.migration.earlier import unviewed
from bt_critters.agents.space.space import Space
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, placed_at
from bt_critters.base.signatures import signature_of
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import Plan
from bt_critters.language.expressions import Expression, dotted_name
from bt_critters.language.status import Status
from bt_critters.language.variables import VECTORS
from bt_critters.worlds.module import Module
from bt_critters.worlds.offers import Offer, find_offer

if TYPE_CHECKING:
    from bt_critters.worlds.actor import Actor
    from bt_critters.worlds.loading.loader import CachedLoader
    from bt_critters.worlds.world import World


class TreeModule(Module):
    """Ticks `tree` in each `think`. It depends on every module that the tree names, in any version.

    `agent` exists from the first `initialize` on, and has the actor as its context. Unless given a `seed`,
    it draws one from the world on joining. `status` is the latest tick's answer.
    """

    name = "Tree"
    # Set while it is shut down only to be given other dependencies.
    _runs_on = False

    def __init__(
        self,
        tree: Tree,
        blackboard: Mapping[str, Any] | None = None,
        *,
        name: str = "Tree",
        seed: int | None = None,
        shared: Blackboard | None = None,
        groups: Mapping[str, Blackboard] | None = None,
    ) -> None:
        self.name = name
        self.tree = tree
        self.status: Status | None = None
        self.first_values = contents(tree.blackboard_class(blackboard), blackboard) if blackboard else {}
        self.seed = seed
        self.groups = chosen(tree.definition, shared, groups)
        self.agent: Agent = None  # type: ignore[assignment]
        self._plan = tree.plan
        self._dt: float = 1
        self._has_vectors = False
        self._space: object = None
        self.dependencies = _Bindings.of(tree).dependencies

    @property
    def blackboard(self) -> Blackboard:
        if self.agent is None:
            raise Error(f"the tree `{self.tree.name}` has no blackboard yet: it {self.why_waiting()}")
        return self.agent.blackboard

    def send(self, event: str, /, **fields: Any) -> None:
        if self.agent is None:
            raise Error(f"the tree `{self.tree.name}` cannot take events yet: it {self.why_waiting()}")
        if event not in self.agent.tree.definition.events and self.is_outdated:
            self.follow_edit()
        self.agent.send(event, **fields)

    def initialize(self) -> None:
        self._plan = self.tree.plan
        bound = _Bindings.of(self.tree).bind(self.actor)
        if self.agent is None:
            self.agent = bound.spawn(self.actor, self.first_values, self.seed or 0, groups=self._joined)
        elif self.agent.tree is not bound:
            bound.take_over(self.agent, groups=self._joined)
        else:
            add_member(self.agent)
        self.agent.context = self.actor
        self._follow_space()

    def joined_world(self) -> None:
        self._dt = self.world.dt
        if self.tree.definition.uses_groups:
            if self.is_outdated:
                self.follow_edit()
            if self.agent.groups != (groups := self._joined) and self.name not in self.actor.waiting:
                self.agent.tree.take_over(self.agent, groups=groups)
            add_member(self.agent)
        self._follow_space()
        if self.seed is None:
            self.seed = self.world.random.getrandbits(63)
            self.agent.reseed(self.seed)

    def think(self) -> None:
        if self._plan is not self.tree.plan:
            self.follow_edit()
            if self.name in self.actor.waiting:
                return
        if self._has_vectors and self._space is not self.world.space:
            self._follow_space()
        self.status = self.agent.tick(self._dt)

    def shutdown(self) -> None:
        """It may never tick again, so its clean-ups cannot wait, and its groups send it no more events."""
        if self._runs_on:
            return
        remove_member(self.agent)
        try:
            halt_for_good(self.agent)
        finally:
            self._leave_space()

    def _follow_space(self) -> None:
        """A subclass of World may keep something else under the name `space`."""
        variables, world = self.agent.tree.definition.blackboard, self.world
        self._has_vectors = any(variable.type in VECTORS for variable in variables.values())
        if world is None or not self._has_vectors:
            return
        if world.space is None and (needed := self.agent.tree.new_space()):
            world.space = needed
        if self._space is not world.space:
            self._leave_space()
        self._space = space = world.space
        if isinstance(space, Space) and space.position in variables and self.agent.space is None:
            space.add(self.agent)

    def _leave_space(self) -> None:
        if isinstance(self._space, Space) and self.agent in self._space:
            self._space.release(self.agent)

    def left_world(self) -> None:
        TreeModule.shutdown(self)

    def code_reloaded(self, loader: CachedLoader) -> None:
        loader.update_tree(self.tree)
        if self.is_outdated:
            self.follow_edit()

    def summary(self) -> dict[str, Any]:
        return {
            "status": None if self.status is None else self.status.name,
            "blackboard": contents(self.blackboard),
        }

    def save_state(self) -> Any:
        """A saved world keeps the tree and its agent in a form of their own."""
        return {}

    def agent_to_resume(self) -> Agent:
        """The agent that a saved one is read into. A tree that waits has none yet, and no action running."""
        if self.agent is None:
            idle = dict.fromkeys(module_names(self.tree.plan), lambda *_, **__: None) | (
                gather(self.tree.host.leaves) or {}
            )
            self.agent = self.tree.with_leaves(idle).spawn(self.actor, seed=0, groups=self._joined)
        return self.agent

    def groups_in(self, world: World | None) -> dict[str, Blackboard]:
        """What the groups that it was given stand for in this world."""
        given = {name: group for name, group in self.groups.items() if name in self.tree.groups}
        return (
            {name: world.tree_groups.meant_by(it, name) for name, it in given.items()}
            if world is not None
            else given
        )

    @property
    def _joined(self) -> dict[str, Blackboard]:
        tree, world = self.tree, self.world
        if world is not None and tree.definition.uses_groups:
            given = self.groups_in(world)
            return {name: given.get(name) or world.group_of(tree, name) for name in tree.groups}
        if self.agent is not None:
            return dict(tree.regrouped({name: unviewed(it) for name, it in self.agent.groups.items()}))
        return {**tree.groups, **self.groups_in(None)}

    @property
    def is_outdated(self) -> bool:
        return self._plan is not self.tree.plan

    def follow_edit(self) -> None:
        """Catch up with `tree.reload()`. An edit that names a module which is not running halts the tree."""
        self._plan, actor = self.tree.plan, self.actor
        needed, depend_on = _Bindings.of(self.tree).dependencies, partial(setattr, self, "dependencies")
        restart = partial(
            actor.restart, self, partial(depend_on, needed), partial(depend_on, self.dependencies)
        )
        if not all(name in actor and name not in actor.waiting for name in (self.name, *needed)):
            restart()
            return
        self.initialize()

        def rewire() -> None:
            self._runs_on = True
            try:
                restart()
            finally:
                del self._runs_on

        if needed != self.dependencies:
            rewire() if self.world is None else self.world.between_steps(rewire)


def as_module(tree: object) -> TreeModule:
    if isinstance(tree, Tree):
        return TreeModule(tree)
    if isinstance(tree, type) and issubclass(tree, Module):
        raise Error("an actor takes an instance of a module", f"write {tree.__name__}()")
    raise Error(f"an actor takes a bt.Module or a tree, not {tree!r:.60}")


def module_names(plan: Plan) -> list[str]:
    """The leaves, such as `Legs.walk`, that a tree leaves to modules."""
    return [name for name, leaf in plan.leaves.items() if "." in name and leaf.style is Style.UNBOUND]


def module_leaves(actor: Actor, names: Iterable[str]) -> dict[str, Any]:
    """Leaves for all that these names' modules offer. They find their actor as `agent.context`."""
    parts = [name.partition(".")[::2] for name in names]
    owners = dict.fromkeys(owner for owner, _ in parts)
    offers = {(owner, name): offer for owner in owners for name, offer in actor[owner].offers().items()}
    offers |= {(owner, name): offer for owner, name in parts if (offer := find_offer(actor[owner], name))}
    return {
        f"{owner}.{name}": offer.leaves.get(owner) or offer.leaves.setdefault(owner, _leaf(owner, offer))
        for (owner, name), offer in offers.items()
    }


class _Bindings:
    """A tree's compiled forms: one for each set of offers that its names have met."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._plan = tree, tree.plan
        self._names = module_names(tree.plan)
        self._parts = [name.split(".", 1) for name in self._names]
        self._bound: dict[tuple[Offer | None, ...], Tree] = {}
        self.dependencies: Mapping[str, None] = {owner: None for owner, _ in self._parts}

    @staticmethod
    def of(tree: Tree) -> _Bindings:
        # Kept on the tree, so that they last exactly as long as it does.
        bindings: _Bindings | None = vars(tree).get("_bindings")
        if bindings is None or bindings._plan is not tree.plan:
            bindings = vars(tree)["_bindings"] = _Bindings(tree)
        return bindings

    def bind(self, actor: Actor) -> Tree:
        key = tuple([find_offer(actor[owner], name) for owner, name in self._parts])
        if key not in self._bound:
            tree = self._tree
            leaves = module_leaves(actor, self._names) | (gather(tree.host.leaves) or {})
            for name in self._names:
                if name not in leaves:
                    self._refuse(name, actor)
            bound = tree.with_leaves(leaves)
            bound.require_leaves()
            self._bound[key] = bound
        return self._bound[key]

    def _refuse(self, name: str, actor: Actor) -> None:
        """Say that a module does not offer `name`, where an expression first uses it."""
        for node in self._tree.definition.nodes():
            fields = (node.when, *node.fields.values())
            for written in (field for field in fields if isinstance(field, Expression)):
                for part in ast.walk(written.syntax):
                    if isinstance(part, ast.Attribute) and dotted_name(part) == name:
                        with placed_at(written.position_of(part)):
                            actor.offer(name)


def _leaf(owner: str, offer: Offer) -> Callable[..., Any]:
    """The offer with the agent in the place of `self`. `wraps` lets the compiler check its arguments.

    Methods are looked up on each call, since a critter's program outlasts edits to its modules.
    """
    call, name = offer.call, offer.member
    if isinstance(call, type):
        return call
    read = attrgetter(name) if offer.is_property else methodcaller(name) if name else call

    def leaf(agent: Agent) -> Any:
        return read(agent.context.wiring.modules.get(owner) or agent.context[owner])

    def leaf_with_arguments(agent: Agent, /, *arguments: Any, **keywords: Any) -> Any:
        module = agent.context.wiring.modules.get(owner) or agent.context[owner]
        if name:
            return getattr(module, name)(*arguments, **keywords)
        return call(module, *arguments, **keywords)

    if offer.kind == "setting":
        return leaf
    return wraps(call)(leaf if len(signature_of(call).parameters) == 1 else leaf_with_arguments)
