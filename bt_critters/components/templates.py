"""Reads a file of templates, with the designs and bodies made from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from bt_critters.base.documents import Mapping, Sequence, Value, expect_scalar, parse_document, plain
from bt_critters.base.errors import FileError, Findings, Position, Source, suggest
from bt_critters.components.template import COSTS, Property, Template
from bt_critters.language.expressions import Expression, parse_expression
from bt_critters.language.variables import identifier
from bt_critters.worlds.loading.sections import entries, flag, record, text

FORMAT_VERSION = 1
MAX_TEMPLATES = 2_000
MAX_FORMULAS = 1_000

_LIMITS = ("default", "min", "max", "step")


class DesignEntry(NamedTuple):
    name: str
    template: str
    values: dict[str, Any]
    researched: bool
    position: Position


class BodyEntry(NamedTuple):
    name: str
    parts: dict[str, Any]
    position: Position


class TemplateFile(NamedTuple):
    templates: list[tuple[Template, Position]]
    designs: list[DesignEntry]
    bodies: list[BodyEntry]


def read_templates(source: Source, findings: Findings) -> TemplateFile:
    """Entries with errors go to `findings`, and are left out."""
    keys = ("format", "description", "materials", "templates", "designs", "bodies")
    document = record(
        parse_document(source, "it needs `templates:`"), "a templates file", keys, FORMAT_VERSION
    )
    listed = document.entries.get("materials")
    materials = [text(item, "a material") for item in _items(listed, "materials")] if listed else None
    read = TemplateFile([], [], [])
    for name, position, value in entries(document, "templates", MAX_TEMPLATES):
        with findings.catching():
            read.templates.append((_template(name, position, value, materials), position))
    for name, position, value in entries(document, "designs"):
        with findings.catching():
            design = record(value, "a design", ("template", "values", "researched"))
            values = {key: plain(chosen) for key, _, chosen in entries(design, "values")}
            template = text(design.entries.get("template"), "`template`") or name
            read.designs.append(DesignEntry(name, template, values, flag(design, "researched"), position))
    for name, position, value in entries(document, "bodies"):
        if not isinstance(value, Mapping):
            raise FileError(position, "a body must say how many it has of each design", "write {drill: 2}")
        read.bodies.append(BodyEntry(name, plain(value), position))
    return read


def _template(name: str, position: Position, value: Value, known_materials: list[str] | None) -> Template:
    spec = record(
        value, "a template", ("description", "properties", "figures", "mass", "costs", "attributes")
    )
    costs = record(
        spec.entries.get("costs", Mapping(position)), "`costs`", ("research", "build", "materials")
    )
    written = spec.entries | costs.entries
    figures = {key: _formula(written[key]) if key in written else parse_expression("0") for key in COSTS}
    properties: dict[str, Property] = {}
    for section in ("properties", "figures"):
        for key, place, entry in _named(spec, section):
            if key in properties or key in figures:
                raise FileError(
                    place, f"`{key}` already has a meaning in this template", "choose another name"
                )
            if section == "properties":
                properties[key] = _property(entry, place)
            else:
                figures[key] = _formula(entry)
    materials = {}
    for key, place, entry in entries(costs, "materials", MAX_FORMULAS):
        if known_materials is not None and key not in known_materials:
            fix = suggest(key, known_materials, "add it to this file's `materials`")
            raise FileError(place, f"unknown material `{key}`", fix)
        materials[key] = _formula(entry)
    attributes: dict[str, Expression | dict[str, Expression]] = {}
    positions = {}
    for key, positions[key], entry in _named(spec, "attributes"):
        if isinstance(entry, Mapping):
            attributes[key] = {field: _formula(formula) for field, formula in entry.entries.items()}
        else:
            attributes[key] = _formula(entry)
    fields = sum(len(attribute) if isinstance(attribute, dict) else 1 for attribute in attributes.values())
    if len(properties) + len(figures) + len(materials) + fields > MAX_FORMULAS:
        raise FileError(position, f"this template is over the limit of {MAX_FORMULAS:,} formulas", "split it")
    description = text(spec.entries.get("description"), "`description`")
    template = Template(name, description, properties, figures, materials, attributes, positions)
    for key, shown in template.preview()["properties"].items():
        if shown["problem"]:
            raise FileError(properties[key].position, shown["problem"], "change the default or the limits")
    return template


def _named(owner: Mapping, section: str) -> Iterator[tuple[str, Position, Value]]:
    for key, place, entry in entries(owner, section, MAX_FORMULAS):
        yield identifier(key, place), place, entry


def _property(value: Value, position: Position) -> Property:
    if not isinstance(value, Mapping):
        value = Mapping(position, {"default": value})
    else:
        value = record(value, "a property", (*_LIMITS, "choices", "units", "description"))
    given = value.entries
    words = {key: text(given.get(key), f"`{key}`") for key in ("units", "description")}
    default = plain(given["default"]) if "default" in given else None
    if "choices" not in given and not isinstance(default, bool):
        if not given.keys() & {"default", "min"}:
            raise FileError(position, "this property has no default", "add `default:`")
        formulas = {role: _formula(given[role]) for role in _LIMITS if role in given}
        formulas.setdefault("default", formulas.get("min", next(iter(formulas.values()))))
        return Property(formulas, (), None, words["units"], words["description"], position)
    if given.keys() & _LIMITS[1:]:
        raise FileError(position, "a property with choices has no min, max or step", "remove those")
    choices = [False, True]
    if "choices" in given:
        choices = [expect_scalar(item, "a choice").value for item in _items(given["choices"], "choices")]
    default = default if "default" in given or not choices else choices[0]
    if default not in choices:
        raise FileError(position, "the default is not one of the choices", "add it to them")
    return Property({}, tuple(choices), default, words["units"], words["description"], position)


def _items(value: Value, key: str) -> list[Value]:
    if not isinstance(value, Sequence):
        raise FileError(value.position, f"`{key}` must be a list", f"write `{key}: [one, another]`")
    return value.items


def _formula(value: Value) -> Expression:
    scalar = expect_scalar(value, "a formula")
    return parse_expression(scalar.text, scalar.text_position)
