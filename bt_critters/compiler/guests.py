"""Lowers a `use` of a variable that holds a Tree, which is called the guest.

The guest has a Plan and slots of its own, and runs on the holder's agent. The node keeps them in a visit,
which `agents/guests.py` makes, and owes the guest's halting as a clean-up.
"""

from __future__ import annotations

from typing import Any

from bt_critters.compiler.clean_ups import SWITCH, TURN
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Action, Leaf, Style
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.lowering import TICKS, Child, Lowering
from bt_critters.compiler.plan import Block, Call, Reception, Start
from bt_critters.compiler.rivals import halt_first
from bt_critters.compiler.values import Const, Lifetime, Op, Query, Value, article, lift
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status
from bt_critters.language.variables import BOOL, OBJECT

# While the guest runs, its visit is also an action, so that a halt reaches it in its turn.
VISIT, RUN_OF_VISIT = "visit", "run of visit"
# A guest's own slots: the visit that is running it, and whether this tick is to halt it.
OWN_VISIT, STOPPING = "own visit", "stopping"
# A holder's slot, for the times of the cooldowns whose keys only its guests have.
GUESTS_TIMERS = "guests' timers"


def _method(name: str, *given: object) -> Leaf:
    def call(agent: Any, visit: Any, *arguments: Any) -> Any:
        return getattr(visit, name)(agent, *arguments, *given)

    return Leaf(name, Style.FUNCTION, call)


def run_guest(plan: Lowering) -> None:
    compilation, name = plan.compilation, plan.node.value.text
    tree = plan.temporary(plan.value(plan.node.value))
    if tree.type != OBJECT:
        fix = f"declare it as `{name}: null`, or name one of the `subtrees:`"
        raise ValueFault(f"`{name}` is {article(tree.type)}, so it cannot hold a tree", fix)
    if compilation.numeric or compilation.definition.critter or plan.context.rule:
        message = f"a crowd, a critter or a rule cannot run the tree in the variable `{name}`"
        raise ValueFault(message, "use tree.spawn(), or a `switch` with a subtree for each case")
    assert plan.closing is not None
    holder = compilation.holder
    holders = (*(holder.holders if holder else ()), compilation.definition)
    compilation.reception = compilation.reception or Reception(
        compilation.host, holders, compilation.tree_slots
    )
    # The guest reads the holder's counters, mailboxes and keyed cooldowns, through any trees between them.
    for role, slot in holder.tree_slots.items() if holder else ():
        compilation.tree_slot(role, slot.lifetime, slot.type)
    for role in (TURN, SWITCH, TICKS):
        compilation.tree_slot(role)
    compilation.tree_slot(GUESTS_TIMERS, of_type=OBJECT)
    for event in compilation.definition.events:
        compilation.listeners.listen(event, plan.place).share(compilation)
    outer: Value = compilation.tree_slot(OWN_VISIT, of_type=OBJECT) if holder else lift(0)
    visit, run = plan.slot(VISIT, OBJECT, Lifetime.AGENT), plan.slot(RUN_OF_VISIT, OBJECT, Lifetime.ACTION)
    compilation.actions.append(Start(Leaf(name, Style.CLASS, Action), (), (), run, plan.site))
    is_running, plan.has_leaves = ~Op("idle", (run,), BOOL), True

    def call(method: str) -> Call:
        leaf, arguments = _method(method, compilation.reception), (visit, Op("slots", (), OBJECT))
        return Call([Block() for _ in Status], leaf, arguments, (), None, plan.site)

    with plan.when(is_running), plan.when(Query(_method("is_outdated"), (visit, outer, tree), (), BOOL)):
        plan.halt_self()
        plan.pause_for_clean_ups()
    with plan.when(Op("is_null", (tree,), BOOL)):
        plan.remark(f"`{name}` holds no tree")
        plan.answer(FAILURE)
    with plan.when(~is_running):
        plan.assign(visit, Op("receive", (visit, outer, tree), OBJECT))
        halt_first(plan, is_action=True)
        owed = plan.closing.owe_stopping(plan, call("stop"))
        plan.assign(run, visit)
    plan.remark(f"`{name}` holds {{}}", Query(_method("begin_trace"), (visit,), (), OBJECT))
    plan.close(tick := call("tick"))
    for status, target in zip(Status, tick.targets, strict=True):
        plan.begin(target)
        if status is not RUNNING:
            plan.assign(owed, 0)
            plan.assign(run, Const(IDLE, OBJECT))
        plan.answer(status)


def as_guest(plan: Lowering, root: Child) -> Child:
    """A guest's whole tick. The holder counts the ticks, and takes in and drops the events."""
    compilation = plan.compilation
    compilation.tree_slot(OWN_VISIT, of_type=OBJECT)
    with plan.when(compilation.tree_slot(STOPPING)):
        plan.halt(root)
        with plan.when(compilation.clean_ups.run(plan, [plan.place])):
            plan.answer(RUNNING)
        plan.answer(SUCCESS)
    for answer in plan.tick(root, skips=True):
        for mailbox in compilation.listeners.mailboxes.values():
            mailbox.keep_unhandled(plan)
        plan.answer(answer)
    return plan.finish(traced=False)
