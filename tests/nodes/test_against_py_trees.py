"""Where the design agrees with py_trees, so must the statuses and the order of every leaf call."""

import json
import random

import pytest
from py_trees import behaviour, behaviours, common, composites, decorators

import bt_critters as bt
from tests.compiler.random_trees import scripted

THEIRS = {status: common.Status[status.name] for status in bt.Status}
COMPOSITES = {
    "sequence": lambda children: composites.Sequence("", True, children),
    "selector": lambda children: composites.Selector("", True, children),
    "reactive_sequence": lambda children: composites.Sequence("", False, children),
    "reactive_selector": lambda children: composites.Selector("", False, children),
    "parallel": lambda children: composites.Parallel("", common.ParallelPolicy.SuccessOnAll(), children),
}
DECORATORS = {
    "invert": lambda child: decorators.Inverter("", child),
    "force_success": lambda child: decorators.FailureIsSuccess("", child),
    "force_failure": lambda child: decorators.SuccessIsFailure("", child),
    "once": lambda child: decorators.OneShot("", child, common.OneShotPolicy.ON_COMPLETION),
}


class Run:
    def __init__(self):
        self.now, self.log = 0, []


class TheirLeaf(behaviour.Behaviour):
    def __init__(self, run, number):
        super().__init__("")
        self.run, self.number = run, number

    def initialise(self):
        self.run.log.append(("start", self.number))

    def update(self):
        self.run.log.append(("update", self.number))
        return THEIRS[scripted(self.number, self.run.now)]

    def terminate(self, new_status):
        if new_status is common.Status.INVALID and self.status is common.Status.RUNNING:
            self.run.log.append(("halt", self.number))


class OurLeaf(bt.Action):
    def start(self, agent, number):
        self.number = number
        agent.context.append(("start", number))

    def update(self, agent, number):
        agent.context.append(("update", number))
        return scripted(number, int(agent.now))

    def halt(self, agent):
        agent.context.append(("halt", self.number))


def twins(draw, run, depth, guards):
    """The same random node for both libraries."""
    number = draw.randrange(10**6)
    kind = (
        draw.choice([*COMPOSITES, *COMPOSITES, *DECORATORS, "repeat", "retry"])
        if depth and draw.random() < 0.85
        else "do"
    )
    if kind == "do" and draw.random() < 0.1:
        kind = draw.choice(["success", "failure", "running"])
        ours, theirs = {kind: None}, getattr(behaviours, kind.title())("")
    elif kind == "do":
        ours, theirs = {"do": f"leaf({number})"}, TheirLeaf(run, number)
    elif kind in COMPOSITES:
        children = [twins(draw, run, depth - 1, guards) for _ in range(draw.randint(1, 4))]
        ours, theirs = (
            {kind: [child for child, _ in children]},
            COMPOSITES[kind]([child for _, child in children]),
        )
    else:
        child, their_child = twins(draw, run, depth - 1, guards)
        if kind in DECORATORS:
            ours, theirs = {kind: child}, DECORATORS[kind](their_child)
        else:
            loop, rounds = decorators.Repeat if kind == "repeat" else decorators.Retry, draw.randint(1, 3)
            ours, theirs = {kind: rounds, "child": child}, loop("", their_child, rounds)
    if guards and draw.random() < 0.25:
        period = draw.randint(2, 5)
        ours["when"] = f"now % {period} != 0"
        theirs = decorators.EternalGuard("", theirs, lambda: run.now % period != 0)
    return ours, theirs


def compare(seed, leaf, guards):
    run = Run()
    ours, theirs = twins(random.Random(seed), run, 3, guards)
    agent = bt.loads(json.dumps({"tree": ours}), {"leaf": leaf}).spawn([])
    for run.now in range(1, 16):
        theirs.tick_once()
        assert THEIRS[agent.tick()] is theirs.status, seed
    return agent.context, run.log


@pytest.mark.parametrize("first", [0, 500])
def test_starts_updates_and_halts_come_in_the_same_order(first):
    for seed in range(first, first + 250):
        ours, theirs = compare(seed, OurLeaf, guards=False)
        assert ours == theirs, seed


@pytest.mark.parametrize("first", [1000, 1500])
def test_guarded_trees_call_plain_leaves_in_the_same_order(first):
    def leaf(agent, number):
        return OurLeaf().update(agent, number)

    for seed in range(first, first + 250):
        ours, theirs = compare(seed, leaf, guards=True)
        assert ours == [event for event in theirs if event[0] == "update"], seed
