"""Critter World's constants, from Python, a YAML file or the course's `constants.txt`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from bt_critters.base.documents import Scalar, check_format, expect_mapping, expect_scalar, parse_document
from bt_critters.base.errors import Error, FileError, Findings, Position, Source, suggest
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.limits import MAX_PASSES
from bt_critters.critters.limits import MAX_CRITTERS, MAX_SETTING, MAX_SMELL_DISTANCE
from bt_critters.critters.rules.header import ENERGY_PER_SIZE, MAX_MEMSIZE, MIN_MEMSIZE
from bt_critters.critters.rules.world_file import DEFAULT_HEIGHT, DEFAULT_WIDTH, MAX_SIDE

FORMAT_VERSION = 1

_RANGES: dict[str, tuple[float, float]] = {
    "width": (1, MAX_SIDE),
    "height": (1, MAX_SIDE),
    "min_memory": (MIN_MEMSIZE, MAX_MEMSIZE),
    "max_rules_per_turn": (1, 100_000),
    "initial_energy": (1, MAX_SETTING),
    "energy_per_size": (1, MAX_SETTING),
    "max_smell_distance": (0, MAX_SMELL_DISTANCE),
    "rock_value": (-MAX_SETTING, MAX_SETTING),
    "manna_count": (0, 1000),
    "mutation_probability": (0, 0.99),
    "max_critters": (1, MAX_CRITTERS),
}
_FRACTIONAL = ("damage_inc", "mutation_probability")
# Older editions give the world's size in skewed coordinates, as counts or as the highest column and row.
_SKEWED = {
    "columns": ("columns", 0),
    "rows": ("rows", 0),
    "max_column": ("columns", 1),
    "max_row": ("rows", 1),
}
_FORM = "write one `NAME value {description}` on each line"
_CONSTANT = re.compile(r"\s*([^\s:=]+)\s*[:=]?\s*(\S*)\s*(.*)")
_DESCRIPTION = re.compile(r"\{[^{}]*\}|(//|#).*")


@dataclass(frozen=True)
class Settings:
    """The constants of the world's rules. docs/critter-world.md says what each does."""

    width: int = DEFAULT_WIDTH
    height: int = DEFAULT_HEIGHT
    min_memory: int = MIN_MEMSIZE
    max_rules_per_turn: int = MAX_PASSES
    initial_energy: int = 250
    energy_per_size: int = ENERGY_PER_SIZE
    food_per_size: int = 200
    solar_flux: int = 1
    move_cost: int = 3
    attack_cost: int = 5
    grow_cost: int = 1
    bud_cost: int = 9
    mate_cost: int = 5
    rule_cost: int = 2
    ability_cost: int = 25
    base_damage: int = 100
    damage_inc: float = 0.2
    max_smell_distance: int = 10
    rock_value: int = -1
    manna_count: int = 1
    manna_amount: int = 10
    mutation_probability: float = 0.25
    max_critters: int = 2_000_000

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            vars(self)[name] = _checked(name, value, None)


_NAMES = tuple(field.name for field in fields(Settings))
SettingsLike = Settings | Mapping[str, Any] | PathLike | None


def as_settings(given: SettingsLike) -> Settings:
    if isinstance(given, Settings):
        return given
    if given is None or isinstance(given, Mapping):
        return Settings(**{_known(str(name), None): value for name, value in (given or {}).items()})
    return read_settings(given)


def read_settings(path: PathLike) -> Settings:
    """Read `name: value` from a .yaml or .json file, or `NAME value {description}` lines from any other."""
    source, findings = read_source(path), Findings()
    is_yaml = Path(source.name).suffix.lower() in (".yaml", ".yml", ".json")
    values: dict[str, Any] = {}
    skewed: dict[str, int] = {}
    lines: dict[str, int] = {}
    for key, value in _yaml_entries(source) if is_yaml else _text_entries(source):
        with findings.catching():
            name = key.text.lower()
            if name in lines:
                raise FileError(key.position, f"`{key.text}` is also on line {lines[name]}", "remove one")
            lines[name] = key.position.line
            if name in _SKEWED:
                side, extra = _SKEWED[name]
                skewed[side] = int(_checked(name, value.value, value.position)) + extra
            else:
                values[name] = _checked(_known(key.text, key.position), value.value, value.position)
    findings.raise_errors()
    if skewed:
        height = 2 * skewed.get("rows", 0) - skewed.get("columns", 0)
        if len(skewed) < 2 or min(height, skewed["columns"]) < 1:
            line = min(number for name, number in lines.items() if name in _SKEWED)
            raise FileError(source.at(line), "these columns and rows make no world", "give WIDTH and HEIGHT")
        values = {"width": skewed["columns"], "height": height} | values
    return Settings(**values)


def _yaml_entries(source: Source) -> Iterator[tuple[Scalar, Scalar]]:
    document = expect_mapping(
        parse_document(source, "a setting is a line such as `move_cost: 3`"),
        "a settings file",
        "`move_cost: 3`",
    )
    check_format(document.folded(), FORMAT_VERSION, "settings files")
    for name, key in document.keys.items():
        if name.lower() != "format":
            yield key, expect_scalar(document.entries[name], f"`{name}`")


def _text_entries(source: Source) -> Iterator[tuple[Scalar, Scalar]]:
    text = _DESCRIPTION.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source.text)
    if not text.strip():
        raise FileError(source.at(), "this file has no constants", _FORM)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        match = _CONSTANT.match(line)
        if not match or not match[2] or match[3]:
            raise FileError(source.at(number), "this is not a constant", _FORM)
        key, value = (Scalar(match[part], False, source.at(number, match.start(part) + 1)) for part in (1, 2))
        yield key, value


def _known(name: str, position: Position | None) -> str:
    if name.lower() not in _NAMES:
        raise FileError(position, f"there is no setting `{name[:60]}`", suggest(name, _NAMES))
    return name.lower()


def _checked(name: str, value: Any, position: Position | None) -> float:
    least, most = _RANGES.get(name, (0, MAX_SETTING))
    is_fractional = name in _FRACTIONAL
    is_number = isinstance(value, int | float | Integral | Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and (is_fractional or value == int(value))):
        kind = "a number" if is_fractional else "a whole number"
        message, fix = (
            f"`{name}` cannot be {value!r:.60}",
            f"use {kind} within its limits, {least:,} to {most:,}",
        )
        raise FileError(position, message, fix) if position else Error(f"{message}; {fix}")
    return float(value) if is_fractional else int(value)
