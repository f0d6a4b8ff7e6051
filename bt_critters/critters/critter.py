"""One critter, as an Actor."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from bt_critters.agents.rows.agent import RowAgent
from bt_critters.agents.tracing.trace import Trace
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, suggest
from bt_critters.base.numbers import whole
from bt_critters.compiler.machine.opcodes import RANDOM
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.linking import acting, sensing
from bt_critters.critters.limits import SLOT_RANGE
from bt_critters.critters.mail import post
from bt_critters.critters.reprogramming import follow
from bt_critters.critters.row import CritterRow
from bt_critters.critters.rules.header import MAX_ATTRIBUTE
from bt_critters.critters.rules.words import ACTIONS, MAX_POSTURE, POSTURE, SENSORS
from bt_critters.language.status import Status
from bt_critters.language.time import FLICKS_PER_UNIT
from bt_critters.worlds.actor import Actor

if TYPE_CHECKING:
    from collections.abc import Mapping

    from bt_critters.agents.blackboard import Blackboard
    from bt_critters.critters.engine import Engine
    from bt_critters.critters.genetics.genomes import Genome

_INSTEAD = {
    "tick": "use world.step(), which gives each its turn",
    "reset": "remove it, and use add_critter(critter.tree, x, y)",
    "reseed": "pass `seed` to its world",
    "snapshot": "use world.save()",
    "copy": "keep its id, or use add_critter(critter.tree, x, y)",
}


class _Field:
    """A read-only number from the critter's row."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, critter: Critter, owner: type) -> int:
        return self if critter is None else getattr(critter.row.fields, self._name)  # type: ignore[no-any-return]

    def __set__(self, critter: Critter, value: int) -> None:
        raise Error(
            f"a critter's `{self._name}` changes only by the world's rules; see set_memory() and set_bonus()"
        )


class Critter(RowAgent, Actor):
    """A view of one critter, from `world.critters` or `world.add_critter`. A dead one can still be read.

    It is what its tree's Python leaves get as their agent. In its turn, its modules think, then its program
    runs, and then its modules act.
    """

    _noun, _instead = "a critter", _INSTEAD
    id: int
    x, y, direction, size, energy, posture, offense, defense = (_Field() for _ in range(8))
    memsize, generation, eaten, served = (_Field() for _ in range(4))

    def __init__(self, engine: Engine, number: int, row: int) -> None:
        super().__init__()
        # `row` is for the package's own use.
        self.id, self.world, self.row = number, engine.world, CritterRow(engine.board, number, row)
        self._trace = self._context = self.attachments = None
        self._engine = engine

    def __setattr__(self, name: str, value: Any) -> None:
        """What the host sets on a critter must last, so the object is then kept for its life."""
        is_the_hosts = "_engine" in vars(self) and (name[0] != "_" or name not in vars(self))
        super().__setattr__(name, value)
        if is_the_hosts:
            self._keep()

    def __repr__(self) -> str:
        where = f"at ({self.x}, {self.y})" if self.alive else "dead"
        return f"<Critter {self.label} of {self.species!r}, {where}>"

    @property
    def species(self) -> str:
        return self._engine.board.library.species[self.row.entry.family.species]

    @property
    def alive(self) -> bool:
        return self.energy > 0

    @property
    def age(self) -> int:
        """How many turns it has had."""
        return int(self.row.fields.clock) // FLICKS_PER_UNIT

    @property
    def memory(self) -> list[int]:
        """A copy of all its memory slots."""
        return [
            *self.row.cells[layout.FIRST_SLOT : layout.LAST_RULE].tolist(),
            *self.row.free_memory.tolist(),
        ]

    @property
    def program(self) -> str:
        """Its rules, or its tree's YAML."""
        return self.row.entry.genome.text

    @property
    def genome(self) -> Genome:
        """Its compiled program, which `add_critter` takes as it is."""
        return self.row.entry.genome

    @property
    def is_mutant(self) -> bool:
        """Whether its program differs from the one that was loaded."""
        return self.row.entry.genome is not self.row.entry.family.ancestor

    @property
    def tree(self) -> Tree:
        """The tree that it was made from, or else one of its program. Reloading it is as `reprogram`."""
        entry, genome = self.row.entry, self.genome
        followers = entry.followers or follow(
            self._engine, entry, Tree(genome.definition, genome.host.leaves, genome.host.functions)
        )
        return followers.tree

    @property
    def last_rule(self) -> int | None:
        """The number, from 1, of the latest rule whose command ran."""
        return self.row.fields.last_rule or None

    @property
    def last_rule_text(self) -> str | None:
        return self.row.entry.genome.rule_text(self.last_rule) if self.last_rule else None

    @property
    def blackboard(self) -> Blackboard:
        return self.row.blackboard

    @property
    def shared(self) -> Blackboard:
        return self.groups["shared"]

    @property
    def groups(self) -> Mapping[str, Blackboard]:
        """Each group is common to all that descend from the same loaded tree."""
        return self.row.entry.family.groups

    @property
    def is_idle(self) -> bool:
        """Whether nothing is running, and no clean-up is owed."""
        return not (self.alive and self.row.fields.is_running)

    @property
    def context(self) -> Any:
        """For the host's leaves. It is the critter itself unless set, and is not inherited."""
        return self if self._context is None else self._context

    @context.setter
    def context(self, context: Any) -> None:
        self._context = context

    def tick(self, dt: float = 1) -> Status:
        self._refuse("tick")

    def reset(self) -> None:
        self._refuse("reset")

    def send(self, event: str, /, **fields: Any) -> None:
        """Send an event to its program, and to those of its modules' trees that declare it."""
        with self._engine.lock:
            # Its own clean-up may send it one as it dies.
            if self._engine.current is not self:
                self._check_alive()
            if (program := self.genome.program) and event in program.plan.queues:
                post(self._engine, self, program, event, fields)
                for tree in self.trees_hearing(event):
                    tree.send(event, **fields)
            else:
                super().send(event, **fields)

    def known_events(self) -> list[str]:
        return [*self.genome.definition.events, *super().known_events()]

    def halt(self) -> None:
        """As `Agent.halt`. A clean-up's own actions, such as `forward`, wait for the critter's turn."""
        if self._engine.current is self:
            raise Error("a leaf cannot halt the critter whose turn it is; use world.between_steps(...)")
        if self.alive:
            self._engine.halt(self)

    def sense(self, sensor: str, *arguments: int) -> int:
        """Read any of its program's sensors, such as `sense("ahead", 2)`."""
        if SENSORS.get(sensor) != len(arguments):
            known = ", ".join(f"{name} takes {count}" for name, count in SENSORS.items())
            raise Error(f"there is no sensor `{sensor}` with {len(arguments)} arguments; {known}")
        argument = whole(arguments[0], f"the argument of `{sensor}`", *SLOT_RANGE) if arguments else 0
        return self._run_direct(sensing(sensor, argument))

    def nearby(self, direction: int) -> int:
        return self._run_direct(sensing("nearby", whole(direction, "a direction") % 6))

    def ahead(self, distance: int) -> int:
        return self._run_direct(sensing("ahead", whole(distance, "a distance", *SLOT_RANGE)))

    def smell(self) -> int:
        return self._run_direct(sensing("smell", 0))

    def do(self, action: str, amount: int = 0) -> Status:
        """Take the turn's one action from a leaf or a module. The answer is the one that `do:` gets."""
        if self._engine.current is not self:
            raise Error(
                "a critter acts only in its own turn; call do() from its leaf or module, or use drive()"
            )
        return (
            Status(self._run_direct(acting(*_checked(action, amount), forced=False)))
            if self.alive
            else Status.FAILURE
        )

    def drive(self, action: str, amount: int = 0) -> None:
        """Have it take this action on its next turn, as a rule would, in place of running its program."""
        self._check_alive()
        self.row.order = _checked(action, amount)
        self._keep()

    def set_memory(self, slot: int, value: int) -> None:
        """Write its posture, which is slot 6, or a later slot. A bool is stored as 1 or 0."""
        value = int(value) if isinstance(value, bool) else value
        slot = whole(slot, "a writable slot", POSTURE, self.memsize - 1)
        if slot == POSTURE:
            self.row.fields.posture = whole(value, "a posture", 0, MAX_POSTURE)
        else:
            self.row.free_memory[slot - layout.FIXED_SLOTS] = whole(value, "a slot's value", *SLOT_RANGE)

    def set_bonus(self, *, offense: int | None = None, defense: int | None = None) -> None:
        """Add this much to what it was born with, in place of any earlier bonus. It is not inherited."""
        fields = self.row.fields
        for name, bonus in (("offense", offense), ("defense", defense)):
            if bonus is not None:
                base = getattr(fields, name) - getattr(fields, f"{name}_bonus")
                total = min(max(base + whole(bonus, f"the {name} bonus"), 1), MAX_ATTRIBUTE)
                setattr(fields, name, total)
                setattr(fields, f"{name}_bonus", total - base)

    def pause_trace(self, is_paused: bool) -> None:
        """Leave its turns out of its trace from the next step on, or stop doing so."""
        super().pause_trace(is_paused)
        if self.is_traced:
            self._record_to(None if is_paused else self._trace)

    def _register(self, number: int) -> int:
        return int(self.row[number])

    def _stream(self) -> tuple[Any, int]:
        return self.row.cells.view("uint64"), RANDOM

    def _start_trace(self, history: int | None) -> Trace:
        self._check_alive()
        trace = Trace(self.genome.traced.program.plan, history, partial(self._record_to, None))
        self._record_to(trace)
        return trace

    def _check_alive(self) -> None:
        if not self.alive:
            raise Error(f"critter {self.label} is dead")

    def _run_direct(self, code: bytes) -> int:
        self._check_alive()
        return self._engine.run_direct(self.row.start, code)

    def _record_to(self, trace: Trace | None) -> None:
        def switch() -> None:
            if self.alive:
                self.row.record_to(trace)
                self._keep()

        self._engine.world.between_steps(switch)

    def _keep(self) -> None:
        self._engine.roster.keep(self)

    def modules_changed(self) -> None:
        super().modules_changed()
        self._keep()

    def add(self, module: Any) -> Any:
        self._keep()
        return super().add(module)


def _checked(action: str, amount: int) -> tuple[str, int]:
    if not isinstance(action, str) or action not in ACTIONS:
        raise Error(f"there is no action `{action}`; {suggest(str(action), ACTIONS)}")
    return action, whole(amount, "an amount", *SLOT_RANGE)
