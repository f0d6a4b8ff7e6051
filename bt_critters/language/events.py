"""Events, as a tree declares them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bt_critters.base.errors import Error, Position, suggest
from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.language.variables import PYTHON_TYPES, Variable


@dataclass(frozen=True)
class EventType:
    """Each of `fields` must be given whenever the event is sent."""

    name: str
    fields: Mapping[str, Variable]
    position: Position | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{name}: {each.type}' for name, each in self.fields.items())})"

    def check_names(self, given: Mapping[str, object]) -> None:
        for name in given:
            if name not in self.fields:
                fix = suggest(name, self.fields, f"it is declared as {self}")
                raise Error(f"the event `{self.name}` has no field `{name}`", fix)
        for name in self.fields:
            if name not in given:
                raise Error(
                    f"the event `{self.name}` needs a value for `{name}`", f"it is declared as {self}"
                )

    def overflow(self) -> Error:
        message = f"the queue of `{self.name}` is at its limit of {MAX_WAITING_EVENTS:,} events"
        return Error(message, "tick the receiver more often, or give its `on` a `restart: true`")

    @cached_property
    def pack(self) -> Callable[[Mapping[str, Any]], tuple[Any, ...]]:
        """A function that gives these fields' values in order, each checked against its type."""
        usual = [
            (name, None if it.labels else PYTHON_TYPES.get(it.type.name)) for name, it in self.fields.items()
        ]
        count, converted = len(usual), self._converted

        def pack(given: Mapping[str, Any]) -> tuple[Any, ...]:
            values: tuple[Any, ...] = ()
            for name, kind in usual:
                if type(value := given.get(name)) is not kind:
                    return converted(given)
                values += (value,)
            return values if len(given) == count else converted(given)

        if count != 1:
            return pack
        [(only, its_kind)] = usual
        return lambda given: (
            (value,) if type(value := given.get(only)) is its_kind and len(given) == 1 else converted(given)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "pack"}

    def _converted(self, given: Mapping[str, Any]) -> tuple[Any, ...]:
        self.check_names(given)
        values = []
        for name, declared in self.fields.items():
            try:
                values.append(declared.accepted(given[name]))
            except ValueError as error:
                message = f"the field `{name}` of `{self.name}` does not fit: {error}"
                raise Error(message, "" if declared.is_closed else f"it is declared as {self}") from None
        return tuple(values)


def find_event(name: str, declared: Mapping[str, EventType]) -> EventType:
    if name not in declared:
        raise Error(f"there is no event `{name}`", suggest(str(name), declared, "declare it under `events:`"))
    return declared[name]
