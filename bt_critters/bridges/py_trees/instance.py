"""One agent's py_trees objects: a root, or a BehaviourTree with its handlers and visitors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bt_critters.bridges.py_trees import driving
from bt_critters.bridges.py_trees.driving import INVALID, RUNNING, THEIRS, Behaviour, Visit
from bt_critters.bridges.py_trees.library import py_trees
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Action
from bt_critters.language.status import Status

BehaviourTree = py_trees.trees.BehaviourTree
Root = Behaviour | BehaviourTree

UNVISITED = -1
_OURS = {theirs: int(ours) for ours, theirs in THEIRS.items()}


class ImportedObjects(Action):
    """`shown` has the Behaviour for each place of the tree as it was imported, or None for one it lacks."""

    def __init__(self, given: Root, shown: list[Behaviour | None]) -> None:
        self.given = given
        self.shown = shown

    def __getstate__(self) -> object:
        raise ValueFault(
            "cannot save a tree from py_trees, whose leaves hold its state", "rewrite it in YAML"
        )

    def halt(self, agent: object) -> None:
        """Stop the whole tree. If the last tick raised, some running leaves have idle parents."""
        root = root_of(self.given)
        if root.status is not INVALID:
            driving.interrupt(root)
        for behaviour in root.iterate():
            if behaviour.status is RUNNING:
                driving.interrupt(behaviour)

    def tick_and_note(self) -> list[int]:
        """Tick, and give each place's answer or UNVISITED. Then comes the number of visits to other nodes."""
        answers: dict[int, int] = {}

        def note(behaviour: Behaviour) -> None:
            answers[id(behaviour)] = _OURS.get(behaviour.status, UNVISITED)

        given = self.given
        status = (tick_host if isinstance(given, BehaviourTree) else driving.tick)(None, given, note)
        by_place = [answers.pop(id(behaviour), UNVISITED) for behaviour in self.shown]
        return [int(status), *by_place[1:], len(answers)]


def root_of(given: Root) -> Behaviour:
    return given.root if isinstance(given, BehaviourTree) else given


def tick_host(agent: object, host: Any, note: Visit = None) -> Status:
    """What `host.tick()` does. `note` is told of each visit too."""
    if getattr(host.tick, "__func__", None) is not BehaviourTree.tick:
        return _tick_overridden(host, note)
    for handler in host.pre_tick_handlers:
        handler(host)
    visits = [note] if note else []
    full: list[Callable[[Behaviour], None]] = []
    for visitor in host.visitors:
        visitor.initialise()
        (full if visitor.full else visits).append(_visit_by(visitor))
    status = driving.tick(
        agent, host.root, _each(visits) if len(visits) > 1 else visits[0] if visits else None
    )
    for behaviour in host.root.iterate() if full else ():
        for visit in full:
            visit(behaviour)
    for visitor in host.visitors:
        visitor.finalise()
    for handler in host.post_tick_handlers:
        handler(host)
    host.count += 1
    return status


def _tick_overridden(host: Any, note: Visit) -> Status:
    """A `tick` of the program's own runs as it is."""
    listener = py_trees.visitors.VisitorBase()
    if note:
        listener.run = note  # type: ignore[assignment,method-assign]
        host.visitors.append(listener)
    try:
        host.tick()
    finally:
        if note:
            host.visitors.remove(listener)
    # It may have skipped the tick, or stopped the root afterwards.
    return Status(_OURS.get(host.root.status, Status.RUNNING))


def _visit_by(visitor: Any) -> Callable[[Behaviour], None]:
    return lambda behaviour: behaviour.visit(visitor)


def _each(visits: list[Callable[[Behaviour], None]]) -> Callable[[Behaviour], None]:
    def visit_all(behaviour: Behaviour) -> None:
        for visit in visits:
            visit(behaviour)

    return visit_all
