"""Runs a real agent with a host that chooses at random. That reaches deep goals far sooner than a solver."""

from __future__ import annotations

import math
from random import Random
from typing import Any

from bt_critters.authoring.verification.goals import Goal, ScenarioRun
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.replay import Player, cut
from bt_critters.authoring.verification.script import ANY_REPLY, Step
from bt_critters.authoring.verification.solver import Turns
from bt_critters.authoring.verification.symbols import Items, Known, Piece, Symbol
from bt_critters.authoring.verification.terms import Term, Valuation

_MOST_RUNS = 150
_STEPS, _HOLDS = (3, 8, 20), (1, 1, 1, 1, 1, 2, 3, 10, 70)
_LARGEST_PLAIN = 100_000


def wander(model: Model, player: Player, goals: list[Goal]) -> Turns[None]:
    host = _RandomHost(model)
    for seed in range(_MOST_RUNS):
        yield
        if not (goals := [goal for goal in goals if goal.is_sought and not (goal.run or goal.extend)]):
            return
        run = ScenarioRun(host.steps(), seed if model.script.draws else 0)
        for goal, ticks in player.reached(run, goals).items():
            goal.run, goal.is_shortest = cut(run, ticks), ticks <= goal.depth + 1


class _RandomHost:
    """It makes only everyday choices, and only those that the model's own host may make."""

    def __init__(self, model: Model) -> None:
        self._script, self._host, self._draw = model.script, model.host, Random(0)
        constants = [it for it in model.host.survey.constants if type(it) in (int, float)]
        plain = {0, *(it for it in constants if abs(it) <= _LARGEST_PLAIN)}
        self._numbers = sorted({number + offset for number in plain for offset in (-1, 0, 1)})
        file = self._host.file
        self._replies = dict.fromkeys(sorted(file.actions - file.queries), ANY_REPLY) | file.content.answers

    def steps(self) -> list[Step]:
        draw = self._draw
        weights = {"success": draw.choice((1, 4, 20)), "running": draw.choice((0.1, 1)), "failure": 1}
        steps = [self._step(weights, draw.random() if at else 1) for at in range(draw.choice(_STEPS))]
        return [step | ({"ticks": ticks} if (ticks := draw.choice(_HOLDS)) > 1 else {}) for step in steps]

    def _step(self, weights: dict[str, float], share: float) -> Step:
        """About this `share` of the choices are made afresh."""
        draw, script = self._draw, self._script
        picked: dict[int, Piece] = {}

        def pick(symbol: Symbol) -> Piece:
            if id(symbol) not in picked:
                picked[id(symbol)] = draw.choice(
                    [it for _, it in symbol if _is_plain(it)] or [symbol[0].piece]
                )
            return picked[id(symbol)]

        step = script.choices(lambda when: draw.random() < share, pick, Valuation(self._free))
        answers = {
            text: draw.choices(replies, [weights[reply.answer] for reply in replies])[0].as_written
            for text, replies in self._replies.items()
            if draw.random() < share
        }
        return step | ({"answers": answers} if answers else {})

    def _free(self, term: Term) -> Any:
        if term.sort == "Bool":
            return True
        ends = [end for end in (term.low, term.high) if -_LARGEST_PLAIN <= end <= _LARGEST_PLAIN]
        numbers = [
            it for it in self._numbers if term.low <= it <= term.high and (term.sort == "Real" or it % 1 == 0)
        ]
        return self._draw.choice([*numbers, *ends] or [None])


def _is_plain(piece: Piece) -> bool:
    if isinstance(piece, Known):
        return not isinstance(piece.value, float) or math.isfinite(piece.value)
    return isinstance(piece, Items) or piece.kind != "list"
