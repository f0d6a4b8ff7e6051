"""One agent: a blackboard, a clock, a random stream and a short row of numbers."""

from __future__ import annotations

import math
import random
import sys
import weakref
from _thread import allocate_lock
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from operator import getitem
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn

from bt_critters.agents.attachments import attachments_of, close_attachments
from bt_critters.agents.blackboard import Blackboard, copied_values, lent_to, set_loans, with_layout
from bt_critters.agents.contract import Context
from bt_critters.agents.groups import Group
from bt_critters.agents.migration.earlier import unfinished
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.migration import Migration, carried_values, first_values_for, moved
from bt_critters.agents.random_stream import AgentRandom
from bt_critters.agents.saving.held_trees import loaded_trees
from bt_critters.agents.saving.progress import Progress
from bt_critters.agents.sending import Inboxes, deliver
from bt_critters.agents.tracing.trace import DEFAULT_HISTORY, Trace
from bt_critters.base.errors import Error
from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.base.numbers import whole_seed
from bt_critters.compiler import life_cycle
from bt_critters.compiler.arithmetic import below, fraction, next_random_state, random_bits, stream_start
from bt_critters.compiler.blame import point_at
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.plan import AFTER_HALT, FOR_GOOD, Plan
from bt_critters.compiler.python.function import INTERRUPTED, TICKING
from bt_critters.language.nodes import Definition
from bt_critters.language.status import Status
from bt_critters.language.time import FLICKS_PER_UNIT, to_flicks

if TYPE_CHECKING:
    from bt_critters.agents.recording.recording import Recording
    from bt_critters.agents.space.space import Space
    from bt_critters.agents.ticking import AgentClasses
    from bt_critters.agents.tree import Tree
    from bt_critters.base.files import PathLike

_MAKING_A_QUEUE = allocate_lock()
_UNIT = float(FLICKS_PER_UNIT)


class Agent(Generic[Context]):
    """One character that follows a tree. `Tree.spawn` makes it, with its `blackboard` and `context`."""

    # Each tree has a subclass whose `tick` is that tree's compiled function.
    # `_dt` is the latest tick's argument, or TICKING or INTERRUPTED, so one comparison tests for all three.
    # While it owes clean-ups to an earlier tree, its class also derives from `parting.PartingAgent`.
    __slots__ = (
        *("blackboard", "context", "dt", "shared", "attachments", "__weakref__"),
        *("_state", "_clock", "_step", "_dt", "_random_state", "_trace", "_is_running", "_groups"),
        *("_first_random", "_first_values"),
    )
    tree: Tree
    space: Space | None
    _groups: Mapping[str, Group] | None
    alive = True
    _classes: ClassVar[AgentClasses]
    _inboxes: ClassVar[Inboxes]
    _compiled: ClassVar[Callable[..., Status]]
    _parting_class: ClassVar[Callable[[Agent], type[Agent]]]

    def __init__(
        self,
        context: Context,
        blackboard: Blackboard,
        shared: Group,
        stream: int,
        first_values: dict[str, Any] | None,
    ) -> None:
        self.context = context
        self.blackboard = blackboard
        self.shared = shared
        self.attachments: dict[object, Any] | None = None
        self._state: list[Any] = [0] * len(self.tree.plan.slots)
        self._clock = 0
        self._step = FLICKS_PER_UNIT
        # The length of the latest tick. Leaves read it often, so it is not a property.
        self.dt = 1.0
        self._dt: object = 1
        self._random_state = stream
        self._first_random, self._first_values = stream, first_values
        self._trace: Trace | None = None
        self._is_running = False

    if TYPE_CHECKING:

        @property
        def running_plan(self) -> Plan:
            """The Plan that its slots belong to, which is an earlier one while it is parting."""

    def __repr__(self) -> str:
        return f"<Agent of {self.tree.name!r} at time {self.now:g}>"

    def __copy__(self) -> Agent[Context]:
        """A twin that carries on from here by itself, with the same context and group."""
        from bt_critters.agents.saving.references import left_uncopied

        return deepcopy(self, left_uncopied(self.context, self._holders))

    def __deepcopy__(self, copied: dict[int, Any]) -> Agent[Context]:
        """The twin stays with this tree and group, unless the same call has already copied those."""
        from bt_critters.agents.saving.references import left_uncopied

        self._refuse_mid_tick("copy")
        if self.parting_clean_ups:
            raise unfinished(self.parting_clean_ups, "copy an agent")
        for start, action in zip(self.tree.plan.actions, self._state, strict=False):
            if action is not life_cycle.IDLE:
                life_cycle.refuse_generator(start, action, "copy an agent")
        for guest in loaded_trees() if self.tree.plan.reception else ():
            copied.setdefault(id(guest), guest)
        tree = copied.setdefault(id(self.tree), self.tree)
        for group in self.groups.values():
            if tree is self.tree and id(group) not in copied:
                copied.update(left_uncopied(group, self._holders))
        with nullcontext() if self.space is None else self.space.spared_from_copying(copied):
            groups = deepcopy(dict(self.groups), copied)
            twin: Agent = tree.spawn(self.context, seed=0, groups=groups, space=self.space)
            copied.update({id(self): twin, id(self.blackboard): twin.blackboard})
            for name in self.blackboard:
                setattr(twin.blackboard, name, deepcopy(self.blackboard[name], copied))
            twin.context, twin.progress = deepcopy((self.context, self.progress), copied)
            set_loans(twin.blackboard, deepcopy(dict(lent_to(self.blackboard)), copied))
        return twin

    @property
    def _holders(self) -> list[object]:
        return [self.blackboard, *(held for held in self._state if type(held) is not int)]

    def __reduce__(self) -> NoReturn:
        raise Error("an agent cannot be pickled; keep its snapshot(), and pass that to tree.restore()")

    def tick(self, dt: float = 1) -> Status:
        """Advance the clock by `dt`, run the tree once, and give its answer."""
        raise NotImplementedError

    @property
    def groups(self) -> Mapping[str, Group]:
        """The groups that it is in, by name. A tree with further groups has the slot `_groups` here."""
        return MappingProxyType({"shared": self.shared})

    @property
    def now(self) -> float:
        """Simulated time since the agent was spawned."""
        return self._clock / _UNIT

    @property
    def random(self) -> random.Random:
        """The agent's own seeded stream, which snapshots save."""
        return AgentRandom(self._random_bits)

    @property
    def progress(self) -> Progress:
        """For saving and copying. Its `slots` are the agent's own list."""
        return Progress(
            self._state,
            self._clock,
            self._step,
            self._dt is INTERRUPTED,
            self._random_state,
            self._first_random,
            self._first_values,
            self._is_running,
        )

    @progress.setter
    def progress(self, saved: Progress) -> None:
        self._state, self._clock, self._step = saved.slots, saved.clock, saved.step
        self._is_running, self.dt = saved.is_running, saved.step / _UNIT
        # No dt equals NaN, so the next tick works out its own step.
        self._dt = INTERRUPTED if saved.was_interrupted else math.nan
        self._random_state, self._first_random = saved.random, saved.first_random
        self._first_values = saved.first_values

    @property
    def is_idle(self) -> bool:
        """Whether nothing is running, and no clean-up is owed."""
        return not self._is_running

    @property
    def is_halting(self) -> bool:
        """Whether it has been halted, and some clean-up has yet to finish."""
        switch = self.tree.plan.clean_up_switch
        return switch is not None and self._state[switch.number] in (AFTER_HALT, FOR_GOOD)

    @property
    def parting_clean_ups(self) -> Sequence[str]:
        """Those that a reload has removed or a reset has left, and that are still running."""
        return ()

    async def run(self, hz: float = 20, *, forever: bool = False) -> Status:
        """Tick `hz` times a second, and at once for an event or a finished task, until the tree finishes.

        The agent's clock follows the monotonic one. Cancelling this halts the agent and awaits its clean-ups.
        """
        from bt_critters.agents.real_time import RealTimeRun

        return await RealTimeRun(self, hz).run(forever)

    def tick_by(self, clock: Callable[[int], int], dt: float) -> Status:
        """For `run`: tick with the clock held in this subclass of int."""
        self._clock = clock(self._clock)
        try:
            return self.tick(dt)
        finally:
            self._clock = int(self._clock)

    def send(self, event: str, /, **fields: Any) -> None:
        """Send an event, which the next tick sees. Any thread or leaf may call this."""
        slot, kind = self._inboxes[event]
        if (queue := self._state[slot]) is life_cycle.IDLE:
            queue = self._queue(event)
        if len(queue) >= MAX_WAITING_EVENTS:
            raise kind.overflow()
        if self.attachments:
            self._announce(queue, event, kind.pack(fields), fields)
        else:
            queue.append(kind.pack(fields))

    def halt(self) -> None:
        """Stop what is running, and give each clean-up one tick. Cooldowns and variables are kept.

        The tree starts again from its root once those clean-ups have finished.
        """
        self._refuse_mid_tick("halt")
        self._halt()

    def reset(self) -> None:
        """Halt, then make the agent as it was when spawned. Shared variables are left alone."""
        self._refuse_mid_tick("reset")
        self._halt(FOR_GOOD)
        if self.is_halting:
            self._become(self._parting_class())
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._random_state = self._first_random
        self._state[:] = [0] * len(self._state)
        self._clock, self._step, self._dt, self.dt = 0, FLICKS_PER_UNIT, 1, 1.0
        first = self._first_values
        type(self.blackboard).__init__(self.blackboard, first and copied_values(first, getitem, first))
        if self.tree.plan.reception:
            set_loans(self.blackboard, {})
        if self._trace is not None:
            self._trace.clear()
        close_attachments(self)

    def reseed(self, seed: int) -> None:
        """Restart the random stream as `spawn(seed=seed)` starts it."""
        self._random_state = self._first_random = stream_start(whole_seed(seed), 0)

    @property
    def is_traced(self) -> bool:
        return self._trace is not None and self._trace.active

    def trace(self, history: int | None = DEFAULT_HISTORY) -> Trace:
        """Record ticks from now on, keeping the latest `history`. If already tracing, gives that trace."""
        if self._trace is None or not self._trace.active:
            agent = weakref.ref(self)
            self._trace = Trace(self._classes.traced_plan, history, lambda: _stop_tracing(agent()))
            self._become(self._classes.traced)
        return self._trace.claim(history)

    def record(self, path: PathLike, *, max_bytes: int | None = None) -> Recording:
        """Add each tick from now on to this file, for `bt-critters explain`. A `with` block stops it.

        With `max_bytes`, the oldest ticks are dropped to keep the file within that size.
        """
        from bt_critters.agents.recording.recording import Recording

        recording = Recording(self, path, max_bytes, Agent._follow_recorder)
        self._follow_recorder()
        return recording

    def explain(self) -> str:
        """Why the latest tick did this and not that, with the values that decided. Needs `trace()` first."""
        if self._trace is None or not self._trace.active:
            raise Error(
                "explain() reads the trace; call agent.trace() before the tick, or spawn with trace=True"
            )
        return self._trace.claim(DEFAULT_HISTORY).explain()

    def snapshot(self, encode: Callable[[Any], Any] | None = None) -> dict[str, Any]:
        """Plain JSON data for `Tree.restore`. `encode` turns any object that JSON cannot hold into data."""
        from bt_critters.agents.saving.snapshot import take_snapshot

        self._refuse_mid_tick("take a snapshot of")
        return take_snapshot(self, encode)

    @property
    def _recorder(self) -> Recording | None:
        return self.attachments.get(life_cycle.RECORDER) if self.attachments else None

    @property
    def _trace_in_use(self) -> Trace | None:
        """While no one traces a recorded agent, its ticks go to a trace that is not `active`."""
        return self._trace if self._trace is not None and (self._trace.active or self._recorder) else None

    def _follow_recorder(self) -> None:
        if not self.is_traced:
            _stop_tracing(self)

    def _announce(self, queue: deque[Any], event: str, values: object, fields: dict[str, Any]) -> None:
        if recorder := self._recorder:
            recorder.note_event(self._trace, event, fields)
        queue.append(values)
        if waker := attachments_of(self).get(life_cycle.WAKER):
            waker.wake()

    def _halt(self, how: int = AFTER_HALT) -> None:
        plan = self.tree.plan
        is_recorded = self._trace_in_use is not None and self._is_running and plan.clean_up_switch is not None
        if self._trace is not None and not is_recorded:
            self._trace.note_halt()
        failures = self._halt_actions(plan.spans[0].actions)
        cleared = plan.spans[0].slots
        self._state[cleared.start : cleared.stop] = [0] * len(cleared)
        self._is_running = False
        if plan.clean_up_switch is not None:
            step, self._dt = self._step, math.nan
            switch = plan.clean_up_switch.number
            self._state[switch] = FOR_GOOD if self._state[switch] == FOR_GOOD else how
            try:
                self._classes.unpaused(is_recorded)(self, 0)
            except Exception as error:
                failures.append(error)
            self._step, self._dt, self.dt = step, math.nan, step / _UNIT
            if is_recorded and self._trace and (recorder := self._recorder):
                recorder.note_tick(self, self._trace)
        if failures:
            raise failures[0]

    def _become(self, agent_class: type[Agent], state: list[Any] | None = None) -> None:
        """In one step, since another thread's `send` finds its queue by the class."""
        self.__class__, self._state = agent_class, self._state if state is None else state

    def _recover(self, error: BaseException) -> None:
        """Called when a tick raises. What is owed cannot wait for a next tick, which may never come."""
        self._is_running = True
        with self._noting(sys.exception() or error):
            if self.tree.plan.clean_up_switch is not None:
                try:
                    self._halt()
                except Exception as later:
                    error.add_note(f"While cleaning up, another error followed: {later!r}")

    @contextmanager
    def _noting(self, error: BaseException) -> Iterator[None]:
        """Have any trace and recording show that the latest tick raised, and what this block then does."""
        trace, recorder = self._trace_in_use, self._recorder
        with (
            recorder.recovering(self, trace, error) if trace and recorder else nullcontext(),
            trace.recovering(error) if trace else nullcontext(),
        ):
            yield

    def _queue(self, event: str) -> deque[Any]:
        with _MAKING_A_QUEUE:
            slot, state = self._inboxes[event][0], self._own_state
            if state[slot] is life_cycle.IDLE:
                state[slot] = deque()
            queue: deque[Any] = state[slot]
            return queue

    @property
    def _own_state(self) -> list[Any]:
        return self._state

    def _part_from(self, handover: Handover, edited: Definition) -> list[Exception]:
        return []

    _send = staticmethod(deliver)

    def _halt_actions(self, slots: Iterable[int]) -> list[Exception]:
        """Each one that is running is halted, even if another's clean-up raises."""
        failures = []
        for slot in slots:
            if self._state[slot] is not life_cycle.IDLE:
                try:
                    life_cycle.halt_action(self, self._state, slot)
                except Exception as error:
                    point_at(self.tree.plan.actions[slot].site, error, error.__traceback__)
                    failures.append(error)
        return failures

    def _refuse_mid_tick(self, verb: str) -> None:
        if self._dt is TICKING:
            raise Error(
                f"a leaf cannot {verb} the agent that is ticking it, nor can another thread;"
                " do that after tick() returns"
            )

    def _prepare(self, dt: float) -> tuple[float, int, float]:
        """Called by `tick` when `dt` differs from `_dt`. A tick that raised is half done, so halt first."""
        if self._dt is TICKING:
            raise ValueFault(
                "a leaf ticks its own agent, or two threads tick one agent", "return bt.RUNNING to go on"
            )
        step = to_flicks(dt)
        if self._dt is INTERRUPTED:
            self._halt()
        self._dt, self._step, self.dt = frame = dt, step, step / _UNIT
        return frame

    def _random_bits(self) -> int:
        self._random_state = state = next_random_state(self._random_state)
        return random_bits(state) >> 11

    def _random_below(self, limit: int) -> int:
        return below(self._random_bits(), limit)

    def _random_between(self, low: float, high: float) -> float:
        return low + (high - low) * fraction(self._random_bits())


def join_groups(agent: Agent, groups: Mapping[str, Group]) -> None:
    agent.shared, agent._groups = groups["shared"], groups if len(groups) > 1 else None


def halt_for_good(agent: Agent) -> None:
    """Halt an agent that may never tick again: each clean-up has one tick, and is then halted too."""
    agent._refuse_mid_tick("halt")
    agent._halt(FOR_GOOD)


refuse_mid_tick = Agent._refuse_mid_tick


def leave(agent: Agent, handover: Handover, edited: Definition) -> list[Exception]:
    """Before an agent moves: halt what has no place in `edited`, and give what falls due a tick."""
    failures = agent._halt_actions(handover.halted)
    if handover.parting:
        agent._become(agent._parting_class())
    return failures + agent._part_from(handover, edited)


def move(agent: Agent, tree: Tree, classes: AgentClasses, migration: Migration, handover: Handover) -> None:
    """Make the agent one of the new tree, once it has taken its `leave` of the old."""
    values = carried_values(agent.blackboard, migration.variables, tree.definition.blackboard)
    agent.blackboard = with_layout(agent.blackboard, tree.blackboard_class, values)
    if first := agent._first_values:
        agent._first_values = first_values_for(first, migration.variables, tree.definition.blackboard)
    trace = agent._trace_in_use
    agent_class, switch = classes.plain if trace is None else classes.traced, tree.plan.clean_up_switch
    with _MAKING_A_QUEUE:
        agent._become(agent_class, moved(handover, agent._state, len(tree.plan.slots)))
    if switch is not None and agent._state[switch.number]:
        agent._is_running = True
    if trace is not None:
        trace.clear(classes.traced_plan)


def _stop_tracing(agent: Agent | None) -> None:
    if agent is not None and agent._recorder:
        agent._trace = Trace(agent._classes.traced_plan, 1)
        agent._trace.stop()
        agent._become(agent._classes.traced)
    elif agent is not None:
        agent._become(agent._classes.plain)


def tick_and_tell(agent: Any, dt: float = 1) -> Status:
    """The `tick` of a traced agent."""
    status: Status = agent._compiled(dt)
    if agent.attachments and (recorder := agent.attachments.get(life_cycle.RECORDER)):
        recorder.note_tick(agent, agent._trace)
    if agent._trace.listener and agent._trace.active:
        agent._trace.listener()
    return status
