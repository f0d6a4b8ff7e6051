"""A mutant that is patched from its parent's code must be the one that a full compile gives."""

import json
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.base.files import shipped
from bt_critters.critters.genetics.genomes import TreeGenome
from tests.compiler.random_trees import TreeMaker

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")

FACTS = ("code", "registers", "defaults", "labels", "rules", "numbered_rules", "kin")
CONDITIONS = [
    "30 < energy < 400",
    "not ahead(1) < nearby(a) <= mem[b] or smell() > 0",
    "not (size > 1 and random(3) == 0)",
    "items[c] > min(items) and x",
    "(a if b else c) in [1, PASS]",
    "mood != 'sly'",
    "1 < 2",
    "a",
]


class CritterMaker(TreeMaker):
    def leaf(self):
        pick = self.draw.choice
        rules = {"rules": [{"when": pick(CONDITIONS), "do": "eat"}, {"when": "a < 2", "set": "a += 1"}]}
        return pick([super().leaf(), {"do": pick(["eat", "left"])}, {"check": pick(CONDITIONS)}, rules])


def random_critter(seed):
    file = {"critter": {"memsize": 9}, **CritterMaker(seed, leaves=["serve"]).file(depth=2)}
    text = json.dumps(file)
    # Only a tree with no Python leaves is patched.
    for leaf, word in {
        "weather()": "mood",
        "total(": "max(",
        "rotate(items)": "left",
        "dud(": "serve(",
    }.items():
        text = text.replace(leaf, word)
    return bt.compile_critter(bt.loads(text))


def breed(ancestor, seed, births):
    """Checks each child against a full compile of its tree."""
    family, random = [ancestor], Random(seed)
    for _ in range(births):
        parent, other = random.choice(family), random.choice(family)
        partner = other if other is not parent and other.kin == parent.kin else None
        child = parent.descendant(partner, 0 if partner and random.random() < 0.5 else 1, random)
        compiled = TreeGenome(child.definition, child.host, child.labels)
        assert [getattr(child, name) for name in FACTS] == [getattr(compiled, name) for name in FACTS]
        assert child == compiled
        family.append(child)
    return [genome.text for genome in family]


@settings(max_examples=25)
@given(st.integers(0, 10**9))
def test_a_patched_child_has_the_code_of_a_full_compile(seed):
    breed(random_critter(seed), seed, 15)


def test_most_mutants_are_patched_and_evolution_is_the_same_without(monkeypatch):
    predator = bt.compile_critter(shipped("trees") / "worlds" / "meadow" / "predator.yaml")
    random, calls, compile_tree = Random(1), Counter(), TreeGenome._compile
    with monkeypatch.context() as counting:
        counting.setattr(TreeGenome, "_compile", lambda genome: calls.update("c") or compile_tree(genome))
        for _ in range(100):
            predator.descendant(None, 1, random)
    assert calls["c"] < 50

    with_patches = breed(predator, 2, 60)
    monkeypatch.setattr("bt_critters.critters.genetics.patching.Patchable.patched", lambda *_: None)
    assert breed(predator, 2, 60) == with_patches
