"""Running an async leaf as tasks on the event loop, which the tree looks at on each tick."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Generator
from contextlib import suppress
from functools import partial
from inspect import isawaitable, iscoroutine
from typing import Any, ClassVar

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.life_cycle import TASKS_ACTION, WAKER, to_status
from bt_critters.compiler.plan import FOR_GOOD
from bt_critters.compiler.spare_loop import SPARE_LOOP
from bt_critters.language.status import RUNNING, SUCCESS, Status

# The loop holds its tasks only weakly, and a clean-up must end even if its agent is reset or dropped.
_UNFINISHED: set[asyncio.Task[Any]] = set()


def as_tasks(leaf: Leaf) -> Leaf:
    """A leaf with an Action's methods that runs this async one."""
    traits = {"leaf": leaf, "restarts_on_load": getattr(leaf.target, "restarts_on_load", False)}
    return Leaf(leaf.name, Style.CLASS, type(leaf.name, (AsyncRun,), traits))


class AsyncRun:
    """One run of `leaf`. `_action` is its Action for as long as that is owed a `halt` or a `finish`."""

    leaf: ClassVar[Leaf]

    def __init__(self) -> None:
        self._steps = self._run()
        self._task: asyncio.Task[Any] | None = None
        self._agent: Any = None
        self._action: Any = None
        self._given: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})
        self._may_cancel, self._has_begun, self._has_start_failed = True, False, False
        self._last_loop: asyncio.AbstractEventLoop | None = None
        # How many cancellations the task had on the last tick, as a TaskGroup may leave one counted.
        self._cancellations = 0

    def update(self, agent: Any, /, *arguments: Any, _is_halted: bool = False, **keywords: Any) -> Status:
        self._agent, self._given = agent, (arguments, keywords)
        if (runner := self._runner) and runner.is_elsewhere:
            # A reload from another thread gives clean-ups a tick, but only the loop's may touch its tasks.
            runner.wake()
            return RUNNING
        if _is_halted:
            self.close()
        if self._task is not None and not self._task.done():
            if not _is_halted:
                self._cancellations = self._task.cancelling()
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
        task = self._task
        if task is not None and not task.done():
            if self._may_cancel and task.cancelling() > self._cancellations and _is_shutting_down(task):
                # A second cancellation would cut its own clean-up short.
                return
            if self._may_cancel and self._has_begun:
                task.cancel()
            elif self._may_cancel:
                # As a generator does, it runs up to its first pause. So `halt` never comes without `start`.
                task.get_loop().call_soon(task.cancel)
        self._may_cancel = False
        if self._action is not None:
            action, self._action = self._action, None
            halting = action.halt(self._agent) if task is None else self._then_halt(task, action)
            self._task = self._scheduled(halting) if isawaitable(halting) else None

    @property
    def _runner(self) -> Any:
        return self._agent.attachments and self._agent.attachments.get(WAKER)

    async def _then_halt(self, task: asyncio.Task[Any], action: Any) -> None:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        try:
            if not task.cancelled():
                task.result()
        finally:
            if not self._has_start_failed and isawaitable(halting := action.halt(self._agent)):
                await halting

    def _run(self) -> Generator[Status, None, None]:
        leaf, function = self.leaf, self.leaf.target
        self._loop()
        if leaf.is_class:
            action = leaf.target()
            if hasattr(action, "start"):
                arguments, keywords = self._given if leaf.start_takes_arguments else ((), {})
                starting = action.start(self._agent, *arguments, **keywords)
                self._action = action
                if isawaitable(starting):
                    yield from self._result_of(starting, is_start=True)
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

    def _result_of(self, result: Any, is_start: bool = False) -> Generator[Status, None, Any]:
        if not isawaitable(result):
            return result
        self._task = task = self._scheduled(result, is_start)
        yield RUNNING
        self._task = None
        if task.cancelled():
            raise ValueFault(f"the task of `{self.leaf.name}` was cancelled from outside", "use agent.halt()")
        return task.result()

    def _loop(self) -> asyncio.AbstractEventLoop:
        """A host may also halt between two turns of the loop that ran the last task."""
        with suppress(RuntimeError):
            return asyncio.get_running_loop()
        if spare := SPARE_LOOP.get():
            return spare.borrow()
        if self._last_loop is None or self._last_loop.is_closed():
            message = f"`{self.leaf.name}` is async, and no event loop is running"
            raise ValueFault(message, "tick from async code, or call asyncio.run(agent.run())")
        return self._last_loop

    def _scheduled(self, work: Awaitable[Any], is_start: bool = False) -> asyncio.Task[Any]:
        self._has_begun, self._cancellations, self._last_loop = False, 0, self._loop()
        task = self._last_loop.create_task(self._awaiting(work, is_start), name=self.leaf.name)
        _UNFINISHED.add(task)
        task.add_done_callback(partial(self._ended, work))
        return task

    async def _awaiting(self, work: Awaitable[Any], is_start: bool) -> Any:
        self._has_begun = True
        TASKS_ACTION.set(self)
        try:
            return await work
        except Exception:
            if is_start:
                # As with a plain Action, one whose `start` raised is not halted.
                self._action, self._has_start_failed = None, True
            raise

    def _ended(self, work: Awaitable[Any], task: asyncio.Task[Any]) -> None:
        _UNFINISHED.discard(task)
        if iscoroutine(work):
            # It never began if the task was cancelled from outside at once.
            work.close()
        agent, switch = self._agent, self._agent.tree.plan.clean_up_switch
        if runner := self._runner:
            runner.wake()
        elif switch is not None and agent.progress.slots[switch.number] == FOR_GOOD:
            # It may never tick again, and the clean-ups around this leaf have waited for it.
            agent.halt()


def _is_shutting_down(task: asyncio.Task[Any]) -> bool:
    """Whether the task that ticks is being cancelled too, as each one is when `asyncio.run` ends."""
    ticking = asyncio.current_task(task.get_loop())
    return ticking is not None and ticking.cancelling() > 0
