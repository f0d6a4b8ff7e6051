"""Keeps a py_trees BehaviourTree's handlers, visitors and displays working while its root is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bt_critters.bridges.py_trees.driving import (
    INVALID,
    THEIR_FAILURE,
    THEIR_SUCCESS,
    THEIRS,
    Behaviour,
    ours,
)
from bt_critters.bridges.py_trees.instance import Instance
from bt_critters.bridges.py_trees.library import py_trees
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.outline import Place
from bt_critters.language.status import Status

_POLICIES = py_trees.common.ParallelPolicy


class HostedInstance(Instance):
    """Does what `host.tick()` does around the nodes, and gives compiled ones their `status` and tip."""

    def __init__(
        self, behaviours: list[Behaviour], places: list[Place], host: py_trees.trees.BehaviourTree
    ) -> None:
        super().__init__(behaviours, places)
        self._host = host
        self._compiled = [behaviours[place.index] for place in places if place.node.kind.family != "action"]
        self._shape = [[*each.children] for each in self._compiled]
        self._composite_above = [
            each.parent if isinstance(each.parent, py_trees.composites.Composite) else None
            for each in behaviours
        ]
        self._parallels = {
            place.index for place in places if place.node.kind.family == "parallel" and place.children
        }

    def begin(self) -> None:
        for handler in self._host.pre_tick_handlers:
            handler(self._host)
        if [each.children for each in self._compiled] != self._shape:
            raise ValueFault(
                "the py_trees tree has changed shape", "call from_py_trees again after each change"
            )
        for visitor in self._host.visitors:
            visitor.initialise()
        self._visitors = [visitor for visitor in self._host.visitors if not visitor.full]

    def answered(self, index: int, answer: Status) -> None:
        behaviour: Any = self.behaviours[index]
        behaviour.status = THEIRS[answer]
        if (parent := self._composite_above[index]) is not None:
            parent.current_child = behaviour
        if index in self._parallels:
            behaviour.current_child = _deciding_child(behaviour)
        self._visit(behaviour)
        if index == 0:
            self._end()

    def tick_whole(self, behaviour: Behaviour) -> Status:
        """The behaviour itself is visited once it has `answered`."""
        for node in behaviour.tick():
            if node is not behaviour:
                self._visit(node)
        return ours(behaviour, behaviour.status)

    def _visit(self, behaviour: Behaviour) -> None:
        for visitor in self._visitors:
            behaviour.visit(visitor)

    def _end(self) -> None:
        host = self._host
        if full := [visitor for visitor in host.visitors if visitor.full]:
            for behaviour in host.root.iterate():
                for visitor in full:
                    behaviour.visit(visitor)
        for visitor in host.visitors:
            visitor.finalise()
        for handler in host.post_tick_handlers:
            handler(host)
        host.count += 1

    def stopper(self, place: Place) -> Callable[[], None]:
        stop, behaviour = super().stopper(place), self.behaviours[place.index]
        if not isinstance(behaviour, py_trees.composites.Composite):
            return stop

        def stop_and_show() -> None:
            stop()
            behaviour.status, behaviour.current_child = INVALID, None

        return stop_and_show


def _deciding_child(parallel: Any) -> Behaviour:
    children: list[Behaviour] = parallel.children
    if parallel.status is THEIR_FAILURE:
        return next(child for child in children if child.status is THEIR_FAILURE)
    if parallel.status is THEIR_SUCCESS:
        counted = (
            parallel.policy.children if isinstance(parallel.policy, _POLICIES.SuccessOnSelected) else children
        )
        return next(child for child in reversed(counted) if child.status is THEIR_SUCCESS)
    return children[-1]
