"""One version of a tree as crowds run it, and the choice of machine code for each crowd."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from bt_critters.agents.rows.requests import with_lists_replaced
from bt_critters.base.errors import Findings
from bt_critters.compiler.columns import OWN_DTYPES
from bt_critters.compiler.flattening import flattened
from bt_critters.compiler.leaves import Host, Style
from bt_critters.compiler.native.cells import Kind
from bt_critters.compiler.native.generator import NativeCode, write_unit
from bt_critters.compiler.native.jit import compiling
from bt_critters.compiler.native.layout import Layout
from bt_critters.compiler.native.writer import Unit
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.language.nodes import Definition

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

# Optimising an instruction takes about as long as it then saves in this many members' ticks.
_TICKS_TO_REPAY = 10_000
# Past this many instructions, optimising would stall the host for more than about half a second.
_LARGEST_OPTIMISED = 6_000
_COMPILED: WeakKeyDictionary[Tree, tuple[Plan, CrowdCode]] = WeakKeyDictionary()


class CrowdCode:
    """`labels` are those already in use, which keep their numbers. Errors are raised, or go to `findings`.

    Its crowds share its machine code, which is freed once they and the tree have all moved on.
    """

    def __init__(
        self, definition: Definition, host: Host, labels: Iterable[str] = (), findings: Findings | None = None
    ) -> None:
        self._definition, self._host = definition, host
        self.plan, found = self._planned(tracing=False), findings or Findings()
        self.layout = Layout(self.plan, labels, found)
        # An ordinary leaf may replace a column while the code that has called it is running.
        kinds = {name: Kind(OWN_DTYPES[it.cell_type]) for name, it in self.layout.blackboard.items()}
        is_fixed = all(leaf.style is Style.VECTORIZED for leaf in self.plan.leaves.values())
        first = write_unit(self.plan, self.layout, kinds if is_fixed else None, found)
        if findings is None:
            found.raise_errors()
        self._is_fixed = is_fixed and not first.calls_leaves
        self._first: Unit | None = first
        self._natives: dict[Hashable, NativeCode] = {}
        size = sum(len(block.instructions) for it in first.module.functions for block in it.blocks)
        # A crowd that has had, or can expect, this many members' ticks is better off with optimised code.
        self.worth_optimising = (
            size * _TICKS_TO_REPAY // first.weight if size <= _LARGEST_OPTIMISED else 2**63
        )

    def native(self, kinds: Mapping[str, Kind], optimised: bool) -> NativeCode:
        """Code for columns of these kinds. It is optimised in any case if that has been done already."""
        assumed = dict(kinds) if self._is_fixed else None
        key = None if assumed is None else tuple(assumed.items())
        with compiling:
            if key not in self._natives or optimised > self._natives[key].is_optimised:
                unit, self._first = self._first, None
                if unit is None or unit.kinds != assumed:
                    unit = self._written(self.plan, assumed)
                self._natives[key] = NativeCode(unit, optimised)
            return self._natives[key]

    @cached_property
    def traced_plan(self) -> Plan:
        return self._planned(tracing=True)

    @cached_property
    def traced(self) -> NativeCode:
        """It has the same slots, and suits any columns."""
        with compiling:
            return NativeCode(self._written(self.traced_plan, None), optimised=False)

    def _planned(self, tracing: bool) -> Plan:
        plan = make_plan(self._definition, self._host, numeric=True, tracing=tracing)
        return with_lists_replaced(flattened(plan))

    def _written(self, plan: Plan, kinds: Mapping[str, Kind] | None) -> Unit:
        unit = write_unit(plan, self.layout, kinds, findings := Findings())
        findings.raise_errors()
        return unit


def new_code(tree: Tree, labels: Iterable[str] = ()) -> CrowdCode:
    tree.require_leaves()
    return CrowdCode(tree.definition, tree.host, labels)


def code_of(tree: Tree) -> CrowdCode:
    """The code that a new crowd starts with, which is made once for each version of a tree."""
    plan, code = _COMPILED.get(tree, (None, None))
    if code is None or plan is not tree.plan:
        _COMPILED[tree] = tree.plan, (code := new_code(tree))
    return code


def forget(tree: Tree) -> None:
    """Let go of the code for a version that a reload has replaced."""
    _COMPILED.pop(tree, None)
