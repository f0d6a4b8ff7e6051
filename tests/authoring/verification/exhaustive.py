"""Small random trees with promises, and their true verdicts, from visiting every state of a real agent.

`python -m tests.authoring.verification.exhaustive FIRST LAST` compares `verify` on that range of seeds.
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter
from copy import copy
from pathlib import Path

import bt_critters as bt
from bt_critters.authoring.verification.queues import MAX_EVENTS_FOLLOWED
from bt_critters.authoring.verification.verifier import verify

BLACKBOARD = {"a": 0, "b": False, "n": 0, "x": 0.0, "mood": "calm", "items": [2, 0, 1]}
INPUTS = {"a": [0, 2], "b": [False, True], "near": [False, True]}
CONDITIONS = [
    *("a < 2", "a == 1", "b", "not b and a > 0", "n == 0", "n >= 2", "n > a", "x > 0.25", "x == 0"),
    *("mood == 'calm'", "items[a] == 0", "n in items", "near()", "random(2) == 0", "4 // (n - a) > 1"),
]
ASSIGNMENTS = [
    *("n = (n + 1) % 4", "n = a", "n = 0", "n = max(n - 1, 0)", "n = min(n * a + 1, 3)", "items[a] = n % 2"),
    *("x = min(x + 0.1, 0.3)", "x = a / 2", "x = 0", "mood = 'angry'", "mood = 'angry' if b else 'calm'"),
]
FACTS = ["n == 0", "n > 2", "n <= a", "x > 0.3", "x == 0", "mood == 'angry'", "a == 2", "b", "items[0] == 2"]
TIMES = ["1", "2", "1.5", "3", "a"]
LISTS = ["sequence", "selector", "reactive_sequence", "reactive_selector"] * 2
LISTS += ["parallel", "utility", "round_robin", "ordered_sequence", "ordered_selector", "random_selector"]
WITH_CHILD = {
    "repeat": ["2", "forever", "a"],
    "retry": ["2", "forever"],
    "while": CONDITIONS,
    "for_each": ["i in range(a)", "n in items"],
    **dict.fromkeys(["timeout", "delay", "cooldown", "every"], TIMES),
}
MOST_TICKS = 12_000
_TIMERS, _LAST_TURNS = ("deadline", "ready", "due"), ("reached", "last turn")
_TURN_COUNTERS = {"reached": "ticks", "last turn": "clean-up turn"}


class Maker:
    def __init__(self, seed):
        self.draw, self.names = random.Random(seed), []
        self.has_clean_ups, self.has_events = seed % 8 == 1, seed % 16 == 2
        self.tree = {"blackboard": BLACKBOARD, "tree": self.node(self.draw.choice([2, 2, 3]), is_root=True)}
        inputs = {name: span for name, span in INPUTS.items() if name != "near" or "near()" in str(self.tree)}
        self.file = {"tree": "tree.json", "inputs": inputs, "promises": [self.promise() for _ in range(3)]}
        if "hit" in str(self.tree):
            self.tree["events"], inputs["hit.amount"] = {"hit": {"amount": "int"}}, [1, 2]
        self.file["dt"] = self.draw.choice([1, 1, 1, 0.5, 2])

    def node(self, depth, is_root=False):
        self.names.append(name := f"n{len(self.names)}")
        is_leaf = depth == 0 or len(self.names) > 10 or (not is_root and self.draw.random() < 0.3)
        node = {"name": name, **(self.leaf() if is_leaf else self.branch(depth - 1))}
        if self.has_clean_ups and depth and self.draw.random() < 0.3:
            node["finally"] = self.node(self.draw.choice([0, 0, 1]))
        if self.draw.random() < 0.2:
            node["when"] = self.draw.choice(CONDITIONS)
        return node

    def leaf(self):
        pick = self.draw.choice
        return pick(
            [
                *[{"do": pick(["walk", "work"])}, {"set": pick(ASSIGNMENTS)}] * 3,
                *[{"check": pick(CONDITIONS)}, {"wait": pick(TIMES)}] * 2,
                {"wait_until": pick(CONDITIONS)},
                *[{"wait_for": "hit(n)"}, {"send": "hit(3)"}] * self.has_events,
            ]
        )

    def branch(self, depth):
        pick = self.draw.choice
        if self.has_events and self.draw.random() < 0.4:
            child = {"sequence": [{"set": pick(["n = amount", "n = (n + amount) % 4"])}, self.node(depth)]}
            return {"on": "hit(amount)", "restart": pick([False, True]), "child": child}
        kind = pick([*LISTS * 2, *WITH_CHILD, "invert", "force_success", "once", "if", "switch"])
        if kind in LISTS:
            children = [self.node(depth) for _ in range(pick([2, 2, 3]))]
            for child in children if kind == "utility" else ():
                child["score"] = pick(["a", "n", "x", "1"])
            options = {
                "sequence": {"resume": pick([False, False, True])},
                "parallel": {"successes": pick([1, 2])},
            }
            return {kind: children, **options.get(kind, {})}
        if kind in WITH_CHILD:
            return {kind: pick(WITH_CHILD[kind]), "child": self.node(depth)}
        if kind == "if":
            return {"if": pick(CONDITIONS), "then": self.node(depth), "else": self.node(depth)}
        if kind == "switch":
            return {"switch": "mood", "cases": {"calm": self.node(depth), "angry": self.node(depth)}}
        return {kind: self.node(depth)}

    def claim(self, parts):
        pick = self.draw.choice
        states = ["running", "running", "succeeded", "failed", "halted"]
        atoms = [pick([pick(FACTS), *[f"{pick(states)}('{pick(self.names)}')"] * 2]) for _ in range(parts)]
        return " and ".join(atoms)

    def promise(self):
        pick = self.draw.choice
        return pick(
            [
                *[{"never": self.claim(pick([1, 2, 2]))}] * 2,
                {"always": f"not ({self.claim(1)}) or {self.claim(1)}"},
                {"whenever": self.claim(1), "within": pick([1, 2, 4]), "then": self.claim(1)},
                {"possibly": self.claim(2)},
            ]
        )


class Chooser:
    """Goes through every sequence of choices that a tick can ask for."""

    def all(self):
        self.made = []
        while True:
            self.at, self.steady = 0, {}
            yield
            while self.made and self.made[-1][0] + 1 == self.made[-1][1]:
                self.made.pop()
            if not self.made:
                return
            self.made[-1][0] += 1

    def __call__(self, options):
        if self.at == len(self.made):
            self.made.append([0, len(options)])
        self.at += 1
        return options[self.made[self.at - 1][0]]

    def for_the_tick(self, name, options):
        if name not in self.steady:
            self.steady[name] = self(options)
        return self.steady[name]


def explore(maker):
    """For each promise, the fewest ticks that break or fulfil it, or None; and the nodes that can run.

    Gives None if there are too many states. It shares nothing with `verify` but the runtime.
    """
    choose, promises = Chooser(), maker.file["promises"]
    leaves = dict.fromkeys(["walk", "work"], lambda agent: choose(list(bt.Status)))
    leaves["near"] = lambda agent: choose.for_the_tick("near", [False, True])
    tree = bt.loads(json.dumps(maker.tree), leaves)
    agent = tree.spawn(seed=0, trace=True)
    type(agent)._random_below = lambda _, limit: choose(range(limit))
    type(agent)._random_between = lambda *_: choose([0.1, 0.4, 0.6, 0.9])
    codes = [
        {key: compile(text, key, "eval") for key, text in it.items() if key != "within"} for it in promises
    ]
    index = {place.node.name: place.index for place in tree.plan.places if place.node.name}
    frontier = [(list(agent._state), 0, dict(BLACKBOARD), set(), [0] * len(promises))]
    seen, found, ran, depth, ticks = set(), [None] * len(promises), set(), 0, 0
    while frontier:
        states, frontier, depth = frontier, [], depth + 1
        for slots, clock, variables, running, waits in states:
            for _ in choose.all():
                if (ticks := ticks + 1) > MOST_TICKS:
                    return None
                agent._state[:], agent._clock, agent._dt = map(copy, slots), clock, 0
                for queue in tree.plan.queues.values():
                    while len(agent._state[queue.number] or ()) < MAX_EVENTS_FOLLOWED and (
                        amount := choose(range(3))
                    ):
                        agent.send("hit", amount=amount)
                for name, value in (variables | {"a": choose(range(3)), "b": choose([False, True])}).items():
                    agent.blackboard[name] = value
                try:
                    agent.tick(maker.file["dt"])
                except bt.TickError:
                    continue
                last = agent.trace().last
                tick = bt.TickTrace(last.plan, 0, last.notes, [])
                tick.running_before = running
                ran |= {at for at in tick.statuses if not tick.was_barred(at)}
                now = {name: agent.blackboard[name] for name in BLACKBOARD}
                names = now | _questions(tick, index)
                waited = [0] * len(promises)
                for number, code in enumerate(codes):
                    truth = {key: eval(it, names) for key, it in code.items()}
                    if truth.get("whenever") and not truth["then"] and found[number] is None:
                        waited[number] = waits[number] + 1
                    is_late = waited[number] >= promises[number].get("within", 1)
                    if (
                        truth.get("never")
                        or truth.get("possibly")
                        or not truth.get("always", True)
                        or is_late
                    ):
                        found[number] = found[number] or depth
                key = repr((_timeless(agent), now | {"a": 0, "b": 0}, sorted(tick.running), waited))
                if key not in seen:
                    seen.add(key)
                    frontier.append((list(agent._state), agent._clock, now, tick.running, waited))
    return found, {name for name, at in index.items() if at in ran}


def _questions(tick, index):
    return {
        "running": lambda name: index[name] in tick.running,
        "halted": lambda name: index[name] in tick.halted,
        "succeeded": lambda name: tick.statuses.get(index[name]) is bt.SUCCESS,
        "failed": lambda name: tick.statuses.get(index[name]) is bt.FAILURE,
    }


def _timeless(agent):
    """The slots, with each moment as the time left until it."""
    slots = list(zip(agent.tree.plan.slots, agent._state, strict=True))
    counters = {slot.role: value for slot, value in slots if slot.role in _TURN_COUNTERS.values()}

    first = next((value for slot, value in slots if slot.role.startswith("first of")), 0)

    def timeless(role, value):
        if role in _TIMERS:
            return value and max(value - agent._clock, -1) - 0.5
        if role in _LAST_TURNS:
            return value == counters[_TURN_COUNTERS[role]]
        if " of hit" in role and not role.startswith(("queue", "held")):
            return max(value - first, 0)
        return None if role in counters else value or 0

    return [timeless(slot.role, value) for slot, value in slots]


def compare(seed, folder, findings=True, seconds=60):
    """Counts of how `verify` did on one tree. A wrong verdict fails an assertion."""
    maker = Maker(seed)
    if (truth := explore(maker)) is None:
        return Counter(["too large"])
    (folder / "tree.json").write_text(json.dumps(maker.tree, indent=1))
    (folder / "tree.scenario.yaml").write_text(json.dumps(maker.file, indent=1))
    report = verify(folder / "tree.scenario.yaml", seconds=seconds, findings=findings)
    tally = Counter(["trees"])
    for promise, shortest, verdict in zip(maker.file["promises"], truth[0], report.promises, strict=True):
        tally[verdict.verdict] += 1
        # The search sends only a few events at a time, so with more a real agent may go further.
        has_more_runs = "events" in maker.tree
        if verdict.verdict != "unknown" and not (has_more_runs and verdict.scenario):
            is_kept = (shortest is not None) == ("possibly" in promise)
            assert verdict.verdict == ("proved" if is_kept else "broken"), (seed, promise)
        if verdict.verdict == "broken" and shortest:
            assert verdict.ticks >= shortest or has_more_runs, (seed, promise)
            tally["longer than need be"] += verdict.ticks > shortest
    for mistake in report.findings:
        if mistake.kind == "never-runs":
            assert mistake.finding.message.split("`")[1] not in truth[1], (seed, mistake)
        tally[mistake.kind] += 1
    tally["nodes left open"] += report.unsettled
    return tally


if __name__ == "__main__":
    # The time limit is then one of CPU time, so that a busy machine gives the same counts.
    time.monotonic = time.process_time
    total = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(*map(int, sys.argv[1:])):
            start = time.process_time()
            total += (tally := compare(seed, Path(scratch), findings=seed % 10 == 0, seconds=6))
            if tally["unknown"] or tally["longer than need be"] or time.process_time() - start > 3:
                print(seed, dict(+tally), f"{time.process_time() - start:.1f} s", flush=True)
            if (total["trees"] + total["too large"]) % 100 == 0:
                print("So far:", dict(total), flush=True)
    print(dict(total), f"{time.process_time():.0f} s of CPU")
