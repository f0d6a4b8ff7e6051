"""One version of a tree as crowds run it, and the choice of machine code for each crowd."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from bt_critters.agents.rows.requests import with_lists_replaced
from bt_critters.base.errors import Findings
from bt_critters.compiler.columns import OWN_DTYPES
from bt_critters.compiler.compiled import is_compiled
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
        self,
        definition: Definition,
        host: Host,
        context: object,
        labels: Iterable[str] = (),
        findings: Findings | None = None,
    ) -> None:
        self._definition, self._host = definition, host
        found = findings or Findings()
        self.plan = self._planned(False, found)
        self.layout = Layout(self.plan, labels, found)
        # An ordinary leaf may replace a column while the code that has called it is running.
        kinds = {name: Kind(OWN_DTYPES[it.cell_type]) for name, it in self.layout.blackboard.items()}
        is_fixed = all(
            leaf.style is Style.VECTORIZED or is_compiled(leaf) for leaf in self.plan.leaves.values()
        )
        first = write_unit(self.plan, self.layout, kinds if is_fixed else None, False, context, found)
        if findings is None:
            found.raise_errors()
        self._is_fixed = is_fixed and not first.calls_leaves
        # It serves the first crowd, unless that needs other code. It must not keep that one's context alive.
        # Code that searches depends on what the whole tree reads of others, which is known only now.
        self._first: Unit | None = None if first.outside or self.layout.searches else first
        first.context = None
        self._natives: dict[Hashable, list[NativeCode]] = defaultdict(list)
        size = sum(len(block.instructions) for it in first.module.functions for block in it.blocks)
        # A crowd that has had, or can expect, this many members' ticks is better off with optimised code.
        self.worth_optimising = (
            size * _TICKS_TO_REPAY // first.weight if size <= _LARGEST_OPTIMISED else 2**63
        )

    def native(self, kinds: Mapping[str, Kind], context: object, optimised: bool) -> NativeCode:
        """Code for columns of these kinds. It is optimised in any case if that has been done already."""
        return self._native(self.plan, dict(kinds) if self._is_fixed else None, context, optimised)

    def traced(self, context: object) -> NativeCode:
        """It has the same slots, and suits any columns."""
        return self._native(self.traced_plan, None, context, False)

    @cached_property
    def traced_plan(self) -> Plan:
        return self._planned(True, None)

    def _planned(self, tracing: bool, findings: Findings | None) -> Plan:
        plan = make_plan(self._definition, self._host, numeric=True, tracing=tracing, findings=findings)
        return with_lists_replaced(flattened(plan))

    def _native(
        self, plan: Plan, kinds: dict[str, Kind] | None, context: object, optimised: bool
    ) -> NativeCode:
        with compiling:
            made = self._natives[plan is self.plan, None if kinds is None else tuple(kinds.items())]
            for native in reversed(made):
                if native.is_optimised >= optimised and native.suits(context):
                    return native
            unit, self._first = self._first, None
            is_usable = unit and unit.plan is plan and unit.kinds == kinds
            if unit and is_usable and not (optimised and unit.has_compiled_leaves):
                unit.is_optimised = optimised
            else:
                unit = write_unit(plan, self.layout, kinds, optimised, context, findings := Findings())
                findings.raise_errors()
            made.append(NativeCode(unit))
            return made[-1]


def new_code(tree: Tree, context: object, labels: Iterable[str] = ()) -> CrowdCode:
    tree.require_leaves()
    return CrowdCode(tree.definition, tree.host, context, labels)


def code_of(tree: Tree, context: object) -> CrowdCode:
    """The code that a new crowd starts with, which is made once for each version of a tree."""
    plan, code = _COMPILED.get(tree, (None, None))
    if code is None or plan is not tree.plan:
        _COMPILED[tree] = tree.plan, (code := new_code(tree, context))
    return code


def forget(tree: Tree) -> None:
    """Let go of the code for a version that a reload has replaced."""
    _COMPILED.pop(tree, None)
