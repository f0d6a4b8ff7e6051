"""Swaps an edited program in under living critters, as a reload does under agents."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING
from weakref import WeakSet

import numpy as np

from bt_critters.agents.migration.earlier import unfinished
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.migration import Migration, Report, carried_variables, misfit
from bt_critters.agents.rows.arrays import Array, label_numbers, label_texts
from bt_critters.agents.rows.blackboard import repoint
from bt_critters.agents.rows.moving import alike_rows, check_labels, move_actions, move_slots, retyped
from bt_critters.agents.rows.requests import halt_actions
from bt_critters.base.errors import Error
from bt_critters.compiler.clean_ups import ENTERED
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.plan import AFTER_HALT
from bt_critters.critters.genetics.genomes import default_cells, shares_text
from bt_critters.critters.kernel import layout
from bt_critters.critters.loading import CritterProgram, compile_critter
from bt_critters.language.nodes import shared_key
from bt_critters.language.status import RUNNING
from bt_critters.language.variables import FLOAT, TEXT

if TYPE_CHECKING:
    from collections.abc import Mapping

    from bt_critters.agents.tree import Tree
    from bt_critters.compiler.columns import Column
    from bt_critters.compiler.machine.program import Program
    from bt_critters.critters.engine import Engine
    from bt_critters.critters.genetics.library import Family, LoadedProgram


class Followers:
    """The critters that have one program, which follow the reloads of the tree that they were made from.

    Equal trees give one program. `tree` is the first, and `trees` has each that the host still holds.
    """

    groups: Mapping[str, object] = MappingProxyType({})

    def __init__(self, engine: Engine, entry: LoadedProgram, tree: Tree) -> None:
        self._engine, self._entry, self.tree = engine, entry, tree
        self.trees: WeakSet[Tree] = WeakSet()

    @contextmanager
    def reloading(self, edited: Tree) -> Iterator[Callable[[Report], list[Exception]]]:
        engine, entry = self._engine, self._entry
        with engine.lock:
            if entry.followers is not self or not engine.board.rows_with(entry).size:
                yield self._stop
            elif len(self.trees) > 1:
                raise Error(
                    "critters made from this tree and from an equal one have one program;"
                    " change it for them all with world.reprogram(critter, edited)"
                )
            else:
                (tree,) = self.trees
                yield partial(Reprogramming(engine, entry, edited).finish, tree)

    def _stop(self, _: Report) -> list[Exception]:
        if self._entry.followers is self:
            self._entry.followers = None
        return []


def follow(engine: Engine, entry: LoadedProgram, tree: Tree) -> Followers:
    followers = entry.followers = entry.followers or Followers(engine, entry, tree)
    if tree not in followers.trees:
        followers.trees.add(tree)
        tree.enrol(followers)
    return followers


class Reprogramming:
    """Gives `program`, as a new ancestor, to all that have `old`. Making it checks the edit.

    A critter first finishes any clean-up that the edit makes due. Until then it is `late`, and keeps `old`.
    """

    old: LoadedProgram
    new_number = -1

    def __init__(self, engine: Engine, old: LoadedProgram, program: CritterProgram) -> None:
        if engine.world.is_stepping:
            raise Error("a critter's program can change only between steps; use world.between_steps(...)")
        for earlier in engine.unfinished:
            if old.number in (earlier.old.number, earlier.new_number):
                raise earlier.refusal("change this program again")
        kept = [each for each in engine.roster.kept.values() if each.row.entry is old]
        genome = compile_critter(
            program,
            [old.genome.host.leaves, engine.code],
            functions=old.genome.host.functions,
            modules=[module for critter in kept for module in critter.running],
            energy_per_size=engine.board.header.energy_per_size,
        )
        self._engine, self.old, self._before, self._after = engine, old, old.genome, genome
        before, after, rows = old.genome.program, genome.program, engine.board.rows_with(old)
        self.count = len(rows)
        self._growth = (
            genome.registers + len(genome.defaults) - old.genome.registers - len(old.genome.defaults)
        )
        engine.board.check_room(0, self._growth * self.count)
        self._migration = before and Migration.between(before.plan, (after or genome.traced.program).plan)
        self._new_cells(rows, {})
        self._shared_cells()
        self.late: dict[int, str] = {}
        if before and before.shared and not (after and _share_alike(before, after)):
            for handover in self._handovers(rows).values():
                for node in handover.parting:
                    if RUNNING in before.plan.answers[node.children[-1].index]:
                        message = f"this edit changes the shared variables, and ends `{node.facts.heading}`"
                        raise Error(message, "for critters, make those two changes in separate edits")

    def finish(self, tree: Tree | None, report: Report) -> list[Exception]:
        """Make the change, and have the critters follow `tree`. Gives the errors of halts and clean-ups."""
        engine, old = self._engine, self.old
        failures = self._leave(engine.board.rows_with(old), report)
        family = self._load().family
        self._move(family, tree)
        if self.late:
            # Until they have moved, the old program's groups are the new one's.
            home, size = old.family.shared_at, len(self._shared_cells())
            if (
                self._before.program
                and self._after.program
                and _share_alike(self._before.program, self._after.program)
            ):
                self._keep_groups_at(family.shared_at)

            def catch_up(_: object) -> None:
                rows = engine.board.rows_with(old)
                busy = engine.board.table["id"][rows[self._switches(rows) != 0]].tolist()
                self.late = {number: self.late[number] for number in busy if number in self.late}
                errors = self._leave(self._ready(), Report())
                self._move(family, tree)
                if not self.late:
                    stop_listening()
                    engine.unfinished.remove(self)
                    values = old.family.cells()[:size].copy() if old.family.shared_at != home else ()
                    self._keep_groups_at(home)
                    old.family.cells()[: len(values)] = values
                if errors:
                    raise errors[0]

            stop_listening = engine.world.on("step_done", catch_up)
            engine.unfinished.append(self)
        return failures

    def refusal(self, job: str) -> Error:
        return unfinished([*self.late.values()], job)

    def _keep_groups_at(self, start: int) -> None:
        library, family = self._engine.board.library, self.old.family
        family.shared_at = start
        for entry in library.entries.values():
            if entry.family is family:
                library.records[entry.number].shared = start

    def _ready(self) -> Array:
        board = self._engine.board
        rows = board.rows_with(self.old)
        ready: Array = rows[~np.isin(board.table["id"][rows], [*self.late])]
        return ready

    def _switches(self, rows: Array) -> Array:
        program = self._before.program
        assert program
        assert program.plan.clean_up_switch is not None
        switches: Array = self._engine.board.cells[
            rows + program.first_slot + program.plan.clean_up_switch.number
        ]
        return switches

    def _leave(self, rows: Array, report: Report) -> list[Exception]:
        """Halt what has no place in the new program, and give the clean-ups that fall due a tick."""
        engine, program, failures = self._engine, self._before.program, list[Exception]()
        handovers = self._handovers(rows)
        for handover in dict.fromkeys(handovers.values()):
            report.add(handover)
        for number, handover in handovers.items():
            # Another's clean-up may have removed it.
            critter = engine.roster.find(number) if handover.halted or handover.parting else None
            if not (program and critter and critter.alive):
                continue
            row, was_running = critter.row, critter.row.fields.is_running
            failures += halt_actions(program, critter, row, row.actions, handover.halted)
            for node in handover.parting:
                if row[program.first_slot + node.slots[ENTERED, None]]:
                    cleared = program.plan.spans[node.index].slots
                    row.cells[program.first_slot :][cleared.start : cleared.stop] = 0
            # A clean-up that raises is not run again, so this ends.
            while handover.parting and critter.alive:
                try:
                    engine.clean_up(critter, AFTER_HALT)
                    if row.fields.is_running:
                        self.late[number] = handover.parting[0].facts.heading
                    row.fields.is_running |= was_running
                    break
                except Exception as error:
                    failures.append(error)
        return failures

    def _move(self, family: Family, tree: Tree | None) -> None:
        """Give the new program to all that are not late."""
        engine, old, genome = self._engine, self.old, self._after
        board, library = engine.board, engine.board.library
        critters = [
            it for it in engine.roster.made() if it.row.entry is old and it.alive and it.id not in self.late
        ]
        recordings = {each: each.row.recording for each in critters if each.row.recording is not None}
        for critter in recordings:
            critter.row.record_to(None)

        rows, new = self._ready(), library.entry(family, genome)
        cells = self._new_cells(rows, handovers := self._handovers(rows) if genome.program else {})
        board.splice(rows, layout.CRITTER_CELLS, cells.shape[1] - self._growth, cells.shape[1])
        rows, self.new_number = self._ready(), new.number
        board.cells[rows[:, None] + layout.CRITTER_CELLS + np.arange(cells.shape[1])] = cells
        for name, value in (("program", new.number), ("runs", new.number), ("last_rule", 0)):
            board.table[name][rows] = value
        library.records[old.number].alive -= len(rows)
        library.records[new.number].alive += len(rows)
        board.header.alive_cells += self._growth * len(rows)

        for critter in critters:
            critter.row.take_program(new)
            move_actions(handovers.get(critter.id), critter.row.actions)
            if (trace := critter.active_trace) is not None:
                trace.clear(genome.traced.program.plan)
            if critter in recordings:
                critter.row.record_to(recordings[critter])
        if not self.late:
            old.followers = None
        if tree:
            follow(engine, new, tree)

    def _load(self) -> LoadedProgram:
        """The new program's entry. Its family takes the shared values, unless others are using it."""
        library, old = self._engine.board.library, self.old
        shared = self._shared_cells()
        family = library.family(self._after, library.species[old.family.species])
        new = library.entry(family, self._after)
        # An equal program may be here already, but this one knows the file's latest lines.
        family.ancestor = new.genome = self._after
        others = {each.family for each in library.living() if each is not old}
        if family not in others:
            family.cells()[: shared.size] = shared
            if old.family not in others and family is not old.family:
                # A generator may be holding it.
                held, classes = vars(old.family).pop("groups", {}), self._after.group_classes
                kept = {name: board for name, board in held.items() if name in classes}
                for name, board in kept.items():
                    repoint(board, classes[name], family.cells)
                vars(family)["groups"] = MappingProxyType({**family.groups, **kept})
        return new

    def _slots(self, rows: Array) -> dict[int, Array]:
        """For each old slot, its cell in each of these rows."""
        cells, before = self._engine.board.cells, self._before.program
        return (
            {it.number: cells[rows + before.first_slot + it.number] for it in before.plan.slots}
            if before
            else {}
        )

    def _handovers(self, rows: Array) -> dict[int, Handover]:
        """By the critters' ids."""
        found: dict[int, Handover] = {}
        if migration := self._migration:
            ids = self._engine.board.table["id"][rows]
            for values, positions in alike_rows(migration.old.slots, self._slots(rows), np.arange(len(rows))):
                found |= dict.fromkeys(ids[positions].tolist(), migration.handover(values))
        return dict(sorted(found.items()))

    def _new_cells(self, rows: Array, handovers: Mapping[int, Handover]) -> Array:
        """For each row, its registers from CRITTER_CELLS on, and then its variables."""
        board, before, after = self._engine.board, self._before.program, self._after.program
        cells = np.zeros((len(rows), self._after.registers + len(self._after.defaults)), np.int64)
        variables = cells[:, self._after.registers :]
        variables[:] = self._after.defaults
        if before and after and (migration := self._migration):
            slots, alike = self._slots(rows), defaultdict(list)
            for position, number in enumerate(board.table["id"][rows].tolist() if handovers else ()):
                alike[handovers[number]].append(position)
            for slot in before.plan.slots:
                # A text that is left behind need not be one that the new program knows.
                if slot.type == TEXT and slot.number in migration.targets(migration.pairing.olds[slot.place]):
                    slots[slot.number] = self._relabelled(slots[slot.number])
            moves = [(handover, np.array(positions)) for handover, positions in alike.items()]
            move_slots(moves, slots, lambda number: cells[:, after.first_slot + number])
            starts = rows + board.library.programs["variables"][board.table["runs"][rows]]
            values = board.cells[starts[:, None] + np.arange(len(self._before.defaults))]
            self._carry(migration.variables, before.blackboard, values, after.blackboard, variables)
        return cells[:, layout.CRITTER_CELLS :]

    def _shared_cells(self) -> Array:
        before, after = self._before.program, self._after.program
        cells = np.array([default_cells(after, after.shared) if after else []], np.int64)
        if before and after:
            old = before.plan.definition.all_groups
            names = {
                shared_key(group, name): shared_key(group, source)
                for group, variables in after.plan.definition.all_groups.items()
                for name, source in carried_variables(old.get(group, ()), variables).items()
            }
            self._carry(names, before.shared, self.old.family.cells()[None], after.shared, cells)
        return cells.ravel()

    def _carry(
        self,
        names: Mapping[str, str],
        before: Mapping[str, Column],
        source: Array,
        after: Mapping[str, Column],
        target: Array,
    ) -> None:
        for name, old_name in names.items():
            old, new = before[old_name], after[name]
            values = source[:, old.cells.start : old.cells.stop]
            values = retyped(values.view(np.float64) if old.cell_type == FLOAT else values, old, new)
            check_labels(values, self._before.program.labels if self._before.program else (), new.variable)
            try:
                values = self._relabelled(values) if new.cell_type == TEXT else values
            except ValueFault as fault:
                raise misfit(new.variable, str(fault)) from None
            target[:, new.cells.start : new.cells.stop] = (
                values.view(np.int64) if new.cell_type == FLOAT else values
            )

    def _relabelled(self, numbers: Array) -> Array:
        before, after = self._before.program, self._after.program
        assert before
        assert after
        return label_numbers(label_texts(numbers, before.labels), after.labels)


def _share_alike(before: Program, after: Program) -> bool:
    """Whether the two can use one set of cells for their groups."""
    columns = [
        [(name, it.variable.type, it.cells) for name, it in each.shared.items()] for each in (before, after)
    ]
    return columns[0] == columns[1] and (not shares_text(before) or before.labels == after.labels)
