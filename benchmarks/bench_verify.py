"""Proofs, counterexamples and generated scenarios, each as a whole command."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import bt_critters as bt
from benchmarks.harness import within
from benchmarks.trees import BLACKBOARD, INPUTS, generated
from bt_critters.base.files import shipped

RANGES = {name: [0, 99] for name in INPUTS}
WIDE = RANGES | {"effort": [0, 99], "stops": [0, 99]}
MOST_BYTES = 2 * 2**30


def game(size, with_locks=False, timeout=10, seed=0):
    """About `size` nodes of guarded choices, timers and retries. Up to eight branches spend a shot that they
    checked for ticks before, or else hold a lock that a `finally` gives back."""
    draw, special = random.Random(seed), []

    def step():
        action = {"do": f"work({draw.randint(1, 5)})"}
        return draw.choice([action, action, action, {"wait": draw.randint(1, 4)}])

    def behaviour(nodes, unused):
        if nodes < 9:
            steps = [step() for _ in range(max(nodes - 2, 1))]
            if nodes > 5 and len(special) < 8 and draw.random() < 60 / size:
                special.append(name := f"Special {len(special)}")
                if not with_locks:
                    return {
                        "name": name,
                        "sequence": [{"check": "shots > 0"}, *steps[3:], {"set": "shots -= 1"}],
                    }
                held = [{"set": "locks += 1"}, *steps[3:]]
                return {"name": name, "sequence": held, "finally": {"set": "locks -= 1"}}
            kind, amount = draw.choice([("cooldown", 5), ("timeout", timeout), ("retry", 2)])
            return {kind: amount, "child": {"sequence": steps}}
        options = min(draw.randint(3, 5), (nodes - 1) // 3)
        children = [behaviour((nodes - 1 + option) // options, unused[1:]) for option in range(options)]
        for option, child in enumerate(children[:-1], 1):
            child["when"] = f"{unused[0]} < {20 * option}"
        return {"reactive_selector": children}

    tree = behaviour(size, [*INPUTS, "effort", "stops"])
    return {"blackboard": {**dict.fromkeys(WIDE, 0), "locks": 0, "shots": 500}, "tree": tree}


def run(*arguments):
    """What a command prints, its CPU time and its peak memory in bytes."""
    line = [sys.executable, "-m", "bt_critters", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        printed = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return (
        printed,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    )


def measured(what, arguments, is_right, limit):
    printed, seconds, peak = run(*arguments)
    row = within(what, seconds, limit)
    verdict = "" if is_right(printed) else ", with the wrong result"
    return row._replace(
        ours=f"{row.ours}, {peak / 2**20:,.0f} MB{verdict}", met=row.met and peak < MOST_BYTES and not verdict
    )


def written(folder, tree, promise=None, inputs=RANGES):
    """The path of a scenario file for this tree, and how many nodes it has."""
    (folder / "tree.yaml").write_text(tree if isinstance(tree, str) else json.dumps(tree))
    content = {"tree": "tree.yaml", "inputs": inputs, "promises": [promise] if promise else []}
    (folder / "tree.scenario.yaml").write_text(json.dumps(content))
    return folder / "tree.scenario.yaml", f"{len(bt.load(folder / 'tree.yaml').plan.places):,} nodes"


def gives(verdict, ticks=None):
    return lambda printed: (
        [(it["verdict"], it["ticks"]) for it in json.loads(printed)["promises"]] == [(verdict, ticks)]
    )


def verified(folder, what, tree, promise, inputs, limit, verdict="proved", ticks=None):
    path, nodes = written(folder, tree, promise, inputs)
    arguments = ["verify", path, "--json", "--no-findings", "--time-limit", 600]
    return measured(f"{what}, {nodes}", arguments, gives(verdict, ticks), limit)


def rows(folder):
    two = {"never": " + ".join(f"running('do: work({n})')" for n in range(1, 6)) + " > 1"}
    for size, limit in ((100, 10), (1000, 120)):
        tree = BLACKBOARD + generated(size)
        yield verified(folder, "prove that no two actions run at once", tree, two, RANGES, limit)
        yield verified(
            folder, "prove that no shot is spent twice", game(size), {"always": "shots >= 0"}, WIDE, limit
        )

    tree = game(100)
    charge = {"when": "noise > 90 and hunger == effort", "set": "charge += 1"}
    tree["tree"] = {"reactive_sequence": [{"selector": [charge, {"set": "charge = 0"}]}, tree["tree"]]}
    tree["blackboard"]["charge"] = 0
    deep = {"never": "charge >= 50 and running('do: work(2)')"}
    yield verified(folder, "break a promise 50 ticks deep", tree, deep, WIDE, 10, "broken", 50)

    # No list of waits outlasts this timeout, so every node can be reached.
    path, nodes = written(folder, game(500, timeout=30), inputs=WIDE)
    generate = ["test", path, "--generate", folder / "made.scenario.yaml", "--time-limit", 600]
    yield measured(
        f"generate and run scenarios that reach all {nodes}", generate, lambda it: "(100%)" in it, 30
    )

    for path in sorted(shipped("trees").glob("*.scenario.yaml")):
        is_clean = lambda printed: printed.endswith("proved, 0 findings.\n")  # noqa: E731
        yield measured(f"verify {path.name}, with findings", ["verify", path], is_clean, 5)

    what = "prove that eight clean-ups never let a lock be held twice"
    yield verified(folder, what, game(100, with_locks=True), {"always": "locks <= 1"}, WIDE, 10)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from rows(Path(folder))
