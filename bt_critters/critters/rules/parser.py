"""Parses the critter rule language."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from bt_critters.base.errors import FileError, Position, Source
from bt_critters.base.files import source_from_text
from bt_critters.critters.rules.errors import misplaced_token, unknown_text
from bt_critters.critters.rules.syntax import (
    MAX_CLAUSE_DEPTH,
    MAX_CLAUSE_SIZE,
    MAX_LITERAL,
    MAX_PROGRAM_SIZE,
    Syntax,
    is_within_limits,
    number,
    syntax,
)
from bt_critters.critters.rules.words import BARE_SENSORS, FUNCTIONS, PLAIN_ACTIONS, SLOT_NAMES

# No printed program of an allowed size has more; counting refuses a huge one far sooner than parsing.
_MOST_TOKENS = 4 * MAX_PROGRAM_SIZE
_ROUGH_TOKEN = re.compile(r"//.*|[A-Za-z]+|[0-9]+|-->|[:<>!]=|\S")


def _words(words: Iterable[str]) -> str:
    """A word is the longest run of letters, so `5mod3` is three tokens and `modd` is none."""
    return f"/({'|'.join(words)})(?![A-Za-z])/"


_GRAMMAR = rf"""
start: rule+
rule: condition _ARROW update* action? _END
update: MEM "[" sum "]" _ASSIGN sum
      | SLOT _ASSIGN sum                -> named_update
action: ACTION | SERVE "[" sum "]"

?condition: conjunction | condition OR conjunction -> binary
?conjunction: relation | conjunction AND relation  -> binary
?relation: "{{" condition "}}" | sum COMPARISON sum  -> binary
?sum: term | sum (PLUS | MINUS) term               -> binary
?term: factor | term TIMES factor                  -> binary
?factor: "(" sum ")"
       | NUMBER                                    -> literal
       | SLOT                                      -> slot
       | MINUS factor                              -> negate
       | (MEM | SENSOR) "[" sum "]"                -> call
       | BARE_SENSOR                               -> call

_ARROW.2: "-->"
_ASSIGN: ":="
_END: ";"
COMPARISON: /[<>]=?|!?=/
PLUS: "+"
MINUS: "-"
TIMES: "*" | /\/(?!\/)/ | {_words(["mod"])}
NUMBER: /[0-9]+/
OR: {_words(["or"])}
AND: {_words(["and"])}
MEM: {_words(["mem"])}
BARE_SENSOR: {_words(BARE_SENSORS)}
SERVE: {_words(["serve"])}
SENSOR: {_words(FUNCTIONS)}
SLOT: {_words(SLOT_NAMES)}
ACTION: {_words(PLAIN_ACTIONS)}
%ignore /\s+/
%ignore /\/\/[^\n]*/
"""


class Parsed(NamedTuple):
    """A program, and for each of its rules where each part starts."""

    program: Syntax
    positions: list[tuple[Position, ...]]


def parse_program(text: str) -> Syntax:
    """Parse rules that have no header."""
    return parse_rules(source_from_text(text)).program


def parse_rules(source: Source, skipped_lines: int = 0) -> Parsed:
    """Parse the rules that follow the first `skipped_lines` lines."""
    text = "\n" * skipped_lines + "\n".join(source.lines[skipped_lines:])
    if excess := next(islice(_ROUGH_TOKEN.finditer(text), _MOST_TOKENS, None), None):
        raise _too_large(source.at(text.count("\n", 0, excess.start()) + 1))
    rules, starts = _read(source, text)
    positions, size = [], 1
    for (rule, command_starts), start in zip(rules, starts, strict=True):
        places = tuple(_place(source, token) for token in (start, *command_starts))
        for clause, place in zip(rule.parts, places, strict=True):
            if not is_within_limits(clause):
                limit = f"{MAX_CLAUSE_SIZE:,} operators and values, or {MAX_CLAUSE_DEPTH} levels of them"
                raise FileError(
                    place, f"this is over the limit of {limit}", "split it, keeping parts in `mem`"
                )
        size += rule.size
        if size > MAX_PROGRAM_SIZE:
            raise _too_large(places[0])
        positions.append(places)
    return Parsed(syntax("program", *[rule for rule, _ in rules]), positions)


def _read(source: Source, text: str) -> tuple[list[tuple[Syntax, list[Token]]], list[Token]]:
    """Each rule with the first token of each of its commands, and the first token of each rule."""
    parser: Any = _parser().parse_interactive(text)
    starts: list[Token] = []
    brackets: list[Token] = []
    previous = None
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):
            if token.type == "NUMBER":
                token = _checked_number(source, token)
            parser.feed_token(token)
            if previous is None or previous.type == "_END":
                starts.append(token)
            if token.type in ("LPAR", "LSQB", "LBRACE"):
                brackets.append(token)
            elif token.type in ("RPAR", "RSQB", "RBRACE"):
                brackets.pop()
            previous = token
        return parser.feed_eof(previous), starts
    except UnexpectedCharacters as error:
        raise unknown_text(source.at(error.line, error.column)) from None
    except UnexpectedToken as error:
        bracket = brackets[-1] if brackets else None
        raise misplaced_token(source, error.token, previous, bracket, parser.accepts()) from None


def _checked_number(source: Source, token: Token) -> Token:
    digits = token.lstrip("0") or "0"
    if len(digits) > len(str(MAX_LITERAL)) or int(digits) > MAX_LITERAL:
        message = "this number is past the limit of a critter's 32-bit ints"
        raise FileError(_place(source, token), message, f"use {MAX_LITERAL} or less")
    return token if digits == token else token.update(value=digits)


def _place(source: Source, token: Token) -> Position:
    return source.at(token.line or 1, token.column or 1)


def _too_large(position: Position) -> FileError:
    message = f"the program is over the limit of {MAX_PROGRAM_SIZE:,} operators, values and commands"
    return FileError(position, message, "shorten it")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """Called as each piece is parsed, so deep nesting needs no recursion."""

    def start(self, *rules: tuple[Syntax, list[Token]]) -> list[tuple[Syntax, list[Token]]]:
        return list(rules)

    def rule(self, condition: Syntax, *commands: tuple[Syntax, Token]) -> tuple[Syntax, list[Token]]:
        return syntax("rule", condition, *[node for node, _ in commands]), [first for _, first in commands]

    def update(self, first: Token, index: Syntax, value: Syntax) -> tuple[Syntax, Token]:
        return syntax("update", index, value), first

    def named_update(self, name: Token, value: Syntax) -> tuple[Syntax, Token]:
        return syntax("update", number(SLOT_NAMES.index(name)), value), name

    def action(self, word: Token, *argument: Syntax) -> tuple[Syntax, Token]:
        return syntax(word.value, *argument), word

    def binary(self, left: Syntax, operator: Token, right: Syntax) -> Syntax:
        return syntax(operator.value, left, right)

    def literal(self, digits: Token) -> Syntax:
        return number(int(digits))

    def slot(self, name: Token) -> Syntax:
        return syntax("mem", number(SLOT_NAMES.index(name)))

    def negate(self, _minus: Token, operand: Syntax) -> Syntax:
        return syntax("negate", operand)

    def call(self, word: Token, *argument: Syntax) -> Syntax:
        return syntax(word.value, *argument)
