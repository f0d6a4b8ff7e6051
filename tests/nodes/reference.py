"""The language as the manual describes it, interpreted as plainly as possible.

Each run of a node is a generator, which yields for "running" and returns the node's answer.
"""

import bt_critters as bt

S, F, R = bt.SUCCESS, bt.FAILURE, bt.RUNNING
LISTS = ("sequence", "selector", "reactive_sequence", "reactive_selector", "parallel", "utility")
ANSWERS = {"invert": {S: F, F: S}, "force_success": {S: S, F: S}, "force_failure": {S: F, F: F}}


def _nodes_in(value, key):
    if isinstance(value, dict):
        return value.values() if key == "cases" else [value]
    return value if isinstance(value, list) else []


class Mail:
    """All the events of one kind that were ever sent. Those from `fresh` up to `arrived` are news."""

    def __init__(self):
        self.events, self.fresh, self.arrived, self.taken, self.is_held = [], 0, 0, 0, False


class Reference:
    """Stands for an agent of the tree in `file`, which is parsed YAML."""

    def __init__(self, file, leaves, context):
        self.leaves, self.context, self.blackboard = leaves, context, dict(file["blackboard"])
        self.mail = {name: Mail() for name in file["events"]}
        self.now = self.turn = 0
        self.is_halted = self.cannot_wait = False
        self.root = Node(self, file["tree"], None)

    @property
    def is_idle(self):
        return not (self.root.run or self.root.is_waiting or self.is_halted)

    def send(self, event, **fields):
        self.mail[event].events.append(fields)

    def tick(self):
        self.now += 1
        self._begin_turn()
        try:
            if self.is_halted:
                self.is_halted = not self.root.clean()
                return R if self.is_halted else F
            status = self.root.tick()
        except OSError:
            self.halt()
            raise
        for mail in self.mail.values():
            mail.fresh, mail.is_held = mail.fresh if mail.is_held else mail.arrived, False
        return status

    def halt(self):
        self.root.halt()
        self._begin_turn()
        try:
            self.is_halted = not self.root.clean()
        except OSError:
            self.halt()
            raise

    def leave(self):
        """What a reset or a removal does before all else."""
        self.cannot_wait = True
        self.halt()

    def _begin_turn(self):
        self.turn += 1
        for mail in self.mail.values():
            mail.arrived = len(mail.events)


class Node:
    def __init__(self, agent, written, parent, is_clean_up=False):
        self.agent, self.written, self.parent, self.is_clean_up = agent, written, parent, is_clean_up
        self.kind, self.value = ("finally", None) if "finally" in written else next(iter(written.items()))
        below = [{key: it for key, it in written.items() if key not in ("finally", "when")}]
        if self.kind != "finally":
            below = [each for key, it in written.items() for each in _nodes_in(it, key)]
        self.children = [Node(agent, each, self) for each in below]
        self.clean_up = Node(agent, written["finally"], self, True) if "finally" in written else None
        self.run = self.answer = self.action = self.current = self.cleaned_in = None
        self.is_entered = self.is_due = self.has_raised = self.is_waiting = self.has_contested = False
        self.fields, self.next_event, self.only_tried_in = {}, 0, set()

    # The tree's shape

    def walk(self, with_clean_ups=False):
        yield self
        for child in (*self.children, *filter(None, [with_clean_ups and self.clean_up])):
            yield from child.walk(with_clean_ups)

    def lineage(self):
        """Itself and those above it, up to the root of the tree or of its clean-up."""
        return [self, *(self.parent.lineage() if self.parent and not self.is_clean_up else ())]

    def is_test(self):
        tests = [child.is_test() for child in self.children]
        if "when" in self.written or self.kind == "check":
            return True
        if self.kind in ("finally", "invert"):
            return tests[0] and (self.kind == "finally" or all(node.kind != "do" for node in self.walk()))
        return (self.kind.endswith("sequence") and any(tests)) or (
            self.kind.endswith("selector") and all(tests)
        )

    def guards(self, child):
        """Whether a test of this node's has just passed whenever it starts `child`."""
        earlier = self.children[: self.children.index(child)]
        if self.kind.endswith("sequence"):
            return any(each.is_test() for each in earlier)
        if self.kind in ("if", "switch"):
            return len(earlier) < len(self.written.get("cases", "1"))
        return self.kind in ("while", "on")

    def contests(self):
        """For each reactive node above: its child on the way here, and whether a guard follows that."""
        found, is_guarded = [], False
        for branch in self.lineage()[:-1]:
            above, is_guarded = branch.parent, is_guarded or "when" in branch.written
            if above.kind == "utility" or (
                above.kind.startswith("reactive") and branch is not above.children[-1]
            ):
                found.insert(0, (branch, is_guarded or above.kind == "utility"))
            is_guarded = is_guarded or above.guards(branch)
        return found

    def rivals(self):
        siblings = self.parent.children
        later = siblings[siblings.index(self) + 1 :]
        return [each for each in siblings if each is not self] if self.parent.kind == "utility" else later

    def evaluate(self, text):
        agent, node, fields = self.agent, self, {}
        while node := node.parent:
            fields = node.fields | fields
        leaves = {name: lambda *given, leaf=leaf: leaf(agent, *given) for name, leaf in agent.leaves.items()}
        return eval(str(text), {"now": agent.now, **leaves, **agent.blackboard, **fields})

    # Running, halting and cleaning up

    def tick(self):
        """A node that waits for a clean-up does nothing else, and keeps any answer until that is over."""
        self.is_waiting = self.is_waiting and not self.clean()
        if not self.is_waiting and self.answer is None:
            self.answer = self.go_on()
        if self.is_waiting:
            for mail in self.listened_to():
                mail.is_held |= mail.arrived > mail.fresh
        if self.is_waiting or self.answer is None:
            return R
        answer, self.run, self.answer, self.current = self.answer, None, None, None
        return answer

    def go_on(self):
        if "when" in self.written and not self.evaluate(self.written["when"]):
            self.guard_failed()
            self.stop(self)
            return F
        self.run = self.run or getattr(self, "decorate" if self.kind in ANSWERS else f"{self.kind}_")()
        try:
            return next(self.run)
        except StopIteration as end:
            return end.value

    def listened_to(self):
        return {node.mail() for node in self.walk(with_clean_ups=True) if node.kind in ("on", "wait_for")}

    def halt_actions(self):
        for node in self.walk():
            if action := node.action:
                node.action = None
                action.halt(self.agent)

    def halt(self):
        self.halt_actions()
        for node in self.walk():
            node.is_due |= node.is_entered
            node.run = node.answer = node.current = None
            node.is_entered = node.is_waiting = False

    def clean(self):
        """Give each clean-up that is due here its one tick of this turn. True if none is left."""
        if not all([child.clean() for child in self.children]):  # noqa: C419
            return False
        if self.is_due and not self.has_raised:
            if self.cleaned_in == self.agent.turn:
                return False
            self.has_raised = True
            if self.clean_up.tick() is R and not self.agent.cannot_wait:
                self.has_raised, self.cleaned_in = False, self.agent.turn
                return False
        if self.is_due:
            self.clean_up.halt()
            if not self.clean_up.clean():
                return False
        self.is_due = self.has_raised = False
        return True

    def stop(self, child):
        child.halt()
        self.is_waiting = not child.clean() or self.is_waiting

    def finish(self, child):
        while (answer := child.tick()) is R:
            yield
        return answer

    # Halting first

    def guard_failed(self):
        """The steps under it go back to halting first."""
        for node in self.walk() if self.contests() else ():
            node.only_tried_in.clear()

    def may_step(self, is_action=False):
        """Halt what this step's branch would displace. False while a clean-up is then unfinished."""
        for branch, is_guarded in self.contests():
            above, rivals = branch.parent, branch.rivals()
            rival = above.current if above.current in rivals else None
            may_owe = any(node.clean_up for each in rivals for node in each.walk())
            is_contested = (rival or (may_owe and branch.has_contested)) and (is_action or may_owe)
            if is_guarded and is_contested and branch not in self.only_tried_in:
                self.only_tried_in.add(branch)
                branch.has_contested = True
                if rival and any(node.is_due or node.is_entered for node in rival.walk()):
                    above.current = None
                    above.stop(rival)
                elif rival and is_action:
                    rival.halt_actions()
        return not any(branch.parent.is_waiting for branch, _ in self.contests())

    def give_over_to(self, child, answer):
        if child.has_contested and not self.is_waiting:
            child.has_contested = False
            for node in child.walk():
                if child in node.only_tried_in:
                    node.only_tried_in.clear()
        if self.current in child.rivals():
            self.stop(self.current)
        self.current = child if answer is R else None

    # The kinds

    def finally_(self):
        self.is_entered = True
        answer = yield from self.finish(self.children[0])
        self.stop(self)
        return answer

    def sequence_(self, carry_on=S):
        for child in self.children:
            if (answer := (yield from self.finish(child))) is not carry_on:
                self.test_failed(child, answer)
                return answer
        return carry_on

    def selector_(self):
        return self.sequence_(F)

    def test_failed(self, child, answer):
        if answer is F and self.kind.endswith("sequence") and child.is_test() and self.contests():
            for later in self.children[self.children.index(child) + 1 :]:
                later.guard_failed()

    def reactive_sequence_(self):
        return self.compete(lambda: self.children, S)

    def reactive_selector_(self):
        return self.compete(lambda: self.children, F)

    def utility_(self):
        def rank(child):
            return -self.evaluate(child.written["score"]), child is not self.current

        return self.compete(lambda: sorted(self.children, key=rank), F)

    def compete(self, order, carry_on):
        while True:
            answer = carry_on
            for child in order():
                if self.is_waiting:
                    answer = R
                    break
                if (answer := child.tick()) is not carry_on:
                    self.test_failed(child, answer)
                    self.give_over_to(child, answer)
                    break
                if child is self.current:
                    self.current = None
            if answer is not R:
                return answer
            yield

    def if_(self):
        return self.choose(lambda: 0 if self.evaluate(self.value) else 1)

    def switch_(self):
        cases = [*self.written["cases"]]
        return self.choose(lambda: [*cases, value := self.evaluate(self.value)].index(value))

    def choose(self, position):
        while True:
            chosen = [*self.children, None][position()]
            for child in self.children:
                if child is not chosen and self.guards(child) and self.contests():
                    child.guard_failed()
            if self.current not in (chosen, None):
                self.stop(self.current)
            self.current = chosen
            if chosen is None:
                return F
            if not self.is_waiting and (answer := chosen.tick()) is not R:
                return answer
            yield

    def parallel_(self):
        answers, needed = dict.fromkeys(self.children, R), self.written.get("successes", len(self.children))
        while True:
            # Children that listen for the same event each get to take it.
            heard = [mail for child in self.children for mail in child.listened_to()]
            taken = {mail: [mail.taken] for mail in heard if heard.count(mail) > 1}
            for child in self.children:
                answers[child] = child.tick() if answers[child] is R else answers[child]
                for mail, so_far in taken.items():
                    so_far.append(mail.taken)
                    mail.taken = max(so_far) if child is self.children[-1] else so_far[0]
            has_failed = F in answers.values()
            if has_failed or [*answers.values()].count(S) >= needed:
                for child in self.children:
                    self.stop(child)
                return F if has_failed else S
            yield

    def decorate(self):
        return ANSWERS[self.kind][(yield from self.finish(self.children[0]))]

    def repeat_(self, again=S):
        for left in reversed(range(self.value)):
            if (answer := (yield from self.finish(self.children[0]))) is not again or not left:
                return answer
            yield
        return again

    def retry_(self):
        return self.repeat_(F)

    def while_(self):
        while self.evaluate(self.value):
            if (yield from self.finish(self.children[0])) is F:
                return F
            yield
        if self.contests():
            self.children[0].guard_failed()
        return S

    def timeout_(self):
        deadline = self.agent.now + self.evaluate(self.value)
        while (answer := self.children[0].tick()) is R:
            if self.agent.now >= deadline:
                self.stop(self.children[0])
                return F
            yield
        return answer

    def wait_(self):
        deadline = self.agent.now + self.value
        while self.agent.now < deadline:
            yield
        return S

    def check_(self):
        yield from ()
        return S if self.evaluate(self.value) else F

    def set_(self):
        while not self.may_step():
            yield
        name, value = self.value.split(" = ")
        self.agent.blackboard[name] = self.evaluate(value)
        return S

    def send_(self):
        while not self.may_step():
            yield
        name, _, value = self.value.partition("(")
        self.agent.send(name, **({"amount": self.evaluate(value[:-1])} if value else {}))
        return S

    def do_(self):
        name, _, arguments = self.value[:-1].partition("(")
        leaf, agent = self.agent.leaves[name], self.agent
        is_action = isinstance(leaf, type)
        while True:
            answer = R
            if self.action or self.may_step(is_action):
                given = self.evaluate(f"({arguments},)")
                if is_action and not self.action:
                    (action := leaf()).start(agent, *given)
                    self.action = action
                answer = (self.action.update if is_action else leaf)(agent, *given)
            if answer is not R:
                if action := self.action:
                    self.action = None
                    action.finish(agent, answer)
                return answer
            yield

    def mail(self):
        return self.agent.mail[self.value.partition("(")[0]]

    def wait_for_(self):
        mail = self.mail()
        while (number := max(mail.fresh, mail.taken)) >= mail.arrived:
            yield
        mail.taken = number + 1
        if "(" in self.value:
            self.agent.blackboard["got"] = mail.events[number]["amount"]
        return S

    def on_(self):
        mail, (child,), answer = self.mail(), self.children, F
        if max(self.next_event, mail.fresh) >= mail.arrived and self.contests():
            child.guard_failed()
        self.next_event = max(self.next_event, mail.fresh)
        while self.next_event < mail.arrived:
            self.fields = mail.events[self.next_event]
            self.next_event += 1
            mail.taken = max(mail.taken, self.next_event)
            while (answer := child.tick()) is R:
                # An event whose handling is held up by a clean-up has not had its turn yet.
                is_held_up = any(branch.parent.is_waiting for branch, _ in self.contests())
                may_restart = self.written.get("restart") and not is_held_up
                if not (may_restart and self.next_event < mail.arrived):
                    yield
                if may_restart and self.next_event < mail.arrived:
                    self.stop(child)
                    if self.is_waiting:
                        yield
                    break
        return answer
