"""Runs the kernel, and does for it whatever needs Python: new programs, leaves, modules and traces."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from random import Random
from threading import RLock
from typing import TYPE_CHECKING

from bt_critters.agents.migration.migration import Report
from bt_critters.agents.rows.requests import halt_actions, read_argument, serve
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import TickError
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.program import Program
from bt_critters.compiler.plan import AFTER_HALT, FOR_GOOD
from bt_critters.critters.genetics.library import Descent
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.board import Board
from bt_critters.critters.kernel.clockwork import critter_world
from bt_critters.critters.kernel.linking import acting
from bt_critters.critters.mail import serve_mail
from bt_critters.critters.reprogramming import Reprogramming, follow
from bt_critters.critters.roster import CritterRoster

if TYPE_CHECKING:
    from bt_critters.agents.code import Code
    from bt_critters.critters.critter import Critter
    from bt_critters.critters.loading import CritterProgram
    from bt_critters.critters.world import CritterWorld


class Engine:
    """An exception in a critter's turn ends that turn only, and waits in `failure` for the step's end."""

    def __init__(self, world: CritterWorld, board: Board, code: Code) -> None:
        self.world, self.board, self.code = world, board, code
        self.roster = CritterRoster(self)
        # Held during a step, so that a reload from another thread waits.
        self.lock = RLock()
        self.failure: BaseException | None = None
        # The critter whose own Python code is running, if any.
        self.current: Critter | None = None
        self.is_compiled = False
        # The edits that some critters have yet to take, since they are still cleaning up.
        self.unfinished: list[Reprogramming] = []
        # The dead, until the step ends. Their clean-ups need their rows, so a sweep runs those first.
        self._unhalted: set[Critter] = set()
        self._random, self._seeded_in = Random(0), -1

    def run(self, last_step: int) -> None:
        """Take whole steps towards `last_step`, but return within a moment, or when a sweep is due."""
        board = self.board
        if layout.needs_sweeping(board.header.count, board.header.alive):
            for critter in sorted(self._unhalted, key=attrgetter("id")):
                try:
                    self._halt_the_dead(critter)
                except Exception as error:
                    self.failure = self.failure or error
            self.roster.sweep()
        board.header.last_step = last_step
        while (reason := self._resume()) != layout.BETWEEN_STEPS:
            if reason == layout.NEWS:
                self._tend_births_and_deaths()
            elif reason == layout.STOPPED:
                self._serve()
            elif reason == layout.THINK:
                self._think()
            else:
                critter = self.roster.at(board.header.row)
                self._in_turn(critter, critter.act)
        self.is_compiled = True

    def run_direct(self, row: int, code: bytes) -> int:
        """Run two instructions for this critter, and give what they leave in ANSWER."""
        board = self.board
        board.library.write_direct(code)
        header = board.header
        saved = header.row, header.pc
        header.row, header.pc, header.is_direct, header.scent = row, 0, 1, layout.NOT_SMELLED
        try:
            if self._resume() == layout.NEWS:
                self._tend_births_and_deaths()
        finally:
            header = board.header
            (header.row, header.pc), header.is_direct, header.scent = saved, 0, layout.NOT_SMELLED
        return int(board.cells[row + op.ANSWER])

    def halt(self, critter: Critter, how: int = AFTER_HALT) -> None:
        """Stop the critter's running leaves and give each clean-up a tick, as for an agent."""
        if not (program := critter.row.runs.genome.program):
            return
        row, cleared, failures = critter.row, program.plan.spans[0].slots, []
        if row.recording is not None:
            row.recording.note_halt()
        while True:
            failures += halt_actions(program, critter, row, row.actions, program.plan.spans[0].actions)
            row.cells[program.first_slot :][cleared.start : cleared.stop] = row.fields.is_running = 0
            try:
                self.clean_up(critter, how)
                break
            except Exception as error:
                # The clean-up that raised is not run again, so this ends.
                failures.append(error)
        for failure in failures:
            if not _is_mutants_own(critter, failure):
                raise failure

    def clean_up(self, critter: Critter, how: int) -> None:
        """Give its due clean-ups a tick outside its turn, in no time, and with its action already spent."""
        row, header, program = critter.row, self.board.header, critter.row.runs.genome.program
        if not program or (switch := program.plan.clean_up_switch) is None:
            return
        saved = header.row, header.pc, header.reason, header.acted, row.fields.step, self.current
        row[program.first_slot + switch.number], row.fields.step, self.current, place = how, 0, critter, 0
        try:
            while True:
                header, entry = self.board.header, self.board.library.records[row.runs.number].entry
                header.row, header.pc, header.scent = row.start, entry + place, layout.NOT_SMELLED
                header.is_direct = header.acted = 1
                if self._resume() == layout.DIRECT_DONE:
                    break
                place = header.pc - entry
                self._answer(critter, program, place, header.reason, takes_notes=False)
                place += 1
        finally:
            header = self.board.header
            header.row, header.pc, header.reason, header.acted, row.fields.step, self.current = saved
            header.is_direct, header.scent = 0, layout.NOT_SMELLED
        row.fields.is_running = bool(row[program.first_slot + switch.number])

    def follow(self, program: CritterProgram, number: int) -> None:
        """If the new critter with this id was made from a Tree, its program follows that one's reloads.

        As any group in a world does, a new family starts with the tree's shared values.
        """
        if isinstance(program, Tree) and (critter := self.roster.find(number)):
            follow(self, critter.row.entry, program)
            for name, group in critter.groups.items() if critter.row.entry.family.founder == number else ():
                for key in group:
                    group[key] = program.groups[name][key]

    def reprogram(self, critter: Critter, program: CritterProgram) -> int:
        with self.lock:
            change = Reprogramming(self, critter.row.entry, program)
            if failures := change.finish(program if isinstance(program, Tree) else None, Report()):
                raise failures[0]
        return change.count

    def depart(self, row: int) -> None:
        """Tell a critter that has just died or been removed, and then the world's listeners."""
        critter = self.roster.at(row)
        self.roster.release(critter)
        self._unhalted.add(critter)

        def leave() -> None:
            try:
                try:
                    self._halt_the_dead(critter)
                finally:
                    critter.leave_world()
            finally:
                self.world.emit("actor_removed", critter)

        self.world.between_steps(leave)

    def _halt_the_dead(self, critter: Critter) -> None:
        if critter in self._unhalted:
            self._unhalted.remove(critter)
            if critter.row.actions or critter.genome.cleans_up:
                self.halt(critter, FOR_GOOD)

    def _resume(self) -> int:
        board, library = self.board, self.board.library
        return critter_world(
            board.cells, board.grid, board.rows, library.programs, library.code, library.shared, board.space
        )

    def _tend_births_and_deaths(self) -> None:
        header = self.board.header
        child, dead = header.child, (header.also_died, header.died)
        header.news = header.child = header.died = header.also_died = 0
        if header.row in dead and not header.is_direct:
            self._note_death(self.roster.at(header.row))
        for row in dead:
            if row:
                self.depart(row)
        if child:
            self._inherit_program(child)
            self.board.make_room()
            self._inherit_modules(child)
            if self.board.header.watch_all:
                self.world.between_steps(partial(self.world.emit, "actor_added", self.roster.at(child)))

    def _note_death(self, critter: Critter) -> None:
        """Its program stops at the fatal action, so the trace would not say what happened."""
        if critter.row.recording is not None:
            header, traced = self.board.header, critter.genome.traced
            pause = header.pc - 1 - self.board.library.records[critter.row.runs.number].entry
            critter.row.recording.note(traced.deaths[traced.program.sites[pause].place.index], header.cost)

    def _inherit_program(self, child: int) -> None:
        board = self.board
        header, library = board.header, board.library
        program_at = board.table["program"].item
        donor, partner = (library.entries[program_at(row)] for row in (header.donor, header.partner))
        mutations = header.mutations
        if donor is partner and not mutations:
            return
        if self._seeded_in != header.steps:
            # Seeding is slow, so it is done once a step. That still leaves nothing here to save.
            self._seeded_in = header.steps
            self._random.seed(header.seed)
        genome = donor.genome.descendant(
            None if donor is partner else partner.genome, mutations, self._random
        )
        if genome is not donor.genome:
            mutations += max(donor.mutations, partner.mutations)
            descent = Descent(donor.descent, header.steps + 1, mutations, donor is not partner)
            board.give_program(child, library.entry(donor.family, genome, mutations, descent))

    def _inherit_modules(self, child: int) -> None:
        parent = self.roster.kept.get(self.board.table["id"].item(self.board.header.donor))
        if parent is not None and parent.modules:
            from bt_critters.critters.genetics.inheritance import hand_down

            self.world.between_steps(partial(hand_down, parent, self.roster.at(child), self.code))

    def _think(self) -> None:
        critter = self.roster.at(self.board.header.row)
        order, critter.row.order = critter.row.order, None
        if order is not None:
            self.run_direct(critter.row.start, acting(*order, forced=True))
            self.board.header.pc = layout.AFTER_PROGRAM
            self.roster.keep(critter)
        elif critter.row.recording is not None:
            slots = critter.row.cells[critter.genome.traced.program.first_slot :]
            critter.row.recording.begin(critter.row.fields.clock, slots)
            if listener := critter.row.recording.listener:
                self.world.between_steps(listener)
        if critter.alive:
            self._in_turn(critter, critter.think)

    def _serve(self) -> None:
        board = self.board
        row, pc = board.header.row, board.header.pc
        critter = self.roster.at(row)
        entry = critter.row.runs
        program = entry.genome.program
        assert program is not None
        place = pc - board.library.records[entry.number].entry
        board.header.pc = pc + 1
        self._in_turn(critter, partial(self._answer, critter, program, place, board.header.reason))

    def _answer(
        self, critter: Critter, program: Program, pc: int, reason: int, takes_notes: bool = True
    ) -> None:
        if reason != op.PAUSED:
            raise program.error(pc, reason)
        request = program.requests[program.code[pc]["low"]]
        if request.kind == "note":
            if takes_notes and (recording := critter.row.recording) is not None:
                recording.note(
                    request.event, *[read_argument(program, it, critter.row) for it in request.arguments]
                )
            return
        if request.message:
            serve_mail(self, critter, program, request)
            return
        if critter.id not in self.roster.kept:
            self.roster.keep(critter)
        serve(program, request, critter, critter.row, critter.row.actions)

    def _in_turn(self, critter: Critter, work: Callable[[], object]) -> None:
        try:
            try:
                self.current = critter
                work()
            finally:
                self.current = None
        except BaseException as error:
            self._abandon_turn(critter, error)
        self.board.header.scent = layout.NOT_SMELLED

    def _abandon_turn(self, critter: Critter, error: BaseException) -> None:
        header = self.board.header
        header.pc = layout.END_TURN
        if not _is_mutants_own(critter, error):
            error.add_note(f"in the turn of {critter!r}, in step {header.steps + 1}")
            self.failure = self.failure or error
            header.last_step = 0
        try:
            self.halt(critter)
        except Exception as second:
            self.failure = self.failure or second


def _is_mutants_own(critter: Critter, error: BaseException) -> bool:
    """A mutation may well divide by zero. That costs the mutant its turn, and is no fault of the author's."""
    return critter.is_mutant and isinstance(error, TickError)
