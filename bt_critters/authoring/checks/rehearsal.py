"""Follows a node's blocks with what is known of its slots, to learn what any kind of node can do.

Variables and leaves may give anything, so every path that they decide is followed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from bt_critters.base.errors import Findings
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Host, Leaf, Style
from bt_critters.compiler.lowering import TICKS
from bt_critters.compiler.operations import OPERATIONS
from bt_critters.compiler.plan import Act, Assign, Block, Branch, Call, Jump, Plan, Run, Start
from bt_critters.compiler.planner import lower_tree
from bt_critters.compiler.values import Cell, Const, Lifetime, Op, Value
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, SKIPPED, SUCCESS, Answer
from bt_critters.language.time import FLICKS_PER_UNIT

MAX_REHEARSED_BLOCKS = 5_000

# The cells that are known, by `id`, and None for those whose value has become unknown.
_State = Mapping[int, Any]
_WITHIN_A_RUN = (Lifetime.RUN, Lifetime.ACTION)
_SLOTS = (*_WITHIN_A_RUN, Lifetime.UNTIL_HALT, Lifetime.AGENT)
_JUST_STARTED = 1
_BETWEEN_MOMENTS = ("sub", "eq", "ne", "lt", "le", "gt", "ge")


class _Moment(int):
    """A time on the agent's clock. A node may start at any time, so only the gap between two is known."""


class _TooLongError(Exception):
    """There are too many paths to follow, so nothing is claimed."""


class Rehearsal:
    def __init__(self, plan: Plan, host: Host) -> None:
        self._plan, self._host = plan, host

    @cached_property
    def _code(self) -> Compilation:
        """A finished Plan's blocks are merged, and no longer show where each node begins and ends."""
        compilation = Compilation(self._plan.definition, self._host, Findings())
        lower_tree(compilation, self._plan.places)
        return compilation

    def is_slow(self, place: Place, answer: Answer) -> bool:
        """Whether a fresh run never gives this answer on its first tick."""
        with suppress(_TooLongError):
            return next(self._endings(place, answer, {}, 1), None) is None
        return False

    def cannot_repeat(self, place: Place, answer: Answer) -> bool:
        """Whether, having given this answer at once, it never gives it on the very next tick."""
        with suppress(_TooLongError):
            lasting = (self._kept(state, Lifetime.AGENT) for state in self._endings(place, answer, {}, 1))
            return all(next(self._endings(place, answer, state, 2), None) is None for state in lasting)
        return False

    def goes_on_only_after(self, step: Place, answer: Answer, later: Place) -> bool:
        """Whether each of its other answers keeps the tick from a later sibling."""
        assert step.parent
        others = [block for given, block in self._code.exits[step.index].items() if given is not answer]
        with suppress(_TooLongError):
            walk = _Walk(self._code, step.parent, (), None, enters_children=False)
            return not any(block is self._code.entries[later.index] for block, _ in walk.follow(others, {}))
        return False

    def children_ticked(self, parent: Place) -> set[Place]:
        """Over any number of ticks and halts, with each child giving any answer that it can."""
        walk = _Walk(self._code, parent, _SLOTS, None, enters_children=False)
        starts: list[_State] = [{}]
        entered = set()
        with suppress(_TooLongError):
            for start in starts:
                for block, state in walk.follow([self._code.entries[parent.index]], start):
                    entered.add(block)
                    if block in walk.ends:
                        starts += self._kept(state, *_SLOTS), self._kept(state, Lifetime.AGENT)
            return {child for child in parent.children if self._code.entries.get(child.index) in entered}
        return set(parent.children)

    def _endings(self, place: Place, answer: Answer, state: _State, tick: int) -> Iterator[_State]:
        is_entered = answer is SUCCESS or not place.node.when
        if place.node.kind.cleans_up and is_entered and self._never_ends_at_once(place.children[1]):
            return iter(())
        state = {**state, id(self._code.tree_slots.get(TICKS)): tick}
        walk = _Walk(self._code, place, _WITHIN_A_RUN, tick, enters_children=True)
        end = self._code.exits[place.index].get(answer)
        return (
            state for block, state in walk.follow([self._code.entries[place.index]], state) if block is end
        )

    def _never_ends_at_once(self, place: Place) -> bool:
        is_lowered = place.index in self._code.entries
        return is_lowered and all(self.is_slow(place, answer) for answer in (SUCCESS, FAILURE, SKIPPED))

    @cached_property
    def _lifetimes(self) -> dict[int, Lifetime]:
        return {id(cell): cell.lifetime for cell in self._code.cells}

    def _kept(self, state: _State, *lifetimes: Lifetime) -> _State:
        return {key: value for key, value in state.items() if self._lifetimes.get(key) in lifetimes}


class _Walk:
    """The paths through one node. Cells with the `zeroed` lifetimes start at zero, and others unknown."""

    def __init__(
        self,
        code: Compilation,
        place: Place,
        zeroed: tuple[Lifetime, ...],
        clock: int | None,
        enters_children: bool,
    ) -> None:
        self.ends = set(code.exits[place.index].values())
        self._place, self._zeroed, self._clock = place, zeroed, clock
        self._ticks = None if enters_children else code.tree_slots.get(TICKS)
        self._seen: set[tuple[Block, frozenset[tuple[int, Any]]]] = set()
        skipped = [] if enters_children else [child.index for child in place.children]
        self._skips = {
            code.entries[child]: code.exits[child].values() for child in skipped if child in code.exits
        }

    def follow(self, starts: list[Block], known: _State) -> Iterator[tuple[Block, _State]]:
        """Each block that can be entered, once for each state that it can be entered in."""
        waiting = [(start, known) for start in starts]
        while waiting:
            block, state = waiting.pop()
            if (visit := (block, frozenset(state.items()))) in self._seen:
                continue
            self._seen.add(visit)
            if len(self._seen) > MAX_REHEARSED_BLOCKS:
                raise _TooLongError
            yield block, state
            if block in self._skips:
                waiting += [(target, state) for target in self._skips[block]]
            elif block not in self.ends:
                state = self._after(block, dict(state))
                waiting += [(target, state) for target in self._targets(block, state)]

    def _after(self, block: Block, state: dict[int, Any]) -> _State:
        for statement in block.statements:
            if isinstance(statement, Assign) and isinstance(statement.target, Cell):
                state[id(statement.target)] = self._value(statement.value, state)
            elif isinstance(statement, Start):
                state[id(statement.slot)] = _JUST_STARTED
        if not isinstance(block.exit, Jump | Branch | Call | Act | Run):
            raise _TooLongError
        return state

    def _targets(self, block: Block, state: _State) -> list[Block]:
        way = block.exit
        if isinstance(way, Branch) and (holds := self._value(way.condition, state)) is not None:
            return [way.targets[not holds]]
        if isinstance(way, Call) and state.get(id(way.slot)) == _JUST_STARTED and _takes_time(way.leaf):
            return [target for status, target in enumerate(way.targets) if status != SUCCESS]
        # A routine is not followed, so it may be done at once.
        return [way.targets[SUCCESS]] if isinstance(way, Run) else way.targets

    def _value(self, value: Value, state: _State) -> Any:
        """The number or truth that it must be, else None."""
        if isinstance(value, Const):
            return value.value if isinstance(value.value, int | float) else None
        if isinstance(value, Cell):
            is_own = value.place >= self._place.index and value is not self._ticks
            return state.get(id(value), 0 if is_own and value.lifetime in self._zeroed else None)
        if not isinstance(value, Op):
            return None
        parts = [self._value(part, state) for part in value.arguments]
        match value.name:
            case "clock":
                return self._clock and _Moment(self._clock)
            case "flicks" if parts == [None]:
                return FLICKS_PER_UNIT  # An author who computes a duration expects some time to pass.
            case "and" | "or":
                decisive = (part for part in parts if part is not None and bool(part) == (value.name == "or"))
                return next(decisive, None if None in parts else parts[-1])
            case "if":
                return None if parts[0] is None else parts[1 if parts[0] else 2]
            case name if moments := [part for part in parts if isinstance(part, _Moment)]:
                if None not in parts and name == "add" and len(moments) == 1:
                    return _Moment(sum(parts))
                is_known = name in ("truth", "not") or (name in _BETWEEN_MOMENTS and len(moments) == 2)
                return OPERATIONS[name](*parts) if is_known else None
            case name if None not in parts and (name in OPERATIONS or name == "idle"):
                with suppress(ArithmeticError, TypeError, ValueError, ValueFault):
                    result = not parts[0] if name == "idle" else OPERATIONS[name](*parts)
                    return result if isinstance(result, int | float) else None
        return None


def _takes_time(leaf: Leaf) -> bool:
    """A leaf that was not given may answer at once. An Action counts if its `update` names RUNNING."""
    if leaf.style is Style.CLASS:
        code = getattr(getattr(leaf.target, "update", None), "__code__", None)
        return code is not None and "RUNNING" in code.co_names
    return leaf.style is Style.GENERATOR
