"""The Plan's halts as Python. A small branch is halted slot by slot, and a large one by a loop."""

from __future__ import annotations

import ast

from bt_critters.compiler import life_cycle
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import Halt, Plan, SlotSpan
from bt_critters.compiler.python.values import LOAD, STORE, PythonValues

_MOST_SLOTS_SPELT_OUT = 10


class PythonHalts(PythonValues):
    """`definitions` gets the module's tables of halting functions, one for each pointer."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan
        self._tables: set[str] = set()

    def halt(self, halt: Halt) -> list[ast.stmt]:
        first = halt.places[0].index
        if halt.pointer is None:
            span = self._span(first, halt)
            if _is_small(span):
                return self._spelt_out(span)
            halter = self.refer(life_cycle.halter(*span))
        else:
            table = f"halt_{'actions_' * halt.actions_only}from_{first}"
            if table not in self._tables:
                self._tables.add(table)
                halters = [
                    self.constant(None),
                    *(self._halter(self._span(place.index, halt)) for place in halt.places),
                ]
                self.definitions.append(
                    self.assign(self.name(table, STORE), ast.Tuple(halters, LOAD, **self.at))
                )
            halter = ast.Subscript(self.name(table), self.value(halt.pointer), LOAD, **self.at)
        return [self.run(self.call(halter, [self.name("agent"), self.name("state")]))]

    def _span(self, place: int, halt: Halt) -> SlotSpan:
        span = self._plan.spans[place]
        return span._replace(slots=range(0)) if halt.actions_only else span

    def _halter(self, span: SlotSpan) -> ast.expr:
        if not (span.actions and _is_small(span)):
            return self.refer(life_cycle.halter(*span))
        name = f"halt_{len(self.definitions)}"
        parameters = ast.arguments(
            [], [ast.arg(name, **self.at) for name in ("agent", "state")], None, [], [], None, []
        )
        self.definitions.append(
            ast.FunctionDef(
                name=name, args=parameters, body=self._spelt_out(span), decorator_list=[], **self.at
            )
        )
        return self.name(name)

    def _spelt_out(self, span: SlotSpan) -> list[ast.stmt]:
        zeroing = [self.assign(self.slot(slot, STORE), self.constant(0)) for slot in span.slots]
        return [*map(self._halt_if_running, span.actions), *zeroing]

    def _halt_if_running(self, slot: int) -> ast.stmt:
        """`life_cycle.halt_action` in line."""
        if self._plan.actions[slot].leaf.style is Style.CLASS:
            stop = self.call(self.attribute(self.name("action"), "halt"), [self.name("agent")])
        else:
            stop = self.call(self.attribute(self.name("action"), "close"), [])
        halting = [
            self.assign(self.name("action", STORE), self.slot(slot)),
            self.assign(self.slot(slot, STORE), self.refer(life_cycle.IDLE)),
            self.run(stop),
        ]
        return self.branch(self.compare(self.slot(slot), ast.IsNot(), self.refer(life_cycle.IDLE)), halting)


def _is_small(span: SlotSpan) -> bool:
    return len(span.actions) + len(span.slots) <= _MOST_SLOTS_SPELT_OUT
