"""Set CANCELLATIONS=10000 for the full trial."""

import asyncio
import os
import random
from collections import Counter

import pytest

import bt_critters as bt
from examples.robot import run as robot
from examples.robot.station import Station

CANCELLATIONS = int(os.environ.get("CANCELLATIONS", "150"))
ROBOTS = 8 + CANCELLATIONS // 200
TEXT = robot.TREE.read_text(encoding="utf-8")
# Each reload removes the node of a task that may be running, and gives its work to another.
EDITIONS = [TEXT, TEXT.replace("back_away", "retreat").replace("Drive", "Travel")]
LEAVES = [robot.LEAVES, {"retreat": robot.back_away, "Travel": robot.Drive}]


async def torment(agent, draw, done):
    """Only what interrupts an action that holds the motor is counted."""
    running = asyncio.create_task(agent.run(hz=100, forever=True))
    while done.total() < CANCELLATIONS and not running.done():
        await asyncio.sleep(draw.choice([0, 0, 0.002, 0.01, 0.04]) * draw.random())
        (how,) = draw.choices(["bump", "stop", "halt", "reset", "cancel", "reload"], [30, 5, 5, 5, 5, 0.5])
        done[how] += agent.context.motor.is_turning and not agent.context.motor.is_braking
        agent.blackboard.stopped = how == "stop"
        if how in ("bump", "stop"):
            agent.send("bump")
        elif how == "reload":
            agent.tree.reload(text=EDITIONS["back_away" in agent.tree.to_yaml()])
        elif how == "cancel":
            await cancel(running, agent, draw)
            running = asyncio.create_task(agent.run(hz=100, forever=True))
        else:
            getattr(agent, how)()
    await cancel(running, agent, draw)


async def cancel(running, agent, draw):
    await asyncio.sleep(0)
    while running.cancel():
        await asyncio.wait([running], timeout=draw.choice([0.001, 1]))
    with pytest.raises(asyncio.CancelledError):
        running.result()
    assert (agent.is_idle, agent.context.motor.is_turning) == (True, False)


def test_two_actions_never_hold_the_motor_and_no_task_is_left(tmp_path):
    async def main():
        unseen, done = [], Counter()
        asyncio.get_running_loop().set_exception_handler(lambda _, context: unseen.append(context))
        async with Station() as station, asyncio.timeout(60 + CANCELLATIONS / 10):
            agents = [
                bt.loads(TEXT, LEAVES).spawn(robot.Robot(station), trace=n % 2 == 1) for n in range(ROBOTS)
            ]
            with agents[0].record(tmp_path / "robot.btlog") as recording:
                await asyncio.gather(*(torment(it, random.Random(n), done) for n, it in enumerate(agents)))
            await asyncio.sleep(0.05)
        print(done, station.treated)
        assert [agent.context.motor.clashes for agent in agents] == [0] * len(agents)
        assert (len(asyncio.all_tasks()), unseen, recording.failure) == (1, [], None)
        assert done.total() >= CANCELLATIONS
        assert station.treated.keys() == {"answered", "refused", "hung", "dropped"}

    asyncio.run(main())


def test_left_alone_it_delivers(capsys):
    asyncio.run(robot.main(1))
    assert "with 0 clashes" in (output := capsys.readouterr().out)
    assert "Delivered 0." not in output
