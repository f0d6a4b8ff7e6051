"""Each feature at a small size, a usual one and ten times that, which may cost at most 15 times as much.

Each `growth_*.py` has GROUPS of (jobs, sizes, unit). `jobs(folder, size)` yields each job with its name.
"""

import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, best_time, duration

MOST_GROWTH = 15
AREAS = ("trees", "worlds", "evolution", "studio")


def measure_group(jobs, sizes, unit):
    times = {}
    for size in sizes:
        with TemporaryDirectory() as folder:
            for what, job in jobs(Path(folder), size):
                times.setdefault(what, []).append(best_time(job, 3, time.perf_counter))
    yield Row(f"**{' / '.join(f'{size:,}' for size in sizes)} {unit}**", "")
    for what, seconds in times.items():
        growth = seconds[2] / seconds[1]
        yield Row(
            what,
            " / ".join(map(duration, seconds)),
            ratio=f"{growth:.1f}x",
            target=f"at most {MOST_GROWTH}x",
            met=growth <= MOST_GROWTH,
        )


def measure():
    for area in AREAS:
        for group in import_module(f"benchmarks.growth_{area}").GROUPS:
            yield from measure_group(*group)
