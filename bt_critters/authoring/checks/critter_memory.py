"""A critter's memory, as checks and scenarios see it."""

from __future__ import annotations

from bt_critters.critters.rules.words import MAX_POSTURE, MEMORY_NAMES, POSTURE, SLOTS, takes_write
from bt_critters.language.nodes import CritterHeader, Definition


def first_memory(header: CritterHeader) -> list[int]:
    named = [1 if name == "pass" else getattr(header, name) for name in MEMORY_NAMES]
    return named + [0] * (header.memsize - len(named))


def slots_by_name(definition: Definition) -> dict[str, int]:
    """Such as `energy`, `ENERGY` and `mem[4]`, unless a variable has taken the name."""
    if definition.critter is None:
        return {}
    slots = {f"mem[{slot}]": slot for slot in range(definition.critter.memsize)}
    slots |= SLOTS
    return {name: slot for name, slot in slots.items() if name not in definition.blackboard}


def why_ignored(slot: int, value: int | None) -> tuple[str, str] | None:
    """The reason and the fix, if the world ignores this write. None stands for a value that is not known."""
    if slot < 0 or takes_write(slot, value or 0):
        return None
    if slot == POSTURE:
        return f"a posture cannot be {value}", f"use 0 to {MAX_POSTURE}"
    fix = f"keep your own values from mem[{POSTURE + 1}] up"
    return f"mem[{slot}] ({MEMORY_NAMES[slot].upper()}) is read-only", fix
