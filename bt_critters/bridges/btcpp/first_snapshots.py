"""Brings a version 1 snapshot of an XML tree up to date, where the reading of that XML has been corrected.

Such a snapshot has only a hash of the tree as 0.2.0 read it. So the file is read once more without the
corrections, to check that hash. They move no node, so saved state still belongs to the node of its number.
"""

from __future__ import annotations

import base64
import json
import struct
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from bt_critters.agents.migration.description import describe
from bt_critters.agents.saving.arrival import Edition, fingerprint
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, Findings
from bt_critters.base.files import read_source
from bt_critters.bridges.btcpp.files import TreeFiles
from bt_critters.bridges.btcpp.libraries import XmlLibrary
from bt_critters.bridges.btcpp.models import NodeModels
from bt_critters.bridges.btcpp.ports import XmlNode
from bt_critters.bridges.btcpp.reader import ALL_STOCK, XmlReader, read_btcpp_definition
from bt_critters.bridges.btcpp.stock import Stock
from bt_critters.bridges.btcpp.xml import Attribute, Element
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.language.file_kinds import language_of
from bt_critters.language.reading import choosing


class _FirstReading(NamedTuple):
    """`nodes` describes today's tree, with the variables that it had then.

    `texts` has the variables that now keep literals as written, each with those literals by their values.
    """

    fingerprint: str
    nodes: str
    texts: dict[str, dict[Any, str]]


def upgraded(data: Mapping[str, Any], tree: Tree) -> Mapping[str, Any] | None:
    """An agent's or a crowd's snapshot with `nodes`, or None if it is not of this tree."""
    plan = tree.plan
    # Kept on the Plan, since a host may restore thousands of agents.
    if "_first_reading" not in vars(plan):
        vars(plan)["_first_reading"] = _first_reading(tree)
    first: _FirstReading | None = vars(plan)["_first_reading"]
    if first is None or first.fingerprint != data["fingerprint"]:
        return None
    if "rows" in data:
        column = struct.Struct(f"<{data['rows']:d}q")
        try:
            saved = {key: column.unpack(base64.b64decode(text)) for key, text in data["state"].items()}
        except struct.error:
            raise ValueError("a column of its state has the wrong length") from None
        state = {key: base64.b64encode(column.pack(*it)).decode() for key, it in _slots(saved, plan).items()}
        return {**data, "nodes": first.nodes, "state": state}
    state = {key: it[0] for key, it in _slots({key: [it] for key, it in data["state"].items()}, plan).items()}
    board, origin = _as_written(data["blackboard"], first), data["spawned_with"]
    origin = origin | {"blackboard": _as_written(origin["blackboard"], first)}
    return {**data, "nodes": first.nodes, "state": state, "blackboard": board, "spawned_with": origin}


def _as_written(saved: dict[str, Any], first: _FirstReading) -> dict[str, Any]:
    """What a leaf reads as text was held as the number that it spells."""
    return saved | {
        name: literals.get(value) or json.dumps(value)
        for name, literals in first.texts.items()
        if isinstance(value := saved.get(name), int | float)
    }


def _slots(saved: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """Today's slots, each with a value for every row."""
    for place in plan.places:
        if place.node.kind.name == "btcpp_parallel" and place.node.fields.get("recounts"):
            # Only the number of failures was kept. They go to the first children that finished.
            failures = list(saved.get(f"{place.index} failures", ()))
            for child in place.children:
                results = list(saved.get(f"{child.index} finished in parent", ()))
                for row, (is_finished, left) in enumerate(zip(results, failures, strict=False)):
                    if is_finished and left:
                        results[row], failures[row] = -1, left - 1
                saved[f"{child.index} result in parent"] = results
    # The rest are those counts, and the slots of a stock node that was taken for the wrong one.
    return {key: saved[key] for key in Edition.of(plan).keys if saved.get(key)}


def _first_reading(tree: Tree) -> _FirstReading | None:
    position, findings = tree.definition.root.position, Findings()
    try:
        if position is None or language_of(source := position.source) != "xml":
            return None
        source = read_source(tree.path) if tree.path and tree.path != source.name else source
        with choosing(tree.xml_choices):
            today = read_btcpp_definition(source, findings, tree.kinds, tree.host.leaves)
        files = _UncorrectedFiles(source, findings, tree.xml_choices, None)
        reader = _UncorrectedReader(files, findings, tree.kinds, None)
        root = reader.read_main()
        for entry in reader.variables.entries.values():
            entry.watched = False
        variables = reader.variables.declared(findings)
        # The leaves' annotations might refuse what they were passed then.
        old = make_plan(replace(today, root=root, blackboard=variables, subtrees=reader.subtrees))
        old = replace(old, leaves={name: tree.host.find(name) for name in old.leaves})
        texts = _texts(TreeFiles(source, findings, tree.xml_choices, tree.host.leaves), tree)
        # An included file may have been edited since the tree was loaded.
        if fingerprint(make_plan(today, tree.host)) != fingerprint(tree.plan):
            return None
    except (Error, ValueFault):
        return None
    before, now = describe(old), describe(tree.plan)
    if [place.parent for place in before.places] != [place.parent for place in now.places]:
        return None
    return _FirstReading(fingerprint(old), now._replace(variables=before.variables).packed(), texts)


def _texts(files: TreeFiles, tree: Tree) -> dict[str, dict[Any, str]]:
    (reader := XmlReader(files, Findings(), tree.kinds, None)).read_main()
    hindsight, entries = reader.variables.useful_hindsight(), reader.variables.entries
    names = sorted(hindsight.as_written) if hindsight else []
    # One key may have been copied from another.
    literals = {value: text for name in names for value, text in entries[name].spelt.items()}
    return {name: literals | entries[name].spelt for name in names}


class _ModelsWithoutDefaults(NodeModels):
    def defaults(self, node_id: str) -> dict[str, Attribute]:
        return {}


class _UncorrectedFiles(TreeFiles):
    models_class = _ModelsWithoutDefaults

    def library_for(self, root: Element, inherited: XmlLibrary) -> XmlLibrary:
        self.wraps = False
        return "btcpp4" if root.get("BTCPP_format").strip() == "4" else "btcpp3"


class _UncorrectedReader(XmlReader):
    def stock_for(self, xml: XmlNode) -> Stock | None:
        if xml.id == "Parallel":
            xml.library = "btcpp4"
        if xml.id == "BlackboardCheckDouble":
            xml.id = "BlackboardCheckInt"
        return super().stock_for(xml) if xml.element.children else ALL_STOCK.get(xml.id)
