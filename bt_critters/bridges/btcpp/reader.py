"""Reads the XML of BehaviorTree.CPP 3 and 4, Groot, Nav2 and py_trees."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from bt_critters.base.errors import FileError, Finding, Findings, Source, suggest
from bt_critters.bridges.btcpp.files import TreeFiles, XmlTree
from bt_critters.bridges.btcpp.kinds.generators import child_parameter
from bt_critters.bridges.btcpp.kinds.untranslated import untranslated
from bt_critters.bridges.btcpp.leaves import leaf_call, leaf_name, subtree_call
from bt_critters.bridges.btcpp.nav2_stock import NAV2_STOCK
from bt_critters.bridges.btcpp.own_kinds import as_stock, kind_for
from bt_critters.bridges.btcpp.own_subtrees import OwnSubtrees
from bt_critters.bridges.btcpp.ports import UntranslatableError, XmlNode, read_flag
from bt_critters.bridges.btcpp.py_trees_stock import PY_TREES_STOCK
from bt_critters.bridges.btcpp.script import read_condition, read_script
from bt_critters.bridges.btcpp.stock import STOCK, Stock
from bt_critters.bridges.btcpp.variables import Hindsight, KeyScope, KeyUses, Names, key_in
from bt_critters.bridges.btcpp.xml import SUBTREE_TAGS, Attribute, Element
from bt_critters.language.expressions import parse_call
from bt_critters.language.kinds import Family, NodeKind, standard_kinds
from bt_critters.language.nodes import Definition, Node, Subtree
from bt_critters.language.reading import xml_choices

_BEFORE = {
    "_failureIf": "failure_if",
    "_successIf": "success_if",
    "_skipIf": "skip_if",
    "_while": "only_while",
}
_AFTER = {"_onSuccess": "on_success", "_onFailure": "on_failure", "_post": "post", "_onHalted": "on_halted"}
_SHARING = ("_autoremap", "__autoremap", "__shared_blackboard")
_SPECIAL = {key.lower(): key for key in (*_BEFORE, *_AFTER, *_SHARING)}
_SKIPPING_KEYS = frozenset({"once_then_skip", "precondition", "drain", "if_written", "skip_if", "only_while"})
_FAMILY_BY_CHILDREN: dict[int, Family] = {0: "action", 1: "decorator"}
_GUARD_KINDS = frozenset({"check", "if", "switch"})
# These reach a child only once those before it have succeeded.
_IN_ORDER = ("Sequence", "ReactiveSequence", "SequenceStar", "SequenceWithMemory", "AsyncSequence")
# Each searches all the trees' names, and warnings are not limited in number.
_MOST_SUGGESTIONS = 20
ALL_STOCK = STOCK | NAV2_STOCK
_CHILDLESS_IN_3 = ("AlwaysSuccess", "AlwaysFailure", "SetBlackboard", "Sequence", "SequenceStar", "Fallback")


def read_btcpp_definition(
    source: Source,
    findings: Findings,
    kinds: Iterable[NodeKind],
    leaves: Mapping[str, Any] | None,
) -> Definition:
    """Faults in single nodes go to `findings`, with a warning for each that cannot be translated."""
    files, kinds = TreeFiles(source, findings, xml_choices.get(), leaves), tuple(kinds)
    reader = XmlReader(files, findings, kinds, None)
    root = reader.read_main()
    if not findings.errors and (hindsight := reader.variables.useful_hindsight()):
        reader = XmlReader(files, findings, kinds, hindsight)
        root = reader.read_main()
    main = files.mains[0]
    definition = Definition(
        main.name,
        root,
        reader.variables.declared(findings),
        subtrees=reader.subtrees,
        description=main.element.get("_description"),
    )
    return reader.own_subtrees.added_to(definition)


@cache
def _condition_kind() -> NodeKind:
    """`do`, as it is drawn for a leaf that the XML declares to be a Condition."""
    return replace(standard_kinds()["do"], family="condition")


class XmlReader:
    def __init__(
        self, files: TreeFiles, findings: Findings, kinds: tuple[NodeKind, ...], hindsight: Hindsight | None
    ) -> None:
        self.variables = KeyUses(hindsight)
        self.subtrees: dict[str, Subtree] = {}
        self.own_subtrees = OwnSubtrees(files.folders, findings, kinds)
        self._files, self._models = files, files.models
        self._findings = findings
        self._kinds = kinds
        self._subtree_names = Names()
        self._instances: dict[tuple[str, ...], str] = {}
        self._skippers = self._guards = self._missing_subtrees = 0

    def read_main(self) -> Node:
        roots = []
        for main in self._files.mains:
            scope = KeyScope(self.variables)
            for port, attribute in _declared_ports(main).items():
                if not key_in(attribute.text, port):
                    scope.preset(port, attribute.text, attribute.position)
            roots.append(self._read(main.root, scope, main))
        if not (doubt := self._files.doubt):
            return roots[0]
        self._findings.warn(*doubt[:3])
        named = [
            root.with_fields(name=main.name) for root, main in zip(roots, self._files.mains, strict=True)
        ]
        return untranslated("no main tree", "selector", tuple(named), doubt)

    def _read(self, element: Element, scope: KeyScope, tree: XmlTree) -> Node:
        surely_set = self.variables.surely_set
        try:
            xml = XmlNode(element, scope, tree.library)
            conditions = self._conditions(xml)
            self.variables.surely_set = surely_set
            node = self._translate(xml, tree)
        except FileError as error:
            self._findings.add(error)
            return Node(standard_kinds()["failure"], {}, element.position)
        if conditions or (element.children and xml.id not in _IN_ORDER):
            self.variables.surely_set = surely_set
        self._skippers += not _SKIPPING_KEYS.isdisjoint({node.kind.name, *conditions})
        self._guards += node.kind.name in _GUARD_KINDS
        if (name := element.get("name")) and name != xml.id:
            node = replace(node, fields={"name": name, **node.fields})
        return xml.node("conditioned", node, **conditions) if conditions else node

    def _translate(self, xml: XmlNode, tree: XmlTree) -> Node:
        element, stock = xml.element, self.stock_for(xml)
        if element.tag in SUBTREE_TAGS or (not stock and self._files.subtree_called(element, tree.name)):
            return self._subtree(xml)
        if not stock and not element.children and element.tag not in ("Control", "Decorator"):
            node = xml.node("do", leaf_call(xml, self._models))
            is_condition = "Condition" in (element.tag, self._models.tag(xml.id))
            return replace(node, kind=_condition_kind()) if is_condition else node
        skippers, guards = self._skippers, self._guards
        children, surely_set = [], self.variables.surely_set
        for child in element.children:
            children.append(self._read(child, xml.scope, tree))
            if xml.id not in _IN_ORDER:
                self.variables.surely_set = surely_set
        xml.children = tuple(children)
        xml.may_skip, xml.has_guards = self._skippers > skippers, self._guards > guards
        xml.wraps = partial(self._wraps, xml)
        try:
            return self._translate_stock(xml, stock) if stock else self._own_control(xml)
        except UntranslatableError as error:
            family = _FAMILY_BY_CHILDREN.get(len(xml.children), "sequence")
            return self._untranslated(xml, family, error.findings[0])

    def stock_for(self, xml: XmlNode) -> Stock | None:
        """The meaning that we know for a node. What the user supplies under its name comes first."""
        stock = PY_TREES_STOCK.get(xml.id.lower()) if xml.library == "py_trees" else ALL_STOCK.get(xml.id)
        leaf = self._models.leaf(leaf_name(xml.id))
        if xml.element.children:
            kind = kind_for(xml.id, self._kinds)
            return as_stock(kind, xml) if kind else None if child_parameter(leaf) else stock
        if stock is None or leaf:
            return None
        if xml.library == "btcpp4" or (xml.library == "btcpp3" and xml.id in _CHILDLESS_IN_3):
            return stock
        # Its library has no such leaf, so it is the user's own, unless it is written just as version 4's.
        is_declared = xml.id in self._models or xml.element.tag in ("Action", "Condition")
        return None if is_declared or xml.ports.keys() != set(stock.ports) else stock

    def _own_control(self, xml: XmlNode) -> Node:
        if not xml.children:
            raise FileError(xml.element.position, f"`{xml.id}` has 0 children", "give it one or more")
        name, is_decorator = leaf_name(xml.id), len(xml.children) == 1
        position = xml.element.position
        if not self._models.leaf(name) and (subtree := self.own_subtrees.find(name, position)):
            names = [self._subtree_names.fresh(f"{name}_child") for _ in xml.children]
            for held, child in zip(names, xml.children, strict=True):
                self.subtrees[held] = Subtree(held, {}, child, child.position)
            return xml.node("use", subtree_call(xml, self._models, subtree, names))
        if self._models.lacks(name):
            what, parameter = ("decorator", "child") if is_decorator else ("control node", "children")
            fix = f"give it as a generator, `def {name}(agent, {parameter}, ...)`, or as a subtree in YAML"
            # Many real nodes are named much like a stock one, so a suggestion must not hide the other fix.
            for close in difflib.get_close_matches(xml.id[:100], ALL_STOCK, n=1, cutoff=0.7):
                fix = f"if you did not mean `{close}`, {fix}"
            raise FileError(
                xml.element.position, f"`{xml.id}` is a {what} that only your own code defines", fix
            )
        for close in difflib.get_close_matches(xml.id[:100], ALL_STOCK, n=1, cutoff=0.85):
            if xml.id not in self._models:
                message = f"`{xml.id}` is taken for a node of your own"
                self._findings.warn(xml.element.position, message, f"did you mean `{close}`?")
        return xml.node("control", leaf_call(xml, self._models), children=xml.children)

    def _wraps(self, xml: XmlNode) -> bool:
        """Whether a RoundRobin with no `wrap_around` goes on from its last child to its first."""
        if xml.library == "btcpp3" or self._files.wraps is not None:
            return xml.library == "btcpp3" or bool(self._files.wraps)
        if self._models.tag("RoundRobin"):
            return "wrap_around" not in self._models.ports("RoundRobin")
        self._findings.warn(
            xml.element.position,
            "this RoundRobin goes round, as in Nav2 Jazzy and Kilted; from Lyrical on it would stop",
            'name your release, as in written_for="jazzy" or --written-for lyrical',
        )
        return True

    def _translate_stock(self, xml: XmlNode, stock: Stock) -> Node:
        position = xml.element.position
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
                if assignments := read_script(script, xml.scope).assignments:
                    conditions[_AFTER[key]] = (
                        xml.node("set", assignments) if key == "_onHalted" else assignments
                    )
            elif key.startswith("_") and key not in _SPECIAL.values():
                # Editors keep notes of their own in such attributes, but a misspelt condition is no note.
                for close in difflib.get_close_matches(key.lower()[:100], _SPECIAL, n=1, cutoff=0.8):
                    fix = f"did you mean `{_SPECIAL[close]}`?"
                    raise FileError(script.key_position, f"unknown attribute `{key}`", fix)
        return conditions

    def _subtree(self, xml: XmlNode) -> Node:
        position = xml.element.position
        if xml.element.children:
            raise FileError(
                position, f"the subtree `{xml.id}` is given children", "move them into its BehaviorTree"
            )
        tree = self._files.tree(xml.id)
        if tree is None and self._models.leaf(leaf_name(xml.id)):
            return xml.node("do", leaf_call(xml, self._models))
        if tree is None:
            message = f"the subtree `{xml.id}` is defined elsewhere, so it cannot be run or converted"
            self._missing_subtrees += 1
            known = self._files.names if self._missing_subtrees <= _MOST_SUGGESTIONS else ()
            fix = suggest(xml.id, known, self._files.folders.advice)
            return self._untranslated(xml, "subtree", Finding(position, message, fix))
        scope = self._subtree_scope(xml, tree)
        first_mention = len(self.variables.mentions)
        root = self._read(tree.root, scope, tree)
        # Uses that touch the same variables are the same subtree; any other gets a copy of its own.
        instance = (tree.name, *self.variables.mentions[first_mention:])
        if instance not in self._instances:
            name = self._instances[instance] = self._subtree_names.fresh(tree.name)
            self.subtrees[name] = Subtree(name, {}, root, tree.element.position)
        return xml.node("use", parse_call(self._instances[instance], position))

    def _subtree_scope(self, xml: XmlNode, tree: XmlTree) -> KeyScope:
        attributes = xml.element.attributes
        sharing = {key for key in _SHARING if key in attributes and read_flag(attributes[key])}
        if "__shared_blackboard" in sharing:
            return xml.scope
        scope = KeyScope(self.variables, f"{xml.id.strip('_')}_", xml.scope, autoremap=bool(sharing))
        ports = _declared_ports(tree) | xml.ports
        for port, model in self._models.ports(xml.id).items():
            if port in ports or sharing or xml.library != "btcpp4":
                continue
            if not model.get("default"):
                message = f"the subtree `{xml.id}` needs a value for its port `{port}`"
                raise FileError(xml.element.position, message, f'add {port}="{{key}}", or _autoremap="true"')
            ports[port] = model.attributes["default"]
        bare_is_key = xml.library == "btcpp3" and xml.element.tag != "SubTreePlus"
        for port, attribute in ports.items():
            if key := key_in(attribute.text, port) or (attribute.text.strip() if bare_is_key else None):
                scope.links[port] = xml.scope.name(key, attribute.position)
            else:
                scope.preset(port, attribute.text, attribute.position)
        return scope


def _declared_ports(tree: XmlTree) -> dict[str, Attribute]:
    """py_trees takes the attributes of a `BehaviorTree` as the defaults of its ports."""
    attributes = tree.element.attributes if tree.library == "py_trees" else {}
    return {key: attribute for key, attribute in attributes.items() if key not in ("ID", "name")}
