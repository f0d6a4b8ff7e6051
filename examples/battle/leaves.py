"""The game's own formulas. An agent calls each as Python, and a crowd as machine code."""

import bt_critters as bt


@bt.compiled
def pace(agent) -> float:
    """The wounded limp."""
    return (0.1 + agent.blackboard.health / 500) * agent.dt


@bt.compiled
def blow(agent, luck) -> int:
    """One blow in ten is twice as hard."""
    strength = 5 + agent.blackboard.health // 10
    return 2 * strength if luck > 0.9 else strength


LEAVES = [pace, blow]
