"""Reads a scenario file, and checks it against the tree that it tests."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bt_critters.authoring.scenario_format import (
    FORMAT_VERSION,
    MAX_TICKS,
    Content,
    Expectation,
    Scenario,
    Setting,
    Step,
)
from bt_critters.authoring.syntax import callee, names_read, variables_by_name
from bt_critters.base.documents import Mapping, Value, check_format, parse_document
from bt_critters.base.errors import FileError, Findings, Position, Source, suggest
from bt_critters.base.validation import locate, validate
from bt_critters.model.expressions import LITERAL_WORDS, call_parts, parse_call
from bt_critters.model.kinds import NodeKind
from bt_critters.model.variables import convert
from bt_critters.runtime.tree import Tree, load

Key = tuple[str | int, ...]


class ExpectedCall(NamedTuple):
    """`arguments` is None where only the name was written, which matches any."""

    name: str
    arguments: tuple[Any, ...] | None
    keywords: dict[str, Any]


@dataclass(frozen=True)
class ScenarioFile:
    """`tree` is unbound. `actions` are the leaves that it runs with `do`; `queries`, those that it reads."""

    content: Content
    document: Value
    tree: Tree
    actions: frozenset[str]
    queries: frozenset[str]

    def at(self, *key: str | int) -> Position:
        return locate(self.document, *key)


def read_scenarios(source: Source, kinds: Iterable[NodeKind] = ()) -> ScenarioFile:
    document = parse_document(source)
    if not isinstance(document, Mapping) or "scenarios" not in document.folded().entries:
        fix = "list them under `scenarios:`, in a file named after its tree, such as guard.scenario.yaml"
        raise FileError(document.position, "this file has no scenarios", fix)
    check_format(document.folded(), FORMAT_VERSION, "scenario files")
    content = validate(Content, document)
    tree = load(_tree_path(source, content, locate(document, "tree")), kinds=kinds)
    if tree.definition.critter:
        fix = "put it in a world, and use `bt-critters run`"
        raise FileError(locate(document, "tree"), "a scenario cannot stand in for a critter's world", fix)
    nodes = [place.node for place in tree.plan.places]
    actions = frozenset(callee(node) for node in nodes if node.kind.name == "do")
    queries = frozenset(name for node in nodes for name in names_read(node) if name in tree.plan.leaves)
    file = ScenarioFile(content, document, tree, actions, queries | (tree.plan.leaves.keys() - actions))
    _Checker(file).check()
    return file


def _tree_path(source: Source, content: Content, position: Position) -> Path:
    own = Path(source.name)
    path = own.parent / (content.tree or own.name.replace(".scenario.", ".")).replace("\\", "/")
    if path == own or not path.is_file():
        message = "this file does not name its tree" if path == own else f"there is no tree file {path}"
        raise FileError(position, message, "give its path from this file's folder, as in `tree: guard.yaml`")
    return path


def parse_expected_call(text: str, position: Position) -> ExpectedCall:
    call = parse_call(text, position).syntax
    name, positional, keywords = call_parts(call)

    def literal(syntax: ast.expr) -> Any:
        if isinstance(syntax, ast.Name):
            return LITERAL_WORDS.get(syntax.id.lower(), syntax.id)
        if isinstance(syntax, ast.List | ast.Tuple):
            return [literal(item) for item in syntax.elts]
        try:
            return ast.literal_eval(syntax)
        except ValueError:
            raise FileError(
                position, f"`{ast.unparse(syntax)}` is not a plain value", "write its result"
            ) from None

    arguments = tuple(map(literal, positional)) if isinstance(call, ast.Call) else None
    return ExpectedCall(name, arguments, {key: literal(value) for key, value in keywords.items()})


class _Checker:
    """A misspelt name would otherwise script nothing, and a scenario could pass by accident."""

    def __init__(self, file: ScenarioFile) -> None:
        self._file = file
        self._findings = Findings()
        self._variables = variables_by_name(file.tree.definition)
        self._nodes = {
            name for place in file.tree.plan.places for name in (place.node.label, place.node.heading)
        }

    def check(self) -> None:
        ticks = 0
        for key, setting in self._settings():
            self._check_setting(setting, key)
            if isinstance(setting, Scenario) and all(step.expect == Expectation() for step in setting.steps):
                message = "this scenario expects nothing, so it cannot fail"
                self._report(key, message, "add `expect:` to a step")
            if isinstance(setting, Step):
                self._check_expectation(setting, (*key, "expect"))
                ticks += setting.tick_count
            if ticks > MAX_TICKS:
                self._report(key, f"this file is over the limit of {MAX_TICKS:,} ticks", "use a larger `dt`")
                break
        self._findings.raise_errors()

    def _settings(self) -> Iterator[tuple[Key, Setting]]:
        yield (), self._file.content
        for number, scenario in enumerate(self._file.content.scenarios):
            yield ("scenarios", number), scenario
            yield from ((("scenarios", number, "steps", at), step) for at, step in enumerate(scenario.steps))

    def _check_setting(self, setting: Setting, key: Key) -> None:
        self._check_variables(setting.set, (*key, "set"))
        for name, replies in setting.answers.items():
            if name in self._file.queries:
                self._report((*key, "answers", name), f"the tree reads `{name}`", "put it under `values:`")
            else:
                self._is_known(name, self._file.actions, "action", (*key, "answers", name))
            for number, reply in enumerate(replies):
                self._check_variables(reply.set, (*key, "answers", name, number, "set"))
        for name in setting.values:
            self._is_known(name, self._file.queries, "query", (*key, "values", name))

    def _check_expectation(self, step: Step, key: Key) -> None:
        expect = step.expect
        self._check_variables(expect.variables, (*key, "variables"))
        if expect.status and (not step.tick_count or len(expect.status) not in (1, step.tick_count)):
            message = f"this step has {step.tick_count} ticks, but expects {len(expect.status)} statuses"
            self._report((*key, "status"), message, "give one for each tick, or only the last")
        for section, calls in (("actions", expect.actions), ("halted", expect.halted)):
            for number, text in enumerate(calls or ()):
                with self._findings.catching():
                    name = parse_expected_call(text, self._file.at(*key, section, number)).name
                    self._is_known(name, self._file.actions, "action", (*key, section, number))
        for name in expect.nodes:
            self._is_known(name, self._nodes, "node", (*key, "nodes", name))

    def _check_variables(self, values: dict[str, Any], key: Key) -> None:
        for name, value in values.items():
            if self._is_known(name, self._variables.keys(), "variable", (*key, name)):
                try:
                    convert(value, self._variables[name].type)
                except ValueError as error:
                    self._report((*key, name), f"`{name}` cannot hold this: {error}", "change the value")

    def _is_known(self, name: str, known: Iterable[str], what: str, key: Key) -> bool:
        if name not in known:
            fix = suggest(name, known, "" if known else "remove it")
            self._report(key, f"the tree has no {what} `{name}`", fix)
        return name in known

    def _report(self, key: Key, message: str, fix: str) -> None:
        self._findings.add(FileError(self._file.at(*key), message, fix))
