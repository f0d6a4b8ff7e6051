"""An NPC as a game would have it: its own objects, distances, Actions and a frame time that varies."""

import math
import random

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from py_trees.decorators import EternalGuard

import bt_critters as bt
from benchmarks.py_trees_peer import Cooldown, Wait

TREE = """
blackboard: {distance: 0.0, stamina: 5.0, post: 0}
tree:
  reactive_sequence:
    - set: |
        distance = hypot(context.enemy.x - context.x, context.enemy.y - context.y)
        stamina = clamp(stamina + dt, 0, 10)
    - reactive_selector:
        - when: context.health < 20 and distance < 30
          do: walk(-40, 0, speed=9)
        - when: distance < 4
          cooldown: 0.25
          child: {do: strike}
        - when: distance < 25 and stamina > 1
          do: walk(context.enemy.x, context.enemy.y, speed=6)
        - sequence:
            - do: walk(post * 3, 0, speed=20)
            - wait: 0.25
            - set: post = (post + 1) % 4
"""


class Npc:
    def __init__(self, seed):
        draw = random.Random(seed)
        self.x, self.y, self.health = draw.uniform(0, 9), draw.uniform(0, 3), draw.randrange(100)
        self.enemy = None
        self.strikes = self.now = self.post = 0
        self.dt, self.distance, self.stamina = 0.0, 0.0, 5.0

    def step_towards(self, x, y, length):
        gap = math.hypot(x - self.x, y - self.y)
        share = 1 if gap <= length else length / gap
        self.x += (x - self.x) * share
        self.y += (y - self.y) * share
        return share == 1


def make_npcs(count):
    npcs = [Npc(seed) for seed in range(count)]
    for seed, npc in enumerate(npcs):
        npc.enemy = Npc(count + seed)
        npc.enemy.x *= 7
    return npcs


def frame_times(count):
    """Whole 512ths of a second, which both sides add up exactly."""
    draw = random.Random(0)
    return [draw.randint(6, 12) / 512 for _ in range(count)]


class Walk(bt.Action):
    def update(self, agent, x, y, speed):
        return agent.context.step_towards(x, y, speed * agent.dt) or bt.RUNNING


def strike(agent):
    agent.context.strikes += 1


def load():
    return bt.loads(TREE, {"walk": Walk, "strike": strike})


class Step(Behaviour):
    def __init__(self, npc):
        super().__init__("step")
        self.npc = npc


class Sense(Step):
    def update(self):
        npc = self.npc
        npc.distance = math.hypot(npc.enemy.x - npc.x, npc.enemy.y - npc.y)
        npc.stamina = min(max(npc.stamina + npc.dt, 0), 10)
        return Status.SUCCESS


class Strike(Step):
    def update(self):
        self.npc.strikes += 1
        return Status.SUCCESS


class NextPost(Step):
    def update(self):
        self.npc.post = (self.npc.post + 1) % 4
        return Status.SUCCESS


class WalkTo(Step):
    def __init__(self, npc, goal, speed):
        super().__init__(npc)
        self.goal, self.speed = goal, speed

    def update(self):
        arrived = self.npc.step_towards(*self.goal(), self.speed * self.npc.dt)
        return Status.SUCCESS if arrived else Status.RUNNING


def py_trees_root(npc):
    flee, chase = WalkTo(npc, lambda: (-40, 0), 9), WalkTo(npc, lambda: (npc.enemy.x, npc.enemy.y), 6)
    patrol = [WalkTo(npc, lambda: (npc.post * 3, 0), 20), Wait(npc, 0.25), NextPost(npc)]
    choices = [
        EternalGuard("flee", flee, lambda: npc.health < 20 and npc.distance < 30),
        EternalGuard("fight", Cooldown(npc, 0.25, Strike(npc)), lambda: npc.distance < 4),
        EternalGuard("chase", chase, lambda: npc.distance < 25 and npc.stamina > 1),
        Sequence("patrol", True, patrol),
    ]
    return Sequence("npc", False, [Sense(npc), Selector("choose", False, choices)])
