"""The table of node kinds. Each kind's keys, description and meaning stand together in one place."""

from importlib import import_module

from bt_critters.model.kinds import NodeKind

_MODULES = (
    *("leaves", "composites", "choices", "decorators", "loops", "timers", "subtrees", "rules", "brain"),
    *("btcpp_controls", "btcpp_decorators", "btcpp_conditions", "nav2"),
)

STANDARD_KINDS: dict[str, NodeKind] = {
    kind.name: kind
    for module in _MODULES
    for kind in vars(import_module(f"{__name__}.{module}")).values()
    if isinstance(kind, NodeKind)
}
