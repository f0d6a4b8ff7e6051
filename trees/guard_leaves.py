"""Leaves for guard.yaml, one of each style, in a yard where a bandit lurks at the second waypoint."""

from collections.abc import Iterator
from dataclasses import dataclass

import bt_critters as bt

STEPS_BETWEEN_WAYPOINTS = 3


@dataclass
class Yard:
    position: int = 0
    bandit_health: int = 3


def make_context() -> Yard:
    return Yard()


def walk_to(agent: bt.Agent, waypoint: int) -> Iterator[None]:
    """Take one step a tick towards a waypoint."""
    yard, goal = agent.context, waypoint * STEPS_BETWEEN_WAYPOINTS
    while yard.position != goal:
        yard.position += 1 if goal > yard.position else -1
        yield
    if waypoint == 1 and yard.bandit_health:
        agent.blackboard.enemy_distance = 2.0


def attack(agent: bt.Agent) -> None:
    """Strike the bandit."""
    agent.context.bandit_health -= 1
    if not agent.context.bandit_health:
        agent.blackboard.enemy_distance = 99.0


def block(agent: bt.Agent) -> None:
    """Take a blow on the shield."""
    agent.blackboard.health -= 25


def flee(agent: bt.Agent, speed: int) -> Iterator[None]:
    """Run until the enemy is out of reach."""
    while agent.blackboard.enemy_distance < 10:
        agent.blackboard.enemy_distance += speed
        yield


class Heal(bt.Action):
    """Recover to full health."""

    def update(self, agent: bt.Agent) -> bt.Status:
        agent.blackboard.health = min(100, agent.blackboard.health + 40)
        return bt.SUCCESS if agent.blackboard.health == 100 else bt.RUNNING


heal = Heal
