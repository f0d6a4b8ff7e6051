"""What each of the nodes that come with BehaviorTree.CPP and Nav2 becomes."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bt_critters.bridges.btcpp.ports import UntranslatableError, XmlNode, typed_literal
from bt_critters.bridges.btcpp.script import call, read_assignments, read_condition
from bt_critters.bridges.btcpp.values import btcpp_value
from bt_critters.bridges.btcpp.variables import key_in, literal
from bt_critters.language.expressions import Expression, parse_assignments, parse_expression, parse_loop
from bt_critters.language.nodes import Case, Node


class Stock(NamedTuple):
    """A node's translation, the fewest and most children that it takes, and its ports."""

    translate: Callable[[XmlNode], Node]
    children: tuple[int, float]
    ports: tuple[str, ...] = ()

    @property
    def children_in_words(self) -> str:
        fewest, most = self.children
        if fewest == most:
            return str(fewest or "none")
        return f"{fewest} or {'more' if most == math.inf else most}"


NO_CHILD, ONE_CHILD, SOME_CHILDREN = (0, 0), (1, 1), (1, math.inf)
_SLOWEST_RATE = 1e-9


def _composite(kind: str) -> Stock:
    return Stock(lambda xml: xml.node(kind, xml.children), SOME_CHILDREN)


def _decorator(kind: str) -> Stock:
    return Stock(lambda xml: xml.node(kind, xml.children[0]), ONE_CHILD)


def _reactive(kind: str) -> Stock:
    # Only an action behind a guard would start in another order than in BehaviorTree.CPP.
    return Stock(
        lambda xml: xml.node(kind, xml.children, halt_first=False if xml.has_guards else None), SOME_CHILDREN
    )


def _branching(kind: str) -> Stock:
    def translate(xml: XmlNode) -> Node:
        return xml.node(kind, xml.children[0], **dict(zip(("then", "else"), xml.children[1:], strict=False)))

    return Stock(translate, (2, 3))


def _parallel(kind: str, keys: dict[str, str]) -> Stock:
    def translate(xml: XmlNode) -> Node:
        thresholds = {keys[port]: xml.expression(xml.number(port, -(2**31)), port) for port in xml.ports}
        return xml.node(kind, xml.children, **thresholds)

    return Stock(translate, SOME_CHILDREN, tuple(keys))


def _counted(kind: str, port: str) -> Stock:
    def translate(xml: XmlNode) -> Node:
        count = xml.number(port, -1)
        is_endless = isinstance(count, ast.Constant) and count.value == -1
        rounds = "forever" if is_endless else xml.expression(count, port)
        return xml.node(kind, rounds, at_once=xml.version == 3 or None, child=xml.children[0])

    return Stock(translate, ONE_CHILD, (port,))


def _timed(kind: str, port: str, children: tuple[int, float]) -> Stock:
    return Stock(
        lambda xml: xml.node(kind, xml.seconds(port), child=next(iter(xml.children), None)), children, (port,)
    )


def _in_sequence(xml: XmlNode, children: tuple[Node, ...]) -> Node:
    return children[0] if len(children) == 1 else xml.node("sequence", children)


def _keep_running(xml: XmlNode) -> Node:
    # It runs on after a skipped child, where `repeat` would be skipped too.
    body = (*xml.children, xml.node("success")) if xml.may_skip else xml.children
    return xml.node("repeat", "forever", child=_in_sequence(xml, body))


def _try_catch(xml: XmlNode) -> Node:
    if xml.flag("catch_on_halt", False):
        message = "`TryCatch` cannot be translated with `catch_on_halt`, as a halt ticks no node"
        raise UntranslatableError(
            xml.ports["catch_on_halt"].position, message, "clean up in the leaf's own halt"
        )
    return xml.node("try", _in_sequence(xml, xml.children[:-1]), catch=xml.children[-1])


def _switch(xml: XmlNode) -> Node:
    variable = xml.value("variable")
    ports = [f"case_{number}" for number in range(1, len(xml.children))]
    subject = call("btcpp_value", variable)
    cases = {
        btcpp_value(xml.required(port).text): child for port, child in zip(ports, xml.children, strict=False)
    }
    if len(cases) == len(ports) and not any(key_in(xml.ports[port].text, port) for port in ports):
        chosen = tuple(Case(*case) for case in cases.items())
        return xml.node("switch", xml.expression(subject, "variable"), cases=chosen, default=xml.children[-1])
    node = xml.children[-1]
    for port, child in zip(reversed(ports), reversed(xml.children[:-1]), strict=True):
        test = ast.Compare(subject, [ast.Eq()], [_compared(xml, port)])
        node = xml.node("if", xml.expression(test, port), then=child, **{"else": node})
    return node


def _compared(xml: XmlNode, port: str) -> ast.expr:
    value = xml.value(port)
    return call("btcpp_value", value) if key_in(xml.ports[port].text, port) else value


def _blackboard_check(xml: XmlNode) -> Node:
    test = xml.expression(
        ast.Compare(_compared(xml, "value_A"), [ast.Eq()], [_compared(xml, "value_B")]), "value_A"
    )
    mismatch = xml.answer("return_on_mismatch") or "failure"
    if mismatch == "skipped":
        message = f"`{xml.id}` cannot be translated: it is from version 3, which has no SKIPPED"
        raise UntranslatableError(xml.ports["return_on_mismatch"].position, message, "use `_while`")
    otherwise = None if mismatch == "failure" else xml.node(mismatch)
    return xml.node("if", test, then=xml.children[0], **{"else": otherwise})


def _loop(item_type: str, xml: XmlNode) -> Node:
    queue = xml.required("queue")
    if key := key_in(queue.text, "queue"):
        items: ast.expr = xml.scope.open(key, queue.position)
    else:
        items = ast.List([typed_literal(item, item_type) for item in queue.text.split(";") if item])
    key = xml.key("value") if "value" in xml.ports else "_item"
    loop = ast.Compare(xml.scope.open(key, xml.element.position), [ast.In()], [items])
    if_empty = xml.answer("if_empty")
    return xml.node(
        "drain", parse_loop(ast.unparse(loop), queue.position), if_empty=if_empty, child=xml.children[0]
    )


def _set(xml: XmlNode, port: str, value: ast.expr) -> Node:
    position = xml.required(port).position
    target = xml.scope.write(xml.key(port), value, position)
    return xml.node("set", parse_assignments(f"{target.id} = {ast.unparse(value)}", position))


def _set_blackboard(xml: XmlNode) -> Node:
    written = xml.required("value")
    # A copy needs no value of its own: the key may hold any object, or none yet.
    key = key_in(written.text, "value")
    return _set(
        xml, "output_key", ast.Name(xml.scope.name(key, written.position)) if key else xml.value("value")
    )


def _precondition(xml: XmlNode) -> Node:
    condition = read_condition(xml.fixed("if"), xml.scope)
    return xml.node("precondition", condition, otherwise=xml.answer("else"), child=xml.children[0])


def _watches_writes(xml: XmlNode) -> Node:
    message = f"`{xml.id}` cannot be translated, as variables do not record when they are written"
    raise UntranslatableError(
        xml.element.position, message, "keep the last value in a key, and compare with it"
    )


def _optional_number(xml: XmlNode, port: str, lowest: float, whole: bool = True) -> Expression | None:
    return xml.expression(xml.number(port, lowest, whole), port) if port in xml.ports else None


def _recovery(xml: XmlNode) -> Node:
    retries = _optional_number(xml, "number_of_retries", 0)
    return xml.node("recovery", xml.children[0], retries=retries, recover=xml.children[1])


def _round_robin(xml: XmlNode) -> Node:
    # The releases of Nav2 that use version 3 always wrap.
    return xml.node(
        "nav2_round_robin", xml.children, wrap_around=xml.flag("wrap_around", xml.version == 3) or None
    )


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
    index = xml.scope.read(xml.key(port), xml.ports[port].position)
    return xml.node("persistent_sequence", xml.children, index=xml.expression(index, port))


_PARALLEL_PORTS = {
    "success_count": "successes",
    "failure_count": "failures",
    "success_threshold": "successes",
    "failure_threshold": "failures",
}

STOCK: dict[str, Stock] = {
    "Sequence": _composite("sequence"),
    "Fallback": _composite("selector"),
    "AsyncSequence": _composite("async_sequence"),
    "AsyncFallback": _composite("async_selector"),
    "SequenceWithMemory": _composite("sequence_with_memory"),
    "SequenceStar": Stock(
        lambda xml: xml.node("sequence_star" if xml.version == 3 else "sequence_with_memory", xml.children),
        SOME_CHILDREN,
    ),
    "ReactiveSequence": _reactive("reactive_sequence"),
    "ReactiveFallback": _reactive("reactive_selector"),
    "Parallel": _parallel("btcpp_parallel", _PARALLEL_PORTS),
    "ParallelAll": _parallel("parallel_all", {"max_failures": "failures"}),
    "IfThenElse": _branching("if_then_else"),
    "WhileDoElse": _branching("while_do_else"),
    **{
        f"Switch{cases}": Stock(
            _switch, (cases + 1, cases + 1), ("variable", *(f"case_{case + 1}" for case in range(cases)))
        )
        for cases in range(2, 7)
    },
    "TryCatch": Stock(_try_catch, (2, math.inf), ("catch_on_halt",)),
    "Inverter": _decorator("invert"),
    "ForceSuccess": _decorator("force_success"),
    "ForceFailure": _decorator("force_failure"),
    "Repeat": _counted("btcpp_repeat", "num_cycles"),
    "RetryUntilSuccessful": _counted("btcpp_retry", "num_attempts"),
    "RetryUntilSuccesful": _counted("btcpp_retry", "num_attempts"),
    "KeepRunningUntilFailure": Stock(_keep_running, ONE_CHILD),
    "Timeout": _timed("btcpp_timeout", "msec", ONE_CHILD),
    "Delay": _timed("delay", "delay_msec", ONE_CHILD),
    "RunOnce": Stock(
        lambda xml: xml.node("once_then_skip" if xml.flag("then_skip", True) else "once", xml.children[0]),
        ONE_CHILD,
        ("then_skip",),
    ),
    "Precondition": Stock(_precondition, ONE_CHILD, ("if", "else")),
    **{
        f"Loop{item}": Stock(partial(_loop, stated), ONE_CHILD, ("queue", "value", "if_empty"))
        for item, stated in {"Int": "int", "Bool": "bool", "Double": "double", "String": "string"}.items()
    },
    **{
        f"BlackboardCheck{item}": Stock(
            _blackboard_check, ONE_CHILD, ("value_A", "value_B", "return_on_mismatch")
        )
        for item in ("Int", "Bool", "Double", "String")
    },
    "SkipUnlessUpdated": Stock(_watches_writes, ONE_CHILD, ("entry",)),
    "WaitValueUpdate": Stock(_watches_writes, ONE_CHILD, ("entry",)),
    "WasEntryUpdated": Stock(_watches_writes, NO_CHILD, ("entry",)),
    "AlwaysSuccess": Stock(lambda xml: xml.node("success"), NO_CHILD),
    "AlwaysFailure": Stock(lambda xml: xml.node("failure"), NO_CHILD),
    "Script": Stock(
        lambda xml: xml.node("set", read_assignments(xml.fixed("code"), xml.scope)), NO_CHILD, ("code",)
    ),
    "ScriptCondition": Stock(
        lambda xml: xml.node("check", read_condition(xml.fixed("code"), xml.scope)), NO_CHILD, ("code",)
    ),
    "SetBlackboard": Stock(_set_blackboard, NO_CHILD, ("output_key", "value")),
    "UnsetBlackboard": Stock(lambda xml: _set(xml, "key", literal(None)), NO_CHILD, ("key",)),
    "Sleep": _timed("wait", "msec", NO_CHILD),
    "PipelineSequence": _composite("pipeline_sequence"),
    "NonblockingSequence": _composite("nonblocking_sequence"),
    "PersistentSequence": Stock(_persistent_sequence, SOME_CHILDREN, ("current_child_idx",)),
    "RecoveryNode": Stock(_recovery, (2, 2), ("number_of_retries",)),
    "RoundRobin": Stock(_round_robin, SOME_CHILDREN, ("wrap_around",)),
    "RateController": Stock(_rate_controller, ONE_CHILD, ("hz",)),
    "SingleTrigger": _decorator("single_trigger"),
}
