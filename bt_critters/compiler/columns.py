"""Variables as rows of numbers, for the back ends that hold no Python objects."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bt_critters.base.errors import FileError, Findings, suggest
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.values import article
from bt_critters.language.variables import AGENT, BOOL, FLOAT, INT, NUMBERS, TEXT, VECTORS, Type, Variable

SCALARS = (*NUMBERS, TEXT)
# The NumPy type of a column of each. Text is held as the number of its label.
OWN_DTYPES = {BOOL: "bool", INT: "int64", FLOAT: "float64", TEXT: "int32"}
ROUNDING_FIX = "use float64, or pass round_to_float32=True to spawn_many()"
# How many values that are not labels are remembered, for a trace to show.
_MOST_STRANGERS = 1000
_FIX = "it takes bool, int, float, text and fixed-length lists of them; use tree.spawn() for anything else"


class CellForm(NamedTuple):
    """How a type is held: as one `cell`, or as `length` of them. Each cell is one of SCALARS."""

    cell: Type
    length: int | None = None


# By the type's name. A list is as many of its items' cells as it starts with.
FORMS: dict[str, CellForm] = {scalar.name: CellForm(scalar) for scalar in SCALARS}
FORMS |= {
    AGENT.name: CellForm(INT),
    **{vector.name: CellForm(FLOAT, length) for vector, length in VECTORS.items()},
}


def form_of(of_type: Type) -> CellForm | None:
    if of_type.item:
        return CellForm(of_type.item, of_type.length or 0) if of_type.item in SCALARS else None
    return FORMS.get(of_type.name)


def unsupported(what: str) -> ValueFault:
    return ValueFault(f"machine code cannot {what}", _FIX)


class Column(NamedTuple):
    """A variable's cells, numbered among those of its blackboard."""

    variable: Variable
    cells: range
    form: CellForm

    @property
    def cell_type(self) -> Type:
        return self.form.cell

    @property
    def item_shape(self) -> tuple[int, ...]:
        return () if self.form.length is None else (self.form.length,)

    def allowed(self, labels: Mapping[str, int]) -> Mapping[str, int]:
        """Those of a tree's labels that it may hold."""
        return {label: labels[label] for label in self.variable.labels} if self.variable.is_closed else labels


class Labels(dict[str, int]):
    """The texts that a tree can hold, each with its number. The empty one is 0, so that it is false."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        super().__init__()
        self._texts: list[str] = []
        self._strangers: dict[int, object] = {}
        for text in ("", *texts):
            self.number(text)

    def number(self, text: str) -> int:
        """Gives a new text the next number."""
        if text not in self:
            self[text] = len(self)
            self._texts.append(text)
        return self[text]

    def known(self, text: Any) -> int:
        if text not in self:
            fix = suggest(str(text), self, "list it under the variable's `labels:`")
            raise ValueFault(f"{text!r} is not one of this tree's labels", fix)
        return self[text]

    def compared(self, value: object) -> int:
        """A value that is only compared with text. One that is no label gets a number below zero."""
        if isinstance(value, str) and value in self:
            return self[value]
        if len(self._strangers) > _MOST_STRANGERS:
            self._strangers.clear()
        number = hash(str.__str__(value) if isinstance(value, str) else id(value)) | -(2**63)
        self._strangers[number] = value
        return number

    def text(self, number: int) -> object:
        return self._texts[number] if number >= 0 else self._strangers.get(number, "another text")

    def encode(self, value: Any, of_type: Type) -> int:
        """A bool, int, float or text as a 64-bit cell holds it."""
        return self.known(value) if of_type == TEXT else float_bits(value) if of_type == FLOAT else int(value)

    def decode(self, cell: int, of_type: Type) -> Any:
        if of_type == TEXT:
            return self.text(cell)
        if of_type == FLOAT:
            return struct.unpack("d", struct.pack("q", cell))[0]
        return bool(cell) if of_type == BOOL else int(cell)


def lay_out(
    variables: Mapping[str, Variable], labels: Labels, findings: Findings, start: int = 0
) -> dict[str, Column]:
    """Number the variables' cells, and their texts. One that cannot be held is reported and left out."""
    columns = {}
    for name, variable in variables.items():
        if (form := form_of(variable.type)) is None:
            refusal = unsupported(f"hold `{name}`, which is {article(variable.type)}")
            findings.add(FileError(variable.position, refusal.message, refusal.fix))
            continue
        defaults = variable.default if variable.type.item else [variable.default]
        for text in (*variable.labels, *(default for default in defaults if isinstance(default, str))):
            labels.number(text)
        stop = start + (1 if form.length is None else form.length)
        columns[name], start = Column(variable, range(start, stop), form), stop
    return columns


def float_bits(value: float) -> int:
    bits: int = struct.unpack("q", struct.pack("d", value))[0]
    return bits
