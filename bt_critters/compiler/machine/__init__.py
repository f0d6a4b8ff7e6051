"""The Numba back end: bytecode, and the one machine that runs it."""
