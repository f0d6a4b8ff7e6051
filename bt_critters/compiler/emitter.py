"""Structured control flow, written out as the Plan's blocks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from bt_critters.compiler.plan import Assign, Block, Branch, Exit, Jump, Site, Statement
from bt_critters.compiler.values import Const, Operand, Value, coerce, group_written, lift, truth


class Emitter:
    """Appends to a run of blocks. Code that no path reaches is checked, but not kept."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.blocks = [Block()]
        self._open: Block | None = self.blocks[0]
        self._reachable: set[Block] = set()

    @property
    def reachable(self) -> bool:
        """Whether any path leads to the code being written."""
        return self._open is not None

    def assign(self, target: Value, value: Operand, is_locked: bool = False) -> None:
        value = lift(value)
        if value.type.name != target.type.name:
            value = coerce(value, target.type)
        self.emit(Assign(target, value, self.site, is_locked))

    def assign_together(self, writes: list[tuple[Value, Value]]) -> None:
        """If any of these targets is shared, no other thread's writes come between them."""
        is_locked = any(group_written(target) for target, _ in writes)
        for target, value in writes:
            self.assign(target, value, is_locked)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """The code written in this block runs only if `condition` holds."""
        inside, after = Block(), Block()
        self._branch(condition, inside, after)
        self.begin(inside)
        yield
        self.begin(after)

    def either(self, condition: Value) -> Iterator[bool]:
        """Yields True while the code for a true condition is written, then False for the other."""
        yes, no = Block(), Block()
        self._branch(condition, yes, no)
        end = Block()
        for holds, start in ((True, yes), (False, no)):
            self.begin(start)
            yield holds
            self.leave(end)
        self.begin(end)

    @contextmanager
    def block(self) -> Iterator[Block]:
        """Gives a label for the end of this block, for `leave`."""
        end = Block()
        yield end
        self.begin(end)

    def leave(self, label: Block) -> None:
        if self._open:
            self._open.exit, self._open = Jump([label]), None
            self._reachable.add(label)

    def emit(self, statement: Statement) -> None:
        if self._open:
            self._open.statements.append(statement)

    def begin(self, block: Block, reached: bool = False) -> None:
        """Fall through into `block`, and write there. `reached` says that a child's code jumps to it."""
        if self._open:
            self._open.exit = Jump([block])
        elif not (reached or block in self._reachable):
            return
        self.blocks.append(block)
        self._open = block

    def close(self, way_out: Exit) -> None:
        if self._open:
            self._open.exit = way_out
            self._reachable.update(way_out.targets)
            self._open = None

    def _branch(self, condition: Value, yes: Block, no: Block) -> None:
        if isinstance(condition, Const):
            self.leave(yes if condition.value else no)
        else:
            self.close(Branch([yes, no], truth(condition), self.site))
