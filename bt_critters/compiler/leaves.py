"""The host's side of a tree: actions, queries and functions, and how each is called."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, partial, update_wrapper
from itertools import takewhile
from typing import Any, TypeVar, cast

from bt_critters.base.errors import AsksForCode, suggest
from bt_critters.base.signatures import signature_of
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.status import Status
from bt_critters.language.variables import BOOL, FLOAT, INT, OBJECT, TEXT, VEC2, VEC3, Type

Function = TypeVar("Function", bound=Callable[..., Any])

_RETURN_TYPES = {"bool": BOOL, "int": INT, "float": FLOAT, "str": TEXT, "vec2": VEC2, "vec3": VEC3}


ASYNC_FIX = "run it with `do`, and have it write its result to a variable"


class Action:
    """A leaf with a life cycle. Each run gets a new instance, whose fields go into snapshots.

    Define `update(self, agent, ...)`, which takes the node's arguments and answers on every tick. An
    optional `start(self, agent)` runs before the first update, and may take the arguments too.
    """

    __slots__ = ()
    start: Callable[..., object]
    update: Callable[..., object]

    def halt(self, agent: Any) -> None:
        """Called once if the action is abandoned while running."""

    def finish(self, agent: Any, status: Status) -> None:
        """Called once if the action ends by itself."""


class Vectorized:
    """A leaf that a crowd calls once per tick for each node, as `leaf(crowd, ids, ...)`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        self.halt: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def on_halt(self, hook: Function) -> Function:
        """Decorate `hook(crowd, ids)`, to be told of the members for which this action is abandoned."""
        self.halt = hook
        return hook


def vectorized(function: Callable[..., Any]) -> Vectorized:
    """Mark `function(crowd, ids, ...)` as answering for many members of a crowd at once."""
    return Vectorized(function)


def function(target: Function) -> Function:
    """Mark a callable among the leaves as taking only its arguments, and no agent."""
    marked: Any = (
        target if inspect.isfunction(target) else update_wrapper(partial(target), target, updated=())
    )
    marked.takes_no_agent = True
    return cast("Function", marked)


def restartable(leaf: Function) -> Function:
    """Mark a leaf as one to start again when a save is loaded, so that none of its run is saved."""
    marked: Any = update_wrapper(partial(leaf), leaf, updated=()) if inspect.ismethod(leaf) else leaf
    marked.restarts_on_load = True
    return cast("Function", marked)


def takes_no_agent(target: object) -> bool:
    return getattr(target, "takes_no_agent", None) is True


class Style(Enum):
    UNBOUND = "not given yet"
    FUNCTION = "a function"
    GENERATOR = "a generator"
    CLASS = "an Action class"
    ASYNC = "an async function, or an Action class with async methods"
    VECTORIZED = "a vectorized function"
    PURE = "a function that takes no agent"


@dataclass(eq=False)
class Leaf:
    name: str
    style: Style
    target: Any = None
    _accepted: set[tuple[int, tuple[str, ...]]] = field(default_factory=set, repr=False)

    @property
    def has_life_cycle(self) -> bool:
        if self.style is Style.VECTORIZED:
            return self.target.halt is not None
        return self.style in (Style.GENERATOR, Style.CLASS, Style.ASYNC)

    @property
    def is_class(self) -> bool:
        return self.style in (Style.CLASS, Style.ASYNC) and isinstance(self.target, type)

    @cached_property
    def signature(self) -> inspect.Signature | None:
        """The signature with its leading parameters, such as `agent`; None if Python cannot tell."""
        try:
            return signature_of(self.target.update if self.is_class else self.target)
        except (TypeError, ValueError):
            return None

    @property
    def leading_parameters(self) -> tuple[str, ...]:
        leading = {Style.VECTORIZED: ("crowd", "ids"), Style.PURE: ()}
        return leading.get(self.style, ("self", "agent") if self.is_class else ("agent",))

    @cached_property
    def start_takes_arguments(self) -> bool:
        return len(signature_of(self.target.start).parameters) > 2

    @property
    def returns(self) -> Type:
        annotation = self.signature and self.signature.return_annotation
        return _RETURN_TYPES.get(getattr(annotation, "__name__", str(annotation).rpartition(".")[2]), OBJECT)

    def parameters_for(self, count: int, keywords: Iterable[str]) -> list[inspect.Parameter | None]:
        """The parameter that takes each of `count` positional arguments and these keywords, where known."""
        known = self.signature.parameters if self.signature else {}
        in_order = [*takewhile(lambda each: each.kind <= each.POSITIONAL_OR_KEYWORD, known.values())]
        by_position = dict(enumerate(in_order[len(self.leading_parameters) :]))
        return [*map(by_position.get, range(count)), *map(known.get, keywords)]

    def keywords_needed(self, count: int, keywords: tuple[str, ...]) -> tuple[str, ...]:
        """None, if these last of `count` arguments can go by position, which Python does faster."""
        function = self.target.update if self.is_class else self.target
        if not keywords or not inspect.isfunction(function):
            return keywords
        code, end = function.__code__, len(self.leading_parameters) + count
        return () if code.co_varnames[: code.co_argcount][end - len(keywords) : end] == keywords else keywords

    def check_arguments(self, count: int, keywords: tuple[str, ...]) -> None:
        """Refuse a call with `count` positional arguments and these keywords, if it could not work."""
        if self.signature is None or (count, keywords) in self._accepted:
            return
        signatures = {self.name: self.signature}
        if self.is_class and hasattr(self.target, "start") and self.start_takes_arguments:
            signatures[f"{self.name}.start"] = signature_of(self.target.start)
        for name, signature in signatures.items():
            try:
                signature.bind(*self.leading_parameters, *range(count), **dict.fromkeys(keywords))
            except TypeError as error:
                leading = " and ".join(f"`{name}`" for name in self.leading_parameters) or "nothing"
                defined = f"{name}({', '.join(signature.parameters)})"
                fix = f"it is defined as {defined}, and is passed {leading} first"
                raise ValueFault(f"`{self.name}` is given the wrong arguments: {error}", fix) from None
        self._accepted.add((count, keywords))


class Host:
    """The leaves and functions on offer.

    With `leaves` None, any name is taken on trust. So is a module's, unless the offer is `complete`.
    """

    def __init__(
        self,
        leaves: Mapping[str, Any] | None = None,
        functions: Mapping[str, Callable[..., Any]] | None = None,
        complete: bool = False,
    ) -> None:
        self.leaves = leaves
        self._complete = complete
        self.functions = functions or {}
        self._described: dict[str, Leaf] = {}

    def offers(self, name: str) -> bool:
        return name in self.functions or name in (self.leaves or ())

    @property
    def names(self) -> list[str]:
        return [*(self.leaves or ()), *self.functions]

    def find(self, name: str, builtins: tuple[str, ...] = ()) -> Leaf:
        """The leaf or function called `name`. `builtins` are more names to suggest."""
        if name not in self._described:
            # A module of leaves also holds the functions that it defines or imports.
            leaves = self.leaves or {}
            if name in leaves and not (name in self.functions and leaves[name] is self.functions[name]):
                self._described[name] = _describe(name, leaves[name])
            elif name in self.functions:
                _refuse_deferred(name, self.functions[name], may_yield=True)
                self._described[name] = Leaf(name, Style.PURE, self.functions[name])
            elif self.leaves is None or (self._is_for_a_module(name) and not self._complete):
                self._described[name] = Leaf(name, Style.UNBOUND)
            else:
                fix: str = AsksForCode(f"define `{name}` in Python and pass it in `leaves`")
                if name.startswith("context."):
                    fix = "a tree cannot call methods; write a leaf that calls it on `agent.context`"
                elif self._is_for_a_module(name):
                    fix = f"add this tree to an Actor that has a module named {name.partition('.')[0]}"
                raise ValueFault(
                    f"there is no leaf named `{name}`", suggest(name, [*self.names, *builtins], fix)
                )
        return self._described[name]

    def _is_for_a_module(self, name: str) -> bool:
        """A name such as `Legs.walk` is bound later, when the tree is added to an actor."""
        module, dot, _ = name.partition(".")
        return (
            bool(dot)
            and module[0].isupper()
            and not any(leaf.startswith(module + dot) for leaf in self.names)
        )


def _describe(name: str, target: Any) -> Leaf:
    if isinstance(target, Vectorized):
        _refuse_deferred(name, target.function)
        _refuse_deferred(f"{name}.on_halt", target.halt)
        return Leaf(name, Style.VECTORIZED, target)
    if takes_no_agent(target):
        _refuse_deferred(name, target, may_yield=True)
        return Leaf(name, Style.PURE, target)
    if isinstance(target, Action):
        raise ValueFault(
            f"the leaf `{name}` is one Action, which agents would share", "pass the class itself"
        )
    if isinstance(target, type):
        if not (issubclass(target, Action) and hasattr(target, "update")):
            raise ValueFault(
                f"the leaf `{name}` is not a complete Action",
                "subclass bt.Action and define `update`; to make values with it, pass it in `functions`",
            )
        methods = {method: getattr(target, method, None) for method in ("start", "update", "halt", "finish")}
        for method, body in methods.items():
            _refuse_deferred(f"{name}.{method}", body, may_await=True)
        is_async = any(_is(inspect.iscoroutinefunction, body) for body in methods.values())
        return Leaf(name, Style.ASYNC if is_async else Style.CLASS, target)
    if not callable(target):
        raise ValueFault(
            f"the leaf `{name}` cannot be called", "pass a function, a generator or an Action class"
        )
    _refuse_deferred(name, target, may_yield=True, may_await=True)
    if _is(inspect.iscoroutinefunction, target):
        return Leaf(name, Style.ASYNC, target)
    return Leaf(name, Style.GENERATOR if _is(inspect.isgeneratorfunction, target) else Style.FUNCTION, target)


def _is(test: Callable[[Any], bool], target: Any) -> bool:
    return callable(target) and any(map(test, (target, inspect.unwrap(target), type(target).__call__)))


def _refuse_deferred(name: str, target: Any, may_yield: bool = False, may_await: bool = False) -> None:
    """Calling an async function or a generator does not run its body."""
    if _is(inspect.isasyncgenfunction, target):
        raise ValueFault(f"the leaf `{name}` is an async generator", "`await` in place of each `yield`")
    if not may_await and _is(inspect.iscoroutinefunction, target):
        raise ValueFault(f"`{name}` is async, and nothing can wait for it here", ASYNC_FIX)
    if not may_yield and _is(inspect.isgeneratorfunction, target):
        raise ValueFault(f"`{name}` yields, so its body would never run", "make it an ordinary function")
