"""With no solver: on random choices that a scenario can play, the model does just what a real agent does."""

import json
import random

from bt_critters.authoring.verification.goals import ScenarioRun
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.terms import Valuation
from bt_critters.authoring.verification.verifier import VerifierJob
from bt_critters.language.status import Status
from tests.authoring.verification.exhaustive import Maker


def walk(model, draw, ticks):
    """The valuations of a run of the model, for as long as it is playable and draws no random number."""
    state = {register.now: register.first and register.first.value for register in model.registers}

    def given(term):
        if term in state or term is model.leap or term.facts:
            return state.get(term)
        return draw.random() < 0.5 if term.sort == "Bool" else draw.choice([0, 0, 1])

    for _ in range(ticks):
        values = (Valuation(given) for _ in range(5))
        playable = (it for it in values if it(model.is_playable & model.completes))
        if not (value := next((it for it in playable if not any(map(it, model.script.draws))), None)):
            return
        yield value
        state = {register.now: value(register.after) for register in model.registers}


def compare_ticks(seed, folder):
    maker = Maker(seed)
    (folder / "tree.json").write_text(json.dumps(maker.tree))
    (folder / "tree.scenario.yaml").write_text(json.dumps(maker.file))
    job = VerifierJob(folder / "tree.scenario.yaml", None, (), 60, None)
    model, steps, expected = Model(job.host), [], []
    nodes, places = model.nodes, range(len(job.host.plan.places))
    for value in walk(model, random.Random(seed), 12):
        steps.append(model.script.step(value))
        statuses = {at: it for at in places for it in Status if value(nodes.answered(at, it))}
        running = {at for at in places if value(nodes.running[at])}
        expected.append((statuses, running, {at for at in places if value(nodes.halted(at))}))
    ticks = [moment.tick for moment in job.player.moments(ScenarioRun(steps))]
    assert [(tick.statuses, tick.running, tick.halted) for tick in ticks] == expected, seed
    return len(ticks)


def test_the_model_and_an_agent_agree_on_every_tick(tmp_path):
    assert sum(compare_ticks(seed, tmp_path) for seed in (1, 2, 3, 5, 9, 17, 18, 25)) > 60
