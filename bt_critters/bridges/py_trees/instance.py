"""One agent's py_trees objects, and how a branch of them is stopped."""

from __future__ import annotations

from collections.abc import Callable

from bt_critters.bridges.py_trees.driving import INVALID, THEIR_RUNNING, Behaviour, is_plain
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Action
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING, Answer

STOPPED = 0


def mark_of(answer: Answer) -> int:
    return answer + 1


_RUNS = mark_of(RUNNING)


class Instance(Action):
    """`behaviours`, `marks` and `stops` are indexed by place. A mark is a node's last answer, or STOPPED.

    py_trees tells finished nodes of an interruption too, and a leaf may count on that, so each stop here
    reaches the same leaves in the same order as `stop(INVALID)` would.
    """

    def __init__(self, behaviours: list[Behaviour], places: list[Place]) -> None:
        self.behaviours = behaviours
        self.marks = [STOPPED] * len(places)
        self.children = [tuple(child.index for child in place.children) for place in places]
        self.stops: list[Callable[[], None]] = []
        self.stops += map(self.stopper, places)

    def stop(self, index: int) -> None:
        self.stops[index]()

    def stop_children(self, parent: int, first: int, end: int | None) -> None:
        """Stop those of a slice of the children that have been ticked since they were last stopped."""
        marks, stops = self.marks, self.stops
        for child in self.children[parent][first:end]:
            if marks[child]:
                stops[child]()

    def stop_running_children(self, parent: int) -> None:
        for child in self.children[parent]:
            if self.marks[child] == _RUNS:
                self.stops[child]()

    def __getstate__(self) -> object:
        raise ValueFault(
            "cannot save a tree from py_trees, whose leaves hold its state", "rewrite it in YAML"
        )

    def halt(self, agent: object) -> None:
        """Stop the whole tree. If the last tick raised, some running leaves have no marks above them."""
        if self.marks[0]:
            self.stops[0]()
        self.marks[:] = [STOPPED] * len(self.marks)
        for behaviour, children in zip(self.behaviours, self.children, strict=True):
            if children:
                behaviour.status = INVALID
            elif behaviour.status is THEIR_RUNNING:
                behaviour.stop(INVALID)

    def stopper(self, place: Place) -> Callable[[], None]:
        index, marks, stops = place.index, self.marks, self.stops
        behaviour, children, family = self.behaviours[index], self.children[index], place.node.kind.family

        def stop_plain() -> None:
            marks[index] = STOPPED
            behaviour.terminate(INVALID)
            behaviour.status = INVALID

        def stop_whole() -> None:
            marks[index] = STOPPED
            behaviour.stop(INVALID)

        def stop_decorator() -> None:
            stop_plain()
            stops[index + 1]()

        def stop_composite() -> None:
            marks[index] = STOPPED
            for child in children:
                if marks[child]:
                    stops[child]()

        def stop_parallel() -> None:
            self.stop_running_children(index)
            stop_composite()

        if family == "action":
            return stop_plain if is_plain(behaviour) else stop_whole
        return {"decorator": stop_decorator, "parallel": stop_parallel}.get(family, stop_composite)
