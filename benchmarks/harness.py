"""What every suite shares. A suite is a module `bench_<name>.py` whose `measure()` yields Rows."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SHARED = Path(__file__).parents[2] / "shared"


class SkippedError(Exception):
    """A suite cannot run here, for the reason given."""


class Row(NamedTuple):
    """One figure. `met` is None where there is no target."""

    what: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def shared_file(name: str) -> Path:
    if not (SHARED / name).exists():
        raise SkippedError(f"needs ../shared/{name}")
    return SHARED / name


def best_time(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.process_time
) -> float:
    """The least time in seconds that `work` takes, by default in CPU time."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def command(folder: Path, *arguments: object, typed: str = "") -> Callable[[], object]:
    """A job that runs `bt-critters` in a new process."""
    line = [sys.executable, "-m", "bt_critters", *map(str, arguments)]
    return lambda: subprocess.run(line, cwd=folder, input=typed, text=True, check=True, capture_output=True)


def duration(seconds: float) -> str:
    scale, unit = next(
        pair
        for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
        if seconds >= pair[0] or pair[1] == "ns"
    )
    return f"{seconds / scale:.3g} {unit}"


def speed_up(what: str, ours: float, peer: float, target: float | None = None) -> Row:
    """Two times for the same job, where ours should be at least `target` times faster."""
    wanted = f"at least {target:g}x" if target else ""
    return Row(
        what,
        duration(ours),
        duration(peer),
        f"{peer / ours:,.1f}x",
        wanted,
        peer / ours >= target if target else None,
    )


def slow_down(what: str, ours: float, baseline: float, limit: float) -> Row:
    """A time that should be at most `limit` times the baseline."""
    return Row(
        what,
        duration(ours),
        duration(baseline),
        f"{ours / baseline:,.2f}x",
        f"at most {limit:g}x",
        ours / baseline <= limit,
    )


def within(what: str, seconds: float, limit: float | None = None) -> Row:
    return Row(
        what,
        duration(seconds),
        target=f"at most {duration(limit)}" if limit else "",
        met=seconds <= limit if limit else None,
    )
