"""World files: a name, a size, and where the rocks, food and critters are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from bt_critters.base.errors import Error, FileError, Findings, Position, Source, suggest
from bt_critters.base.files import read_source
from bt_critters.critters.rules.critter_file import read_critter
from bt_critters.critters.rules.header import ENERGY_PER_SIZE, whole_number
from bt_critters.language.nodes import Definition

Coordinates = Literal["even", "skewed"]

DEFAULT_WIDTH, DEFAULT_HEIGHT = 50, 87
MAX_SIDE = 100_000
MAX_HEXES = 100_000_000
# A sensor reads food as -(amount + 1), which must fit 32 bits.
MAX_FOOD = 2**31 - 2
MAX_WORLD_FILE_BYTES = 64 * 2**20
MAX_SKIPPED_LINES = 10_000

_FORMS = {
    "name": "name TEXT",
    "size": "size WIDTH HEIGHT",
    "rock": "rock COLUMN ROW",
    "food": "food COLUMN ROW AMOUNT",
    "critter": "critter FILE COLUMN ROW DIRECTION",
}
_NUMBER_COUNTS = {"rock": 2, "food": 3, "critter": 3}
_COMMENT = re.compile(r"(?<!\S)//")
_SETTING = re.compile(r"\s*(name|size)(\s|$)", re.IGNORECASE)


class Placement(NamedTuple):
    """One `critter` line. Lines that name the same file share one Definition."""

    definition: Definition
    x: int
    y: int
    direction: int


@dataclass
class WorldFile:
    """A world file's content in even-sum coordinates. Every position exists, and none is used twice."""

    name: str
    width: int = DEFAULT_WIDTH
    height: int = DEFAULT_HEIGHT
    rocks: list[tuple[int, int]] = field(default_factory=list)
    food: dict[tuple[int, int], int] = field(default_factory=dict)
    critters: list[Placement] = field(default_factory=list)


def read_world_file(
    source: Source,
    findings: Findings,
    coordinates: Coordinates | None = None,
    energy_per_size: int = ENERGY_PER_SIZE,
) -> WorldFile:
    """Faulty lines are skipped, with warnings in `findings`. Any error, in any file, is raised."""
    if coordinates not in (None, "even", "skewed"):
        raise Error(f"coordinates must be 'even' or 'skewed', not {coordinates!r}")
    return _Reader(source, findings, coordinates, energy_per_size).read()


class _Line(NamedTuple):
    number: int
    text: str
    keyword: str
    rest: str


class _Reader:
    def __init__(
        self, source: Source, findings: Findings, coordinates: Coordinates | None, energy_per_size: int
    ) -> None:
        self._source = source
        self._findings = findings
        self._coordinates = coordinates
        self._energy_per_size = energy_per_size
        self._world = WorldFile(Path(source.name).stem)
        self._skewed_height = DEFAULT_HEIGHT
        self._taken: dict[tuple[int, int], int] = {}
        self._by_name: dict[str, Definition] = {}
        self._by_path: dict[Path, Definition] = {}
        self._skipped = 0

    def read(self) -> WorldFile:
        if not any(line.keyword in _FORMS for line in self._lines()) or self._has_rules():
            fix = "a world file starts with `name TEXT` and `size WIDTH HEIGHT` lines"
            raise FileError(self._source.at(), "this is not a world file", fix)
        self._read_name_and_size()
        for line in self._lines():
            if line.keyword in _NUMBER_COUNTS:
                self._read_object(line)
            elif line.keyword not in _FORMS:
                self._skip(line, f"unknown kind of line `{line.keyword[:60]}`", suggest(line.keyword, _FORMS))
        self._findings.raise_errors()
        return self._world

    def _has_rules(self) -> bool:
        return "-->" in self._source.text and any(
            "-->" in line.text and line.keyword != "name" for line in self._lines()
        )

    def _lines(self, matching: re.Pattern[str] | None = None) -> Iterator[_Line]:
        for number, text in enumerate(self._source.lines, 1):
            if matching and not matching.match(text):
                continue
            if "//" in text:
                text = _COMMENT.split(text, 1)[0]
            if words := text.split(None, 1):
                yield _Line(number, text, words[0].lower(), words[1].rstrip() if words[1:] else "")

    def _read_name_and_size(self) -> None:
        first: dict[str, _Line] = {}
        for line in self._lines(_SETTING):
            if (earlier := first.setdefault(line.keyword, line)) is not line:
                self._skip(
                    line, f"the {line.keyword} is already given on line {earlier.number}", "remove one"
                )
        world = self._world
        if "name" in first and first["name"].rest:
            world.name = " ".join(first["name"].rest.split())
        else:
            self._findings.warn(
                self._source.at(), "this world has no name", f"start it with `name {world.name}`"
            )
        size = first.get("size")
        numbers = size and _numbers(size.rest.split(), 2)
        if size and numbers and min(numbers) > 0:
            self._resize(size, *numbers)
        else:
            fault = "the size must be two whole numbers of 1 or more" if size else "this world has no size"
            message = f"{fault}, so it is {DEFAULT_WIDTH} by {DEFAULT_HEIGHT}"
            self._findings.warn(
                self._at(size) if size else self._source.at(), message, f"write `{_FORMS['size']}`"
            )

    def _resize(self, line: _Line, columns: int, rows: int) -> None:
        self._skewed_height = 2 * rows - columns
        height = self._skewed_height if self._coordinates == "skewed" else rows
        if height < 1:
            message = f"in skewed coordinates, a world of {columns} columns and {rows} rows has no hexes"
            raise FileError(self._at(line), message, f"give it at least {columns // 2 + 1} rows")
        if max(columns, height) > MAX_SIDE or (columns * height + 1) // 2 > MAX_HEXES:
            limit = f"{MAX_HEXES:,} hexes, or {MAX_SIDE:,} on a side"
            raise FileError(self._at(line), f"this size is over the limit of {limit}", "lower it")
        self._world.width, self._world.height = columns, height

    def _read_object(self, line: _Line) -> None:
        is_critter = line.keyword == "critter"
        # A critter's file name may hold spaces.
        words = line.rest.rsplit(None, 3) if is_critter else line.rest.split()
        numbers = _numbers(words[is_critter:], _NUMBER_COUNTS[line.keyword])
        if numbers is None:
            fix = f"write `{_FORMS[line.keyword]}`, with whole numbers"
            self._skip(line, f"this `{line.keyword}` line is malformed", fix)
            return
        world, spot = self._world, self._hex(line, numbers[0], numbers[1])
        if spot is None:
            return
        if line.keyword == "food" and numbers[2] < 1:
            self._skip(line, f"food cannot have the amount {numbers[2]}", "give 1 or more")
        elif spot in self._taken and not (line.keyword == "food" and spot in world.food):
            self._skip(line, f"this hex is already taken by line {self._taken[spot]}", "move one of the two")
        else:
            self._taken.setdefault(spot, line.number)
            if is_critter:
                world.critters.append(Placement(self._critter(line, words[0]), *spot, numbers[2] % 6))
            elif line.keyword == "rock":
                world.rocks.append(spot)
            else:
                world.food[spot] = world.food.get(spot, 0) + numbers[2]
                if world.food[spot] > MAX_FOOD:
                    raise FileError(
                        self._at(line), f"this hex's food is over the limit of {MAX_FOOD:,}", "lower it"
                    )

    def _hex(self, line: _Line, column: int, row: int) -> tuple[int, int] | None:
        world, skewed_y = self._world, 2 * row - column
        y = skewed_y if self._coordinates == "skewed" else row
        has_column, is_odd = 0 <= column < world.width, (column + y) % 2
        if is_odd and self._coordinates is None and has_column and 0 <= skewed_y < self._skewed_height:
            raise FileError(
                self._at(line),
                f"({column}, {row}) has an odd sum, so it is a hex only in the older, skewed coordinates",
                "pass `--coordinates skewed` to convert this world, or `--coordinates even` to skip such "
                "lines (in Python, `coordinates='skewed'` or `'even'`)",
            )
        if not (has_column and 0 <= y < world.height):
            self._skip(line, f"({column}, {row}) is outside the world", "move it, or change the size")
        elif is_odd:
            self._skip(line, f"({column}, {row}) is not a hex", "make column + row even")
        else:
            return column, y
        return None

    def _critter(self, line: _Line, name: str) -> Definition:
        if name not in self._by_name:
            path = self._find(line, name)
            if (known := path.resolve()) not in self._by_path:
                self._by_path[known] = read_critter(read_source(path), self._findings, self._energy_per_size)
            self._by_name[name] = self._by_path[known]
        return self._by_name[name]

    def _find(self, line: _Line, name: str) -> Path:
        folder, given = Path(self._source.name).parent, Path(name.strip('"').replace("\\", "/"))
        candidates = [(folder, given), (folder, Path(given.name))]
        if len(given.parts) > 1:
            # Older editions give the path from their project's root, which is a folder above the world's.
            candidates += [(above, given) for above in folder.resolve().parents]
        for start, relative in candidates:
            if path := _file_in_any_case(start, relative):
                return path
        beside = [path.name for path in folder.glob("*") if path.name != Path(self._source.name).name]
        fix = suggest(given.name, beside, "put it beside the world file, or give its path from there")
        position = self._source.at(line.number, line.text.index(line.rest) + 1)
        raise FileError(position, f"there is no critter file `{name[:200]}` in {folder.resolve()}", fix)

    def _at(self, line: _Line) -> Position:
        return self._source.at(line.number, len(line.text) - len(line.text.lstrip()) + 1)

    def _skip(self, line: _Line, message: str, fix: str) -> None:
        self._skipped += 1
        if self._skipped > MAX_SKIPPED_LINES:
            raise FileError(self._at(line), f"{message}; over {MAX_SKIPPED_LINES:,} lines have faults", fix)
        self._findings.warn(self._at(line), f"{message}, so this line is skipped", fix)


def _file_in_any_case(folder: Path, relative: Path) -> Path | None:
    """Worlds written on Windows or macOS may name a file in another letter case than its own."""
    path = folder
    try:
        for part in relative.parts:
            if (path / part).exists():
                path /= part
            else:
                (path,) = [child for child in path.iterdir() if child.name.casefold() == part.casefold()]
        return path if path.is_file() else None
    except (OSError, ValueError):
        return None


def _numbers(words: list[str], count: int) -> list[int] | None:
    numbers = [number for word in words if (number := whole_number(word)) is not None]
    return numbers if len(numbers) == len(words) == count else None
