"""The Plan's pure operations, on symbols.

Known operands go through the runtime's own functions. An operation with no rule here may give anything.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import product

from bt_critters.authoring.verification.doubts import Doubts
from bt_critters.authoring.verification.numbers import EXACT_IN_A_FLOAT, Numbers
from bt_critters.authoring.verification.symbols import (
    Alternative,
    Items,
    Known,
    Open,
    Piece,
    Symbol,
    as_formula,
    boolean,
    certain,
    constant,
    is_true,
    select,
    under,
    union,
)
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, all_of, any_of, floor, free, number
from bt_critters.base.errors import Error
from bt_critters.compiler.faults import Fault, ValueFault
from bt_critters.compiler.operations import OPERATIONS, ROUNDINGS
from bt_critters.language.variables import BOOL, FLOAT, INT, OBJECT, TEXT, VECTORS, Type

_MOST_COMBINATIONS = 1024
_LONGEST_TEXT = 1000
_ARITHMETIC = ("add", "sub", "mul", "div", "floordiv", "mod")
_ORDERINGS: dict[str, Callable[[Term, Term], Term]] = {
    "lt": Term.__lt__,
    "le": Term.__le__,
    "gt": Term.__gt__,
    "ge": Term.__ge__,
}
_FROM_MINUS_ONE_TO_ONE = ("sin", "cos", "tanh")
_FAULTS = {fault.error().message: fault for fault in Fault}


class Calculator:
    """`fault(kind, when)` is told where an operation raises. The kind is None for a value of a wrong type."""

    def __init__(
        self, doubts: Doubts, landmarks: Sequence[float], fault: Callable[[Fault | None, Term], None]
    ) -> None:
        self._doubts, self._fault = doubts, fault
        self.numbers = Numbers(doubts, landmarks, fault)

    @contextmanager
    def assuming(self, condition: Term) -> Iterator[None]:
        before = self._doubts.here
        self._doubts.here = before & condition
        yield
        self._doubts.here = before

    def by_cases(self, rule: Callable[..., Symbol], *operands: Symbol) -> Symbol:
        """Apply a rule to each combination of the operands' pieces."""
        if math.prod(map(len, operands)) > _MOST_COMBINATIONS:
            operands = tuple(
                union(Alternative(when, as_formula(piece) or piece) for when, piece in operand)
                for operand in operands
            )
        results: list[Alternative] = []
        for cases in product(*operands):
            if (when := reduce(Term.__and__, [case.when for case in cases], TRUE)) is not FALSE:
                with self.assuming(when):
                    results += under(when, rule(*[case.piece for case in cases]))
        return union(results)

    def apply(self, name: str, result: Type, *operands: Symbol) -> Symbol:
        if name in ("truth", "not"):
            return boolean(is_true(operands[0]) if name == "truth" else ~is_true(operands[0]))
        if name in ("eq", "ne"):
            return boolean(self.equal(*operands) if name == "eq" else ~self.equal(*operands))
        if name in ("min", "max"):
            return self.by_cases(partial(self._extreme, "lt" if name == "min" else "gt"), *operands)
        if name in _ORDERINGS:
            return boolean(self.compare(name, *operands))
        if name == "vector":
            return certain(Items(operands, name))
        if name == "component":
            return self.item(operands[0], operands[1], result)
        if name not in OPERATIONS or len(operands) > 2:
            return self._doubts.unknown(result, f"`{name}`")
        return self.by_cases(lambda *pieces: self._apply(name, result, pieces), *operands)

    def _extreme(self, ordering: str, first: Piece, second: Piece) -> Symbol:
        """As in Python, the second wins only if it beats the first, which a NaN never does."""
        return select(
            self.compare(ordering, certain(second), certain(first)), certain(second), certain(first)
        )

    def compare(self, name: str, left: Symbol, right: Symbol) -> Term:
        return is_true(self.by_cases(lambda *pieces: self._apply(name, BOOL, pieces), left, right))

    def equal(self, left: Symbol, right: Symbol) -> Term:
        return is_true(self.by_cases(lambda one, other: boolean(self._equal(one, other)), left, right))

    def _equal(self, left: Piece, right: Piece) -> Term:
        if isinstance(left, Known) and isinstance(right, Known):
            return TRUE if left.value == right.value else FALSE
        if (one := _finite(left)) and (other := _finite(right)):
            return one.equals(other)
        if isinstance(left, Items) and isinstance(right, Items) and left.kind == right.kind:
            if len(left.items) != len(right.items):
                return FALSE
            return all_of(map(self._is_same_item, left.items, right.items))
        kinds = {_kind(left), _kind(right)}
        if kinds == {"text"}:
            if isinstance(left, Open) and isinstance(right, Open):
                return left.term.equals(right.term)
            known = left if isinstance(left, Known) else right
            is_listed = isinstance(known, Known) and known.value in self._doubts.texts
            return FALSE if is_listed else self._doubts.truth("text that is put together")
        return self._doubts.truth("a comparison of objects") if kinds <= {"list", "object"} else FALSE

    def _is_same_item(self, left: Symbol, right: Symbol) -> Term:
        """Within a list, Python takes a NaN to equal the very same NaN."""
        both = [any_of(when for when, piece in side if _is_nan(piece)) for side in (left, right)]
        with self.assuming(all_of(both)):
            return self.equal(left, right) | (all_of(both) & self._doubts.truth("NaN in a list"))

    def convert(self, value: Symbol, target: Type) -> Symbol:
        return value if target == OBJECT else self.by_cases(lambda piece: self._convert(piece, target), value)

    def _convert(self, piece: Piece, target: Type) -> Symbol:
        if isinstance(piece, Known):
            return self.call(OPERATIONS["convert"], piece.value, target)
        if isinstance(piece, Items) and len(piece.items) == VECTORS.get(target):
            return certain(Items(tuple(self.convert(item, FLOAT) for item in piece.items), "vector"))
        if isinstance(piece, Items) and target.item:
            return certain(Items(tuple(self.convert(item, target.item) for item in piece.items)))
        if piece.kind == target.name:
            return certain(piece)
        if isinstance(piece, Open) and piece.kind in ("int", "float") and target in (BOOL, INT, FLOAT):
            return self._one_number(f"exact_{target.name}", target, piece, is_converting=True)
        if _kind(piece) == "object" or (target not in (BOOL, INT, FLOAT, TEXT) and not target.item):
            return self._of_objects(target)
        return self._wrong_type()

    def item(self, items: Symbol, index: Symbol, result: Type) -> Symbol:
        def of_pieces(holder: Piece, position: Piece) -> Symbol:
            at = _index(position)
            if isinstance(holder, Items) and at:
                hits = self.positions(len(holder.items), at)
                return union(
                    case for hit, item in zip(hits, holder.items, strict=True) for case in under(hit, item)
                )
            if isinstance(holder, Open) and holder.kind == "list" and at:
                self._fault(Fault.INDEX, (at >= holder.term) | (at + holder.term < 0))
                return self._doubts.unknown(result, "a long list")
            if _kind(holder) in ("null", "number"):
                return self._wrong_type()
            return self._doubts.unknown(result, "an item of an object")

        return self.by_cases(of_pieces, items, index)

    def with_item(self, items: Symbol, index: Symbol, value: Symbol) -> Symbol:
        def of_pieces(holder: Piece, position: Piece) -> Symbol:
            if not isinstance(holder, Items) or holder.kind != "list":
                return certain(holder)
            if not (at := _index(position)):
                return certain(Open("list", number(len(holder.items))))
            pairs = zip(self.positions(len(holder.items), at), holder.items, strict=True)
            return certain(Items(tuple(select(hit, value, item) for hit, item in pairs)))

        return self.by_cases(of_pieces, items, index)

    def positions(self, length: int, index: Term) -> list[Term]:
        self._fault(Fault.INDEX, (index >= length) | (index < -length))
        return [index.equals(position) | index.equals(position - length) for position in range(length)]

    def contains(self, wanted: Symbol, items: Symbol, as_floats: bool) -> Symbol:
        def within(holder: Piece) -> Symbol:
            if not isinstance(holder, Items):
                return self.by_cases(lambda piece: in_other(piece, holder), wanted)
            if as_floats:
                floats = [self.apply("float", FLOAT, item) for item in holder.items]
                return boolean(any_of(self.equal(wanted, item) for item in floats))
            return boolean(any_of(self._is_same_item(wanted, item) for item in holder.items))

        def in_other(piece: Piece, holder: Piece) -> Symbol:
            match piece, holder:
                case Known(str() as part), Known(str() as text):
                    return constant(part in text)
            if _kind(holder) in ("null", "number"):
                return self._wrong_type()
            return boolean(self._doubts.truth("`in`"))

        return self.by_cases(within, items)

    def _apply(self, name: str, result: Type, pieces: Sequence[Piece]) -> Symbol:
        known = [piece.value for piece in pieces if isinstance(piece, Known)]
        if len(known) == len(pieces):
            if name == "object_mul" and any(isinstance(value, str) for value in known):
                return self._doubts.unknown(result, "text that is put together")
            return self.call(OPERATIONS[name], *known)
        kinds = [_kind(piece) for piece in pieces]
        if "object" in kinds:
            return self._of_objects(result)
        if "null" in kinds or (name in _ORDERINGS and len(set(kinds)) > 1):
            return self._wrong_type()
        if set(kinds) != {"number"}:
            return self._of_sequences(name, result, pieces)
        if len(pieces) == 2:
            return self._two_numbers(name, result, *pieces)
        assert isinstance(pieces[0], Open)
        return self._one_number(name, result, pieces[0])

    def call(self, function: Callable[..., object], *values: object) -> Symbol:
        try:
            result = function(*values)
        except ZeroDivisionError:
            self._fault(Fault.DIVISION_BY_ZERO, TRUE)
        except ValueFault as fault:
            self._fault(None if function is OPERATIONS["convert"] else _FAULTS.get(fault.message), TRUE)
        except (Error, ArithmeticError, TypeError, ValueError):
            self._fault(None, TRUE)
        else:
            is_long = isinstance(result, str) and len(result) > _LONGEST_TEXT
            return self._doubts.unknown(TEXT, "text that is put together") if is_long else constant(result)
        return ()

    def _wrong_type(self) -> Symbol:
        self._fault(None, TRUE)
        return ()

    def _of_objects(self, result: Type) -> Symbol:
        self._doubts.note("the host's own objects", avoidable=True)
        return self._doubts.anything(result, is_result=True)

    def _of_sequences(self, name: str, result: Type, pieces: Sequence[Piece]) -> Symbol:
        match name, *pieces:
            case "len", Items(items):
                return constant(len(items))
            case "len", Open("list", length):
                return certain(Open("int", length))
            case "len", Open("text"):
                self._doubts.note("the length of a text")
                return certain(Open("int", free("Int", 1)))
            case "object_items", Items() | Open("list") as whole:
                return certain(whole)
            case "object_add", Items(first), Items(second):
                return certain(Items(first + second))
            case "float_sum", Items(items):
                return reduce(lambda a, b: self.apply("float_add", FLOAT, a, b), items, constant(0.0))
            case "object_sum", Items(items) if result == INT:
                return reduce(lambda a, b: self.apply("add", INT, a, b), items, constant(0))
            case "object_min" | "object_max", Items(items) if items:
                return reduce(lambda a, b: self.apply(name.removeprefix("object_"), result, a, b), items)
        return self._doubts.unknown(result, "a calculation with lists or texts")

    def _two_numbers(self, name: str, result: Type, left: Piece, right: Piece) -> Symbol:
        one, other = _finite(left), _finite(right)
        plain = name.removeprefix("float_").removeprefix("object_")
        if one is None or other is None:
            if plain not in (*_ORDERINGS, "add", "sub", "mul", "div"):
                return self._doubts.unknown(result, f"`{plain}`")
            # Beside NaN or an infinity, only a number's sign matters.
            return self.by_cases(lambda *known: self._apply(name, result, known), _signs(left), _signs(right))
        if name in _ORDERINGS:
            return boolean(_ORDERINGS[name](one, other))
        if name.endswith("32") and name[:-2] in _ARITHMETIC:
            return self.numbers.wrapping(name[:-2], one, other)
        are_ints = not name.startswith("float_") and not (_is_float(left) or _is_float(right))
        if plain == "pow" and other.value == 2 and (are_ints or _is_float(left)):
            plain, right, other = "mul", left, one
        if plain in _ARITHMETIC and are_ints and plain != "div":
            return self.numbers.whole(plain, one, other)
        if plain not in _ARITHMETIC:
            return self._doubts.unknown(result, f"`{plain}`")
        if plain == "div" and are_ints:
            return self.numbers.fractional(plain, one, other) or self._doubts.unknown(FLOAT, "`/`")
        if not (_is_float(left) and _is_float(right)):
            floats = [self.apply("float", FLOAT, certain(piece)) for piece in (left, right)]
            return self.apply(f"float_{plain}", FLOAT, *floats)
        found = self.numbers.fractional(plain, one, other)
        return self._doubts.unknown(FLOAT, "a division by a variable") if found is None else found

    def _one_number(self, name: str, result: Type, piece: Open, is_converting: bool = False) -> Symbol:
        term, numbers = piece.term, self.numbers

        def refuse(kind: Fault, when: Term) -> None:
            self._fault(None if is_converting else kind, when)

        match name:
            case "float":
                return certain(piece) if piece.kind == "float" else numbers.rounded(term)
            case "exact_float":
                self._doubts.note("a vast int", abs(term) > EXACT_IN_A_FLOAT, avoidable=True)
                return certain(Open("float", term))
            case "exact_int":
                refuse(Fault.NOT_WHOLE, ~floor(term).equals(term) if term.sort == "Real" else FALSE)
                return certain(Open("int", floor(term)))
            case "exact_bool":
                refuse(Fault.NOT_BOOL, ~term.equals(0) & ~term.equals(1))
                return boolean(term.equals(1))
            case "non_negative":
                refuse(Fault.NEGATIVE, term < 0)
                return certain(piece)
            case "abs" | "float_abs" | "object_abs" | "object_neg":
                return certain(Open(piece.kind, term * -1 if name == "object_neg" else abs(term)))
            case "flicks":
                return numbers.flicks(term)
            case "sqrt":
                return numbers.square_root(term)
            case "len" | "object_items":
                return self._wrong_type()
            case "log":
                refuse(Fault.UNDEFINED, term <= 0)
        if name in ROUNDINGS:
            return numbers.to_int(name, term)
        if name in (*_FROM_MINUS_ONE_TO_ONE, "exp"):
            self._doubts.note(f"`{name}`")
            return certain(Open("float", free("Real", 0) if name == "exp" else free("Real", -1, 1)))
        return self._doubts.unknown(result, f"`{name}`")


def _kind(piece: Piece) -> str:
    if isinstance(piece, Known):
        return "null" if piece.value is None else "text" if isinstance(piece.value, str) else "number"
    return {"int": "number", "float": "number", "vector": "object"}.get(piece.kind, piece.kind)


def _finite(piece: Piece) -> Term | None:
    if isinstance(piece, Known) and isinstance(piece.value, bool):
        return number(piece.value)
    formula = as_formula(piece)
    return formula.term if formula else None


def _index(piece: Piece) -> Term | None:
    return None if _is_float(piece) else _finite(piece)


def _is_float(piece: Piece) -> bool:
    return type(piece.value) is float if isinstance(piece, Known) else getattr(piece, "kind", "") == "float"


def _is_nan(piece: Piece) -> bool:
    return isinstance(piece, Known) and piece.value != piece.value


def _signs(piece: Piece) -> Symbol:
    if not isinstance(piece, Open):
        return certain(piece)
    signs = ((piece.term > 0, 1.0), (piece.term < 0, -1.0), (piece.term.equals(0), 0.0))
    return union(Alternative(when, Known(sign)) for when, sign in signs)


def unfollowed(symbol: Symbol) -> Symbol:
    """The same value, but with each list as an object whose items may change at any time."""
    return union(
        Alternative(when, Open("object", free()) if _kind(piece) == "list" else piece)
        for when, piece in symbol
    )
