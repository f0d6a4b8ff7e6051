"""Leaves that log what happens to them, and a short way to write runs."""

import bt_critters as bt

STATUSES = {"S": bt.SUCCESS, "F": bt.FAILURE, "R": bt.RUNNING}


def action(name, answers="R"):
    """An Action that gives these answers in turn, over all its runs, and then repeats the last."""

    class Scripted(bt.Action):
        def start(self, agent):
            agent.context.append(f"start {name}")

        def update(self, agent, *arguments):
            calls = agent.context.count(name)
            agent.context.append(name)
            return STATUSES[answers[min(calls, len(answers) - 1)]]

        def halt(self, agent):
            agent.context.append(f"halt {name}")

        def finish(self, agent, status):
            agent.context.append(f"finish {name}")

    return Scripted


def spawn(text, **scripts):
    return bt.loads(text, {name: action(name, answers) for name, answers in scripts.items()}).spawn(
        [], seed=1
    )


def ticks(agent, count=1, dt=1):
    return "".join(agent.tick(dt).name[0] for _ in range(count))


def step(agent, **variables):
    """Set variables, tick once, and give what the leaves logged."""
    for name, value in variables.items():
        agent.blackboard[name] = value
    before = len(agent.context)
    agent.tick()
    return agent.context[before:]


def updates(agent):
    return "".join(event for event in agent.context if " " not in event)
