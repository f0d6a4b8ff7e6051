"""Names the cause of a syntax error in critter rules, and its fix."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import fields
from typing import TYPE_CHECKING

from bt_critters.base.errors import FileError, Position, Source, suggest
from bt_critters.formats.rule_syntax import CONNECTIVES, LOOK_UPS
from bt_critters.model.critter_language import ACTIONS, MEMORY_NAMES
from bt_critters.model.nodes import CritterHeader

if TYPE_CHECKING:
    from lark import Token

SLOT_NAMES = tuple(name.upper() for name in MEMORY_NAMES)

_KEYWORDS = (*SLOT_NAMES, *ACTIONS, *LOOK_UPS, *CONNECTIVES, "mod", "smell")
_HEADER_KEYS = [field.name for field in fields(CritterHeader)]
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_EXAMPLE = "`ENERGY < 100 --> wait;`"
_FIX_FOR_TEXT = {
    "not": "turn the comparison round, as in `!=` for `=`",
    "!": "write `!=`, or turn the comparison round",
    "true": "write `1 = 1`",
    "false": "write `1 = 0`",
    "if": f"write a rule as {_EXAMPLE}",
    "else": "write `1 = 1 -->` for a rule that always applies",
    "&": "write `and`",
    "|": "write `or`",
    "%": "write `mod`",
    "#": "start a comment with `//`",
    ":": "write `:=`, with no space inside",
    ".": "use whole numbers only",
    ",": "leave it out: only spaces go between updates, and numbers have no separators",
    **dict.fromkeys("\u2013\u2014\u2192\u2212", "write plain hyphens, as in `-->`"),
}
_FIX_FOR_PAIR = {
    "==": "compare with a single `=`",
    "->": "write the arrow as `-->`",
    "=>": "write `>=` to compare, or `-->` before a command",
    "=<": "write `<=`",
    "<>": "write `!=`",
    "/*": "start each line of a comment with `//`",
    ";;": "remove the second `;`",
    "smell[": "write `smell` with no brackets",
    "smell(": "write `smell` with no brackets",
}


def unknown_text(position: Position) -> FileError:
    """The error for text that is no token."""
    line = position.source.lines[position.line - 1]
    rest = line[position.column - 1 :]
    word = re.match(r"[A-Za-z]+|.", rest)[0]  # type: ignore[index]
    if word.lower() == "tag":
        what = "slot" if word == "TAG" else "action"
        message = f"`{word}` is an older edition's {what}: Critter World has had no tags since 2020"
        return FileError(position, message, "remove it, and signal with `POSTURE`, which is now `mem[6]`")
    if re.fullmatch(r"\s*[A-Za-z]+\s*:(?!=).*", line):
        return FileError(position, "this header line comes after the first rule", "move it above the rules")
    if re.fullmatch(r"\s*[A-Za-z]+[\s=]+[\w -]+", line) and (fix := _as_header_line(word, rest)):
        return FileError(position, f"`{line.strip()[:60]}` is neither a header line nor a rule", fix)
    if word.lower() in _FIX_FOR_TEXT or not (word.isascii() and word.isalpha()):
        shown = f"`{word}`" if word.isprintable() else f"character U+{ord(word):04X}"
        return FileError(position, f"rules have no {shown}", _FIX_FOR_TEXT.get(word.lower(), "remove it"))
    fix = suggest(word, _KEYWORDS, "rules have no variables: keep values in `mem[7]` and up")
    return FileError(position, f"unknown word `{word[:60]}`", fix)


def _as_header_line(word: str, rest: str) -> str | None:
    key = next((key for key in _HEADER_KEYS if word.lower().startswith(key[:4])), None)
    return key and f"write `{key}: {rest[len(word) :].strip(' =')[:60]}`"


def misplaced_token(
    source: Source, token: Token, previous: Token | None, bracket: Token | None, expected: Collection[str]
) -> FileError:
    """The error for a token that cannot follow `previous`. `bracket` is the innermost one still open."""
    at_end = token.type == "$END"
    position = source.at(token.line or 1, token.column or 1)
    if previous is None:
        if at_end:
            return FileError(source.at(), "this file has no rules", f"add at least one, such as {_EXAMPLE}")
    elif at_end:
        position = source.at(previous.end_line or 1, previous.end_column or 1)
    wanted, fix = _diagnose(token, previous, bracket, expected)
    found = "the end of the file" if at_end else f"`{token}`"
    return FileError(
        position, f"expected {wanted}, but found {found}", _FIX_FOR_PAIR.get(f"{previous}{token}", fix)
    )


def _diagnose(
    token: Token, previous: Token | None, bracket: Token | None, expected: Collection[str]
) -> tuple[str, str]:
    if "LSQB" in expected:
        return "`[`", f"write `{previous}[...]`, with square brackets"
    if "_ASSIGN" in expected and "PLUS" not in expected:
        return "`:=`", "assign with `:=`; if a new rule starts here, end the one before it with `;`"
    if "NUMBER" in expected:
        if previous is None or previous.type == "_END":
            return "a condition", f"start each rule with one, as in {_EXAMPLE}; `1 = 1` always holds"
        if token == "{":
            return "a value", "group arithmetic with `( )`; braces group only conditions"
        return "a value", f"put a number, a sensor or `mem[...]` after `{previous}`"
    if bracket and not (bracket == "{" and "COMPARISON" in expected and "RBRACE" not in expected):
        closer = _CLOSERS[bracket]
        if bracket == "(" and token.type == "COMPARISON":
            return "`)`", "group conditions with `{ }`; round brackets group only arithmetic"
        if bracket != "{" or token.type != "COMPARISON":
            return f"`{closer}`", f"close the `{bracket}` at line {bracket.line}, column {bracket.column}"
    if token.type in ("RPAR", "RSQB", "RBRACE") and not bracket:
        return "no closing bracket here", "remove it, or add the bracket that it closes"
    if previous is not None and previous.type == "_ARROW":
        return "a command", "write updates such as `mem[7] := 1`, then at most one action, then `;`"
    if "_END" in expected:
        fix = f"end the rule with `;` after `{previous}`"
        return (
            "`;`",
            fix if "ACTION" in expected else f"{fix}: a rule has at most one action, which comes last",
        )
    if "_ARROW" not in expected and "RBRACE" not in expected:
        return "a comparison", "compare the value with `<`, `<=`, `=`, `>=`, `>` or `!=`"
    if token.type == "COMPARISON":
        return "`and`, `or` or `-->`", "join comparisons with `and`; they cannot be chained"
    return "`-->`", f"put it between the condition and the command, as in {_EXAMPLE}"
