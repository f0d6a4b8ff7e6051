"""A critter's world, as a scenario plays it. Its memory is kept as variables, and its sensors are queries."""

from __future__ import annotations

from bt_critters.authoring.checks.critter_memory import first_memory
from bt_critters.authoring.verification.symbols import Symbol, as_int, constant, is_number, select
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term
from bt_critters.critters.rules.words import ENERGY, MAX_POSTURE, PASS, POSTURE, SIZE
from bt_critters.language.nodes import Definition
from bt_critters.language.variables import INT, Variable

HAS_ACTED = "has acted"
WRITTEN_BY_THE_WORLD = (f"mem[{SIZE}]", f"mem[{ENERGY}]")


def memory_of(definition: Definition) -> dict[str, Variable]:
    first = first_memory(definition.critter) if definition.critter else []
    return {f"mem[{slot}]": Variable(f"mem[{slot}]", INT, value) for slot, value in enumerate(first)}


def read_memory(variables: dict[str, Symbol], slot: Symbol | None) -> Symbol:
    """With no slot, it reads the number of the pass."""
    found = constant(0)
    for name, is_meant, _ in _slots(variables, slot):
        found = select(is_meant, variables[name], found)
    return found


def write_memory(variables: dict[str, Symbol], slot: Symbol | None, value: Symbol, when: Term) -> None:
    is_posture = (as_int(value) >= 0) & (as_int(value) <= MAX_POSTURE)
    for name, is_meant, number in _slots(variables, slot):
        is_taken = TRUE if slot is None or number > POSTURE else is_posture if number == POSTURE else FALSE
        variables[name] = select(when & is_meant & is_taken, value, variables[name])


def _slots(variables: dict[str, Symbol], slot: Symbol | None) -> list[tuple[str, Term, int]]:
    index = constant(PASS) if slot is None else slot
    names = [name for name in variables if name.startswith("mem[")]
    return [(name, is_number(index, number), number) for number, name in enumerate(names)]
