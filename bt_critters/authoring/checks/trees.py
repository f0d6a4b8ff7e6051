"""Checks a tree and the subtrees that it does not use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bt_critters.authoring.checks.events import warn_of_missed_events, warn_of_unheard_events
from bt_critters.authoring.checks.flow import warn_of_flow, warn_of_restarts
from bt_critters.authoring.checks.rehearsal import Rehearsal
from bt_critters.authoring.checks.variables import warn_of_ignored_writes, warn_of_unread_variables
from bt_critters.authoring.syntax import callee, is_use
from bt_critters.base.errors import FileError, Findings, Source
from bt_critters.base.limits import MAX_TREE_NODES
from bt_critters.compiler.leaves import Host
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.language.expressions import parse_call
from bt_critters.language.file_kinds import language_of
from bt_critters.language.kinds import Form, NodeKind, standard_kinds
from bt_critters.language.libraries import alone, is_library
from bt_critters.language.nodes import Definition, Node, Subtree
from bt_critters.language.outline import outline
from bt_critters.language.reading import read_definition, xml_choices
from bt_critters.language.yaml.reader import read_yaml_tree


def check_tree_file(
    source: Source, host: Host, kinds: tuple[NodeKind, ...], findings: Findings
) -> Definition:
    if language_of(source) != "yaml" or xml_choices.get().main:
        definition = read_definition(source, findings, kinds)
        check_definition(definition, host, findings, declares_variables=False)
        return definition
    for_others = is_library(source)
    definition = read_yaml_tree(source, findings, kinds, library=for_others)
    if for_others:
        # What it declares and defines is for other files, which will pass the arguments.
        definition = replace(definition, root=Node(standard_kinds()["success"], {}, definition.root.position))
    check_definition(definition, host, findings, declares_variables=not for_others)
    return definition


def check_for_a_crowd(definition: Definition, host: Host, findings: Findings) -> None:
    """Everything that `spawn_many` would refuse. A compiled leaf that needs a context is taken on trust."""
    from bt_critters.agents.crowd.code import CrowdCode
    from bt_critters.compiler.native.outside import UNKNOWN

    CrowdCode(_without_unknown_subtrees(definition, findings), host, UNKNOWN, findings=findings)


def check_definition(
    definition: Definition, host: Host, findings: Findings, declares_variables: bool = True
) -> None:
    """With `declares_variables`, the author chose them for this tree, so an unread one is worth a warning."""
    usable = _without_unknown_subtrees(definition, findings)
    plans = list(_plans(usable, host, findings))
    rehearsed = [(plan, Rehearsal(plan, host)) for plan in plans]
    warn_of_flow(rehearsed, findings)
    for plan, rehearsal in rehearsed:
        warn_of_restarts(plan, rehearsal, findings)
        warn_of_missed_events(plan, rehearsal, findings)
        warn_of_ignored_writes(plan, findings)
    if declares_variables:
        warn_of_unread_variables(definition, plans, host, findings)
        warn_of_unheard_events(definition, plans[0], findings)


def _without_unknown_subtrees(definition: Definition, findings: Findings) -> Definition:
    """Report each misspelt `use`. Left in, the first would hide every other finding."""
    of_parameters = {
        id(node.value)
        for subtree in definition.subtrees.values()
        for node in subtree.root.walk()
        if is_use(node) and callee(node) in subtree.params
    }

    def stand_in(node: Node) -> Node:
        if not is_use(node) or callee(node) in definition.subtrees or id(node.value) in of_parameters:
            return node
        with findings.catching():
            outline(replace(definition, root=node))
            return node
        return replace(node, kind=_unknown(node.kind))

    return definition.rewritten(stand_in)


def _unknown(kind: NodeKind) -> NodeKind:
    return replace(
        kind, name="unknown subtree", family="constant", form=Form.NOTHING, lower=Lowering.answer_anything
    )


def _using(subtree: Subtree, definition: Definition) -> Definition:
    """A tree that only uses `subtree`, with arguments that could be anything, and that are no leaves."""
    tree = alone(definition, parse_call(subtree.name, subtree.position), prefix="_")
    stand_ins = {
        name: replace(each, root=replace(each.root, kind=_unknown(each.root.kind)))
        for name, each in tree.subtrees.items()
        if name not in definition.subtrees
    }
    return replace(tree, subtrees={**tree.subtrees, **stand_ins})


def _plans(definition: Definition, host: Host, findings: Findings) -> Iterator[Plan]:
    """The tree's Plan, then one for each subtree of the same file that no earlier Plan uses."""
    yield (plan := make_plan(definition, host, findings=findings))
    source = _file_of(definition.root)
    own = [subtree for subtree in definition.subtrees.values() if _file_of(subtree.root) == source]
    covered = {place.subtree.name for place in plan.places if place.subtree}
    if all(subtree.name in covered for subtree in own):
        return
    import networkx as nx

    uses: nx.DiGraph[str] = nx.DiGraph()
    uses.add_nodes_from(definition.subtrees)
    for name, subtree in definition.subtrees.items():
        uses.add_edges_from((name, callee(node)) for node in subtree.root.walk() if is_use(node))
    spare_nodes = 0
    # Outermost first, so that the inner ones are checked as part of those.
    for subtree in sorted(own, key=lambda subtree: uses.in_degree(subtree.name) > 0):
        if subtree.name in covered:
            continue
        covered |= {subtree.name, *nx.descendants(uses, subtree.name)}
        with findings.catching():
            plan = make_plan(_using(subtree, definition), host, findings=findings)
            spare_nodes += len(plan.places)
            yield plan
        if spare_nodes > MAX_TREE_NODES:
            message = f"written out, the unused subtrees are over the limit of {MAX_TREE_NODES:,} nodes"
            raise FileError(subtree.position, message, "split the file")


def _file_of(node: Node) -> str | None:
    return node.position and node.position.source.name
