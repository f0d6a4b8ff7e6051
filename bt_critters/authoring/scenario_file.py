"""Reads a scenario file, and checks it against the tree that it tests. docs/checking.md gives the format."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from bt_critters.authoring.syntax import names_read
from bt_critters.base.documents import Mapping, Value, parse_document, plain
from bt_critters.base.errors import Error, FileError, Findings, Position, Source, suggest
from bt_critters.base.validation import locate, validate
from bt_critters.model.expressions import LITERAL_WORDS, call_parts, parse_call
from bt_critters.model.kinds import NodeKind
from bt_critters.model.time import MAX_TIME
from bt_critters.model.variables import convert
from bt_critters.runtime.tree import Tree, load

FORMAT_VERSION = 1
SUFFIXES = (".scenario.yaml", ".scenario.yml")
MAX_TICKS = 1_000_000

_WHEN_BLANK: dict[str, object] = {
    "actions": [],
    "halted": [],
    **{key: {} for key in ("set", "answers", "values", "context", "expect", "variables", "nodes")},
}

Key = tuple[str | int, ...]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _word(value: Any) -> Any:
    if isinstance(value, bool):
        return "success" if value else "failure"
    return value.lower() if isinstance(value, str) else value


def _spelt_out(value: Any) -> Any:
    return value if isinstance(value, dict) else {"answer": value}


StatusWord = Annotated[Literal["success", "failure", "running"], BeforeValidator(_word)]
Calls = Annotated[list[str], BeforeValidator(_listed)]


class _Model(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, written: Any) -> Any:
        """The format's own keys may be in any case, and one with nothing after it is empty."""
        if not isinstance(written, dict):
            raise ValueError(f"write a mapping, with keys from: {', '.join(cls.model_fields)}")
        if unknown := [key for key in written if key.lower() not in cls.model_fields]:
            raise ValidationError.from_exception_data(
                cls.__name__,
                [
                    {
                        "type": "value_error",
                        "loc": (key,),
                        "input": key,
                        "ctx": {"error": suggest(key, cls.model_fields)},
                    }
                    for key in unknown
                ],
            )
        folded = {
            key.lower(): _WHEN_BLANK.get(key.lower()) if value is None else value
            for key, value in written.items()
        }
        if len(folded) < len(written):
            raise ValueError("two of its keys differ only in case; remove one")
        return folded


class Reply(_Model):
    """What an action answers on one call, and what it writes as it does."""

    answer: StatusWord = "success"
    set: dict[str, Any] = {}


Replies = Annotated[
    list[Annotated[Reply, BeforeValidator(_spelt_out)]], BeforeValidator(_listed), Field(min_length=1)
]


class Setting(_Model):
    """What the file, a scenario or a step puts in place. It holds until a later one changes it."""

    set: dict[str, Any] = {}
    answers: dict[str, Replies] = {}
    values: dict[str, Any] = {}
    context: dict[str, Any] = {}
    dt: Annotated[float, Field(ge=0, le=MAX_TIME)] | None = None


class Expectation(_Model):
    status: Annotated[list[StatusWord], BeforeValidator(_listed), Field(min_length=1)] | None = None
    actions: Calls | None = None
    halted: Calls | None = None
    variables: dict[str, Any] = {}
    nodes: dict[str, Annotated[Literal["success", "failure", "running", "idle"], BeforeValidator(_word)]] = {}


class Step(Setting):
    halt: bool = False
    ticks: Annotated[int, Field(ge=0, le=MAX_TICKS)] | None = None
    expect: Expectation = Expectation()

    @property
    def tick_count(self) -> int:
        """By default, one tick for each expected status."""
        return self.ticks if self.ticks is not None else len(self.expect.status or [None])


class Scenario(Setting):
    name: str
    seed: int = 0
    steps: Annotated[list[Step], Field(min_length=1)]


class Content(Setting):
    format: Literal[1] = 1
    tree: str | None = None
    scenarios: Annotated[list[Scenario], Field(min_length=1)]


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


def find_scenario_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the scenario files under it, and a tree for the one of its name."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            beside = (path.with_name(path.stem + suffix) for suffix in SUFFIXES)
            found.append(next(filter(Path.is_file, beside), path))
            continue
        before = len(found)
        for folder, inner, names in os.walk(path):
            # A virtual environment holds the scenarios that ship with this package.
            inner[:] = sorted(name for name in inner if not name.startswith(".") and name != "site-packages")
            found += [Path(folder, name) for name in sorted(names) if name.lower().endswith(SUFFIXES)]
        if len(found) == before:
            raise Error(
                f"there is no *.scenario.yaml file under {path.resolve()}; `bt-critters new` writes one"
            )
    return list({file.resolve(): file for file in found}.values())


def read_scenarios(source: Source, kinds: Iterable[NodeKind] = ()) -> ScenarioFile:
    document = parse_document(source)
    if not isinstance(document, Mapping) or "scenarios" not in document.folded().entries:
        fix = "list them under `scenarios:`, in a file named after its tree, such as guard.scenario.yaml"
        raise FileError(document.position, "this file has no scenarios", fix)
    version = document.folded().entries.get("format")
    if version and plain(version) != FORMAT_VERSION:
        message = f"this release reads scenario files of format {FORMAT_VERSION}, not {plain(version)!r}"
        raise FileError(version.position, message, "upgrade bt-critters")
    content = validate(Content, document)
    tree = load(_tree_path(source, content, locate(document, "tree")), kinds=kinds)
    if tree.definition.critter:
        fix = "put it in a world, and use `bt-critters run`"
        raise FileError(locate(document, "tree"), "a scenario cannot stand in for a critter's world", fix)
    nodes = [place.node for place in tree.plan.places]
    actions = frozenset(call_parts(node.value.syntax)[0] for node in nodes if node.kind.name == "do")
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
        definition = file.tree.definition
        self._variables = {**definition.blackboard}
        self._variables.update({f"shared.{name}": each for name, each in definition.shared.items()})
        self._nodes = {
            name for place in file.tree.plan.places for name in (place.node.label, place.node.heading)
        }

    def check(self) -> None:
        ticks = 0
        for key, setting in self._settings():
            self._check_setting(setting, key)
            if isinstance(setting, Step):
                self._check_expectation(setting, (*key, "expect"))
                ticks += setting.tick_count
                if ticks > MAX_TICKS:
                    self._report(
                        key, f"this file is over the limit of {MAX_TICKS:,} ticks", "use a larger `dt`"
                    )
                    break
            elif isinstance(setting, Scenario) and all(
                step.expect == Expectation() for step in setting.steps
            ):
                self._report(
                    key, "this scenario expects nothing, so it cannot fail", "add `expect:` to a step"
                )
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
