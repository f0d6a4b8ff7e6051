"""Critter World's constants, from Python, a YAML file or the course's `constants.txt`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from bt_critters.base import documents
from bt_critters.base.documents import Scalar, check_format, expect_mapping, parse_document
from bt_critters.base.errors import Error, FileError, Source, suggest
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.limits import MAX_PASSES
from bt_critters.critters.limits import MAX_CRITTERS, MAX_SETTING, MAX_SMELL_DISTANCE
from bt_critters.critters.rules.header import ENERGY_PER_SIZE, MAX_MEMSIZE, MIN_MEMSIZE
from bt_critters.critters.rules.world_file import DEFAULT_HEIGHT, DEFAULT_WIDTH, MAX_SIDE

if TYPE_CHECKING:
    from pydantic import BaseModel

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
    """The constants of the world's rules. docs/critter-reference.md says what each does."""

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
        # A world with the usual settings need not wait for pydantic to load.
        if changed := {name: value for name, value in vars(self).items() if value is not _DEFAULTS[name]}:
            try:
                vars(self).update(_model().model_validate(changed).model_dump(exclude_unset=True))
            except ValueError as invalid:
                error = invalid.errors()[0]  # type: ignore[attr-defined]
                raise Error(
                    f"`{error['loc'][0]}` cannot be {error['input']!r:.60}", str(error["ctx"]["error"])
                ) from None


_DEFAULTS = {field.name: field.default for field in fields(Settings)}
SettingsLike = Settings | Mapping[str, Any] | PathLike | None


def as_settings(given: SettingsLike) -> Settings:
    if isinstance(given, Settings):
        return given
    if given is None or isinstance(given, Mapping):
        return Settings(**{_known(str(name)): value for name, value in (given or {}).items()})
    return read_settings(given)


def read_settings(path: PathLike) -> Settings:
    """Read `name: value` from a .yaml or .json file, or `NAME value {description}` lines from any other."""
    from bt_critters.base.validation import validate

    source = read_source(path)
    is_yaml = Path(source.name).suffix.lower() in (".yaml", ".yml", ".json")
    document = _yaml_entries(source) if is_yaml else _text_entries(source)
    document.allow_only(["format", *_DEFAULTS, *_SKEWED], "a settings file")
    values = validate(_model(), document).model_dump(exclude_unset=True)
    if skewed := {
        side: values.pop(name) + extra for name, (side, extra) in _SKEWED.items() if name in values
    }:
        height = 2 * skewed.get("rows", 0) - skewed.get("columns", 0)
        if len(skewed) < 2 or min(height, skewed["columns"]) < 1:
            first = next(key for name, key in document.keys.items() if name in _SKEWED)
            raise FileError(first.position, "these columns and rows make no world", "give WIDTH and HEIGHT")
        values = {"width": skewed["columns"], "height": height} | values
    return Settings(**values)


def _yaml_entries(source: Source) -> documents.Mapping:
    parsed = parse_document(source, "a setting is a line such as `move_cost: 3`")
    document = expect_mapping(parsed, "a settings file", "`move_cost: 3`").folded()
    check_format(document, FORMAT_VERSION, "settings files")
    return document


def _text_entries(source: Source) -> documents.Mapping:
    text = _DESCRIPTION.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source.text)
    if not text.strip():
        raise FileError(source.at(), "this file has no constants", _FORM)
    document = documents.Mapping(source.at())
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        match = _CONSTANT.match(line)
        if not match or not match[2] or match[3]:
            raise FileError(source.at(number), "this is not a constant", _FORM)
        key, value = (Scalar(match[part], False, source.at(number, match.start(part) + 1)) for part in (1, 2))
        document.add(key.text.lower(), key, value)
    return document


def _known(name: str) -> str:
    if name.lower() not in _DEFAULTS:
        raise FileError(None, f"there is no setting `{name[:60]}`", suggest(name, _DEFAULTS))
    return name.lower()


@cache
def _model() -> type[BaseModel]:
    from pydantic import Field, WrapValidator, create_model

    def declared(name: str, default: Any) -> Any:
        least, most = _RANGES.get(name, (0, MAX_SETTING))

        def explained(value: Any, check: Callable[[Any], float]) -> float:
            with suppress(ValueError):
                if isinstance(value, Real) and not isinstance(value, bool):
                    return check(value)
            kind = "a number" if isinstance(default, float) else "a whole number"
            raise ValueError(f"use {kind} within its limits, {least:,} to {most:,}")

        return Annotated[type(default), Field(ge=least, le=most), WrapValidator(explained)], default

    defaults = _DEFAULTS | dict.fromkeys(_SKEWED, 0)
    return create_model("Settings", **{name: declared(name, default) for name, default in defaults.items()})
