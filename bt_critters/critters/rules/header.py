"""A critter's species and starting attributes. The same rules hold for critter files and for YAML."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bt_critters.base.documents import Mapping, expect_scalar, value_spelt
from bt_critters.base.errors import FileError, Findings, Position, suggest
from bt_critters.critters.rules.words import MAX_POSTURE
from bt_critters.language.expressions import Expression
from bt_critters.language.nodes import CritterHeader, Node

ENERGY_PER_SIZE = 500
MIN_MEMSIZE = 7
MAX_MEMSIZE = 10_000
# A size of this many thousands, with a posture and a direction, is still a 32-bit appearance.
MAX_ATTRIBUTE = 1_000_000

_LEAST = {"memsize": MIN_MEMSIZE, "defense": 1, "offense": 1, "size": 1, "energy": 1, "posture": 0}
_LIMITS = {"memsize": MAX_MEMSIZE, "defense": MAX_ATTRIBUTE, "offense": MAX_ATTRIBUTE, "size": MAX_ATTRIBUTE}
_BRITISH = {"defence": "defense", "offence": "offense"}
HEADER_KEYS = ("species", *_LEAST)


class HeaderLine(NamedTuple):
    """One `key: value` of a header, as written."""

    key: str
    text: str
    key_position: Position
    position: Position

    @property
    def standard_key(self) -> str:
        return _BRITISH.get(self.key.lower(), self.key.lower())


def header_from_yaml(
    mapping: Mapping,
    name: str,
    findings: Findings,
    roots: Iterable[Node] = (),
    energy_per_size: int = ENERGY_PER_SIZE,
) -> CritterHeader:
    entries = []
    for key, value in zip(mapping.keys.values(), mapping.entries.values(), strict=True):
        scalar = expect_scalar(value, f"`{key.text}`")
        entries.append(HeaderLine(key.text, scalar.text.strip(), key.position, scalar.text_position))
    return read_header(entries, name, findings, roots, energy_per_size)


def read_header(
    entries: Iterable[HeaderLine], name: str, findings: Findings, roots: Iterable[Node], energy_per_size: int
) -> CritterHeader:
    """A faulty entry gets a warning and its default; only one past a limit is an error.

    Without a `memsize`, the memory is just large enough for the slots that the trees `roots` name.
    Energy over the cap is kept as written, since each world applies its own cap to a critter that enters it.
    """
    given = _by_key(entries, findings)
    species = given.pop("species", None)
    numbers = {
        key: value for key, entry in given.items() if (value := _number(key, entry, findings)) is not None
    }
    numbers["memsize"] = _memsize(numbers.get("memsize"), roots, findings)
    header = CritterHeader(" ".join(species.text.split()) if species and species.text else name, **numbers)
    if "energy" in numbers and header.energy > (cap := energy_per_size * header.size):
        message = (
            f"`energy` is over the cap of {cap} for size {header.size}, so the critter starts with {cap}"
        )
        findings.warn(given["energy"].position, message, "lower it, or raise `size`")
    return header


def whole_number(text: str) -> int | None:
    """The number that `text` spells, if it is whole. One too long for any limit is cut to 18 digits."""
    match = re.fullmatch(r"([-+]?)([0-9]+)(\.0*)?", text)
    return int(match[1] + (match[2].lstrip("0")[:18] or "0")) if match else None


def _by_key(entries: Iterable[HeaderLine], findings: Findings) -> dict[str, HeaderLine]:
    given: dict[str, HeaderLine] = {}
    for entry in entries:
        key = entry.standard_key
        if key not in HEADER_KEYS:
            findings.warn(
                entry.key_position, f"unknown key `{entry.key[:60]}` is ignored", suggest(key, HEADER_KEYS)
            )
        elif key in given:
            message = f"`{key}` is already given on line {given[key].position.line}, so this one is ignored"
            findings.warn(entry.key_position, message, "remove one")
        else:
            given[key] = entry
    return given


def _number(key: str, entry: HeaderLine, findings: Findings) -> int | None:
    spelt = value_spelt(entry.text)
    is_whole = type(spelt) is int or (type(spelt) is float and spelt.is_integer())
    value = int(spelt) if is_whole else whole_number(entry.text)
    if value is None or value < _LEAST[key] or (key == "posture" and value > MAX_POSTURE):
        default = "its default" if key == "memsize" else getattr(CritterHeader(""), key)
        wanted = f"from 0 to {MAX_POSTURE}" if key == "posture" else f"of {_LEAST[key]} or more"
        message = f"`{key}` cannot be `{entry.text[:60]}`, so {default} is used"
        findings.warn(entry.position, message, f"write a whole number {wanted}")
        return None
    if key in _LIMITS and value > _LIMITS[key]:
        raise FileError(entry.position, f"`{key}` is over the limit of {_LIMITS[key]:,}", "lower it")
    return value


def _memsize(stated: int | None, roots: Iterable[Node], findings: Findings) -> int:
    uses = list(_memory_uses(roots))
    slots = [slot for slot, _, _ in uses if slot is not None and slot < MAX_MEMSIZE]
    memsize = stated or max(MIN_MEMSIZE, max(slots, default=0) + 1)
    reported: set[int | None] = set()
    for slot, is_write, position in uses:
        if not is_write or slot in reported:
            continue
        reported.add(slot)
        if slot is None and not stated:
            message = f"this slot is computed, and with no `memsize` a write past mem[{memsize - 1}] is lost"
            findings.warn(position, message, "give `memsize` in the header")
        elif slot is not None and slot >= memsize:
            message = f"this write is lost, as the memory ends at mem[{memsize - 1}]"
            findings.warn(
                position, message, f"give `memsize: {slot + 1}`" if slot < MAX_MEMSIZE else "use a lower slot"
            )
    return memsize


def _memory_uses(roots: Iterable[Node]) -> Iterator[tuple[int | None, bool, Position | None]]:
    """For each `mem[...]`: its slot unless that is computed, whether it is written, and where."""
    for node in roots:
        for value in node.fields.values():
            if isinstance(value, Expression) and "mem" in value.text:
                for part in ast.walk(value.syntax):
                    match part:
                        case ast.Subscript(value=ast.Name(id="mem"), slice=index, ctx=use):
                            literal = index.value if isinstance(index, ast.Constant) else None
                            slot = literal if isinstance(literal, int) else None
                            yield slot, isinstance(use, ast.Store), value.position
        yield from _memory_uses(node.children)
