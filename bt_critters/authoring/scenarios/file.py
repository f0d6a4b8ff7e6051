"""Reads a scenario file, and checks it against the tree that it tests."""

from __future__ import annotations

import ast
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bt_critters.agents.loading import load
from bt_critters.agents.tree import Tree
from bt_critters.authoring.checks.critter_memory import slots_by_name
from bt_critters.authoring.scenarios.calls import events_in, parse_pattern, scripted_value
from bt_critters.authoring.scenarios.format import (
    FORMAT_VERSION,
    MAX_TICKS,
    Content,
    Expectation,
    Scenario,
    Setting,
    Step,
    is_range,
)
from bt_critters.authoring.scenarios.signs import Sign
from bt_critters.authoring.syntax import (
    callee,
    functions_called,
    is_leaf_call,
    names_read,
    parts_read,
    variables_by_name,
)
from bt_critters.authoring.verification.promises import PromiseCheck
from bt_critters.base.documents import Mapping, Sequence, Value, check_format, parse_document, plain
from bt_critters.base.errors import Error, FileError, Findings, Position, Source, suggest
from bt_critters.base.validation import locate, validate
from bt_critters.critters.rules.words import SENSORS
from bt_critters.language.expressions import call_parts
from bt_critters.language.kinds import NodeKind
from bt_critters.language.variables import BOOL, INT, Type, convert

Key = tuple[str | int, ...]


@dataclass(frozen=True)
class ScenarioFile:
    """`tree` is unbound. It runs `actions` with `do`, and reads `queries`, such as a critter's sensors."""

    content: Content
    document: Value
    tree: Tree
    actions: frozenset[str]
    queries: frozenset[str]

    def at(self, *key: str | int) -> Position:
        return locate(self.document, *key)

    def promise_checks(self) -> list[PromiseCheck]:
        findings, checks = Findings(), []
        for number, promise in enumerate(self.content.promises):
            with findings.catching():
                checks.append(PromiseCheck(promise, self.tree, partial(self._value_at, "promises", number)))
        findings.raise_errors()
        return checks

    def signs(self, texts: list[str] | str | None, *key: str | int) -> list[Sign]:
        """Those of the `until` or `never` at this key."""
        listed = [texts] if isinstance(texts, str) else texts or []
        return [
            Sign(text, self.tree, self.actions, self._value_at(*key, number))
            for number, text in enumerate(listed)
        ]

    def _value_at(self, *key: str | int) -> Position:
        value: Any = self.document
        for step in key:
            if isinstance(step, str):
                value = value.folded().entries.get(step, value)
            elif isinstance(value, Sequence):
                value = value.items[step]
        position: Position = getattr(value, "text_position", value.position)
        return position


def read_scenarios(source: Source, kinds: Iterable[NodeKind] = ()) -> ScenarioFile:
    document = parse_document(source, "it needs `scenarios:`")
    if not isinstance(document, Mapping) or not {"scenarios", "promises"} & document.folded().entries.keys():
        fix = "list them under `scenarios:`, in a file named after its tree, such as guard.scenario.yaml"
        raise FileError(document.position, "this file has no scenarios", fix)
    check_format(document.folded(), FORMAT_VERSION, "scenario files")
    content = validate(Content, document, plain(document, scripted_value))
    if not (content.scenarios or "promises" in content.model_fields_set):
        raise FileError(locate(document, "scenarios"), "this file has no scenarios", "add one")
    try:
        tree = load(_tree_path(source, content, locate(document, "tree")), kinds=kinds, main=content.main)
    except FileError as error:
        if content.main and error.position and error.position.source.text == content.main:
            raise FileError(locate(document, "main"), error.message, error.fix) from None
        raise
    nodes = [place.node for place in tree.plan.places]
    actions = frozenset(callee(node) for node in nodes if is_leaf_call(node))
    read = functions_called(tree.plan.places) & tree.plan.leaves.keys()
    queries = frozenset(read | (tree.plan.leaves.keys() - actions))
    if tree.definition.critter:
        actions, queries = actions | {"wait"}, queries.union(SENSORS)
    file = ScenarioFile(content, document, tree, actions, queries)
    _Checker(file).check()
    return file


def _tree_path(source: Source, content: Content, position: Position) -> Path:
    own = Path(source.name)
    path = own.parent / (content.tree or own.name.replace(".scenario.", ".")).replace("\\", "/")
    if path == own or not path.is_file():
        message = "this file does not name its tree" if path == own else f"there is no tree file {path}"
        raise FileError(position, message, "give its path from this file's folder, as in `tree: guard.yaml`")
    return path


class _Checker:
    """A misspelt name would otherwise script nothing, and a scenario could pass by accident."""

    def __init__(self, file: ScenarioFile) -> None:
        self._file = file
        self._findings = Findings()
        definition, nodes = file.tree.definition, [place.node for place in file.tree.plan.places]
        self._declared = variables_by_name(definition)
        self._types = {name: variable.type for name, variable in self._declared.items()}
        self._types |= dict.fromkeys(slots_by_name(definition), INT)
        self._nodes = {name for node in nodes for name in (node.label, node.heading)}
        calls = [node.value.syntax for node in nodes if is_leaf_call(node)]
        calls += [part for node in nodes for part in parts_read(node) if isinstance(part, ast.Call)]
        self._calls: dict[str, list[ast.AST]] = defaultdict(list)
        for call in calls:
            self._calls[call_parts(call)[0]].append(call)

    def check(self) -> None:
        ticks = 0
        for key, setting in self._settings():
            self._check_setting(setting, key)
            if isinstance(setting, Scenario) and self._cannot_fail(setting):
                message = "this scenario expects nothing, so it cannot fail"
                self._report(key, message, "add `expect:` to a step")
            if isinstance(setting, Scenario | Step):
                with self._findings.catching():
                    self._check_signs(self._file.signs(setting.never, *key, "never"))
            if isinstance(setting, Step):
                with self._findings.catching():
                    self._check_signs(self._file.signs(setting.until, *key, "until"))
                self._check_expectation(setting, (*key, "expect"))
                self._check_events(setting, (*key, "send"))
                ticks += setting.tick_count
            if ticks > MAX_TICKS:
                self._report(key, f"this file is over the limit of {MAX_TICKS:,} ticks", "use a larger `dt`")
                break
        for name, span in (self._file.content.inputs or {}).items():
            self._check_input(name.removesuffix("()"), span, ("inputs", name))
        with self._findings.catching():
            self._file.promise_checks()
        self._findings.raise_errors()

    def _cannot_fail(self, scenario: Scenario) -> bool:
        is_watched = any(promise.possibly is None for promise in self._file.content.promises)
        asks = (step.never or step.until or step.expect != Expectation() for step in scenario.steps)
        return not (is_watched or scenario.never or any(asks))

    def _check_signs(self, signs: list[Sign]) -> None:
        for sign in signs:
            if sign.is_action:
                self._check_shape(sign.text, sign.position)

    def _check_events(self, step: Step, key: Key) -> None:
        try:
            for event, fields in events_in(step.send, self._file.tree.definition.events):
                event.pack(fields)
        except Error as error:
            message, _, fix = str(error).partition("; ")
            self._report(key, getattr(error, "message", message), getattr(error, "fix", fix))

    def _check_input(self, name: str, span: list[Any] | None, key: Key) -> None:
        definition = self._file.tree.definition
        events = definition.events.items()
        declared = variables_by_name(definition)
        declared |= {f"{event}.{field}": it.fields[field] for event, it in events for field in it.fields}
        read = {
            name for node in definition.nodes() for name in names_read(node) if name.startswith("context.")
        }
        known = {*self._types, *declared, *self._file.queries, *definition.events, *read}
        if not self._is_known(name, known, "variable, query or event", key) or span is None:
            return
        if name in definition.events and name not in self._types:
            if span:
                fix = f"write `[]` if the host never sends it, or give a field's range, as `{name}.FIELD`"
                self._report(key, f"`{name}` is an event, which has no range", fix)
        elif not span or (is_range(span) and not span[0] <= span[1]):
            self._report(key, f"this gives `{name}` no value", "write [lowest, highest], or list its values")
        for value in span if name in declared else ():
            try:
                declared[name].accepted(0 if is_range(span) and math.isinf(value) else value)
            except ValueError as error:
                self._report(key, f"`{name}` cannot hold this: {error}", "change the value")

    def _settings(self) -> Iterator[tuple[Key, Setting]]:
        yield (), self._file.content
        for number, scenario in enumerate(self._file.content.scenarios):
            yield ("scenarios", number), scenario
            yield from ((("scenarios", number, "steps", at), step) for at, step in enumerate(scenario.steps))

    def _check_setting(self, setting: Setting, key: Key) -> None:
        self._check_variables(setting.set, (*key, "set"))
        for text, replies in setting.answers.items():
            if text in self._file.queries:
                self._report((*key, "answers", text), f"the tree reads `{text}`", "put it under `values:`")
            else:
                self._check_scripted(text, self._file.actions, "action", (*key, "answers", text))
            for number, reply in enumerate(replies):
                self._check_variables(reply.set, (*key, "answers", text, number, "set"))
        for text, value in setting.values.items():
            self._check_scripted(text, self._file.queries, "query", (*key, "values", text))
            if self._file.tree.definition.critter and text.partition("(")[0].strip() in SENSORS:
                self._check_value(text, value, INT, (*key, "values", text))

    def _check_scripted(self, text: str, known: frozenset[str], what: str, key: Key) -> None:
        with self._findings.catching():
            if self._is_known(parse_pattern(text, self._file.at(*key)).name, known, what, key):
                self._check_shape(text, self._file.at(*key))

    def _check_shape(self, text: str, position: Position) -> None:
        name, arguments, keywords = parse_pattern(text, position)
        calls = self._calls[name]
        shapes = ((len(passed), named.keys()) for _, passed, named in map(call_parts, calls))
        if arguments is not None and calls and (len(arguments), keywords.keys()) not in shapes:
            fix = f"pass them as it does: `{ast.unparse(calls[0])}`"
            raise FileError(position, f"the tree never passes these arguments to `{name}`", fix)

    def _check_expectation(self, step: Step, key: Key) -> None:
        expect = step.expect
        self._check_variables(expect.variables, (*key, "variables"))
        if step.until is not None and len(expect.status or ()) > 1:
            message = "a step with `until` may take any number of ticks"
            self._report((*key, "status"), message, "expect only the last status")
        elif expect.status and (not step.tick_count or len(expect.status) not in (1, step.tick_count)):
            message = f"this step has {step.tick_count} ticks, but expects {len(expect.status)} statuses"
            self._report((*key, "status"), message, "give one for each tick, or only the last")
        for section, calls in (("actions", expect.actions), ("halted", expect.halted)):
            for number, text in enumerate(calls or ()):
                with self._findings.catching():
                    name = parse_pattern(text, self._file.at(*key, section, number)).name
                    self._is_known(name, self._file.actions, "action", (*key, section, number))
        for name in expect.nodes:
            self._is_known(name, self._nodes, "node", (*key, "nodes", name))

    def _check_variables(self, values: dict[str, Any], key: Key) -> None:
        for name, value in values.items():
            if self._is_known(name, self._types.keys(), "variable", (*key, name)):
                self._check_value(name, value, self._types[name], (*key, name))

    def _check_value(self, name: str, value: Any, of_type: Type, key: Key) -> None:
        try:
            self._declared[name].accepted(value) if name in self._declared else convert(value, of_type)
        except ValueError as error:
            self._report(
                key,
                f"`{name}` cannot hold this: {error}",
                "write true or false" if BOOL in (of_type, of_type.item) else "change the value",
            )

    def _is_known(self, name: str, known: Iterable[str], what: str, key: Key) -> bool:
        if name not in known:
            fix = suggest(name, known, "" if known else "remove it")
            self._report(key, f"the tree has no {what} `{name}`", fix)
        return name in known

    def _report(self, key: Key, message: str, fix: str) -> None:
        self._findings.add(FileError(self._file.at(*key), message, fix))
