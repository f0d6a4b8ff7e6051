"""Builds trees in Python. Each function makes the node that its YAML key does; docs/builder.md has examples.

Expressions are strings, as in YAML. A name that Python has taken ends in `_`: `if_`, `while_`, `set_`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

from bt_critters.agents.tree import Tree
from bt_critters.authoring.node_factory import caller_position, checked_child, make_node
from bt_critters.base.errors import FileError, suggest
from bt_critters.base.files import PathLike
from bt_critters.language.events import EventType
from bt_critters.language.expressions import parse_expression
from bt_critters.language.kinds import NodeKind, standard_kinds
from bt_critters.language.nodes import CritterHeader, Definition, Node, Subtree, wrapped
from bt_critters.language.variables import Variable, declare, declare_enum, identifier
from bt_critters.language.yaml.nodes import named_cases

if TYPE_CHECKING:
    from bt_critters.brains.brain import Brain

Condition = str | bool
Number = str | float
Count = str | int
Terminal = Literal["end", "loop"]


class Common(TypedDict, total=False):
    """What any node takes. `score` is for a child of `utility`; `weight`, of a random composite."""

    id: str
    name: str
    when: Condition
    finally_: Node
    fail_on: Sequence[str]
    score: Number
    weight: Number


class Typed(NamedTuple):
    """A variable whose default does not say enough, as in `Typed("list[float]")`."""

    type: str | None = None
    default: Any = None
    labels: Iterable[str] = ()
    was: str = ""


class Enum(NamedTuple):
    """Text that is always one of these labels, as in `Enum(["work", "flee"])`. The first is the default."""

    labels: Iterable[str]
    default: str | None = None
    was: str = ""


def tree(
    root: Node,
    *,
    name: str = "tree",
    blackboard: Mapping[str, Any] | None = None,
    shared: Mapping[str, Any] | None = None,
    groups: Mapping[str, Mapping[str, Any]] | None = None,
    events: Mapping[str, Mapping[str, str | Enum]] | None = None,
    subtrees: Iterable[Subtree] = (),
    critter: CritterHeader | None = None,
    description: str = "",
    leaves: object = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Tree:
    """Check a tree. Variables map to their defaults, and the fields of events to their types."""
    by_name: dict[str, Subtree] = {}
    for each in subtrees:
        if by_name.setdefault(each.name, each) != each:
            raise FileError(each.position, f"there is already a subtree named `{each.name}`", "rename one")
    root = checked_child(root, (), caller_position())
    definition = Definition(
        name, root, _variables(blackboard), _variables(shared), by_name, critter, description
    )
    position = caller_position()
    declared = [
        EventType(
            identifier(name, position),
            _variables({key: Typed(it) if isinstance(it, str) else it for key, it in fields.items()}),
            position,
        )
        for name, fields in (events or {}).items()
    ]
    further = {identifier(name, position): _variables(each) for name, each in (groups or {}).items()}
    definition = replace(definition, events={event.name: event for event in declared}, groups=further)
    return Tree(definition, leaves, functions)


def subtree(
    name: str, root: Node, /, *required: str, locals_: Mapping[str, Any] | None = None, **defaults: Any
) -> Subtree:
    """A tree for `use`, with the names of its `required` parameters and then the others' plain defaults."""
    position = caller_position()
    written = {key: parse_expression(repr(value), position) for key, value in defaults.items()}
    params = {identifier(key, position): written.get(key) for key in (*required, *defaults)}
    return Subtree(
        identifier(name, position), params, checked_child(root, (), position), position, _variables(locals_)
    )


def node(kind: NodeKind | str, value: Any = None, /, **options: Any) -> Node:
    """A node of any kind, such as one of your own. `value` is what follows the kind's key in YAML."""
    if isinstance(kind, str):
        if kind not in standard_kinds():
            raise FileError(
                caller_position(), f"unknown kind of node `{kind}`", suggest(kind, standard_kinds())
            )
        kind = standard_kinds()[kind]
    given = {key.removesuffix("_"): each for key, each in options.items()}
    added = given.keys() - kind.fields.keys()
    wrappers = {key: each for key, each in standard_kinds().items() if each.wraps and key in added}
    made = make_node(kind, {kind.name: value} | {key: given[key] for key in given if key not in wrappers})
    for key, wrapper in sorted(wrappers.items(), key=lambda item: item[1].cleans_up):
        made = wrapped(
            wrapper,
            make_node(wrapper, {key: given[key], "child": Node(standard_kinds()["success"], {})}).value,
            made,
        )
    return made


def child_of(parent: NodeKind, child: Node, /, **options: Any) -> Node:
    """`child` with the keys that a kind of your own asks of its children, as `utility` asks for `score`."""
    carrier = make_node(standard_kinds()["success"], options, parent.child_options)
    return replace(child, fields={**child.fields, **carrier.fields})


def _variables(defaults: Mapping[str, Any] | None) -> dict[str, Variable]:
    position = caller_position()
    declared = []
    for name, each in (defaults or {}).items():
        stated = each if isinstance(each, Typed | Enum) else Typed(None, each)
        if isinstance(stated, Enum):
            variable = declare_enum(name, stated.labels, stated.default, position)
        else:
            variable = declare(name, stated.default, stated.type, stated.labels, position)
        declared.append(replace(variable, was=stated.was))
    return {variable.name: variable for variable in declared}


def check(condition: Condition, **common: Unpack[Common]) -> Node:
    """Succeeds if the condition is true, and fails if not."""
    return node("check", condition, **common)


def set_(assignments: str, **common: Unpack[Common]) -> Node:
    """Assigns to variables and succeeds. Separate several assignments with `;`."""
    return node("set", assignments, **common)


def do(call: str, **common: Unpack[Common]) -> Node:
    """Calls one of the host's actions, and gives its answer."""
    return node("do", call, **common)


def wait(duration: Number, **common: Unpack[Common]) -> Node:
    """Runs until this much time has passed since entry, then succeeds."""
    return node("wait", duration, **common)


def wait_until(condition: Condition, **common: Unpack[Common]) -> Node:
    """Runs until the condition is true, then succeeds."""
    return node("wait_until", condition, **common)


def success(**common: Unpack[Common]) -> Node:
    """Always succeeds."""
    return node("success", **common)


def failure(**common: Unpack[Common]) -> Node:
    """Always fails."""
    return node("failure", **common)


def running(**common: Unpack[Common]) -> Node:
    """Runs for ever."""
    return node("running", **common)


def sequence(*children: Node, resume: bool | None = None, **common: Unpack[Common]) -> Node:
    """Runs its children in order until one fails. It resumes at the running child."""
    return node("sequence", children, resume=resume, **common)


def selector(*children: Node, resume: bool | None = None, **common: Unpack[Common]) -> Node:
    """Tries its children in order until one succeeds. It resumes at the running child."""
    return node("selector", children, resume=resume, **common)


def reactive_sequence(*children: Node, halt_first: bool | None = None, **common: Unpack[Common]) -> Node:
    """A sequence that starts from its first child on every tick, and halts a child it no longer reaches."""
    return node("reactive_sequence", children, halt_first=halt_first, **common)


def reactive_selector(*children: Node, halt_first: bool | None = None, **common: Unpack[Common]) -> Node:
    """A selector that starts from its first child on every tick, and halts a child it no longer reaches."""
    return node("reactive_selector", children, halt_first=halt_first, **common)


def ordered_sequence(*children: Node, terminal: Terminal | None = None, **common: Unpack[Common]) -> Node:
    """Ticks one child per tick, and moves on when it succeeds. A child that fails is tried again."""
    return node("ordered_sequence", children, terminal=terminal, **common)


def ordered_selector(*children: Node, terminal: Terminal | None = None, **common: Unpack[Common]) -> Node:
    """Ticks one child per tick, and moves on when it fails. A child that succeeds is run again."""
    return node("ordered_selector", children, terminal=terminal, **common)


def parallel(
    *children: Node, successes: Count | None = None, failures: Count | None = None, **common: Unpack[Common]
) -> Node:
    """Ticks every unfinished child, then decides by how many have succeeded and failed."""
    return node("parallel", children, successes=successes, failures=failures, **common)


def utility(*children: Node, margin: Number | None = None, **common: Unpack[Common]) -> Node:
    """Runs the child with the highest `score`, and tries the next best if it fails."""
    return node("utility", children, margin=margin, **common)


def random_selector(*children: Node, **common: Unpack[Common]) -> Node:
    """A selector whose order is drawn at random on entry, by each child's `weight`."""
    return node("random_selector", children, **common)


def random_sequence(*children: Node, **common: Unpack[Common]) -> Node:
    """A sequence whose order is drawn at random on entry, by each child's `weight`."""
    return node("random_sequence", children, **common)


def round_robin(*children: Node, **common: Unpack[Common]) -> Node:
    """A selector whose children take turns to go first."""
    return node("round_robin", children, **common)


def rules(*children: Node, **common: Unpack[Common]) -> Node:
    """Runs the first rule whose `when` holds, again and again, until one reaches a `do`."""
    return node("rules", children, **common)


def if_(condition: Condition, then: Node, else_: Node | None = None, **common: Unpack[Common]) -> Node:
    """Tests its condition on every tick and runs `then` or `else`, halting the other first."""
    return node("if", condition, then=then, else_=else_, **common)


def switch(
    value: str, cases: Mapping[Any, Node], default: Node | None = None, **common: Unpack[Common]
) -> Node:
    """Runs the case that matches a value, chosen on every tick. It halts the old case first."""
    return node("switch", value, cases=cases, default=default, **common)


def invert(child: Node, **common: Unpack[Common]) -> Node:
    """Swaps its child's success and failure."""
    return node("invert", child, **common)


def force_success(child: Node, **common: Unpack[Common]) -> Node:
    """Succeeds when its child finishes, whatever the result."""
    return node("force_success", child, **common)


def force_failure(child: Node, **common: Unpack[Common]) -> Node:
    """Fails when its child finishes, whatever the result."""
    return node("force_failure", child, **common)


def once(child: Node, **common: Unpack[Common]) -> Node:
    """Runs its child until it finishes, then repeats that result until the agent is reset."""
    return node("once", child, **common)


def repeat(times: Count, child: Node, **common: Unpack[Common]) -> Node:
    """Runs its child until it has succeeded this many times, or `forever`. It fails if the child does."""
    return node("repeat", times, child=child, **common)


def retry(
    attempts: Count, child: Node, *, backoff: Mapping[str, float] | None = None, **common: Unpack[Common]
) -> Node:
    """Gives its child this many attempts to succeed, or tries `forever`."""
    return node("retry", attempts, child=child, backoff=backoff, **common)


def while_(condition: Condition, child: Node, **common: Unpack[Common]) -> Node:
    """Tests its condition before each round, and succeeds once it is false. It fails if the child does."""
    return node("while", condition, child=child, **common)


def for_each(loop: str, child: Node, **common: Unpack[Common]) -> Node:
    """Runs its child once for each item of a list or of `range(n)`. It fails if the child does."""
    return node("for_each", loop, child=child, **common)


def pick(
    loop: str, where: Condition | None = None, by: Number | None = None, **common: Unpack[Common]
) -> Node:
    """Sets a variable to the best item of `near(radius)`, a list or a query. It fails if none passes."""
    return node("pick", loop, where=where, by=by, **common)


def timeout(duration: Number, child: Node, **common: Unpack[Common]) -> Node:
    """Halts its child and fails once this much time has passed. The child gets its tick at the deadline."""
    return node("timeout", duration, child=child, **common)


def delay(duration: Number, child: Node, **common: Unpack[Common]) -> Node:
    """Waits this long, then runs its child."""
    return node("delay", duration, child=child, **common)


def every(duration: Number, child: Node, **common: Unpack[Common]) -> Node:
    """Starts its child at most once in this much time, and repeats the last result in between."""
    return node("every", duration, child=child, **common)


def cooldown(
    duration: Number,
    child: Node,
    *,
    key: str | None = None,
    reset_when_left: bool | None = None,
    **common: Unpack[Common],
) -> Node:
    """Fails for this long after its child succeeds. The time counts on while the agent is elsewhere."""
    return node("cooldown", duration, child=child, key=key, reset_when_left=reset_when_left, **common)


def finally_(clean_up: Node, child: Node, **common: Unpack[Common]) -> Node:
    """Runs `clean_up` once after each run of `child`, however that ends. Any node also takes `finally_=`."""
    return node("finally", clean_up, child=child, **common)


def fail_on(exceptions: Sequence[str], child: Node, **common: Unpack[Common]) -> Node:
    """Fails if a leaf under it raises one of the exceptions named. Any node also takes `fail_on=`."""
    return node("fail_on", exceptions, child=child, **common)


def on(event: str, child: Node, *, restart: bool | None = None, **common: Unpack[Common]) -> Node:
    """Fails unless this event has come. For each one in turn, it runs its child with that one's fields."""
    return node("on", event, child=child, restart=restart, **common)


def wait_for(event: str, **common: Unpack[Common]) -> Node:
    """Runs until this event comes. It then writes the fields to the variables named, and succeeds."""
    return node("wait_for", event, **common)


def send(event: str, *, to: str | None = None, **common: Unpack[Common]) -> Node:
    """Sends an event, which is seen on the receiver's next tick, and succeeds. It fails if `to` is null."""
    return node("send", event, to=to, **common)


def brain(
    network: PathLike | Brain,
    choose: Mapping[str, Node] | list[Node] | None = None,
    *,
    margin: Number | None = None,
    **common: Unpack[Common],
) -> Node:
    """A neural brain, or the one in a file, picks among children that are named after its outputs."""
    cases = dict(named_cases(choose)) if isinstance(choose, list) else choose
    return node("brain", network, choose=cases, margin=margin, **common)


def use(call: str, **common: Unpack[Common]) -> Node:
    """Runs a subtree, as in `use("patrol(speed=2)")`."""
    return node("use", call, **common)
