"""The labels of an enum or a text variable, and what is compared with them or written there."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bt_critters.base.errors import FileError, Findings, Position, suggest
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.values import Cell, Const, Op, Query, Value, Var, Watch
from bt_critters.language.variables import TEXT, Variable


def declared(value: Value) -> Variable | None:
    """The variable that `value` is, if it is one."""
    value = value.value if isinstance(value, Watch) else value
    return value.variable if isinstance(value, Var | Cell) else None


def report_strays(
    findings: Findings, position: Position | None, variable: Variable | None, value: Value
) -> None:
    """A text in `value` that is not among the labels is an error for an enum, or else a warning."""
    if variable is None:
        return
    for text in _strays(value, variable):
        message, fix = (
            f"`{text}` is not one of the labels of `{variable.name}`",
            suggest(text, variable.labels),
        )
        if variable.is_closed:
            raise FileError(position, message, fix)
        findings.warn(position, message, fix)


def _strays(value: Value, variable: Variable) -> Iterator[str]:
    """The texts written in `value` that a variable with labels does not have."""
    defaults = variable.default if variable.type.item else [variable.default]
    for outcome in _outcomes(value) if variable.labels else ():
        if (
            isinstance(outcome, Const)
            and outcome.type == TEXT
            and outcome.value not in (*variable.labels, *defaults)
        ):
            yield outcome.value


class LabelCheck(NamedTuple):
    """The function that passes only an enum's labels. Machine code has its own way to do so."""

    variable: Variable

    def __call__(self, text: str) -> str:
        if text not in self.variable.labels:
            raise not_a_label(self.variable, text)
        return str.__str__(text)


def not_a_label(variable: Variable, text: object) -> ValueFault:
    message = f"cannot set `{variable.name}`: {text!r:.60} is not one of its labels"
    return ValueFault(f"{message}; {suggest(str(text), variable.labels)}", "test the text first")


def within_labels(value: Value, variable: Variable) -> Value:
    """`value`, tested on the tick unless it is sure to be one of an enum's labels."""

    def is_sure(outcome: Value) -> bool:
        source = declared(outcome)
        return isinstance(outcome, Const) or bool(
            source and source.is_closed and {*source.labels} <= {*variable.labels}
        )

    if not variable.is_closed or all(map(is_sure, _outcomes(value))):
        return value
    return Query(Leaf("label", Style.PURE, LabelCheck(variable)), (value,), (), TEXT)


def _outcomes(value: Value) -> Iterator[Value]:
    """Each value that `value` may turn out to be, or that a list written in place holds."""
    value = value.value if isinstance(value, Watch) else value
    if isinstance(value, Op) and value.name in ("if", "and", "or", "list", "index"):
        for part in {"if": value.arguments[1:], "index": value.arguments[:1]}.get(
            value.name, value.arguments
        ):
            yield from _outcomes(part)
    else:
        yield value
