"""A world's map as arrays, for hosts and for the studio."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.board import Board


def terrain(board: Board) -> NDArray[np.int32]:
    terrain = np.zeros((board.height, board.width), np.int32)
    for parity in (0, 1):
        hexes = board.lattice(parity)
        terrain[parity::2, parity::2] = np.where(
            hexes < layout.ROCK, -1 - hexes, np.minimum(hexes, layout.EMPTY)
        )
    return terrain


def packed_map(board: Board) -> NDArray[np.int32]:
    """One number a hex, indexed by [y, x // 2]. visualizer/hexes.js reads it.

    The low two bits are 1 for rock, 2 for food and 3 for a critter. Above them is the amount of food, or else
    3 bits of direction, 6 of size and then the species.
    """
    contents = np.zeros((board.height, (board.width + 1) // 2), np.int32)
    for parity in (0, 1):
        lattice = board.lattice(parity)
        contents[parity::2, : lattice.shape[1]] = lattice
    hexes = contents.ravel()
    food, living = np.flatnonzero(hexes < layout.ROCK), np.flatnonzero(hexes > layout.EMPTY)
    species, size, direction = (board.table[name][hexes[living]] for name in ("species", "size", "direction"))
    hexes[food] = np.minimum(-1 - hexes[food], 2**29 - 1) << 2 | 2
    hexes[living] = species << 11 | np.minimum(size, 63) << 5 | direction << 2 | 3
    hexes[hexes == layout.ROCK] = 1
    return contents
