"""Ties a brain's inputs and outputs, by name, to what its actor has."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from bt_critters.agents.expression import compile_expression
from bt_critters.base import extensions
from bt_critters.base.errors import Findings, suggest
from bt_critters.base.signatures import signature_of
from bt_critters.brains.network import THRESHOLD, Network
from bt_critters.compiler.functions import BUILTINS
from bt_critters.language.expressions import LITERAL_WORDS, Expression, call_parts, dotted_name
from bt_critters.language.status import FAILURE
from bt_critters.language.variables import NUMBERS, OBJECT
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.offers import BoundOffer
from bt_critters.worlds.tree_module import TreeModule

Reader = Callable[..., Any]
Writer = Callable[[float], object]

_ALWAYS_KNOWN = frozenset({*BUILTINS, *LITERAL_WORDS, "pi", "inf"} - {"random"})


class Binding:
    """Raises a FileError that lists what is on offer."""

    def __init__(self, network: Network, actor: Actor) -> None:
        self._network, self._actor = network, actor
        self._dialect = extensions.installed.critter_dialect
        self._is_critter = all(hasattr(actor, sensor) for sensor in self._dialect.sensors)
        self._readers: list[Reader] = []
        self._writers: list[tuple[int, Writer]] = []
        self._actions: list[int] = []
        offers, findings = self._offers(), Findings()
        readable = {name: offer.call for name, offer in offers.items() if offer.kind != "action"}
        for name in network.inputs:
            with findings.catching():
                self._readers.append(self._reader(name, readable))
        for place, name in enumerate(network.outputs):
            with findings.catching():
                if self._is_critter and self._dialect.actions.get(name) == 0:
                    self._actions.append(place)
                else:
                    self._writers.append((place, self._writer(name, offers)))
        findings.raise_errors()

    def read(self) -> list[float]:
        return [read() for read in self._readers]

    def write(self, outputs: Sequence[float]) -> None:
        for place, write in self._writers:
            write(outputs[place])
        if self._actions:
            for place in sorted(self._actions, key=outputs.__getitem__, reverse=True):
                if self._actor.do(self._network.outputs[place]) != FAILURE:  # type: ignore[attr-defined]
                    break

    def _offers(self) -> dict[str, BoundOffer]:
        actor: Any = self._actor
        sensors: dict[str, Reader] = {"now": lambda: actor.world.now, "dt": lambda: actor.world.dt}
        if self._is_critter:
            sensors |= {name: getattr(actor, name) for name in self._dialect.sensors} | {
                "mem": lambda: actor.memory
            }
            sensors |= {
                name: partial(_slot, actor, slot) for slot, name in enumerate(self._dialect.memory_names)
            }
        offers = {name: BoundOffer("sensor", read, None, "") for name, read in sensors.items()}
        for module in actor.modules.values():
            if isinstance(module, TreeModule):
                for name, variable in module.tree.definition.blackboard.items():
                    access = partial(_variable, actor, module.name, name)
                    offers[name] = BoundOffer(
                        "setting", access, access if variable.type in NUMBERS else None, ""
                    )
        return offers | self._actor.offers()

    def _reader(self, name: str, readable: Mapping[str, Reader]) -> Reader:
        reading = self._network.reading(name)
        calls = _AsCalls(readable)
        syntax = calls.visit(reading.syntax)
        if calls.unknown:
            part = calls.unknown[0]
            message = f"the input `{name}` cannot be bound: nothing offers `{dotted_name(part)}`"
            raise reading.error(part, message, _listing(dotted_name(part), readable))
        if reading.text in readable:
            return readable[reading.text]
        # Many actors may share one network, so each expression is compiled once and kept with it.
        compiled, key = self._network.compiled, (name, *calls.used)
        if key not in compiled:
            expression = Expression(reading.text, syntax, reading.position)
            compiled[key] = compile_expression(
                expression, dict.fromkeys(calls.used, OBJECT), {"_read": _read}
            )
        evaluate, readers = compiled[key], {used: readable[used] for used in calls.used}
        return lambda: evaluate(readers)

    def _writer(self, name: str, offers: Mapping[str, BoundOffer]) -> Writer:
        writable = [name for name, offer in offers.items() if offer.write or offer.kind == "action"]
        if name not in writable:
            actions = [
                action for action, count in self._dialect.actions.items() if self._is_critter and not count
            ]
            message = f"the output `{name}` cannot be bound: nothing of that name can be set or done"
            raise self._network.error(name, message, _listing(name, [*writable, *actions]))
        _, call, write, _ = offers[name]
        if write:
            # A module's `speed = 0` is seldom meant as a whole number, so only a flag is converted.
            is_flag = "." in name and isinstance(call(), bool)
            return (lambda output: write(output > THRESHOLD)) if is_flag else write
        if inspect.isclass(call) or inspect.isgeneratorfunction(call):
            fix = "put it under the `choose` of a `brain` node, which can wait for it and halt it"
            raise self._network.error(name, f"`{name}` is an action that takes time", fix)
        if signature_of(call).parameters:
            return call
        return lambda output: output > THRESHOLD and call()


class _AsCalls(ast.NodeTransformer):
    """Turns each name on offer into `_read(name, arguments)`."""

    def __init__(self, offered: Mapping[str, Reader]) -> None:
        self._offered = offered
        self.used: list[str] = []
        self.unknown: list[ast.AST] = []

    def visit(self, node: Any) -> Any:
        head = node.func if isinstance(node, ast.Call) else node
        if not (name := dotted_name(head)):
            return self.generic_visit(node)
        if isinstance(node, ast.Call):
            node.args, node.keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        if name in self._offered:
            self.used.append(name)
            _, arguments, _ = call_parts(node)
            called = ast.copy_location(ast.Name("_read", ast.Load()), node)
            return ast.copy_location(
                ast.Call(called, [head, *arguments], getattr(node, "keywords", [])), node
            )
        if name not in _ALWAYS_KNOWN:
            self.unknown.append(head)
        return node


def _read(reader: Reader, /, *arguments: Any, **keywords: Any) -> Any:
    return reader(*arguments, **keywords)


def _slot(critter: Any, slot: int) -> int:
    return int(critter.memory[slot])


def _variable(actor: Actor, tree: str, name: str, output: float | None = None) -> Any:
    """Read or write a variable. The tree is looked up each time, since it may be replaced or reloaded."""
    blackboard = actor[tree].blackboard
    held = getattr(blackboard, name)
    if output is not None:
        whole = (
            output > THRESHOLD if isinstance(held, bool) else round(output) if isinstance(held, int) else None
        )
        setattr(blackboard, name, output if whole is None else whole)
    return held


def _listing(name: str, offered: Collection[str]) -> str:
    advice = suggest(name, offered, "add the brain after the modules and the tree that it uses.")
    return f"{advice} On offer: {', '.join(offered) or 'nothing'}"
