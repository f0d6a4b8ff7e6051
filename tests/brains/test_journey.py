"""A critter's way from a blank brain to a tournament, with the slips that people make on it."""

import json
from pathlib import Path

import pytest

import bt_critters as bt
from bt_critters.critters.tools.tournament import run_tournament

MIND = "inputs: {food: nearby(0) < -1}\noutputs: [eat, left]\nconnections:\n"
CHOOSE = "  choose: [{do: eat}, {do: left}]\n"
QUICK = "population: 4\ngenerations: 1\nfitness: {world: {width: 9, height: 15}, steps: 5, critters: 1}\n"
SHORT = ("--worlds", 2, "--steps", 3, "--workers", 1, "--json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "mind.yaml": MIND,
        "magpie.yaml": f"critter: {{}}\ntree:\n  brain: mind.yaml\n{CHOOSE}",
        "inline.yaml": f"critter: {{}}\ntree:\n  brain: {{inputs: [size], outputs: [eat, left]}}\n{CHOOSE}",
        "tuned.yaml": "include: [part.yaml]\ncritter: {}\ntree: {when: 'energy > tunable(1, 0, 9)', do: eat}",
        "part.yaml": "subtrees: {rest: {do: wait}}",
        "code.py": "",
        "on_file.yaml": f"tree: magpie.yaml\n{QUICK}",
        "on_inline.yaml": f"tree: inline.yaml\n{QUICK}",
        "on_tuned.yaml": f"tune: tuned.yaml\n{QUICK}",
    }
    for name, text in files.items():
        Path(name).write_text(text)


def test_a_brain_evolves_in_its_own_file_and_meets_a_ready_made_rival(cli):
    assert "To use it" not in cli("evolve", "on_file.yaml", "-o", "mind.yaml").out
    assert bt.load_brain("mind.yaml").network.connections
    standings = json.loads(cli("tournament", "magpie.yaml", "forager", *SHORT).out)["standings"]
    assert {row["name"] for row in standings} == {"magpie", "forager"}


def test_the_champion_of_a_brain_written_in_place_says_where_it_goes(cli):
    assert "write `brain: best.yaml` in inline.yaml" in cli("evolve", "on_inline.yaml", "-o", "best.yaml").out
    assert bt.load_brain("best.yaml").name == "inline"


def test_a_tree_can_be_tuned_in_place(cli):
    assert cli("evolve", "on_tuned.yaml", "-o", "tuned.yaml").code == 0
    assert "Evolved" in Path("tuned.yaml").read_text()


@pytest.mark.parametrize(
    ("experiment", "output"),
    [("file", "magpie.yaml"), ("inline", "inline.yaml"), ("tuned", "part.yaml"), ("file", "code.py")],
)
def test_the_champion_replaces_nothing_else_that_the_experiment_reads(cli, experiment, output):
    before = Path(output).read_text()
    assert cli("evolve", f"on_{experiment}.yaml", "--code", "code.py", "-o", output).code == 2
    assert Path(output).read_text() == before


@pytest.mark.parametrize(
    ("entrant", "advice"), [("mind.yaml", "`brain:`"), ("forager.txt", "forager, predator")]
)
def test_a_wrong_entrant_gets_advice(cli, entrant, advice):
    assert advice in cli("tournament", "magpie.yaml", entrant, *SHORT).err


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "an experiment has keys"),
        ("critter: {}\ntree: {do: eat}", "`tree: slip.yaml` and `fitness: {world: {}}`"),
        ("tree: {do: eat}", "`tune: slip.yaml`"),
        (MIND, "`start: slip.yaml`"),
        ("tree: magpie.yaml", "such as `fitness: {world: {}}`"),
        ("tree: magpie.yaml\nfitness: population", "`fitness: {world: {}, score: population}`"),
        ("tree: magpie.yaml\nfitness: {score: births}", "`world: {}` is"),
        ("tree: magpie.yaml\nfitness: {world: {}}\nscore: births", "`score` belongs to `fitness`"),
    ],
)
def test_a_wrong_experiment_gets_advice(cli, text, advice):
    Path("slip.yaml").write_text(text)
    assert advice in cli("evolve", "slip.yaml").err


def test_a_tournament_from_python_takes_settings_as_a_world_does():
    with pytest.raises(bt.Error, match="no room"):
        run_tournament(["magpie.yaml", "spiral"], settings={"width": 3, "height": 3})
    with pytest.raises(bt.Error, match="path of a critter's file"):
        run_tournament([bt.load("magpie.yaml"), "spiral"])


def test_an_empty_brain_file_is_not_told_to_be_a_tree():
    Path("mind.yaml").write_text("")
    with pytest.raises(bt.FileError, match="a brain has `inputs:`"):
        bt.load("magpie.yaml")
