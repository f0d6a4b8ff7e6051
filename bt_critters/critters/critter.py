"""One critter, as an Actor."""

from __future__ import annotations

import random
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from bt_critters.agents.random_stream import AgentRandom
from bt_critters.agents.tracing import DEFAULT_HISTORY, Trace
from bt_critters.base.errors import Error, suggest
from bt_critters.base.numbers import whole
from bt_critters.compiler.arithmetic import next_random_state, random_bits
from bt_critters.compiler.machine.opcodes import RANDOM
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.linking import acting, sensing
from bt_critters.critters.limits import SLOT_RANGE
from bt_critters.critters.rules.header import MAX_ATTRIBUTE
from bt_critters.critters.rules.words import ACTIONS, MAX_POSTURE, POSTURE, SENSORS
from bt_critters.critters.variables import Variables
from bt_critters.language.status import Status
from bt_critters.language.time import FLICKS_PER_UNIT
from bt_critters.worlds.actor import Actor

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.agents.tree import Tree
    from bt_critters.critters.genetics.genomes import Genome
    from bt_critters.critters.world import CritterWorld


class _Field:
    """A read-only number from the critter's row."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, critter: Critter, owner: type) -> int:
        return self if critter is None else getattr(critter._fields, self._name)  # type: ignore[no-any-return]

    def __set__(self, critter: Critter, value: int) -> None:
        raise Error(
            f"a critter's `{self._name}` changes only by the world's rules; see set_memory() and set_bonus()"
        )


class Critter(Actor):
    """A view of one critter, from `world.critters` or `world.add_critter`. A dead one can still be read.

    It is what its tree's Python leaves get as their agent. In its turn, its modules think, then its program
    runs, and then its modules act.
    """

    id: int
    x, y, direction, size, energy, posture, offense, defense = (_Field() for _ in range(8))
    memsize, generation, eaten, served = (_Field() for _ in range(4))
    dt = 1.0

    def __init__(self, world: CritterWorld, number: int, row: int) -> None:
        super().__init__()
        self._board = world._board
        self.id, self._last_row, self._era = number, row, self._board.era
        self._remains: NDArray[Any] | None = None
        self._entry = self._runs = self._board.library.entries[self._fields.program]
        self._actions: dict[int, Any] = {}
        self._trace: Trace | None = None
        self._recording: Trace | None = None
        self._order: tuple[str, int] | None = None
        self._context: Any = None
        self.world = world
        self._home = world

    def __setattr__(self, name: str, value: Any) -> None:
        """What the host sets on a critter must last, so the object is then kept for its life."""
        super().__setattr__(name, value)
        if name[0] != "_" and "_home" in vars(self):
            self._keep()

    def __repr__(self) -> str:
        where = f"at ({self.x}, {self.y})" if self.alive else "dead"
        return f"<Critter {self.label} of {self.species!r}, {where}>"

    def __reduce__(self) -> NoReturn:
        raise Error(
            "a critter cannot be copied or pickled; keep its id, or use add_critter(critter.tree, x, y)"
        )

    @property
    def species(self) -> str:
        return self._board.library.species[self._entry.strain.species]

    @property
    def alive(self) -> bool:
        return self.energy > 0

    @property
    def age(self) -> int:
        """How many turns it has had."""
        return int(self._fields.clock) // FLICKS_PER_UNIT

    @property
    def now(self) -> float:
        """Its tree's clock, which is its age."""
        return float(self.age)

    @property
    def memory(self) -> list[int]:
        """A copy of all its memory slots."""
        cells, start = self._cells, self._memory_start
        fixed: list[int] = cells[layout.FIRST_SLOT : layout.LAST_RULE].tolist()
        return fixed + list(cells[start : start + self.memsize - layout.FIXED_SLOTS].tolist())

    @property
    def program(self) -> str:
        """Its rules, or its tree's YAML."""
        return self._entry.genome.text

    @property
    def genome(self) -> Genome:
        """Its compiled program, which `add_critter` takes as it is."""
        return self._entry.genome

    @property
    def is_mutant(self) -> bool:
        """Whether its program differs from the one that was loaded."""
        return self._entry.genome is not self._entry.strain.ancestor

    @property
    def tree(self) -> Tree:
        return self._entry.genome.tree

    @property
    def last_rule(self) -> int | None:
        """The number, from 1, of the latest rule whose command ran."""
        return self._fields.last_rule or None

    @property
    def last_rule_text(self) -> str | None:
        return self._entry.genome.rule_text(self.last_rule) if self.last_rule else None

    @property
    def blackboard(self) -> Variables:
        return Variables(
            self._entry.genome.program, False, lambda: self._cells[self._runs.genome.registers :]
        )

    @property
    def shared(self) -> Variables:
        """The variables common to all that descend from the same loaded tree."""
        return self._board.library.variables_of(self._entry.strain)

    @property
    def context(self) -> Any:
        """For the host's leaves. It is the critter itself unless set, and is not inherited or saved."""
        return self if self._context is None else self._context

    @context.setter
    def context(self, context: Any) -> None:
        self._context = context

    @property
    def random(self) -> random.Random:
        """The stream that its program draws from."""
        return AgentRandom(self._random_bits)

    def sense(self, sensor: str, *arguments: int) -> int:
        """Read any of its program's sensors, such as `sense("ahead", 2)`."""
        if SENSORS.get(sensor) != len(arguments):
            known = ", ".join(f"{name} takes {count}" for name, count in SENSORS.items())
            raise Error(f"there is no sensor `{sensor}` with {len(arguments)} arguments; {known}")
        argument = whole(arguments[0], f"the argument of `{sensor}`", *SLOT_RANGE) if arguments else 0
        return self._errand(sensing(sensor, argument))

    def nearby(self, direction: int) -> int:
        return self._errand(sensing("nearby", whole(direction, "a direction") % 6))

    def ahead(self, distance: int) -> int:
        return self._errand(sensing("ahead", whole(distance, "a distance", *SLOT_RANGE)))

    def smell(self) -> int:
        return self._errand(sensing("smell", 0))

    def do(self, action: str, amount: int = 0) -> Status:
        """Take the turn's one action from a leaf or a module. The answer is the one that `do:` gets."""
        if self._home._engine.current is not self:
            raise Error(
                "a critter acts only in its own turn; call do() from its leaf or module, or use drive()"
            )
        return (
            Status(self._errand(acting(*_checked(action, amount), forced=False)))
            if self.alive
            else Status.FAILURE
        )

    def drive(self, action: str, amount: int = 0) -> None:
        """Have it take this action on its next turn, as a rule would, in place of running its program."""
        self._check_alive()
        self._order = _checked(action, amount)
        self._rehost()

    def set_memory(self, slot: int, value: int) -> None:
        """Write its posture, which is slot 6, or a later slot. A bool is stored as 1 or 0."""
        value = int(value) if isinstance(value, bool) else value
        slot = whole(slot, "a writable slot", POSTURE, self.memsize - 1)
        if slot == POSTURE:
            self._fields.posture = whole(value, "a posture", 0, MAX_POSTURE)
        else:
            self._cells[self._memory_start + slot - layout.FIXED_SLOTS] = whole(
                value, "a slot's value", *SLOT_RANGE
            )

    def set_bonus(self, *, offense: int | None = None, defense: int | None = None) -> None:
        """Add this much to what it was born with, in place of any earlier bonus. It is not inherited."""
        fields = self._fields
        for name, bonus in (("offense", offense), ("defense", defense)):
            if bonus is not None:
                base = getattr(fields, name) - getattr(fields, f"{name}_bonus")
                total = min(max(base + whole(bonus, f"the {name} bonus"), 1), MAX_ATTRIBUTE)
                setattr(fields, name, total)
                setattr(fields, f"{name}_bonus", total - base)

    @property
    def is_traced(self) -> bool:
        return self._trace is not None and self._trace.active

    def trace(self, history: int | None = DEFAULT_HISTORY) -> Trace:
        """Record its turns from the next step on. Other critters run as fast as before."""
        self._check_alive()
        if not self.is_traced:
            plan = self._entry.genome.traced.program.plan
            later = self._home.between_steps
            self._trace = Trace(plan, history, partial(later, partial(self._record_to, None)))
            later(partial(self._record_to, self._trace))
        assert self._trace is not None
        return self._trace

    def pause_trace(self, is_paused: bool) -> None:
        """Leave its turns out of its trace from the next step on, or stop doing so."""
        if self.is_traced:
            self._home.between_steps(partial(self._record_to, None if is_paused else self._trace))

    def explain(self) -> str:
        """Why its latest turn did this and not that, with the values that decided. Needs `trace()` first."""
        if self._trace is None:
            raise Error("explain() reads the trace; call critter.trace() before the step")
        return self._trace.explain()

    @property
    def _row(self) -> int:
        if self._era != self._board.era:
            self._era, self._last_row = self._board.era, self._home._engine.roster.row_of(self.id) or 0
        return self._last_row

    @property
    def _cells(self) -> NDArray[Any]:
        return self._board.cells[self._row :] if self._remains is None else self._remains

    @property
    def _fields(self) -> Any:
        if self._remains is None:
            return self._board.fields(self._row)
        return layout.CritterFields.from_buffer(self._remains.data)

    @property
    def _memory_start(self) -> int:
        return self._runs.genome.registers + len(self._runs.genome.defaults)

    def _freeze(self) -> None:
        """Keep a copy of the row, which is about to be swept away."""
        self._remains = self._cells[: self._memory_start + self.memsize - layout.FIXED_SLOTS].copy()

    def _check_alive(self) -> None:
        if not self.alive:
            raise Error(f"critter {self.label} is dead")

    def _errand(self, code: bytes) -> int:
        self._check_alive()
        return self._home._engine.errand(self._row, code)

    def _record_to(self, trace: Trace | None) -> None:
        if self.alive:
            entry = self._entry
            if trace is not None:
                entry = self._board.library.entry(entry.strain, entry.genome.traced)
            self._board.run_as(self._row, entry)
            self._runs, self._recording = entry, trace
            self._rehost()

    def _keep(self) -> None:
        self._home._engine.roster.keep(self)

    def _rehost(self) -> None:
        """Its turn starts and ends in Python only while it has to."""
        self._fields.needs_python = bool(self.wiring.running or self._order or self._runs is not self._entry)
        self._keep()

    def modules_changed(self) -> None:
        super().modules_changed()
        self._rehost()

    def add(self, module: Any) -> Any:
        self._keep()
        return super().add(module)

    def _random_bits(self) -> int:
        cells = self._cells.view("uint64")
        cells[RANDOM] = state = next_random_state(int(cells[RANDOM]))
        return random_bits(state) >> 11


def _checked(action: str, amount: int) -> tuple[str, int]:
    if not isinstance(action, str) or action not in ACTIONS:
        raise Error(f"there is no action `{action}`; {suggest(str(action), ACTIONS)}")
    return action, whole(amount, "an amount", *SLOT_RANGE)
