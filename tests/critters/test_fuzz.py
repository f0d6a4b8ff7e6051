"""Damaged files either load and run, or give a bt.Error. Set NUMBA_BOUNDSCHECK=1 to check the kernel too."""

import json
import re
import warnings
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest

import bt_critters as bt
from bt_critters.base.files import shipped

CRITTERS = shipped("trees") / "critters"
TIMED = """critter: {memsize: 9, energy: 900, size: 2}
blackboard: {mood: calm, seen: [0, 0], pace: 0.5}
shared: {count: 0}
tree:
  round_robin:
    - sequence: [{do: forward}, {wait: 2}, {set: "seen[mem[7] % 2] = ahead(1); shared.count += 1"}]
    - random_selector: [{do: bud}, {cooldown: 3, child: {do: left}}, {set: "mood = 'cross'; pace *= 2"}]
    - rules: [{when: "mem[7] < 3", set: "mem[7] += 1"}, {when: energy > 0, do: eat}]
"""
WORLD = "name Field\nsize 9 15\nrock 2 2\nfood 4 4 500\ncritter a.txt 6 6 0\ncritter b.yaml 3 7 4\n"
TEXTS = {
    "a.txt": (CRITTERS / "spiral.txt").read_text(),
    "b.yaml": TIMED,
    "world.txt": WORLD,
    "constants.txt": "MOVE_COST 3 {to move}\nDAMAGE_INC 0.2\nCOLUMNS 9\nROWS 12\nMAX_SMELL_DISTANCE 4\n",
    "settings.yaml": "format: 1\nbud_cost: 2\nmutation_probability: 0.5\nmin_memory: 8\nrock_value: -1\n",
}
NUMBERS = [0, 1, -1, 2, 5, 6, 7, 99, 1000, 10**4, 10**6, 2**31 - 1, 2**31, -(2**31), 2**62, 2**63, -(2**63)]
WORDS = [
    *map(str, NUMBERS), *"()[]{};:-*/#'\"\n\t\r\0", "9" * 5000, "(" * 300, "-" * 300, "1e999", ".nan", "0.5",
    "-->", ":=", "mem[", "smell", "tag", "//", "\u00b2", "\u0663", "\ufeff", "\u2028", "..", "~",
    "world.txt", "",
]  # fmt: skip
VALUES = [*NUMBERS, None, True, 0.5, float("nan"), "", "x", "\ud800", [], [[]], [0], {}, {"$": "x"}, 10**400]


def garbled(text, random):
    words = re.findall(r"\w+|\W", text)
    numbers = [place for place, word in enumerate(words) if word.isdigit()]
    for _ in range(random.choice([1, 1, 2, 4])):
        if numbers and random.random() < 0.5:
            words[random.choice(numbers)] = str(random.choice(NUMBERS))
        elif words:
            place = random.randrange(len(words))
            words[place] = random.choice(["", words[place]]) + random.choice(random.choice([WORDS, words]))
    return "".join(words)


def damage(data, random):
    """Change, drop or repeat one part, at a random depth."""
    key = random.choice(list(data) if isinstance(data, dict) else range(len(data)))
    part, roll = data[key], random.random()
    if isinstance(part, dict | list) and part and roll < 0.9:
        damage(part, random)
    elif isinstance(part, str) and roll < 0.7:
        data[key] = garbled(part, random)
    elif type(part) is int and roll < 0.7:
        data[key] = random.choice([part + 1, part - 1, random.choice(NUMBERS)])
    elif random.random() < 0.7:
        data[key] = json.loads(json.dumps(random.choice(VALUES)))
    elif isinstance(data, list) and random.random() < 0.5:
        data.append(part)
    else:
        del data[key]


@cache
def saved_world():
    settings = {"bud_cost": 1, "mutation_probability": 0.5}
    world = bt.CritterWorld.scattered(9, 15, food=0.2, seed=1, settings=settings)
    world.add_critters(bt.loads(TIMED), 2)
    world.add_critters(CRITTERS / "forager.txt", 2)
    world.step(12)
    world.critters[0].drive("serve", 5)
    with TemporaryDirectory() as folder:
        world.save(Path(folder, "saved.json"))
        return Path(folder, "saved.json").read_text()


def write_damaged(name, folder, random):
    for each, text in TEXTS.items():
        (folder / each).write_text(garbled(text, random) if each == name else text, encoding="utf-8")
    if name == "saved.json":
        data = json.loads(saved_world())
        section = data["population"]
        parts = [data, section, *(section[key] for key in ("critters", "states", "ancestors", "programs"))]
        damage(random.choice(parts), random)
        (folder / name).write_text(json.dumps(data))


def runs(name, folder, seed):
    write_damaged(name, folder, Random(seed))
    is_settings = name in ("constants.txt", "settings.yaml")
    try:
        with warnings.catch_warnings(action="ignore", category=bt.FileWarning):
            path = folder / (name if name == "saved.json" else "world.txt")
            world = bt.CritterWorld.load(path, seed=1, settings=folder / name if is_settings else None)
        world.step(8)
        world.save(folder / "again.json"), world.as_json(), world.census(), world.programs()
    except bt.Error:
        return False
    return True


@pytest.mark.parametrize("name", [*TEXTS, "saved.json"])
def test_a_damaged_file_runs_or_is_refused(name, tmp_path):
    assert {runs(name, tmp_path, seed) for seed in range(40)} == {False, True}
