"""The words that a tree with a `critter:` header may use."""

from bt_critters.language.dialect import Dialect

MEMORY_NAMES = ("memsize", "defense", "offense", "size", "energy", "pass", "posture")
MEMSIZE, DEFENSE, OFFENSE, SIZE, ENERGY, PASS, POSTURE = range(7)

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

DIALECT = Dialect(SENSORS, ACTIONS, MEMORY_NAMES, wraps_ints=True, counts_passes=True)
MAX_POSTURE = 99


def takes_write(slot: int, value: int) -> bool:
    """Whether a program's write to this slot of its memory has any effect. It also compiles under Numba."""
    return slot > POSTURE or (slot == POSTURE and 0 <= value <= MAX_POSTURE)
