"""Children of which at most one runs at a time, where a later choice displaces an earlier one."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property, reduce

from bt_critters.compiler.lowering import Child, Context, Guard, Lowering
from bt_critters.compiler.plan import HELD_UP, Block, Branch, Finish, Jump, Routine
from bt_critters.compiler.values import Cell, Value, lift
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, Answer


class Contest:
    """One child's chance to displace its rivals. `tried` has a slot for each step that may do so.

    `tests` are the blocks that decide whether a step displaces, and `waits` those that hold one up.
    """

    def __init__(self, plan: Lowering, rivals: Rivals, position: int) -> None:
        self.rivals, self.position = rivals, position
        self.tried: list[Cell] = []
        self.begun = Guard(plan, f"contest {position}")
        self.tests: list[Block] = []
        self.waits: set[Block] = set()

    def spare_needless_halts(self, taking_over: list[Block]) -> None:
        """A step displaces nothing if no path leads from it to one of these exits of its branch."""
        sources, unseen = defaultdict(list), list(self.tests)
        seen, found = set(unseen), list(taking_over)
        while unseen:
            block = unseen.pop()
            found += [block] * isinstance(block.exit, Finish)
            for target in block.exit.targets[block in self.waits :]:
                sources[target].append(block)
                unseen += [target] * (target not in seen)
                seen.add(target)
        while found:
            seen.discard(block := found.pop())
            found += sources.pop(block, ())
        for test in seen.intersection(self.tests):
            if isinstance(test.exit, Branch):
                test.exit = Jump(test.exit.targets[1:])


class Rivals:
    """Tracks which child is running, and halts it when another takes over.

    With `in_order`, children are tried from the first on every tick, so only a later one can be displaced.
    A child that answers `carry_on` displaces none.
    """

    def __init__(self, plan: Lowering, in_order: bool, carry_on: Answer = FAILURE) -> None:
        self._plan = plan
        self._in_order, self._carry_on = in_order, carry_on
        self._is_read = False
        self.closing = plan.closing
        self._giving_way: Routine | None = None
        self.children: list[Child] = []
        self._contests: dict[int, Contest] = {}

    @cached_property
    def current(self) -> Cell:
        """The running child's position, from 1."""
        return self._plan.pointer("current")

    def add(self, context: Context | None = None, halt_first: bool = True) -> Child:
        """Lower the next child, whose actions may halt a running rival's before they start.

        A chosen child always does. In order, only one behind a guard does: any other is just being tried.
        """
        context = context or self._plan.context
        position = len(self.children) + 1
        contest = self._contests[position] = Contest(self._plan, self, position)
        if not self._in_order:
            context = context._replace(armed=(*context.armed, contest))
        elif halt_first and position < len(self._plan.place.children):
            context = context._replace(pending=(*context.pending, contest))
        self.children.append(child := self._plan.child(self._plan.place.children[position - 1], context))
        passing = (self._carry_on, SKIPPED)
        contest.spare_needless_halts([way for answer, way in child.exits.items() if answer not in passing])
        if position == len(self._plan.place.children) and self._giving_way:
            self._write_giving_way(self._giving_way)
        return child

    def settle(self, position: int, answer: Answer) -> None:
        """Halt the child that the one at `position` displaces by giving `answer`."""
        plan, contest = self._plan, self._contests[position]
        if contest.tried:
            begun, closing = contest.begun.slot, self.closing
            with plan.when(begun & ~closing.waiting if closing and closing.may_wait else begun):
                for slot in (contest.begun.slot, *contest.tried):
                    plan.assign(slot, 0)
        if self._in_order and not self._needs_pointer:
            for later in self._haltable:
                if later > position:
                    self._plan.halt(self.children[later - 1])
            return
        if not self._in_order or self._haltable[-1] > position:
            with self._plan.when(self.is_displaced_by(position)):
                self._halt_running()
        # If no earlier child could displace this one, nothing reads which is running.
        if answer is RUNNING:
            current = self.current
            if self._is_read:
                plan.assign(current, position)

    def switch_to(self, position: int) -> None:
        """Halt the running child now, unless it is the one at `position`. Position 0 is no child."""
        with self._plan.when(self.is_displaced_by(position)):
            self._halt_running()
        self._plan.assign(self.current, position)

    @cached_property
    def _haltable(self) -> list[int]:
        return [
            position
            for position, child in enumerate(self.children, 1)
            if child.needs_halting and position > 1
        ]

    @cached_property
    def _needs_pointer(self) -> bool:
        """Whether tracking the running child is cheaper than halting the later ones blindly."""
        held = sum(self.children[position - 1].held for position in self._haltable)
        return held > 1 or (held > 0 and ("current" in vars(self) or self.closing is not None))

    def _halt_running(self) -> None:
        """Only that child's clean-ups are waited for, since those of its successor hold up no one."""
        plan = self._plan
        if self.closing and self._owing:
            if self._giving_way is None:
                self._giving_way = Routine()
                self._write_giving_way(self._giving_way)
            self.closing.clean_up(plan, self._giving_way)
        with plan.when(self.current if self.closing and self._owing else lift(True)):
            plan.emit_halt(plan.place.children, self.current)

    @cached_property
    def _owing(self) -> list[int]:
        owing = self._plan.compilation.clean_ups.owing
        return [
            position for position, child in enumerate(self._plan.place.children, 1) if child.index in owing
        ]

    def may_owe(self, position: int) -> bool:
        """Whether a child that the one at `position` can displace has a clean-up."""
        if self.closing is None or not self._owing:
            return False
        return self._owing[-1] > position or (not self._in_order and self._owing[0] < position)

    def give_way(self, plan: Lowering, position: int, is_action: bool) -> None:
        """Halt the running child's actions, or all of it if it owes a clean-up. `plan` is the newcomer's."""
        if is_action:
            plan.emit_halt(self._plan.place.children, self.current, actions_only=True)
        if self.closing and self.may_owe(position):
            self._giving_way = self._giving_way or Routine()
            for _ in plan.unless_finished(self._giving_way):
                self.closing.begin_waiting(plan)

    def _write_giving_way(self, routine: Routine) -> None:
        plan, children = self._plan.routine_writer(), self._plan.place.children
        clean_ups = plan.compilation.clean_ups
        for position in self._owing:
            with plan.when((self.current == position) & clean_ups.is_owed(children[position - 1])):
                plan.emit_halt([children[position - 1]])
                plan.assign(self.current, 0)
                with plan.when(clean_ups.run(plan, [children[position - 1]])):
                    plan.answer(RUNNING)
        plan.end_routine(routine)

    def is_displaced_by(self, position: int) -> Value:
        self._is_read = True
        if self._in_order:
            return self.current > position
        return (self.current != position) & (self.current != 0)


def halt_first(plan: Lowering, is_action: bool = False) -> None:
    """Write this before a step that changes something: halt what its branch would displace.

    An action that takes time does so always, and any other step only where a clean-up is owed. If the
    branch then does not take over, doing so on every tick would starve the other one. So the step is only
    tried from then on, until its branch has taken over or one of its guards has been false.
    """
    contests = [each for each in plan.context.armed if is_action or each.rivals.may_owe(each.position)]
    tried = plan.hint("tried") if contests else None
    for contest in contests:
        assert tried is not None
        tried.is_mark = True
        contest.tried.append(tried)
        guards = ((contest.begun, 1), *plan.context.guards)
        marks = [(tried, 1), *((guard.slot, mark) for guard, mark in guards)]
        is_only_tried = reduce(Value.__and__, [slot == mark for slot, mark in marks])
        has_rival = contest.rivals.is_displaced_by(contest.position)
        # An earlier step of this branch may have halted all of the rival already.
        is_contested = (
            has_rival | contest.begun.slot if contest.rivals.may_owe(contest.position) else has_rival
        )
        contest.tests += plan.blocks[-1:] * plan.reachable
        with plan.when(is_contested & ~is_only_tried):
            for slot, mark in marks:
                plan.assign(slot, mark)
            with plan.when(lift(True) if is_contested is has_rival else has_rival):
                contest.rivals.give_way(plan, contest.position, is_action)
    _wait_for_rivals(plan)


def take_over(plan: Lowering) -> None:
    """As `halt_first`, for a step that never answers at once. Guarded or not, it is more than tried."""
    for contest in (*plan.context.armed, *plan.context.pending):
        with plan.when(contest.rivals.is_displaced_by(contest.position)):
            contest.rivals.give_way(plan, contest.position, is_action=True)
    _wait_for_rivals(plan)


def _wait_for_rivals(plan: Lowering) -> None:
    if is_waiting := _waiting_rivals(plan):
        for contest in (*plan.context.armed, *plan.context.pending):
            contest.waits.update(plan.blocks[-1:] * plan.reachable)
        with plan.when(reduce(Value.__or__, is_waiting)):
            plan.remark(f"`{plan.node.heading}` starts once a clean-up has finished", subject=HELD_UP)
            plan.answer(RUNNING)


def is_held_up(plan: Lowering) -> Value:
    """Whether the steps here must wait for the clean-up of a branch that they displace."""
    return reduce(Value.__or__, _waiting_rivals(plan), lift(False))


def _waiting_rivals(plan: Lowering) -> list[Value]:
    closings = [contest.rivals.closing for contest in (*plan.context.armed, *plan.context.pending)]
    return [closing.waiting for closing in closings if closing and closing.may_wait]
