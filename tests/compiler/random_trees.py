"""Seeded random trees of every kind, with scripted leaves that log their life cycle."""

import json
import random
import zlib

import bt_critters as bt

BLACKBOARD = {"a": 0, "b": 0, "c": 0, "n": 0, "x": 0.5, "items": [3, 1, 2], "mood": "calm", "armed": True}
SHARED = {"total": 0, "marks": [0, 0]}
CONDITIONS = [
    "a < 2",
    "b > 0",
    "c == 1",
    "a + b > 3",
    "not c or x > 1",
    "mood == 'calm'",
    "random(3) > 0",
    "now % 4 < 2",
    "a in items",
    "weather() == 'rain'",
    "weather() in ['calm', mood]",
    "shared.total % 3 == 0",
    "armed",
    "total(items) > 4",
]
ASSIGNMENTS = [
    "n += 1",
    "x = x / 2 + a",
    "items[a % 3] = b",
    "mood = 'angry' if a > 1 else 'calm'",
    "c = random(3); n -= 1",
    "shared.total += a; shared.marks[b % 2] = n",
]
TIMES = ["0", "1", "2", "2.5", "a"]
LISTS = [
    "sequence",
    "selector",
    "reactive_sequence",
    "reactive_selector",
    "ordered_sequence",
    "ordered_selector",
]
LISTS += ["parallel", "utility", "random_selector", "random_sequence", "round_robin", "reactive_selector"]
WRAPPERS = ["invert", "force_success", "force_failure", "once"]
WITH_CHILD = {
    "repeat": ["0", "2", "forever", "a"],
    "retry": ["1", "3", "forever"],
    "while": CONDITIONS,
    "for_each": ["n in items", "i in range(a)", "i in [1, 2]"],
    **dict.fromkeys(["timeout", "delay", "cooldown", "every"], TIMES),
}


class TreeMaker:
    def __init__(self, seed, leaves=("plain", "slow", "long")):
        self.draw = random.Random(seed)
        self.leaves = leaves
        self.count = 0
        self.subtrees = {}

    def file(self, depth=4):
        root = self.node(depth)
        return {"blackboard": BLACKBOARD, "shared": SHARED, "subtrees": self.subtrees, "tree": root}

    def node(self, depth):
        node = self.leaf() if depth == 0 or self.draw.random() < 0.15 else self.branch(depth - 1)
        if self.draw.random() < 0.2:
            node["when"] = self.draw.choice(CONDITIONS)
        return node

    def leaf(self):
        self.count += 1
        pick = self.draw.choice
        return pick(
            [
                *[{"do": f"{pick(self.leaves)}({self.count})"}] * 8,
                *[{"check": pick(CONDITIONS)}] * 3,
                {"set": pick(ASSIGNMENTS)},
                {"do": pick([f"dud({self.count})", "rotate(items)"])},
                {"wait": pick(TIMES)},
                {"wait_until": pick(CONDITIONS)},
                {pick(["success", "failure", "running"]): None},
            ]
        )

    def branch(self, depth):
        pick = self.draw.choice
        kind = pick([*LISTS * 2, *WRAPPERS, *WITH_CHILD, "if", "switch", "use", "use"])
        if kind in LISTS:
            return self.composite(kind, [self.node(depth) for _ in range(self.draw.randint(1, 4))])
        if kind in WRAPPERS:
            return {kind: self.node(depth)}
        if kind in WITH_CHILD:
            options = pick([{}, {"reset_when_left": True}]) if kind == "cooldown" else {}
            return {kind: pick(WITH_CHILD[kind]), "child": self.node(depth), **options}
        if kind == "if":
            return {
                "if": pick(CONDITIONS),
                "then": self.node(depth),
                **pick([{}, {"else": self.node(depth)}]),
            }
        if kind == "switch":
            cases = {"calm": self.node(depth), "angry": self.node(depth)}
            return {
                "switch": "mood if a else 'other'",
                "cases": cases,
                **pick([{}, {"default": self.node(depth)}]),
            }
        body = self.node(depth)
        name = f"part{len(self.subtrees)}"
        self.subtrees[name] = {"params": {"a": 1, "armed": True}, "tree": body}
        return {"use": f"{name}({pick(['', 'b', 'b + c', '0', '3, false', 'armed=false'])})"}

    def composite(self, kind, children):
        pick, node = self.draw.choice, {kind: children}
        if kind in ("sequence", "selector"):
            node["resume"] = pick([False, False, True])
        elif kind.startswith("ordered"):
            node["terminal"] = pick(["end", "loop"])
        elif kind == "parallel":
            node |= {
                key: self.draw.randint(1, len(children)) for key in ("successes", "failures") if pick([0, 1])
            }
        elif kind == "utility":
            node["margin"] = pick([0, 1.5])
        for child in children:
            if kind == "utility":
                child["score"] = pick(["a", "b", "c + 0.5", "1", "random()"])
            elif kind.startswith("random"):
                child["weight"] = pick(["1", "3", "a", "0.5"])
        return node


class FullTreeMaker(TreeMaker):
    """Adds clean-ups, events, enums, locals and a further group. A clean-up's actions may outlast a tick."""

    def file(self, depth=4):
        return super().file(depth) | {
            "blackboard": BLACKBOARD | {"phase": {"enum": ["idle", "busy", "done"]}},
            "groups": {"squad": {"calls": 0}},
            "events": {"hit": {"amount": "int", "by": {"enum": ["busy", "done"]}}, "ping": {}},
        }

    def node(self, depth):
        node = super().node(depth)
        return node | {"finally": self.node(max(depth - 2, 0))} if self.draw.random() < 0.15 else node

    def leaf(self):
        others = [
            {"send": "hit(a, 'done')"},
            {"send": "ping", "to": "squad"},
            {"wait_for": self.draw.choice(["ping", "hit(n, phase)"])},
            {"set": "phase = 'busy' if a else 'idle'; squad.calls += 1"},
            {"check": "phase != 'idle'"},
        ]
        return self.draw.choice(others) if self.draw.random() < 0.3 else super().leaf()

    def branch(self, depth):
        if self.draw.random() < 0.75:
            return super().branch(depth)
        child, restart = self.node(depth), self.draw.random() < 0.5
        if self.draw.random() < 0.7:
            noted = {"sequence": [{"set": "n = amount; phase = by"}, child]}
            return {"on": "hit(amount, by)", "restart": restart, "child": noted}
        counting = {"repeat": 3, "child": {"sequence": [{"set": "rounds += 1"}, child]}}
        name = f"part{len(self.subtrees)}"
        self.subtrees[name] = {"locals": {"rounds": 0}, "tree": counting | {"finally": {"set": "n = rounds"}}}
        return {"use": name}


def random_tree(seed, depth=4, **options):
    return json.dumps(TreeMaker(seed, **options).file(depth), indent=1)


def scripted(number, now):
    """An answer that depends only on the leaf and the time."""
    return [bt.SUCCESS, bt.FAILURE, bt.RUNNING, bt.RUNNING, bt.RUNNING][
        zlib.crc32(f"{number} {now}".encode()) % 5
    ]


def plain(agent, number):
    agent.context.append(("call", number))
    return scripted(number, agent.now)


def slow(agent, number):
    agent.context.append(("start", number))
    try:
        while (status := plain(agent, number)) is bt.RUNNING:
            yield
    except GeneratorExit:
        agent.context.append(("halt", number))
        raise
    agent.context.append(("end", number))
    return status


class Long(bt.Action):
    def start(self, agent, number):
        self.number, self.updates = number, 0
        agent.context.append(("start", number))

    def update(self, agent, number):
        self.updates += 1
        status = plain(agent, number)
        return status if self.updates < 4 else bt.SUCCESS

    def halt(self, agent):
        agent.context.append(("halt", self.number))

    def finish(self, agent, status):
        agent.context.append(("end", self.number))


class Dud(Long):
    def update(self, agent, number):
        agent.context.append(("call", number))
        return bt.FAILURE


def weather(agent):
    return ["rain", "calm", "sleet"][int(agent.now) % 3]


def total(agent, items):
    return len(items) + items.count(1) + (items[0] == 3)


def rotate(agent, items):
    items[0], items[1], items[2] = items[1], items[2], items[0]


LEAVES = {
    "plain": plain,
    "slow": slow,
    "long": Long,
    "dud": Dud,
    "weather": weather,
    "total": total,
    "rotate": rotate,
}


def inputs(seed, ticks=25):
    """For each tick, the variables that the host sets."""
    draw = random.Random(seed)
    return [{name: draw.randrange(4) for name in "abc" if draw.random() < 0.4} for _ in range(ticks)]


def drive(agent, script):
    """Each tick's answer, leaf calls and variables."""
    for values in script:
        for name, value in values.items():
            agent.blackboard[name] = value
        before = len(agent.context)
        status = agent.tick()
        yield (
            status,
            agent.context[before:],
            json.dumps([dict(agent.blackboard), dict(agent.shared)], default=list),
        )


def running_actions(log):
    """The actions that have started and not stopped. Fails if any starts twice or stops while idle."""
    running = set()
    for event, number in log:
        if event == "start":
            assert number not in running
            running.add(number)
        elif event != "call":
            running.remove(number)
    return running
