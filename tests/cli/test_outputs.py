import json
from pathlib import Path

import pytest

FILES = {
    "part.json": '{"subtrees": {"rest": "success"}}',
    "tree.json": '{"include": ["part.json"], "tree": {"use": "rest"}}',
    "world.json": '{"actors": {"a": {"tree": "tree.json"}}}',
    "critter.json": '{"critter": {}, "tree": {"do": "wait"}}',
    "out/1-critter.txt": "1 = 1 --> wait;",
    "map.txt": "size 5 5\ncritter critter.json 0 0 0\ncritter out/1-critter.txt 2 2 0",
    "prices.json": "[1]",
    "early.py": "from pathlib import Path\nPRICES = Path('prices.json').read_text()",
    "late.py": "from pathlib import Path\ndef look(agent):\n    Path('prices.json').read_text()",
    "looker.yaml": "critter: {}\ntree: {sequence: [{do: look}, {do: wait}]}",
    "helper_of_scores.py": "BEST = 1",
    "scores.py": "from helper_of_scores import BEST\ndef score(brain):\n    return BEST",
    "trial.yaml": "{inputs: [a], outputs: [y], fitness: score, population: 4, generations: 1}",
    "includer.yaml": "include: [part.yaml]\ntree: {use: rest}",
    "part.yaml": "subtrees: {rest: success}",
}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("out").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    Path("link.json").symlink_to("part.json")


@pytest.mark.parametrize(
    "command",
    [
        *(f"run world.json --save {name}.json" for name in ("world", "tree", "part", "link")),
        "run world.json --leaves early.py --save prices.json",
        "run map.txt --save critter.json",
        "run map.txt --export out",
        "convert includer.yaml -o part.yaml",
        "schema --leaves early.py -o prices.json",
        "evolve trial.yaml --code scores.py -o helper_of_scores.py",
        "evolve trial.yaml --code scores.py --checkpoint trial.yaml",
    ],
)
def test_no_output_replaces_a_file_that_the_run_read(cli, command):
    code, _, err = cli(*command.split())
    assert (code, "this run reads" in err) == (2, True)
    assert {name: Path(name).read_text() for name in FILES} == FILES


@pytest.mark.parametrize("world", ["world.json", "map.txt"])
def test_a_resumed_save_may_be_brought_up_to_date(cli, world):
    for source in (world, "game.json"):
        assert cli("run", source, "--steps", 2, "--save", "game.json").code == 0
    assert json.loads(cli("run", "game.json", "--steps", 0, "--json").out)["steps"] == 4


def test_a_missing_folder_is_found_before_the_run(cli):
    assert cli("run", "world.json", "--steps", 10**12, "--save", "nowhere/game.json").code == 2


def test_a_file_that_is_read_only_during_the_run_is_kept_and_so_is_the_run(cli):
    code, _, err = cli("run", "looker.yaml", "--leaves", "late.py", "--steps", 1, "--save", "prices.json")
    assert (code, "prices-2.json" in err, Path("prices.json").read_text()) == (1, True, "[1]")
    assert cli("run", "prices-2.json", "--leaves", "late.py", "--steps", 1).code == 0


def test_one_outputs_failure_does_not_cost_another(cli):
    Path("late.py").write_text("from pathlib import Path\ndef look(agent):\n    Path('a.json').mkdir()")
    options = ("--leaves", "late.py", "--steps", 1, "--save", "a.json", "--csv", "a.csv")
    code, _, err = cli("run", "looker.yaml", *options)
    assert (code, "cannot write a.json" in err, Path("a.csv").exists()) == (1, True, True)
