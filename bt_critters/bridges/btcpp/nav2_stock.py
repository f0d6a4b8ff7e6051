"""What each of Nav2's control nodes and decorators becomes."""

from __future__ import annotations

import ast

from bt_critters.bridges.btcpp.ports import XmlNode
from bt_critters.bridges.btcpp.script import expression_of
from bt_critters.bridges.btcpp.stock import ONE_CHILD, SOME_CHILDREN, Stock, composite, decorator
from bt_critters.bridges.btcpp.variables import call, uncalled
from bt_critters.language.expressions import Expression, parse_assignments, parse_expression
from bt_critters.language.nodes import Node

_SLOWEST_RATE = 1e-9
_GOALS = ("goal", "goals")
_SPEEDS = ("min_speed", "max_speed", "min_rate", "max_rate")


def _optional_number(xml: XmlNode, port: str, lowest: float, whole: bool = True) -> Expression | None:
    return xml.expression(xml.number(port, lowest, whole), port) if port in xml.ports else None


def _recovery(xml: XmlNode) -> Node:
    retries = _optional_number(xml, "number_of_retries", 0)
    return xml.node("recovery", xml.children[0], retries=retries, recover=xml.children[1])


def _round_robin(xml: XmlNode) -> Node:
    wraps = xml.flag("wrap_around", False) if "wrap_around" in xml.ports else xml.wraps()
    return xml.node("nav2_round_robin", xml.children, wrap_around=wraps or None)


def _rate_controller(xml: XmlNode) -> Node:
    rate = _optional_number(xml, "hz", _SLOWEST_RATE, whole=False)
    return xml.node(
        "rate_controller", rate or parse_expression("10", xml.element.position), child=xml.children[0]
    )


def _persistent_sequence(xml: XmlNode) -> Node:
    port = "current_child_idx"
    if port not in xml.ports:
        return xml.node("sequence", xml.children, resume=True)
    xml.scope.write(xml.key(port), ast.Constant(0), xml.ports[port].position)
    index = uncalled(xml.scope.read(xml.key(port), xml.ports[port].position))
    return xml.node("persistent_sequence", xml.children, index=xml.expression(index, port))


def _reals(xml: XmlNode, *ports: str) -> dict[str, Expression | None]:
    return {port: _optional_number(xml, port, 0, whole=False) for port in ports}


def _keys(xml: XmlNode, *ports: str) -> dict[str, Expression]:
    return {port: expression_of(xml.optional_key(port), xml.element.position) for port in ports}


def _distance_controller(xml: XmlNode) -> Node:
    position = xml.element.position
    distance = _reals(xml, "distance")["distance"] or parse_expression("1", position)
    pose = expression_of(xml.scope.watch("@robot_pose", position), position)
    return xml.node("distance_controller", distance, pose=pose, child=xml.children[0])


def _speed_controller(xml: XmlNode) -> Node:
    speed = expression_of(xml.scope.read("@robot_speed", xml.element.position), xml.element.position)
    return xml.node(
        "speed_controller", speed, **_reals(xml, *_SPEEDS), **_keys(xml, *_GOALS), child=xml.children[0]
    )


def _path_longer(xml: XmlNode) -> Node:
    limits = _reals(xml, "prox_len", "length_factor")
    return xml.node("path_longer_on_approach", _keys(xml, "path")["path"], **limits, child=xml.children[0])


def _goal_updater(xml: XmlNode) -> Node:
    position, writes = xml.element.position, []
    for name in _GOALS:
        if f"output_{name}" in xml.ports:
            newer = call(
                "nav2_newer", xml.optional_key(f"input_{name}"), xml.scope.open(f"@{name}_update", position)
            )
            writes.append(f"{xml.scope.open(xml.key(f'output_{name}'), position).id} = {ast.unparse(newer)}")
    updates = [xml.node("set", parse_assignments("; ".join(writes), position))] if writes else []
    return xml.node(
        "reactive_sequence", (*updates, *xml.children), halt_first=False if xml.has_guards else None
    )


NAV2_STOCK: dict[str, Stock] = {
    "PipelineSequence": composite("pipeline_sequence"),
    "NonblockingSequence": composite("nonblocking_sequence"),
    "PersistentSequence": Stock(_persistent_sequence, SOME_CHILDREN, ("current_child_idx",)),
    "RecoveryNode": Stock(_recovery, (2, 2), ("number_of_retries",)),
    "RoundRobin": Stock(_round_robin, SOME_CHILDREN, ("wrap_around",)),
    "RateController": Stock(_rate_controller, ONE_CHILD, ("hz",)),
    "SingleTrigger": decorator("single_trigger"),
    "DistanceController": Stock(
        _distance_controller, ONE_CHILD, ("distance", "global_frame", "robot_base_frame")
    ),
    "SpeedController": Stock(_speed_controller, ONE_CHILD, (*_SPEEDS, *_GOALS, "filter_duration")),
    "GoalUpdatedController": Stock(
        lambda xml: xml.node("goal_updated_controller", xml.children[0], **_keys(xml, *_GOALS)),
        ONE_CHILD,
        _GOALS,
    ),
    "PathLongerOnApproach": Stock(_path_longer, ONE_CHILD, ("path", "prox_len", "length_factor")),
    "GoalUpdater": Stock(
        _goal_updater, ONE_CHILD, ("input_goal", "input_goals", "output_goal", "output_goals")
    ),
}
