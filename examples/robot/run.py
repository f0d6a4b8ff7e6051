"""A delivery robot on asyncio: python -m examples.robot.run [SECONDS] [RECORDING.btlog]"""

import asyncio
import sys
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import bt_critters as bt
from examples.robot.station import Station

TREE = Path(__file__).with_name("robot.yaml")
SECONDS_FOR_A_STEP, SECONDS_TO_BRAKE = 0.01, 0.005


class Motor:
    """It takes time to stop. Starting it before then would strip its gears, and counts as a clash."""

    def __init__(self):
        self.is_turning = self.is_braking = False
        self.starts = self.clashes = 0

    def start(self):
        self.starts += 1
        self.clashes += self.is_turning
        self.is_turning, self.is_braking = True, False

    async def brake(self):
        if self.is_turning:
            self.is_braking = True
            await asyncio.sleep(SECONDS_TO_BRAKE)
            self.is_turning = False


class Robot:
    def __init__(self, station):
        self.station, self.motor, self.position = station, Motor(), 0

    async def call(self, request):
        reader, writer = await asyncio.open_connection(*self.station.address())
        with closing(writer):
            writer.write(f"{request}\n".encode())
            if not (answer := await reader.readline()):
                raise ConnectionResetError("the station hung up")
            return int(answer)


async def ask_for_errand(agent):
    agent.blackboard.goal = await agent.context.call("errand")


async def report_arrival(agent, goal):
    await agent.context.call(f"arrived {goal}")


async def back_away(agent):
    motor = agent.context.motor
    motor.start()
    try:
        await asyncio.sleep(SECONDS_FOR_A_STEP)
        agent.context.position -= 1
        # A halt may interrupt this braking too. It comes only once, so it cannot interrupt the one below.
        await motor.brake()
    finally:
        await motor.brake()


class Drive(bt.Action):
    """Nothing cancels an Action's `halt` or `finish`, so they are the simplest place to brake."""

    def start(self, agent):
        agent.context.motor.start()

    async def update(self, agent, goal):
        robot = agent.context
        while robot.position != goal:
            await asyncio.sleep(SECONDS_FOR_A_STEP)
            robot.position += 1 if goal > robot.position else -1

    async def halt(self, agent):
        await agent.context.motor.brake()

    async def finish(self, agent, status):
        await agent.context.motor.brake()


LEAVES = [ask_for_errand, report_arrival, back_away, Drive]


async def bump_into_things(agent):
    while True:
        await asyncio.sleep(agent.random.uniform(0.2, 0.8))
        agent.send("bump")


async def main(seconds=5.0, recording=None):
    async with Station() as station:
        agent = bt.load(TREE, LEAVES).spawn(Robot(station), seed=0)
        with agent.record(recording) if recording else nullcontext(), suppress(TimeoutError):
            async with asyncio.timeout(float(seconds)), asyncio.TaskGroup() as tasks:
                tasks.create_task(agent.run(hz=20, forever=True))
                tasks.create_task(bump_into_things(agent))
    motor = agent.context.motor
    print(f"Delivered {agent.blackboard.delivered}. The station {dict(station.treated)}.")
    print(f"The motor started {motor.starts} times, with {motor.clashes} clashes.")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
