"""Random trees full of clean-ups and events, a host that disturbs them, and the rules for their logs."""

import random
import zlib
from contextlib import suppress

import bt_critters as bt
from tests.compiler.random_trees import scripted
from tests.nodes.reference import ANSWERS, LISTS, Reference

BLACKBOARD = {"a": 0, "b": 0, "c": 0, "got": 0}
EVENTS = {"hit": {"amount": "int"}, "ping": {}}
CONDITIONS = ["a < 2", "b > 0", "c != 1", "a + b > 2", "now % 5 < 3", "got % 2 == 0"]
BRANCHES = [*LISTS, *LISTS, "reactive_selector", *ANSWERS, "if", "switch", "repeat", "retry", "while"]
BRANCHES += ["timeout", "timeout", "on", "on", "on"]
SIDE_BY_SIDE = ("parallel", "btcpp_parallel", "parallel_all", "pipeline_sequence", "nonblocking_sequence")


class Maker:
    def __init__(self, seed):
        self.draw, self.count = random.Random(seed), 0

    def number(self):
        self.count += 1
        return self.count

    def file(self, depth=3):
        tree = {"sequence": [self.node(depth, "got")], "finally": self.leaf("got")}
        tree = tree["sequence"][0] if "finally" in str(tree["sequence"]) else tree
        return {"blackboard": BLACKBOARD, "events": EVENTS, "tree": tree}

    def node(self, depth, seen):
        """Leaves here log the variable `seen`, which shows the event that they are handling."""
        chance = self.draw.random
        node = self.leaf(seen) if depth <= 0 or chance() < 0.15 else self.branch(depth - 1, seen)
        if depth >= 0 and chance() < 0.35:
            clean_up = self.node(self.draw.choice([-1, -1, 0, depth - 1]), seen)
            node = self.watched(node, clean_up) if chance() < 0.6 else node | {"finally": clean_up}
        return node | {"when": self.draw.choice(CONDITIONS)} if chance() < 0.25 else node

    def watched(self, node, clean_up):
        """A `timeout` reads its duration on entry, and changes nothing else here."""
        number = self.number()
        ended = {"check": f"mark(2, {number})"}
        clean_up = {"timeout": f"mark(1, {number})", "child": clean_up, "finally": ended}
        return {"timeout": f"mark(0, {number})", "child": node, "finally": clean_up}

    def leaf(self, seen):
        pick = self.draw.choice
        action = {"do": f"{pick(['plain', 'lasting', 'lasting'])}({self.number()}, {seen})"}
        step = pick([{"set": "c = (c + 1) % 3"}, {"send": "ping"}, {"send": "hit(a)"}])
        others = [
            {"wait": pick([1, 2])},
            {"wait_for": pick(["ping", "hit(got)"])},
            {"sequence": [step, action]},
        ]
        return pick([action] * 6 + [{"check": pick(CONDITIONS)}] * 2 + others)

    def branch(self, depth, seen):
        pick = self.draw.choice
        kind = pick(BRANCHES)
        if kind == "on":
            event, seen = pick([("hit(amount)", "amount"), ("ping", seen)])
            return {"on": event, "restart": pick([False, True]), "child": self.node(depth, seen)}
        first, second, third = (self.node(depth, seen) for _ in range(3))
        if kind in LISTS:
            children = pick([[first, second], [first, second, third]])
            if kind == "utility":
                children = [child | {"score": pick(["a", "b", "c", "1.5"])} for child in children]
            return {kind: children} | (pick([{}, {"successes": 1}]) if kind == "parallel" else {})
        if kind == "if":
            return {"if": pick(CONDITIONS), "then": first} | pick([{}, {"else": second}])
        if kind == "switch":
            cases = {"switch": "'x' if a == 0 else 'y' if b else 'z'"}
            return cases | {"cases": {"x": first, "y": second}} | pick([{}, {"default": third}])
        if kind in ANSWERS:
            return {kind: first}
        return {kind: pick(CONDITIONS) if kind == "while" else pick([1, 2, 3]), "child": first}


@bt.node_kind("impatient", "decorator", bt.Form.NODE)
def impatient(plan):
    """Halts a child that does not finish at once and starts it again, up to three times in a tick."""
    child = plan.child()
    with plan.loop(3) as again:
        for answer in plan.tick(child):
            if answer is bt.RUNNING:
                plan.halt(child)
                plan.leave(again)
            plan.answer(answer)
    plan.answer(bt.FAILURE)


class MakerOfOtherKinds(Maker):
    """Adds kinds that the reference lacks: further standard ones, BehaviorTree.CPP's, Nav2's and a user's."""

    def branch(self, depth, seen):
        pick, test = self.draw.choice, self.draw.choice(CONDITIONS)
        if self.draw.random() < 0.3:
            return super().branch(depth, seen)
        one, two, three = (self.node(depth, seen) for _ in range(3))
        lists = """async_sequence async_selector sequence_with_memory sequence_star nav2_round_robin
            round_robin ordered_sequence ordered_selector random_selector"""
        wrappers = "once once_then_skip once_successful single_trigger impatient"
        counted = "btcpp_repeat btcpp_retry btcpp_timeout rate_controller cooldown every delay"
        return pick(
            [
                *[{pick([*lists.split(), *SIDE_BY_SIDE[2:]]): [one, two, three]}] * 6,
                *[{pick(wrappers.split()): one}, {pick(counted.split()): 2, "child": one}] * 2,
                {"btcpp_parallel": [one, two, three], "successes": pick([1, 2])},
                {pick(["if_then_else", "while_do_else"]): one, "then": two, "else": three},
                {"try": one, "catch": two},
                {"recovery": one, "retries": 2, "recover": two},
                {"precondition": test, "child": one},
                {"conditioned": one, pick(["skip_if", "only_while", "failure_if"]): test},
                {"replace_answer": one, pick(["if_running", "if_failure"]): "success"},
                {"for_each": "i in range(2)", "child": one},
            ]
        )


def mark(agent, stage: int, number: int) -> int:
    agent.context.append((("enter", "clean", "cleaned")[stage], number))
    return 1000


def plain(agent, number, seen):
    agent.context.append(("call", number, seen))
    if zlib.crc32(f"{agent.now:g} {number}".encode()) % 40 == 0:
        raise OSError
    return scripted(number, float(agent.now))


class Lasting(bt.Action):
    def start(self, agent, number, seen):
        self.number = number
        agent.context.append(("start", number))

    def update(self, agent, number, seen):
        return plain(agent, number, seen)

    def halt(self, agent):
        agent.context.append(("halt", self.number))

    def finish(self, agent, status):
        agent.context.append(("end", self.number))


LEAVES = {"mark": mark, "plain": plain, "lasting": Lasting}


def disturb(agent, seed, leave, tick=None, between=lambda agent: agent):
    """Tick it under random writes, events and halts, then call `leave`. Gives all that happened."""
    draw, log = random.Random(seed), agent.context
    for _ in range(30):
        for name in "ab":
            if draw.random() < 0.3:
                agent.blackboard[name] = draw.randrange(4)
        for _ in range(draw.choice([0, 0, 0, 1, 1, 3])):
            agent.send("hit", amount=draw.randrange(100)) if draw.random() < 0.6 else agent.send("ping")
        try:
            log.append(("halted", agent.halt()) if draw.random() < 0.05 else ("tick", (tick or agent.tick)()))
        except OSError:
            log.append(("raised", None))
        log.append(("idle", agent.is_idle))
        agent = between(agent)
    with suppress(OSError):
        leave(agent)
    return log


def check_rules(file, log):
    """Entries and clean-ups balance, inner ones finish first, and no successor starts early."""
    nodes = {}
    for node in Reference(file, LEAVES, []).root.walk(with_clean_ups=True):
        if node.kind == "do" or str(node.value).startswith("mark(0"):
            number = int(node.value[:-1].partition("(")[2].split(",")[node.kind != "do"])
            nodes[number] = node if node.kind == "do" else node.parent
    stages, called = {}, set()
    for what, number, *_ in log:
        node = nodes.get(number) if what not in ("tick", "idle") else None
        if what in ("enter", "start"):
            assert stages.setdefault(node, None) is None, "entered again before it had ended"
            stages[node] = what
        elif what == "clean":
            assert stages[node] == "enter", "cleaned up with no entry"
            inner = [each for child in node.children for each in child.walk(with_clean_ups=True)]
            assert not any(map(stages.get, inner)), "cleaned up before what is under it had ended"
            stages[node] = what
        elif what in ("cleaned", "halt", "end"):
            assert stages[node] == ("clean" if what == "cleaned" else "start")
            stages[node] = None
        if what == "start" or (what == "call" and "plain" in node.value):
            for other, stage in stages.items():
                assert stage != "clean" or may_overlap(node, other, node in called), (
                    "a successor started early"
                )
        if what == "call":
            called.add(node)
    assert not any(stages.values()), "something never ended"


def may_overlap(step, cleaning, has_been_tried):
    """Whether `step` is part of that node's clean-up, runs beside it, or is only being tried ahead of it."""
    ours, theirs = ([node] for node in (step, cleaning))
    for path in (ours, theirs):
        while path[-1].parent:
            path.append(path[-1].parent)
    meeting = next(node for node in ours if node in theirs)
    branch = ours[ours.index(meeting) - 1]
    if meeting is cleaning or meeting.kind in SIDE_BY_SIDE:
        return meeting is not cleaning or branch.is_clean_up
    if meeting.kind == "while_do_else":
        return meeting.children[0] in (branch, theirs[theirs.index(meeting) - 1])
    is_guarded = dict(step.contests()).get(branch)
    is_ahead = not branch.is_clean_up and theirs[theirs.index(meeting) - 1] in branch.rivals()
    is_reactive = meeting.kind == "utility" or "reactive" in meeting.kind
    in_a_clean_up = any(node.is_clean_up for node in ours[: ours.index(meeting)])
    return is_reactive and (in_a_clean_up or (is_ahead and (has_been_tried or not is_guarded)))
