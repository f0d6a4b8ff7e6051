"""Trees rebuilt in py_trees in its fastest fair form: minimal leaf classes that read plain attributes."""

import ast
import operator

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from py_trees.decorators import Decorator, EternalGuard

from bt_critters.language.expressions import call_parts

SUCCESS, FAILURE, RUNNING = Status.SUCCESS, Status.FAILURE, Status.RUNNING
COMPARISONS = {ast.Lt: operator.lt, ast.Gt: operator.gt}


class Npc:
    def __init__(self, values):
        self.__dict__.update(values)
        self.now = 0


class Check(Behaviour):
    def __init__(self, npc, name, compare, limit):
        super().__init__(name)
        self.npc, self.compare, self.limit = npc, compare, limit

    def update(self):
        return SUCCESS if self.compare(getattr(self.npc, self.name), self.limit) else FAILURE


class Leaf(Behaviour):
    def __init__(self, npc, n):
        super().__init__("leaf")
        self.npc, self.n = npc, n


class Work(Leaf):
    def update(self):
        npc = self.npc
        npc.effort += 1
        return RUNNING if npc.effort % self.n else SUCCESS


class Move(Leaf):
    def initialise(self):
        self.left = self.n

    def update(self):
        if not self.left:
            return SUCCESS
        self.left -= 1
        self.npc.effort += 1
        return RUNNING

    def terminate(self, new_status):
        if self.status is RUNNING:
            self.npc.stops += 1


class Wait(Leaf):
    def initialise(self):
        self.deadline = self.npc.now + self.n

    def update(self):
        return SUCCESS if self.npc.now >= self.deadline else RUNNING


class Timer(Decorator):
    """py_trees' own timers read the wall clock, so these read the simulation's."""

    def __init__(self, npc, n, child):
        super().__init__("timer", child)
        self.npc, self.n, self.deadline = npc, n, 0


class Timeout(Timer):
    def initialise(self):
        self.deadline = self.npc.now + self.n

    def update(self):
        status = self.decorated.status
        return FAILURE if status is RUNNING and self.npc.now >= self.deadline else status


class Cooldown(Timer):
    def tick(self):
        if self.npc.now < self.deadline:
            self.status = FAILURE
            yield self
        else:
            yield from super().tick()

    def update(self):
        if self.decorated.status is SUCCESS:
            self.deadline = self.npc.now + self.n
        return self.decorated.status


def builder(node):
    """A function that makes py_trees' copy of `node` for one Npc. All parsing is done beforehand."""
    build = _unguarded(node)
    if node.when is None:
        return build
    name, compare, limit = _comparison(node.when)
    return lambda npc: EternalGuard("when", build(npc), lambda: compare(getattr(npc, name), limit))


def _comparison(expression):
    syntax = expression.syntax
    return syntax.left.id, COMPARISONS[type(syntax.ops[0])], syntax.comparators[0].value


def _unguarded(node):
    kind, children = node.kind.name, [builder(child) for child in node.children]
    if kind == "check":
        comparison = _comparison(node.value)
        return lambda npc: Check(npc, *comparison)
    if kind == "do":
        name, arguments, _ = call_parts(node.value.syntax)
        leaf, n = {"work": Work, "move": Move}[name], arguments[0].value
        return lambda npc: leaf(npc, n)
    if kind in ("wait", "timeout", "cooldown"):
        timer, n = {"wait": Wait, "timeout": Timeout, "cooldown": Cooldown}[kind], node.value.syntax.value
        return lambda npc: timer(npc, n, *[child(npc) for child in children])
    composite, memory = Sequence if kind.endswith("sequence") else Selector, not node.kind.reactive
    return lambda npc: composite(kind, memory, [child(npc) for child in children])
