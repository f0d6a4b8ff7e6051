"""What each node of py_trees' own XML becomes. Its parser ignores the case of these tags."""

from __future__ import annotations

from functools import partial

from bt_critters.base.errors import FileError, suggest
from bt_critters.bridges.btcpp.ports import XmlNode
from bt_critters.bridges.btcpp.stock import ONE_CHILD, SOME_CHILDREN, Stock
from bt_critters.language.expressions import parse_expression
from bt_critters.language.nodes import Node

_STATUSES = ("success", "failure", "running")


def _word(xml: XmlNode, port: str, words: tuple[str, ...]) -> str:
    attribute = xml.fixed(port)
    word = attribute.text.strip().lower().rpartition(".")[2]
    if word not in words:
        raise FileError(attribute.position, f"`{port}` cannot be `{attribute.text}`", suggest(word, words))
    return word


def _composite(kind: str, xml: XmlNode) -> Node:
    if xml.flag("memory", True):
        return xml.node(kind, xml.children)
    return xml.node(f"reactive_{kind}", xml.children, halt_first=False if xml.has_guards else None)


def _parallel(xml: XmlNode) -> Node:
    policy = _word(xml, "policy", ("success_on_one", "success_on_all")) if "policy" in xml.ports else ""
    one = parse_expression("1", xml.element.position)
    return xml.node("parallel", xml.children, successes=None if policy == "success_on_all" else one)


def _replacing(replacements: dict[str, str], xml: XmlNode) -> Node:
    return xml.node("replace_answer", xml.children[0], **replacements)


def _condition(xml: XmlNode) -> Node:
    awaited = _word(xml, "status", _STATUSES)
    return _replacing({f"if_{old}": "success" if old == awaited else "running" for old in _STATUSES}, xml)


def _counted(kind: str, port: str, if_not_positive: str, xml: XmlNode) -> Node:
    count = xml.expression(xml.number(port, -(2**31)), port)
    if count.text.startswith(("-", "0")):
        count = parse_expression(if_not_positive, count.position)
    return xml.node(kind, "forever" if count.text == "forever" else count, child=xml.children[0])


def _timeout(xml: XmlNode) -> Node:
    if "duration" in xml.ports:
        seconds = xml.expression(xml.number("duration", 0, whole=False), "duration")
    else:
        seconds = parse_expression("5", xml.element.position)
    return xml.node("timeout", seconds, child=xml.children[0])


def _one_shot(xml: XmlNode) -> Node:
    policy = _word(xml, "policy", ("on_completion", "on_successful_completion"))
    return xml.node("once" if policy == "on_completion" else "once_successful", xml.children[0])


PY_TREES_STOCK: dict[str, Stock] = {
    "sequence": Stock(partial(_composite, "sequence"), SOME_CHILDREN, ("memory",)),
    "selector": Stock(partial(_composite, "selector"), SOME_CHILDREN, ("memory",)),
    "fallback": Stock(partial(_composite, "selector"), SOME_CHILDREN, ("memory",)),
    "parallel": Stock(_parallel, SOME_CHILDREN, ("policy",)),
    "inverter": Stock(lambda xml: xml.node("invert", xml.children[0]), ONE_CHILD),
    **dict.fromkeys(("passthrough", "count"), Stock(partial(_replacing, {}), ONE_CHILD)),
    **{
        f"{old}is{new}": Stock(partial(_replacing, {f"if_{old}": new}), ONE_CHILD)
        for old in _STATUSES
        for new in _STATUSES
        if old != new
    },
    "condition": Stock(_condition, ONE_CHILD, ("status",)),
    "repeat": Stock(partial(_counted, "repeat", "num_success", "forever"), ONE_CHILD, ("num_success",)),
    "retry": Stock(partial(_counted, "retry", "num_failures", "1"), ONE_CHILD, ("num_failures",)),
    "timeout": Stock(_timeout, ONE_CHILD, ("duration",)),
    "oneshot": Stock(_one_shot, ONE_CHILD, ("policy",)),
}
