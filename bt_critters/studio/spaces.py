"""A map of the space that the watched agent is in."""

from __future__ import annotations

import math
from typing import Any

from bt_critters.agents.contract import AnyAgent
from bt_critters.base.errors import Error
from bt_critters.studio.subjects import Picture

MAX_MAPPED_AGENTS = 3000


def space_picture(agent: AnyAgent) -> Picture | None:
    """Of a larger space, agents are taken at even steps. A third dimension is seen from above."""
    if not agent.alive or (space := getattr(agent, "space", None)) is None or not space.position:
        return None
    stride = math.ceil(len(space) / MAX_MAPPED_AGENTS) or 1
    charts = [
        {
            "name": chart.tree.name,
            "count": len(chart.handles),
            "points": [_plain(at) for at in chart.positions[::stride]],
        }
        for chart in space.chart()
    ]
    own = _plain(agent.blackboard[space.position])
    return Picture(
        {"size": space.size and list(space.size[:2]), "charts": charts, "stride": stride, "own": own}, b""
    )


def nearest_in_space(agent: AnyAgent, x: float, y: float) -> AnyAgent:
    import numpy as np

    if (space := getattr(agent, "space", None)) is None or not len(space):
        raise Error("the watched agent is in no space")
    charts = [it for it in space.chart() if len(it.handles)]
    distances = [np.hypot(*(np.asarray(it.positions, float)[:, :2] - (x, y)).T) for it in charts]
    chart, gaps = min(zip(charts, distances, strict=True), key=lambda pair: pair[1].min())
    found: AnyAgent = space.find(int(chart.handles[gaps.argmin()]))
    return found


def _plain(position: Any) -> list[float]:
    return [round(float(part), 3) if math.isfinite(part) else 0.0 for part in position[:2]]
