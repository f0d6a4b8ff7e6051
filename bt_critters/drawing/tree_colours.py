"""The three ways to colour a tree: by family, by one tick, or by visits."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from bt_critters.drawing.boxes import BADGE, SMALL_BOLD, TAG, Box, BoxShape, Line
from bt_critters.drawing.captions import OUTCOMES, RUNS, Outcome, is_rule_list, outcome_of
from bt_critters.drawing.style import Paint, Theme, blend
from bt_critters.language.kinds import Family
from bt_critters.language.outline import Place

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace


class FamilyLook(NamedTuple):
    shape: BoxShape
    hue: str
    solid: bool = False


_SQUARE = BoxShape("box")
CLEAN_UP_HUE = "teal"

FAMILY_LOOKS: dict[Family, FamilyLook] = {
    "sequence": FamilyLook(_SQUARE, "blue", solid=True),
    "selector": FamilyLook(
        BoxShape("octagon", "rounded,filled", (1.14, 1.35), (20, 10), (0.05, 0.15)), "purple", solid=True
    ),
    "parallel": FamilyLook(
        BoxShape("parallelogram", "filled", (1.5, 1), (18, 13), (0.15, 0)), "teal", solid=True
    ),
    "choice": FamilyLook(BoxShape("hexagon", "filled", (1.3, 1.4), (18, 9), (0.13, 0.1)), "pink", solid=True),
    "subtree": FamilyLook(BoxShape("component", padding=(28, 15)), "grey", solid=True),
    "decorator": FamilyLook(
        BoxShape("invhouse", "rounded,filled", (1.14, 1.75), (24, 12), (0.03, 0.25)), "grey"
    ),
    "condition": FamilyLook(BoxShape("ellipse", "filled", (1.2, 1.45), (14, 8), (0.08, 0.12)), "amber"),
    "action": FamilyLook(BoxShape("box", "rounded,filled"), "green"),
    "constant": FamilyLook(BoxShape("note"), "grey"),
}


class Look(NamedTuple):
    """How one node is coloured. `badge` goes on its corner, and `line` leads to it."""

    paint: Paint
    line: str
    line_width: float = 1.3
    state: str = ""
    pen: float = 1.2
    dashed: bool = False
    badge: tuple[str, Paint] | None = None


Key = list[tuple[Box, str]]
"""A legend's entries: a sample, and what it means."""


class ByFamily:
    def __init__(self, theme: Theme) -> None:
        self.theme = theme

    def look(self, place: Place) -> Look:
        return Look(self._paint(place.node.kind.family), self.theme.line)

    def key(self, places: list[Place]) -> Key:
        """Only what the nodes do not say for themselves, and only what this tree has."""
        kinds = [place.node.kind for place in places]
        families = {kind.family for kind in kinds}
        key: Key = [
            (self._sample(family), family) for family in ("condition", "action") if family in families
        ]
        if any(place.node.when for place in places):
            key.append((sample(TAG, self.theme.soft["amber"], height=12), "guard, tested on every tick"))
        if any(place.is_clean_up for place in places):
            key.append((sample(TAG, self.theme.soft[CLEAN_UP_HUE]), "clean-up: runs however its node ends"))
        ordered = [kind for kind in kinds if kind.family in ("sequence", "selector")]
        if any(is_rule_list(kind) for kind in kinds):
            return [*key, (_ringed(self._sample("selector")), "the first rule that holds runs")]
        plain = self.theme.solid["grey"]
        if not all(kind.reactive for kind in ordered):
            key.append((sample(_SQUARE, plain), "stateful: resumes its running child"))
        if any(kind.reactive for kind in kinds):
            key.append((_ringed(sample(_SQUARE, plain)), "reactive: decides anew on every tick"))
        return key

    def _paint(self, family: Family) -> Paint:
        _, hue, solid = FAMILY_LOOKS[family]
        return (self.theme.solid if solid else self.theme.soft)[hue]

    def _sample(self, family: Family) -> Box:
        return sample(FAMILY_LOOKS[family].shape, self._paint(family))


class ByTick:
    def __init__(self, theme: Theme, tick: TickTrace) -> None:
        self.theme, self.tick = theme, tick
        self._idle = Paint(
            theme.paper, blend(theme.paper, theme.ink, 0.25), blend(theme.paper, theme.ink, 0.55)
        )

    def look(self, place: Place) -> Look:
        outcome = outcome_of(place, self.tick)
        if outcome is None:
            return Look(self._idle, self.theme.faint, state="idle")
        solid, soft = self.theme.solid[outcome.hue], self.theme.soft[outcome.hue]
        if outcome is RUNS:
            return Look(solid, solid.line, 3.2, outcome.word, badge=self._badge(outcome))
        return Look(soft, self.theme.muted, 1.6, outcome.word, pen=1.8, badge=self._badge(outcome))

    def key(self, places: list[Place]) -> Key:
        found = {outcome_of(place, self.tick) for place in places}
        key = [(badge("", *self._badge(each)), word) for word, each in OUTCOMES.items() if each in found]
        return key + [(sample(TAG, self._idle), "not ticked")] * (None in found)

    def _badge(self, outcome: Outcome) -> tuple[str, Paint]:
        return outcome.sign, self.theme.solid[outcome.hue]._replace(line=self.theme.paper)


class ByVisits:
    """Shades grow with the logarithm of the count, since the root has far more visits than most nodes."""

    def __init__(self, theme: Theme, visits: Mapping[int, int]) -> None:
        self.theme, self._visits = theme, visits
        self._most = max(visits.values(), default=0)
        self._never = theme.soft["red"]._replace(fill=theme.paper)

    def look(self, place: Place) -> Look:
        theme, count = self.theme, self._visits.get(place.index, 0)
        if count <= 0:
            flag = ("never", theme.solid["red"]._replace(line=theme.paper))
            return Look(self._never, theme.faint, state="never", pen=1.6, dashed=True, badge=flag)
        heat = math.log1p(count) / math.log1p(self._most)
        tally = (f"{count:,}", Paint(theme.paper, theme.line, theme.ink))
        return Look(self._paint(heat), theme.soft["blue"].line, 1 + 2.2 * heat, "visited", badge=tally)

    def key(self, places: list[Place]) -> Key:
        counts = {self._visits.get(place.index, 0) for place in places}
        visited = counts - {0}
        key = [
            (sample(TAG, self._paint(math.log1p(count) / math.log1p(self._most))), _visits(count))
            for count in sorted({min(visited), max(visited)} if visited else ())
        ]
        never = sample(TAG, self._never)
        never.dashed = True
        return key + [(never, "never visited")] * (0 in counts)

    def _paint(self, heat: float) -> Paint:
        blue = self.theme.soft["blue"]
        return blue._replace(fill=blend(self.theme.paper, blue.line, 0.04 + 0.46 * heat))


Colouring = ByFamily | ByTick | ByVisits


def _visits(count: int) -> str:
    return "1 visit" if count == 1 else f"{count:,} visits"


def sample(shape: BoxShape, paint: Paint, width: float = 34, height: float = 16) -> Box:
    return Box("", (), shape, paint, width=width, height=height)


def _ringed(box: Box) -> Box:
    return replace(box, ringed=True, width=box.width + 6, height=box.height + 6)


def badge(name: str, text: str, paint: Paint) -> Box:
    return Box(name, [Line(text, SMALL_BOLD)], BADGE, paint, "badge", pen=1)
