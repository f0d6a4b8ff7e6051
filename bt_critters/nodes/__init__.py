"""The core kinds of node. Each kind's keys, description and meaning stand together in one place."""

from types import ModuleType

from bt_critters.language.kinds import NodeKind
from bt_critters.nodes import (
    choices,
    composites,
    decorators,
    events,
    leaves,
    loops,
    picking,
    rules,
    subtrees,
    timers,
)


def kinds_in(*modules: ModuleType) -> dict[str, NodeKind]:
    held = (member for module in modules for member in vars(module).values())
    return {kind.name: kind for kind in held if isinstance(kind, NodeKind)}


CORE_KINDS = kinds_in(
    leaves, picking, composites, choices, decorators, loops, timers, events, subtrees, rules
)
