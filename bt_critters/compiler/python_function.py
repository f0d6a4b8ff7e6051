"""The Python back end: a Plan as one function, `tick(agent, dt)`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from bt_critters.compiler import life_cycle
from bt_critters.compiler.blame import blame
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import (
    Act,
    Assign,
    Branch,
    Call,
    Finish,
    Halt,
    Jump,
    Plan,
    Site,
    Start,
    Statement,
)
from bt_critters.compiler.python_values import STORE, PythonValues
from bt_critters.compiler.structuring import Code, IfGoto, Loop, Scope, SetGoto, structure
from bt_critters.compiler.values import Device, lift
from bt_critters.model.status import FAILURE, RUNNING, SUCCESS, Status

TICK_FILENAME = "<behaviour tree>"

# Holds no text of the author's. `pass` marks where the tree's own statements go.
_FRAME = """
def tick(agent, dt=1):
    'Advance the clock by `dt`, run the tree once, and give its answer.'
    if dt != agent._dt:
        agent._prepare(dt)
    agent._clock += agent._step
    state = agent._state
    blackboard = agent.blackboard
    shared = agent.shared
    notes = agent._trace.begin(agent._clock)
    counts = agent._trace.counts
    try:
        pass
    except BaseException as error:
        agent._interrupt()
        blame(error)
        raise
"""
_FIRST_SITE_LINE = _FRAME.count("\n") + 1
_MOST_HALTS_IN_LINE = 4


def compile_tick(plan: Plan) -> Callable[..., Status]:
    """Each statement's line number stands for its Site, from which `blame` finds the author's line."""
    writer = _Writer(plan)
    body = writer.scope(structure(plan.blocks))
    module = ast.parse(_FRAME)
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    guarded = function.body[-1]
    assert isinstance(guarded, ast.Try)
    guarded.body = body
    function.body = [
        statement for statement in function.body if not _sets_unused_local(statement, writer.used)
    ]
    namespace = writer.namespace | {"BaseException": BaseException, "blame": partial(blame, writer.sites)}
    exec(compile(module, TICK_FILENAME, "exec"), namespace)
    tick: Callable[..., Status] = namespace["tick"]
    return tick


def _sets_unused_local(statement: ast.stmt, used: set[str]) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name not in used
    return False


class _Writer(PythonValues):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.sites: dict[int, Site] = {}
        self._plan = plan
        self._halt_tables: dict[tuple[int, bool], tuple[Any, ...]] = {}

    def scope(self, scope: Scope) -> list[ast.stmt]:
        written: list[ast.stmt] = []
        for item in scope.items:
            match item:
                case Code(block=block):
                    for statement in block.statements:
                        written += self._statement(statement)
                    written += self._exit(item)
                case SetGoto(block=block):
                    written.append(self._assign(self.name("goto", STORE), self.constant(block.number)))
                case IfGoto(block=block, body=body):
                    written.append(self._if(self._goto_is(ast.Eq(), block.number), self.scope(body)))
                case Loop(top=top, body=body):
                    rounds = self.scope(body)
                    rounds.append(self._if(self._goto_is(ast.NotEq(), top.number), [ast.Break(**self.at)]))
                    written.append(ast.While(self.constant(True), rounds, [], **self.at))
        return written

    def _move_to(self, site: Site) -> None:
        line = _FIRST_SITE_LINE + len(self.sites)
        self.sites[line] = site
        self.at = {"lineno": line, "col_offset": 0}

    def _statement(self, statement: Statement) -> list[ast.stmt]:
        self._move_to(statement.site)
        if isinstance(statement, Assign):
            target = statement.target
            if isinstance(target, Device):
                return [self._run(self.device("write", target.name, (*target.arguments, statement.value)))]
            return [self._assign(self.value(target, STORE), self.value(statement.value))]
        if isinstance(statement, Start):
            return [self._start(statement)]
        if isinstance(statement, Halt):
            return self._halt(statement)
        if statement.value is None:
            event = self.constant(statement.event)
            count = ast.Subscript(self.name("counts"), event, STORE, **self.at)
            return [self._run(self.note(event)), ast.AugAssign(count, ast.Add(), self.constant(1), **self.at)]
        return [self._run(self.record(statement.event, self.value(statement.value), statement.value.type))]

    def _start(self, start: Start) -> ast.stmt:
        function, leading = self.refer(start.leaf.target), [self.name("agent")]
        if start.leaf.style is Style.CLASS:
            started = self.call(
                self.refer(life_cycle.begin),
                [self.refer(start.leaf), *leading],
                start.arguments,
                start.keywords,
            )
        else:
            started = self.call(function, leading, start.arguments, start.keywords)
        return self._assign(self.slot(start.slot.number, STORE), started)

    def _halt(self, halt: Halt) -> list[ast.stmt]:
        owner = [self.name("agent"), self.name("state")]
        first = halt.places[0].index
        if halt.pointer is None:
            actions, slots = self._plan.spans[first]
            if len(actions) + len(slots) <= _MOST_HALTS_IN_LINE:
                halts = [
                    self._if(
                        self.compare(self.slot(action), ast.IsNot(), self.refer(life_cycle.IDLE)),
                        [
                            self._run(
                                self.call(self.refer(life_cycle.halt_action), [*owner, self.constant(action)])
                            )
                        ],
                    )
                    for action in actions
                ]
                return [*halts, *(self._assign(self.slot(slot, STORE), self.constant(0)) for slot in slots)]
            halter = self.refer(self._halter(first, halt.actions_only))
        else:
            key = (first, halt.actions_only)
            if key not in self._halt_tables:
                self._halt_tables[key] = (
                    None,
                    *(self._halter(place.index, halt.actions_only) for place in halt.places),
                )
            halter = ast.Subscript(
                self.refer(self._halt_tables[key]), self.value(halt.pointer), ast.Load(), **self.at
            )
        return [self._run(self.call(halter, owner))]

    def _halter(self, place: int, actions_only: bool) -> Callable[[Any, list[Any]], None]:
        actions, slots = self._plan.spans[place]
        return life_cycle.halter(actions, range(0) if actions_only else slots)

    def _exit(self, code: Code) -> list[ast.stmt]:
        way_out = code.block.exit
        if isinstance(way_out, Finish):
            return [ast.Return(self.refer(way_out.status), **self.at)]
        outcomes = [self.scope(outcome) for outcome in code.outcomes]
        if isinstance(way_out, Jump):
            return outcomes[0]
        self._move_to(way_out.site)
        if isinstance(way_out, Branch):
            return [self._if(self.test(way_out.condition), *outcomes)]
        if isinstance(way_out, Act):
            return self._follow(
                self.device("act", way_out.action, (lift(way_out.forced), *way_out.arguments)), outcomes
            )
        return self._call(way_out, outcomes)

    def _call(self, call: Call, outcomes: list[list[ast.stmt]]) -> list[ast.stmt]:
        agent = self.name("agent")
        if call.slot is None:
            return self._follow(
                self.call(self.refer(call.leaf.target), [agent], call.arguments, call.keywords), outcomes
            )
        where = [self.name("state"), self.constant(call.slot.number)]
        if call.leaf.style is Style.GENERATOR:
            answer = self.call(self.refer(life_cycle.advance), where)
            return self._follow(answer, outcomes, self._answer_is(SUCCESS))
        answer = self.call(
            self.attribute(self.slot(call.slot.number), "update"), [agent], call.arguments, call.keywords
        )
        ended = self.call(self.refer(life_cycle.end), [agent, *where, self.name("answer")])
        return self._follow(answer, outcomes, self.compare(ended, ast.Is(), self.refer(SUCCESS)))

    def _follow(
        self, answer: ast.expr, outcomes: list[list[ast.stmt]], succeeded: ast.expr | None = None
    ) -> list[ast.stmt]:
        """Branch on a leaf's answer. The usual answers are told apart without a call."""
        if succeeded is None:
            unusual = [
                self._answer_is(False, ast.IsNot()),
                self._answer_is(FAILURE, ast.IsNot()),
                self.call(self.refer(life_cycle.to_status), [self.name("answer")]),
            ]
            usual = [self._answer_is(success) for success in (SUCCESS, None, True)]
            succeeded = self._logical("or", [*usual, self._logical("and", unusual)])
        finished = self._if(succeeded, outcomes[SUCCESS], outcomes[FAILURE])
        return [
            self._assign(self.name("answer", STORE), answer),
            self._if(self._answer_is(RUNNING), outcomes[RUNNING], [finished]),
        ]

    def _answer_is(self, answer: Status | bool | None, operator: ast.cmpop | None = None) -> ast.expr:
        expected = self.refer(answer) if isinstance(answer, Status) else self.constant(answer)
        return self.compare(self.name("answer"), operator or ast.Is(), expected)

    def _goto_is(self, operator: ast.cmpop, number: int) -> ast.expr:
        return self.compare(self.name("goto"), operator, self.constant(number))

    def _if(self, test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt] | None = None) -> ast.stmt:
        if not body and otherwise:
            return ast.If(ast.UnaryOp(ast.Not(), test, **self.at), otherwise, [], **self.at)
        return ast.If(test, body or [ast.Pass(**self.at)], otherwise or [], **self.at)

    def _assign(self, target: ast.expr, value: ast.expr) -> ast.stmt:
        return ast.Assign([target], value, **self.at)

    def _run(self, call: ast.expr) -> ast.stmt:
        return ast.Expr(call, **self.at)
