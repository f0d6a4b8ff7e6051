"""A py_trees Behaviour, or a whole py_trees subtree, as a leaf."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Any

from bt_critters.agents.attachments import attachments_of
from bt_critters.base.signatures import signature_of
from bt_critters.bridges.py_trees.driving import Behaviour, interrupt, tick
from bt_critters.bridges.py_trees.owning import claim, release
from bt_critters.bridges.py_trees.ports import connect, port_names, signature_with_ports, tick_with_ports
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Action
from bt_critters.language.status import Status

MAX_IDLE_BEHAVIOURS = 64

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(eq=False)
class _Kept:
    """One of an agent's own Behaviours, with the arguments that it was made from."""

    behaviour: Behaviour
    arguments: Arguments
    running: bool = False

    def shut_down(self) -> None:
        # If the leaf's function gives this one again, it is set up again.
        release(self.behaviour)
        for node in self.behaviour.iterate():
            node.shutdown()


class _Own(list[_Kept]):
    """The Behaviours that one agent has for one leaf."""

    def __init__(self, shuts_down: bool) -> None:
        self._shuts_down = shuts_down

    def forget_oldest(self) -> None:
        """Arguments that change on every run must not pile up Behaviours."""
        idle = [kept for kept in self if not kept.running]
        if len(idle) > MAX_IDLE_BEHAVIOURS:
            self.remove(idle[0])
            idle[0].shut_down()

    def close(self) -> None:
        """Called when the agent is reset."""
        while self._shuts_down and self:
            self.pop().shut_down()


def py_trees_leaf(
    source: Behaviour | Callable[..., Behaviour],
    *,
    name: str | None = None,
    setup: Mapping[str, Any] | None = MappingProxyType({}),
) -> type[Action]:
    """A leaf that runs a Behaviour or a subtree. `leaves=` applies this to instances and classes.

    An instance serves one agent. A class or a function is called once for each agent, with the node's
    arguments, and with `name` and `agent` if it has such parameters. Before a Behaviour's first tick, its
    `setup` and those of its descendants are called with `setup` as keywords; None leaves that to you.
    One that was made and set up here gets `shutdown` when its agent is reset.
    """
    made = source.func if isinstance(source, partial) else source
    supply, ports = _Supply(source, name, setup), port_names(made)

    class PyTreesLeaf(Action):
        __slots__ = ("_kept",)

        def start(self, agent: Any, /, *arguments: Any, **keywords: Any) -> None:
            if ports:
                keywords = {key: value for key, value in keywords.items() if key not in ports}
            self._kept = supply.take(agent, (arguments, keywords))

        def update(self, agent: Any, /, *arguments: Any, **keywords: Any) -> Status:
            return (
                tick_with_ports(self._kept.behaviour, keywords)
                if ports
                else tick(agent, self._kept.behaviour)
            )

        def finish(self, agent: Any, status: Status) -> None:
            self._kept.running = False

        def halt(self, agent: Any) -> None:
            self._kept.running = False
            interrupt(self._kept.behaviour)

        def __getstate__(self) -> object:
            message = f"cannot save the py_trees behaviour `{self._kept.behaviour.name}` while it runs"
            raise ValueFault(message, "write that leaf as a bt.Action class, whose fields are saved")

    if ports:
        PyTreesLeaf.update.__signature__ = signature_with_ports(made)  # type: ignore[attr-defined]
    return PyTreesLeaf


@dataclass(eq=False)
class _Supply:
    source: Behaviour | Callable[..., Behaviour]
    name: str | None
    setup: Mapping[str, Any] | None

    def take(self, agent: Any, arguments: Arguments) -> _Kept:
        """An idle Behaviour of this agent's. It lasts from run to run, as it would in py_trees."""
        attachments = attachments_of(agent)
        owner = self.source if isinstance(self.source, Behaviour) else self
        if (own := attachments.get(owner)) is None:
            own = attachments[owner] = _Own(shuts_down=owner is self and self.setup is not None)
        kept: _Kept
        for kept in own:
            if not kept.running and _are_same(kept.arguments, arguments):
                break
        else:
            behaviour = self._make(agent, arguments, own)
            kept = _Kept(behaviour, arguments)
            own.append(kept)
            own.forget_oldest()
        kept.running = True
        return kept

    def _make(self, agent: Any, arguments: Arguments, own: list[_Kept]) -> Behaviour:
        fix = "pass its class, or bt.py_trees_leaf(lambda: ...), so that each gets one of its own"
        if isinstance(self.source, Behaviour):
            behaviour = self.source
            if any(arguments):
                raise ValueFault(f"the py_trees behaviour `{behaviour.name}` takes no arguments", fix)
            if own:
                raise ValueFault(f"two nodes run the py_trees behaviour `{behaviour.name}` at once", fix)
        else:
            behaviour = self._call(self.source, agent, arguments)
        is_new = claim(behaviour, agent, fix)
        if is_new and port_names(behaviour):
            connect(behaviour)
        if is_new and self.setup is not None:
            for node in behaviour.iterate():
                node.setup(**self.setup)
        return behaviour

    def _call(self, factory: Callable[..., Behaviour], agent: Any, arguments: Arguments) -> Behaviour:
        positional, keywords = arguments
        parameters = signature_of(factory).parameters
        given = {*keywords, *(factory.keywords if isinstance(factory, partial) else ())}
        offered = {"name": self.name or getattr(factory, "__name__", "leaf"), "agent": agent}
        filled = {key: value for key, value in offered.items() if key in parameters and key not in given}
        # The node's own arguments go to the parameters that are left, wherever `name` stands among them.
        left = [key for key in parameters if key not in filled and key not in given]
        if len(positional) > len(left):
            raise ValueFault(
                "the py_trees behaviour is given too many arguments", f"it takes ({', '.join(left)})"
            )
        behaviour = factory(**filled, **dict(zip(left, positional, strict=False)), **keywords)
        if not isinstance(behaviour, Behaviour):
            raise ValueFault(f"the leaf's function gave {behaviour!r:.60}", "return a py_trees Behaviour")
        return behaviour


def _are_same(left: Arguments, right: Arguments) -> bool:
    try:
        return left == right
    except ValueError:  # Arrays have no one answer.
        return False
