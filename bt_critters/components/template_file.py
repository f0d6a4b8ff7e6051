"""Reads a file of templates, with the designs and bodies made from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from pydantic import Field

from bt_critters.base.documents import Mapping, Scalar, Sequence, Value, expect_scalar, parse_document
from bt_critters.base.errors import FileError, Findings, Position, Source, suggest
from bt_critters.components.template import COSTS, Property, Template
from bt_critters.language.expressions import Expression, parse_expression
from bt_critters.language.variables import identifier
from bt_critters.worlds.loading.file_model import FileModel

FORMAT_VERSION = 1
MAX_TEMPLATES = 2_000
MAX_FORMULAS = 1_000

_LIMITS = ("default", "min", "max", "step")


class _FileKeys(FileModel):
    format: int = FORMAT_VERSION
    description: Any = None
    materials: list[Any] | None = None
    templates: Any = None
    designs: Any = None
    bodies: dict[str, dict[str, Any]] = Field(default={})


class _TemplateKeys(FileModel):
    description: str = ""
    properties: Any = None
    figures: Any = None
    mass: Any = None
    costs: Any = None
    attributes: Any = None


class _CostKeys(FileModel):
    research: Any = None
    build: Any = None
    materials: Any = None


class _PropertyKeys(FileModel):
    default: Any = None
    min: Any = None
    max: Any = None
    step: Any = None
    choices: list[Any] = Field(default=[False, True])
    units: str = ""
    description: str = ""


class DesignKeys(FileModel):
    template: str = ""
    values: dict[str, Any] = Field(default={})
    researched: bool = False


class TemplateFile(NamedTuple):
    templates: list[tuple[Template, Position]]
    designs: list[tuple[str, DesignKeys, Position]]
    bodies: list[tuple[str, dict[str, Any], Position]]


def read_templates(source: Source, findings: Findings) -> TemplateFile:
    """Entries with errors go to `findings`, and are left out."""
    file = _FileKeys.read(parse_document(source, "it needs `templates:`"), "a templates file")
    materials = None if file.materials is None else [item.text for item in _scalars(file, "materials")]
    read = TemplateFile([], [], [(name, file.bodies[name], place) for name, place, _ in file.named("bodies")])
    for name, position, value in file.named("templates", MAX_TEMPLATES):
        with findings.catching():
            read.templates.append((_template(name, position, value, materials), position))
    for name, position, value in file.named("designs"):
        with findings.catching():
            read.designs.append((name, DesignKeys.read(value, "a design"), position))
    return read


def _template(name: str, position: Position, value: Value, known_materials: list[str] | None) -> Template:
    spec = _TemplateKeys.read(value, "a template")
    costs = _CostKeys.read(spec.written.get("costs", Mapping(position)), "`costs`")
    written = spec.written | costs.written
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
    for key, place, entry in costs.named("materials", MAX_FORMULAS):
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
    template = Template(name, spec.description, properties, figures, materials, attributes, positions)
    for key, shown in template.preview()["properties"].items():
        if shown["problem"]:
            raise FileError(properties[key].position, shown["problem"], "change the default or the limits")
    return template


def _named(owner: FileModel, section: str) -> Iterator[tuple[str, Position, Value]]:
    for key, place, entry in owner.named(section, MAX_FORMULAS):
        yield identifier(key, place), place, entry


def _property(value: Value, position: Position) -> Property:
    if not isinstance(value, Mapping):
        value = Mapping(position, {"default": value}, {"default": Scalar("default", False, position)})
    spec = _PropertyKeys.read(value, "a property")
    given = spec.written
    if "choices" not in given and not isinstance(spec.default, bool):
        if not given.keys() & {"default", "min"}:
            raise FileError(position, "this property has no default", "add `default:`")
        formulas = {role: _formula(given[role]) for role in _LIMITS if role in given}
        formulas.setdefault("default", formulas.get("min", next(iter(formulas.values()))))
        return Property(formulas, (), None, spec.units, spec.description, position)
    if given.keys() & _LIMITS[1:]:
        raise FileError(position, "a property with choices has no min, max or step", "remove those")
    choices = [item.value for item in _scalars(spec, "choices")] if "choices" in given else spec.choices
    default = spec.default if "default" in given or not choices else choices[0]
    if default not in choices:
        raise FileError(position, "the default is not one of the choices", "add it to them")
    return Property({}, tuple(choices), default, spec.units, spec.description, position)


def _scalars(owner: FileModel, key: str) -> list[Scalar]:
    return [expect_scalar(item, f"each of `{key}`") for item in cast(Sequence, owner.written[key]).items]


def _formula(value: Value) -> Expression:
    scalar = expect_scalar(value, "a formula")
    return parse_expression(scalar.text, scalar.text_position)
