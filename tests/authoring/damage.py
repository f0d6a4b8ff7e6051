"""Damages sound files at random, for the tests that readers give only a result or a `bt.Error`."""

import re

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_ODD = (
    "", "-1", "0", "0.5", "1e999", "9" * 30, "9" * 5000, ".nan", ".inf", "null", "true", "forever", "é", "²",
    "\0", "{}", "[]", "[[1]]", "{a: 1}", "[1, a]", "{1: 2}", "{x}", "{=}", "{@x}", "{ }", "shared.x", "_x",
    "a.b", "a()", "a(*b)", "a(**b)", "a({[]: 1})", "a(-'b')", "port", "now", "lambda", "'", '"', "&", "*a",
    "<", ";", "..", "/", "&#10;", "&#0;", ":=", "\n", "\t", "- ", ": ", ' _skipIf="x"', ' _onHalted="x:=1"',
    ' _while="x"', "SubTree",
)  # fmt: skip


def damaged(text, others, chance):
    """`text` after a few edits of tokens and lines. `others` are more texts to borrow from."""
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        by_line = chance.random() < 0.3
        split = (lambda each: each.splitlines(keepends=True)) if by_line else _TOKEN.findall
        parts, borrowed = (
            split(text) or [""],
            split(chance.choice([text, *others[:1], chance.choice(others)])),
        )
        words = [at for at, part in enumerate(parts) if part.isalnum()]
        at = chance.choice(words) if words and chance.random() < 0.8 else chance.randrange(len(parts))
        if by_line:
            parts[at] = chance.choice(("", parts[at] * 2, chance.choice(borrowed or [""])))
        else:
            parts[at] = chance.choice(
                chance.choice((_ODD, [each for each in borrowed if each.isalnum()] or _ODD))
            )
        text = "".join(parts)
    return text
