"""Puts things on a board."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.base.errors import Error
from bt_critters.base.numbers import whole
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.actions import capacity, with_food
from bt_critters.critters.kernel.geometry import hex_at
from bt_critters.critters.rules.world_file import MAX_FOOD

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.critters.genetics.genomes import Genome
    from bt_critters.critters.kernel.board import Board
    from bt_critters.critters.rules.world_file import WorldFile
    from bt_critters.language.nodes import Definition

_AS_IN_THE_HEADER = ("memsize", "defense", "offense", "size", "posture")


def free_hex(
    board: Board, x: int, y: int, what: str, fits: Callable[[int], bool] = layout.EMPTY.__eq__
) -> int:
    """The number of the hex at (x, y), if what it holds now `fits` with putting `what` there."""
    x, y = whole(x, "x"), whole(y, "y")
    if not board.exists(x, y):
        reason = f"x is from 0 to {board.width - 1}, y is from 0 to {board.height - 1}, and x + y is even"
        raise Error(f"cannot put {what} at ({x}, {y}): a hex exists only where {reason}")
    hex_number: int = hex_at(x, y, board.stride)
    if not fits(there := int(board.grid[hex_number])):
        held = "a critter" if there > layout.EMPTY else "a rock" if there == layout.ROCK else "food"
        raise Error(f"cannot put {what} at ({x}, {y}), which has {held} on it; clear() it first")
    return hex_number


def place_critters(
    board: Board,
    genomes: Sequence[Genome],
    which: NDArray[Any],
    hexes: NDArray[Any],
    directions: Any,
    species: str | None = None,
) -> range:
    """Put a critter of `genomes[which[i]]` on each of `hexes`, and give their ids."""
    library, first_id = board.library, board.header.next_id
    known = len(library.families)
    headers = [genome.header for genome in genomes]
    families = [
        library.family(each, each.header.species if species is None else str(species)) for each in genomes
    ]
    for family in islice(library.families.values(), known, None):
        family.founder = first_id
    entries = [library.entry(family, family.ancestor) for family in families]
    fields = {name: [getattr(header, name) for header in headers] for name in _AS_IN_THE_HEADER}
    fields["energy"] = [
        min(each.energy, capacity(each.size, board.header.energy_per_size)) for each in headers
    ]
    fields["program"] = [entry.number for entry in entries]
    fields["species"] = [family.species for family in families]
    columns = {
        name: np.array(values)[which] if len(values) > 1 else values[0] for name, values in fields.items()
    }
    board.place(hexes, direction=directions, **columns)
    return range(first_id, board.header.next_id)


def strew(board: Board, rocks: float, food: float, food_amount: int) -> None:
    """Put rock and food on these shares of the hexes, at random."""
    portion = with_food(layout.EMPTY, whole(food_amount, "`food_amount`", 1, MAX_FOOD))
    for name, share, content in (("rocks", rocks, layout.ROCK), ("food", food, portion)):
        if not (hasattr(share, "__float__") and 0 <= share <= 1):
            raise Error(f"`{name}` is a share of the hexes, from 0 to 1, not {share!r:.60}")
        board.scatter(int(share * board.hexes), content)


def lay_out(board: Board, content: WorldFile, compile_critter: Callable[[Definition], Genome]) -> None:
    board.check_room(len(content.critters), 0)
    for positions, there in (
        (content.rocks, layout.ROCK),
        (content.food, -1 - np.array([*content.food.values()])),
    ):
        if positions:
            x, y = np.array([*positions]).T
            board.grid[hex_at(x, y, board.stride)] = there
    if content.critters:
        definitions = {id(line.definition): line.definition for line in content.critters}
        numbers = {key: number for number, key in enumerate(definitions)}
        which = np.array([numbers[id(line.definition)] for line in content.critters])
        x, y, directions = np.array([line[1:] for line in content.critters]).T
        genomes = [compile_critter(definition) for definition in definitions.values()]
        place_critters(board, genomes, which, hex_at(x, y, board.stride), directions)
