"""A host's code, for a type checker to read. Exactly the lines that end in `# wrong` have an error."""

import json
from dataclasses import dataclass

import bt_critters as bt


@dataclass
class Robot:
    battery: float = 100.0


def drain(agent: bt.Agent[Robot], used: bt.Port[float]) -> bt.Status:
    agent.context.battery -= used.value
    agent.context.batery -= 1  # wrong
    used.value = "all"  # wrong
    return bt.SUCCESS


def is_low(agent: bt.AnyAgent[Robot]) -> object:
    return agent.context.batery  # wrong


def untyped(agent: bt.Agent, member: bt.Member, critter: bt.Critter) -> None:
    print(agent.context.anything, agent.blackboard.anything, is_low(agent), is_low(member), is_low(critter))


def main(tree: bt.Tree, text: str) -> None:
    robot = tree.spawn(Robot())
    print(robot.context.battery, robot.is_idle, tree.spawn().context.anything)
    print(robot.context.batery)  # wrong
    print(tree.restore(json.loads(text), Robot()).context.batery)  # wrong
    print(tree.migrate(robot.snapshot(), Robot())[0].context.batery)  # wrong
    is_low(tree.spawn("not a robot"))  # wrong
