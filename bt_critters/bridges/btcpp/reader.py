"""Reads BehaviorTree.CPP and Groot XML, versions 3 and 4. docs/from-behaviortree-cpp.md gives the mapping."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bt_critters.base.errors import FileError, Finding, Findings, Source, suggest
from bt_critters.bridges.btcpp.files import TreeFiles
from bt_critters.bridges.btcpp.kinds.untranslated import untranslated
from bt_critters.bridges.btcpp.own_kinds import as_stock, kind_for
from bt_critters.bridges.btcpp.ports import UntranslatableError, XmlNode, read_flag, typed_literal
from bt_critters.bridges.btcpp.script import call, read_assignments, read_condition
from bt_critters.bridges.btcpp.stock import STOCK
from bt_critters.bridges.btcpp.values import btcpp_value
from bt_critters.bridges.btcpp.variables import KeyScope, KeyUses, Names, key_in, python_name
from bt_critters.bridges.btcpp.xml import Attribute, Element
from bt_critters.language.expressions import parse_call
from bt_critters.language.kinds import Family, NodeKind, standard_kinds
from bt_critters.language.nodes import Definition, Node, Subtree

_BEFORE = {
    "_failureIf": "failure_if",
    "_successIf": "success_if",
    "_skipIf": "skip_if",
    "_while": "only_while",
}
_AFTER = {"_onSuccess": "on_success", "_onFailure": "on_failure", "_post": "post", "_onHalted": "on_halted"}
_SHARING = ("_autoremap", "__autoremap", "__shared_blackboard")
_SPECIAL = {key.lower(): key for key in (*_BEFORE, *_AFTER, *_SHARING)}
_SKIPPING_KEYS = frozenset({"once_then_skip", "precondition", "drain", "skip_if", "only_while"})
_FAMILY_BY_CHILDREN: dict[int, Family] = {0: "action", 1: "decorator"}
_GUARD_KINDS = frozenset({"check", "if", "switch"})
# Each searches all the trees' names, and warnings are not limited in number.
_MOST_SUGGESTIONS = 20
_LEADING_PARAMETERS = frozenset({"self", "agent", "crowd", "ids"})


def read_btcpp_definition(source: Source, findings: Findings, kinds: Iterable[NodeKind] = ()) -> Definition:
    """Faults in single nodes go to `findings`, with a warning for each that cannot be translated."""
    library = TreeFiles(source, findings)
    reader = _XmlReader(library, findings, tuple(kinds))
    root = reader.read(library.main.root, KeyScope(reader.variables), library.main.version)
    return Definition(
        library.main.name,
        root,
        reader.variables.declared(findings),
        subtrees=reader.subtrees,
        description=library.main.element.get("_description"),
    )


class _XmlReader:
    def __init__(self, library: TreeFiles, findings: Findings, kinds: tuple[NodeKind, ...]) -> None:
        self.variables = KeyUses()
        self.subtrees: dict[str, Subtree] = {}
        self._library = library
        self._findings = findings
        self._kinds = kinds
        self._subtree_names = Names()
        self._instances: dict[tuple[str, ...], str] = {}
        self._skippers = self._guards = self._missing_subtrees = 0

    def read(self, element: Element, scope: KeyScope, version: int) -> Node:
        try:
            xml = XmlNode(element, scope, version)
            conditions = self._conditions(xml)
            node = self._translate(xml)
        except FileError as error:
            self._findings.add(error)
            return Node(standard_kinds()["failure"], {}, element.position)
        self._skippers += not _SKIPPING_KEYS.isdisjoint({node.kind.name, *conditions})
        self._guards += node.kind.name in _GUARD_KINDS
        if (name := element.get("name")) and name != xml.id:
            node = replace(node, fields={"name": name, **node.fields})
        return xml.node("conditioned", node, **conditions) if conditions else node

    def _translate(self, xml: XmlNode) -> Node:
        element = xml.element
        if xml.id not in STOCK or element.tag.startswith("SubTree"):
            if self._library.subtree_called(element):
                return self._subtree(xml)
            if not element.children and element.tag not in ("Control", "Decorator"):
                return self._leaf(xml)
        skippers, guards = self._skippers, self._guards
        xml.children = tuple([self.read(child, xml.scope, xml.version) for child in element.children])
        xml.may_skip, xml.has_guards = self._skippers > skippers, self._guards > guards
        try:
            return self._control(xml)
        except UntranslatableError as error:
            family = _FAMILY_BY_CHILDREN.get(len(xml.children), "sequence")
            return self._untranslated(xml, family, error.findings[0])

    def _control(self, xml: XmlNode) -> Node:
        position, kind = xml.element.position, kind_for(xml.id, self._kinds)
        stock = STOCK.get(xml.id) or (as_stock(kind, xml) if kind else None)
        if stock is None:
            message = f"`{xml.id}` is a control node of unknown meaning, so it cannot be run or converted"
            # Many real nodes are named much like a stock one, so a suggestion must not hide the other fix.
            fix = "define a `bt.node_kind` of that name, and pass it in `kinds`"
            for close in difflib.get_close_matches(xml.id[:100], STOCK, n=1, cutoff=0.7):
                fix = f"if you did not mean `{close}`, {fix}"
            raise UntranslatableError(position, message, fix)
        fewest, most = stock.children
        if not fewest <= len(xml.children) <= most:
            message = f"`{xml.id}` has {len(xml.children)} children"
            raise FileError(position, message, f"give it {stock.children_in_words}")
        xml.allow_only(stock.ports)
        return stock.translate(xml)

    def _untranslated(self, xml: XmlNode, family: Family, reason: Finding) -> Node:
        self._findings.warn(reason.position, reason.message, reason.fix)
        for port, attribute in xml.ports.items():
            if key := key_in(attribute.text, port):
                xml.scope.open(key, attribute.position)
        return untranslated(xml.id, family, xml.children, reason)

    def _conditions(self, xml: XmlNode) -> dict[str, Any]:
        conditions: dict[str, Any] = {}
        for key, script in xml.element.attributes.items():
            if key in _BEFORE and script.text.strip():
                conditions[_BEFORE[key]] = read_condition(script, xml.scope)
            elif key in _AFTER and script.text.strip():
                assignments = read_assignments(script, xml.scope)
                conditions[_AFTER[key]] = xml.node("set", assignments) if key == "_onHalted" else assignments
            elif key.startswith("_") and key not in _SPECIAL.values():
                # Editors keep notes of their own in such attributes, but a misspelt condition is no note.
                for close in difflib.get_close_matches(key.lower()[:100], _SPECIAL, n=1, cutoff=0.8):
                    fix = f"did you mean `{_SPECIAL[close]}`?"
                    raise FileError(script.key_position, f"unknown attribute `{key}`", fix)
        return conditions

    def _leaf(self, xml: XmlNode) -> Node:
        described = self._library.ports.get(xml.id, {})
        arguments = [
            ast.keyword(
                python_name(port, _LEADING_PARAMETERS), _argument(attribute, described.get(port), xml.scope)
            )
            for port, attribute in xml.ports.items()
        ]
        leaf = ast.Name(python_name(xml.id, frozenset()))
        written = ast.unparse(ast.Call(leaf, [], arguments) if arguments else leaf)
        return xml.node("do", parse_call(written, xml.element.position))

    def _subtree(self, xml: XmlNode) -> Node:
        position = xml.element.position
        if xml.element.children:
            raise FileError(
                position, f"the subtree `{xml.id}` is given children", "move them into its BehaviorTree"
            )
        tree = self._library.trees.get(xml.id)
        if tree is None:
            message = f"the subtree `{xml.id}` is defined elsewhere, so it cannot be run or converted"
            self._missing_subtrees += 1
            known = self._library.trees if self._missing_subtrees <= _MOST_SUGGESTIONS else ()
            fix = suggest(xml.id, known, 'add <include path="..."/> for the file that defines it')
            return self._untranslated(xml, "subtree", Finding(position, message, fix))
        scope = self._subtree_scope(xml)
        first_mention = len(self.variables.mentions)
        root = self.read(tree.root, scope, tree.version)
        # Uses that touch the same variables are the same subtree; any other gets a copy of its own.
        instance = (tree.name, *self.variables.mentions[first_mention:])
        if instance not in self._instances:
            name = self._instances[instance] = self._subtree_names.fresh(tree.name)
            self.subtrees[name] = Subtree(name, {}, root, tree.element.position)
        return xml.node("use", parse_call(self._instances[instance], position))

    def _subtree_scope(self, xml: XmlNode) -> KeyScope:
        attributes = xml.element.attributes
        sharing = {key for key in _SHARING if key in attributes and read_flag(attributes[key])}
        if "__shared_blackboard" in sharing:
            return xml.scope
        scope = KeyScope(self.variables, f"{xml.id.strip('_')}_", xml.scope, autoremap=bool(sharing))
        ports = dict(xml.ports)
        for port, model in self._library.ports.get(xml.id, {}).items():
            if port in ports or sharing or xml.version == 3:
                continue
            if not model.get("default"):
                message = f"the subtree `{xml.id}` needs a value for its port `{port}`"
                raise FileError(xml.element.position, message, f'add {port}="{{key}}", or _autoremap="true"')
            ports[port] = model.attributes["default"]
        bare_is_key = xml.version == 3 and xml.element.tag != "SubTreePlus"
        for port, attribute in ports.items():
            if key := key_in(attribute.text, port) or (attribute.text.strip() if bare_is_key else None):
                scope.links[port] = xml.scope.name(key, attribute.position)
            else:
                scope.preset(port, btcpp_value(attribute.text), attribute.position)
        return scope


def _argument(attribute: Attribute, model: Element | None, scope: KeyScope) -> ast.expr:
    """What a leaf is passed for a port. `model` is the port's description, if the file has one."""
    if key := key_in(attribute.text, attribute.key):
        if model and model.tag == "input_port":
            return ast.Name(scope.name(key, attribute.position))
        variable = scope.open(key, attribute.position)
        return call("port", variable) if model else variable
    return typed_literal(attribute.text, model.get("type") if model else "")
