"""Limits on a Critter World, beside those of its files. Each is checked before anything is allocated."""

MAX_CRITTERS = 10_000_000
# The 8-byte cells that all living critters take together: each has about 20, plus its memory and variables.
MAX_CELLS = 2**29
# The largest whole-number setting, which keeps every cost within 64 bits.
MAX_SETTING = 1_000_000
MAX_SMELL_DISTANCE = 100
# Memory reads as 32-bit ints.
SLOT_RANGE = (-(2**31), 2**31 - 1)
MAX_ENERGY = SLOT_RANGE[1]
