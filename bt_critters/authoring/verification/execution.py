"""Runs every path through one tick of a Plan at once. Each write is made under the condition for its path."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from bt_critters.authoring.verification.calculation import unfollowed
from bt_critters.authoring.verification.evaluation import Evaluator
from bt_critters.authoring.verification.host import Host
from bt_critters.authoring.verification.slots import ZERO
from bt_critters.authoring.verification.survey import has_hidden_code, is_familiar, name_of, unwatched
from bt_critters.authoring.verification.symbols import (
    Symbol,
    constant,
    is_exactly,
    is_true,
    select,
)
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, any_of, choice, free
from bt_critters.compiler.plan import Assign, Block, Branch, Call, Finish, Halt, Jump, Note, Start
from bt_critters.compiler.values import Cell, Lifetime, Op, Value, Var
from bt_critters.language.status import RUNNING, Answer, Status
from bt_critters.language.variables import OBJECT, convert

_FEWEST_ROUNDS = 8
_MOST_BLOCKS_REPEATED = 30_000
_MAKES_A_LIST = ("convert", "list", "object_items", "object_add")
_ONE = constant(1)


class Path(NamedTuple):
    when: Term
    temporaries: dict[int, Symbol]


class Execution:
    """`answers` has, for each place, the condition for each answer that it gave last on this tick.

    Where `lost` holds, the tick met something that the model cannot follow, so it may have done anything.
    """

    def __init__(self, host: Host, evaluator: Evaluator) -> None:
        self._host, self._plan, self._evaluator = host, host.plan, evaluator
        self._doubts, self._calculator = evaluator.doubts, evaluator.calculator
        self.answers: dict[int, dict[Answer, Term]] = defaultdict(dict)
        self.lost = FALSE
        self._blocks_left = len(host.survey.parts) + _MOST_BLOCKS_REPEATED
        self._ports_by_slot = {
            call.slot.number: host.ports[place]
            for place, call in host.survey.calls.items()
            if call.slot is not None and host.ports.get(place)
        }
        if has_hidden_code(self._plan):
            self._lose("code that `verify` does not know")
        self._run(self._plan.blocks, Path(TRUE, {}))
        self._doubts.here = TRUE

    def _lose(self, reason: str) -> None:
        self._doubts.note(reason, avoidable=True)
        self.lost |= self._doubts.here

    def _run(self, blocks: list[Block], entry: Path) -> dict[Status, list[Path]]:
        """Paths exclude each other, so any order is right. This one lets them merge as early as they can."""
        numbers = {block: number for number, block in enumerate(blocks)}
        loop_ends = {
            numbers[target]: number
            for number, block in enumerate(blocks)
            for target in block.exit.targets
            if numbers[target] <= number
        }
        # A jump back waits for the rest of its loop, and an inner loop goes round before an outer one.
        first = (0, False, 0)
        arrivals, waiting, rounds = {first: [entry]}, [first], Counter[int]()
        finished: dict[Status, list[Path]] = defaultdict(list)
        while waiting:
            turn = heapq.heappop(waiting)
            _, is_again, number = turn
            block = blocks[number := abs(number)]
            self._enter(_merged(arrivals.pop(turn)))
            rounds[number] = rounds[number] + 1 if is_again else 0
            self._blocks_left -= 1
            if is_again and (
                self._blocks_left < 0 or rounds[number] > max(_FEWEST_ROUNDS, (loop_ends[number] - number) // 2)
            ):
                self._lose("a long loop within one tick")
                continue
            for target, path in zip(block.exit.targets, self._block(block), strict=False):
                to = numbers[target]
                turn = (loop_ends[to], True, -to) if to <= number else (to, False, to)
                if path.when is not FALSE and turn not in arrivals:
                    arrivals[turn] = [path]
                    heapq.heappush(waiting, turn)
                elif path.when is not FALSE:
                    arrivals[turn].append(path)
            if isinstance(block.exit, Finish):
                finished[block.exit.status].append(self._path())
        return finished

    def _enter(self, path: Path) -> None:
        self._doubts.here, self._evaluator.temporaries = path

    def _path(self, condition: Term = TRUE) -> Path:
        return Path(self._doubts.here & condition, self._evaluator.temporaries)

    def _block(self, block: Block) -> list[Path]:
        """Gives the path to each target."""
        if not is_familiar(block):
            self._lose("a block that `verify` does not know")
        for statement in block.statements:
            self._statement(self._begin(statement))
        way_out = self._begin(block.exit)
        if isinstance(way_out, Jump | Finish):
            return [self._path()]
        if isinstance(way_out, Branch):
            holds = is_true(self._evaluator.value(way_out.condition))
            return [self._path(holds), self._path(~holds)]
        if isinstance(way_out, Call) and len(way_out.targets) == len(Status):
            return self._call(way_out)
        if type(way_out).__name__ == "Run":
            finished = self._run(self._plan.routines[way_out.routine], self._path())
            return [_merged(finished[status]) for status in Status]
        self._lose(f"`{type(block.exit).__name__}`")
        return []

    def _begin(self, part: Any) -> Any:
        """Gives the part, or None if it is strange."""
        self._evaluator.site = getattr(part, "site", self._evaluator.site)
        self._evaluator.is_argument = self._host.survey.is_argument(part)
        return part if is_familiar(part) else None

    def _statement(self, statement: object) -> None:
        evaluator, here = self._evaluator, self._doubts.here
        match statement:
            case Assign(target, value):
                self._write(target, self._kept(target, value))
            case Start(arguments=arguments, slot=slot):
                for argument in arguments:
                    evaluator.value(argument)
                evaluator.slots.write(slot.number, _ONE, here)
            case Halt():
                self._halt(statement)
            case Note(event=number, value=value):
                event = self._plan.events[number]
                if event.answer is not None:
                    given = self.answers[event.place.index]
                    for answer in {*given, event.answer}:
                        given[answer] = choice(here, TRUE if answer is event.answer else FALSE, given.get(answer, FALSE))
                elif event.kind == "test" and value is not None:
                    evaluator.note_test(number, evaluator.value(value))
            case _:
                self._lose("a statement that `verify` does not know")

    def _kept(self, target: Value, value: Value) -> Symbol:
        """A list that two places may hold is not followed, since a write to an item would change both."""
        symbol = self._evaluator.value(value)
        is_own = isinstance(value, Op) and value.name in _MAKES_A_LIST and target.type != OBJECT
        return unfollowed(symbol) if self._host.survey.writes_items and not is_own else symbol

    def _write(self, target: Value, value: Symbol) -> None:
        evaluator, here = self._evaluator, self._doubts.here
        match unwatched(target) if is_familiar(target) else None:
            case Var() as variable:
                name = name_of(variable)
                evaluator.variables[name] = select(here, value, evaluator.variables[name])
            case Cell(lifetime=Lifetime.TICK, number=number):
                evaluator.temporaries = {**evaluator.temporaries, number: value}
            case Cell(number=number):
                evaluator.slots.write(number, value, here)
            case Op("index", (Var() | Cell() as holder, index)) if holder.type.item:
                items, at = evaluator.value(holder), evaluator.value(index)
                self._write(holder, self._calculator.with_item(items, at, value))
            case _:
                self._lose(f"a write to {target.type.name} that `verify` does not follow")

    def _halt(self, halt: Halt) -> None:
        evaluator, here = self._evaluator, self._doubts.here
        pointer = _ONE if halt.pointer is None else evaluator.value(halt.pointer)
        for position, place in enumerate(halt.places, 1):
            if (when := here & self._calculator.equal(pointer, constant(position))) is FALSE:
                continue
            span = self._plan.spans[place.index]
            for slot, ports in self._ports_by_slot.items():
                if slot in span.actions:
                    with self._calculator.assuming(when & is_true(evaluator.slots[slot])):
                        evaluator.let_any_leaf_write(ports)
            if span.actions:
                with self._calculator.assuming(when):
                    evaluator.let_any_leaf_write()
            evaluator.slots.clear(span.actions, when)
            if not halt.actions_only:
                evaluator.slots.clear(span.slots, when)

    def _call(self, call: Call) -> list[Path]:
        evaluator, host, here = self._evaluator, self._host, self._doubts.here
        arguments = [evaluator.value(argument) for argument in call.arguments]
        answer = evaluator.script.answer(call.leaf.name, arguments, call.keywords)
        variables = evaluator.variables
        for position, reply in enumerate(answer.replies):
            for name, value in reply.set.items():
                written = constant(convert(value, host.variables[name].type))
                variables[name] = select(here & is_exactly(answer.picked, position), written, variables[name])
        for name in sorted({*host.ports.get(call.site.place.index, ()), *host.ports.get(None, ())}):
            answer.writes.append(write := evaluator.script.may_write(name, free()))
            variables[name] = select(here & write.when, write.value, variables[name])
        is_running, succeeds = answer.is_status(RUNNING), answer.is_status(Status.SUCCESS)
        if call.slot is not None:
            evaluator.slots.write(call.slot.number, select(is_running, _ONE, ZERO), here)
        ends = here & ~is_running
        whens = (ends & ~succeeds, ends & succeeds, here & is_running)
        return [Path(when, evaluator.temporaries) for when in whens]


def _merged(paths: list[Path]) -> Path:
    """A temporary that some path lacks is dropped, and would then be read as unknown."""
    if not paths:
        return Path(FALSE, {})
    temporaries = paths[0].temporaries
    for when, others in paths[1:]:
        if others is not temporaries:
            temporaries = {key: select(when, others[key], it) for key, it in temporaries.items() if key in others}
    return Path(any_of(path.when for path in paths), temporaries)
