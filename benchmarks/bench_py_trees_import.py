"""Trees imported with `from_py_trees`, against the same trees and leaves in py_trees itself."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import py_trees
from py_trees import behaviours, composites, decorators
from py_trees.common import ParallelPolicy, Status

import bt_critters as bt
from benchmarks.harness import Row, best_time, slow_down, speed_up

Behaviour = py_trees.behaviour.Behaviour
TARGET = 3


class Guard:
    def __init__(self, chance: random.Random) -> None:
        self.health, self.distance, self.ammo, self.noise, self.hunger = chance.choices(range(100), k=5)
        self.effort = 0


class Check(Behaviour):
    def __init__(self, test: Callable[[], bool]) -> None:
        super().__init__("check")
        self.test = test

    def update(self) -> Status:
        return Status.SUCCESS if self.test() else Status.FAILURE


class Work(Behaviour):
    def __init__(self, guard: Guard, period: int) -> None:
        super().__init__("work")
        self.guard, self.period = guard, period

    def update(self) -> Status:
        self.guard.effort += 1
        return Status.RUNNING if self.guard.effort % self.period else Status.SUCCESS


def guard_tree(chance: random.Random) -> Behaviour:
    """A guard of 30 nodes: prioritised branches behind checks."""
    guard = Guard(chance)

    def when(*children: Behaviour) -> Behaviour:
        return composites.Sequence("when", False, list(children))

    def steps(*periods: int) -> Behaviour:
        return composites.Sequence("steps", True, [Work(guard, period) for period in periods])

    attacks = [
        when(Check(lambda: guard.distance < 5), Check(lambda: guard.ammo > 10), Work(guard, 2)),
        when(Check(lambda: guard.ammo < 10), Work(guard, 4)),
        Work(guard, 3),
    ]
    branches = [
        when(Check(lambda: guard.health < 10), steps(1, 3, 2)),
        when(Check(lambda: guard.distance < 20), composites.Selector("fight", False, attacks)),
        when(Check(lambda: guard.noise > 85), steps(3, 2)),
        when(Check(lambda: guard.hunger > 90), Work(guard, 5)),
        steps(4, 1, 2),
    ]
    return composites.Selector("guard", False, branches)


def mixed_tree(depth: int, chance: random.Random) -> Behaviour:
    """Stock composites, decorators and leaves, in the same shape for every agent."""
    shape = random.Random(depth)

    def node(depth: int) -> Behaviour:
        if depth == 0:
            ticks = chance.randrange(3)
            return behaviours.TickCounter(
                "leaf", ticks, shape.choice([Status.SUCCESS] * 3 + [Status.FAILURE])
            )
        children = [node(depth - 1) for _ in range(3)]
        children[0] = shape.choice([decorators.Inverter, decorators.FailureIsSuccess])("maps", children[0])
        children[1] = decorators.Retry("retry", children[1], 2)
        if shape.random() < 0.3:
            return composites.Parallel("parallel", ParallelPolicy.SuccessOnAll(), children)
        return shape.choice([composites.Sequence, composites.Selector])(
            "in order", shape.random() < 0.5, children
        )

    return node(depth)


def flat_tree(width: int, _: random.Random) -> Behaviour:
    return composites.Sequence("flat", True, [behaviours.Success("leaf") for _ in range(width)])


def compare(what: str, build: Callable[[random.Random], Behaviour], agents: int) -> Row:
    ticks, seeds = 20, count()
    roots = [build(random.Random(seed)) for seed in range(agents)]
    tree = bt.from_py_trees(lambda: build(random.Random(next(seeds))))
    ours = [tree.spawn() for _ in roots]
    for _ in range(ticks):
        for root, agent in zip(roots, ours, strict=True):
            root.tick_once()
            assert agent.tick().name == root.status.name

    # `tick_once` is py_trees' fastest form: a BehaviourTree also walks every node for its visitors.
    def tick_all(calls: list[Callable[[], object]]) -> float:
        return best_time(lambda: [tick() for _ in range(ticks) for tick in calls]) / (ticks * agents)

    return speed_up(
        f"{what} ({len(tree.plan.places):,} nodes, {agents} agents), per tick",
        tick_all([agent.tick for agent in ours]),
        tick_all([root.tick_once for root in roots]),
        TARGET,
    )


def compare_hosted(agents: int) -> Row:
    def host(seed: int) -> py_trees.trees.BehaviourTree:
        tree = py_trees.trees.BehaviourTree(guard_tree(random.Random(seed)))
        tree.visitors.append(py_trees.visitors.SnapshotVisitor())
        return tree

    theirs, hosts = [*map(host, range(agents))], [*map(host, range(agents))]
    ours = [bt.from_py_trees(each).spawn() for each in hosts]
    for tree, twin, agent in zip(theirs, hosts, ours, strict=True):
        tree.tick()
        agent.tick()
        assert [node.status for node in twin.root.iterate()] == [node.status for node in tree.root.iterate()]

    def tick_all(calls: list[Callable[[], object]]) -> float:
        return best_time(lambda: [tick() for _ in range(20) for tick in calls]) / (20 * agents)

    return speed_up(
        "The guard in a BehaviourTree with a SnapshotVisitor, per tick",
        tick_all([agent.tick for agent in ours]),
        tick_all([tree.tick for tree in theirs]),
        TARGET,
    )


def grown_tree(nodes: int, chance: random.Random) -> Behaviour:
    """A tree of a new shape each time, as genetic learning makes."""
    if nodes < 3:
        return behaviours.TickCounter(
            "leaf", chance.randrange(3), chance.choice([Status.SUCCESS, Status.FAILURE])
        )
    width = chance.randint(2, min(4, nodes - 1))
    children = [grown_tree((nodes - 1 + number) // width, chance) for number in range(width)]
    return chance.choice([composites.Sequence, composites.Selector])(
        "in order", chance.random() < 0.5, children
    )


def compare_short_lived(nodes: int, trees: int, ticks: int = 30) -> Iterator[Row]:
    def live(start: Callable[[Behaviour], Callable[[], object]], ticks: int) -> list[Status]:
        statuses = []
        for seed in range(trees):
            tick = start(root := grown_tree(nodes, random.Random(seed)))
            for _ in range(ticks):
                tick()
            statuses.append(root.status)
        return statuses

    def cost(ticks: int) -> list[float]:
        return [best_time(partial(live, start, ticks)) / trees for start in sides]

    sides = (lambda root: bt.from_py_trees(root).spawn().tick, lambda root: root.tick_once)
    assert live(sides[0], ticks) == live(sides[1], ticks)
    (ours, theirs), (our_long, their_long) = cost(ticks), cost(10 * ticks)
    yield slow_down(f"Build a tree of about {nodes:,} nodes, tick it {ticks} times, drop it", ours, theirs, 4)
    gain_per_tick = ((their_long - theirs) - (our_long - ours)) / (9 * ticks)
    yield Row("The ticks after which that import has paid", f"{ticks + (ours - theirs) / gain_per_tick:.0f}")


def measure() -> Iterator[Row]:
    yield compare("A guard", guard_tree, 200)
    yield compare_hosted(50)
    yield compare("A small mix of stock nodes", lambda chance: mixed_tree(2, chance), 100)
    yield compare("A large mix of stock nodes", lambda chance: mixed_tree(6, chance), 5)
    yield compare("A short sequence of stock leaves", lambda chance: flat_tree(3, chance), 200)
    yield compare("A long sequence of stock leaves", lambda chance: flat_tree(200, chance), 5)
    yield from compare_short_lived(20, 30)
    yield from compare_short_lived(500, 6)
