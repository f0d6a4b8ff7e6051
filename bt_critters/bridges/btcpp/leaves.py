"""The call of the leaf or subtree that stands for one of the user's own nodes."""

from __future__ import annotations

import ast

from bt_critters.bridges.btcpp.models import NodeModels, PortModel, takes
from bt_critters.bridges.btcpp.ports import XmlNode, is_text_type, typed_literal
from bt_critters.bridges.btcpp.variables import KeyScope, call, key_in, python_name
from bt_critters.bridges.btcpp.xml import Attribute
from bt_critters.language.expressions import Expression, parse_call
from bt_critters.language.nodes import Subtree

_LEADING_PARAMETERS = frozenset({"self", "agent", "crowd", "ids"})


def leaf_name(node_id: str) -> str:
    return python_name(node_id, frozenset())


def leaf_call(xml: XmlNode, models: NodeModels) -> Expression:
    name = leaf_name(xml.id)
    leaf, arguments = models.leaf(name), []
    reserved = _LEADING_PARAMETERS | {"child", "children"} if xml.children else _LEADING_PARAMETERS
    for port, attribute in (xml.ports | models.defaults(xml.id) | xml.ports).items():
        parameter = python_name(port, reserved)
        if port in xml.ports or takes(leaf, parameter):
            model = models.port(xml.id, port, leaf, parameter)
            arguments.append(ast.keyword(parameter, _argument(attribute, model, xml.scope)))
    written = ast.unparse(ast.Call(ast.Name(name), [], arguments)) if arguments else name
    return parse_call(written, xml.element.position)


def subtree_call(xml: XmlNode, models: NodeModels, subtree: Subtree, children: list[str]) -> Expression:
    """The use of a subtree that stands for this node. `children` name the subtrees that hold its own."""
    arguments = []
    for port, attribute in (xml.ports | models.defaults(xml.id) | xml.ports).items():
        parameter = python_name(port)
        if port in xml.ports or parameter in subtree.params:
            model = PortModel("", models.port(xml.id, port, None, parameter).type, is_read=False)
            arguments.append(ast.keyword(parameter, _argument(attribute, model, xml.scope)))
    written = ast.Call(ast.Name(subtree.name), [ast.Name(child) for child in children], arguments)
    return parse_call(ast.unparse(written), xml.element.position)


def _argument(attribute: Attribute, model: PortModel, scope: KeyScope) -> ast.expr:
    key = key_in(attribute.text, attribute.key)
    if key is None:
        return typed_literal(attribute.text, model.type)
    if model.tag == "input_port":
        name = scope.name(key, attribute.position)
    else:
        name = scope.open(key, attribute.position).id
    if model.is_read:
        return scope.variables.text_of(name) if is_text_type(model.type) else scope.variables.value_of(name)
    if is_text_type(model.type) and model.tag == "inout_port":
        scope.variables.text_of(name)
    return call("port", ast.Name(name)) if model.tag in ("output_port", "inout_port") else ast.Name(name)
