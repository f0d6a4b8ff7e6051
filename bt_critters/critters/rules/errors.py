"""Names the cause of a syntax error in critter rules, and its fix."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from bt_critters.base.errors import FileError, Position, Source, suggest
from bt_critters.critters.rules.header import HEADER_KEYS
from bt_critters.critters.rules.syntax import CONNECTIVES, LOOK_UPS
from bt_critters.critters.rules.words import ACTIONS, BARE_SENSORS, SLOT_NAMES

if TYPE_CHECKING:
    from lark import Token

_KEYWORDS = (*SLOT_NAMES, *ACTIONS, *LOOK_UPS, *CONNECTIVES, "mod", *BARE_SENSORS)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_EXAMPLE = "`ENERGY < 100 --> wait;`"
_BRACES = "group arithmetic with `( )`; braces group only conditions"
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
    **{word + bracket: f"write `{word}` with no brackets" for word in BARE_SENSORS for bracket in "[("},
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
    if re.fullmatch(r"\s*[A-Za-z]+\s*:(?!\s*=).*", line):
        return FileError(position, "this header line comes after the first rule", "move it above the rules")
    key = next((key for key in HEADER_KEYS if word.lower().startswith(key[:4])), None)
    if key and (entry := re.fullmatch(r"\s*\w+[\s:=]+(\w[\w ]*|-\d+)", line.rstrip())):
        message = f"`{line.strip()[:60]}` is neither a header line nor a rule"
        return FileError(position, message, f"write `{key}: {entry[1][:60]}`")
    if word.lower() in _FIX_FOR_TEXT or not (word.isascii() and word.isalpha()):
        shown = f"`{word}`" if word.isprintable() else f"character U+{ord(word):04X}"
        return FileError(position, f"rules have no {shown}", _FIX_FOR_TEXT.get(word.lower(), "remove it"))
    fix = suggest(word, _KEYWORDS, "rules have no variables: keep values in `mem[7]` and up")
    return FileError(position, f"unknown word `{word[:60]}`", fix)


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
    if source.lines[position.line - 1].startswith("/*", position.column - 1):
        fix = _FIX_FOR_PAIR["/*"]
    found = "the end of the file" if at_end else f"`{token}`"
    return FileError(
        position, f"expected {wanted}, but found {found}", _FIX_FOR_PAIR.get(f"{previous}{token}", fix)
    )


def _diagnose(
    token: Token, previous: Token | None, bracket: Token | None, expected: Collection[str]
) -> tuple[str, str]:
    if token in _CLOSERS.values() and not bracket:
        return "no closing bracket here", "remove it, or add the bracket that it closes"
    if "LSQB" in expected:
        return "`[`", f"write `{previous}[...]`, with square brackets"
    if "_ASSIGN" in expected:
        return "`:=`", "assign with `:=`; if a new rule starts here, end the one before it with `;`"
    if "NUMBER" in expected:
        if previous is None or previous.type == "_END":
            return "a condition", f"start each rule with one, as in {_EXAMPLE}; `1 = 1` always holds"
        if token == "{":
            return "a value", _BRACES
        return "a value", f"put a number, a sensor or `mem[...]` after `{previous}`"
    if "COMPARISON" in expected:
        return "a comparison", _BRACES if token == "}" else "compare with `<`, `<=`, `=`, `>=`, `>` or `!=`"
    if token.type == "COMPARISON" and "AND" in expected:
        return "the condition's end", "join comparisons with `and`; they cannot be chained"
    if token.type == "COMPARISON" and bracket == "(":
        return "`)`", "group conditions with `{ }`; round brackets group only arithmetic"
    if bracket:
        return (
            f"`{_CLOSERS[bracket]}`",
            f"close the `{bracket}` at line {bracket.line}, column {bracket.column}",
        )
    if previous is not None and previous.type == "_ARROW":
        return "a command", "write updates such as `mem[7] := 1`, then at most one action, then `;`"
    if "_END" in expected:
        fix = f"end the rule with `;` after `{previous}`"
        return (
            "`;`",
            fix if "ACTION" in expected else f"{fix}: a rule has at most one action, which comes last",
        )
    return "`-->`", f"put it between the condition and the command, as in {_EXAMPLE}"
