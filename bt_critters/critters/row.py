"""Where one critter lies on the board, and what Python keeps for it beside its cells."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from bt_critters.agents.rows.blackboard import RowBlackboard, repoint
from bt_critters.agents.rows.slots import saved_slots
from bt_critters.agents.saving.json_values import Codec
from bt_critters.critters.kernel import layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.agents.tracing.trace import Trace
    from bt_critters.critters.genetics.library import LoadedProgram
    from bt_critters.critters.kernel.board import Board


class CritterRow:
    """Index it for a register. Rows move, and a leaf may make the cells grow, so keep no view of them.

    `entry` is the program that children inherit, and `runs` is the same unless the turns are being recorded.
    """

    def __init__(self, board: Board, number: int, start: int) -> None:
        self._board, self._id, self._start, self._moves = board, number, start, board.moves
        self._remains: NDArray[Any] | None = None
        self.entry = self.runs = board.library.entries[board.table["program"].item(start)]
        self.actions: dict[int, Any] = {}
        self.recording: Trace | None = None
        # The action that `drive` has asked for.
        self.order: tuple[str, int] | None = None

    def __getitem__(self, register: int) -> Any:
        return self.cells.item(register)

    def __setitem__(self, register: int, value: int) -> None:
        self.cells[register] = value

    @property
    def start(self) -> int:
        if self._moves != self._board.moves:
            self._moves, self._start = self._board.moves, self._board.row_of(self._id) or 0
        return self._start

    @property
    def cells(self) -> NDArray[Any]:
        return self._board.cells[self.start :] if self._remains is None else self._remains

    @property
    def fields(self) -> Any:
        if self._remains is None:
            return self._board.fields(self.start)
        return layout.CritterFields.from_buffer(self._remains.data)

    @property
    def free_memory(self) -> NDArray[Any]:
        """The memory slots after those that have names."""
        first = self.runs.genome.registers + len(self.runs.genome.defaults)
        return self.cells[first : first + self.fields.memsize - layout.FIXED_SLOTS]

    @cached_property
    def blackboard(self) -> RowBlackboard:
        return self.entry.genome.board_class(self._variables)

    def _variables(self) -> NDArray[Any]:
        return self.cells[self.runs.genome.registers :]

    def take_program(self, entry: LoadedProgram) -> None:
        """Its cells have been laid out for this program."""
        self.entry = self.runs = entry
        if "blackboard" in vars(self):
            repoint(self.blackboard, entry.genome.board_class, self._variables)

    def record_to(self, trace: Trace | None) -> None:
        """Run the program that notes everything in `trace`, or else the plain one. Later rows may move."""
        entry = self.entry
        runs = entry if trace is None else self._board.library.entry(entry.family, entry.genome.traced)
        self._board.run_as(self.start, runs)
        self.runs, self.recording = runs, trace

    def freeze(self) -> None:
        """Keep a copy of the row, which is about to be swept away."""
        genome = self.runs.genome
        length = genome.registers + len(genome.defaults) + len(self.free_memory)
        self._remains = self.cells[:length].copy()

    def saved_slots(self, codec: Codec) -> dict[str, Any]:
        program = self.runs.genome.program
        return saved_slots(program, self, self.actions, program.plan.slots, codec) if program else {}
