"""Worlds: actors, a clock and a seed, stepped by hand or a set number of times."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import count
from random import Random
from typing import TYPE_CHECKING, Any, TypeVar

from bt_critters.base.errors import Error, suggest
from bt_critters.base.files import PathLike, write_atomically
from bt_critters.base.interrupts import on_first_interrupt
from bt_critters.base.numbers import whole, whole_seed
from bt_critters.language.time import FLICKS_PER_UNIT, to_flicks
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.pulses import Processor, Pulse, Pulses
from bt_critters.worlds.turns import ACT, THINK, Turns, call_each, run_calls

if TYPE_CHECKING:
    from bt_critters.agents.blackboard import Blackboard
    from bt_critters.agents.space.space import Space
    from bt_critters.agents.tree import Tree
    from bt_critters.worlds.population import NativePopulation
    from bt_critters.worlds.tree_groups import TreeGroups

AnyActor = TypeVar("AnyActor", bound=Actor)
Convert = Callable[[Any], Any]
Listener = Callable[[Any], object]

EVENTS = ("step_started", "think_done", "act_done", "step_done", "actor_added", "actor_removed")
_ALREADY_STEPPING = "this world is already in a step; a leaf or module cannot step its own world"


class World:
    """In each step, due pulses run, all actors think, all act, and then queued births and removals happen.

    A subclass with a turn order of its own overrides `step`, and wraps each one in `with self.stepping():`.
    One whose actors run in native code sets `native_population`.
    Set `start_date` to the date at time 0, to use dates. A unit of time is then a second.
    Actors' trees that have its position variable are in `space`, which is made when a tree first needs one.
    """

    start_date: datetime | None = None
    space: Space | None = None

    def __init__(self, *, seed: int | None = None, dt: float = 1, space: Space | None = None) -> None:
        if space is not None:
            self.space = space
        self.seed = int.from_bytes(os.urandom(4)) if seed is None else whole_seed(seed)
        self.step_count = 0
        self.is_stepping = False
        self.is_running = False
        self._step_flicks = to_flicks(dt)
        if not self._step_flicks:
            raise Error(f"a world's dt must be above 0, not {dt!r}")
        self._actors: dict[int, Actor] = {}
        self._by_name: dict[str, Actor] = {}
        self._has_listed_names = False
        self._next_id = 1
        self.native_population: NativePopulation | None = None
        self.actor_turns = Turns(self._actors)
        self.pulse_calendar = Pulses(self._step_flicks)
        self._arriving: dict[int, Actor] = {}
        self._departing: dict[int, Actor] = {}
        self._queued: deque[Callable[[], object]] = deque()
        self._listeners: dict[str, list[Listener]] = {}
        self._stop_asked = False

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self._actors):,} actors at step {self.step_count:,}>"

    def __contains__(self, actor: Actor) -> bool:
        """False from the moment of `remove`, even while that is queued."""
        if actor.world is not self:
            return False
        if (population := self.native_population) and isinstance(actor, population.member_class):
            return population.is_alive(actor)
        return id(actor) not in self._departing

    @cached_property
    def random(self) -> Random:
        """The world's seeded stream, which a saved world keeps."""
        return Random(self.seed)

    @property
    def dt(self) -> float:
        return self._step_flicks / FLICKS_PER_UNIT

    @property
    def now(self) -> float:
        """Simulated time. Within a pulse, it is the time at which that pulse was due."""
        return self._clock / FLICKS_PER_UNIT

    @property
    def current_date(self) -> datetime:
        """`now` as a date. It is in UTC if `start_date` has a time zone."""
        return self._date_at_zero() + timedelta(seconds=self.now)

    def _date_at_zero(self) -> datetime:
        if not isinstance(self.start_date, datetime):
            raise Error("this world has no dates", "set world.start_date to the datetime at time 0")
        # Within a time zone, Python counts by the wall clock, which jumps twice a year.
        return self.start_date.astimezone(UTC) if self.start_date.tzinfo else self.start_date

    @property
    def actors(self) -> Sequence[Actor]:
        """The actors, in turn order."""
        return [
            *self.actor_turns.order(),
            *(self.native_population.members if self.native_population else ()),
        ]

    @property
    def next_actor_id(self) -> int:
        return self.native_population.next_id if self.native_population else self._next_id

    @next_actor_id.setter
    def next_actor_id(self, number: int) -> None:
        if self.native_population:
            self.native_population.next_id = number
        self._next_id = number

    @property
    def processors(self) -> dict[str, Processor]:
        """What pulses can call, by name. Each is called as `processor(world, actor, **data)`."""
        return self.pulse_calendar.processors

    @property
    def pulses(self) -> list[Pulse]:
        """The pending pulses, in the order in which they will run."""
        return sorted(pulse for pulse in self.pulse_calendar if pulse.actor is None or pulse.actor in self)

    @cached_property
    def tree_groups(self) -> TreeGroups:
        from bt_critters.worlds.tree_groups import TreeGroups

        return TreeGroups()

    def group_of(self, tree: Tree, name: str = "shared") -> Blackboard:
        """The group of this name that the tree's actors are in, in this world, unless given another."""
        return self.tree_groups.of(tree, name)

    def actors_with_modules(self) -> list[Actor]:
        """With a native population, this can be far quicker than going through `actors`."""
        natives = self.native_population.members_with_state() if self.native_population else ()
        return [actor for actor in (*self.actor_turns.order(), *natives) if actor.modules]

    def actor(self, name: str | int) -> Actor:
        """The actor with this id, or the first with this name."""
        if (actor := self.find_actor(name)) is None:
            fix = suggest(str(name), (actor.name for actor in self.actors), "add it first")
            raise Error(f"this world has no actor `{name}`", fix)
        return actor

    def find_actor(self, name: str | int) -> Actor | None:
        found = self._named(name) if isinstance(name, str) else self._actors.get(name)
        return self.native_population.find(name) if found is None and self.native_population else found

    def add(self, actor: AnyActor) -> AnyActor:
        """Take in an actor and return it. During a step, it arrives when the step ends."""
        if not isinstance(actor, Actor):
            raise Error(f"a world holds actors, not {actor!r:.60}", "put modules on a bt.Actor()")
        if self.native_population and isinstance(actor, self.native_population.member_class):
            raise Error(f"{actor!r} cannot join a world again", "add a new one with its tree")
        if id(actor) in self._arriving or (actor.world is not None and id(actor) not in self._departing):
            raise Error(f"actor {actor.label} is already in a world", "remove it from there first")
        self._arriving[id(actor)] = actor
        self.between_steps(partial(self._admit, actor))
        return actor

    def remove(self, actor: Actor) -> None:
        """Take an actor out. During a step it has no further turn, and leaves when the step ends.

        Removing an actor that is not in this world does nothing, so two may kill the same one.
        """
        self._arriving.pop(id(actor), None)
        if actor not in self:
            return
        if self.native_population and isinstance(actor, self.native_population.member_class):
            self.native_population.remove(actor)
            return
        self._departing[id(actor)] = actor
        if self.is_stepping:
            self.actor_turns.silence(actor)
        self.between_steps(partial(self._dismiss, actor))

    def between_steps(self, change: Callable[[], object]) -> None:
        """Call `change` now, or when the step ends if one is under way."""
        if self.is_stepping or self._queued:
            self._queued.append(change)
        else:
            change()

    def schedule(
        self,
        processor: str | Processor,
        actor: Actor | None = None,
        /,
        *,
        after: float | timedelta | None = None,
        at: float | datetime | None = None,
        **data: Any,
    ) -> None:
        """Call a processor `after` a while or `at` a time, as the first step that reaches it starts.

        Give its name in `processors`, or the function, which is then registered under its own name.
        """
        if callable(processor):
            processor = self.pulse_calendar.register(processor)
        if isinstance(at, datetime):
            start = self._date_at_zero()
            if (at.tzinfo is None) != (start.tzinfo is None):
                raise Error(
                    "only one of `at` and world.start_date has a time zone", "give both one, or neither"
                )
            at = max((at - start).total_seconds(), 0)
        if isinstance(after, timedelta):
            after = after.total_seconds()
        if at is not None and after is None:
            due = to_flicks(at, "`at`")
        elif after is not None and at is None:
            due = self._clock + to_flicks(after, "`after`")
        else:
            raise Error("give a pulse either `after` or `at`")
        if due <= self._clock:
            raise Error(f"the pulse `{processor}` must be due later than now, which is {self.now:g}")
        self.pulse_calendar.add(due, processor, actor, data)

    def on(self, event: str, listener: Listener) -> Callable[[], None]:
        """Call `listener` with the world, or the actor that came or went. Returns a way to end this."""
        if event not in EVENTS:
            raise Error(f"there is no event `{event}`", suggest(event, EVENTS))
        self._listeners[event] = [*self._listeners.get(event, ()), listener]

        def stop_listening() -> None:
            self._listeners[event] = [other for other in self._listeners[event] if other is not listener]

        return stop_listening

    def has_listeners(self, event: str) -> bool:
        return bool(self._listeners.get(event))

    def emit(self, event: str, subject: object) -> None:
        for listener in self._listeners.get(event, ()):
            listener(subject)

    def start(self) -> None:
        """Step until `stop` is called."""
        self.run(None)

    def run(self, steps: int | None) -> None:
        """Take so many steps, unless `stop` is called first."""
        with self._running():
            for _ in count() if steps is None else range(whole(steps, "the number of steps", 0)):
                if self._stop_asked:
                    break
                self.step()

    def stop(self) -> None:
        """Make `start` return once the current step has ended."""
        self._stop_asked = self.is_running

    def step(self, n: int = 1) -> None:
        """Take `n` steps, each of length `dt`."""
        if isinstance(n, float):
            raise Error(f"step() takes a number of steps, not {n!r}", "give their length as World(dt=...)")
        steps = whole(n, "the number of steps", 0)
        if self.native_population:
            self._step_with(self.native_population, self.step_count + steps)
            return
        for _ in range(steps):
            with self.stepping():
                self.think()
                self.act()

    def think(self) -> None:
        """The first half of a step. Called alone, it leaves the clock as it is."""
        self._run_phase(THINK, "think_done")

    def act(self) -> None:
        """The second half of a step."""
        self._run_phase(ACT, "act_done")

    def save(self, path: PathLike, encode: Convert | None = None) -> None:
        """Write the whole world as JSON for `load_world`. `encode` turns any other object into data."""
        from bt_critters.worlds.saving.writing import saved_text

        write_atomically(path, saved_text(self, encode))

    def own_attributes(self) -> frozenset[str]:
        """For saving: those that the framework keeps, as against a subclass or the host."""
        native = self.native_population.world_attributes if self.native_population else ()
        return frozenset({*vars(World(seed=0)), "random", "tree_groups", *native})

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """All of a step but the turns: its events, the count, due pulses and queued changes."""
        if self.is_stepping:
            raise Error(_ALREADY_STEPPING)
        self.emit("step_started", self)
        with self._queueing():
            self.step_count += 1
            try:
                self.pulse_calendar.run_due(self)
                yield
            finally:
                # Whatever went wrong, the population's clock must stay the world's.
                if self.native_population:
                    self._take_turns(self.native_population)
        self.emit("step_done", self)
        if self.native_population:
            self.native_population.raise_failure()

    @property
    def _clock(self) -> int:
        due = self.pulse_calendar.due_now
        return self.step_count * self._step_flicks if due is None else due

    def _named(self, name: str) -> Actor | None:
        found = self._by_name.get(name)
        if found is not None and found.name == name and found.world is self:
            return found
        # Within a step one search is enough, however many ask for an actor that has gone.
        if not (self.is_stepping and self._has_listed_names):
            self._has_listed_names = True
            self._by_name = {actor.name: actor for actor in reversed(self._actors.values())}
        return self._by_name.get(name)

    def _step_with(self, population: NativePopulation, last: int) -> None:
        """Ctrl-C is raised when its step ends. Steps that no Python could observe are taken in runs."""
        if self.is_stepping:
            raise Error(_ALREADY_STEPPING)
        if self.step_count < last:
            population.prepare()
        interrupts: list[KeyboardInterrupt] = []

        def stop_soon() -> None:
            interrupts.append(KeyboardInterrupt())
            population.stop_soon()

        with on_first_interrupt(stop_soon):
            while self.step_count < last and not interrupts:
                with population.lock:
                    self._advance(population, last)
        if interrupts:
            raise interrupts[0]

    def _advance(self, population: NativePopulation, last: int) -> None:
        if (
            population.needs_python
            or self._actors
            or self.pulse_calendar.heap
            or any(self._listeners.values())
        ):
            with self.stepping():
                self.think()
                self._take_turns(population)
                self.act()
        else:
            self.step_count = population.run_alone(last)
            population.raise_failure()

    def _take_turns(self, population: NativePopulation) -> None:
        is_listened_to = self.has_listeners("actor_added") or self.has_listeners("actor_removed")
        population.take_turns(self.step_count, is_listened_to)

    def _run_phase(self, phase: int, event: str) -> None:
        if not self.is_stepping:
            if self.native_population and self.native_population.members:
                kind = self.native_population.member_class.__name__
                raise Error(
                    f"a {kind} takes its turn whole, so think() and act() would skip it", "call step()"
                )
            with self._queueing():
                return self._run_phase(phase, event)
        run_calls(self.actor_turns.calls(phase, self._departing.values()), self)
        return self.emit(event, self)

    @contextmanager
    def _queueing(self) -> Iterator[None]:
        self.is_stepping, self._has_listed_names = True, False
        try:
            yield
        finally:
            self.is_stepping = False
            call_each(iter(lambda: self._queued.popleft() if self._queued else None, None))

    @contextmanager
    def _running(self) -> Iterator[None]:
        if self.is_running:
            raise Error("this world is already running")
        self.is_running = True
        try:
            yield
        finally:
            self.is_running = self._stop_asked = False

    def _admit(self, actor: Actor) -> None:
        if self._arriving.pop(id(actor), None) is None:
            return
        number = self.next_actor_id
        self.next_actor_id = number + 1
        self._actors[number] = actor
        self.actor_turns.admit(actor)
        actor.join_world(self, number)
        self.emit("actor_added", actor)

    def _dismiss(self, actor: Actor) -> None:
        del self._actors[actor.id or 0]
        self.actor_turns.dismiss(actor)
        try:
            actor.leave_world()
        finally:
            del self._departing[id(actor)]
        self.emit("actor_removed", actor)


class FiniteWorld(World):
    """`start` runs until `step_count` reaches `steps`."""

    def __init__(
        self, steps: int, *, seed: int | None = None, dt: float = 1, space: Space | None = None
    ) -> None:
        super().__init__(seed=seed, dt=dt, space=space)
        self.steps = whole(steps, "the number of steps", 0)

    def start(self) -> None:
        self.run(max(0, self.steps - self.step_count))
