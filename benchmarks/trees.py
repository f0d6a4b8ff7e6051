"""The trees that the benchmarks time, and their leaves."""

import json
import random

import bt_critters as bt
from bt_critters import RUNNING, SUCCESS

INPUTS = ("health", "distance", "ammo", "noise", "hunger")
BLACKBOARD = "blackboard: {health: 50, distance: 50, ammo: 50, noise: 50, hunger: 50, effort: 0, stops: 0}\n"

FIVE_NODES = """
tree:
  reactive_selector:
    - reactive_sequence: [{check: health < 30}, {do: work(2)}]
    - do: work(3)
"""

BUSY_GUARD = """
tree:
  reactive_selector:
    - when: health < 15
      sequence: [{do: move(3)}, {wait: 2}, {do: move(2)}]
    - when: distance < 30
      reactive_selector:
        - reactive_sequence:
            - check: distance < 10
            - check: ammo > 10
            - cooldown: 3
              child: {do: move(1)}
        - when: ammo < 10
          do: move(4)
        - timeout: 3
          child: {do: move(6)}
    - when: noise > 80
      sequence: [{do: move(2)}, {wait: 3}]
    - when: hunger > 90
      do: move(5)
    - sequence: [{do: move(4)}, {wait: 2}, {do: move(3)}, {wait: 1}]
"""


def work(agent, n):
    blackboard = agent.blackboard
    blackboard.effort += 1
    return RUNNING if blackboard.effort % n else SUCCESS


def move(agent, n):
    blackboard = agent.blackboard
    try:
        while n:
            n -= 1
            blackboard.effort += 1
            yield
    finally:
        blackboard.stops += 1


LEAVES = {"work": work, "move": move}


def load(tree_text):
    return bt.loads(BLACKBOARD + tree_text, LEAVES)


def random_inputs(count, seed=0):
    draw = random.Random(seed)
    return [{name: draw.randrange(100) for name in INPUTS} for _ in range(count)]


def generated(size, seed=0):
    """A tree of exactly `size` nodes, shaped as people write them: guarded choices over lists of steps."""
    draw = random.Random(seed)

    def behaviour(nodes):
        if nodes == 1:
            return {"do": f"work({draw.randint(1, 5)})"}
        if nodes < 8:
            return {"sequence": [behaviour(1) for _ in range(nodes - 1)]}
        options = min(draw.randint(3, 6), (nodes - 1) // 3)
        shares = [(nodes - 1 + option) // options for option in range(options)]
        return {"reactive_selector": [*map(guarded, shares[:-1]), behaviour(shares[-1])]}

    def guarded(nodes):
        check = {"check": f"{draw.choice(INPUTS)} < {draw.randint(5, 40)}"}
        return {"reactive_sequence": [check, behaviour(nodes - 2)]}

    return "tree: " + json.dumps(behaviour(size), indent=1)
