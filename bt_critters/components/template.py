"""A component template: properties to tweak, and the formulas that follow from them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from bt_critters.base.errors import Error, FileError, Position, suggest
from bt_critters.components.formulas import Formulas
from bt_critters.language.expressions import Expression
from bt_critters.language.nodes import spell

COSTS = ("mass", "research", "build")
MAX_TEXT = 1_000
# 0.1 * 3 must count as lying on steps of 0.1, and within a limit of 0.3.
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Property:
    """A number has `formulas` for its default and any of min, max and step. Anything else has `choices`."""

    formulas: Mapping[str, Expression] = field(default_factory=dict)
    choices: tuple[Any, ...] = ()
    default: Any = None
    units: str = ""
    description: str = ""
    position: Position | None = None


@dataclass(eq=False)
class Template:
    """`figures` holds the COSTS too. An attribute is one formula, or a mapping of them for a Feature."""

    name: str
    description: str
    properties: dict[str, Property]
    figures: dict[str, Expression]
    materials: dict[str, Expression]
    attributes: dict[str, Expression | dict[str, Expression]]
    positions: dict[str, Position] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self._outputs = self.figures | {f"materials.{name}": cost for name, cost in self.materials.items()}
        for name, attribute in self.attributes.items():
            fields = attribute if isinstance(attribute, dict) else {"": attribute}
            self._outputs |= {f"attributes.{name}.{key}": formula for key, formula in fields.items()}
        entries = {name: spec.formulas for name, spec in self.properties.items()}
        entries |= {name: {"value": formula} for name, formula in self._outputs.items()}
        self._formulas = Formulas(entries, dict.fromkeys([*self.properties, *self.figures]))

    def __repr__(self) -> str:
        return f"<Template {self.name!r}>"

    def preview(self, values: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """All that a design with these values would be, as plain data for a design screen.

        A property whose value is not allowed has a `problem`, and the nearest allowed value is used.
        """
        given = values or {}
        for name in given.keys() - self.properties.keys():
            fix = suggest(str(name), self.properties, "" if self.properties else "it has none")
            raise Error(f"the template `{self.name}` has no property `{name}`", fix)
        shown: dict[str, dict[str, Any]] = {}

        def settle(name: str, results: dict[str, Any]) -> Any:
            if name not in self.properties:
                return self._checked_output(name, results["value"])
            shown[name] = _settle_property(name, self.properties[name], results, given)
            return shown[name]["value"]

        found = self._formulas.evaluate(settle)
        return {
            "template": self.name,
            "description": self.description,
            "properties": {name: shown[name] for name in self.properties},
            "figures": {name: found[name] for name in self.figures if name not in COSTS},
            **{name: found[name] for name in COSTS},
            "materials": {name: found[f"materials.{name}"] for name in self.materials},
            "attributes": {
                name: {key: found[f"attributes.{name}.{key}"] for key in attribute}
                if isinstance(attribute, dict)
                else found[f"attributes.{name}."]
                for name, attribute in self.attributes.items()
            },
        }

    def _checked_output(self, name: str, value: Any) -> Any:
        is_cost = name in COSTS or name.startswith("materials.")
        if is_cost or name.endswith(".") or isinstance(value, float):
            _require_number(self._outputs[name], value, 0 if is_cost else -math.inf)
        elif not (isinstance(value, int | None) or (isinstance(value, str) and len(value) <= MAX_TEXT)):
            message = (
                f"`{self._outputs[name]}` must come to a number, a bool or at most {MAX_TEXT:,} characters"
            )
            raise FileError(self._outputs[name].position, message, "change the formula")
        return value


def is_number(value: Any) -> bool:
    """Whether it is a number that a finite float can hold."""
    is_real = isinstance(value, int | float | Real) and not isinstance(value, bool)
    return is_real and bool(abs(value) < 1e308)


def _require_number(formula: Expression, value: Any, lowest: float = -math.inf) -> None:
    if not (is_number(value) and value >= lowest):
        wanted = "a finite number" + (" that is not negative" if lowest == 0 else "")
        message = f"`{formula}` comes to {spell(value):.40}, and must be {wanted}"
        raise FileError(formula.position, message, "change the formula, or narrow the properties' limits")


def _settle_property(
    name: str, spec: Property, results: dict[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    for role, formula in spec.formulas.items():
        _require_number(formula, results[role], 0 if role == "step" else -math.inf)
    default = results.get("default", spec.default)
    low, high, step = (results.get(role) for role in ("min", "max", "step"))
    if low is not None and high is not None and low > high:
        raise FileError(spec.position, f"the min of `{name}`, {low}, is above its max, {high}", "change one")
    wanted = given.get(name, default)
    if spec.choices:
        is_allowed = wanted in spec.choices
        value = spec.choices[spec.choices.index(wanted if is_allowed else default)]
        allowed = "one of " + ", ".join(map(spell, spec.choices))
    else:
        value = _nearest(wanted if is_number(wanted) else default, low, high, step)
        is_allowed = is_number(wanted) and math.isclose(
            value, wanted, rel_tol=1e-12, abs_tol=(step or 0) * _TOLERANCE
        )
        allowed = _spell_range(low, high, step) + (f" {spec.units}" if spec.units else "")
    whose = "" if name in given else "its default, "
    return {
        "value": value,
        "default": default,
        "min": low,
        "max": high,
        "step": step,
        "choices": list(spec.choices),
        "units": spec.units,
        "description": spec.description,
        "problem": None if is_allowed else f"`{name}` must be {allowed}, not {whose}{spell(wanted):.40}",
    }


def _nearest(value: float, low: float | None, high: float | None, step: float | None) -> float:
    """Steps count from the min, or from 0. Whole steps from a whole min give an int."""
    value = min(max(value, -math.inf if low is None else low), math.inf if high is None else high)
    origin = low or 0
    if not step or not math.isfinite(steps := (value - origin) / step):
        return float(value)
    count = round(steps)
    if high is not None and origin + count * step > high + step * _TOLERANCE:
        count -= 1
    nearest = origin + count * step
    return nearest if isinstance(nearest, int) else float(f"{nearest:.15g}")


def _spell_range(low: float | None, high: float | None, step: float | None) -> str:
    limits = "a number"
    if low is not None and high is not None:
        limits = f"from {low:.15g} to {high:.15g}"
    elif low is not None:
        limits = f"at least {low:.15g}"
    elif high is not None:
        limits = f"at most {high:.15g}"
    return limits + (f" in steps of {step:.15g}" if step else "")
