"""Seeded random py_trees trees, whose leaves log every call that they get."""

import random

import py_trees
from py_trees import composites, decorators
from py_trees.common import OneShotPolicy, ParallelPolicy, Status

ANSWERS = [Status.SUCCESS, Status.FAILURE, Status.RUNNING]
MAPPINGS = [
    *("Inverter", "PassThrough", "RunningIsFailure", "RunningIsSuccess", "Count"),
    *("FailureIsSuccess", "FailureIsRunning", "SuccessIsFailure", "SuccessIsRunning"),
]


class Logged(py_trees.behaviour.Behaviour):
    def __init__(self, name, log, seed):
        super().__init__(name)
        self.log, self.chance = log, random.Random(seed)

    def initialise(self):
        self.log.append((self.name, "initialise", self.status))

    def update(self):
        self.log.append((self.name, "update", self.status))
        return self.chance.choices(ANSWERS, (4, 2, 3))[0]

    def terminate(self, new_status):
        self.log.append((self.name, "terminate", self.status, new_status))


class Backwards(composites.Sequence):
    def tick(self):
        self.children.reverse()
        yield from super().tick()


class Stubborn(decorators.Inverter):
    def update(self):
        return Status.RUNNING if self.decorated.status is Status.FAILURE else super().update()


class Renamed(composites.Selector):
    """Overrides nothing that ticks."""


def random_tree(seed, log):
    chance = random.Random(seed)
    py_trees.blackboard.Blackboard.set("items", [1, 2])

    def node(depth):
        name, roll = f"n{chance.randrange(10**6)}", chance.random()
        if depth == 0 or roll < 0.15:
            if chance.random() < 0.1:
                return py_trees.behaviours.TickCounter(name, chance.randrange(3), chance.choice(ANSWERS[:2]))
            return Logged(name, log, chance.random())
        if roll < 0.6:
            return composite(name, [node(depth - 1) for _ in range(chance.choice((0, 1, 2, 2, 3, 3, 4)))])
        return decorator(name, node(depth - 1))

    def composite(name, children):
        flag = chance.random() < 0.5
        if chance.random() < 0.7:
            kinds = [composites.Sequence, composites.Selector, Backwards, Renamed]
            return chance.choices(kinds, (8, 8, 1, 1))[0](name, flag, children)
        policies = [ParallelPolicy.SuccessOnAll(flag), ParallelPolicy.SuccessOnOne()]
        if children:
            selected = chance.sample(children, chance.randint(1, len(children)))
            policies.append(ParallelPolicy.SuccessOnSelected(selected, flag))
        return composites.Parallel(name, chance.choice(policies), children)

    def decorator(name, child):
        guard = random.Random(chance.random())
        makers = [
            *[lambda: getattr(decorators, chance.choice(MAPPINGS))(name, child)] * 5,
            lambda: decorators.Repeat(name, child, chance.randint(-1, 3)),
            lambda: decorators.Retry(name, child, chance.randint(-1, 3)),
            lambda: decorators.Condition(name, child, chance.choice(ANSWERS)),
            lambda: decorators.Timeout(name, child, chance.randint(0, 3)),
            lambda: decorators.OneShot(name, child, chance.choice(list(OneShotPolicy))),
            lambda: decorators.EternalGuard(name, child, lambda: guard.choice([True, True, False, *ANSWERS])),
            *[lambda: decorators.ForEach(name, child, "items", "item")] * hasattr(decorators, "ForEach"),
            lambda: decorators.StatusToBlackboard(name, child, "status"),
            lambda: Stubborn(name, child),
        ]
        return chance.choice(makers)()

    return node(chance.randint(1, 4))
