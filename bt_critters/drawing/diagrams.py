"""Picks the diagram for whatever is asked to draw itself."""

from __future__ import annotations

from typing import Any

from bt_critters.agents.tracing.trace import Trace
from bt_critters.agents.tree import Tree
from bt_critters.drawing.tree_diagram import tree_dot
from bt_critters.worlds.actor import Actor


def diagram(thing: Any, **options: Any) -> str:
    if isinstance(thing, Tree):
        if isinstance(options.get("tick"), Trace):
            options["tick"] = options["tick"].last
        return tree_dot(thing.definition, **options)
    if isinstance(thing, Actor):
        from bt_critters.drawing.actor_diagram import actor_dot

        return actor_dot(thing, **options)
    from bt_critters.drawing.brain_diagram import brain_dot

    return brain_dot(thing, **options)
