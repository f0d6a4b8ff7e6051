"""Runs every path through one tick of a Plan at once. Each write is made under the condition for its path."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from bt_critters.authoring.verification.calculation import unfollowed
from bt_critters.authoring.verification.devices import HAS_ACTED, WRITTEN_BY_THE_WORLD, write_memory
from bt_critters.authoring.verification.evaluation import Evaluator
from bt_critters.authoring.verification.host import AssumedHost
from bt_critters.authoring.verification.queues import MAX_EVENTS_FOLLOWED
from bt_critters.authoring.verification.script import Answering
from bt_critters.authoring.verification.slots import ZERO
from bt_critters.authoring.verification.survey import has_hidden_code, is_familiar, name_of, unwatched
from bt_critters.authoring.verification.symbols import (
    Open,
    Symbol,
    as_int,
    boolean,
    certain,
    constant,
    is_exactly,
    is_number,
    is_true,
    select,
)
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, any_of, choice, free, number
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import (
    Act,
    Assign,
    Block,
    Branch,
    Call,
    Drop,
    Finish,
    Halt,
    Jump,
    Note,
    Rescue,
    Run,
    Send,
    Start,
)
from bt_critters.compiler.values import Cell, Const, Device, Lifetime, Op, Value, Var
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status
from bt_critters.language.variables import OBJECT, VECTORS, convert

_MOST_ROUNDS_IN_FULL, _ROUNDS_BEFORE_A_PAUSE = 40, 3
_MOST_BLOCKS_REPEATED = 30_000
_MAKES_A_LIST = ("convert", "list", "object_items", "object_add")
_ONE = constant(1)


class ExecutionPath(NamedTuple):
    when: Term
    temporaries: dict[int, Symbol]


class Execution:
    """A loop that may go round many times is followed for a few rounds. The tick then pauses at its top, and
    goes on in the model's next step. `entries` and `pauses` have paths by block number.
    Where `lost` holds, the tick met something that the model cannot follow, so it may have done anything.
    """

    def __init__(
        self, host: AssumedHost, evaluator: Evaluator, entries: dict[int, list[ExecutionPath]]
    ) -> None:
        self._host, self._plan, self._evaluator = host, host.plan, evaluator
        self._doubts, self._calculator = evaluator.doubts, evaluator.calculator
        self.pauses: dict[int, list[ExecutionPath]] = defaultdict(list)
        self.lost = FALSE
        # For each `Rescue` that is under way, the paths on which it catches an exception.
        self._caught: list[list[ExecutionPath]] = []
        self._blocks_left = len(host.survey.parts) + _MOST_BLOCKS_REPEATED
        self._ports_by_slot = {
            call.slot.number: host.ports[place]
            for place, call in host.survey.calls.items()
            if call.slot is not None and host.ports.get(place)
        }
        if has_hidden_code(self._plan):
            self._lose("unfamiliar code")
        self._run(self._plan.blocks, entries)
        self._doubts.here = TRUE

    def _lose(self, reason: str) -> None:
        self._doubts.note(reason, avoidable=True)
        self.lost |= self._doubts.here

    def _run(
        self, blocks: list[Block], entries: dict[int, list[ExecutionPath]]
    ) -> dict[Status, list[ExecutionPath]]:
        """Paths exclude each other, so any order is right. This one lets them merge as early as they can."""
        numbers = {block: number for number, block in enumerate(blocks)}
        loop_ends = {
            numbers[target]: number
            for number, block in enumerate(blocks)
            for target in block.exit.targets
            if numbers[target] <= number
        }
        # A jump back waits for the rest of its loop, and an inner loop goes round before an outer one.
        arrivals = {(number, False, number): paths for number, paths in entries.items()}
        waiting, rounds = sorted(arrivals), Counter[int]()
        finished: dict[Status, list[ExecutionPath]] = defaultdict(list)
        while waiting:
            turn = heapq.heappop(waiting)
            _, is_again, number = turn
            block = blocks[number := abs(number)]
            self._enter(merged(arrivals.pop(turn)))
            rounds[number] = rounds[number] + 1 if is_again else 0
            self._blocks_left -= 1
            if is_again and (
                self._blocks_left < 0 or rounds[number] >= _rounds(blocks[number : loop_ends[number] + 1])
            ):
                self._pause(number, is_in_routine=blocks is not self._plan.blocks)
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

    def _pause(self, number: int, is_in_routine: bool) -> None:
        if is_in_routine:
            self._lose("a long loop within a clean-up or `fail_on`")
        else:
            self._doubts.note("a long loop within one tick", avoidable=True)
            self.pauses[number].append(self._path())

    def _enter(self, path: ExecutionPath) -> None:
        self._doubts.here, self._evaluator.temporaries = path

    def _path(self, condition: Term = TRUE) -> ExecutionPath:
        return ExecutionPath(self._doubts.here & condition, self._evaluator.temporaries)

    def _block(self, block: Block) -> list[ExecutionPath]:
        """Gives the path to each target."""
        if not is_familiar(block):
            self._lose("unfamiliar code")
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
        if isinstance(way_out, Act):
            return self._act(way_out)
        if isinstance(way_out, Run):
            finished = self._run(way_out.routine.blocks, {0: [self._path()]})
            return [merged(finished[status]) for status in Status]
        if isinstance(way_out, Rescue):
            self._caught.append([])
            finished = self._run(way_out.routine.blocks, {0: [self._path()]})
            when, temporaries = merged(self._caught.pop())
            caught = ExecutionPath(
                when, temporaries | {way_out.caught.number: certain(Open("object", free()))}
            )
            return [*(merged(finished[status]) for status in way_out.answers), caught]
        self._lose("unfamiliar code")
        return []

    def _may_raise(self) -> None:
        """Here a leaf may raise an exception, for any `Rescue` around it to catch."""
        for paths in self._caught:
            self._doubts.note("an exception from a leaf", raises := free(), avoidable=True)
            paths.append(self._path(raises))
            self._doubts.here &= ~raises

    def _begin(self, part: Any) -> Any:
        """Gives the part, or None if it is strange."""
        self._evaluator.site = getattr(part, "site", self._evaluator.site)
        self._evaluator.is_argument = self._host.survey.is_argument(part)
        if self._caught and self._host.may_raise(part):
            self._may_raise()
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
                self._may_raise()
            case Send():
                self._send(statement)
            case Drop(queue, count):
                dropped = as_int(evaluator.value(count))
                evaluator.queues[queue.number] = evaluator.queues[queue.number].dropped(dropped, here)
            case Note(event=noted, value=value):
                is_needed = value is not None and evaluator.notes.is_needed(noted)
                evaluator.notes.take(
                    noted, evaluator.value(value) if value is not None and is_needed else None, here
                )
            case _:
                self._lose("unfamiliar code")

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
                if variable.type in VECTORS:
                    self._doubts.note("a position that a space wraps", is_wrapped := free(), avoidable=True)
                    value = select(is_wrapped, self._doubts.anything(variable.type, is_result=True), value)
                evaluator.variables[name] = select(here, value, evaluator.variables[name])
            case Cell(lifetime=Lifetime.TICK) as cell:
                evaluator.temporaries = {**evaluator.temporaries, cell.number: value}
            case Cell() as cell if cell.number not in evaluator.queues:
                evaluator.slots.write(cell.number, value, here)
            case Device("memory" | "pass", arguments):
                slot = evaluator.value(arguments[0]) if arguments else None
                write_memory(evaluator.variables, slot, value, here)
            case Device("last_rule"):
                pass
            case Op("index", (Var() | Cell() as holder, index)) if holder.type.item:
                items, at = evaluator.value(holder), evaluator.value(index)
                self._write(holder, self._calculator.with_item(items, at, value))
            case _:
                self._lose("a write into an object")

    def _send(self, send: Send) -> None:
        """What goes to a group comes to the sender too. An agent in a variable may be this very one."""
        evaluator, arrives = self._evaluator, self._doubts.here
        fields = [self._kept(value, value) for value in send.values]
        if isinstance(send.to, Value):
            evaluator.value(send.to)
            self._doubts.note("an agent that holds itself", is_itself := free(), avoidable=True)
            arrives &= is_itself
        slot = self._plan.queues[send.event.name].number
        count = choice(arrives, number(1), number(0))
        evaluator.queues[slot] = evaluator.script.sent(
            evaluator.queues[slot], count, [fields] * MAX_EVENTS_FOLLOWED
        )

    def _halt(self, halt: Halt) -> None:
        evaluator, here = self._evaluator, self._doubts.here
        pointer = _ONE if halt.pointer is None else evaluator.value(halt.pointer)
        for position, place in enumerate(halt.places, 1):
            if (when := here & is_number(pointer, position)) is FALSE:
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

    def _call(self, call: Call) -> list[ExecutionPath]:
        evaluator, ports, here = self._evaluator, self._host.ports, self._doubts.here
        if call.slot is not None and call.slot.is_task and "_is_halted" in call.keywords:
            return self._stop_task(call.slot)
        # A generator was given its arguments when it started.
        arguments = None if call.leaf.style is Style.GENERATOR else call.arguments
        answer = self._answer(call.leaf.name, arguments, call.keywords)
        for name in sorted({*ports.get(call.site.place.index, ()), *ports.get(None, ())}):
            answer.writes.append(write := evaluator.script.may_write(name, free()))
            evaluator.variables[name] = select(here & write.when, write.value, evaluator.variables[name])
        if self._host.may_raise(call):
            self._may_raise()
        here, is_running = self._doubts.here, answer.is_status(RUNNING)
        if call.slot is not None:
            evaluator.slots.write(call.slot.number, select(is_running, _ONE, ZERO), here)
        return self._by_status(is_running, answer.is_status(SUCCESS))

    def _stop_task(self, slot: Cell) -> list[ExecutionPath]:
        """An async leaf that has been cancelled may take any time to end."""
        self._doubts.note("an async leaf that is slow to stop", is_running := free(), avoidable=True)
        self._evaluator.let_any_leaf_write(self._ports_by_slot.get(slot.number, ()))
        self._evaluator.slots.write(slot.number, select(is_running, _ONE, ZERO), self._doubts.here)
        return self._by_status(is_running, free())

    def _act(self, act: Act) -> list[ExecutionPath]:
        """A critter has one action in a turn, and that may change its size and its energy."""
        variables, here = self._evaluator.variables, self._doubts.here
        has_acted = is_true(variables[HAS_ACTED])
        with self._calculator.assuming(~has_acted):
            works = ~self._answer(act.action, act.arguments, ()).is_status(FAILURE) | (
                TRUE if act.forced else FALSE
            )
            self._evaluator.let_any_leaf_write(WRITTEN_BY_THE_WORLD)
        variables[HAS_ACTED] = boolean(has_acted | (here & works))
        return self._by_status(has_acted, works)

    def _answer(self, name: str, arguments: Sequence[Value] | None, keywords: Sequence[str]) -> Answering:
        evaluator, host = self._evaluator, self._host
        answer = evaluator.script.answer(
            name, None if arguments is None else [*map(evaluator.value, arguments)], keywords
        )
        for position, reply in enumerate(answer.replies):
            is_picked = self._doubts.here & is_exactly(answer.picked, position)
            for key, value in reply.set.items():
                written = host.aliases.get(key, key)
                new = constant(convert(value, host.variables[written].type))
                evaluator.variables[written] = select(is_picked, new, evaluator.variables[written])
        return answer

    def _by_status(self, is_running: Term, succeeds: Term) -> list[ExecutionPath]:
        ends = self._doubts.here & ~is_running
        whens = (ends & ~succeeds, ends & succeeds, self._doubts.here & is_running)
        return [ExecutionPath(when, self._evaluator.temporaries) for when in whens]


def merged(paths: list[ExecutionPath]) -> ExecutionPath:
    """A path that has not set a temporary never reads it, so it may take another path's value."""
    if not paths:
        return ExecutionPath(FALSE, {})
    temporaries = paths[0].temporaries
    for when, others in paths[1:]:
        if others is not temporaries:
            temporaries = others | {
                key: select(when, others.get(key, it), it) for key, it in temporaries.items()
            }
    return ExecutionPath(any_of(path.when for path in paths), temporaries)


def _rounds(loop: list[Block]) -> int:
    """How many rounds to follow. A loop ends with a test of its counter against its limit."""
    for block in reversed(loop):
        match block.exit:
            case Branch(condition=Op("lt", (_, Const(int() as limit)))):
                return limit if limit <= _MOST_ROUNDS_IN_FULL else _ROUNDS_BEFORE_A_PAUSE
    return _ROUNDS_BEFORE_A_PAUSE
