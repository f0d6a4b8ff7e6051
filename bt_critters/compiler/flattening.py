"""A Plan's blocks and routines as one list, for the back ends that can jump anywhere."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from bt_critters.compiler.plan import Assign, Block, Branch, Finish, Jump, Plan, Routine, Run, Site
from bt_critters.compiler.values import Cell, Lifetime, lift
from bt_critters.language.variables import INT


def flattened(plan: Plan) -> Plan:
    """The same Plan with no Run. Each routine has a temporary that says where to go back to."""
    if not plan.routines:
        return plan
    copies = {block: Block() for block in plan.all_blocks}
    returns = {
        each: Cell(INT, Lifetime.TICK, 0, number=n) for n, each in enumerate(plan.routines, plan.temporaries)
    }
    callers: dict[Routine, list[list[Block]]] = defaultdict(list)
    for block, copy in copies.items():
        way_out, targets = block.exit, [copies[target] for target in block.exit.targets]
        copy.statements, copy.exit = list(block.statements), replace(way_out, targets=targets)
        if isinstance(way_out, Run):
            routine = way_out.routine
            copy.statements.append(Assign(returns[routine], lift(len(callers[routine])), way_out.site))
            copy.exit = Jump([copies[routine.blocks[0]]])
            callers[routine].append(targets)
    blocks, site = list(copies.values()), Site(plan.places[0])

    def going_back(caller: Cell, targets: list[Block], first: int = 0) -> Block:
        if len(targets) == 1:
            return targets[0]
        half = len(targets) // 2
        halves = [going_back(caller, targets[:half], first), going_back(caller, targets[half:], first + half)]
        blocks.append(Block(Branch(halves, caller < first + half, site)))
        return blocks[-1]

    for routine, calls in callers.items():
        ways_back: dict[int, Block] = {}
        for block in routine.blocks:
            if isinstance(block.exit, Finish):
                if (status := block.exit.status) not in ways_back:
                    ways_back[status] = going_back(returns[routine], [targets[status] for targets in calls])
                copies[block].exit = Jump([ways_back[status]])
    for number, block in enumerate(blocks):
        block.number = number
    return replace(plan, blocks=blocks, routines=[], temporaries=plan.temporaries + len(returns))
