"""Scalar formulas in plain Python, which Numba can compile too. `native.operations` has them as LLVM IR."""

GOLDEN_GAMMA = 0x9E3779B97F4A7C15
# The shifts and factors that scramble a stream's state.
MIXING = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
(_FIRST_SHIFT, _FIRST_FACTOR), (_SECOND_SHIFT, _SECOND_FACTOR) = MIXING
_MASK = 0xFFFFFFFFFFFFFFFF


def wrap32(value: int) -> int:
    return ((value & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


def divide32(dividend: int, divisor: int) -> int:
    return wrap32(wrap32(dividend) // divisor) if divisor else 0


def modulo32(dividend: int, divisor: int) -> int:
    return wrap32(dividend) % divisor if divisor else 0


def next_random_state(state: int) -> int:
    """Step a SplitMix64 stream. Under Numba, the state and the bits are uint64."""
    return (state + GOLDEN_GAMMA) & _MASK


def random_bits(state: int) -> int:
    state = ((state ^ (state >> _FIRST_SHIFT)) * _FIRST_FACTOR) & _MASK
    state = ((state ^ (state >> _SECOND_SHIFT)) * _SECOND_FACTOR) & _MASK
    return state ^ (state >> 31)


def stream_start(seed: int, member: int) -> int:
    """The first state of one member's stream. A single agent is member 0."""
    return random_bits((random_bits(next_random_state(seed & _MASK)) + member * GOLDEN_GAMMA) & _MASK)


def fraction(top_bits: int) -> float:
    """A float from 0 up to 1, given the top 53 of 64 random bits."""
    return top_bits * 2.0**-53


def below(top_bits: int, limit: int) -> int:
    """An int from 0 to `limit` - 1, or 0 if there is none, given the top 53 of 64 random bits."""
    return max(min(int(fraction(top_bits) * limit), limit - 1), 0) if limit > 0 else 0
