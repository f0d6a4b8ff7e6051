"""A tree of py_trees objects as a Tree. The root ticks them all; other nodes serve pictures and traces."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NoReturn

from bt_critters.agents.agent import Agent
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.base.limits import MAX_TREE_DEPTH
from bt_critters.bridges.py_trees import driving
from bt_critters.bridges.py_trees.driving import Behaviour
from bt_critters.bridges.py_trees.instance import (
    UNVISITED,
    BehaviourTree,
    ImportedObjects,
    Root,
    root_of,
    tick_host,
)
from bt_critters.bridges.py_trees.library import py_trees
from bt_critters.bridges.py_trees.owning import claim
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Block, Call, Start
from bt_critters.compiler.values import Lifetime, Op, Query, Value, lift
from bt_critters.language.kinds import Family, Field, Form, NodeKind
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.outline import Place
from bt_critters.language.status import Status
from bt_critters.language.variables import INT, OBJECT

_FAMILIES: dict[type, Family] = {
    py_trees.composites.Selector: "selector",
    py_trees.composites.Parallel: "parallel",
    py_trees.composites.Composite: "sequence",
    py_trees.decorators.Decorator: "decorator",
}
_SETTINGS = ("num_success", "num_failures", "duration", "succeed_status", "policy")
_OPTIONS = (
    Field("memory", Form.FLAG, "Resume at the running child."),
    Field("children", Form.NODES, "The nodes under it."),
)


def from_py_trees(root: Root | Callable[[], Root]) -> Tree:
    """A Tree that gives the same statuses as `root`, and calls its leaves in the same way.

    The Behaviours keep the state, so a root serves one agent; pass a function that builds one, to spawn many.
    A BehaviourTree also keeps its handlers and visitors.
    Call `setup` on the py_trees tree yourself, as you did before: in that function, if you pass one.
    """
    factory = root if callable(root) and not isinstance(root, Root) else None
    unused = [_checked(factory() if factory else root)]
    is_hosted, top = isinstance(unused[0], BehaviourTree), root_of(unused[0])

    def supply(agent: Agent) -> ImportedObjects:
        given = unused[0] if factory is None else unused.pop() if unused else _checked(factory())
        if isinstance(given, BehaviourTree) != is_hosted:
            raise ValueFault("the function gave both a root and a BehaviourTree", "always give the same")
        fix = "give from_py_trees a function that builds the tree, so that each gets its own"
        claim(root_of(given), agent, fix)
        return ImportedObjects(given, list(_paired(agent.tree.plan.places[0], root_of(given))))

    shape = _describe(top, 1)
    ticking = replace(shape.kind, lower=partial(_lower_root, supply, is_hosted))
    return _ImportedTree(Definition(top.name, replace(shape, kind=ticking)), leaves={})


class _ImportedTree(Tree):
    def to_yaml(self) -> NoReturn:
        raise Error(
            "a tree from py_trees has no YAML, as its leaves and settings are Python objects; "
            "write the tree in YAML, and pass your Behaviours in `leaves`"
        )


def _checked(root: object) -> Root:
    if not isinstance(root, Root):
        raise Error(f"from_py_trees needs a py_trees Behaviour or BehaviourTree, not {root!r:.60}")
    return root


def _describe(behaviour: Behaviour, depth: int) -> Node:
    name, fields = type(behaviour).__name__, dict[str, Any](name=behaviour.name)
    if not behaviour.children or depth >= MAX_TREE_DEPTH:
        return Node(_kind("Behaviour", "action", Form.TEXT), {**fields, "Behaviour": name})
    family = next((_FAMILIES[each] for each in type(behaviour).__mro__ if each in _FAMILIES), "sequence")
    fields["children"] = tuple([_describe(child, depth + 1) for child in behaviour.children])
    if getattr(behaviour, "memory", None) is True:
        fields["memory"] = True
    for key in _SETTINGS:
        if (setting := getattr(behaviour, key, None)) is not None:
            is_number = isinstance(setting, int | float)
            fields[name] = str(setting) if is_number else getattr(setting, "name", type(setting).__name__)
    return Node(_kind(name, family, Form.TEXT if name in fields else Form.NOTHING), fields)


@lru_cache(maxsize=256)
def _kind(name: str, family: Family, form: Form) -> NodeKind:
    return NodeKind(name, family, form, f"py_trees' {name}.", _replay, _OPTIONS)


def _paired(place: Place, behaviour: Behaviour | None) -> Iterator[Behaviour | None]:
    """The Behaviour for each place. A function may build trees of several shapes."""
    yield behaviour
    children = iter(behaviour.children if behaviour else ())
    for child in place.children:
        own = next(children, None)
        yield from _paired(child, own if own and child.node.name == own.name else None)


def _lower_root(supply: Callable[[Agent], ImportedObjects], is_hosted: bool, plan: Lowering) -> None:
    if plan.compilation.numeric:
        raise ValueFault("a crowd cannot run a tree from py_trees", "use tree.spawn() for each agent")
    objects = plan.slot("py_trees", OBJECT, Lifetime.AGENT)
    action = plan.slot("action", OBJECT, Lifetime.ACTION)
    leaf = Leaf("py_trees", Style.FUNCTION, supply)
    with plan.when(~objects):
        plan.assign(objects, Query(leaf, (), (), OBJECT))
    # In an action's slot, they hear of a halt of the agent.
    plan.compilation.actions.append(Start(leaf, (), (), action, plan.site))
    plan.assign(action, objects)
    plan.has_leaves = True
    if plan.compilation.tracing:
        noting = Leaf("py_trees", Style.PURE, ImportedObjects.tick_and_note)
        answers = plan.temporary(Query(noting, (objects,), (), OBJECT))
        with plan.when(_item(answers, -1) > 0):
            plan.remark("it also ticked {} that the imported tree did not have", _item(answers, -1))
        plan.context = plan.context._replace(scope={"answers": answers, "shown": _field(objects, "shown")})
        _replay(plan)
        return
    targets = [Block() for _ in Status]
    ticking = Leaf("py_trees", Style.FUNCTION, tick_host if is_hosted else driving.tick)
    plan.close(Call(targets, ticking, (_field(objects, "given"),), (), None, plan.site))
    for status, target in zip(Status, targets, strict=True):
        plan.begin(target)
        plan.answer(status)


def _replay(plan: Lowering) -> None:
    """Go over the nodes that the tick has visited, so that the trace records their answers."""
    if "answers" not in plan.context.scope:  # The root was refused, and lowering goes on to find more faults.
        plan.answer_anything()
        return
    answers, index = plan.context.scope["answers"], plan.place.index
    for child in plan.children():
        with plan.when(_item(answers, child.place.index) != UNVISITED):
            for _ in plan.tick(child):
                pass
    feedback = _field(Op("index", (plan.context.scope["shown"], lift(index)), OBJECT), "feedback_message")
    for status in Status:
        with plan.when(lift(True) if status is Status.RUNNING else _item(answers, index) == int(status)):
            with plan.when(feedback):
                plan.remark(f"answered {status.name.lower()}, saying {{}}", feedback)
            plan.answer(status)


def _item(answers: Value, index: int) -> Value:
    return Op("index", (answers, lift(index)), INT)


def _field(holder: Value, name: str) -> Value:
    return Op("attribute", (holder, lift(name)), OBJECT)
