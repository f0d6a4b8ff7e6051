"""Knows other tools' files by sight, so that the error says what the file is."""

from __future__ import annotations

import re

from bt_critters.base.errors import FileError, Source

_HEAD_CHARACTERS = 2**14
_REWRITE = (
    "rewrite the tree in YAML; of other tools' files, only BehaviorTree.CPP's and py_trees' XML is read"
)
_NOT_OURS = r'(?!.*"(?:tree|subtrees|format)"\s*:)'
_SIGNS = {
    "a behavior3 tree": _NOT_OURS + r'\{(?=.*"root"\s*:\s*")(?=.*"nodes"\s*:\s*\{)',
    "a mistreevous tree": _NOT_OURS
    + r'\[?\s*\{\s*"type"\s*:\s*"root"|(?:/\*[^*]*\*/\s*)?root\s*(?:\[[^\]]*\]\s*)?\{',
    "a behaviac tree": r"(?:<[?!][^>]*>\s*)*+<[Bb]ehavior\s[^>]*(?i:agenttype|version)=",
    "a Godot resource, such as a LimboAI tree": r"\[gd_(?:resource|scene)\b",
    "a gdx-ai tree": r"(?:(?:#|import\s+\w+\??\s*:)[^\n]*\n\s*)*+"
    r"(?:root|subtree\s+name:[^\n]*)[ \t]*(?:#.*?)?\n",
}


def refuse_foreign(source: Source) -> None:
    head = source.text[:_HEAD_CHARACTERS].lstrip()
    if head[:14].lower() == "<!doctype html":
        fix = "if it is a replay from the studio, open it in a browser"
        raise FileError(source.at(), "this is a web page", fix)
    # Our YAML starts with a key or a comment, and most loads should not pay for compiling these.
    if head.startswith(("{", "[", "<", "/*", "root", "import", "subtree ")) or source.name.endswith(".tree"):
        for what, sign in _SIGNS.items():
            if re.match(sign, head, re.DOTALL):
                raise FileError(source.at(), f"this is {what}, which is another tool's format", _REWRITE)
