"""The language in which a node kind writes its meaning."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from bt_critters.base.errors import Error, FileError
from bt_critters.base.limits import MAX_LOOP_ROUNDS, MAX_NESTED_LOOPS
from bt_critters.compiler.clean_ups import Closing
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.emitter import Emitter
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.names import CLOCK, Scope
from bt_critters.compiler.plan import (
    CAUGHT,
    Block,
    Condition,
    Event,
    Finish,
    Halt,
    Note,
    Rescue,
    Routine,
    Run,
    Site,
)
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Const, Lifetime, Value, Watch, apply, lift
from bt_critters.language.expressions import Expression
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer, Status
from bt_critters.language.variables import FLOAT, INT, OBJECT, Type

if TYPE_CHECKING:
    from bt_critters.compiler.rivals import Contest

TICKS, IN_ROUTINE = "ticks", "in a routine"
GUARDED, REACHED = "guarded", "reached"
# The role of a cooldown's shared timer is this, and then its key.
KEYED_TIMER = "cooldown "


class Rule(NamedTuple):
    """The child of a `rules` node that a node is in, and where a `do` there jumps to."""

    place: Place
    number: int
    exits: dict[Status, Block]


class Guard:
    """A test that stands between a reactive node and an action that would halt a rival first.

    Such an action puts a mark in its slot, which stays there for as long as the test holds.
    """

    def __init__(self, plan: Lowering, role: str, child: Child | None = None) -> None:
        self._plan, self._role, self._child = plan, role, child
        self._slot: Cell | None = None

    @property
    def slot(self) -> Cell:
        if self._slot is None:
            self._slot = self._plan.hint(self._role, self._child)
            self._slot.is_mark = True
        return self._slot

    def failed(self, unless: int = 0) -> None:
        """Write this where the test is false. `unless` is the one mark whose test holds here."""
        if self._slot is not None:
            with self._plan.when(self._slot != unless if unless else lift(True)):
                self._plan.assign(self._slot, 0)


class Context(NamedTuple):
    """What a node inherits from those above it.

    Each Contest is a reactive node in which this branch may displace another. It is `armed` once a guard
    stands between that node and here, and `pending` until then. `guards` are those guards, with their marks.
    `rescued` names the exceptions that a `fail_on` above turns into failure.
    """

    scope: Scope
    pending: tuple[Contest, ...] = ()
    armed: tuple[Contest, ...] = ()
    guards: tuple[tuple[Guard, int], ...] = ()
    rule: Rule | None = None
    rescued: tuple[str, ...] = ()

    def behind_guard(self, guard: Guard, mark: int = 1) -> Context:
        if not (self.pending or self.armed):
            return self
        return self._replace(
            pending=(), armed=self.armed + self.pending, guards=(*self.guards, (guard, mark))
        )


@dataclass(eq=False)
class Child:
    """A node that has been lowered, waiting for its parent to `tick` it.

    `held` counts the slots that a halt clears, and `remembers` says whether any outlives finishing.
    A child `is_guard` if its success means that a condition has just passed.
    """

    place: Place
    blocks: list[Block]
    exits: dict[Answer, Block]
    held: int
    remembers: bool
    is_guard: bool
    loops: int
    has_leaves: bool
    ticked: bool = False

    @property
    def can_run(self) -> bool:
        return RUNNING in self.exits

    @property
    def needs_halting(self) -> bool:
        return self.can_run and self.held > 0

    def as_program(self) -> list[Block]:
        """Its blocks, with each answer finishing."""
        for answer, block in self.exits.items():
            block.exit = Finish([], SUCCESS if answer is SKIPPED else Status(answer))
        return [*self.blocks, *self.exits.values()]


class Lowering(Emitter):
    """Writes what one node does on a tick. A kind's `lower` gets one, and every path must `answer`."""

    clock: Value = CLOCK

    def __init__(
        self, compilation: Compilation, place: Place, context: Context, closing: Closing | None = None
    ) -> None:
        super().__init__(Site(place))
        self.closing = closing
        self._is_routine = False
        self.compilation = compilation
        self.place = place
        self.node = place.node
        self.context = context
        self.is_guard = False
        self.has_leaves = False
        self._slots: list[Cell] = []
        self._children: list[Child] = []
        self._exits: dict[Answer, Block] = {}
        self._open_loops = 0
        self._loops = 0

    # Reading the node's expressions

    def translator(self, expression: Expression, watching: bool = False) -> Translator:
        """Faults from here on are reported at `expression`."""
        self.site = Site(self.place, expression)
        watching = watching and self.compilation.tracing
        return Translator(self.compilation, self.place, self.context.scope, expression, watching)

    def value(self, expression: Expression, of_type: Type | None = None) -> Value:
        translator, syntax = self.translator(expression, watching=True), expression.syntax
        return self.noted(
            translator, translator.typed(syntax, of_type) if of_type else translator.value(syntax)
        )

    def noted(self, translator: Translator, value: Value) -> Value:
        """`value`, once the trace has the constants that it was folded from."""
        for event, constant in translator.constants:
            self.emit(Note(event, constant, self.site))
        return value

    def condition(self, expression: Expression) -> Value:
        cells, before = self.compilation.cells, len(self.compilation.cells)
        translator = self.translator(expression, watching=True)
        condition = self.noted(translator, translator.condition(expression.syntax))
        self.compilation.conditions.append(
            Condition(self.site, self.context.scope, condition, cells[before:])
        )
        if not self.compilation.tracing:
            return condition
        event = self.compilation.event(Event(self.place, "test", expression.text))
        if isinstance(condition, Const):
            self.emit(Note(event, condition, self.site))
            return condition
        return Watch(event, condition, condition.type)

    def count(self, expression: Expression) -> Value:
        count = self.translator(expression).typed(expression.syntax, INT)
        if isinstance(count, Const) and count.value < 0:
            raise FileError(expression.position, "a count cannot be negative", "use 0 or more")
        return count

    def duration(self, expression: Expression) -> Value:
        """A length of time in the units of `clock`."""
        return apply("flicks", INT, self.translator(expression).typed(expression.syntax, FLOAT))

    # State

    def slot(
        self,
        role: str,
        of_type: Type = INT,
        lifetime: Lifetime = Lifetime.RUN,
        child: Child | None = None,
        midway: int | None = None,
    ) -> Cell:
        """A value that each agent keeps between ticks, zero at first. Name any `child` it is about.

        `midway` is its value if an edit puts a running branch under the node. With None, the branch restarts.
        """
        slot = self.compilation.cell(of_type, lifetime, self.place.index, role)
        slot.child, slot.midway = child.place.index if child else None, midway
        self._slots.append(slot)
        return slot

    def hint(self, role: str, child: Child | None = None, midway: int | None = 0) -> Cell:
        """A slot that outlives a run, and that an edit may lose without anyone being told."""
        slot = self.slot(role, INT, Lifetime.AGENT, child, midway)
        slot.is_hint = True
        return slot

    def binding(self, role: str, of_type: Type) -> Cell:
        """A slot that is given a name, and a value on each entry. Clean-ups can read it after a halt."""
        slot = self.slot(role, of_type, Lifetime.AGENT if self.closing else Lifetime.RUN)
        slot.is_binding = True
        return slot

    def pointer(self, role: str, lifetime: Lifetime = Lifetime.RUN, past_end: bool = False) -> Cell:
        """A slot for a child's position, from 1, which follows that child through a reload.

        With `past_end`, it may also hold the position after the last child.
        """
        slot = self.slot(role, INT, lifetime)
        slot.pointer = max(len(self.place.children) + past_end, 1)
        return slot

    def temporary(self, initial: Value) -> Cell:
        """A value that lasts until this node answers."""
        cell = self.compilation.cell(
            initial.type, Lifetime.TICK, self.place.index, IN_ROUTINE * self._is_routine
        )
        self.assign(cell, initial)
        return cell

    @contextmanager
    def after_missed_tick(self) -> Iterator[None]:
        """The code in this block runs if the previous tick did not reach this node."""
        tick, last_reached = self.compilation.tree_slot(TICKS), self.hint(REACHED)
        with self.when(last_reached + 1 < tick):
            yield
        self.assign(last_reached, tick)

    # Children

    def child(self, place: Place | None = None, context: Context | None = None) -> Child:
        """Lower the child at `place`, by default the first."""
        child = _lower(self.compilation, place or self.place.children[0], context or self.context)
        self._children.append(child)
        return child

    def children(self) -> list[Child]:
        return [self.child(place) for place in self.place.children]

    def tick(self, child: Child, skips: bool = False) -> Iterator[Answer]:
        """Tick a child. Yields each answer it can give, while the code for that answer is written.

        A child's SKIPPED is yielded only with `skips`; otherwise it becomes this node's answer.
        """
        if child.ticked:
            raise ValueFault("this kind ticks one child at two places", "tick it once, inside `plan.loop`")
        child.ticked = True
        self.pause_for_clean_ups()
        self._loops = max(self._loops, self._open_loops + child.loops)
        reached = self.reachable
        if reached:
            self.leave(child.blocks[0])
            self.blocks.extend(child.blocks)
        end = Block()
        for answer, answered in child.exits.items():
            self.begin(answered, reached)
            if answer is SKIPPED and not skips:
                self.halt_self()
                self.answer(SKIPPED)
            else:
                yield answer
            self.leave(end)
        self.begin(end)

    def attempt(self, child: Child, names: tuple[str, ...]) -> Iterator[Answer | None]:
        """As `tick`, but also yields None, for a leaf's raising one of these. The child is then half done."""
        if not names:
            yield from self.tick(child, skips=True)
            return
        if self.compilation.numeric or self.context.rule:
            where = "in a rule" if self.context.rule else "in a crowd or a critter"
            raise ValueFault(f"`fail_on` cannot be used {where}", "catch the exception in the leaf")
        answers = tuple(dict.fromkeys(SUCCESS if it is SKIPPED else Status(it) for it in child.exits))
        targets, end = [Block() for _ in (*answers, None)], Block()
        routine, caught = Routine(child.as_program()), self.temporary(Const(None, OBJECT))
        self.compilation.clean_ups.routines.append(routine)
        self.close(Rescue(targets, routine, answers, child.place, names, caught, self.site))
        for answer, target in zip((*answers, None), targets, strict=True):
            self.begin(target)
            if answer is None:
                self.remark(CAUGHT, caught)
            yield answer
            self.leave(end)
        self.begin(end)

    def pause_for_clean_ups(self) -> None:
        """Answer RUNNING if a halt of this node's has left a clean-up unfinished."""
        if self.closing and self.closing.may_wait:
            with self.when(self.closing.waiting):
                self.answer(RUNNING)

    def relay(self, child: Child) -> None:
        """Tick a child and give its answer."""
        for answer in self.tick(child):
            self.answer(answer)

    def halt(self, child: Child) -> None:
        """Stop whatever runs under a child, and make it start afresh. An idle action is left alone."""
        if child.held:
            self.emit_halt([child.place])
            if self.closing and child.can_run and child.place.index in self.compilation.clean_ups.owing:
                self.closing.clean_up(self)

    def halt_self(self) -> None:
        self.emit_halt([self.place])
        if self.closing:
            self.closing.clean_up(self)

    def end_round(self, child: Child) -> None:
        """Make a child that has finished forget its place, before a loop runs it again."""
        if child.remembers:
            self.halt(child)

    # Control

    def answer(self, answer: Answer) -> None:
        if self._open:
            if answer not in self._exits:
                self._exits[answer] = Block()
            self.leave(self._exits[answer])

    def answer_anything(self) -> None:
        """The meaning of a node that has an error: it might succeed or fail."""
        for holds in self.either(self.clock > 0):
            self.answer(SUCCESS if holds else FAILURE)

    @contextmanager
    def loop(self, rounds: int, counter: Value | None = None) -> Iterator[Block]:
        """Repeat this block within the tick, up to `rounds` times. `leave` the label it gives to go round.

        `counter`, if given, holds the number of the round, from 1.
        """
        if not 1 <= rounds <= MAX_LOOP_ROUNDS:
            raise ValueFault(
                f"a loop in one tick has a limit of {MAX_LOOP_ROUNDS:,} rounds", "use a smaller number"
            )
        if counter is None:
            counter = self.temporary(Const(1, INT))
            counter.is_count = True
        else:
            self.assign(counter, 1)
        top = Block()
        self.begin(top)
        self._open_loops += 1
        self._loops = max(self._loops, self._open_loops)
        with self.block() as next_round:
            yield next_round
        self._open_loops -= 1
        with self.when(counter < rounds):
            self.pause_for_clean_ups()
            self.assign(counter, counter + 1)
            self.leave(top)

    def routine_writer(self) -> Lowering:
        """A writer for a routine of this node's. It sees the same names, and displaces nothing."""
        writer = Lowering(
            self.compilation, self.place, Context(self.context.scope, rescued=self.context.rescued)
        )
        writer._is_routine = True
        return writer

    def end_routine(self, routine: Routine) -> None:
        """What has been written here, ending in SUCCESS, becomes `routine`."""
        self.answer(SUCCESS)
        routine.blocks = self.finish(traced=False).as_program()
        self.compilation.clean_ups.routines.append(routine)

    def unless_finished(self, routine: Routine) -> Iterator[None]:
        """Run a routine. Yields while the code for its giving RUNNING is written."""
        finished, unfinished = Block(), Block()
        self.close(Run([finished, finished, unfinished], routine, self.site))
        self.begin(unfinished)
        yield
        self.begin(finished)

    def remark(self, sentence: str, value: Value | None = None, subject: str = "") -> None:
        """Give `explain()` a reason for what this node does. `{}` in the sentence stands for `value`."""
        self.note(Event(self.place, "remark", sentence, subject=subject), value)

    def note(self, event: Event, value: Value | None = None) -> None:
        if self.compilation.tracing:
            self.emit(Note(self.compilation.event(event), value, self.site))

    def emit_halt(self, places: list[Place], pointer: Cell | None = None, actions_only: bool = False) -> None:
        """With a `pointer`, `places` are all the children of one node."""
        if self.compilation.clean_ups.owing:
            self.note(
                Event(places[0] if pointer is None else places[0].parent or self.place, "halt"), pointer
            )
        self.emit(Halt(places, pointer, actions_only, self.site))

    def note_answer(self, place: Place, answer: Answer) -> None:
        if self.compilation.tracing:
            self.emit(Note(self.compilation.event(Event(place, "answer", answer=answer)), None, self.site))

    def finish(self, traced: bool) -> Child:
        """Close the node: each answer but RUNNING zeroes its RUN slots on the way out."""
        if self.reachable:
            raise ValueFault(
                f"the kind `{self.node.kind.name}` has a path with no answer", "end it with `plan.answer`"
            )
        if self._loops > MAX_NESTED_LOOPS:
            raise ValueFault(
                f"nodes that loop within a tick nest past the limit of {MAX_NESTED_LOOPS}", "flatten them"
            )
        lifetimes = [slot.lifetime for slot in self._slots]
        traced = traced and self.compilation.tracing
        exits = self._through_last_steps(traced) if traced or Lifetime.RUN in lifetimes else self._exits
        held = len(lifetimes) - lifetimes.count(Lifetime.AGENT)
        remembers, has_leaves = Lifetime.UNTIL_HALT in lifetimes, self.has_leaves
        for child in self._children:
            held += child.held
            remembers |= child.remembers
            has_leaves |= child.has_leaves
        return Child(self.place, self.blocks, exits, held, remembers, self.is_guard, self._loops, has_leaves)

    def _through_last_steps(self, traced: bool) -> dict[Answer, Block]:
        """Write what follows each answer, and give the exits after that."""
        exits = {}
        per_run = [slot for slot in self._slots if slot.lifetime is Lifetime.RUN]
        for answer, block in self._exits.items():
            self.begin(block)
            for slot in per_run if answer is not RUNNING else ():
                self.assign(slot, Const(0, slot.type))
            if traced:
                self.note_answer(self.place, answer)
            exits[answer] = Block()
            self.leave(exits[answer])
        return exits

    def _guard(self, guard: Expression) -> None:
        """The meaning of `when`."""
        self.is_guard = True
        passed = Guard(self, "when held")
        body = _write(
            self.compilation,
            self.place,
            self.context.behind_guard(passed),
            self.node.kind.lower,
            traced=False,
            closing=self.closing,
        )
        self._children.append(body)
        # Halting a large idle branch on every tick would be slow, so note whether it is running.
        running = self.pointer(GUARDED) if body.can_run and body.held > 1 else None
        with self.when(~self.condition(guard)):
            passed.failed()
            if running is not None:
                with self.when(running):
                    self.halt(body)
            elif body.can_run:
                self.halt(body)
            self.answer(FAILURE)
        if self.compilation.tracing:
            self.note(Event(self.place, "passed"))
        for answer in self.tick(body, skips=True):
            if answer is RUNNING and running is not None:
                self.assign(running, 1)
            self.answer(answer)


def _lower(compilation: Compilation, place: Place, context: Context) -> Child:
    guard = place.node.when
    meaning: Callable[[Lowering], None] = (
        (lambda plan: plan._guard(guard)) if guard else place.node.kind.lower
    )
    if place.index in compilation.clean_ups.owing:
        meaning = partial(_closed, meaning)
    child = _write(compilation, place, context, meaning, traced=True)
    compilation.entries[place.index] = child.blocks[0]
    compilation.exits[place.index] = child.exits
    return child


def _closed(meaning: Callable[[Lowering], None], plan: Lowering) -> None:
    closing = Closing(plan)
    plan._children.append(body := _write(plan.compilation, plan.place, plan.context, meaning, False, closing))
    closing.relay(body)


def _write(
    compilation: Compilation,
    place: Place,
    context: Context,
    meaning: Callable[[Lowering], None],
    traced: bool,
    closing: Closing | None = None,
) -> Child:
    plan = Lowering(compilation, place, context, closing)
    try:
        meaning(plan)
        return plan.finish(traced)
    except FileError as error:
        compilation.findings.add(error)
    except Error as fault:
        compilation.findings.add(FileError(plan.site.position, fault.message, fault.fix))
    # Carry on with a stand-in, so that one run reports every fault.
    stand_in = Lowering(compilation, place, context)
    if place.subtree is None and not place.node.kind.binds_names:
        for child in place.children:
            if child.index not in compilation.entries:
                stand_in.child(child)
    stand_in.answer_anything()
    return stand_in.finish(traced)
