"""The value of a key that holds a list of names, or a mapping of names to numbers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bt_critters.base.errors import FileError, Position, suggest
from bt_critters.language.kinds import Field, Form


@dataclass(frozen=True)
class Data:
    """`text` is how YAML writes `value` on one line."""

    text: str
    value: Any = field(compare=False, repr=False)
    position: Position | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return self.text


def checked_data(key: Field, value: Any, position: Position | None) -> Data:
    if key.form is Form.NAMES:
        names = list(value) if isinstance(value, list | tuple) else [value]
        if not names or not all(
            isinstance(it, str) and all(map(str.isidentifier, it.split("."))) for it in names
        ):
            raise FileError(position, f"`{key.key}` needs {key.form.value}", "write it as `[First, Second]`")
        return Data(f"[{', '.join(names)}]", names, position)
    if not isinstance(value, Mapping):
        fix = f"write it as `{{{key.words[0]}: {value if type(value) in (int, float) else 1}}}`"
        raise FileError(position, f"`{key.key}` needs {key.form.value}", fix)
    numbers = {str(name).lower(): number for name, number in value.items()}
    for name, number in numbers.items():
        if name not in key.words:
            raise FileError(position, f"`{key.key}` has no `{name}`", suggest(name, key.words))
        if type(number) not in (int, float) or not 0 <= number < math.inf:
            raise FileError(position, f"`{name}` cannot be `{number}`", "write a plain number of 0 or more")
    numbers = {name: numbers[name] for name in key.words if name in numbers}
    return Data(
        f"{{{', '.join(f'{name}: {number}' for name, number in numbers.items())}}}", numbers, position
    )
