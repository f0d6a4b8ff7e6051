"""Arranges the Plan's blocks as nested statements, because Python has no `goto`.

A block that one jump leads to is written where that jump is. Any other is written after the innermost
statement that holds all its jumps, behind a test of a `goto` variable if other paths pass there too.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from bt_critters.compiler.plan import Block, Run
from bt_critters.compiler.tidying import is_short_ending

# Far below what CPython's compiler can recurse through.
_MAX_NESTING = 48


@dataclass(eq=False, slots=True)
class Scope:
    """A list of statements. `passing` counts the jumps that fall out of its end.

    `loop_end` is the last block of the innermost loop that it is in. `tests` counts its IfGoto items, and
    `tests_before` those of its parent that come no later than it does.
    """

    parent: Scope | None
    depth: int
    loop_end: int
    items: list[Item] = field(default_factory=list)
    passing: int = 0
    tests: int = 0
    tests_before: int = 0

    def inner(self) -> Scope:
        return Scope(self, self.depth + 1, self.loop_end, tests_before=self.tests)


@dataclass(slots=True)
class BlockCode:
    """A block's statements and its exit, with what follows for each of the exit's targets."""

    block: Block
    outcomes: list[Scope]


@dataclass(slots=True)
class SetGoto:
    block: Block


@dataclass(slots=True)
class IfGoto:
    block: Block
    body: Scope


@dataclass(slots=True)
class Loop:
    """Repeats its body for as long as that ends with `goto` set to `top`."""

    top: Block
    body: Scope


Item = BlockCode | SetGoto | IfGoto | Loop


def structure(blocks: list[Block]) -> Scope:
    loop_ends = {
        target: block.number
        for block in blocks
        for target in block.exit.targets
        if target.number <= block.number
    }
    root = Scope(None, 0, len(blocks))
    jumps: dict[Block, list[Scope]] = defaultdict(list)
    for block in blocks:
        if block.number and is_short_ending(block):
            for jump in jumps.pop(block):
                _count(jump, -1)
                jump.items.append(BlockCode(block, []))
            continue
        scope = _place(block, jumps.pop(block)) if block.number else root
        if block in loop_ends:
            body = scope.inner()
            body.loop_end = loop_ends[block]
            scope.items.append(Loop(block, body))
            scope = body
        # A routine never gives FAILURE.
        targets = block.exit.targets[1:] if type(block.exit) is Run else block.exit.targets
        outcomes = [scope.inner() for _ in targets]
        scope.items.append(BlockCode(block, outcomes))
        for target, outcome in zip(targets, outcomes, strict=True):
            # A backward jump is never resolved, so it counts as passing every later block of its loop.
            _count(outcome, 1)
            if target.number <= block.number:
                outcome.items.append(SetGoto(target))
            else:
                jumps[target].append(outcome)
    return root


def _place(block: Block, jumps: list[Scope]) -> Scope:
    """The scope to write `block` in, with each of these jumps made to arrive there."""
    scope = jumps[0]
    for jump in jumps[1:]:
        scope = _common_scope(scope, jump)
    while scope.parent and block.number > scope.loop_end:
        scope = scope.parent
    if scope.depth > _MAX_NESTING:
        while scope.depth > _MAX_NESTING // 2 and scope.parent and scope.parent.loop_end == scope.loop_end:
            scope = scope.parent
    is_sole_way_on = scope.passing == len(jumps)
    _count(scope, -len(jumps))
    for jump in jumps:
        if not is_sole_way_on or _meets_a_test(jump, scope):
            jump.items.append(SetGoto(block))
    if is_sole_way_on:
        return scope
    scope.tests += 1
    body = scope.inner()
    scope.items.append(IfGoto(block, body))
    return body


def _meets_a_test(jump: Scope, destination: Scope) -> bool:
    """Whether `goto` is tested on the way out from `jump` to the end of `destination`."""
    while jump is not destination and jump.parent:
        if jump.parent.tests > jump.tests_before or jump.parent.loop_end != jump.loop_end:
            return True
        jump = jump.parent
    return False


def _common_scope(left: Scope, right: Scope) -> Scope:
    while left is not right:
        if left.depth < right.depth:
            left, right = right, left
        assert left.parent is not None
        left = left.parent
    return left


def _count(scope: Scope | None, jumps: int) -> None:
    while scope:
        scope.passing += jumps
        scope = scope.parent
