"""The table of node kinds. Each kind's keys, description and meaning stand together in one place."""

from bt_critters.model.kinds import NodeKind
from bt_critters.nodes import choices, composites, decorators, leaves, loops, rules, subtrees, timers

STANDARD_KINDS: dict[str, NodeKind] = {
    kind.name: kind
    for module in (leaves, composites, choices, decorators, loops, timers, subtrees, rules)
    for kind in vars(module).values()
    if isinstance(kind, NodeKind)
}
