"""The words that a tree with a `critter:` header may use. Everything else reads these tables.

A new sensor needs an entry in SENSORS, with no argument or one, and its reading in `kernel/senses.py`.
"""

from bt_critters.language.dialect import Dialect

MEMORY_NAMES = ("memsize", "defense", "offense", "size", "energy", "pass", "posture")
MEMSIZE, DEFENSE, OFFENSE, SIZE, ENERGY, PASS, POSTURE = range(7)
# Rules write the names in capitals, and trees in either case.
SLOT_NAMES = tuple(name.upper() for name in MEMORY_NAMES)
SLOTS = {name: slot for names in (MEMORY_NAMES, SLOT_NAMES) for slot, name in enumerate(names)}

# Each sensor and action, with how many arguments it takes. The machine numbers them in this order.
SENSORS = {"nearby": 1, "ahead": 1, "smell": 0}
ACTIONS = {
    "wait": 0,
    "forward": 0,
    "backward": 0,
    "left": 0,
    "right": 0,
    "eat": 0,
    "attack": 0,
    "grow": 0,
    "bud": 0,
    "mate": 0,
    "serve": 1,
}

BARE_SENSORS = tuple(name for name, arguments in SENSORS.items() if not arguments)
PLAIN_ACTIONS = tuple(name for name, arguments in ACTIONS.items() if not arguments)
# What is called with one number and gives another.
FUNCTIONS = (*(name for name in SENSORS if name not in BARE_SENSORS), "random")

DIALECT = Dialect(SENSORS, ACTIONS, MEMORY_NAMES, wraps_ints=True, counts_passes=True)
MAX_POSTURE = 99


def takes_write(slot: int, value: int) -> bool:
    """Whether a program's write to this slot of its memory has any effect. It also compiles under Numba."""
    return slot > POSTURE or (slot == POSTURE and 0 <= value <= MAX_POSTURE)
