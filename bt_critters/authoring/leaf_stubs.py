"""Writes a Python module with a signature, to be filled in, for each leaf that a tree calls."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from bt_critters.authoring.syntax import variables_by_name
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.language.expressions import LITERAL_WORDS, Expression, call_parts, dotted_name
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition

_HEADER = '''"""The tree's leaves. Pass this module as `leaves`, or to `bt-critters run --leaves`.

An action returns a bt.Status or a bool. To take several ticks, `yield` on each, and clean up in `finally`.
If the agent is to be saved while one runs, write it as a `bt.Action` class instead.
A parameter annotated `bt.Port` is the variable itself: read or write its `value`, on any tick.
"""

import bt_critters as bt
'''
_ANNOTATIONS = {"bool": "bool", "int": "int", "float": "float", "text": "str", "list": "list"}
_ANNOTATIONS |= {"vec2": "bt.vec2", "vec3": "bt.vec3"}


@dataclass
class _Signature:
    """What all the calls of one leaf pass: how often each parameter is given, and with which types."""

    calls: int = 0
    is_action: bool = False
    most_children: int = 0
    given: Counter[str] = field(default_factory=Counter)
    types: dict[str, set[str]] = field(default_factory=dict)
    positional: dict[str, None] = field(default_factory=dict)


def write_leaf_stubs(definition: Definition, from_xml: bool = False) -> str:
    """Each function raises NotImplementedError until it is filled in.

    XML that marks no port as an output leaves any key open to be one, so there each becomes a `bt.Port`.
    """
    plan = make_plan(definition)
    calls = list(_calls(plan))
    variables = variables_by_name(definition)
    annotations = {name: _ANNOTATIONS.get(each.type.name, "") for name, each in variables.items()}
    if from_xml and not any(call_parts(call)[0] == "port" for call, _ in calls):
        annotations = {name: annotation or "bt.Port" for name, annotation in annotations.items()}
    signatures = {name: _Signature() for name in plan.leaves if name.isidentifier()}
    for call, is_action in calls:
        if signature := signatures.get(call_parts(call)[0]):
            signature.is_action |= is_action
            _note_call(signature, call, annotations)
    for place in plan.places:
        if "control" in place.node.fields:
            signature = signatures[call_parts(place.node.value.syntax)[0]]
            signature.most_children = max(signature.most_children, len(place.children))
    return "\n\n".join([_HEADER, *(_stub(name, signature) for name, signature in signatures.items())])


def _calls(plan: Plan) -> Iterator[tuple[ast.AST, bool]]:
    """Every call in the tree but a subtree's or an event's, with whether it is that of a `do`."""
    for place in plan.places:
        for key, written in place.node.fields.items():
            if not isinstance(written, Expression):
                continue
            is_own = key == place.node.kind.name and place.node.kind.form is Form.CALL
            own_call = written.syntax if is_own else None
            for part in ast.walk(written.syntax):
                is_call = key in ("do", "control") if part is own_call else isinstance(part, ast.Call)
                if is_call:
                    yield part, part is own_call


def _note_call(signature: _Signature, call: ast.AST, variables: dict[str, str]) -> None:
    _, positional, keywords = call_parts(call)
    for index, argument in enumerate(positional[len(signature.positional) :], len(signature.positional) + 1):
        taken = ("agent", *LITERAL_WORDS, *signature.given, *signature.positional, *keywords)
        is_named = isinstance(argument, ast.Name) and argument.id not in taken
        signature.positional[ast.unparse(argument) if is_named else f"argument_{index}"] = None
    signature.calls += 1
    for name, argument in (*zip(signature.positional, positional, strict=False), *keywords.items()):
        signature.given[name] += 1
        signature.types.setdefault(name, set()).add(_annotation(argument, variables))


def _annotation(argument: ast.expr, variables: dict[str, str]) -> str:
    """The argument's Python type, or nothing if that is not plain to see. `variables` has theirs."""
    match argument:
        case ast.Call(func=ast.Name(id="port")):
            return "bt.Port"
        case ast.Constant(value=value) | ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=value)):
            return "" if value is None else type(value).__name__
        case ast.Name(id="true" | "false"):
            return "bool"
    return variables.get(dotted_name(argument), "")


def _stub(name: str, signature: _Signature) -> str:
    def is_optional(parameter: str) -> bool:
        return signature.given[parameter] < signature.calls

    def declared(parameter: str) -> str:
        types = signature.types[parameter]
        annotation = "float" if types == {"int", "float"} else next(iter(types)) if len(types) == 1 else ""
        if not annotation:
            return f"{parameter}=None" if is_optional(parameter) else parameter
        return f"{parameter}: {annotation}" + " | None = None" * is_optional(parameter)

    keywords = [parameter for parameter in signature.given if parameter not in signature.positional]
    parameters = [
        "agent_" if "agent" in keywords else "agent",
        *map(declared, signature.positional),
        *(["child: bt.ChildNode"] if signature.most_children == 1 else []),
        *(["children: tuple[bt.ChildNode, ...]"] if signature.most_children > 1 else []),
        *(["*"] if keywords else []),
        *map(declared, keywords),
    ]
    returns = " -> bt.Status" if signature.is_action and not signature.most_children else ""
    heading = f"def {name}({', '.join(parameters)}){returns}:"
    if len(heading) > 88:
        heading = (
            f"def {name}(\n" + "".join(f"    {parameter},\n" for parameter in parameters) + f"){returns}:"
        )
    first = "child" if signature.most_children == 1 else "children[0]"
    example = f"    return (yield from {first}.run())\n" if signature.most_children else ""
    return f'{heading}\n    raise NotImplementedError("{name}")\n{example}'
