"""A worker with a clean-up and an event, beside py_trees. Both sides must end with the same counters."""

import random
from collections import deque

from py_trees.behaviour import Behaviour
from py_trees.common import ParallelPolicy
from py_trees.composites import Parallel, Selector, Sequence

import bt_critters as bt
from benchmarks.harness import best_time, speed_up, within
from benchmarks.py_trees_peer import FAILURE, RUNNING, SUCCESS, Npc

AGENTS, TICKS, ROUNDS, HITS_PER_TICK = 500, 40, 5, 25
COUNTERS = ("health", "claims", "releases", "effort")
WORKER = """
blackboard: {health: 0, claims: 0, releases: 0, effort: 0}
events: {damaged: {amount: int}}
tree:
  reactive_selector:
    - on: damaged(amount)
      child: {set: health -= amount}
    - sequence:
        - do: claim
        - do: carry
      finally: {do: release}
"""
LISTENER = """
blackboard: {health: 0}
events: {damaged: {amount: int}}
tree: {on: damaged(amount), child: {set: health -= amount}}
"""


def claim(agent):
    agent.blackboard.claims += 1


def carry(agent):
    board = agent.blackboard
    board.effort += 1
    return bt.RUNNING if board.effort % 8 else bt.SUCCESS


def release(agent):
    agent.blackboard.releases += 1


class Leaf(Behaviour):
    def __init__(self, npc):
        super().__init__("leaf")
        self.npc = npc


class Hurt(Leaf):
    def update(self):
        npc = self.npc
        if not npc.hits:
            return FAILURE
        while npc.hits:
            npc.health -= npc.hits.popleft()
        return SUCCESS


class Claim(Leaf):
    def update(self):
        self.npc.claims += 1
        return SUCCESS


class Carry(Leaf):
    def update(self):
        npc = self.npc
        npc.effort += 1
        return RUNNING if npc.effort % 8 else SUCCESS


class ReleaseEventually(Leaf):
    """The `eventually` idiom: it runs beside the work, and acts when their parallel stops it."""

    def update(self):
        return RUNNING

    def terminate(self, new_status):
        self.npc.releases += self.status is RUNNING


class ReleasingSequence(Sequence):
    """No extra node at all, which is py_trees' fastest form. It serves only for an instant clean-up."""

    def terminate(self, new_status):
        npc = self.children[0].npc
        npc.releases = npc.claims


def with_idiom(npc):
    work = Sequence("work", True, [Claim(npc), Carry(npc)])
    # The clean-up comes first, so that it is running even if the work ends on its first tick.
    return Parallel("eventually", ParallelPolicy.SuccessOnOne(), [ReleaseEventually(npc), work])


def with_subclass(npc):
    return ReleasingSequence("work", True, [Claim(npc), Carry(npc)])


def compare_ticks(what, make_work, target=None):
    """One worker in twenty is hit before each tick. Sending is timed too."""
    draw = random.Random(1)
    victims = [draw.choices(range(AGENTS), k=HITS_PER_TICK) for _ in range(TICKS)]
    tree = bt.loads(WORKER, [claim, carry, release])
    agents = [tree.spawn() for _ in range(AGENTS)]
    npcs = [Npc(dict.fromkeys(COUNTERS, 0) | {"hits": deque()}) for _ in agents]
    roots = [Selector("root", False, [Hurt(npc), make_work(npc)]) for npc in npcs]

    def tick_agents():
        for hit in victims:
            for number in hit:
                agents[number].send("damaged", amount=3)
            for agent in agents:
                agent.tick()

    def tick_peers():
        for hit in victims:
            for number in hit:
                npcs[number].hits.append(3)
            for root in roots:
                root.tick_once()

    seconds = [best_time(run, ROUNDS) / AGENTS / TICKS for run in (tick_agents, tick_peers)]
    for name in COUNTERS:
        assert [agent.blackboard[name] for agent in agents] == [getattr(npc, name) for npc in npcs], name
    return speed_up(what, *seconds, target)


def time_event(at_once):
    """What one event adds to the ticks of an agent that gets `at_once` of them before each."""
    agent, ticks, burst = bt.loads(LISTENER).spawn(), range(20_000 // at_once), range(at_once)

    def with_events():
        for _ in ticks:
            for _ in burst:
                agent.send("damaged", amount=1)
            agent.tick()

    def without():
        for _ in ticks:
            for _ in burst:
                pass
            agent.tick()

    seconds = best_time(with_events, 9) - best_time(without, 9)
    assert agent.blackboard.health == -9 * 20_000
    return within(f"send and handle an event, {at_once} to a tick", seconds / 20_000, 1e-6)


def measure():
    yield compare_ticks("tick with `finally` and events, against the `eventually` idiom", with_idiom, 25)
    yield compare_ticks("the same, against a Sequence subclass with its own `terminate`", with_subclass)
    yield time_event(1)
    yield time_event(10)
