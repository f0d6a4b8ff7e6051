"""Leaves for courier.xml: `bt-critters run courier.xml --leaves courier_leaves.py`."""
# ruff: noqa: N802

from collections.abc import Iterator

import bt_critters as bt

DISTANCES = {"bakery": 3, "library": 6, "harbour": 4}


def Recharge(agent: bt.Agent, level: bt.Port) -> Iterator[None]:
    while level.value < 100:
        level.value += 30
        yield


def Plan(agent: bt.Agent, goal: str, route: bt.Port) -> None:
    route.value = DISTANCES[goal]


def Drive(agent: bt.Agent, route: int, speed: float) -> Iterator[None]:
    travelled = 0.0
    while (travelled := travelled + speed * agent.dt) < route:
        yield
