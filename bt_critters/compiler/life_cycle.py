"""Running the host's leaves: what their answers mean, and how generators and Actions start, end and halt.

An action's slot in `state` holds the running generator or Action, and IDLE otherwise.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum
from typing import Any

from bt_critters.base.errors import FileError
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Action, Leaf, Style
from bt_critters.compiler.plan import Start
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status

IDLE = 0
# The key among an agent's attachments of what to `wake` when it has a reason to tick.
WAKER = "waker"
# And that of its Recording.
RECORDER = "recorder"
# Within an async leaf's task, what that leaf's slot holds.
TASKS_ACTION: ContextVar[object] = ContextVar("task's action", default=None)


def to_status(answer: object) -> Status:
    if type(answer) is Status:
        return answer
    if answer is None or answer is True:
        return SUCCESS
    if answer is False:
        return FAILURE
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(answer, numpy.bool_):
        return SUCCESS if answer else FAILURE
    if inspect.isgenerator(answer):
        raise ValueFault(
            "the leaf returned a generator", "make the leaf a generator itself, with `yield from`"
        )
    if inspect.iscoroutine(answer):
        answer.close()
        raise ValueFault(
            "the leaf returned a coroutine", "make the leaf `async def` itself, and `await` that"
        )
    if isinstance(answer, Enum):
        library = type(answer).__module__.partition(".")[0]
        raise ValueFault(
            f"the leaf answered with {library}'s {answer}", "return bt.SUCCESS, bt.FAILURE or bt.RUNNING"
        )
    fix = "return a bt.Status, a bool, or None for success; keep a value with `set: x = leaf()`"
    raise ValueFault(f"the leaf answered {answer!r:.60}, which is not a status", fix)


def advance(state: list[Any], slot: int) -> Status:
    """Run a generator to its next `yield`. A bare one is RUNNING; what it returns or yields is its answer."""
    try:
        answer = next(state[slot])
    except StopIteration as stop:
        return returned(state, slot, stop)
    return yielded(state, slot, answer)


def yielded(state: list[Any], slot: int, answer: object) -> Status:
    if answer is None or answer is RUNNING:
        return RUNNING
    generator, state[slot] = state[slot], IDLE
    generator.close()
    return to_status(answer)


def returned(state: list[Any], slot: int, stop: StopIteration) -> Status:
    state[slot] = IDLE
    if stop.value is None:
        return SUCCESS
    if stop.value is RUNNING:
        raise ValueFault("the generator returned RUNNING, but it has ended", "`yield` to keep running")
    return to_status(stop.value)


def begin(leaf: Leaf, agent: Any, /, *arguments: Any, **keywords: Any) -> Action:
    action: Action = leaf.target()
    if hasattr(action, "start"):
        if leaf.start_takes_arguments:
            action.start(agent, *arguments, **keywords)
        else:
            action.start(agent)
    return action


def end(agent: Any, state: list[Any], slot: int, answer: object) -> Status:
    """Finish an Action whose `update` gave `answer`, which is not RUNNING."""
    status, action = to_status(answer), state[slot]
    state[slot] = IDLE
    action.finish(agent, status)
    return status


def refuse_generator(start: Start, action: object, job: str) -> None:
    if not isinstance(action, Action):
        sort = "generator" if start.leaf.style is Style.GENERATOR else "async leaf"
        message = f"cannot {job} while the {sort} `{start.leaf.name}` is running"
        raise FileError(
            start.site.position, message, "write that leaf as a bt.Action class, whose fields are kept"
        )


def halt_action(agent: Any, state: list[Any], slot: int) -> None:
    action = state[slot]
    state[slot] = IDLE
    if isinstance(action, Action):
        action.halt(agent)
    else:
        action.close()


def halter(actions: range, slots: range) -> Callable[[Any, list[Any]], None]:
    """A function that halts whichever of these actions are running, and zeroes these slots."""
    # A range would make a new int for each slot on each call.
    action_slots, cleared, zeros = tuple(actions), slice(slots.start, slots.stop), (0,) * len(slots)

    def halt(agent: Any, state: list[Any]) -> None:
        for slot in action_slots:
            if state[slot] is not IDLE:
                halt_action(agent, state, slot)
        state[cleared] = zeros

    return halt
