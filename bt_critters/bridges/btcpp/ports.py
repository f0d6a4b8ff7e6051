"""Reads the ports of one of BehaviorTree.CPP's own nodes."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from bt_critters.base.errors import FileError, suggest
from bt_critters.bridges.btcpp.kinds.decorators import ANSWERS
from bt_critters.bridges.btcpp.libraries import XmlLibrary
from bt_critters.bridges.btcpp.script import expression_of
from bt_critters.bridges.btcpp.values import btcpp_value
from bt_critters.bridges.btcpp.variables import KeyScope, key_in, literal
from bt_critters.bridges.btcpp.xml import GENERIC_TAGS, Attribute, Element
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import Node


class UntranslatableError(FileError):
    """Something that BehaviorTree.CPP may accept, but that has no faithful translation."""


class XmlNode:
    """An element on its way to becoming a node. Its `children` are translated already.

    `may_skip` says whether any node under it can be skipped, and `has_guards` whether one tests a condition.
    """

    def __init__(self, element: Element, scope: KeyScope, library: XmlLibrary) -> None:
        self.element, self.scope, self.library = element, scope, library
        is_generic = element.tag in GENERIC_TAGS and not (library == "py_trees" and element.children)
        self.id = element.require("ID").text if is_generic else element.tag
        labels = ("name", "ID") if is_generic else ("name",)
        self.ports = {
            key: attribute
            for key, attribute in element.attributes.items()
            if key not in labels and not key.startswith("_")
        }
        self.children: tuple[Node, ...] = ()
        self.may_skip = self.has_guards = False
        self.wraps: Callable[[], bool] = lambda: True

    def node(self, kind: str, value: Any = None, /, **options: Any) -> Node:
        """A node at this element's place. Options that are None are left out."""
        fields = {key: option for key, option in {kind: value, **options}.items() if option is not None}
        return Node(standard_kinds()[kind], fields, self.element.position)

    def allow_only(self, ports: tuple[str, ...]) -> None:
        for key, attribute in self.ports.items():
            if key not in ports:
                fix = suggest(key, ports, f"use {', '.join(ports)}" if ports else "remove it")
                raise FileError(attribute.key_position, f"`{self.id}` has no port `{key}`", fix)

    def required(self, port: str) -> Attribute:
        if port not in self.ports:
            raise FileError(self.element.position, f"this `{self.id}` has no `{port}`", f'add {port}="..."')
        return self.ports[port]

    def fixed(self, port: str) -> Attribute:
        """A port that must not change while the tree runs."""
        attribute = self.required(port)
        if key_in(attribute.text, port):
            message = f"`{self.id}` cannot be translated with `{port}` read from the blackboard"
            raise UntranslatableError(attribute.position, message, "write the value itself")
        return attribute

    def key(self, port: str) -> str:
        """A port that names a key, with or without braces."""
        text = self.required(port).text
        return key_in(text, port) or text.strip()

    def value(self, port: str) -> ast.expr:
        attribute = self.required(port)
        key = key_in(attribute.text, port)
        return self.scope.read(key, attribute.position) if key else literal(btcpp_value(attribute.text))

    def optional_key(self, port: str) -> ast.expr:
        """A port that holds a key, which the host may leave unset. By default it is the key of that name."""
        if port not in self.ports:
            return self.scope.open(port, self.element.position)
        key = key_in(self.ports[port].text, port)
        return self.scope.open(key, self.ports[port].position) if key else self.value(port)

    def number(self, port: str, lowest: float, whole: bool = True) -> ast.expr:
        value = self.value(port)
        if key_in(self.ports[port].text, port):
            return value
        text = self.ports[port].text.strip()
        number = btcpp_value(text.lstrip("0") or "0" if text.isdigit() else text)
        if type(number) not in ((int,) if whole else (int, float)) or number < lowest:
            fix = f"write a {'whole ' * whole}number from {lowest:g}, or a `{{key}}`"
            raise FileError(self.ports[port].position, f"`{port}` cannot be `{text}`", fix)
        return ast.Constant(number)

    def seconds(self, port: str) -> Expression:
        """A port in milliseconds."""
        value = self.number(port, 0)
        if isinstance(value, ast.Constant) and isinstance(value.value, int):
            whole, rest = divmod(value.value, 1000)
            return self.expression(ast.Constant(value.value / 1000 if rest else whole), port)
        return self.expression(ast.BinOp(value, ast.Div(), ast.Constant(1000)), port)

    def flag(self, port: str, default: bool) -> bool:
        return read_flag(self.fixed(port)) if port in self.ports else default

    def answer(self, port: str) -> str | None:
        """A port that holds a status, as a word; None if it is not given."""
        if port not in self.ports:
            return None
        attribute = self.fixed(port)
        if attribute.text.strip().lower() not in ANSWERS:
            message = f"`{self.id}` cannot be translated: `{attribute.text}` is not a status"
            raise UntranslatableError(attribute.position, message, f"write {', '.join(ANSWERS).upper()}")
        return attribute.text.strip().lower()

    def expression(self, syntax: ast.expr, port: str) -> Expression:
        return expression_of(syntax, self.ports[port].position)


def is_text_type(stated: str) -> bool:
    return "string" in stated


def typed_literal(text: str, stated: str) -> ast.expr:
    """A port's text as a constant of the C++ type `stated`. For any other type, it is what it spells."""
    if is_text_type(stated):
        return literal(text)
    value = btcpp_value(text)
    if type(value) is int and stated in ("double", "float", "bool"):
        return literal(bool(value) if stated == "bool" else float(value))
    return literal(value)


def read_flag(attribute: Attribute) -> bool:
    value = btcpp_value(attribute.text)
    if value not in (True, False):
        raise FileError(
            attribute.position, f"`{attribute.key}` cannot be `{attribute.text}`", "write true or false"
        )
    return bool(value)
