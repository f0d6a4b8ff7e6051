"""A plain interpreter of BehaviorTree.CPP XML, node objects and all, that shares no code with the product.

One `tick` is one `tickExactlyOnce`. Scripts are handed to Python after a change of spelling.
"""
# ruff: noqa: N802, N815

import re
from collections import ChainMap
from fractions import Fraction

S, F, R, K, IDLE = "SUCCESS", "FAILURE", "RUNNING", "SKIPPED", "IDLE"


class Board:
    """A subtree's blackboard. An entry is a one-item list, so that a remapped key can share it."""

    def __init__(self, parent=None, autoremap=False):
        self.entries, self.parent, self.autoremap = {}, parent, autoremap

    def entry(self, key):
        if key.startswith("@"):
            return self.parent.entry(key) if self.parent else self.entry(key[1:])
        if key not in self.entries and self.autoremap and not key.startswith("_"):
            return self.parent.entry(key)
        return self.entries.setdefault(key, [0])

    def __getitem__(self, key):
        return self.entry(key.replace("AT_", "@"))[0]

    def __setitem__(self, key, value):
        self.entry(key.replace("AT_", "@"))[0] = value

    def evaluate(self, script):
        return eval(_as_python(script), {}, ChainMap({"true": True, "false": False}, self))

    def execute(self, script):
        for statement in filter(str.strip, script.split(";")):
            key, operator, value = re.fullmatch(r"\s*(\S+?)\s*([:+-]?)=(.*)", statement).groups()
            self[key] = self.evaluate(f"{key} {operator} ({value})" if operator in ("+", "-") else value)


def _as_python(script):
    script = script.replace("&&", " and ").replace("||", " or ").replace("@", "AT_")
    return re.sub(r"!(?!=)", " not ", script).strip()


def typed(text):
    return int(text) if re.fullmatch(r"-?\d+", text) else text


class Machine:
    """`leaves` has `update(name, is_new, ports)`, which gives a status, and `halt(name)`."""

    def __init__(self, xml, leaves):
        self.leaves, self.now, self.board = leaves, Fraction(0), Board()
        self.version = int(xml.get("BTCPP_format", 3))
        self.trees = {tree.get("ID"): tree[0] for tree in xml.findall("BehaviorTree")}
        self.root = Node(
            self, self.trees[xml.get("main_tree_to_execute", next(iter(self.trees)))], self.board
        )

    def tick(self, dt):
        self.now += dt
        status = self.root.tick()
        if status != R:
            self.root.reset()
        return S if status == K else status


class Node:
    def __init__(self, machine, element, board):
        self.machine, self.board, self.ports = machine, board, element.attrib
        is_generic = element.tag in ("Action", "Condition", "Control", "Decorator")
        self.kind = element.get("ID") if is_generic else element.tag
        self.status, self.result = IDLE, None
        self.index = self.count = self.deadline = 0
        self.done, self.is_overlapped = {}, False
        if self.kind.startswith("SubTree"):
            self.children = [Node(machine, machine.trees[element.get("ID")], self.inner_board())]
        else:
            self.children = [Node(machine, child, board) for child in element]

    def inner_board(self):
        if self.ports.get("__shared_blackboard") == "true":
            return self.board
        inner = Board(self.board, "true" in (self.ports.get("_autoremap"), self.ports.get("__autoremap")))
        for port, text in self.ports.items():
            if port in ("ID", "name") or port.startswith("_"):
                continue
            if text.startswith("{") or (self.machine.version == 3 and self.kind == "SubTree"):
                inner.entries[port] = self.board.entry(port if text == "{=}" else text.strip("{}"))
            else:
                inner.entries[port] = [typed(text)]
        return inner

    def port(self, name, default=None):
        text = self.ports.get(name)
        if text is None:
            return default
        return self.board[text[1:-1]] if text.startswith("{") else typed(text)

    def script(self, attribute):
        if attribute in self.ports:
            self.board.execute(self.ports[attribute])

    def tick(self):
        status = self.forced() or getattr(self, f"tick_{re.sub(r'[0-9]$', '', self.kind)}", self.leaf)()
        if status in (S, F):
            self.script("_onSuccess" if status == S else "_onFailure")
            self.script("_post")
        self.status = IDLE if status == K else status
        return status

    def forced(self):
        if self.status in (S, F):
            return None
        if self.status != R:
            for attribute, status in (("_failureIf", F), ("_successIf", S), ("_skipIf", K)):
                if attribute in self.ports and self.board.evaluate(self.ports[attribute]):
                    return status
        if "_while" in self.ports and not self.board.evaluate(self.ports["_while"]):
            self.reset()
            return K
        return None

    def reset(self):
        if self.status == R:
            if not self.children and self.kind != "Sleep":
                self.machine.leaves.halt(self.kind)
            kept = self.index
            self.finish(IDLE)
            if self.kind in ("SequenceWithMemory", "Precondition", "PersistentSequence"):
                self.index = kept
            self.script("_onHalted")
        if self.kind == "LoopInt":
            self.index = 0
        self.status, self.deadline = IDLE, 0

    def finish(self, status, index=0):
        for child in self.children:
            child.reset()
        self.index, self.count, self.done = index, 0, {}
        return status

    def leaf(self):
        ports = {
            name: self.port(name) for name in self.ports if name not in ("ID", "name") and name[0] != "_"
        }
        return self.machine.leaves.update(self.kind, self.status != R, ports)

    def in_order(self, carry_on, yields=False, remembers=False, children=None):
        children = children or self.children
        while self.index < len(children):
            child = children[self.index]
            was_idle = child.status != R
            status = child.tick()
            if status == R:
                return R
            if status not in (carry_on, K):
                return self.finish(status, self.index if remembers else 0)
            self.index += 1
            self.count += status == K
            if yields and status == carry_on and was_idle and self.index < len(children):
                return R
        return self.finish(K if self.count == len(children) else carry_on)

    def reactive(self, carry_on):
        statuses = set()
        for child in self.children:
            status = child.tick()
            statuses.add(status)
            if status == R:
                for other in self.children:
                    if other is not child:
                        other.reset()
                return R
            if status not in (carry_on, K):
                return self.finish(status)
        return self.finish(K if statuses == {K} else carry_on)

    def through(self, child=None, swaps=()):
        status = (child or self.children[0]).tick()
        return R if status == R else self.finish(dict(swaps).get(status, status))

    def rounds(self, limit, again):
        child = self.children[0]
        while limit == -1 or self.count < limit:
            was_idle = child.status != R
            status = child.tick()
            if status != again:
                return R if status == R else self.finish(status)
            child.reset()
            self.count += 1
            if self.machine.version == 4 and was_idle and (limit == -1 or self.count < limit):
                return R
        return self.finish(again)

    def threshold(self, port, default):
        number = self.port(port, default)
        return number if number >= 0 else len(self.children) + number + 1

    def waited(self, port):
        if self.status != R:
            self.deadline = self.machine.now + Fraction(self.port(port), 1000)
        return self.machine.now >= self.deadline

    def branch(self, position):
        for number, child in enumerate(self.children):
            if number != position and child.status == R:
                child.reset()
        return self.through(self.children[position]) if position < len(self.children) else self.finish(F)

    def tick_Sequence(self):
        return self.in_order(S)

    def tick_Fallback(self):
        return self.in_order(F)

    def tick_AsyncSequence(self):
        return self.in_order(S, yields=True)

    def tick_AsyncFallback(self):
        return self.in_order(F, yields=True)

    def tick_SequenceWithMemory(self):
        return self.in_order(S, yields=True, remembers=True)

    def tick_SequenceStar(self):
        return self.in_order(S, remembers=True)

    def tick_PersistentSequence(self):
        return self.in_order(S)

    def tick_ReactiveSequence(self):
        return self.reactive(S)

    def tick_ReactiveFallback(self):
        return self.reactive(F)

    def tick_Parallel(self):
        port = "success_count" if self.machine.version == 4 else "success_threshold"
        needed, fatal = self.threshold(port, -1), self.threshold(port.replace("success", "failure"), 1)
        skipped = 0
        for number, child in enumerate(self.children, 1):
            if child not in self.done:
                status = child.tick()
                skipped += status == K
                if status in (S, F):
                    self.done[child] = status
            counted = self.children[:number] if self.machine.version == 3 else self.children
            successes, failures = (list(map(self.done.get, counted)).count(status) for status in (S, F))
            if successes + (skipped if self.port(port, -1) < 0 else 0) >= needed:
                return self.finish(S)
            if failures >= fatal or len(self.children) - failures < needed:
                return self.finish(F)
        return self.finish(K) if skipped == len(self.children) else R

    def tick_ParallelAll(self):
        statuses = [self.done.get(child) or child.tick() for child in self.children]
        self.done = {c: status for c, status in zip(self.children, statuses, strict=True) if status in (S, F)}
        if R in statuses:
            return R
        return self.finish(
            K if set(statuses) == {K} else F if statuses.count(F) >= self.threshold("max_failures", 1) else S
        )

    def tick_IfThenElse(self):
        if not self.index:
            self.index = {R: 0, S: 1, F: 2}[self.children[0].tick()]
        if self.index == len(self.children):
            self.index = 0
            return F
        return self.branch(self.index) if self.index else R

    def tick_WhileDoElse(self):
        status = self.children[0].tick()
        return R if status == R else self.branch({S: 1, F: 2}[status])

    def tick_Switch(self):
        cases = [self.port(f"case_{number}") for number in range(1, len(self.children))]
        return self.branch([*cases, self.port("variable")].index(self.port("variable")))

    def tick_TryCatch(self):
        if self.index != -1:
            status = self.in_order(S, children=self.children[:-1])
            if status != F:
                return status
            self.index = -1
        return self.through(self.children[-1], {S: F, K: F})

    def tick_SubTree(self):
        return self.through()

    tick_SubTreePlus = tick_SubTree

    def tick_Inverter(self):
        return self.through(swaps={S: F, F: S})

    def tick_ForceSuccess(self):
        return self.through(swaps={F: S})

    def tick_ForceFailure(self):
        return self.through(swaps={S: F})

    def tick_KeepRunningUntilFailure(self):
        return self.through(swaps={S: R, K: R})

    def tick_Repeat(self):
        return self.rounds(self.port("num_cycles"), S)

    def tick_RetryUntilSuccessful(self):
        return self.rounds(self.port("num_attempts"), F)

    def tick_Timeout(self):
        return self.finish(F) if self.waited("msec") and self.port("msec") else self.through()

    def tick_Delay(self):
        return self.through() if self.waited("delay_msec") else R

    def tick_Sleep(self):
        return S if self.waited("msec") else R

    def tick_RunOnce(self):
        if self.result:
            return self.result if self.port("then_skip") == "false" else K
        status = self.through()
        self.result = status if status in (S, F) else None
        return status

    def tick_Precondition(self):
        if not self.index and not self.board.evaluate(self.ports["if"]):
            return self.port("else", F)
        self.index = 1
        return self.through()

    def tick_BlackboardCheckInt(self):
        if self.port("value_A") == self.port("value_B"):
            return self.through()
        return self.finish(self.port("return_on_mismatch", F))

    def tick_LoopInt(self):
        items, child = self.ports["queue"].split(";"), self.children[0]
        if self.status == IDLE and not self.is_overlapped:
            self.index = 0
        if child.status != R:
            if self.index == len(items):
                return self.finish(self.port("if_empty", S), self.index)
            self.board[self.ports["value"][1:-1]] = int(items[self.index])
            self.index += 1
        status = child.tick()
        if status != R:
            child.reset()
        return self.finish(F, self.index) if status == F else R

    def tick_AlwaysSuccess(self):
        return S

    def tick_AlwaysFailure(self):
        return F

    def tick_Script(self):
        self.script("code")
        return S

    def tick_ScriptCondition(self):
        return S if self.board.evaluate(self.ports["code"]) else F

    def tick_SetBlackboard(self):
        self.board[self.ports["output_key"].strip("{}")] = self.port("value")
        return S

    def overlapping(self, blocks):
        statuses = set()
        for number, child in enumerate(self.children):
            child.is_overlapped = True
            status = child.tick()
            statuses.add(status)
            if status == F:
                return self.finish(F)
            if status == R and blocks and number >= self.index:
                self.index = number
                return R
        return R if R in statuses and not blocks else self.finish(K if statuses == {K} else S)

    def tick_PipelineSequence(self):
        return self.overlapping(blocks=True)

    def tick_NonblockingSequence(self):
        return self.overlapping(blocks=False)

    def tick_RecoveryNode(self):
        while True:
            child = self.children[self.index]
            status = child.tick()
            if status == R:
                return R
            child.reset()
            if self.index == 0 and (status != F or self.count >= self.port("number_of_retries", 1)):
                return self.finish(status)
            if self.index == 1 and status != S:
                return self.finish(F)
            self.count += self.index
            self.index = 1 - self.index

    def tick_RoundRobin(self):
        wraps = self.port("wrap_around") != "false"
        skipped = 0
        while self.count + skipped < len(self.children):
            status = self.children[self.index].tick()
            if status == R:
                return R
            self.index = (self.index + 1) % len(self.children)
            skipped += status == K
            if self.index == 0 and not wraps:
                break
            if status == S:
                return self.finish(S, self.index)
            self.count += status == F
        return self.finish(K if skipped == len(self.children) else F)

    def tick_RateController(self):
        if self.status == IDLE:
            self.deadline = self.machine.now
        if self.machine.now < self.deadline:
            return R
        status = self.through()
        if status == S:
            self.deadline = self.machine.now + 1 / Fraction(self.ports.get("hz", 10))
        return status

    def tick_SingleTrigger(self):
        return F if self.status in (S, F) else self.through()
