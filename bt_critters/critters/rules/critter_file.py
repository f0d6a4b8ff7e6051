"""Critter files: a header of `key: value` lines, which may be left out, and then rules."""

from __future__ import annotations

import re
from pathlib import Path

from bt_critters.base.errors import FileError, Findings, Source
from bt_critters.critters.rules.header import ENERGY_PER_SIZE, HEADER_KEYS, HeaderLine, read_header
from bt_critters.critters.rules.parser import parse_rules
from bt_critters.critters.rules.printer import print_rules
from bt_critters.critters.rules.syntax import Syntax
from bt_critters.critters.rules.trees import rules_node
from bt_critters.language.file_kinds import language_of
from bt_critters.language.nodes import CritterHeader, Definition
from bt_critters.language.yaml.reader import read_yaml_tree

_HEADER_LINE = re.compile(r"\s*([A-Za-z][A-Za-z_-]*)\s*:(?!=)\s*(.*)")
_MOST_HEADER_LINES = 100


def read_critter(source: Source, findings: Findings, energy_per_size: int = ENERGY_PER_SIZE) -> Definition:
    """Read a critter, written in rules or in YAML. The result's `critter` is never None."""
    language = language_of(source)
    if language == "rules":
        return read_critter_definition(source, findings, energy_per_size)
    if language == "yaml":
        definition = read_yaml_tree(source, findings, energy_per_size=energy_per_size)
        if definition.critter:
            return definition
    raise FileError(source.at(), "this tree is not a critter", "add `critter: {}` to its YAML file")


def read_critter_definition(
    source: Source, findings: Findings, energy_per_size: int = ENERGY_PER_SIZE
) -> Definition:
    """Read a critter written in rules. A syntax error is raised; faults in the header are warnings."""
    entries = _header_entries(source)
    parsed = parse_rules(source, entries[-1].position.line if entries else 0)
    root = rules_node(parsed.program, parsed.positions)
    name = "critter" if source.name.startswith("<") else Path(source.name).stem
    header = read_header(entries, name, findings, [root], energy_per_size)
    given = {entry.standard_key for entry in entries}
    if entries and (missing := [key for key in HEADER_KEYS if key not in given]):
        defaults = ", ".join(f"`{key}: {getattr(header, key)}`" for key in missing)
        findings.warn(
            entries[0].key_position, f"the header is incomplete, so it gets {defaults}", "add what is missing"
        )
    return Definition(header.species, root, critter=header)


def write_critter(header: CritterHeader, program: Syntax) -> str:
    """The text of a critter file, in the form that the course's own programs read."""
    species = re.sub("/+", "/", " ".join(header.species.split()))
    numbers = "".join(f"{key}: {getattr(header, key)}\n" for key in HEADER_KEYS[1:])
    return f"species: {species}\n{numbers}\n{print_rules(program)}"


def _header_entries(source: Source) -> list[HeaderLine]:
    entries: list[HeaderLine] = []
    for number, line in enumerate(source.lines, 1):
        line = line.partition("//")[0].rstrip()
        if not line:
            continue
        match = _HEADER_LINE.match(line)
        if not match:
            break
        if len(entries) == _MOST_HEADER_LINES:
            message = f"the header is over the limit of {_MOST_HEADER_LINES} lines"
            raise FileError(source.at(number), message, f"keep only {', '.join(HEADER_KEYS)}")
        places = (source.at(number, match.start(group) + 1) for group in (1, 2))
        entries.append(HeaderLine(match[1], match[2], *places))
    return entries
