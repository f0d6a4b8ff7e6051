"""How a world lies in memory, for the kernel and for Python alike.

cells     int64. A HEADER, then one row for each critter in turn order: a CRITTER, its program's other
          registers, its variables, and its memory from slot 7 up. Dead rows stay until they are swept.
rows      Where each row starts in `cells`.
grid      int32, for each hex and a border of rock: 0 empty, -1 rock, -(amount + 1) food, or a row's start.
programs  One PROGRAM for each compiled program.
code      Every program's instructions, each led by the defaults of its variables in reverse order.
shared    int64. The `shared:` variables of every loaded tree.
"""

from typing import Any

import numpy as np

from bt_critters.compiler.machine import opcodes as op
from bt_critters.critters.rules.words import ACTIONS, MEMORY_NAMES, SENSORS

EMPTY, ROCK = 0, -1
DX = np.array([0, 1, 1, 0, -1, -1])
DY = np.array([2, 1, -1, -2, -1, 1])
FIXED_SLOTS = len(MEMORY_NAMES)

ACTION_NUMBERS = {name: number for number, name in enumerate(ACTIONS)}
WAIT, FORWARD, BACKWARD, LEFT, RIGHT, EAT, ATTACK, GROW, BUD, MATE, SERVE = ACTION_NUMBERS.values()

SENSOR_PORTS = {name: port for port, name in enumerate(SENSORS, op.FIRST_WORLD_PORT)}
READ_MEMORY, WRITE_MEMORY, NEXT_PASS, COUNT_PASS, PASSES_SPENT = (
    op.FIRST_WORLD_PORT + len(SENSORS) + number for number in range(5)
)


def _record(**names_by_type: str) -> np.dtype[Any]:
    fields = [(name, kind) for kind, names in names_by_type.items() for name in names.split()]
    return np.dtype(fields, align=True)


# It starts with the machine's registers and memory slots 0 to 6, in their order. `program` is the one that
# children inherit, and `runs` is the same unless the critter is traced. A turn that `needs_python` starts and
# ends there. Python hears of the death of one that `is_kept`. `willing` is when it chose to mate.
# One `is_running` if that was its tree's latest answer.
CRITTER = _record(
    int64="""zero stream clock step answer memsize defense offense size energy passes posture last_rule
             id willing eaten served""",
    int32="hex x y direction runs program species generation offense_bonus defense_bonus",
    int16="needs_python is_kept is_running",
)
CRITTER_CELLS = CRITTER.itemsize // 8
FIRST_SLOT = op.FIRST_FREE_REGISTER
LAST_RULE = FIRST_SLOT + FIXED_SLOTS

# `variables` and `memory` are offsets within a row, and `shared` is one into its array. Critters mate only
# if their programs have the same `kin`. Python hears of the death of each whose program `cleans_up`.
PROGRAM = _record(int64="entry variables memory shared rules kin alive born cleans_up")

WHOLE_SETTINGS = """min_memory max_rules_per_turn initial_energy energy_per_size food_per_size solar_flux
    move_cost attack_cost grow_cost bud_cost mate_cost rule_cost ability_cost base_damage max_smell_distance
    rock_value manna_amount max_critters"""
FRACTIONAL_SETTINGS = "damage_inc mutation_probability"
_WORLD = "stream width height stride hexes manna_drops mutation steps next_id alive alive_cells count top"
# A birth that would leave less room than this calls Python.
_ROOM = "count_limit top_limit"
# A run `is_direct` when Python has asked for one reading, one action or the clean-ups after a halt.
_RUN = "last_step work turn turns row pc reason is_direct watch_all"
_TURN = "mother father acted cost scent scent_floor changed stream_at_pass"
# What the action just taken needs Python for. Critters are given as rows, or 0 for none.
_NEWS = "news child donor partner mutations seed died also_died"
HEADER = _record(
    int64=f"{_WORLD} {_ROOM} {_RUN} {_TURN} {_NEWS} {WHOLE_SETTINGS}", float64=FRACTIONAL_SETTINGS
)
HEADER_CELLS = HEADER.itemsize // 8

# Python reads one record through these, which is several times faster than through NumPy.
HeaderFields, CritterFields, ProgramFields = map(np.ctypeslib.as_ctypes_type, (HEADER, CRITTER, PROGRAM))

# Where the kernel resumes, in place of an instruction. Instructions 0 and 1 are kept for direct runs.
NEW_STEP, NEXT_TURN, AFTER_PROGRAM, END_TURN = -1, -2, -3, -4
DIRECT_LENGTH = 2

# Why the kernel returns. At STOPPED, the header's `reason` is the machine's.
BETWEEN_STEPS, NEWS, STOPPED, THINK, ACT, DIRECT_DONE = range(6)

NOT_SMELLED = -2


def needs_sweeping(rows: int, alive: int) -> bool:
    return rows > alive + alive // 4 + 256
