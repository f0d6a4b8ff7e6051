"""Translates BehaviorTree.CPP's scripts into expressions."""

from __future__ import annotations

import ast
import math
import re
from typing import NamedTuple, TypeGuard

from bt_critters.base.errors import FileError, Position
from bt_critters.base.limits import INT_MAX, MAX_EXPRESSION_CHARACTERS
from bt_critters.bridges.btcpp.values import btcpp_value
from bt_critters.bridges.btcpp.variables import KeyScope, call, literal, uncalled
from bt_critters.bridges.btcpp.xml import Attribute
from bt_critters.language.expressions import Expression, parse_assignments, parse_expression

# Python's own stack must hold this many levels of a script on top of the deepest tree.
MAX_SCRIPT_DEPTH = 40

_TOKEN = re.compile(
    r"""(?P<number>0[xX][0-9a-fA-F]+|[0-9]+(?:\.(?!\.)[0-9]*)?(?:[eE][-+]?[0-9]+)?)"""
    r"""|(?P<name>@?[^\W\d]\w*)|(?P<text>'[^']*'|"[^"]*")"""
    r"""|(?P<symbol>[:+\-*/=!<>]=|&&|\|\||\.\.|\S)"""
)
_ARITHMETIC: dict[str, ast.operator] = {"+": ast.Add(), "-": ast.Sub(), "*": ast.Mult(), "/": ast.Div()}
_COMPARISONS: dict[str, ast.cmpop] = {
    "==": ast.Eq(), "!=": ast.NotEq(), "<": ast.Lt(), "<=": ast.LtE(), ">": ast.Gt(), ">=": ast.GtE(),
}  # fmt: skip
_BITWISE = {"|": "bit_or", "^": "bit_xor", "&": "bit_and"}
_ASSIGNMENTS = (":=", "=", "+=", "-=", "*=", "/=")
_LOOSEST_FIRST = (
    ("?",),
    ("||",),
    ("&&",),
    tuple(_COMPARISONS),
    ("|", "^"),
    ("&",),
    ("+", "-", ".."),
    ("*", "/"),
)
_TIGHTNESS = {symbol: level for level, symbols in enumerate(_LOOSEST_FIRST) for symbol in symbols}


class _Token(NamedTuple):
    kind: str | None
    text: str
    offset: int


class ParsedScript(NamedTuple):
    """A script's assignments, and its value, which is that of its last statement."""

    assignments: Expression | None
    value: Expression


def read_script(script: Attribute, scope: KeyScope) -> ParsedScript:
    parser = _ScriptParser(script, scope)
    assignments: list[str] = []
    while True:
        if parser.is_at_assignment:
            assignment, value = parser.assignment()
            assignments.append(ast.unparse(assignment))
        else:
            value = parser.expression()
        if parser.next.text:
            parser.expect(";")
        while parser.take(";"):
            pass
        if not parser.next.text:
            written = parse_assignments("; ".join(assignments), script.position) if assignments else None
            return ParsedScript(written, expression_of(value, script.position))


def read_condition(script: Attribute, scope: KeyScope) -> Expression:
    assignments, value = read_script(script, scope)
    if assignments:
        fix = "compare with `==`, or assign in a Script"
        raise FileError(script.position, "an assignment cannot be used as a condition here", fix)
    return value


def expression_of(syntax: ast.expr, position: Position) -> Expression:
    return parse_expression(ast.unparse(syntax), position)


class _ScriptParser:
    def __init__(self, script: Attribute, scope: KeyScope) -> None:
        if len(script.text) > MAX_EXPRESSION_CHARACTERS:
            message = f"this script is over the limit of {MAX_EXPRESSION_CHARACTERS:,} characters"
            raise FileError(script.position, message, "split it")
        self._script, self._scope = script, scope
        tokens = [_Token(match.lastgroup, match[0], match.start()) for match in _TOKEN.finditer(script.text)]
        self._unread = [_Token(None, "", len(script.text)), *reversed(tokens)]

    @property
    def next(self) -> _Token:
        return self._unread[-1]

    @property
    def is_at_assignment(self) -> bool:
        is_key = self.next.kind == "name" and self.next.text not in ("true", "false")
        return is_key and self._unread[-2].text in _ASSIGNMENTS

    def take(self, *symbols: str) -> str:
        return self._unread.pop().text if self.next.text in symbols else ""

    def expect(self, symbol: str) -> None:
        if self.next.text in _ASSIGNMENTS:
            raise self._error(
                "an assignment cannot be used as a value", "compare with `==`, or assign in a Script"
            )
        if self.next.text != symbol:
            raise self._unexpected("an operator or `;`" if symbol == ";" else f"`{symbol}`")
        self._unread.pop()

    def assignment(self) -> tuple[ast.stmt, ast.expr]:
        """The statement, and the key that it writes."""
        position, key, symbol = self._position(), self._unread.pop().text, self._unread.pop().text
        value = _as_value(self.expression())
        if symbol in (":=", "="):
            target = self._scope.write(key, value, position, symbol == ":=")
            return ast.Assign([target], value, lineno=1), target
        result = ast.BinOp(self._scope.read(key, position), _ARITHMETIC[symbol[0]], value)
        self._note_text(result.left, value)
        target = self._scope.write(key, result, position, creates=False)
        if isinstance(result.left, ast.Name):
            return ast.AugAssign(target, result.op, value), target
        return ast.Assign([target], result, lineno=1), target

    def expression(self, loosest: int = 0, depth: int = 0) -> ast.expr:
        left = self._operand(depth)
        while (level := _TIGHTNESS.get(self.next.text, -1)) >= loosest:
            depth += 1
            if self.take("?"):
                if_true = _as_value(self.expression(0, depth))
                self.expect(":")
                left = ast.IfExp(left, if_true, _as_value(self.expression(0, depth)))
            elif self.next.text in ("&&", "||"):
                symbol, parts = self.next.text, [left]
                while self.take(symbol):
                    parts.append(self.expression(level + 1, depth))
                left = ast.BoolOp(ast.And() if symbol == "&&" else ast.Or(), parts)
            elif self.next.text in _COMPARISONS:
                left = self._comparison(_as_value(left), level, depth)
            else:
                symbol = self._unread.pop().text
                left = self._combine(_as_value(left), symbol, _as_value(self.expression(level + 1, depth)))
        return left

    def _comparison(self, left: ast.expr, level: int, depth: int) -> ast.expr:
        operators, operands = [], [left]
        while symbol := self.take(*_COMPARISONS):
            operators.append(_COMPARISONS[symbol])
            operands.append(_as_value(self.expression(level + 1, depth)))
        self._note_text(*operands)
        if len(operands) == 2 and isinstance(operators[0], ast.Eq | ast.NotEq):
            for key, text in (operands, operands[::-1]):
                # A literal such as "1" is stored as a number, which the script may still compare as text.
                if _is_text(text) and (number := btcpp_value(text.value)) is not text.value:
                    among = ast.In() if isinstance(operators[0], ast.Eq) else ast.NotIn()
                    return ast.Compare(key, [among], [ast.List([text, literal(number)])])
            if not any(map(_is_text, operands)):
                equal = self._scope.variables.equality(*operands)
                if isinstance(equal, ast.Call):
                    return equal if isinstance(operators[0], ast.Eq) else ast.UnaryOp(ast.Not(), equal)
        return ast.Compare(left, operators, operands[1:])

    def _combine(self, left: ast.expr, symbol: str, right: ast.expr) -> ast.expr:
        if symbol in _BITWISE:
            return call(_BITWISE[symbol], left, right)
        if symbol == "..":
            return ast.BinOp(self._as_text(left), ast.Add(), self._as_text(right))
        self._note_text(left, right)
        return ast.BinOp(left, _ARITHMETIC[symbol], right)

    def _as_text(self, value: ast.expr) -> ast.expr:
        value = uncalled(value)
        if isinstance(value, ast.Name) and value.id in self._scope.variables.entries:
            self._scope.variables.text_of(value.id)
        return value if _is_text(value) else call("btcpp_text", value)

    def _operand(self, depth: int) -> ast.expr:
        if depth > MAX_SCRIPT_DEPTH:
            raise self._error(f"this script nests past the limit of {MAX_SCRIPT_DEPTH}", "split it")
        if self.take("("):
            inner = self.expression(0, depth + 1)
            self.expect(")")
            return inner
        if symbol := self.take("!", "-", "~"):
            operand = self._operand(depth + 1)
            if symbol == "~":
                return call("bit_xor", _as_value(operand), ast.Constant(-1))
            return (
                ast.UnaryOp(ast.Not(), operand)
                if symbol == "!"
                else ast.UnaryOp(ast.USub(), _as_value(operand))
            )
        kind, text, _ = self.next
        if kind == "number":
            value: ast.expr = ast.Constant(self._number(text))
        elif kind == "text":
            value = ast.Constant(text[1:-1])
        elif kind == "name":
            value = ast.Name(text) if text in ("true", "false") else self._scope.read(text, self._position())
        else:
            raise self._unexpected("a value")
        self._unread.pop()
        return value

    def _number(self, text: str) -> int | float:
        is_hex = text[:2].lower() == "0x"
        is_whole = is_hex or text.isdigit()
        number = math.inf if len(text) > 100 else int(text, 16 if is_hex else 10) if is_whole else float(text)
        if number == math.inf or (is_whole and number > INT_MAX):
            raise self._error("this number is past the limit of 64 bits", "use a smaller one")
        return number

    def _note_text(self, *operands: ast.expr) -> None:
        if any(map(_is_text, operands)):
            for operand in operands:
                self._scope.note_text(operand)

    def _position(self) -> Position:
        """The next token's place if the file spells the script plainly up to there, else the script's."""
        start, before = self._script.position, self._script.text[: self.next.offset]
        is_plain = start.source.lines[start.line - 1].startswith(before, start.column - 1)
        return start.shifted(len(before)) if is_plain else start

    def _error(self, message: str, fix: str) -> FileError:
        return FileError(self._position(), message, fix)

    def _unexpected(self, wanted: str) -> FileError:
        found = f"has `{self.next.text[:40]}`" if self.next.text else "ends"
        return self._error(f"this script {found} where {wanted} is needed", f"write {wanted} there")


def _is_text(value: ast.expr) -> TypeGuard[ast.Constant]:
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def _as_value(value: ast.expr) -> ast.expr:
    """`&&` and `||` give a truth, where Python's `and` and `or` give one of their operands."""
    return call("bool", value) if isinstance(value, ast.BoolOp) else value
