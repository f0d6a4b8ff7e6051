"""Expressions: a safe subset of Python's, parsed with `ast` and never evaluated as text."""

from __future__ import annotations

import ast
import re
import warnings
from dataclasses import dataclass, field
from functools import cached_property

from bt_critters.base.errors import FileError, Position
from bt_critters.base.limits import MAX_EXPRESSION_CHARACTERS, MAX_EXPRESSION_DEPTH, MAX_NESTED_CLAUSES

LITERAL_WORDS = {"true": True, "false": False, "null": None}
COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp)

_ALLOWED = frozenset(
    {
        *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.List, ast.Tuple, ast.Call, ast.keyword),
        *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
        *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.And, ast.Or, ast.IfExp),
        *(
            ast.Compare,
            ast.Eq,
            ast.NotEq,
            ast.Lt,
            ast.LtE,
            ast.Gt,
            ast.GtE,
            ast.In,
            ast.NotIn,
            ast.Is,
            ast.IsNot,
        ),
        *(*COMPREHENSIONS, ast.comprehension),
        *(ast.Module, ast.Assign, ast.AugAssign, ast.Load, ast.Store),
    }
)
_FIX_FOR_CONSTRUCT: dict[type, str] = {
    ast.BitAnd: "write `and`",
    ast.BitOr: "write `or`",
    ast.Invert: "write `not`",
    ast.BitXor: "write `**` for a power",
    ast.NamedExpr: "assign in a `set` node, with `=`",
}
_FIX_FOR_TYPO = (
    (r"&&", "write `and` for `&&`"),
    (r"\|\|", "write `or` for `||`"),
    (r"!(?!=)", "write `not` for `!`"),
    (r":=", "write `=` for `:=`, in a `set` node"),
    (r"\+\+|--", "write `+= 1` or `-= 1`, in a `set` node"),
    (r"[\u2018\u2019\u201c\u201d]", "use straight quotes"),
)
# Python accepts an unknown escape, and `1if x`, but prints a warning.
_DRAWS_A_WARNING = re.compile(r"\\|[0-9]\.?[a-z]")
_TEXT_OR_PADDED_NUMBER = re.compile(r"""('[^']*'|"[^"]*")|(?<![\w.])(?<![0-9.][eE][-+])0+(?=[0-9])""")


@dataclass(frozen=True, eq=False)
class Expression:
    """An author's text with its checked syntax tree. Two are equal when they parse alike."""

    text: str
    syntax: ast.AST = field(repr=False)
    position: Position | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self.canonical == other.canonical

    def __hash__(self) -> int:
        return hash(self.canonical)

    @cached_property
    def canonical(self) -> str:
        """The text with standard spacing and brackets."""
        return ast.unparse(self.syntax)

    @cached_property
    def parts(self) -> int:
        return sum(isinstance(part, ast.expr) for part in ast.walk(self.syntax))

    def position_of(self, part: ast.AST) -> Position | None:
        if self.position is None:
            return None
        # `ast` counts columns in UTF-8 bytes.
        before = self.text.encode()[: getattr(part, "col_offset", 0)]
        return self.position.shifted(len(before.decode(errors="ignore")))

    def error(self, part: ast.AST, message: str, fix: str) -> FileError:
        return FileError(self.position_of(part), message, fix)


def parse_expression(text: str, position: Position | None = None) -> Expression:
    return _parse(text, position, "eval")


def parse_assignments(text: str, position: Position | None = None) -> Expression:
    """Parse `x = 1; y[0] += 2`. The syntax tree is an `ast.Module` of assignments."""
    return _parse(
        "; ".join(filter(None, (line.strip(" \t;") for line in text.split("\n")))), position, "exec"
    )


def parse_call(text: str, position: Position | None = None) -> Expression:
    """Parse `name` or `name(arguments)`; `call_parts` takes the result apart."""
    call = parse_expression(text, position)
    if not dotted_name(call.syntax.func if isinstance(call.syntax, ast.Call) else call.syntax):
        raise FileError(
            position, f"`{call.text}` is not a name or a call", "write `name` or `name(arguments)`"
        )
    return call


def parse_loop(text: str, position: Position | None = None) -> Expression:
    """Parse `item in items`. The syntax tree is an `ast.Compare`."""
    loop = parse_expression(text, position)
    match loop.syntax:
        case ast.Compare(left=ast.Name(), ops=[ast.In()]):
            return loop
    raise FileError(position, f"`{loop.text}` does not name an item and a list", "write `item in items`")


def call_parts(call: ast.AST) -> tuple[str, list[ast.expr], dict[str, ast.expr]]:
    """The name, positional arguments and keyword arguments of a call or of a bare name."""
    if isinstance(call, ast.Call):
        return (
            dotted_name(call.func),
            call.args,
            {str(keyword.arg): keyword.value for keyword in call.keywords},
        )
    return dotted_name(call), [], {}


def dotted_name(syntax: ast.AST) -> str:
    """The text of a name such as `walk` or `Legs.walk`; empty for anything else."""
    if isinstance(syntax, ast.Attribute):
        owner = dotted_name(syntax.value)
        return owner and f"{owner}.{syntax.attr}"
    return syntax.id if isinstance(syntax, ast.Name) else ""


def _parse(text: str, position: Position | None, mode: str) -> Expression:
    text = text.strip().replace("\n", " ")
    example = "x = 1" if mode == "exec" else "health < 20"
    if not text:
        raise FileError(position, "this is empty", f"write something such as `{example}`")
    if len(text) > MAX_EXPRESSION_CHARACTERS:
        message = f"this expression is over the limit of {MAX_EXPRESSION_CHARACTERS:,} characters"
        raise FileError(position, message, "split it")
    try:
        syntax = _parse_python(text, mode)
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise _too_deep(position) from None
        typos = (
            _FIX_FOR_TYPO if mode == "exec" else (*_FIX_FOR_TYPO, (r"(?<![=<>!])=(?!=)", "compare with `==`"))
        )
        fix = next(
            (fix for typo, fix in typos if re.search(typo, text)), f"write it as in Python: `{example}`"
        )
        place = position and position.shifted(max((error.offset or 1) - 1, 0))
        raise FileError(place, f"cannot read `{text[:80]}`: {error.msg}", fix) from None
    except (RecursionError, MemoryError):
        raise _too_deep(position) from None
    except ValueError as error:
        raise FileError(position, f"cannot read this expression: {error}", "remove the character") from None
    expression = Expression(text, syntax.body if isinstance(syntax, ast.Expression) else syntax, position)
    _check(expression, expression.syntax, expression.syntax, 0)
    return expression


def _parse_python(text: str, mode: str) -> ast.AST:
    # Python refuses `010`. Spaces take the zeros' place, so that columns stay right.
    text = _TEXT_OR_PADDED_NUMBER.sub(lambda match: match[1] or " " * len(match[0]), text).lstrip()
    if not _DRAWS_A_WARNING.search(text):
        return ast.parse(text, mode=mode)
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode=mode)


def _too_deep(position: Position | None) -> FileError:
    return FileError(position, f"this expression nests past the limit of {MAX_EXPRESSION_DEPTH}", "split it")


def _check(expression: Expression, part: ast.AST, located: ast.AST, depth: int) -> None:
    if depth > MAX_EXPRESSION_DEPTH:
        raise _too_deep(expression.position)
    if hasattr(part, "col_offset"):
        located = part
    if fault := _fault(part):
        raise expression.error(located, *fault)
    for child in ast.iter_child_nodes(part):
        _check(expression, child, located, depth + 1)


def _clauses(part: ast.AST) -> int:
    inner = max(map(_clauses, ast.iter_child_nodes(part)), default=0)
    return inner + len(getattr(part, "generators", ()))


def _fault(part: ast.AST) -> tuple[str, str] | None:
    kind = type(part)
    if kind is ast.Expr:
        return "this assigns nothing", "write `name = value`; use `check` to test and `do` to call a leaf"
    if kind not in _ALLOWED:
        fix = _FIX_FOR_CONSTRUCT.get(kind, "do this in a Python leaf")
        return f"expressions cannot use this piece of Python ({kind.__name__})", fix
    match part:
        case ast.Attribute(attr=name) if name.startswith("_"):
            return f"`{name}` is private", "read only attributes that do not start with `_`"
        case ast.Constant(value=value) if not (value is None or isinstance(value, int | float | str)):
            return "expressions have no values of this type", "use a number, text, true, false or null"
        case ast.Call(func=function) if not dotted_name(function):
            return "expressions cannot call methods", "call it from a Python leaf or function"
        case ast.Call(keywords=[_, *_] as keywords) if len({k.arg for k in keywords} - {None}) < len(
            keywords
        ):
            return "each keyword argument needs a name of its own", "write `name=value` once for each"
        case ast.comprehension(target=target, is_async=waits) if waits or not isinstance(target, ast.Name):
            return "a `for` takes one plain name", "write `for item in items`"
        case ast.GeneratorExp() | ast.ListComp() if _clauses(part) > MAX_NESTED_CLAUSES:
            return f"`for` nests past the limit of {MAX_NESTED_CLAUSES}", "split the expression"
        case ast.Assign(targets=[_, _, *_]):
            return "this assigns to several variables at once", "separate assignments with `;`"
    return None
