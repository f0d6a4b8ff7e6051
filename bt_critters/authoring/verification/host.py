"""What a scenario file assumes of the host: what it writes, and what its leaves may give."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from bt_critters.agents.tracing.showing import show
from bt_critters.authoring.checks.critter_memory import slots_by_name
from bt_critters.authoring.scenarios.calls import Pattern, parse_pattern
from bt_critters.authoring.scenarios.file import ScenarioFile
from bt_critters.authoring.scenarios.format import Reply, is_range
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.authoring.verification.devices import WRITTEN_BY_THE_WORLD, memory_of
from bt_critters.authoring.verification.doubts import Doubts
from bt_critters.authoring.verification.leaf_writes import written_by
from bt_critters.authoring.verification.survey import PlanSurvey, values_in
from bt_critters.authoring.verification.symbols import Open, Symbol, any_among, certain, constant, key_of
from bt_critters.authoring.verification.terms import free
from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import Call, Halt, Plan, Start
from bt_critters.compiler.values import Op, Query, Var
from bt_critters.language.time import MAX_TIME
from bt_critters.language.variables import BOOL, FLOAT, INT, OBJECT, Type, convert

# An int with no more values than this is followed value by value, which makes all arithmetic on it exact.
_MOST_VALUES_LISTED = 8
_MOST_NAMES_TOLD = 8

Range = list[Any] | None


class AssumedHost:
    """`inputs` are the variables that may change between ticks, and `steady` the queries and attributes of
    `context` that keep one value through a tick. Each has its range, or None for any value.

    `plan` has the real leaves if it `is_bound`, and else those of a scenario, which are all Actions.
    """

    def __init__(self, file: ScenarioFile, plan: Plan, is_bound: bool = False) -> None:
        self.file, self.plan, self.content = file, plan, file.content
        self.survey = PlanSurvey(
            plan, bare_ports=not is_bound and str(file.tree.path).lower().endswith(".xml")
        )
        self.ports: dict[int | None, set[str]] = self.survey.ports
        self._is_bound = is_bound
        self.variables = variables_by_name(plan.definition) | memory_of(plan.definition)
        events = plan.definition.events.items()
        self._fields = {
            f"{name}.{key}": field for name, event in events for key, field in event.fields.items()
        }
        slots = {name: f"mem[{slot}]" for name, slot in slots_by_name(plan.definition).items()}
        self.first_values = {slots.get(name, name): value for name, value in self.content.set.items()}
        self.dt = 1 if self.content.dt is None else self.content.dt
        self.replies = _by_name(self.content.answers)
        self.values = _by_name(self.content.values)

        self._ported = {name for names in self.ports.values() for name in names}
        inputs = (self.content.inputs or {}).items()
        self._ranges = listed = {slots.get(name, name).removesuffix("()"): span for name, span in inputs}
        self.events = [name for name in plan.definition.events if listed.get(name) != []]
        written = self.survey.written | memory_of(plan.definition).keys()
        unlisted = {name for name in written if "." in name or name in WRITTEN_BY_THE_WORLD} | self._ported
        if self.content.inputs is None:
            unlisted |= self.variables.keys() - written
        self.inputs = {
            name: listed.get(name) for name in self.variables if name in listed or name in unlisted
        }
        self.steady = {
            name: span for name, span in listed.items() if name in file.queries or name.startswith("context.")
        }
        replies = [reply for replies in self.content.answers.values() for reply in replies]
        self.aliases, self.followed = slots, set(self.variables)
        if is_bound:
            self._add_writes_in_code()
        self._changed = written | self._ported | {name for reply in replies for name in reply.set}
        ends = {text: {reply.answer for reply in it} for text, it in self.content.answers.items()}
        self.endless_actions = {
            text.partition("(")[0] for text, words in ends.items() if words == {"running"}
        }
        self.slow_actions = {text for text, it in self.content.answers.items() if it[0].answer == "running"}
        self.slow_actions |= {name for name, leaf in plan.leaves.items() if leaf.style is Style.GENERATOR}

    def _add_writes_in_code(self) -> None:
        """A variable that a leaf's code may write counts as a port, unless `answers` tells of the write."""
        for name, leaf in self.plan.leaves.items():
            places = [place for place, call in self.survey.calls.items() if call.leaf.name == name]
            passed = self.survey.passed[name]
            told = {key for reply in self.content.answers.get(name, ()) for key in reply.set}
            written = written_by(leaf.target, self.variables, passed) - told
            self._ported |= written
            is_only_an_action = places and name not in self.file.queries
            for place in places if is_only_an_action else [None]:
                self.ports[place] |= written

    def follow_only(self, watched: Collection[str]) -> None:
        """Leave out the writes to variables that neither the tree, the file nor `watched` can tell apart."""
        if not any(
            pattern.arguments is not None for entries in self.replies.values() for pattern, _ in entries
        ):
            self.followed = self.survey.used | {*watched, *memory_of(self.plan.definition)}
            self.ports = {place: names & self.followed for place, names in self.ports.items()}

    def may_raise(self, part: object) -> bool:
        """Whether a statement or an exit runs a leaf that the file does not hold to its answers or value."""
        names = [it.leaf.name for it in (part, *values_in(part)) if isinstance(it, Start | Call | Query)]
        held = {*self.content.answers, *self.content.values, *self.steady}
        # The host's own code also runs when its objects are read.
        objects = (it for it in values_in(part) if it.type == OBJECT and isinstance(it, Var | Op))
        return isinstance(part, Halt) or any(name not in held for name in names) or any(True for _ in objects)

    def steady_answers(self, word: str) -> dict[str, Any]:
        """For each action, this answer if it may give it, and else one that it may."""
        answers: dict[str, Any] = dict.fromkeys(sorted(self.file.actions - self.file.queries), word)
        for text, replies in self.content.answers.items():
            reply = next((reply for reply in replies if reply.answer == word), replies[0])
            answers[text] = reply.as_written
        return answers

    def first_value(self, name: str) -> Any:
        variable = self.variables[name]
        return convert(self.first_values.get(name, variable.default), variable.type)

    def is_forgotten(self, name: str) -> bool:
        """Whether an input's old value never matters, since the host could as well have written it again."""
        if name not in self.inputs or name in self._changed or name not in self.followed:
            return False
        span, first = self.inputs[name], self.first_value(name)
        if span is not None and is_range(span):
            is_of_kind = type(first) is float or (type(first) is int and float not in map(type, span))
            return is_of_kind and bool(span[0] <= first <= span[1])
        return span is None or repr(first) in (repr(convert(it, self.variables[name].type)) for it in span)

    def chosen(self, name: str, doubts: Doubts, is_scripted: bool = True) -> Symbol:
        """Any value that the host may give to a variable, a query, an attribute or an event's field."""
        if (span := self._ranges.get(name)) is None:
            return self.any_value(name, doubts, is_scripted)
        return self._within(name, span, self._type(name), doubts)

    def any_value(self, name: str, doubts: Doubts, is_scripted: bool) -> Symbol:
        variable = self.variables.get(name) or self._fields.get(name)
        if variable and variable.is_closed:
            return any_among([constant(label) for label in variable.labels])
        return doubts.anything(self._type(name), is_result=not is_scripted)

    def _within(self, name: str, span: list[Any], of_type: Type, doubts: Doubts) -> Symbol:
        if not is_range(span) or of_type == BOOL:
            return any_among([constant(convert(option, of_type)) for option in span])
        options: list[Symbol] = []
        if of_type == INT or (of_type != FLOAT and float not in map(type, span)):
            low, high = math.ceil(max(span[0], INT_MIN)), math.floor(min(span[1], INT_MAX))
            is_few = high - low < _MOST_VALUES_LISTED
            options += (
                map(constant, range(low, high + 1))
                if is_few
                else [certain(Open("int", free("Int", low, high)))]
            )
        has_ints = bool(options)
        # With no type to say otherwise, a range between whole numbers has its fractions too.
        if of_type != INT:
            options += [
                certain(Open("float", free("Real", *span))),
                *(constant(it) for it in span if math.isinf(it)),
            ]
        symbol = any_among(options)
        doubts.odd += [when for when, piece in symbol if has_ints and key_of(piece) == "float"]
        return doubts.plain(symbol, span)

    def _type(self, name: str) -> Type:
        variable = self.variables.get(name) or self._fields.get(name)
        return variable.type if variable else OBJECT

    def texts(self) -> Iterator[str]:
        """Those that the file itself brings in."""
        spans = [span for span in (self.content.inputs or {}).values() if span]
        given = [*map(self.first_value, self.variables), *self.content.values.values(), *spans]
        cells = [slot.variable for slot in self.plan.slots if slot.variable]
        given += [list(it.labels) for it in (*self.variables.values(), *self._fields.values(), *cells)]
        given += [pattern.arguments for entries in self.replies.values() for pattern, _ in entries]
        given += [pattern.arguments for entries in self.values.values() for pattern, _ in entries]
        for value in given:
            yield from (it for it in (value if isinstance(value, list) else [value]) if isinstance(it, str))

    def assumptions(self) -> list[str]:
        """All that a proof takes on trust, in sentences."""
        ranged = [f"{name} ({_told(span)})" for name, span in self.inputs.items() if span]
        unranged = [name for name, span in self.inputs.items() if not span]
        writes = [*ranged, *([f"any value to {_listing(unranged)}"] if unranged else [])]
        between = "the host or another agent" if any("." in name for name in self.inputs) else "the host"
        sentences = [
            f"Between ticks, {between} may write {', '.join(writes)}, and nothing else."
            if writes
            else "The host writes no variable."
        ]
        if self.events:
            fields = [
                f"{name} ({_told(span)})" for name, span in self._ranges.items() if name in self._fields
            ]
            any_fields = f"with any fields{_except(fields)}"
            sentences.append(
                f"Any number of {_listing(self.events)} may be sent between ticks, {any_fields}."
            )
        first = [_pairs(self.content.set)] if self.content.set else []
        sentences += [f"Variables start at their defaults{_except(first)}."] * bool(self.variables)
        if self.file.actions:
            narrowed = [
                f"{text} ({' or '.join(dict.fromkeys(map(_reply, replies)))})"
                for text, replies in self.content.answers.items()
            ]
            sentences.append(f"Actions may give any answer{_except(narrowed)}.")
        if self.file.queries or self.steady or self.content.context:
            fixed = self.content.values | {f"context.{key}": it for key, it in self.content.context.items()}
            narrowed = [
                f"{name} ({_told(span)}, steady through a tick)" for name, span in self.steady.items()
            ]
            narrowed += [
                f"{text} ({show(value)})" for text, value in fixed.items() if text not in self.steady
            ]
            sentences.append(f"Queries and attributes may give any value{_except(narrowed)}.")
        if self.plan.leaves:
            caught = " but what `fail_on` catches" * self.survey.rescues
            ports = [f"{_listing(sorted(self._ported))}"] if self._ported else []
            sentences.append(f"Leaves raise nothing{caught}, and write no variable{_except(ports)}.")
            sentences += [] if self._is_bound or not self.file.actions else ["No action is async."]
        sentences.append(f"Each tick lasts {self.dt:g}, and the clock stays below {MAX_TIME:,}.")
        sentences.append(
            "The host does not halt, reset or reload the agent, or go on after a tick has raised."
        )
        return sentences


def _by_name(entries: dict[str, Any]) -> dict[str, list[tuple[Pattern, Any]]]:
    """Each name's entries, with those that win last."""
    by_name = defaultdict(list)
    for pattern, entry in sorted(
        ((parse_pattern(text), entry) for text, entry in entries.items()),
        key=lambda pair: pair[0].arguments is not None,
    ):
        by_name[pattern.name].append((pattern, entry))
    return dict(by_name)


def _told(span: Range) -> str:
    if span is None:
        return "any value"
    return (" to " if is_range(span) else " or ").join(map(show, span))


def _reply(reply: Reply) -> str:
    return reply.answer + (f" writing {_pairs(reply.set)}" if reply.set else "")


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {show(value)}" for name, value in values.items())


def _except(exceptions: list[str]) -> str:
    return f", except {', '.join(exceptions)}" if exceptions else ""


def _listing(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES_TOLD
    return ", ".join(names[:_MOST_NAMES_TOLD]) + f" and {more:,} more" * (more > 0)
