"""The machine's instruction set, as plain ints so that Numba sees constants.

Every instruction has the same form. With `r` for the member's row of int64 registers:

    value = operation(x = r[a], y = r[b] + k)
    r[dest] = value
    go `next` instructions on if low <= value <= low + span, else `jump`

So any operation takes an immediate and tests its own result. A float is held as its bits, and text as
the number of its label. Jumps are relative, so a program runs at any place in an array of them.
"""

import numpy as np

INSTRUCTION = np.dtype(
    [
        *[(name, np.uint32) for name in ("op", "dest", "a", "b")],
        *[("next", np.int32), ("jump", np.int32), ("k", np.int64), ("low", np.int64), ("span", np.uint64)],
    ],
    align=True,
)

# The registers that begin every row. The host sets CLOCK and STEP in flicks, and ANSWER before resuming.
ZERO, RANDOM, CLOCK, STEP, ANSWER, FIRST_FREE_REGISTER = range(6)

# Why the machine stops: a Status, PAUSED, or one of `compiler.faults.Fault`.
PAUSED = 3

# PAUSE and TABLE never branch, so `low` is free: it holds the request's number, or the table's offset.
# A table is a run of unreachable instructions: entry 0 has the length in `low`, and each has a value in `k`.
MOVE, FINISH, PAUSE, TABLE, FIND, CLEAR, RANDOM_BELOW, RANDOM_BETWEEN = range(8)
EQ, NE, LT, LE, GT, GE, ADD, SUB, ADD32, SUB32, MUL32, FLOORDIV32, MOD32 = range(8, 21)
FLOAT_LT, FLOAT_LE, FLOAT_GT, FLOAT_GE, FLOAT_ADD, FLOAT_SUB, FLOAT_MUL, FLOAT = range(21, 29)

# Less common operations, which are done out of line.
FIRST_CALCULATED = 29
MUL, FLOORDIV, MOD, POW, ABS, MIN, MAX, INDEX, EXACT_FLOAT = range(29, 38)
FLOAT_EQ, FLOAT_NE, FLOAT_DIV, FLOAT_FLOORDIV, FLOAT_MOD, FLOAT_ABS, FLOAT_MIN, FLOAT_MAX = range(38, 46)
FLOOR, CEIL, ROUND, INT, EXACT_INT, EXACT_BOOL, FLICKS, NON_NEGATIVE = range(46, 54)
FLOAT_POW, SQRT, EXP, LOG, SIN, COS, TAN, TANH, ATAN2 = range(54, 63)

# Ports, which the host's device serves. For variables, y is the cell's number and x the value to store.
FIRST_PORT = 63
LOAD, STORE, LOAD_SHARED, STORE_SHARED, FIRST_WORLD_PORT = range(63, 68)
