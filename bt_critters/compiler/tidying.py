"""Removes what lowering leaves behind: dead blocks, empty blocks and halts of nothing."""

from __future__ import annotations

from collections import Counter

from bt_critters.compiler.plan import Block, Branch, Finish, Halt, Jump, SlotSpan, Statement
from bt_critters.compiler.values import Cell, Const, Op, Value

_CANNOT_FAULT = frozenset({"and", "or", "not", "truth", "idle", "eq", "ne", "lt", "le", "gt", "ge"})


def reachable(blocks: list[Block]) -> list[Block]:
    """One pass finds them all, because a backward jump only returns to a block already reached."""
    live = {blocks[0]}
    for block in blocks:
        if block in live:
            live.update(block.exit.targets)
    return [block for block in blocks if block in live]


def tidy(blocks: list[Block], spans: list[SlotSpan]) -> list[Block]:
    # Going backwards, a block's forward targets are settled before it. A loop's top never stands aside.
    loop_tops: set[Block] = set()
    shortcuts: dict[Block, Block] = {}
    for block in reversed(_number(blocks)):
        if block.statements:
            block.statements = [statement for statement in block.statements if _has_effect(statement, spans)]
        targets = block.exit.targets
        for index, target in enumerate(targets):
            if target in shortcuts:
                targets[index] = shortcuts[target]
            elif target.number <= block.number:
                loop_tops.add(target)
        if type(block.exit) is Branch and targets[0] is targets[1] and _is_inert(block.exit.condition):
            block.exit = Jump(targets[:1])
        is_empty = not block.statements and type(block.exit) is Jump and targets
        if is_empty and block not in loop_tops and targets[0].number > block.number:
            shortcuts[block] = targets[0]
    return _number(_merge_chains(reachable(blocks)))


def _number(blocks: list[Block]) -> list[Block]:
    for number, block in enumerate(blocks):
        block.number = number
    return blocks


def _merge_chains(blocks: list[Block]) -> list[Block]:
    """Join a block to the next where nothing else leads there, and copy short endings to their jumps."""
    for block in reversed(blocks):
        if (
            isinstance(block.exit, Jump)
            and block.exit.targets
            and is_short_ending(ending := block.exit.targets[0])
        ):
            block.statements, block.exit = block.statements + ending.statements, ending.exit
    blocks = reachable(blocks)
    arrivals = Counter(target for block in blocks for target in block.exit.targets)
    merged = blocks[:1]
    for block in blocks[1:]:
        last = merged[-1]
        if isinstance(last.exit, Jump) and last.exit.targets == [block] and arrivals[block] == 1:
            last.statements += block.statements
            last.exit = block.exit
        else:
            merged.append(block)
    return merged


def is_short_ending(block: Block) -> bool:
    return isinstance(block.exit, Finish) and len(block.statements) <= 3


def _has_effect(statement: Statement, spans: list[SlotSpan]) -> bool:
    if not isinstance(statement, Halt):
        return True
    first, last = spans[statement.places[0].index], spans[statement.places[-1].index]
    has_slots = last.slots.stop > first.slots.start and not statement.actions_only
    return has_slots or last.actions.stop > first.actions.start


def _is_inert(value: Value) -> bool:
    if isinstance(value, Op):
        return value.name in _CANNOT_FAULT and all(map(_is_inert, value.arguments))
    return isinstance(value, Const | Cell)
