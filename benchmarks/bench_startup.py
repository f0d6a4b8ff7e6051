"""How long a new process takes, by the wall clock."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.harness import best_time, within
from bt_critters.base.files import shipped


def measure():
    with TemporaryDirectory() as folder:

        def seconds(*arguments, repeats=3):
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}

            def run():
                subprocess.run(
                    [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
                )

            return best_time(run, repeats, time.perf_counter)

        guard, command = str(shipped("trees") / "guard.yaml"), ("-m", "bt_critters")
        yield within("python, `import bt_critters`", seconds("-c", "import bt_critters"), 0.2)
        first_tick = "import bt_critters as bt; bt.loads('tree: {wait: 1}').spawn().tick()"
        yield within("python, import, load and first tick", seconds("-c", first_tick))
        yield within("`demo`, the first time", seconds(*command, "demo", repeats=1), 20)
        yield within("`demo`, after that", seconds(*command, "demo"), 3)
        yield within("`check` a tree", seconds(*command, "check", guard))
        yield within("`draw` a tree", seconds(*command, "draw", guard, "-o", "guard.svg"))
        yield within("`--help`", seconds(*command, "--help"))
