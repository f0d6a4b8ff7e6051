"""Lets a user's own kind of node stand for an XML control node that only their C++ defines."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import partial
from typing import Any

from bt_critters.base.errors import FileError
from bt_critters.bridges.btcpp.ports import XmlNode
from bt_critters.bridges.btcpp.stock import ONE_CHILD, SOME_CHILDREN, Stock
from bt_critters.language.kinds import ARGUMENT_FORMS, Field, Form, NodeKind
from bt_critters.language.nodes import Node
from bt_critters.language.yaml.nodes import parse_field


def kind_for(node_id: str, kinds: Iterable[NodeKind]) -> NodeKind | None:
    """`distance_controller` stands for `DistanceController`."""
    return next((kind for kind in kinds if _letters(kind.name) == _letters(node_id)), None)


def as_stock(kind: NodeKind, xml: XmlNode) -> Stock:
    """The kind's own key takes the element's children, and its other keys take the ports of their names."""
    if kind.form not in (Form.NODE, Form.NODES):
        message = f"the kind `{kind.name}` cannot stand for `{xml.id}`, as its own key takes no nodes"
        raise FileError(
            xml.element.position, message, "give it Form.NODE or Form.NODES, and a Field per port"
        )
    ports = {field.key: field for field in kind.options if field.form in ARGUMENT_FORMS}
    children = ONE_CHILD if kind.form is Form.NODE else SOME_CHILDREN
    return Stock(partial(_translate, kind, ports), children, tuple(ports))


def _translate(kind: NodeKind, ports: dict[str, Field], xml: XmlNode) -> Node:
    options = {key: _option(field, xml) for key, field in ports.items() if field.required or key in xml.ports}
    children = xml.children[0] if kind.form is Form.NODE else xml.children
    return Node(kind, {kind.name: children, **options}, xml.element.position)


def _option(field: Field, xml: XmlNode) -> Any:
    if field.form is Form.FLAG:
        return xml.flag(field.key, False)
    text = xml.fixed(field.key).text if field.form is Form.TEXT else ast.unparse(xml.value(field.key))
    return parse_field(field, text, xml.ports[field.key].position)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
