"""Text such as `no`, which YAML 1.1 reads as a truth and we do not."""

from __future__ import annotations

from bt_critters.base.documents import TRUTH_WORDS
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.values import (
    Const,
    Op,
    Value,
    Var,
    Watch,
)

_TRUTH_WORDS = (*TRUTH_WORDS, "true", "false")


def unless_truth_word(value: Value) -> Value:
    """Refuse text such as `no` where a truth is meant, since any text but the empty one counts as true."""
    held = value.value if isinstance(value, Watch) else value
    keys: list[Value] = []
    while isinstance(held, Op) and held.name == "index":
        keys, held = [held.arguments[1], *keys], held.arguments[0]
    given = (
        held.variable.default if isinstance(held, Var) else held.value if isinstance(held, Const) else None
    )
    words = [given]
    for key in keys:
        wanted = key.value if isinstance(key, Const) else None
        words = [item for word in words for item in _items(word, wanted)]
    for word in words:
        if isinstance(word, str) and word.lower() in _TRUTH_WORDS:
            where = f" in `{held.variable.name}`" if isinstance(held, Var) else ""
            raise ValueFault(
                f"`{word}`{where} is text, and is used here as a truth", "write true or false for it"
            )
    return value


def _items(data: object, key: object) -> list[object]:
    """What indexing `data` may give. A `key` of None is not known."""
    if isinstance(data, dict):
        return list(data.values()) if key is None else [data.get(key)]
    return data if isinstance(data, list) else []
