"""Seeded random BehaviorTree.CPP files, and leaves that answer at random and log their calls."""

import random
from xml.etree.ElementTree import Element, SubElement

import bt_critters as bt

KEYS = ["a", "b", "_c", "@a"]
COMMON = ["Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback", "PipelineSequence"]
ONLY_IN_4 = [
    "AsyncSequence",
    "AsyncFallback",
    "SequenceWithMemory",
    "NonblockingSequence",
    "PersistentSequence",
]


class Leaves:
    def __init__(self, seed):
        self.log, self._chance = [], random.Random(seed)

    def update(self, name, is_new, ports):
        self.log.append((name, is_new, ports))
        return self._chance.choices(["SUCCESS", "FAILURE", "RUNNING"], (5, 2, 3))[0]

    def halt(self, name):
        self.log.append((name, "halted"))

    def actions(self, names):
        return {name: self._action(name) for name in names}

    def _action(self, name):
        leaves = self

        class Logged(bt.Action):
            is_new = True

            def update(self, agent, **ports):
                is_new, self.is_new = self.is_new, False
                values = {port: getattr(value, "value", value) for port, value in ports.items()}
                return bt.Status[leaves.update(name, is_new, values)]

            def halt(self, agent):
                leaves.halt(name)

        return Logged


class RandomXml:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.is_4 = self.chance.random() < 0.75
        self.leaves, self.trees = [], []
        self.root = Element("root", {"BTCPP_format": "4"} if self.is_4 else {}, main_tree_to_execute="Main")
        for name in ("Inner", "Outer", "Main"):
            body = self.node(self.chance.randint(2, 4) if name == "Main" else 2)
            SubElement(self.root, "BehaviorTree", ID=name).append(body)
            self.trees.append(name)

    def pick(self, *choices):
        return str(self.chance.choice(choices))

    def key(self):
        return self.pick(*KEYS)

    def condition(self):
        a, b = self.key(), self.key()
        return self.pick(f"{a} > {b}", f"{a} == 1", f"{a} < 2 && {b} != 1", f"!({a} >= 1) || {b} == 2")

    def script(self):
        a, b = self.key(), self.key()
        return self.pick(f"{a} := 0", f"{a} += 1", f"{a} := 2 - {b}", f"{a} := 1; {b} -= 1;")

    def element(self, kind, children=(), **ports):
        generic = "Action" if not children else "Decorator" if len(children) == 1 else "Control"
        element = Element(generic, ports, ID=kind) if self.chance.random() < 0.2 else Element(kind, ports)
        element.extend(children)
        return element

    def leaf(self):
        self.leaves.append(f"Leaf{len(self.leaves)}")
        return self.element(
            self.leaves[-1], **{self.pick("x", "y"): self.pick("3", "text", f"{{{self.key()}}}")}
        )

    def node(self, depth):
        roll = self.chance.random()
        make = self.childless if depth == 0 or roll < 0.1 else self.control if roll < 0.65 else self.decorator
        element = make(depth - 1)
        if self.is_4 and self.chance.random() < 0.25:
            for attribute in self.chance.sample(["_failureIf", "_successIf", "_skipIf", "_while"], 2):
                if self.chance.random() < 0.6:
                    element.set(attribute, self.condition())
            element.set(self.pick("_onSuccess", "_onFailure", "_post", "_onHalted"), self.script())
        return element

    def childless(self, _):
        makers = [
            *[self.leaf] * 8,
            lambda: self.element(self.pick("AlwaysSuccess", "AlwaysFailure")),
            lambda: self.element("SetBlackboard", output_key=self.key(), value=self.pick(0, 1, 2)),
            *([self.subtree] * 2 if self.trees else []),
        ]
        if self.is_4:
            makers += [
                lambda: self.element("Script", code=self.script()),
                *[lambda: self.element("ScriptCondition", code=self.condition())] * 3,
                lambda: self.element("Sleep", msec=self.pick(0, 100, 250)),
            ]
        return self.chance.choice(makers)()

    def subtree(self):
        name = self.pick(*self.trees)
        if self.is_4:
            ports = [
                {},
                {"a": "{b}"},
                {"b": "{=}"},
                {"a": "2"},
                {"_autoremap": "true"},
                {"_autoremap": "true", "b": "1"},
            ]
            return Element("SubTree", self.chance.choice(ports), ID=name)
        if self.chance.random() < 0.5:
            return Element(
                "SubTree", self.chance.choice([{"a": "b"}, {"__shared_blackboard": "true"}]), ID=name
            )
        return Element(
            "SubTreePlus", self.chance.choice([{"a": "{b}", "b": "1"}, {"__autoremap": "true"}]), ID=name
        )

    def control(self, depth):
        def children(count=None):
            return [self.node(depth) for _ in range(count or self.chance.randint(1, 3))]

        def parallel():
            suffix = "count" if self.is_4 else "threshold"
            counts = {f"{outcome}_{suffix}": self.pick(-2, -1, 1, 2) for outcome in ("success", "failure")}
            return self.element("Parallel", children(3), **counts)

        def switch():
            cases = {"case_1": self.pick(-1, 1), "case_2": self.pick(1, 2, "{b}")}
            return self.element("Switch2", children(3), variable=f"{{{self.read()}}}", **cases)

        makers = [
            *[lambda: self.element(self.pick(*COMMON), children())] * 6,
            *[lambda: self.element(self.pick(*(ONLY_IN_4 if self.is_4 else ["SequenceStar"])), children())]
            * 2,
            parallel,
            switch,
            lambda: self.element(
                self.pick("IfThenElse", "WhileDoElse"), [self.leaf(), *children(self.chance.randint(1, 2))]
            ),
            lambda: self.element("RecoveryNode", children(2), number_of_retries=self.pick(0, 1, 2)),
            lambda: self.element(
                "RoundRobin", children(), **({"wrap_around": self.pick("true", "false")} if self.is_4 else {})
            ),
        ]
        if self.is_4:
            makers += [
                lambda: self.element("ParallelAll", children(2), max_failures=self.pick(-1, 1, 2)),
                lambda: self.element("TryCatch", children(self.chance.randint(2, 3))),
            ]
        return self.chance.choice(makers)()

    def read(self):
        return self.pick("a", "b")

    def decorator(self, depth):
        child, count = self.node(depth), self.pick(*range(-1 if self.is_4 else 0, 4))
        choices = [
            (self.pick("Inverter", "ForceSuccess", "ForceFailure", "KeepRunningUntilFailure"), {}),
            ("Repeat", {"num_cycles": count}),
            ("RetryUntilSuccessful", {"num_attempts": count}),
            ("Timeout", {"msec": self.pick(0, 100, 250)}),
            ("Delay", {"delay_msec": self.pick(100, 150)}),
        ]
        choices += [("RateController", {"hz": self.pick(2.5, 4, 10)})] * 2 + [("SingleTrigger", {})]
        if self.is_4:
            choices += [
                ("RunOnce", {"then_skip": self.pick("true", "false")}),
                (
                    "Precondition",
                    {"if": self.condition(), "else": self.pick("FAILURE", "SUCCESS", "SKIPPED")},
                ),
                (
                    "LoopInt",
                    {"queue": "1;2", "value": "{b}", "if_empty": self.pick("SUCCESS", "FAILURE", "SKIPPED")},
                ),
            ]
        else:
            ports = {"value_A": f"{{{self.read()}}}", "value_B": self.pick(1, 2)}
            choices.append(
                ("BlackboardCheckInt", {**ports, "return_on_mismatch": self.pick("SUCCESS", "FAILURE")})
            )
        kind, ports = self.chance.choice(choices)
        return self.element(kind, [child], **ports)
