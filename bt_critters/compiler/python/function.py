"""The Python back end: a Plan as one function, `tick(agent, dt)`."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

from bt_critters.base.collector import without_collection
from bt_critters.compiler import life_cycle
from bt_critters.compiler.blame import blame, rescued
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.operations import drop
from bt_critters.compiler.plan import (
    Act,
    Assign,
    Branch,
    Call,
    Drop,
    Finish,
    Halt,
    Jump,
    Plan,
    Rescue,
    Routine,
    Run,
    Send,
    Site,
    Start,
    Statement,
)
from bt_critters.compiler.python.halts import PythonHalts
from bt_critters.compiler.python.structuring import BlockCode, IfGoto, Loop, Scope, SetGoto, structure
from bt_critters.compiler.python.values import LOAD, STORE
from bt_critters.compiler.values import Device, group_written, lift
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status

TICK_FILENAME = "<behaviour tree>"
# What an agent's `_dt` holds during a tick that may call a leaf, and after one that raised.
TICKING, INTERRUPTED = None, ...

# Holds no text of the author's. `pass` marks where the tree's own statements go.
_FRAME = """
def tick(agent, dt=1):
    'Advance the clock by `dt`, run the tree once, and give its answer.'
    if dt != agent._dt:
        # A host passes each frame's time to all its agents, so the last one has usually worked it out.
        latest = latest_frame[0]
        if dt == latest[0] and type(agent._dt) is float:
            agent._dt, agent._step, agent.dt = latest
        else:
            latest_frame[0] = agent._prepare(dt)
    agent._clock += agent._step
    state = agent._state
    blackboard = agent.blackboard
    shared = agent.shared
    notes = agent._trace.begin(agent._clock, agent._state)
    counts = agent._trace.counts
    try:
        pass
    except BaseException as error:
        agent._dt = ...
        try:
            blame(error)
        finally:
            agent._recover(error)
        raise
"""
_ROUTINE = """
def routine(agent, state, notes=None, counts=None):
    blackboard = agent.blackboard
    shared = agent.shared
"""
_GUEST_FRAME = """
def tick(agent, state, notes=None, counts=None):
    blackboard = agent.blackboard
    shared = agent.shared
    try:
        pass
    except BaseException as error:
        blame(error)
        raise
"""
_FIRST_SITE_LINE = _FRAME.count("\n") + 1


@without_collection()
def compile_tick(plan: Plan, is_guest: bool = False) -> Callable[..., Status]:
    """Each statement's line number stands for its Site, from which `blame` finds the author's line.

    A guest's function takes its slots in place of `dt`, and runs within its holder's tick.
    """
    for leaf in plan.leaves.values():
        if leaf.style is Style.VECTORIZED:
            raise ValueFault(f"the leaf `{leaf.name}` is vectorized", "use tree.spawn_many(n)")
    writer = _Writer(plan, is_guest)
    start = [] if is_guest else writer.set_dt(writer.constant(TICKING))
    body = writer.scope(structure(plan.blocks))
    module = ast.parse(_GUEST_FRAME if is_guest else _FRAME)
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    guarded = function.body[-1]
    assert isinstance(guarded, ast.Try)
    guarded.body = [*start, *body]
    function.body = [each for each in function.body if not _sets_unused_local(each, writer.used)]
    module.body += [*map(writer.routine, plan.routines), *writer.definitions]
    plan.noted_types = writer.noted_types
    namespace: dict[str, Any] = writer.namespace | {
        "latest_frame": [(math.nan,)],
        "blame": partial(blame, plan.definition, writer.sites),
    }
    exec(compile(module, TICK_FILENAME, "exec"), namespace)
    tick: Callable[..., Status] = namespace["tick"]
    return tick


def _sets_unused_local(statement: ast.stmt, used: set[str]) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name not in used
    return False


def _locked_site(statement: Statement) -> Site | None:
    return statement.site if isinstance(statement, Assign) and statement.is_locked else None


class _Writer(PythonHalts):
    def __init__(self, plan: Plan, is_guest: bool) -> None:
        super().__init__(plan)
        self.sites: dict[int, Site] = {}
        self._has_leaves = bool(plan.leaves or plan.reception)
        self._routines = {routine: f"routine_{number}" for number, routine in enumerate(plan.routines)}
        self._is_in_routine = is_guest

    def set_dt(self, value: ast.expr) -> list[ast.stmt]:
        """Only a leaf could use the agent in the middle of its tick."""
        return [self.assign(self.attribute(self.name("agent"), "_dt", STORE), value)] * self._has_leaves

    def routine(self, routine: Routine) -> ast.stmt:
        self._is_in_routine, self.used = True, set()
        function, body = ast.parse(_ROUTINE).body[0], self.scope(structure(routine.blocks))
        assert isinstance(function, ast.FunctionDef)
        function.name = self._routines[routine]
        function.body = [each for each in function.body if not _sets_unused_local(each, self.used)] + body
        return function

    def scope(self, scope: Scope) -> list[ast.stmt]:
        written: list[ast.stmt] = []
        for item in scope.items:
            match item:
                case BlockCode(block=block):
                    for site, run in groupby(block.statements, _locked_site):
                        written += (self._locked if site else self._statements)(list(run))
                    written += self._exit(item)
                case SetGoto(block=block):
                    written.append(self.assign(self.name("goto", STORE), self.constant(block.number)))
                case IfGoto(block=block, body=body):
                    written.append(self.branch(self._goto_is(ast.Eq(), block.number), self.scope(body)))
                case Loop(top=top, body=body):
                    rounds = self.scope(body)
                    rounds.append(self.branch(self._goto_is(ast.NotEq(), top.number), [ast.Break(**self.at)]))
                    written.append(ast.While(self.constant(True), rounds, [], **self.at))
        return written

    def _statements(self, statements: Iterable[Statement]) -> list[ast.stmt]:
        return [each for statement in statements for each in self._statement(statement)]

    def _locked(self, run: list[Statement]) -> list[ast.stmt]:
        """Every `set` takes the locks in the order of the groups' names."""
        groups = sorted({group_written(each.target) for each in run if isinstance(each, Assign)} - {""})
        body = self._statements(run)
        locks = [ast.withitem(self.attribute(self.group(name), "_lock")) for name in groups]
        return [ast.With(locks, body, **self.at)]

    def _move_to(self, site: Site) -> None:
        line = _FIRST_SITE_LINE + len(self.sites)
        self.sites[line] = site
        self.at = {"lineno": line, "col_offset": 0}

    def _statement(self, statement: Statement) -> list[ast.stmt]:
        self._move_to(statement.site)
        if isinstance(statement, Assign):
            target = statement.target
            if isinstance(target, Device):
                return [self.run(self.device("write", target.name, (statement.value, *target.arguments)))]
            return [self.assign(self.value(target, STORE), self.number(statement.value))]
        if isinstance(statement, Start):
            return self._start(statement)
        if isinstance(statement, Halt):
            return self.halt(statement)
        if isinstance(statement, Send):
            return [self.run(self._send(statement))]
        if isinstance(statement, Drop):
            several = self.run(self.call(self.refer(drop), [], (statement.queue, statement.count)))
            one = self.run(self.call(self.attribute(self.value(statement.queue), "popleft"), []))
            return [self.branch(self.test(statement.count == 1), [one], [several])]
        if statement.value is None:
            event = self.constant(statement.event)
            count = ast.Subscript(self.name("counts"), event, STORE, **self.at)
            return [self.run(self.note(event)), ast.AugAssign(count, ast.Add(), self.constant(1), **self.at)]
        return [self.run(self.record(statement.event, self.value(statement.value), statement.value.type))]

    def _send(self, send: Send) -> ast.expr:
        to, values = send.to, ast.Tuple([self.number(value) for value in send.values], LOAD, **self.at)
        receiver = (
            self.name("agent") if to is None else self.group(to) if isinstance(to, str) else self.value(to)
        )
        return self.call(
            self.attribute(self.name("agent"), "_send"), [receiver, self.refer(send.event), values]
        )

    def _start(self, start: Start) -> list[ast.stmt]:
        """For an Action, `life_cycle.begin` in line."""
        leaf, agent, slot = start.leaf, [self.name("agent")], self.slot(start.slot.number, STORE)
        if leaf.style is not Style.CLASS:
            return [
                self.assign(slot, self.call(self.refer(leaf.target), agent, start.arguments, start.keywords))
            ]
        made = self.call(self.refer(leaf.target), [])
        if not hasattr(leaf.target, "start"):
            return [self.assign(slot, made)]
        given = (start.arguments, start.keywords) if leaf.start_takes_arguments else ((), ())
        return [
            self.assign(self.name("action", STORE), made),
            self.run(self.call(self.attribute(self.name("action"), "start"), agent, *given)),
            self.assign(slot, self.name("action")),
        ]

    def _exit(self, code: BlockCode) -> list[ast.stmt]:
        way_out = code.block.exit
        if isinstance(way_out, Finish):
            returned = ast.Return(self.refer(way_out.status), **self.at)
            if self._is_in_routine:
                return [returned]
            noted = self.assign(
                self.attribute(self.name("agent"), "_is_running", STORE),
                self.constant(way_out.status is RUNNING),
            )
            return [*self.set_dt(self.name("dt")), noted, returned]
        outcomes = [self.scope(outcome) for outcome in code.outcomes]
        if isinstance(way_out, Jump):
            return outcomes[0]
        self._move_to(way_out.site)
        if isinstance(way_out, Branch):
            return [self.branch(self.test(way_out.condition), *outcomes)]
        if isinstance(way_out, Run):
            return [
                self.branch(
                    self.compare(self._run(way_out.routine), ast.Is(), self.refer(SUCCESS)), *outcomes
                )
            ]
        if isinstance(way_out, Rescue):
            return self._rescue(way_out, outcomes)
        if isinstance(way_out, Act):
            answer = self.device("act", way_out.action, (lift(way_out.forced), *way_out.arguments))
            return [self._keep(answer), self._follow(outcomes)]
        return self._call(way_out, outcomes)

    def _run(self, routine: Routine) -> ast.expr:
        passed = ("agent", "state", *(("notes", "counts") if self._plan.events else ()))
        return self.call(self.name(self._routines[routine]), [*map(self.name, passed)])

    def _rescue(self, rescue: Rescue, outcomes: list[list[ast.stmt]]) -> list[ast.stmt]:
        described = self.call(self.refer(partial(rescued, self.sites, rescue)), [self.name("raised")])
        handling = [
            self.assign(self.value(rescue.caught, STORE), described),
            self.branch(self.value(rescue.caught), [self._keep(self.constant(None))], [ast.Raise(**self.at)]),
        ]
        handler = ast.ExceptHandler(self.refer(Exception), "raised", handling, **self.at)
        following = outcomes[-1]
        for answer, outcome in zip(rescue.answers, outcomes, strict=False):
            following = [self.branch(self._answer_is(answer), outcome, following)]
        return [ast.Try([self._keep(self._run(rescue.routine))], [handler], [], [], **self.at), *following]

    def _call(self, call: Call, outcomes: list[list[ast.stmt]]) -> list[ast.stmt]:
        if call.slot is not None and call.leaf.style is Style.GENERATOR:
            return [self._advance(call.slot.number), self._follow(outcomes, self._answer_is(SUCCESS))]
        leaf = (
            self.refer(call.leaf.target)
            if call.slot is None
            else self.attribute(self.slot(call.slot.number), "update")
        )
        keywords = call.leaf.keywords_needed(len(call.arguments), call.keywords)
        called = self._keep(self.call(leaf, [self.name("agent")], call.arguments, keywords))
        if call.slot is None:
            return [called, self._follow(outcomes)]
        where = [self.name("agent"), self.name("state"), self.constant(call.slot.number)]
        ended = self.call(self.refer(life_cycle.end), [*where, self.name("answer")])
        return [called, self._follow(outcomes, self.compare(ended, ast.Is(), self.refer(SUCCESS)))]

    def _advance(self, slot: int) -> ast.stmt:
        """`life_cycle.advance` in line, so that a bare `yield` costs no further call."""

        def ask(function: object, local: str) -> ast.expr:
            return self.call(
                self.refer(function), [self.name("state"), self.constant(slot), self.name(local)]
            )

        resumed = self._keep(self.call(self.refer(next), [self.slot(slot)]))
        stopped = ast.ExceptHandler(
            self.refer(StopIteration), "stop", [self._keep(ask(life_cycle.returned, "stop"))], **self.at
        )
        yielded = ast.IfExp(
            self._answer_is(None), self.refer(RUNNING), ask(life_cycle.yielded, "answer"), **self.at
        )
        return ast.Try([resumed], [stopped], [self._keep(yielded)], [], **self.at)

    def _keep(self, answer: ast.expr) -> ast.stmt:
        return self.assign(self.name("answer", STORE), answer)

    def _follow(self, outcomes: list[list[ast.stmt]], succeeded: ast.expr | None = None) -> ast.stmt:
        """Branch on a leaf's answer. The usual answers are told apart without a call."""
        if succeeded is None:
            unusual = [
                self._answer_is(False, ast.IsNot()),
                self._answer_is(FAILURE, ast.IsNot()),
                self.call(self.refer(life_cycle.to_status), [self.name("answer")]),
            ]
            usual = [self._answer_is(success) for success in (SUCCESS, None, True)]
            succeeded = self._logical("or", [*usual, self._logical("and", unusual)])
        finished = self.branch(succeeded, outcomes[SUCCESS], outcomes[FAILURE])
        return self.branch(self._answer_is(RUNNING), outcomes[RUNNING], [finished])

    def _answer_is(self, answer: Status | bool | None, operator: ast.cmpop | None = None) -> ast.expr:
        expected = self.refer(answer) if isinstance(answer, Status) else self.constant(answer)
        return self.compare(self.name("answer"), operator or ast.Is(), expected)

    def _goto_is(self, operator: ast.cmpop, number: int) -> ast.expr:
        return self.compare(self.name("goto"), operator, self.constant(number))
