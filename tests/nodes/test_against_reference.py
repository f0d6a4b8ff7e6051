"""Random trees with clean-ups and events. Set TREES to try more of them than a quick run does."""

import json
import os
from collections import Counter

import pytest

import bt_critters as bt
from tests.nodes.random_clean_ups import LEAVES, Maker, MakerOfOtherKinds, check_rules, disturb, impatient
from tests.nodes.reference import Reference

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
TREES = int(os.environ.get("TREES", "80"))


def as_agent(tree, seed):
    return disturb(tree.spawn([]), seed, bt.Agent.reset)


def as_member(tree, seed):
    return disturb(tree.spawn_many(1, context=[])[0], seed, lambda member: member.crowd.remove(member))


def traced_and_restored(tree, seed):
    def restored(agent):
        return tree.restore(json.loads(json.dumps(agent.snapshot())), agent.context, trace=True)

    return disturb(tree.spawn([], trace=True), seed, bt.Agent.reset, between=restored)


@pytest.mark.parametrize(("run", "every"), [(as_agent, 1), (traced_and_restored, 8), (as_member, 16)])
def test_each_sort_keeps_the_rules_and_agrees_with_the_reference(run, every):
    seen = Counter()
    for seed in range(0, TREES, every):
        file = Maker(seed).file()
        log = run(bt.loads(json.dumps(file), LEAVES), seed)
        check_rules(file, log)
        assert log == disturb(Reference(file, LEAVES, []), seed, Reference.leave), f"seed {seed}"
        seen.update(entry[0] for entry in log)
    assert min(seen[what] for what in ("cleaned", "halt", "raised")) > TREES / every / 4


def test_a_critter_does_too_although_its_answers_cannot_be_seen():
    for seed in range(0, TREES, 4):
        file, world = Maker(seed).file(), bt.CritterWorld(9, 15, manna=False, mutation=False)
        critter = world.add_critter(bt.loads(json.dumps(file | {"critter": {}}), LEAVES), 2, 2)
        critter.context = []
        expected = disturb(Reference(file, LEAVES, []), seed, Reference.leave)
        log = disturb(critter, seed, world.remove, tick=world.step)
        assert log == [("tick", None) if entry[0] == "tick" else entry for entry in expected], f"seed {seed}"


def test_other_kinds_keep_the_rules_too():
    refused = 0
    for seed in range(TREES // 2):
        file = MakerOfOtherKinds(seed).file()
        try:
            tree = bt.loads(json.dumps(file), LEAVES, kinds=[impatient])
        except bt.FileError:
            refused += 1
        else:
            check_rules(file, as_agent(tree, seed))
    assert refused < TREES / 20
