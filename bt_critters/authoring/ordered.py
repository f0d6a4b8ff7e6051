"""Ordered composites for ordinary Python, with no tree. docs/builder.md shows both notations."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import Any, ClassVar, NoReturn, Self

from bt_critters.base.errors import Error
from bt_critters.compiler.life_cycle import to_status
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status

Step = Callable[..., object]

_CLOSED, _IN_CHAIN, _IN_MATCH = range(3)
_NO_TERMINAL = "finish the chain with `.end()` or `.loop()`"


class Ordered:
    """Runs one step per tick, and remembers which. Each object belongs to one place in your code.

    `frame` gives the host's tick number. With it, a tick that does not come here rewinds the steps.
    """

    __slots__ = ("_frame", "_index", "_last_frame", "_notation", "_place", "_steps")
    _moves_on: ClassVar[Status]

    def __init__(self, frame: Callable[[], int] | None = None) -> None:
        if not (frame is None or callable(frame)):
            raise Error(
                "`frame` must be a function that gives the tick's number, such as `lambda: game.frame`"
            )
        self._frame = frame
        self._index = self._last_frame = self._steps = 0
        self._notation = _CLOSED
        self._place: tuple[str, int] | None = None

    @classmethod
    def of(cls, owner: object, frame: Callable[[], int] | None = None) -> Self:
        """The composite that `owner` keeps for this place in the code, so that none need be declared."""
        caller = sys._getframe(1)
        kept, place = _kept_by(owner), (caller.f_code.co_filename, _span_of(caller.f_code, caller.f_lasti))
        if place not in kept:
            kept[place] = cls(frame)
        composite: Self = kept[place]
        return composite

    @classmethod
    def reset_all(cls, owner: object) -> None:
        """Rewind each composite of this class that `of` has made for `owner`."""
        for composite in _kept_by(owner).values():
            if isinstance(composite, cls):
                composite.reset()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at step {self._index}>"

    @property
    def index(self) -> int:
        """The step that the next tick runs, from 0. After the last step it is their number."""
        return self._index

    def reset(self) -> None:
        """Go back to the first step."""
        self._index = 0

    def first(self, step: Step, /, *arguments: Any, **keywords: Any) -> Chain:
        """Begin this tick's chain: `.first(a).then(b, 2).end()`. Only the current step is called."""
        self._begin(_IN_CHAIN)
        return Chain(self).then(step, *arguments, **keywords)

    def current(self, of: int) -> int:
        """Begin this tick's `match`, whose cases are numbered from 0 and are `of` in number."""
        self._begin(_IN_MATCH)
        self._steps = of
        return self._index

    def run(self, step: Step, /, *arguments: Any, **keywords: Any) -> Status:
        """Call the step of a numbered case, and give the composite's answer."""
        self._close(_IN_MATCH, "run")
        if self._index >= self._steps:
            raise self._misuse(
                f"ran a step for case {self._index}, but `of` is {self._steps}",
                "make `of` the number of steps, and call `.end()` or `.loop()` in `case _`",
            )
        if not callable(step):
            raise _not_a_step(step)
        return self._run(step, arguments, keywords)

    def end(self) -> Status:
        """The last case: from now until a reset, a sequence succeeds and a selector fails."""
        self._expect_terminal("end")
        return self._moves_on

    def loop(self) -> Status:
        """The last case: go back to the first step, for the next tick."""
        self._expect_terminal("loop")
        self._index = 0
        return RUNNING

    def _begin(self, notation: int) -> None:
        caller = sys._getframe(2)
        place = (caller.f_code.co_filename, caller.f_lineno)
        if place != self._place:
            if self._place is not None:
                raise self._misuse(f"is also used at {place[0]}:{place[1]}", "make one object for each place")
            self._place = place
        if self._notation != _CLOSED:
            raise self._unfinished()
        if self._frame is not None:
            frame = self._frame()
            if not 0 <= frame - self._last_frame <= 1:
                self._index = 0
            self._last_frame = frame
        self._notation = notation

    def _unfinished(self) -> Error:
        notation, self._notation = self._notation, _CLOSED
        if notation == _IN_CHAIN:
            return self._misuse("had no terminal on its last tick", _NO_TERMINAL)
        if self._index >= self._steps:
            return self._misuse(
                "had no terminal on its last tick", "add `case _:` with `.end()` or `.loop()`"
            )
        fix = f"add `case {self._index}:`, and pass its step to `.run()`"
        return self._misuse(f"ran nothing for case {self._index} on its last tick", fix)

    def _close(self, notation: int, verb: str) -> None:
        if self._notation != notation:
            fix = "begin each tick with `.first(step)` or `match ....current(of=n)`, and answer once"
            raise self._misuse(f"has no tick open for `.{verb}()`", fix)
        self._notation = _CLOSED

    def _expect_terminal(self, verb: str) -> None:
        self._close(_IN_MATCH, verb)
        if self._index < self._steps:
            raise self._misuse(
                f"reached `.{verb}()` at step {self._index} of {self._steps}",
                f"number the cases from 0 to {self._steps - 1}, each once",
            )

    def _run(self, step: Step, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Status:
        index = self._index
        status = to_status(step(*arguments, **keywords))
        if status is not self._moves_on:
            return status
        # The step may have reset this composite.
        if self._index == index:
            self._index += 1
        return RUNNING

    def _misuse(self, fault: str, fix: str) -> Error:
        where = f" at {self._place[0]}:{self._place[1]}" if self._place else ""
        return Error(f"the {type(self).__name__}{where} {fault}; {fix}")


class OrderedSequence(Ordered):
    """Moves on when a step succeeds. A step that fails makes it fail, and is tried again on the next tick."""

    __slots__ = ()
    _moves_on = SUCCESS


class OrderedSelector(Ordered):
    """Moves on when a step fails. A step that succeeds makes it succeed, and runs again on the next tick."""

    __slots__ = ()
    _moves_on = FAILURE


class Chain:
    """One tick's steps. Nothing runs until `end` or `loop`."""

    __slots__ = ("_chosen", "_owner", "_steps")

    def __init__(self, owner: Ordered) -> None:
        self._owner = owner
        self._steps = 0
        self._chosen: tuple[Step, tuple[Any, ...], dict[str, Any]] | None = None

    def __repr__(self) -> str:
        return "<a chain with no .end() or .loop()>"

    def __bool__(self) -> NoReturn:
        raise self._owner._misuse("has no terminal", _NO_TERMINAL)

    def __eq__(self, other: object) -> NoReturn:
        self.__bool__()

    def then(self, step: Step, /, *arguments: Any, **keywords: Any) -> Chain:
        """Add a step, which is called with these arguments on the ticks when it is the current one."""
        if not callable(step):
            self._owner._notation = _CLOSED
            raise _not_a_step(step)
        if self._steps == self._owner._index:
            self._chosen = (step, arguments, keywords)
        self._steps += 1
        return self

    def end(self) -> Status:
        """Tick. After the last step a sequence succeeds and a selector fails, until a reset."""
        owner = self._owner
        owner._close(_IN_CHAIN, "end")
        return owner._run(*self._chosen) if self._chosen else owner._moves_on

    def loop(self) -> Status:
        """Tick. After the last step, one tick goes back to the first."""
        owner = self._owner
        owner._close(_IN_CHAIN, "loop")
        if self._chosen:
            return owner._run(*self._chosen)
        owner._index = 0
        return RUNNING


def _kept_by(owner: object) -> dict[object, Any]:
    if isinstance(owner, type) or not hasattr(owner, "__dict__"):
        raise Error(f"{owner!r:.60} cannot keep a composite; pass an object of your own, such as `self`")
    kept: dict[object, Any] = vars(owner).setdefault("_ordered_composites", {})
    return kept


@lru_cache(maxsize=1024)
def _span_of(code: CodeType, offset: int) -> object:
    """A call's lines and columns, since one line may hold two."""
    return next(islice(code.co_positions(), offset // 2, None))


def _not_a_step(step: object) -> Error:
    return Error(f"a step must be a function, not {step!r:.60}; write `(walk, door)` for `(walk(door))`")
