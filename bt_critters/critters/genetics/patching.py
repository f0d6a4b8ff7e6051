"""A short cut for a child whose tree differs from its parent's only in conditions, as most mutants' do.

Each new condition goes through the usual translator and assembler, and its instructions take the old one's
place in the parent's code. The result is what a full compile gives, byte for byte, and the tests hold it so.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bt_critters.base.errors import Findings
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.listing import Label
from bt_critters.compiler.machine.value_code import ValueCode
from bt_critters.compiler.plan import Site
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Const, Op, Value
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import Form
from bt_critters.language.outline import Place

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.compiler.leaves import Host
    from bt_critters.compiler.machine.program import BranchCode, Program, Wiring
    from bt_critters.compiler.names import Scope
    from bt_critters.compiler.plan import Plan
    from bt_critters.language.nodes import Definition, Node

# A subtree's name, or None for the main tree, then each child's index, and for an expression its key.
_Address = tuple[str | int | None, ...]
# These do nothing with their condition but branch on it, once. So does any node's `when`.
_BRANCHING_KINDS = ("check", "wait_until", "if", "while")
_CHILD_FORMS = (Form.NODE, Form.NODES)


class _Use(NamedTuple):
    """A condition at one place in the code, which `row` of the `spans` gives."""

    row: int
    scope: Scope
    temporaries: list[Cell]


class _Frame(NamedTuple):
    """What no patch changes. A subtree's condition has a use for each time that the subtree is used."""

    host: Host
    wiring: Wiring
    slots: int
    temporaries: int
    uses: dict[_Address, list[_Use]]


class _NoShortCutError(Exception):
    """Only a full compile can tell what the code should be."""


@dataclass(frozen=True, slots=True)
class Patchable:
    """A tree's code. Each row of `spans` has a condition's start and end, and its two targets."""

    definition: Definition
    code: bytes
    registers: int
    spans: NDArray[np.int64]
    frame: _Frame

    def patched(self, definition: Definition) -> Patchable | None:
        """The code of a tree with the same variables, or None if it needs a full compile.

        Raises a FileError only where a full compile would.
        """
        patched = replace(self, definition=definition)
        try:
            for address, expression in list(_changes(self.definition, definition)):
                if address not in self.frame.uses:
                    return None
                for use in self.frame.uses[address]:
                    patched = patched._with_condition(use, expression)
        except (_NoShortCutError, ValueFault):
            return None
        return patched

    def _with_condition(self, use: _Use, expression: Expression) -> Patchable:
        frame, site = self.frame, Site(Place(0, self.definition.root), expression)
        compilation = Compilation(self.definition, frame.host, Findings(), numeric=True)
        condition = Translator(compilation, site.place, use.scope, expression).condition(expression.syntax)
        # A constant changes which nodes can be reached, and one more temporary moves other registers.
        if (
            isinstance(condition, Const)
            or compilation.leaves
            or len(compilation.cells) != len(use.temporaries)
        ):
            raise _NoShortCutError
        for cell, old in zip(compilation.cells, use.temporaries, strict=True):
            cell.number = old.number

        listing = ValueCode(site, self.definition, frame.wiring, frame.slots, frame.temporaries)
        yes, no = Label(), Label()
        listing.branch(condition, yes, no)
        if len(listing.labels) > len(frame.wiring.labels):
            raise _NoShortCutError
        start, stop = self.spans[use.row, :2].tolist()
        growth = len(listing.instructions) - (stop - start)
        spans = self.spans + growth * (self.spans >= stop)
        listing.places[yes], listing.places[no] = (spans[use.row, 2:] - start).tolist()
        code = _spliced(self.code, start, stop, listing.encode())
        registers = max(listing.first_scratch, int(np.frombuffer(code, op.INSTRUCTION)["dest"].max()) + 1)
        return Patchable(self.definition, code, registers, spans, frame)


def patchable(program: Program, host: Host, wiring: Wiring) -> Patchable:
    """`program` must make no requests, since a patched one has no list of them."""
    plan = program.plan
    branches = {_tested(branch): branch for branch in program.branches}
    uses: dict[_Address, list[_Use]] = {}
    spans: list[tuple[int, ...]] = []
    untouchable = set()
    addresses = _addresses(plan)
    for (place, expression), scope, value, temporaries in plan.conditions:
        node = place.node
        keys = [key for key, field in node.fields.items() if field is expression]
        if keys != ["when"] and not (keys == [node.kind.name] and keys[0] in _BRANCHING_KINDS):
            continue
        address, (key, is_negated) = (*addresses[place.index], keys[0]), _plain(value)
        branch = branches.get((place, id(expression), key))
        # Where both outcomes lead the same way, a test is kept only if it might fault.
        if branch is None or branch.yes == branch.no:
            untouchable.add(address)
            continue
        is_turned = is_negated != _plain(branch.source.condition)[1]
        uses.setdefault(address, []).append(_Use(len(spans), scope, temporaries))
        targets = (branch.no, branch.yes) if is_turned else (branch.yes, branch.no)
        spans.append((branch.start, branch.stop, *targets))
    for address in untouchable:
        uses.pop(address, None)
    wiring = replace(wiring, labels=tuple(program.labels))
    frame = _Frame(host, wiring, len(plan.slots), plan.temporaries, uses)
    return Patchable(plan.definition, program.code.tobytes(), program.row_size, np.array(spans), frame)


def _plain(condition: Value) -> tuple[int, bool]:
    """The identity of a condition without any `not` around it, and whether that turns its sense."""
    is_negated = False
    while isinstance(condition, Op) and condition.name == "not":
        condition, is_negated = condition.arguments[0], not is_negated
    return id(condition), is_negated


def _tested(branch: BranchCode) -> tuple[Place, int, int]:
    place, expression = branch.source.site
    return place, id(expression), _plain(branch.source.condition)[0]


def _addresses(plan: Plan) -> list[_Address]:
    addresses: list[_Address] = [(None,)] * len(plan.places)
    for place in plan.places:
        for index, child in enumerate(place.children):
            addresses[child.index] = (
                (place.subtree.name,) if place.subtree else (*addresses[place.index], index)
            )
    return addresses


def _changes(old: Definition, new: Definition) -> Iterator[tuple[_Address, Expression]]:
    """The expressions that differ, if nothing else does."""
    yield from _changes_under(old.root, new.root, (None,))
    for name, subtree in new.subtrees.items():
        yield from _changes_under(old.subtrees[name].root, subtree.root, (name,))


def _changes_under(old: Node, new: Node, address: _Address) -> Iterator[tuple[_Address, Expression]]:
    if old is new:
        return
    if old.kind is not new.kind or old.fields.keys() != new.fields.keys():
        raise _NoShortCutError
    if len(old.branches) != len(new.branches):
        raise _NoShortCutError
    for key, field in new.fields.items():
        before, form = old.fields[key], key in new.kind.fields and new.kind.fields[key].form
        if field is before or form in _CHILD_FORMS:
            continue
        if isinstance(field, Expression) and isinstance(before, Expression):
            if field.text != before.text:
                yield (*address, key), field
        elif form is Form.CASES:
            if [repr(case.value) for case in field] != [repr(case.value) for case in before]:
                raise _NoShortCutError
        elif field != before:
            raise _NoShortCutError
    for index, ((_, before), (_, after)) in enumerate(zip(old.branches, new.branches, strict=True)):
        if before is not after:
            yield from _changes_under(before, after, (*address, index))


def _spliced(code: bytes, start: int, stop: int, middle: bytes) -> bytes:
    """`middle` in place of the instructions from `start` to `stop`, with the jumps across them corrected."""
    size = op.INSTRUCTION.itemsize
    if growth := len(middle) // size - (stop - start):
        moved = np.frombuffer(bytearray(code), op.INSTRUCTION)
        # Jumps are relative, so each needs this distance to reach the instructions that move.
        distances = stop - np.arange(len(moved))
        for jumps in (moved["next"], moved["jump"]):
            jumps += growth * ((jumps >= distances).astype(np.int32) - (distances <= 0))
        np.copyto(moved["low"], moved["jump"], where=moved["op"] == op.TABLE)
        code = moved.tobytes()
    return code[: start * size] + middle + code[stop * size :]
