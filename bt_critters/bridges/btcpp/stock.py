"""What each of the nodes that come with BehaviorTree.CPP becomes."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bt_critters.bridges.btcpp.ports import UntranslatableError, XmlNode, typed_literal
from bt_critters.bridges.btcpp.script import read_condition, read_script
from bt_critters.bridges.btcpp.values import btcpp_value
from bt_critters.bridges.btcpp.variables import call, key_in, literal, uncalled
from bt_critters.language.expressions import parse_assignments, parse_expression, parse_loop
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


def composite(kind: str) -> Stock:
    return Stock(lambda xml: xml.node(kind, xml.children), SOME_CHILDREN)


def decorator(kind: str) -> Stock:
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
        if "threshold" in xml.ports:
            # Before 3.5.2 it failed only once it could not succeed.
            thresholds["failures"] = xml.expression(ast.Constant(-1), "threshold")
        recounts = kind == "btcpp_parallel" and xml.library == "btcpp3"
        return xml.node(kind, xml.children, **thresholds, recounts=recounts or None)

    return Stock(translate, SOME_CHILDREN, tuple(keys))


def _counted(kind: str, port: str) -> Stock:
    def translate(xml: XmlNode) -> Node:
        count = xml.number(port, -(2**31))
        is_endless = isinstance(count, ast.Constant) and count.value == -1
        if isinstance(count, ast.Constant) and str(count.value).startswith("-"):
            count = ast.Constant(0)
        rounds = "forever" if is_endless else xml.expression(count, port)
        return xml.node(kind, rounds, at_once=xml.library == "btcpp3" or None, child=xml.children[0])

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
    attempt, catch = _in_sequence(xml, xml.children[:-1]), xml.children[-1]
    if not xml.flag("catch_on_halt", False):
        return xml.node("try", attempt, catch=catch)
    position = xml.element.position
    halted = xml.scope.write(f"_halted_at_{position.line}_{position.column}", literal(False), position).id

    def mark(value: str) -> Node:
        return xml.node("set", parse_assignments(f"{halted} = {value}", position))

    one_tick = xml.node("replace_answer", catch, if_running="success")
    return xml.node(
        "finally",
        xml.node("sequence", (mark("false"), one_tick), when=parse_expression(halted, position)),
        child=xml.node("try", xml.node("conditioned", attempt, on_halted=mark("true")), catch=catch),
    )


def _switch(xml: XmlNode) -> Node:
    ports = [f"case_{number}" for number in range(1, len(xml.children))]
    subject = call("btcpp_value", uncalled(_compared(xml, "variable", ports)))
    cases = {
        btcpp_value(xml.required(port).text): child for port, child in zip(ports, xml.children, strict=False)
    }
    if len(cases) == len(ports) and not any(key_in(xml.ports[port].text, port) for port in ports):
        chosen = tuple(Case(*case) for case in cases.items())
        return xml.node("switch", xml.expression(subject, "variable"), cases=chosen, default=xml.children[-1])
    node = xml.children[-1]
    for port, child in zip(reversed(ports), reversed(xml.children[:-1]), strict=True):
        test = ast.Compare(subject, [ast.Eq()], [_compared(xml, port, [])])
        node = xml.node("if", xml.expression(test, port), then=child, **{"else": node})
    return node


def _compared(xml: XmlNode, port: str, others: list[str]) -> ast.expr:
    """A port to compare with the `others`. A key with no value matches nothing, not even 0 or false."""
    attribute = xml.required(port)
    key = key_in(attribute.text, port)
    if key and any(btcpp_value(xml.required(other).text) in (0, "") for other in others):
        xml.scope.watch_unless_set(key, attribute.position)
    value = uncalled(xml.value(port))
    return call("btcpp_value", value) if key else value


def _blackboard_check(xml: XmlNode) -> Node:
    left, right = _compared(xml, "value_A", ["value_B"]), _compared(xml, "value_B", ["value_A"])
    is_real = xml.id.endswith("Double")
    same = call("btcpp_equal", left, right) if is_real else ast.Compare(left, [ast.Eq()], [right])
    test = xml.expression(same, "value_A")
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
    target, variables = xml.key("output_key"), xml.scope.variables
    if key := key_in(written.text, "value"):
        return _set(xml, "output_key", xml.scope.copy(key, target, written.position))
    name = xml.scope.name(target, xml.ports["output_key"].position)
    return _set(xml, "output_key", literal(variables.stored(name, written.text)))


def _script(xml: XmlNode) -> Node:
    assignments = read_script(xml.fixed("code"), xml.scope).assignments
    return xml.node("set", assignments) if assignments else xml.node("success")


def _script_condition(xml: XmlNode) -> Node:
    assignments, value = read_script(xml.fixed("code"), xml.scope)
    check = xml.node("check", value)
    return xml.node("sequence", (xml.node("set", assignments), check)) if assignments else check


def _precondition(xml: XmlNode) -> Node:
    condition = read_condition(xml.fixed("if"), xml.scope)
    return xml.node("precondition", condition, otherwise=xml.answer("else"), child=xml.children[0])


def _if_written(otherwise: str | None, xml: XmlNode) -> Node:
    entry = uncalled(xml.scope.watch(xml.key("entry"), xml.required("entry").position))
    child = next(iter(xml.children), None)
    return xml.node("if_written", xml.expression(entry, "entry"), otherwise=otherwise, child=child)


_PARALLEL_PORTS = {
    "success_count": "successes",
    "failure_count": "failures",
    "threshold": "successes",
    "success_threshold": "successes",
    "failure_threshold": "failures",
}

STOCK: dict[str, Stock] = {
    "Sequence": composite("sequence"),
    "Fallback": composite("selector"),
    "AsyncSequence": composite("async_sequence"),
    "AsyncFallback": composite("async_selector"),
    "SequenceWithMemory": composite("sequence_with_memory"),
    "SequenceStar": Stock(
        lambda xml: xml.node(
            "sequence_star" if xml.library == "btcpp3" else "sequence_with_memory", xml.children
        ),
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
    "Inverter": decorator("invert"),
    "ForceSuccess": decorator("force_success"),
    "ForceFailure": decorator("force_failure"),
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
    "SkipUnlessUpdated": Stock(partial(_if_written, "skipped"), ONE_CHILD, ("entry",)),
    "WaitValueUpdate": Stock(partial(_if_written, "running"), ONE_CHILD, ("entry",)),
    "WasEntryUpdated": Stock(partial(_if_written, None), NO_CHILD, ("entry",)),
    "AlwaysSuccess": Stock(lambda xml: xml.node("success"), NO_CHILD),
    "AlwaysFailure": Stock(lambda xml: xml.node("failure"), NO_CHILD),
    "Script": Stock(_script, NO_CHILD, ("code",)),
    "ScriptCondition": Stock(_script_condition, NO_CHILD, ("code",)),
    "SetBlackboard": Stock(_set_blackboard, NO_CHILD, ("output_key", "value")),
    "UnsetBlackboard": Stock(lambda xml: _set(xml, "key", literal(None)), NO_CHILD, ("key",)),
    "Sleep": _timed("wait", "msec", NO_CHILD),
}
