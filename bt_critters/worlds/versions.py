"""Module versions, and when one satisfies a requirement."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from bt_critters.base.errors import Error

Version = tuple[int, ...]
WrittenVersion = Sequence[int] | str | int

_DOTTED = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})*")


def as_version(written: WrittenVersion) -> Version:
    """Read `(2, 7, 4)`, `[2, 7]`, `"2.7.4"` or `2`. Missing numbers are zeros."""
    if type(written) is tuple and len(written) == 3:  # The usual form, read for each module that is added.
        major, minor, patch = written
        if type(major) is type(minor) is type(patch) is int and major | minor | patch >= 0:
            return written
    numbers: Sequence[int] = ()
    if isinstance(written, tuple | list):
        numbers = written
    elif isinstance(written, str | int) and _DOTTED.fullmatch(str(written)):
        numbers = [int(part) for part in str(written).split(".")]
    if not numbers or any(type(number) is not int or number < 0 for number in numbers):
        raise Error(f"{written!r:.60} is not a version", "write whole numbers, such as (2, 7, 4)")
    return (*numbers, *(0,) * (3 - len(numbers)))


def satisfies(version: WrittenVersion, required: WrittenVersion | None) -> bool:
    """Whether `version` has the required major number and is no older. None requires nothing."""
    if required is None:
        return True
    have, want = as_version(version), as_version(required)
    return have[0] == want[0] and (have >= want or have + (0,) * (len(want) - len(have)) >= want)


def spell_version(version: WrittenVersion) -> str:
    return ".".join(map(str, as_version(version)))


def check_declarations(module: Any) -> None:
    """Refuse a module, or a class of them, whose name, version or dependencies are malformed."""
    name, dependencies = module.name, module.dependencies
    if not (isinstance(name, str) and name):
        raise Error(f"a module's name must be text, not {name!r:.60}")
    if not hasattr(dependencies, "items"):
        raise Error(f"{name}.dependencies must be a dict, such as {{'Energy': (1, 0, 0)}}")
    as_version(module.version)
    for needed, version in dependencies.items():
        if not isinstance(needed, str):
            spelt = getattr(needed, "name", "Energy")
            raise Error(f"{name}.dependencies has the key {needed!r:.60}", f"write a name, such as {spelt!r}")
        if version is not None:
            as_version(version)
