"""From a Plan to the machine code that ticks a crowd."""

from __future__ import annotations

from collections.abc import Mapping

from bt_critters.base.collector import without_collection
from bt_critters.base.errors import FileError, Findings
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native import expressions, halts, leaf_calls, others, queues, scans
from bt_critters.compiler.native.cells import Kind
from bt_critters.compiler.native.jit import MachineCode
from bt_critters.compiler.native.layout import Layout
from bt_critters.compiler.native.outside import found
from bt_critters.compiler.native.ticking import TickWriter
from bt_critters.compiler.native.variables import AlreadyRefusedError
from bt_critters.compiler.native.writer import Unit, Vocabulary
from bt_critters.compiler.plan import Act, Branch, Finish, Jump, Plan


def _branch(w: TickWriter, branch: Branch) -> None:
    expressions.branch(w, branch.condition, *[w.blocks[target] for target in branch.targets])


def _act(w: TickWriter, act: Act) -> None:
    raise expressions.refuse_critter(act.action)


_EXITS = Vocabulary(
    steps={
        Jump: lambda w, jump: w.b.branch(w.blocks[jump.targets[0]]),
        Finish: lambda w, finish: w.finish(finish.status),
        Branch: _branch,
        Act: _act,
    }
)
# A later one takes the place of an earlier for the same key.
_PARTS = (
    _EXITS,
    expressions.VOCABULARY,
    leaf_calls.VOCABULARY,
    halts.VOCABULARY,
    queues.VOCABULARY,
    scans.VOCABULARY,
    others.VOCABULARY,
)
_VOCABULARY = Vocabulary(
    {key: write for part in _PARTS for key, write in part.values.items()},
    {key: write for part in _PARTS for key, write in part.steps.items()},
)


class NativeCode:
    """A Plan's `run(header)`, and what a host must know to call it. The code is freed with this object."""

    @without_collection()
    def __init__(self, unit: Unit) -> None:
        self.calls_python, self.calls_leaves = unit.calls_python, unit.calls_leaves
        self.groups_used, self.groups_written = sorted(unit.groups_used), sorted(unit.groups_written)
        self.is_ordered = bool(unit.is_ordered or unit.groups_written or unit.written & unit.read_of_others)
        self.is_optimised, self.weight, self._kept = unit.is_optimised, unit.weight, unit.kept
        self.outside, self.written = unit.outside, unit.written
        code = MachineCode(unit.module, unit.is_optimised, unit.linked)
        # Once given up, the GIL can take milliseconds to win back from a busy thread.
        self.run_briefly = code.entry("run")
        self.run = self.run_briefly if unit.calls_python else code.entry("run", holds_gil=False)

    def suits(self, context: object) -> bool:
        return all(found(path, shape, context) is not None for path, shape in self.outside)


@without_collection()
def write_unit(
    plan: Plan,
    layout: Layout,
    kinds: Mapping[str, Kind] | None,
    is_optimised: bool,
    context: object,
    findings: Findings,
) -> Unit:
    """`plan` must have been made with `numeric=True`. All that machine code cannot do goes to `findings`."""
    w = TickWriter(Unit(plan, layout, _VOCABULARY, kinds, is_optimised, context))
    w.blocks.update((block, w.b.new_block()) for block in plan.blocks)
    w.b.branch(w.blocks[plan.blocks[0]])
    for block, start in w.blocks.items():
        w.b.position_at_end(start)
        for step in (*block.statements, block.exit):
            w.site, w.free = getattr(step, "site", w.site), w.first_free
            try:
                w.step(step)
                continue
            except ValueFault as fault:
                findings.add(FileError(w.site.position, f"{w.site.description}: {fault.message}", fault.fix))
            except FileError as error:
                findings.add(error)
            except AlreadyRefusedError:
                pass
            w.b.position_at_end(w.b.new_block())
    w.close()
    return w.unit
