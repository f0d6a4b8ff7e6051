"""Compiles a tree of py_trees objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from bt_critters.agents.agent import Agent
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX, MAX_TREE_DEPTH
from bt_critters.bridges.py_trees.driving import Behaviour, claim, inherits, is_plain
from bt_critters.bridges.py_trees.hosting import HostedInstance
from bt_critters.bridges.py_trees.instance import Instance
from bt_critters.bridges.py_trees.kinds import KINDS, PLAIN_LEAF, WHOLE_LEAF, attach
from bt_critters.bridges.py_trees.library import py_trees
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition, Node

BehaviourTree = py_trees.trees.BehaviourTree
Root = Behaviour | BehaviourTree

_TICKING = ("tick", "stop", "initialise", "update", "terminate")
_STOCK = {
    getattr(py_trees.composites, name, None) or getattr(py_trees.decorators, name): name for name in KINDS
}
_POLICIES = py_trees.common.ParallelPolicy


def from_py_trees(root: Root | Callable[[], Root]) -> Tree:
    """A Tree that gives the same statuses as `root`, and calls its leaves in the same way.

    Stock composites and decorators are compiled. Anything else is kept as a leaf, children and all. The
    leaves hold state, so a root serves one agent; pass a function that builds one, to spawn many.
    A BehaviourTree also keeps its handlers and visitors, at some cost in speed.
    Call `setup` on the py_trees tree yourself, as you did before: in that function, if you pass one.
    """
    factory = root if callable(root) and not isinstance(root, Root) else None
    first = factory() if factory else root
    shape, is_hosted = _describe(_unwrapped(first), [], 1), isinstance(first, BehaviourTree)
    unused = [first]

    def supply(agent: Agent) -> Instance:
        own = first if factory is None else unused.pop() if unused else factory()
        behaviours: list[Behaviour] = []
        if _describe(_unwrapped(own), behaviours, 1) != shape or isinstance(own, BehaviourTree) != is_hosted:
            raise ValueFault(
                "the py_trees tree differs from the one that was compiled",
                "call from_py_trees for each shape",
            )
        claim(
            behaviours[0],
            agent,
            "give from_py_trees a function that builds the tree, so that each gets its own",
        )
        places = agent.tree.plan.places
        instance = (
            HostedInstance(behaviours, places, own)
            if isinstance(own, BehaviourTree)
            else Instance(behaviours, places)
        )
        instance.halt(agent)  # An earlier agent may have left them running.
        return instance

    attached = replace(shape.kind, lower=partial(attach, supply, is_hosted, shape.kind.lower))
    return _ImportedTree(Definition(_unwrapped(first).name, replace(shape, kind=attached)), leaves={})


class _ImportedTree(Tree):
    def to_yaml(self) -> NoReturn:
        raise Error(
            "a tree from py_trees has no YAML, as its leaves and settings are Python objects; "
            "write the tree in YAML, and pass your Behaviours in `leaves`"
        )


def _unwrapped(root: object) -> Behaviour:
    behaviour = root.root if isinstance(root, BehaviourTree) else root
    if not isinstance(behaviour, Behaviour):
        raise Error(f"from_py_trees needs a py_trees Behaviour or BehaviourTree, not {root!r:.60}")
    return behaviour


def _describe(behaviour: Behaviour, in_order: list[Behaviour], depth: int) -> Node:
    """The node for a Behaviour. `in_order` gets the Behaviour of each place."""
    in_order.append(behaviour)
    stock = next((stock for stock in type(behaviour).__mro__ if stock in _STOCK), None)
    settings = None
    if stock and inherits(behaviour, stock, _TICKING) and depth < MAX_TREE_DEPTH:
        settings = _settings(_STOCK[stock], behaviour)
    if stock is None or settings is None:
        kind = PLAIN_LEAF if is_plain(behaviour) else WHOLE_LEAF
        return Node(kind, {"name": behaviour.name, kind.name: type(behaviour).__name__})
    kind = KINDS[_STOCK[stock]]
    children = tuple([_describe(child, in_order, depth + 1) for child in behaviour.children])
    key = "child" if kind.form is Form.TEXT else kind.name
    return Node(
        kind, {"name": behaviour.name, key: children if kind.form is Form.NODES else children[0], **settings}
    )


def _settings(name: str, behaviour: Any) -> dict[str, Any] | None:
    """A stock node's fields, or None if it is set up in a way that only py_trees should interpret."""
    if name in ("Sequence", "Selector"):
        return {"memory": bool(behaviour.memory)}
    if name == "Parallel":
        policy = _policy(behaviour)
        return {"policy": policy, "synchronise": bool(behaviour.policy.synchronise)} if policy else None
    if behaviour.children != [behaviour.decorated]:
        return None
    if name in ("Repeat", "Retry"):
        count = behaviour.num_success if name == "Repeat" else behaviour.num_failures
        return {name: str(count)} if type(count) is int and abs(count) < INT_MAX else None
    if name == "Condition":
        status = behaviour.succeed_status
        return {name: status.name} if isinstance(status, py_trees.common.Status) else None
    if name == "OneShot":
        if behaviour.final_status:
            return None
        return {name: " or ".join(status.name for status in behaviour.policy.value)}
    return {}


def _policy(parallel: Any) -> str | None:
    policy = parallel.policy
    if isinstance(policy, _POLICIES.SuccessOnAll | _POLICIES.SuccessOnOne):
        return "all" if isinstance(policy, _POLICIES.SuccessOnAll) else "one"
    if isinstance(policy, _POLICIES.SuccessOnSelected) and set(policy.children) <= set(parallel.children):
        return ", ".join(str(n) for n, child in enumerate(parallel.children, 1) if child in policy.children)
    return None
