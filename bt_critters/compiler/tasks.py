"""Running an async leaf as tasks on the event loop, which the tree looks at on each tick."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Generator
from inspect import isawaitable
from typing import Any, ClassVar

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.life_cycle import WAKER, to_status
from bt_critters.language.status import RUNNING, SUCCESS, Status

# The loop holds its tasks only weakly, and a clean-up must end even if its agent is reset or dropped.
_UNFINISHED: set[asyncio.Future[Any]] = set()


def as_tasks(leaf: Leaf) -> Leaf:
    """A leaf with an Action's methods that runs this async one."""
    traits = {"leaf": leaf, "restarts_on_load": getattr(leaf.target, "restarts_on_load", False)}
    return Leaf(leaf.name, Style.CLASS, type(leaf.name, (AsyncRun,), traits))


class AsyncRun:
    """One run of `leaf`. `_action` is its Action for as long as that is owed a `halt` or a `finish`."""

    leaf: ClassVar[Leaf]

    def __init__(self) -> None:
        self._steps = self._run()
        self._task: asyncio.Future[Any] | None = None
        self._agent: Any = None
        self._action: Any = None
        self._given: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})
        self._may_cancel = True

    def update(self, agent: Any, /, *arguments: Any, _is_halted: bool = False, **keywords: Any) -> Status:
        self._agent, self._given = agent, (arguments, keywords)
        if _is_halted:
            self.close()
        if self._task is not None and not self._task.done():
            return RUNNING
        if not _is_halted:
            return next(self._steps)
        task, self._task = self._task, None
        if task is not None and not task.cancelled():
            task.result()
        return SUCCESS

    def finish(self, agent: Any, status: Status) -> None:
        """The leaf's own has been awaited by now."""

    def close(self) -> None:
        """Cancel it, and then call any `halt`. A `finish` that has begun is left to end."""
        task, action, self._action = self._task, self._action, None
        if task is not None and self._may_cancel:
            task.cancel()
        self._may_cancel = False
        if action is not None:
            halting = action.halt(self._agent) if task is None else self._then_halt(task, action)
            self._task = self._scheduled(halting) if isawaitable(halting) else None

    async def _then_halt(self, task: asyncio.Future[Any], action: Any) -> None:
        await asyncio.wait([task])
        try:
            if not task.cancelled():
                task.result()
        finally:
            if isawaitable(halting := action.halt(self._agent)):
                await halting

    def _run(self) -> Generator[Status, None, None]:
        leaf, function = self.leaf, self.leaf.target
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            message = f"`{leaf.name}` is async, and no event loop is running"
            raise ValueFault(message, "tick from async code, or call asyncio.run(agent.run())") from None
        if leaf.is_class:
            action = leaf.target()
            if hasattr(action, "start"):
                arguments, keywords = self._given if leaf.start_takes_arguments else ((), {})
                starting = action.start(self._agent, *arguments, **keywords)
                self._action = action
                yield from self._result_of(starting)
            self._action, function = action, action.update
        while True:
            answer = yield from self._result_of(function(self._agent, *self._given[0], **self._given[1]))
            if answer is not RUNNING:
                break
            yield RUNNING
        status, self._may_cancel, self._action = to_status(answer), False, None
        if leaf.is_class:
            yield from self._result_of(action.finish(self._agent, status))
        yield status

    def _result_of(self, result: Any) -> Generator[Status, None, Any]:
        if not isawaitable(result):
            return result
        self._task = task = self._scheduled(result)
        yield RUNNING
        self._task = None
        if task.cancelled():
            raise ValueFault(f"the task of `{self.leaf.name}` was cancelled from outside", "use agent.halt()")
        return task.result()

    def _scheduled(self, work: Awaitable[Any]) -> asyncio.Future[Any]:
        _UNFINISHED.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Future[Any]) -> None:
        _UNFINISHED.discard(task)
        if waker := (self._agent.attachments or {}).get(WAKER):
            waker.wake()
