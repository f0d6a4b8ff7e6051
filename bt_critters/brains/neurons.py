"""What neurons compute. Each formula stands here once, for `activate`, batches and the `brain` node."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

from bt_critters.base.errors import Error

# `z` is the neuron's summed input. `last` and `last_z` are its output and its `z` one step ago.
# No formula can raise. Those from `steep_sigmoid` to `cube` give neat-python's results.
ACTIVATIONS = {
    "sigmoid": "1.0 / (1.0 + exp(700.0 if z < -700.0 else -z))",
    "tanh": "tanh(z)",
    "sin": "0.0 if abs(z) > 1e300 else sin(z)",
    "softplus": "z if z > 60.0 else log(1.0 + exp(z))",
    "step": "1.0 if z > 0.0 else 0.0",
    "steep_sigmoid": "1.0 / (1.0 + exp(60.0 if z < -12.0 else -5.0 * z))",
    "steep_tanh": "tanh(2.5 * z)",
    "steep_sin": "sin(60.0 if z > 12.0 else -60.0 if z < -12.0 else 5.0 * z)",
    "steep_softplus": "0.2 * log(1.0 + exp(60.0 if z > 12.0 else -60.0 if z < -12.0 else 5.0 * z))",
    "gauss": "exp(-5.0 * (3.4 * 3.4 if abs(z) > 3.4 else z * z))",
    "relu": "z if z > 0.0 else 0.0",
    "lelu": "z if z > 0.0 else 0.005 * z",
    "elu": "z if z > 0.0 else exp(z) - 1.0",
    "selu": "1.0507009873554805 * z if z > 0.0 else 1.0507009873554805 * 1.6732632423543772 * (exp(z) - 1.0)",
    "identity": "z",
    "clamped": "1.0 if z > 1.0 else -1.0 if z < -1.0 else z",
    "inv": "1.0 / z if z != 0.0 else 0.0",
    "log": "log(1e-7 if z < 1e-7 else z)",
    "exp": "exp(60.0 if z > 60.0 else -60.0 if z < -60.0 else z)",
    "abs": "abs(z)",
    "hat": "0.0 if abs(z) > 1.0 else 1.0 - abs(z)",
    "square": "z * z",
    "cube": "z ** 3.0 if abs(z) < 1e100 else z * z * z",
    "latch": "1.0 if z > 0.5 else 0.0 if z < -0.5 else last",
    "integrator": "last + z",
    "smooth": "0.8 * last + 0.2 * z",
    "change": "z - last_z",
}
WITH_MEMORY = frozenset(name for name, formula in ACTIVATIONS.items() if "last" in formula)

# How a neuron folds the next weighted input `b` into those so far, `a`. `mean` then divides by their number.
FOLDS = {
    "sum": "a + b",
    "mean": "a + b",
    "product": "a * b",
    "max": "b if b > a else a",
    "min": "b if b < a else a",
    "maxabs": "b if abs(b) > abs(a) else a",
}
AGGREGATIONS = (*FOLDS, "median")


class HiddenNode:
    """A neuron of your own. A brain file uses it as `activation: NAME`, which is by default the class's name.

    Each such neuron in each brain is one instance, made with no arguments. Its attributes are its state.
    """

    name: ClassVar[str]
    is_neuron: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = vars(cls).get("name", cls.__name__)

    def activate(self, z: float) -> float:
        """The output for this step, given the bias plus the weighted inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define activate(self, z)")


NeuronClasses = Mapping[str, type[HiddenNode]]


def checked_output(node: HiddenNode, z: float) -> float:
    output = node.activate(z)
    if not hasattr(output, "__float__"):
        raise Error(f"the neuron `{node.name}` must return a number, not {output!r:.60}")
    return float(output)


def empty_total(aggregation: str) -> float:
    """What a neuron with no connections adds to its bias."""
    return 1.0 if aggregation == "product" else 0.0


@cache
def syntax_of(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def define(parameters: Sequence[str], body: list[ast.stmt], **more_names: object) -> Callable[..., Any]:
    """A function whose body may use the formulas. It counts as part of this file, for Numba's cache."""
    module = ast.parse(f"def neurons({', '.join(parameters)}): pass")
    module.body[0].body = body  # type: ignore[attr-defined]
    maths = {name: getattr(math, name) for name in ("exp", "log", "sin", "tanh")}
    names: dict[str, Any] = {"__name__": __name__, **maths, **more_names}
    exec(compile(ast.fix_missing_locations(module), __file__, "exec"), names)
    return names["neurons"]  # type: ignore[no-any-return]


@cache
def activation_function(name: str) -> Callable[[float, float, float], float]:
    return define(("z", "last", "last_z"), [ast.Return(syntax_of(ACTIVATIONS[name]))])


@cache
def fold_function(name: str) -> Callable[[float, float], float]:
    return define(("a", "b"), [ast.Return(syntax_of(FOLDS[name]))])
