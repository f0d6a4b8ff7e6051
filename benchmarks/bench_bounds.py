"""Fuzzes crowds against single agents, with a page that may not be touched beside each array of a crowd.

A stray read or write then kills the process. Odd seeds get optimised code, and the page before the array.
"""

import ctypes
import math
import mmap
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np

import bt_critters as bt
from benchmarks.harness import Row, SkippedError
from tests.agents.crowd.test_against_agents import compare_under_upsets
from tests.agents.space.test_crowds import Game

TREES, GAMES, GAME_TICKS = 60, 6, 25
# Just enough for all who join a game.
GAME_CAPACITY = 45 + GAME_TICKS


def fenced(at_start, shape, dtype, stagger=0):
    size, page = math.prod(shape) * np.dtype(dtype).itemsize, mmap.PAGESIZE
    inside = -(-size // page) * page
    space = mmap.mmap(-1, inside + 2 * page)
    address = np.frombuffer(space, np.uint8).ctypes.data
    for fence in (address, address + page + inside):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(page), 0)
    return np.ndarray(shape, dtype, space, page if at_start else page + inside - size)


@contextmanager
def fences(seed):
    from bt_critters.agents.crowd import crowd, memory, runner

    reserve = memory.reserve
    with ExitStack() as patches:
        for name, module in list(sys.modules.items()):
            if name.startswith("bt_critters.") and vars(module).get("reserve") is reserve:
                patches.enter_context(patch.object(module, "reserve", partial(fenced, seed % 2)))
        patches.enter_context(patch.object(crowd, "default_capacity", return_value=GAME_CAPACITY))
        patches.enter_context(patch.object(runner, "_EXPECTED_TICKS", 10**9 * (seed % 2)))
        yield


def fuzz_trees():
    compared = 0
    for seed in range(100, 100 + TREES):
        with fences(seed):
            compared += compare_under_upsets(seed, ["ordinary", "vectorized"][seed // 2 % 2])
    return f"{compared:,} members' ticks alike"


def fuzz_space():
    errors = 0
    for seed in range(GAMES):
        size, axes, as_crowds = [
            (None, 2, [True]),
            ((9, 7), 2, [True, False, True]),
            ((5, 6, 6), 3, [True] * 2),
        ][seed % 3]
        with fences(seed):
            agents, mixed = Game(size, axes, [False] * len(as_crowds)), Game(size, axes, as_crowds)
            agents.chance, mixed.chance = random.Random(seed), random.Random(seed)
            for _ in range(GAME_TICKS):
                met = mixed.tick()
                assert (met, mixed.state()) == (agents.tick(), agents.state()), seed
                errors += len(met)
    return f"{GAMES * GAME_TICKS} steps and {errors} errors alike"


def stray():
    """Has the machine code tick a member that is one past the last."""
    with fences(0):
        crowd = bt.loads("tree: success").spawn_many(3, capacity=3)
        crowd.rows.runner.tick(crowd, np.array([3]), 1, 0)
    return "unnoticed"


def outcome(job):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            return pool.submit(job).result()
        except BrokenProcessPool:
            return "killed"


def measure():
    if sys.platform == "win32":
        raise SkippedError("needs mprotect")
    result = outcome(stray)
    yield Row("a stray read, made on purpose", result, target="killed", met=result == "killed")
    for what, job in (
        (f"{TREES} random trees whose leaves remove, add and bind", fuzz_trees),
        ("stale agents, NaN and infinite positions, huge and negative radii, removals", fuzz_space),
    ):
        result = outcome(job)
        yield Row(what, result, target="not killed", met=result != "killed")
