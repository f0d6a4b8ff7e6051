"""Running by the clock, async leaves, and the flight recorder. The delays need an idle machine."""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import async_btree

import bt_critters as bt
from benchmarks.harness import Row, best_time, command, duration, slow_down, within
from bt_critters.agents.recording.log_file import WRITE_INTERVAL
from trees import guard_leaves

GUARD = Path(__file__).parents[1] / "trees" / "guard.yaml"
HZ, AGENTS, SECONDS = 20, 1000, 3
DAY = 24 * 3600 * HZ
# The recorder adds to its file this often, in ticks.
TICKS_IN_A_WRITE = round(HZ * WRITE_INTERVAL)

ERRANDS = """
blackboard: {battery: 100}
tree:
  reactive_selector:
    - {when: battery < 20, do: charge}
    - sequence: [{do: errand}, {do: errand}]
"""
ERRAND_SECONDS = 0.25


async def wake_delays(cause):
    """The times from each cause to the leaf that it lets run, at a rate too slow to matter."""
    caused, delays = [], []

    async def task(agent):
        await asyncio.sleep(0.002)
        caused.append(time.perf_counter())

    def send():
        caused.append(time.perf_counter())
        agent.send("go")

    def ask(agent):
        if cause == "an event from another thread":
            threading.Timer(0.002, send).start()
        else:
            asyncio.get_running_loop().call_later(0.002, send)

    def seen(agent):
        delays.append(time.perf_counter() - caused[-1])

    first = "{do: task}" if cause == "a task's end" else "{do: ask}, {wait_for: go}"
    text = f"events: {{go: {{}}}}\ntree: {{sequence: [{first}, {{do: seen}}]}}"
    agent = bt.loads(text, [task, ask, seen]).spawn()
    for _ in range(300):
        await agent.run(hz=1)
    return delays


class Errands:
    def __init__(self):
        self.done = 0

    async def errand(self, agent=None):
        await asyncio.sleep(ERRAND_SECONDS)
        self.done += 1
        return True

    async def charge(self, agent=None):
        return True

    def ours(self):
        tree = bt.loads(ERRANDS, [self.errand, self.charge])
        return [tree.spawn().run(HZ, forever=True) for _ in range(AGENTS)]

    def peers(self, is_reactive):
        """async-btree has no ticks. To test a guard during an action, it must race that against a poll."""
        battery = {"level": 100}

        async def is_low():
            return battery["level"] < 20

        async def poll():
            while not await is_low():
                await asyncio.sleep(1 / HZ)

        async def for_ever():
            work = async_btree.sequence([self.errand, self.errand])
            work = async_btree.parallel_race([work, poll]) if is_reactive else work
            tree = async_btree.decision(is_low, self.charge, work)
            while True:
                await tree()

        return [for_ever() for _ in range(AGENTS)]

    async def cost(self, runs):
        """The share of one core that is used once all have started, and the errands that each does."""
        tasks = [asyncio.create_task(run) for run in runs]
        await asyncio.sleep(0.4)
        done, cpu, wall = self.done, time.process_time(), time.perf_counter()
        await asyncio.sleep(SECONDS)
        wall = time.perf_counter() - wall
        figures = (time.process_time() - cpu) / wall, (self.done - done) / AGENTS / wall
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        return figures


def many_agents():
    errands = Errands()
    ours, rate = asyncio.run(errands.cost(errands.ours()))
    for is_reactive, how in ((True, "polls its guard at 20 Hz"), (False, "cannot interrupt an action")):
        peer, peer_rate = asyncio.run(errands.cost(errands.peers(is_reactive)))
        yield Row(
            f"1,000 agents at 20 Hz with async leaves, beside async-btree that {how}",
            f"{ours:.0%} of a core, {rate:.1f} errands/s each",
            f"{peer:.0%} of a core, {peer_rate:.1f} errands/s each",
            f"{peer / ours:.1f}x",
            "under one core",
            ours < 1 and rate > 0.9 / ERRAND_SECONDS,
        )


def guard():
    return bt.load(GUARD, guard_leaves).spawn(guard_leaves.make_context())


def patrol(agent, ticks, is_sensing):
    """With `is_sensing`, the host writes a new distance before each tick, and an enemy comes and goes."""
    tick, blackboard, dt = agent.tick, agent.blackboard, 1 / HZ
    if not is_sensing:
        for _ in range(ticks):
            tick(dt)
        return
    for blackboard.enemy_distance in islice(READINGS, ticks):
        tick(dt)


def readings():
    """An hour of distances with a sensor's noise, which does not compress."""
    draw = random.Random(0)
    return cycle([abs(tick % 2400 - 1200) / 12 + draw.random() for tick in range(3600 * HZ)])


READINGS = readings()


def recorded_tick(folder):
    """The CPU time of the writer's thread is counted."""
    for is_sensing, name in ((False, "alone"), (True, "with a noisy sensor")):
        plain, recorded, ticks = guard(), guard(), 20_000
        with recorded.record(folder / "tick.btlog") as recording:
            ours = best_time(lambda: (patrol(recorded, ticks, is_sensing), recording.flush()))  # noqa: B023
        baseline = best_time(lambda: patrol(plain, ticks, is_sensing))  # noqa: B023
        yield slow_down(
            f"A recorded tick of the guard {name}, beside an untraced one", ours / ticks, baseline / ticks, 10
        )


def record_a_day(path):
    """In a process of its own. Prints its peak memory after the first hour and after the last."""
    import resource

    agent, peaks = guard(), []
    with agent.record(path):
        for _ in range(24):
            patrol(agent, DAY // 24, True)
            peaks.append(
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                / (1e6 if sys.platform == "darwin" else 1e3)
            )
    print(json.dumps([peaks[0], peaks[-1]]))


def size_row(what, size):
    return Row(what, f"{size / 1e6:.1f} MB", target="under 100 MB", met=size < 100e6)


def a_day(folder):
    path = folder / "day.btlog"
    line = [sys.executable, "-m", __name__, path]
    first, last = json.loads(
        subprocess.run(line, check=True, capture_output=True, cwd=GUARD.parents[1]).stdout
    )
    yield size_row("A day at 20 Hz of the guard with a noisy sensor, run at full speed", path.stat().st_size)
    agent, ticks = guard(), DAY // 288
    with agent.record(folder / "paced.btlog") as recording:
        empty = (folder / "paced.btlog").stat().st_size
        for _ in range(ticks // TICKS_IN_A_WRITE):
            patrol(agent, TICKS_IN_A_WRITE, True)
            recording.flush()
    paced = ((folder / "paced.btlog").stat().st_size - empty) * DAY / ticks
    yield size_row("The same, written as often as in real time: 288 times five minutes' size", paced)
    yield Row(
        "Peak memory after that day, beside that after its first hour",
        f"{last:.1f} MB",
        f"{first:.1f} MB",
        f"{last / first:.2f}x",
        "at most 1.1x",
        last < 1.1 * first,
    )
    questions = [("--at", 1), ("--at", 43_210.5), ("--at", 86_399), ("--node", "Survive")]
    slowest = max(best_time(command(folder, "explain", path, *it), 2, time.perf_counter) for it in questions)
    yield within(
        "`bt-critters explain` on that day, in a new process: the slowest of four questions", slowest, 1
    )


def measure():
    for cause in ("a task's end", "an event", "an event from another thread"):
        delays = sorted(asyncio.run(wake_delays(cause)))
        row = within(f"From {cause} to the next tick, median", median(delays), 0.001)
        yield row._replace(ours=f"{row.ours} (99%: {duration(delays[len(delays) * 99 // 100])})")
    yield from many_agents()
    with tempfile.TemporaryDirectory() as folder:
        yield from recorded_tick(Path(folder))
        yield from a_day(Path(folder))


if __name__ == "__main__":
    record_a_day(sys.argv[1])
