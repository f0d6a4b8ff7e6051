"""What a snapshot or a copy takes from an agent, and gives to another."""

from typing import Any, NamedTuple


class Progress(NamedTuple):
    """All that an agent is, apart from its variables and context. `clock` and `step` are in flicks."""

    slots: list[Any]
    clock: int
    step: int
    was_interrupted: bool
    random: int
    first_random: int
    first_values: dict[str, Any] | None
    is_running: bool = False
