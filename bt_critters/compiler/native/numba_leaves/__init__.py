"""Compiled leaves. Only a crowd that has one imports this package, and with it Numba.

Numba's code knows nothing of a crowd's columns. For each thing that it reads or writes it calls a *service*:
a small function that the tree's own code generator writes. So one compilation suits any columns, and outlives
a reload. Optimised code links the leaf in, and LLVM then dissolves the calls.
"""
