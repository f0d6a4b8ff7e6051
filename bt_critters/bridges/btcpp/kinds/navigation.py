"""Nav2's decorators that watch the robot. The host keeps what they read in variables."""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise
from typing import Any

from bt_critters.bridges.btcpp.kinds.controls import until_reset
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.values import Cell, Lifetime, Op, Query, Value, apply, lift
from bt_critters.language.kinds import CHILD, Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS
from bt_critters.language.variables import BOOL, FLOAT, INT, OBJECT, Type

_GOALS = (
    Field("goal", Form.EXPRESSION, "The goal to watch."),
    Field("goals", Form.EXPRESSION, "The list of goals to watch."),
)


def _ask(plan: Lowering, function: Callable[..., Any], result: Type, *arguments: Value) -> Cell:
    if plan.compilation.numeric:
        raise ValueFault(f"a crowd cannot run `{plan.node.kind.name}`", "use single agents")
    return plan.temporary(Query(Leaf(plan.node.kind.name, Style.PURE, function), arguments, (), result))


def _number(plan: Lowering, key: str, default: float) -> Value:
    return plan.value(plan.node.fields[key], FLOAT) if key in plan.node.fields else lift(default)


def _point(pose: Any) -> list[float] | None:
    """The x and y of a ROS pose or point, of any object with those fields, or of a sequence."""
    for wrapper in ("pose", "pose", "position"):
        pose = getattr(pose, wrapper, pose)
    if pose is None:
        return None
    try:
        return [float(pose.x), float(pose.y)] if hasattr(pose, "x") else [float(pose[0]), float(pose[1])]
    except (LookupError, TypeError, ValueError):
        raise ValueFault(f"{pose!r:.60} is not a pose", "give (x, y), or a ROS pose") from None


def _are_equal(left: Any, right: Any) -> bool:
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(_are_equal, left, right))
    same = left == right
    return bool(same.all() if hasattr(same, "all") else same)


def _keepsake(goal: Any) -> Any:
    """A copy, so that an edit in place shows, unless the goal compares by identity."""
    copy = deepcopy(goal)
    return copy if _are_equal(copy, goal) else goal


def _is_new_run(plan: Lowering) -> Cell:
    """True on entry, and on a tick that finds a changed goal."""
    entered = until_reset(plan, "entered")
    is_new = plan.temporary(~entered)
    plan.assign(entered, 1)
    for field in _GOALS:
        if field.key in plan.node.fields:
            last = until_reset(plan, field.key, OBJECT)
            goal = plan.temporary(plan.value(plan.node.fields[field.key]))
            with plan.when(~_ask(plan, _are_equal, BOOL, last, goal)):
                plan.assign(last, _ask(plan, _keepsake, OBJECT, goal))
                plan.assign(is_new, True)
    return is_new


def _run_when(
    plan: Lowering, is_due: Value, reason: str, on_success: Callable[[], None] | None = None
) -> None:
    """Start the child only if it is due, and let it run to its end."""
    waiting = plan.slot("waiting")
    with plan.when(~waiting & ~is_due):
        plan.remark(reason)
        plan.answer(RUNNING)
    for answer in plan.tick(plan.child()):
        plan.assign(waiting, int(answer is RUNNING))
        if answer is SUCCESS and on_success:
            on_success()
        plan.answer(answer)


@node_kind(
    "distance_controller",
    "decorator",
    Form.EXPRESSION,
    Field("pose", Form.EXPRESSION, "Where the robot is. While it is null, the node fails.", required=True),
    CHILD,
)
def distance_controller(plan: Lowering) -> None:
    """Nav2's DistanceController.

    In a `pipeline_sequence`, it starts its child again each time the robot has moved this far.
    """
    start = until_reset(plan, "start", OBJECT)

    def locate() -> Cell:
        here = _ask(plan, _point, OBJECT, plan.value(plan.node.fields["pose"]))
        with plan.when(Op("is_null", (here,), BOOL)):
            plan.remark("the robot's pose is not known")
            plan.halt_self()
            plan.answer(FAILURE)
        return here

    here, is_due = locate(), plan.temporary(~start)
    for is_first in plan.either(is_due):
        if is_first:
            plan.assign(start, here)
        else:
            plan.assign(
                is_due, _ask(plan, math.dist, FLOAT, start, here) >= plan.value(plan.node.value, FLOAT)
            )
    _run_when(plan, is_due, "the robot has not moved far enough", lambda: plan.assign(start, locate()))


def _period(speed: float, min_speed: float, max_speed: float, min_rate: float, max_rate: float) -> float:
    if min(min_rate, max_rate) <= 0 or min_speed == max_speed:
        raise ValueFault("the rates must be above 0, and the two speeds must differ", "change them")
    rate = min_rate + (abs(speed) - min_speed) / (max_speed - min_speed) * (max_rate - min_rate)
    return 1 / max(min(rate, max_rate), min_rate)


_SPEED_DEFAULTS = {"min_speed": 0.0, "max_speed": 0.5, "min_rate": 0.1, "max_rate": 1.0}


@node_kind(
    "speed_controller",
    "decorator",
    Form.EXPRESSION,
    *(Field(key, Form.EXPRESSION, f"The default is {value:g}.") for key, value in _SPEED_DEFAULTS.items()),
    *_GOALS,
    CHILD,
)
def speed_controller(plan: Lowering) -> None:
    """Nav2's SpeedController.

    In a `pipeline_sequence`, it starts its child at a rate that grows with this speed, and for each new goal.
    """
    due, is_due = until_reset(plan, "due"), _is_new_run(plan)
    bounds = [plan.temporary(_number(plan, key, default)) for key, default in _SPEED_DEFAULTS.items()]

    def wait_as_at(speed: Value) -> None:
        plan.assign(due, plan.clock + apply("flicks", INT, _ask(plan, _period, FLOAT, speed, *bounds)))

    with plan.when(is_due):
        wait_as_at(bounds[1])
    with plan.when(plan.clock >= due):
        wait_as_at(plan.value(plan.node.value, FLOAT))
        plan.assign(is_due, True)
    _run_when(plan, is_due, "it is not due yet")


@node_kind("goal_updated_controller", "decorator", Form.NODE, *_GOALS)
def goal_updated_controller(plan: Lowering) -> None:
    """Nav2's GoalUpdatedController: in a `pipeline_sequence`, it starts its child for each new goal."""
    _run_when(plan, _is_new_run(plan), "the goal has not changed")


def _measure(path: Any) -> list[Any]:
    """A path's number of poses, its length and its end."""
    poses = getattr(path, "poses", path)
    points: list[Any] = [] if poses is None else [*map(_point, poses)]
    return [len(points), sum(math.dist(*step) for step in pairwise(points)), points[-1:]]


def _is_detour(old: Any, new: list[Any], near: float, factor: float) -> bool:
    return bool(old and old[0] != new[0] and old[2] == new[2] and old[1] < near and new[1] > factor * old[1])


@node_kind(
    "path_longer_on_approach",
    "decorator",
    Form.EXPRESSION,
    Field("prox_len", Form.EXPRESSION, "A path shorter than this is near its goal. The default is 3."),
    Field("length_factor", Form.EXPRESSION, "How many times longer a detour is. The default is 2."),
    CHILD,
)
def path_longer_on_approach(plan: Lowering) -> None:
    """Nav2's PathLongerOnApproach.

    It runs its child when this path becomes much longer near its goal, and otherwise succeeds.
    """
    child, old = plan.child(), plan.slot("path", OBJECT, Lifetime.AGENT)
    new = _ask(plan, _measure, OBJECT, plan.value(plan.node.value))
    limits = _number(plan, "prox_len", 3.0), _number(plan, "length_factor", 2.0)
    with plan.when(~_ask(plan, _is_detour, BOOL, old, new, *limits)):
        plan.halt(child)
        plan.assign(old, new)
        plan.answer(SUCCESS)
    for answer in plan.tick(child):
        if answer is not RUNNING:
            plan.assign(old, new)
        plan.answer(answer)
