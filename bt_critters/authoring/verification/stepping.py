"""One step of the model: from one state, through the host's writes and the Plan, to the next."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from bt_critters.authoring.verification.devices import HAS_ACTED
from bt_critters.authoring.verification.evaluation import Evaluator
from bt_critters.authoring.verification.execution import Execution, ExecutionPath, merged
from bt_critters.authoring.verification.host import AssumedHost
from bt_critters.authoring.verification.queues import Fields, Queue, empty_queue
from bt_critters.authoring.verification.slots import ZERO, Slots
from bt_critters.authoring.verification.symbols import (
    Known,
    Symbol,
    any_among,
    boolean,
    constant,
    is_exactly,
    is_true,
    select,
)
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, any_of, free
from bt_critters.language.events import EventType

# A slot's number or a variable's name; or, for what a paused tick must keep, a word and what it is of.
Key = int | str | tuple[Any, ...]
PAUSED_AT: Key = ("paused at",)
# What each of the latter holds between ticks.
NOTHING = constant(False)


def first_state(host: AssumedHost) -> dict[Key, Symbol]:
    first: dict[Key, Symbol] = {PAUSED_AT: NOTHING, **{slot.number: ZERO for slot in host.plan.slots}}
    first |= {
        slot.number: empty_queue(host.plan.definition.events[name]) for name, slot in host.plan.queues.items()
    }
    return first | {
        name: constant(host.first_value(name)) for name in host.variables if not host.is_forgotten(name)
    }


def begins_a_tick(state: Mapping[Key, Symbol]) -> Term:
    return is_exactly(state[PAUSED_AT], False)


class SymbolicStep:
    """A step is a whole tick, unless a long loop pauses it. `ends` says that it finishes a tick.

    `at_start` has the variables once the host has written, and `after` is the next state.
    """

    def __init__(
        self, host: AssumedHost, before: Mapping[Key, Symbol], ticks: Term, constants: Sequence[Any]
    ) -> None:
        self._host, self._before, self._is_new = host, before, begins_a_tick(before)
        marks = {mark: ~self._is_new & is_true(was_made) for mark, was_made in self._kept("mark")}
        self.evaluator = evaluator = Evaluator(host, ticks, constants, marks)
        evaluator.slots = Slots([before[slot.number] for slot in host.plan.slots])
        self._let_the_host_write()
        self.at_start = dict(evaluator.variables)
        execution = Execution(host, evaluator, self._entries())
        self.marks, self.lost = evaluator.notes.marks(), execution.lost

        self.after: dict[Key, Symbol] = {
            slot.number: evaluator.slots[slot.number] for slot in host.plan.slots
        }
        self.after |= {slot: queue.as_symbol() for slot, queue in evaluator.queues.items()}
        if self.lost is not FALSE:
            self._forget_all()
        self.after |= {name: evaluator.variables[name] for name in host.variables if name in before}
        self.ends = ~self._pause(execution.pauses)

    def _kept(self, word: str) -> Iterator[tuple[tuple[Any, ...], Symbol]]:
        return (
            (key[1:], it) for key, it in self._before.items() if isinstance(key, tuple) and key[0] == word
        )

    def _let_the_host_write(self) -> None:
        host, before, script = self._host, self._before, self.evaluator.script
        self.evaluator.variables = variables = {name: before.get(name, ()) for name in host.variables}
        variables |= {name: held for (name,), held in self._kept("input")}
        variables[HAS_ACTED] = select(self._is_new, NOTHING, variables.get(HAS_ACTED, NOTHING))
        for name in filter(host.followed.__contains__, host.inputs):
            script.writes.append(
                write := script.may_write(name, self._is_new & (free() if name in before else TRUE))
            )
            variables[name] = select(write.when, write.value, variables[name])
        for name, slot in host.plan.queues.items():
            event = host.plan.definition.events[name]
            queue = Queue.from_symbol(before[slot.number], partial(self._stranger, event))
            is_sent = name in host.events
            self.evaluator.queues[slot.number] = (
                script.may_send(event, queue, self._is_new) if is_sent else queue
            )

    def _stranger(self, event: EventType) -> Fields:
        """The ranges under `inputs` bind the host, and not the tree's own `send`."""
        is_free = event.name in self._host.survey.sent
        choose = self._host.any_value if is_free else self._host.chosen
        return [choose(f"{event.name}.{key}", self.evaluator.doubts, False) for key in event.fields]

    def _entries(self) -> dict[int, list[ExecutionPath]]:
        entries: dict[int, list[ExecutionPath]] = defaultdict(list, {0: [ExecutionPath(self._is_new, {})]})
        for when, piece in self._before[PAUSED_AT]:
            if isinstance(piece, Known) and isinstance(piece.value, str):
                temporaries = {
                    number: it for (top, number), it in self._kept("temporary") if top == piece.value
                }
                entries[int(piece.value)].append(ExecutionPath(when, temporaries))
        return entries

    def _pause(self, pauses: dict[int, list[ExecutionPath]]) -> Term:
        """Keep what the rest of the tick will need. Gives the condition for pausing."""
        kept: dict[Key, Symbol] = {}
        after, paths = self.after, {str(top): merged(arrivals) for top, arrivals in pauses.items()}
        after |= {key: NOTHING for key in self._before if isinstance(key, tuple)}
        for top, (when, temporaries) in paths.items():
            when &= ~self.lost
            after[PAUSED_AT] = select(when, constant(top), after[PAUSED_AT])
            after |= {
                ("temporary", top, number): select(when, it, NOTHING) for number, it in temporaries.items()
            }
        is_paused = any_of(path.when for path in paths.values()) & ~self.lost
        if is_paused is not FALSE:
            kept |= {
                ("input", name): it
                for name, it in self.evaluator.variables.items()
                if name not in self._before
            }
            kept |= {("mark", *mark): boolean(is_made) for mark, is_made in self.marks.items()}
        after |= {key: select(is_paused, symbol, NOTHING) for key, symbol in kept.items()}
        return is_paused

    def _forget_all(self) -> None:
        host, evaluator, doubts = self._host, self.evaluator, self.evaluator.doubts
        for slot in host.plan.slots:
            if slot.number not in evaluator.queues:
                wild = any_among([ZERO, doubts.anything(slot.type, is_result=True)])
                self.after[slot.number] = select(self.lost, wild, self.after[slot.number])
        for name, slot in host.plan.queues.items():
            fields = host.plan.definition.events[name].fields
            events: list[Fields] = [
                [host.any_value(f"{name}.{key}", doubts, False) for key in fields]
                for _ in evaluator.queues[slot.number].events
            ]
            wild = Queue(free("Int", 0), events, list).as_symbol()
            self.after[slot.number] = select(self.lost, wild, self.after[slot.number])
        for name, variable in host.variables.items():
            wild = doubts.anything(variable.type, is_result=True)
            evaluator.variables[name] = select(self.lost, wild, evaluator.variables[name])
